//! Wall tiles as text: Moving AI `.map` files, and their rows alone.

use std::io::Read;

use anyhow::{Context, Result, bail, ensure};

use crate::text::{excerpt, read_text};

/// Room for 16,384 rows of as many tiles.
const MAX_MAP_BYTES: u64 = 257 << 20;

pub struct TileMap {
    pub columns: u32,
    pub rows: u32,
    walls: Vec<bool>,
}

impl TileMap {
    pub fn is_wall(&self, column: u32, row: u32) -> bool {
        self.walls[row as usize * self.columns as usize + column as usize]
    }

    pub(crate) fn from_fn(columns: u32, rows: u32, is_wall: impl Fn(u32, u32) -> bool) -> Self {
        let places = (0..rows).flat_map(|row| (0..columns).map(move |column| (column, row)));
        Self { columns, rows, walls: places.map(|(column, row)| is_wall(column, row)).collect() }
    }

    /// `place` names a row, counted from 0, for a message.
    pub fn from_rows<'a>(
        rows: impl Iterator<Item = &'a str>,
        place: impl Fn(usize) -> String,
    ) -> Result<Self> {
        let mut map = Self { columns: 0, rows: 0, walls: Vec::new() };
        for (index, row) in rows.enumerate() {
            for tile in row.chars() {
                map.walls.push(match tile {
                    '@' | 'O' | 'T' => true,
                    '.' | 'G' | 'S' | 'W' => false,
                    _ => bail!("{}: {tile:?} is no tile; `@`, `O` and `T` block, and `.`, `G`, `S` and `W` are open", place(index)),
                });
            }
            if index == 0 {
                map.columns = row.len() as u32;
            }
            ensure!(
                row.len() == map.columns as usize,
                "{}: it has {} tiles, and the first row has {}",
                place(index),
                row.len(),
                map.columns
            );
            map.rows += 1;
        }
        Ok(map)
    }

    /// Reads a Moving AI map.
    pub fn read(input: impl Read) -> Result<Self> {
        let text = read_text(input, MAX_MAP_BYTES)?;
        let mut lines = text.trim_end().lines().map(str::trim).zip(1..);
        let (mut width, mut height) = (None, None);
        let header_lines = loop {
            let (line, number) =
                lines.next().context("the line `map` is missing, so this is no Moving AI map")?;
            let size = |value: &str| {
                value
                    .parse::<u32>()
                    .ok()
                    .with_context(|| format!("line {number}: {} is no size", excerpt(value)))
            };
            match line.to_lowercase().split_whitespace().collect::<Vec<_>>()[..] {
                ["map"] => break number,
                ["width", value] => width = Some(size(value)?),
                ["height", value] => height = Some(size(value)?),
                [] | ["type", ..] => {}
                _ => bail!(
                    "line {number}: expected `type NAME`, `height N`, `width N` or `map`, not {}",
                    excerpt(line)
                ),
            }
        };
        let (width, height) =
            width.zip(height).context("the header must give `width` and `height`")?;
        let map = Self::from_rows(lines.map(|(row, _)| row), |row| {
            format!("line {}", header_lines + 1 + row)
        })?;
        ensure!(
            (map.columns, map.rows) == (width, height),
            "the header promises {width} by {height} tiles, and there are {} by {}",
            map.columns,
            map.rows
        );
        Ok(map)
    }
}

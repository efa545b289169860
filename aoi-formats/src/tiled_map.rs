//! Walls from a tile layer of a Tiled map, in XML or in JSON. Nothing is read that does not bear on them.

use std::io::Read;

use anyhow::{Context, Result, bail, ensure};
use aoi_core::WallLayout;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::read::{GzDecoder, ZlibDecoder};
use roxmltree::{Document, Node, ParsingOptions};
use serde_json::{Map, Value};

use crate::map::TileMap;
use crate::text::{excerpt, read_text};

const MAX_TILED_BYTES: u64 = 256 << 20;
const MAX_DEPTH: usize = 64;
/// With no layer named, one of these is taken.
const USUAL_LAYERS: [&str; 4] = ["walls", "wall", "collision", "collisions"];
/// The only layer of a map is taken too, unless its name has one of these in it or it is full.
const GROUND: [&str; 4] = ["ground", "floor", "terrain", "base"];
/// The other bits of a tile's number say how it is flipped.
const TILE_BITS: u32 = 0x0fff_ffff;
/// An infinite map's walls start and end at multiples of this.
const CHUNK: i64 = 16;

pub struct TiledWalls {
    pub tiles: TileMap,
    /// A tile's width and height.
    pub size: [f32; 2],
    /// The corner of the first tile, in tiles.
    pub corner: [f32; 2],
}

/// Whether a file of any name is a Tiled map.
pub(crate) fn is_tiled(text: &str) -> bool {
    let has_keys = |keys: [&str; 2]| keys.iter().all(|key| text.contains(key));
    match text.trim_start().as_bytes().first() {
        Some(b'<') => has_keys(["<map", "tilewidth"]),
        Some(b'{') => has_keys(["\"layers\"", "\"tilewidth\""]),
        _ => false,
    }
}

impl TiledWalls {
    /// Every tile that is set in the layer called `wanted` is a wall.
    pub fn read(input: impl Read, wanted: Option<&str>) -> Result<Self> {
        let text = read_text(input, MAX_TILED_BYTES)?;
        let map = parse(text.trim_start()).context("this is no valid Tiled map")?;
        let orientation = map["orientation"].as_str().unwrap_or("orthogonal");
        ensure!(
            orientation == "orthogonal",
            "the map is {}, and walls need an orthogonal one",
            excerpt(orientation)
        );
        let size = ["tilewidth", "tileheight"].map(|key| number(&map[key]) as f32);
        ensure!(size.iter().all(|&it| it > 0.0), "the map's tiles have no size");

        let mut layers = Vec::new();
        collect(&map, [0.0; 2], &mut layers);
        ensure!(!layers.is_empty(), "the map has no tile layer, and objects are not read as walls");
        let name = |layer: &Value| layer["name"].as_str().unwrap_or_default().to_owned();
        let names = Vec::from_iter(layers.iter().map(|it| excerpt(&name(it.0)))).join(", ");
        let cure = format!(
            "name one of [{names}] with --layer, or in a scene as in walls = {{ file = \"…\", layer = \"…\" }}"
        );
        let is_named = |layer: &Value| match wanted {
            Some(wanted) => name(layer).eq_ignore_ascii_case(wanted),
            None => USUAL_LAYERS.contains(&&*name(layer).to_lowercase()),
        };
        let is_only = wanted.is_none() && layers.len() == 1;
        let found = Vec::from_iter(layers.iter().filter(|it| is_only || is_named(it.0)));
        let [&(layer, offset)] = found[..] else {
            bail!(
                "{} tile layers are called {}; {cure}",
                found.len(),
                excerpt(wanted.unwrap_or("walls"))
            );
        };

        let (tiles, first) = tiles_of(layer)?;
        let is_full =
            (0..tiles.rows).all(|row| (0..tiles.columns).all(|column| tiles.is_wall(column, row)));
        let is_ground =
            is_full || GROUND.iter().any(|word| name(layer).to_lowercase().contains(word));
        ensure!(
            is_named(layer) || !is_ground,
            "the only tile layer seems to be the ground; if it holds the walls, {cure}"
        );
        let corner =
            [0, 1].map(|axis| (first[axis] as f64 + offset[axis] / f64::from(size[axis])) as f32);
        Ok(Self { tiles, size, corner })
    }
}

/// The map in the shape of Tiled's JSON.
fn parse(text: &str) -> Result<Value> {
    if text.starts_with('{') {
        return Ok(serde_json::from_str(text)?);
    }
    // Old maps name a DTD, which is never fetched. One that defines entities could grow without bound.
    let options =
        ParsingOptions { allow_dtd: !text.contains("<!ENTITY"), ..ParsingOptions::default() };
    // The library goes one call deeper for each element that is open.
    let mut tags = text.split('<').skip(1).filter(|it| !it.starts_with(['?', '!']));
    let depth = tags.try_fold(0_usize, |depth, tag| {
        let is_empty = tag.split('>').next().is_some_and(|it| it.ends_with('/'));
        let depth = if tag.starts_with('/') {
            depth.saturating_sub(1)
        } else {
            depth + usize::from(!is_empty)
        };
        (depth <= MAX_DEPTH).then_some(depth)
    });
    ensure!(depth.is_some(), "it is nested more than {MAX_DEPTH} deep");
    Ok(as_json(Document::parse_with_options(text, options)?.root_element()).into())
}

fn as_json(node: Node<'_, '_>) -> Map<String, Value> {
    let mut object =
        Map::from_iter(node.attributes().map(|it| (it.name().into(), it.value().into())));
    let children = |tags: &'static [&str]| {
        node.children().filter(move |it| tags.contains(&it.tag_name().name()))
    };
    let kind = node.tag_name().name();
    object.insert("type".into(), if kind == "layer" { "tilelayer" } else { kind }.into());
    object.insert("layers".into(), children(&["layer", "group"]).map(as_json).collect());
    if ["data", "chunk"].contains(&kind) {
        let tiles =
            Value::from_iter(children(&["tile"]).map(|it| it.attribute("gid").unwrap_or("0")));
        let text = node.text().map(str::trim).filter(|it| !it.is_empty());
        object.insert("data".into(), text.map_or(tiles, Value::from));
        object.insert("chunks".into(), children(&["chunk"]).map(as_json).collect());
    }
    // XML has a layer's tiles and their encoding in an element of their own.
    for (key, value) in children(&["data"]).flat_map(as_json) {
        object.entry(key).or_insert(value);
    }
    object
}

/// XML has every number as a text. One that is missing is 0.
fn number(value: &Value) -> f64 {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()).unwrap_or(0.0)
}

/// Finds the tile layers, each with its offset in pixels, which includes those of the groups that it is in.
fn collect<'a>(parent: &'a Value, [x, y]: [f64; 2], found: &mut Vec<(&'a Value, [f64; 2])>) {
    for layer in parent["layers"].as_array().into_iter().flatten() {
        let offset = [x + number(&layer["offsetx"]), y + number(&layer["offsety"])];
        found.extend((layer["type"] == "tilelayer").then_some((layer, offset)));
        collect(layer, offset, found);
    }
}

/// A layer's walls, and the column and row of the first tile.
fn tiles_of(layer: &Value) -> Result<(TileMap, [i64; 2])> {
    let chunks = layer["chunks"].as_array().filter(|it| !it.is_empty());
    let (parts, step) = chunks.map_or((std::slice::from_ref(layer), 1), |it| (it, CHUNK));
    let read = |part: &Value, keys: [&str; 2]| keys.map(|key| i64::from(number(&part[key]) as i32));
    let place = |part: &Value| if step == 1 { [0, 0] } else { read(part, ["x", "y"]) };
    let size = |part: &Value| read(part, ["width", "height"]).map(|it| it.max(0));
    let first = [0, 1].map(|axis| {
        parts.iter().map(|it| place(it)[axis].div_euclid(step) * step).min().unwrap_or(0)
    });
    let [columns, rows] = [0, 1].map(|axis| {
        let end = parts.iter().map(|it| place(it)[axis] + size(it)[axis]).max().unwrap_or(0);
        u32::try_from((end - first[axis] + step - 1) / step * step).unwrap_or(u32::MAX)
    });
    WallLayout::new(columns, rows, 1.0).check()?;
    let mut is_wall = vec![false; columns as usize * rows as usize];
    let mut room = is_wall.len();
    for part in parts {
        let ([left, top], [width, height]) = (place(part), size(part));
        room = room
            .checked_sub((width * height) as usize)
            .context("the map is damaged: its chunks overlap")?;
        let tiles = decode(&part["data"], layer, (width * height) as u64)?;
        ensure!(
            tiles.len() as i64 == width * height,
            "the map is damaged: its sizes do not fit its tiles"
        );
        for (at, tile) in (0..).zip(tiles) {
            let (column, row) = (left - first[0] + at % width, top - first[1] + at / width);
            is_wall[(row * i64::from(columns) + column) as usize] = tile & TILE_BITS != 0;
        }
    }
    Ok((
        TileMap::from_fn(columns, rows, |column, row| {
            is_wall[row as usize * columns as usize + column as usize]
        }),
        first,
    ))
}

/// The numbers of the tiles, of which `count` are expected.
fn decode(data: &Value, layer: &Value, count: u64) -> Result<Vec<u32>> {
    let Some(text) = data.as_str() else {
        return Ok(data.as_array().into_iter().flatten().map(|it| number(it) as u32).collect());
    };
    if layer["encoding"] != "base64" {
        let tiles = text.split(',').map(str::trim).filter(|it| !it.is_empty());
        return tiles
            .map(|it| it.parse().with_context(|| format!("{} is no tile", excerpt(it))))
            .collect();
    }
    let packed = BASE64_STANDARD.decode(String::from_iter(text.split_whitespace()))?;
    let unpacked: Box<dyn Read> = match layer["compression"].as_str().unwrap_or_default() {
        "" => Box::new(&packed[..]),
        "zlib" => Box::new(ZlibDecoder::new(&packed[..])),
        "gzip" => Box::new(GzDecoder::new(&packed[..])),
        _ => bail!("set the map's tile layer format to CSV, or to Base64 with zlib or gzip"),
    };
    let mut bytes = Vec::new();
    unpacked.take(4 * (count + 1)).read_to_end(&mut bytes).context("the map is damaged")?;
    Ok(bytes.as_chunks().0.iter().map(|&it| u32::from_le_bytes(it)).collect())
}

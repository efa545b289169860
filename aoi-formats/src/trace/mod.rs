//! Traces: a row for each entity and frame. `docs/formats.md` says what is accepted.

mod columns;
mod fields;
mod layout;
mod replay;
mod rows;

use std::io::Read;

use anyhow::{Context, Result, bail, ensure};
use aoi_core::{CellSize, MAX_COORDINATE, Point};

pub(crate) use columns::Columns;
use columns::Role;
use fields::{Moment, whole};
use layout::Layout;
pub(crate) use replay::Replay;
use rows::{Dictionary, Row, Table};

use crate::id::{IdKind, Names};
use crate::text::{Lines, excerpt};

/// Where one entity is at one frame.
#[derive(Clone, Copy, Default)]
struct Sample {
    /// An index into [`Trace::ids`].
    entity: u32,
    position: Point,
    facing: f32,
}

pub(crate) struct Trace {
    pub names: Names,
    /// The core's id of each entity, in the order in which ids print.
    ids: Vec<u64>,
    /// By frame: how it prints, and where its samples start. One more start ends the last.
    labels: Vec<String>,
    starts: Vec<usize>,
    samples: Vec<Sample>,
}

impl Trace {
    pub fn read(
        input: impl Read,
        columns: Option<&Columns>,
        cell: CellSize,
        needs_facing: bool,
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        let (mut lines, mut line) = (Lines::new(input)?, String::new());
        let mut layout = Layout::detect(&mut lines, &mut line, columns, notes)?;
        if let [Some(_), None, ..] = layout.places {
            bail!("there is a frame column and no id column; name it, as in --columns id=NAME");
        }
        layout.places[Role::Facing as usize].take_if(|_| !needs_facing);
        let Table { rows, frames, ids, .. } = Table::read(&mut lines, line, &layout, notes)?;

        let (labels, frame_of) = order_frames(&frames)?;
        let (names, numbers, entity_of) = order_ids(&ids)?;
        let origin = find_origin(&rows, cell, notes)?;
        let frame = |row: &Row| frame_of[row.frame as usize];
        let mut starts = vec![0; labels.len() + 1];
        rows.iter().for_each(|row| starts[frame(row)] += 1);
        (1..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        let mut samples = vec![Sample::default(); rows.len()];
        for row in rows.iter().rev() {
            starts[frame(row)] -= 1;
            let position = [0, 1].map(|axis| (row.position[axis] - origin[axis]) as f32).into();
            samples[starts[frame(row)]] =
                Sample { entity: entity_of[row.id as usize] as u32, position, facing: row.facing };
        }

        let trace = Self { names, ids: numbers, labels, starts, samples };
        if let Some((at, entity)) = trace.find_repeat() {
            let mut lines =
                rows.iter().filter(|row| frame(row) == at && entity_of[row.id as usize] == entity);
            let [first, second] = [(); 2].map(|()| lines.next().map_or(0, |row| row.line));
            let hint = if layout.places[Role::Frame as usize].is_none() {
                "; if there is a frame column, name it, as in --columns frame=NAME"
            } else {
                ""
            };
            bail!(
                "line {second}: a second row for id {} in frame {}, after line {first}{hint}",
                trace.names.id(trace.ids[entity]),
                trace.labels[at]
            );
        }
        Ok(trace)
    }

    fn frame(&self, frame: usize) -> &[Sample] {
        &self.samples[self.starts[frame]..self.starts[frame + 1]]
    }

    /// A frame, and an entity that is in it twice.
    fn find_repeat(&self) -> Option<(usize, usize)> {
        let mut seen_in = vec![usize::MAX; self.ids.len()];
        (0..self.labels.len()).find_map(|frame| {
            let mut entities = self.frame(frame).iter().map(|sample| sample.entity as usize);
            Some((
                frame,
                entities.find(|&entity| std::mem::replace(&mut seen_in[entity], frame) == frame)?,
            ))
        })
    }
}

/// For each distinct key in ascending order, the first index that has it; and for each index, the
/// rank of its key.
fn rank<K: PartialOrd>(keys: &[K]) -> (Vec<usize>, Vec<usize>) {
    let mut order: Vec<_> = (0..keys.len()).collect();
    order.sort_by(|&a, &b| keys[a].partial_cmp(&keys[b]).expect("no key is NaN"));
    let (mut firsts, mut ranks) = (Vec::new(), vec![0; keys.len()]);
    for equals in order.chunk_by(|&a, &b| keys[a] == keys[b]) {
        equals.iter().for_each(|&index| ranks[index] = firsts.len());
        firsts.push(equals[0]);
    }
    (firsts, ranks)
}

fn order_frames(frames: &Dictionary) -> Result<(Vec<String>, Vec<usize>)> {
    let (mut moments, mut labels) = (Vec::<Moment>::new(), Vec::new());
    for (text, line) in &frames.all {
        let (moment, label) = Moment::parse(text).with_context(|| format!("line {line}"))?;
        let form = moments.first().unwrap_or(&moment).form;
        ensure!(
            moment.form == form,
            "line {line}: the frame {} is {}, and the first is {form}",
            excerpt(text),
            moment.form
        );
        moments.push(moment);
        labels.push(label);
    }
    let (firsts, ranks) = rank(&moments);
    Ok((firsts.into_iter().map(|first| std::mem::take(&mut labels[first])).collect(), ranks))
}

/// Whole numbers sort as numbers, and before any text.
fn order_ids(ids: &Dictionary) -> Result<(Names, Vec<u64>, Vec<usize>)> {
    // An exponent is a number's only if it follows a decimal point: `12e3` may be hexadecimal.
    let key = |text| {
        whole(text).filter(|_| !str::contains(text, ['e', 'E']) || text.contains('.')).ok_or(text)
    };
    let keys: Vec<Result<i128, &str>> = ids.all.iter().map(|(text, _)| key(&**text)).collect();
    let (firsts, ranks) = rank(&keys);
    let as_number = |&first: &usize| u64::try_from(keys[first].ok()?).ok();
    if let Some(numbers) = firsts.iter().map(as_number).collect() {
        return Ok((Names::new(IdKind::Integer), numbers, ranks));
    }
    let mut names = Names::new(IdKind::String);
    let intern = |first: usize| {
        let text = keys[first].map_or_else(str::to_owned, |number| number.to_string());
        let id = IdKind::String
            .parse(&text)
            .map_err(|fault| anyhow::anyhow!("line {}: {fault}", ids.all[first].1))?;
        Ok(names.intern(&id))
    };
    let numbers = firsts.into_iter().map(intern).collect::<Result<_>>()?;
    Ok((names, numbers, ranks))
}

/// Where to count from, so that `f32` resolves data that lie far from zero. It is a corner of a
/// cell, so that cells stay where they are.
fn find_origin(rows: &[Row], cell: CellSize, notes: &mut Vec<String>) -> Result<[f64; 2]> {
    let mut origin = [0.0; 2];
    for (axis, size) in [cell.w(), cell.h()].into_iter().enumerate() {
        let by_axis = |a: &&Row, b: &&Row| a.position[axis].total_cmp(&b.position[axis]);
        let (low, high) = rows
            .iter()
            .min_by(by_axis)
            .zip(rows.iter().max_by(by_axis))
            .context("the file has no rows")?;
        let (span, middle) = (
            high.position[axis] - low.position[axis],
            low.position[axis].midpoint(high.position[axis]),
        );
        // The size as the user wrote it, not as `f32` rounds it.
        let size: f64 = size.to_string().parse()?;
        let far = |row: &Row, from: f64| (row.position[axis] - from).abs() > MAX_COORDINATE.into();
        if middle.abs() > span.max(8_192.0) || far(low, 0.0) || far(high, 0.0) {
            origin[axis] = (middle / size).round() * size;
        }
        let outlier = if low.position[axis].abs() > high.position[axis].abs() {
            [low, high]
        } else {
            [high, low]
        };
        ensure!(
            !far(low, origin[axis]) && !far(high, origin[axis]),
            "line {}: {} is {:e} here and {:e} on line {}; positions may be at most 2^25 apart",
            outlier[0].line,
            ["x", "y"][axis],
            outlier[0].position[axis],
            outlier[1].position[axis],
            outlier[1].line
        );
    }
    if origin != [0.0; 2] {
        notes.push(format!(
            "positions now count from ({}, {}), so that f32 resolves them",
            origin[0], origin[1]
        ));
    }
    Ok(origin)
}

//! Traces: a row for each entity and frame. `docs/formats.md` says what is accepted.
//!
//! `preamble` finds a file's `layout`, `rows` reads it into a table, and [`read`] sorts that into
//! `samples`. `doubts` then checks that they make sense, and `replay` stages them.

mod columns;
mod doubts;
mod fields;
mod globe;
mod header;
mod json;
mod layout;
mod names;
mod options;
mod order;
mod origin;
mod preamble;
mod replay;
mod resample;
mod rows;
mod samples;
mod thousands;
mod time;

use std::io::Read;

use anyhow::{Result, bail, ensure};
use aoi_core::{CellSize, View};

use columns::Role;
use doubts::Evidence;
use layout::Layout;
use options::AngleUnit;
pub(crate) use options::TraceOptions;
use order::{Frames, order_ids};
pub(crate) use replay::Replay;
use rows::{Row, Table};
use samples::{Sample, Trace};

use crate::notes::Notes;
use crate::text::Lines;
use crate::view_text::{is_sphere, needs_facing};

/// A facing or a z is read only if `view` needs it.
pub(crate) fn read(
    input: impl Read,
    options: &TraceOptions,
    cell: CellSize,
    view: Option<View>,
    notes: &mut Notes,
) -> Result<Replay> {
    let (layout, mut table) = read_table(input, options, view, notes)?;
    notes.facts.push(layout.describe());
    if view.is_some_and(needs_facing) && !layout.has(Role::Facing) {
        notes.facts.push("there is no facing column, so an entity faces the way it last moved; name one with --columns facing=NAME".into());
    }
    if view.is_some_and(is_sphere) && layout.z.is_none() {
        notes.warnings.push("there is no z column, so the sphere acts as a circle; name one with --columns z=NAME, or as in --columns frame,id,x,y,z".into());
    }
    if let Some(degrees) = layout.degrees {
        globe::project(&mut table.rows, degrees, notes)?;
    }
    let origin = origin::find_origin(&table.rows, cell, notes)?;
    let frames = Frames::read(&table.frames, options)?;
    let mut trace = sort(&table, &frames, origin, &layout)?;
    let evidence =
        Evidence { trace: &trace, table: &table, frames: &frames, layout: &layout, options };
    notes.warnings.extend(evidence.doubts());
    // The rows are most of the memory.
    table.rows = Vec::new();
    if let Some(step) = options.every {
        ensure!(
            layout.has(Role::Frame),
            "--every needs a frame column; name it, as in --columns frame=NAME"
        );
        trace = resample::resample(trace, &frames, step)?;
    }
    Ok(Replay::new(trace, options.keep_gaps.map_or(0, |frames| frames.unwrap_or(usize::MAX))))
}

fn read_table(
    input: impl Read,
    options: &TraceOptions,
    view: Option<View>,
    notes: &mut Notes,
) -> Result<(Layout, Table)> {
    let (mut lines, mut line) = (Lines::new(input)?, String::new());
    while lines.number < options.skip_rows.unwrap_or(0) && lines.read(&mut line)? {
        line.clear();
    }
    let columns = options.columns.clone().unwrap_or_default();
    let mut layout = preamble::read(&mut lines, &mut line, &columns, notes)?;
    if let [Some(_), None, ..] = layout.places {
        bail!("there is a frame column and no id column; name it, as in --columns id=NAME");
    }
    layout.places[Role::Facing as usize].take_if(|_| !view.is_some_and(needs_facing));
    if view.is_some_and(is_sphere) {
        layout.z = layout.find_z(&columns)?;
    }
    let in_radians = options.angles.or(layout.angle_unit()) == Some(AngleUnit::Radians);
    let mut table = Table::read(&mut lines, line, &layout, in_radians, notes)?;
    if layout.is_frame_tentative && table.ids.all.len() == table.rows.len() {
        let keeps_ids = !layout.is_guessed(Role::Id);
        table.make_one_frame(keeps_ids);
        layout.places[Role::Frame as usize] = None;
        layout.places[Role::Id as usize].take_if(|_| !keeps_ids);
    }
    Ok((layout, table))
}

/// A counting sort by frame.
fn sort(table: &Table, frames: &Frames<'_>, origin: [f64; 2], layout: &Layout) -> Result<Trace> {
    let (rows, labels) = (&table.rows, frames.labels());
    let (names, ids, entity_of) = order_ids(&table.ids)?;
    let frame = |row: &Row| frames.ranks[row.frame as usize];
    let mut starts = vec![0; labels.len() + 1];
    rows.iter().for_each(|row| starts[frame(row)] += 1);
    (1..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
    let mut samples = vec![Sample::default(); rows.len()];
    for row in rows.iter().rev() {
        starts[frame(row)] -= 1;
        let position = [0, 1].map(|axis| (row.position[axis] - origin[axis]) as f32).into();
        samples[starts[frame(row)]] = Sample {
            entity: entity_of[row.id as usize] as u32,
            position,
            z: row.z,
            facing: row.facing,
        };
    }

    let trace = Trace { names, ids, labels, starts, samples, has_facing: layout.has(Role::Facing) };
    let Some((at, entity)) = trace.find_repeat() else { return Ok(trace) };
    let mut lines =
        rows.iter().filter(|row| frame(row) == at && entity_of[row.id as usize] == entity);
    let [first, second] = [(); 2].map(|()| lines.next().map_or(0, |row| row.line));
    let hint = match () {
        () if !layout.has(Role::Frame) => {
            "; if there is a frame column, name it, as in --columns frame=NAME".into()
        }
        () if layout.is_guessed(Role::Frame) || layout.is_guessed(Role::Id) => {
            format!("; {}; see --columns", layout.describe())
        }
        () => String::new(),
    };
    bail!(
        "line {second}: a second row for id {} in frame {}, after line {first}{hint}",
        trace.names.id(trace.ids[entity]),
        trace.labels[at]
    )
}

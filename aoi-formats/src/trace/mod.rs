//! Traces: a row for each entity and frame. `docs/formats.md` says what is accepted.
//!
//! The reader takes only what is certain. Whatever else could change the events is refused, with the option that
//! settles it. `delimited` or `json` gives a file's `rows`, and `layout` finds the roles of their columns. They are
//! read into a `table`, in which `identity` and `doubts` check those roles. `order` then sorts it into `samples`, and
//! `replay` stages those.

mod columns;
mod delimited;
mod doubts;
mod fields;
mod globe;
mod identity;
mod json;
mod layout;
mod names;
mod numbers;
mod options;
mod order;
mod origin;
mod replay;
mod resample;
mod rows;
mod samples;
mod table;
mod time;

use anyhow::{Result, ensure};
use aoi_core::{CellSize, View};

use columns::Role;
use layout::Layout;
use options::AngleUnit;
pub(crate) use options::TraceOptions;
use order::Frames;
pub(crate) use replay::Replay;
pub use rows::{Header, Rows, Visit};
pub use samples::Provenance;
use table::{Labels, Table};

use crate::notes::Notes;
use crate::view_text::{is_sphere, needs_facing};

pub(crate) const MAX_TRACE_BYTES: u64 = 16 << 30;
const NO_FACING: &str = "there is no facing column, so an entity faces the way it last moved; name one with --columns facing=NAME";

/// Gives `read` the rows of a file.
pub(crate) fn with_rows<T>(
    text: &str,
    options: &TraceOptions,
    read: impl FnOnce(&dyn Rows) -> Result<T>,
) -> Result<T> {
    let skipped = text.split_inclusive('\n').take(options.skip_rows.unwrap_or(0) as usize);
    let (start, line) = skipped.fold((0, 1), |(start, line), it| (start + it.len(), line + 1));
    let (text, given) = (text[start..].trim_start_matches(' '), &options.columns);
    ensure!(
        !["<?xml", "<gpx"].iter().any(|it| text.trim_start().starts_with(it)),
        "GPX and other XML are not read: save the points as CSV with time, id, lon and lat, or give them to `contacts` in Python"
    );
    match json::Json::open(text, line, given)? {
        Some(json) => read(&json),
        None => read(&delimited::Delimited::open(text, line, given)?),
    }
}

/// A facing or a z is read only if `view` needs it.
pub(crate) fn read(
    rows: &dyn Rows,
    options: &TraceOptions,
    cell: CellSize,
    view: Option<View>,
    notes: &mut Notes,
) -> Result<Replay> {
    let is_read =
        [(Role::Z, view.is_some_and(is_sphere)), (Role::Facing, view.is_some_and(needs_facing))];
    let unread = Vec::from_iter(is_read.iter().filter(|it| !it.1).map(|it| it.0));
    let mut layout = Layout::new(rows, options, &unread)?;
    let labelled = [Role::Frame, Role::Id].map(|role| layout.candidates(role)).concat();
    let mut table = Table::read(&layout, &labelled, &doubts::sampled_columns(&layout))?;

    let [frame, id] = layout.identify(&table)?;
    layout.choose(Role::Frame, frame);
    layout.choose(Role::Id, id);
    let mut take = |column: Option<usize>, label: fn(usize) -> usize| {
        let found = table.labels.iter().position(|it| it.column == column);
        found
            .map_or_else(|| Labels::made_up(&table.lines, label), |at| table.labels.swap_remove(at))
    };
    let (frames, ids) = (take(frame, |_| 0), take(id, |row| row + 1));
    notes.facts.push(layout.describe());
    if let Some((count, line)) = table.untracked {
        notes.facts.push(format!(
            "{count} row(s) have neither x nor y, from line {line}; the entity is absent then"
        ));
    }
    let [lacks_z, lacks_facing] =
        is_read.map(|(role, is_read)| is_read && layout.column(role).is_none());
    notes.facts.extend(lacks_facing.then(|| NO_FACING.into()));
    ensure!(
        !lacks_z || layout.besides(&Role::ALL).is_empty(),
        layout.ask("a sphere needs z; name it with --columns z=NAME, or use a circle")
    );
    doubts::thousands(&table, [&frames, &ids], &layout)?;
    doubts::axes(&table, frame.map(|_| &ids), &layout)?;
    if doubts::angle_unit(&table, &layout)? == AngleUnit::Radians {
        table.facings.iter_mut().for_each(|it| *it = (*it % std::f64::consts::TAU).to_degrees());
    }
    if doubts::are_degrees(&mut table, &layout)? {
        globe::project(&mut table, options.max_stretch.unwrap_or(1), notes)?;
    }
    origin::move_to_origin(&mut table, cell, notes)?;

    let frames = Frames::read(&frames, options)?;
    let mut trace = order::sort(table, &frames, &ids, &layout)?;
    if let Some(step) = options.every {
        ensure!(frame.is_some(), "--every needs a frame column; give --columns frame=NAME");
        let cuts = resample::resample(&mut trace, &frames, step, options.max_gap)?;
        let note = format!("an entity is absent through each of {cuts} long gap(s); see --max-gap");
        notes.facts.extend((cuts > 0).then_some(note));
    } else if options.keep_gaps.is_none() {
        doubts::own_clocks(&trace, &frames.times)?;
    }
    Ok(Replay::new(trace, options.keep_gaps.map_or(0, |frames| frames.unwrap_or(usize::MAX))))
}

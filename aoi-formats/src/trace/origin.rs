//! Bringing positions that lie far from zero within the reach of `f32`.

use anyhow::{Result, ensure};
use aoi_core::{CellSize, MAX_COORDINATE};

use super::table::Table;
use crate::notes::Notes;

/// Counts from the middle of data that lie far from zero, so that `f32` resolves them. The new origin is a corner of a
/// cell, so that cells stay where they are.
pub fn move_to_origin(table: &mut Table, cell: CellSize, notes: &mut Notes) -> Result<()> {
    let mut origin = [0.0; 2];
    for (axis, size) in [cell.w(), cell.h()].into_iter().enumerate() {
        let values = || table.positions.iter().map(|it| it[axis]).zip(table.lines.iter().copied());
        let by_value = |a: &(f64, u32), b: &(f64, u32)| a.0.total_cmp(&b.0);
        let mut ends =
            [values().min_by(by_value), values().max_by(by_value)].map(Option::unwrap_or_default);
        let (span, middle) = (ends[1].0 - ends[0].0, ends[0].0.midpoint(ends[1].0));
        // The size as the user wrote it, not as `f32` rounds it.
        let size: f64 = size.to_string().parse()?;
        ends.sort_by(|a, b| b.0.abs().total_cmp(&a.0.abs()));
        let fits = |from: f64| ends.iter().all(|it| (it.0 - from).abs() <= MAX_COORDINATE.into());
        if middle.abs() > span.max(8_192.0) || !fits(0.0) {
            origin[axis] = (middle / size).round() * size;
        }
        let [(outlier, line), (other, other_line)] = ends;
        ensure!(
            fits(origin[axis]),
            "line {line}: {} is {outlier:e} here and {other:e} on line {other_line}; positions may be at most 2^25 apart",
            ["x", "y"][axis]
        );
    }
    if let [x, y] = origin
        && origin != [0.0; 2]
    {
        table.positions.iter_mut().for_each(|it| *it = [it[0] - x, it[1] - y]);
        notes.facts.push(format!("positions now count from ({x}, {y}), so that f32 resolves them"));
    }
    Ok(())
}

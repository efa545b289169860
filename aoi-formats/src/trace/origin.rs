//! Bringing positions that lie far from zero within the reach of `f32`.

use anyhow::{Context, Result, ensure};
use aoi_core::{CellSize, MAX_COORDINATE};

use super::rows::Row;
use crate::notes::Notes;

/// Where to count from, so that `f32` resolves data that lie far from zero. It is a corner of a
/// cell, so that cells stay where they are.
pub fn find_origin(rows: &[Row], cell: CellSize, notes: &mut Notes) -> Result<[f64; 2]> {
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
        notes.facts.push(format!(
            "positions now count from ({}, {}), so that f32 resolves them",
            origin[0], origin[1]
        ));
    }
    Ok(origin)
}

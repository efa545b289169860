//! Longitude and latitude as metres on a plane.
//!
//! The projection is stereographic, about the middle of the data. It keeps circles round, and has
//! no trouble with the poles or the date line. x is east and y is south, so that north is up on a screen.

use anyhow::{Result, ensure};

use super::layout::Degrees;
use super::rows::Row;
use crate::notes::Notes;

/// WGS 84: the equator's radius in metres, and the square of the eccentricity.
const RADIUS: f64 = 6_378_137.0;
const ECCENTRICITY_SQUARED: f64 = 6.694_379_990_14e-3;
/// Distances that are stretched by more than this share get a warning.
const TOLERATED_STRETCH: f64 = 0.01;
/// Columns that the user called x and y are degrees only if all rows are this near to the first.
const LOCAL_DEGREES: f64 = 1.0;

type Vector = [f64; 3];

fn dot(a: Vector, b: Vector) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

/// The direction that is up at a longitude and latitude.
fn up_at([lon, lat]: [f64; 2]) -> Vector {
    let ((sin_lon, cos_lon), (sin_lat, cos_lat)) =
        (lon.to_radians().sin_cos(), lat.to_radians().sin_cos());
    [cos_lat * cos_lon, cos_lat * sin_lon, sin_lat]
}

/// The place on the ellipsoid where `up` is up, from the Earth's centre.
fn surface([x, y, z]: Vector) -> Vector {
    let radius = RADIUS / (1.0 - ECCENTRICITY_SQUARED * z * z).sqrt();
    [radius * x, radius * y, radius * z * (1.0 - ECCENTRICITY_SQUARED)]
}

/// Also turns each facing from a compass bearing into an angle from x.
pub fn project(rows: &mut [Row], degrees: Degrees, notes: &mut Notes) -> Result<()> {
    let lon_lat = |row: &Row| {
        let [x, y] = row.position;
        if degrees.are_crossed { [y, x] } else { [x, y] }
    };
    let is_valid = |[lon, lat]: [f64; 2]| lon.abs() <= 360.0 && lat.abs() <= 90.0;
    let first = up_at(lon_lat(&rows[0]));
    let is_local = |at| is_valid(at) && dot(up_at(at), first) >= LOCAL_DEGREES.to_radians().cos();
    if degrees.may_be_flat && !rows.iter().map(lon_lat).all(is_local) {
        notes.warnings.push("x and y are named like degrees, and were read as flat, as --columns says; if they are degrees, give them the roles lon and lat".into());
        return Ok(());
    }

    let mut sum = [0.0; 3];
    for row in &*rows {
        let [lon, lat] = lon_lat(row);
        ensure!(
            is_valid([lon, lat]),
            "line {}: longitude {lon} and latitude {lat} are not degrees; to read them as flat, give --columns x=NAME,y=NAME",
            row.line
        );
        sum.iter_mut().zip(up_at(lon_lat(row))).for_each(|(sum, part)| *sum += part);
    }
    // Rounded, so that the order of the rows does not matter.
    let [lon, lat] = [sum[1].atan2(sum[0]), sum[2].atan2(sum[0].hypot(sum[1]))]
        .map(|angle| (angle.to_degrees() * 1e3).round() / 1e3);
    let [up, east, south] = [[lon, lat], [lon + 90.0, 0.0], [lon, lat - 90.0]].map(up_at);
    let (centre, mut worst, mut farthest) = (surface(up), 1.0, 0);
    for row in rows {
        let own_up = up_at(lon_lat(row));
        let stretch = 2.0 / (1.0 + dot(own_up, up));
        ensure!(
            (0.0..=2.0).contains(&stretch),
            "line {}: this position is more than 10,000 km from the middle of the rest, so no flat map holds them",
            row.line
        );
        if stretch > worst {
            (worst, farthest) = (stretch, row.line);
        }
        let place = surface(own_up);
        row.position = [east, south].map(|axis| stretch * (dot(place, axis) - dot(centre, axis)));
        row.facing -= 90.0;
    }
    notes.facts.push(format!(
        "positions are degrees, so views are in metres: x is east and y is south of longitude {lon}, latitude {lat}"
    ));
    if worst - 1.0 > TOLERATED_STRETCH {
        notes.warnings.push(format!(
            "the positions are so far apart that distances are up to {:.0}% too long, as on line {farthest}; remove stray rows, or read one region at a time",
            100.0 * (worst - 1.0)
        ));
    }
    Ok(())
}

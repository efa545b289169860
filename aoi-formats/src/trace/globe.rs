//! Longitude and latitude as metres on a plane.
//!
//! The projection is stereographic, about the middle of the data. It keeps circles round, and has
//! no trouble with the poles or the date line. x is east and y is south, so that north is up on a screen.

use anyhow::{Result, ensure};

use super::table::Table;
use crate::notes::Notes;

/// WGS 84: the equator's radius in metres, and the square of the eccentricity.
const RADIUS: f64 = 6_378_137.0;
const ECCENTRICITY_SQUARED: f64 = 6.694_379_990_14e-3;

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

/// Also turns each facing from a compass bearing into an angle from x. Distances may come out too long by up to
/// `max_stretch` percent.
pub fn project(table: &mut Table, max_stretch: u32, notes: &mut Notes) -> Result<()> {
    let mut sum = [0.0; 3];
    for (&[lon, lat], line) in table.positions.iter().zip(&table.lines) {
        ensure!(
            lon.abs() <= 360.0 && lat.abs() <= 90.0,
            "line {line}: longitude {lon} and latitude {lat} are not degrees; to take them as they are, give --flat"
        );
        sum.iter_mut().zip(up_at([lon, lat])).for_each(|(sum, part)| *sum += part);
    }
    // Rounded, so that the order of the rows does not matter.
    let [lon, lat] = [sum[1].atan2(sum[0]), sum[2].atan2(sum[0].hypot(sum[1]))]
        .map(|angle| (angle.to_degrees() * 1e3).round() / 1e3);
    let [up, east, south] = [[lon, lat], [lon + 90.0, 0.0], [lon, lat - 90.0]].map(up_at);
    let (centre, mut worst) = (surface(up), (1.0, 0));
    let flatten = |at: [f64; 2]| {
        let (stretch, place) = (2.0 / (1.0 + dot(up_at(at), up)), surface(up_at(at)));
        (stretch, [east, south].map(|axis| stretch * (dot(place, axis) - dot(centre, axis))))
    };
    for (row, (position, &line)) in table.positions.iter_mut().zip(&table.lines).enumerate() {
        let (stretch, [x, y]) = flatten(*position);
        ensure!(
            (0.0..=2.0).contains(&stretch),
            "line {line}: this position is more than 10,000 km from the middle of the rest, so no flat map holds them"
        );
        worst = if stretch > worst.0 { (stretch, line) } else { worst };
        if let Some(bearing) = table.facings.get_mut(row) {
            // Meridians converge, so north is not the same way all over the map.
            let (_, north) = flatten([position[0], position[1] + 1e-4]);
            // A bearing past a full turn, such as the 511 of AIS, says that there is none.
            let turn = (north[1] - y).atan2(north[0] - x).to_degrees();
            *bearing = if bearing.abs() > 360.0 { f64::NAN } else { *bearing + turn };
        }
        *position = [x, y];
    }
    let percent = (100.0 * (worst.0 - 1.0)).ceil();
    ensure!(
        percent <= max_stretch.into(),
        "the positions are so far apart that distances are up to {percent}% too long, as on line {}; remove stray rows, read one region at a time, or accept that with --max-stretch {percent}",
        worst.1
    );
    notes.facts.push(format!(
        "positions are degrees, so views are in metres: x is east and y is south of longitude {lon}, latitude {lat}"
    ));
    Ok(())
}

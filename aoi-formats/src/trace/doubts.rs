//! A file can be valid and yet mean something else. Each check refuses one such kind, and names the option for
//! each reading.

use anyhow::{Result, bail, ensure};
use foldhash::HashMap;

use super::columns::Role;
use super::layout::Layout;
use super::names::{self, Basis, has_word};
use super::numbers::Numbers;
use super::options::AngleUnit;
use super::resample::usual_steps;
use super::samples::Trace;
use super::table::{Labels, Table};
use super::time::decimal;

/// A y that changes by less than this share of z is taken for a height.
const FLAT_SHARE: f64 = 0.01;

/// The unused columns that the checks look at: the likeliest z, and the one after it in a file with no header.
pub fn sampled_columns(layout: &Layout<'_>) -> Vec<usize> {
    match layout.basis(Role::Y) {
        Basis::Order => (4..layout.header.names.len().min(6)).collect(),
        Basis::Name | Basis::Word if layout.column(Role::Z).is_none() => layout.free(&names::Z).0,
        _ => Vec::new(),
    }
}

pub fn thousands(table: &Table, labels: [&Labels; 2], layout: &Layout<'_>) -> Result<()> {
    let Some(separator) = layout.header.separator else { return Ok(()) };
    for labels in labels {
        let mut numbers = Numbers::new(layout.options.decimal);
        labels.texts.iter().for_each(|(text, line)| numbers.note(text, *line));
        numbers.check(separator)?;
    }
    table.numbers.check(separator)
}

/// `tracks` tells the rows of one entity, in a file that has several frames.
pub fn axes(table: &Table, tracks: Option<&Labels>, layout: &Layout<'_>) -> Result<()> {
    let Some(&column) = sampled_columns(layout).first() else { return Ok(()) };
    let (mut previous, mut along_y, mut along_z) = (HashMap::default(), 0.0, 0.0);
    for (row, (&z, &[_, y])) in table.samples[0].iter().zip(&table.positions).enumerate() {
        if let Some((last_y, last_z)) = previous.insert(tracks.map(|it| it.codes[row]), (y, z)) {
            along_y += f64::abs(y - last_y);
            along_z += f64::abs(z - last_z).max(0.0);
        }
    }
    let is_assumed = layout.basis(Role::Y) == Basis::Order;
    let as_read = layout.option(&[("y", layout.position()[1])]);
    if is_assumed && table.samples.len() == 2 && table.samples.iter().flatten().all(|&it| it > 0.0)
    {
        let boxes = layout.option(&[("w", 4), ("h", 5)]);
        return Err(layout.ask(format!("x and y may be the corner of a box whose size follows them; if so, give {boxes}, and otherwise {as_read}")));
    }
    if along_z > 0.0 && along_y <= if is_assumed { 0.0 } else { FLAT_SHARE * along_z } {
        let (other, option) = (layout.mention(column), layout.option(&[("y", column)]));
        return Err(layout.ask(format!("y hardly changes while {other} does, so y may be the height, as in Unity, Godot and Bevy; if so, give {option}, and otherwise {as_read}")));
    }
    Ok(())
}

/// Whether the positions are a longitude and a latitude, which it then puts in that order.
pub fn are_degrees(table: &mut Table, layout: &Layout<'_>) -> Result<bool> {
    let [x, y] = layout.position();
    let (named, [x0, y0]) = (layout.degrees(), table.positions[0]);
    let apart = |a: f64, b: f64| ((a - b + 180.0).rem_euclid(360.0) - 180.0).abs();
    let spread =
        table.positions.iter().map(|&[x, y]| apart(x, x0).max(apart(y, y0))).fold(0.0, f64::max);
    let is_valid = |at: &[f64; 2]| {
        at[0].abs().max(at[1].abs()) <= 360.0 && at[0].abs().min(at[1].abs()) <= 90.0
    };
    let is_on_earth = table.positions.iter().all(is_valid);
    // A car's log may mean "longitudinal", and the user has called it x.
    let is_called_flat = layout.basis(Role::X) == Basis::Given && !layout.given.are_degrees();
    let doubt = match named {
        _ if layout.options.flat => return Ok(false),
        Some(_) if is_called_flat && !is_on_earth => return Ok(false),
        Some(_) if is_called_flat && spread > 1.0 => "x and y are named like degrees".into(),
        Some([lon, _]) => {
            table.positions.iter_mut().filter(|_| lon != x).for_each(|it| it.swap(0, 1));
            return Ok(true);
        }
        None if is_on_earth && spread > 0.0 && spread < 0.5 && x0.hypot(y0) > 200.0 * spread => {
            format!("the positions lie within {spread:.4} of ({x0}, {y0}), so they may be degrees")
        }
        None => return Ok(false),
    };
    let [lon, lat] = named.unwrap_or(if y0.abs() > 90.0 { [y, x] } else { [x, y] });
    let option = layout.option(&[("lon", lon), ("lat", lat)]);
    Err(layout.ask(format!("{doubt}; if they are, give {option}, and otherwise --flat")))
}

pub fn angle_unit(table: &Table, layout: &Layout<'_>) -> Result<AngleUnit> {
    let Some(at) = layout.column(Role::Facing) else { return Ok(AngleUnit::Degrees) };
    let texts = [&layout.header.names, &layout.header.remarks].map(|texts| texts.get(at));
    let says = |words| texts.iter().flatten().any(|text| has_word(text, words));
    let most = table.facings.iter().map(|it| it.abs()).fold(0.0, f64::max);
    Ok(match layout.options.angles {
        Some(unit) => unit,
        None if says("rad rads radian radians") => AngleUnit::Radians,
        // That is 2π, rounded up.
        None if says("deg degree degrees") || most == 0.0 || most > 6.3 => AngleUnit::Degrees,
        None => bail!(
            "no facing passes 2π, so they may be radians; give --angles radians, or --angles degrees"
        ),
    })
}

/// An entity that is missing from a frame may only have been sampled at other times than the rest.
pub fn own_clocks(trace: &Trace, times: &[i128]) -> Result<()> {
    let gaps = trace
        .steps()
        .filter_map(|(from, to)| Some((from?.frame as usize, to.frame as usize, to.entity)));
    // By entity: by how many its steps that pass over a frame outnumber those that do not.
    let (mut leads, mut lengths) = (HashMap::<u32, i32>::default(), Vec::new());
    for (from, to, entity) in gaps {
        *leads.entry(entity).or_default() += if from + 1 < to { 1 } else { -1 };
        lengths.extend((from + 1 < to).then(|| times[to] - times[from]));
    }
    let mostly_vanish =
        lengths.len() >= 3 && 2 * leads.values().filter(|&&it| it > 0).count() >= leads.len();
    let usual = if lengths.is_empty() { 0 } else { usual_steps(trace, times).0 };
    ensure!(
        !mostly_vanish && lengths.iter().filter(|&&it| it <= usual).count() < 2,
        "entities are missing from frames between their samples, so each may have its own clock; give --every {} to interpolate them at common times, or --keep-gaps=0 if they do vanish",
        decimal((usual / 2).max(1))
    );
    Ok(())
}

//! A source as text: its events, or how several bands compare on it.

use std::fmt;
use std::io::{BufWriter, Write};

use anyhow::{Context, Result};
use aoi_core::DiffBuffer;
use aoi_formats::{Id, Playback, describe_view, reach, tidy};

use crate::flicker::{FLICKER_TICKS, Flicker};

/// An id as a CSV field that neither a spreadsheet nor a terminal will act on.
struct Field<'a>(&'a Id);

impl fmt::Display for Field<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Id::Text(_) = self.0 else { return self.0.fmt(f) };
        let text = self.0.to_string();
        let is_formula = text.starts_with(['=', '+', '-', '@']) && text.parse::<f64>().is_err();
        f.write_str(&quoted(if is_formula { format!("'{text}") } else { text }))
    }
}

fn quoted(text: String) -> String {
    if text.contains([',', '"', ';']) { format!("\"{}\"", text.replace('"', "\"\"")) } else { text }
}

pub fn events(playback: &mut Playback, ticks: usize, out: impl Write) -> Result<()> {
    let (mut world, mut diffs, mut out) =
        (playback.start()?, DiffBuffer::new(), BufWriter::with_capacity(1 << 16, out));
    writeln!(out, "frame,event,observer,target")?;
    while playback.played() < ticks && playback.stage(&mut world)? {
        world.tick_into(&mut diffs);
        diffs.sort();
        let (frame, names) = (quoted(playback.label()), playback.names());
        for diff in diffs.iter() {
            let observer = Field(&names.id(diff.observer)).to_string();
            let leaves = diff.leave.iter().map(|&id| ("leave", id));
            for (event, target) in leaves.chain(diff.enter.iter().map(|seen| ("enter", seen.id))) {
                writeln!(out, "{frame},{event},{observer},{}", Field(&names.id(target)))?;
            }
        }
    }
    Ok(out.flush()?)
}

/// With no `bands`, it tries some shares of the view, and the source's own.
pub fn summary(
    playback: &mut Playback,
    ticks: usize,
    mut bands: Vec<f32>,
    mut out: impl Write,
) -> Result<()> {
    let world = playback.start()?;
    let view = world
        .config()
        .default_view()
        .or_else(|| world.ids().find_map(|id| world.get(id)?.view()))
        .context("nobody has a view")?;
    if bands.is_empty() {
        bands.extend(
            [0.0, 0.02, 0.05, 0.1, 0.2, 0.4]
                .map(|share| tidy(share * reach(&view)))
                .into_iter()
                .chain([view.band()]),
        );
        bands.sort_by(f32::total_cmp);
        bands.dedup();
    }
    writeln!(
        out,
        "View {}. A flicker is an enter within {FLICKER_TICKS} ticks of that pair's leave.\n",
        describe_view(&view)
    )?;
    writeln!(
        out,
        "{:>10}{:>12}{:>12}{:>12}{:>16}",
        "band", "enters", "leaves", "flickers", "mean pairs"
    )?;
    for band in bands {
        playback.view_override.band = Some(band);
        let (mut world, mut flicker) = (playback.start()?, Flicker::default());
        let (mut enters, mut leaves, mut flickers, mut pairs) = (0, 0, 0, 0);
        while playback.played() < ticks && playback.stage(&mut world)? {
            let tick = world.last_tick();
            let stats = world.tick(|diff| {
                flickers += flicker.count(
                    tick,
                    diff.observer(),
                    diff.leave(),
                    diff.enter().map(|seen| seen.id),
                )
            });
            (enters, leaves) = (enters + stats.enters, leaves + stats.leaves);
            pairs += enters - leaves;
        }
        let mean = pairs as f64 / playback.played().max(1) as f64;
        writeln!(out, "{band:>10}{enters:>12}{leaves:>12}{flickers:>12}{mean:>16.1}")?;
    }
    Ok(())
}

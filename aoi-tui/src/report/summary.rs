//! `--summary`: how several bands compare on one source.

use std::io::Write;

use anyhow::{Context, Result};
use aoi_formats::{FullView, Playback, describe_view, tidy};

use crate::flicker::{FLICKER_TICKS, Flicker};

/// The bands that are tried unless any are named, as shares of the view's reach.
const SHARES: [f32; 6] = [0.0, 0.02, 0.05, 0.1, 0.2, 0.4];

#[derive(Default)]
struct Trial {
    band: f32,
    ticks: usize,
    enters: u64,
    leaves: u64,
    flickers: u64,
    /// Of the flickers: those whose target had been removed, which no band prevents.
    returns: u64,
    mean_pairs: f64,
}

/// Returns its advice.
pub fn summary(
    playback: &mut Playback,
    limit: usize,
    mut bands: Vec<f32>,
    as_csv: bool,
    out: &mut impl Write,
) -> Result<String> {
    let world = playback.start()?;
    let own = (world.config().default_view().map(FullView::from))
        .or_else(|| world.ids().find_map(|id| FullView::of(&world, id)))
        .context("nobody has a view")?;
    if bands.is_empty() {
        bands.extend(SHARES.map(|share| tidy(share * own.reach())));
        bands.push(own.view.band());
        bands.sort_by(f32::total_cmp);
        bands.dedup();
    }
    if as_csv {
        writeln!(out, "band,enters,leaves,flickers,mean_pairs")?;
    } else {
        let view = describe_view(&own.view);
        writeln!(
            out,
            "View {view}. A flicker is an enter within {FLICKER_TICKS} ticks of that pair's leave.\n"
        )?;
        writeln!(
            out,
            "{:>10}{:>12}{:>12}{:>12}{:>16}",
            "band", "enters", "leaves", "flickers", "mean pairs"
        )?;
    }
    let mut trials = Vec::new();
    for band in bands {
        let trial @ Trial { enters, leaves, flickers, mean_pairs, .. } =
            try_band(playback, band, limit)?;
        if as_csv {
            writeln!(out, "{band},{enters},{leaves},{flickers},{mean_pairs:.1}")?;
        } else {
            writeln!(out, "{band:>10}{enters:>12}{leaves:>12}{flickers:>12}{mean_pairs:>16.1}")?;
        }
        out.flush()?;
        trials.push(trial);
    }
    trials.sort_by(|a, b| a.band.total_cmp(&b.band));
    Ok(advise(&trials))
}

fn try_band(playback: &mut Playback, band: f32, limit: usize) -> Result<Trial> {
    playback.view_override.band = Some(band);
    let (mut world, mut trial) = (playback.start()?, Trial { band, ..Trial::default() });
    let (mut flicker, mut returns, mut pairs) = (Flicker::default(), Flicker::default(), 0);
    while playback.played() < limit && playback.stage(&mut world)? {
        let tick = world.last_tick();
        let stats = world.tick(|diff| {
            let entered = || diff.enter().map(|seen| seen.id);
            trial.flickers += flicker.count(tick, diff.observer(), diff.leave(), entered());
            trial.returns += returns.count(tick, diff.observer(), diff.gone(), entered());
        });
        trial.enters += stats.enters;
        trial.leaves += stats.leaves;
        pairs += trial.enters - trial.leaves;
    }
    trial.ticks = playback.played();
    trial.mean_pairs = pairs as f64 / trial.ticks.max(1) as f64;
    Ok(trial)
}

/// `trials` ascend by band, and there is at least one.
fn advise(trials: &[Trial]) -> String {
    let (narrowest, widest) = (&trials[0], &trials[trials.len() - 1]);
    let ticks = narrowest.ticks;
    match trials.iter().find(|trial| trial.flickers == 0) {
        _ if narrowest.flickers == 0 => format!(
            "no advice: nothing flickers in these {ticks} tick(s) even at {}, the narrowest band tried",
            narrowest.band
        ),
        Some(best) => format!(
            "take --band {}: of the {} tried, it is the narrowest with no flicker in these {ticks} ticks. It ends the {} flickers of band {}, and keeps {:.0}% more pairs visible. Faster or noisier movement needs more",
            best.band,
            trials.len(),
            narrowest.flickers,
            narrowest.band,
            100.0 * (best.mean_pairs / narrowest.mean_pairs - 1.0)
        ),
        None => {
            let cure = match widest.returns {
                0 => "try wider ones with --summary=BANDS",
                _ => {
                    "some are of entities that vanish and come back, which no band helps; see --keep-gaps and --every"
                }
            };
            format!(
                "no advice: no band tried ends the flicker in these {ticks} ticks. The widest, {}, leaves {} flickers; {cure}",
                widest.band, widest.flickers
            )
        }
    }
}

//! `--every`: a trace at evenly spaced times.

use anyhow::{Context, Result, ensure};

use super::order::Frames;
use super::samples::{MAX_ROWS, Sample, Trace};

const MAX_TICKS: i128 = 10_000_000;
/// By default, an entity is absent through a gap of more than this many of its usual steps.
const MOST_STEPS_BRIDGED: i128 = 10;

/// The median time between two samples: of all entities, and of each. One with few samples has none of its own.
pub fn usual_steps(trace: &Trace, times: &[i128]) -> (i128, Vec<i128>) {
    let mut steps = vec![Vec::new(); trace.ids.len()];
    for (from, to) in trace.steps() {
        let step = from.map(|from| times[to.frame as usize] - times[from.frame as usize]);
        steps[to.entity as usize].extend(step);
    }
    let median = |mut steps: Vec<i128>, least: usize| match steps.len() {
        count if count >= least => *steps.select_nth_unstable((count - 1) / 2).1,
        _ => 0,
    };
    (median(steps.concat(), 1), steps.into_iter().map(|it| median(it, 3)).collect())
}

/// Gives `trace` a frame at each multiple of `step`. An entity exists from its first sample to its last, but for long
/// gaps, whose number this returns.
pub fn resample(
    trace: &mut Trace,
    frames: &Frames<'_>,
    step: i128,
    gap: Option<i128>,
) -> Result<usize> {
    let (times, span) = (&frames.times, [trace.labels.first(), trace.labels.last()]);
    let span = span.map(|it| it.cloned().unwrap_or_default()).join(" to ");
    let first = -(-times[0]).div_euclid(step);
    let count = times[times.len() - 1].div_euclid(step) - first + 1;
    ensure!(count > 0, "no multiple of --every lies from {span}");
    ensure!(
        count <= MAX_TICKS,
        "--every makes {count} ticks from {span}, and the most is {MAX_TICKS}; give a larger step, in the frames' unit"
    );

    let (common, own) = usual_steps(trace, times);
    let time = |it: &Sample| times[it.frame as usize];
    let is_bridged = |from: &Sample, to: &Sample| {
        let usual = common.max(own[to.entity as usize]);
        time(to) - time(from) <= gap.unwrap_or(usual.saturating_mul(MOST_STEPS_BRIDGED))
    };
    // The ticks after one sample and up to the next, with both.
    let stretches = || {
        trace.steps().map(|(from, to)| {
            let from = from.filter(|from| is_bridged(from, to));
            let [start, end] = [from.map_or(time(to) - 1, time), time(to)]
                .map(|it| it.div_euclid(step) - first + 1);
            (start as u32..end as u32, from.unwrap_or(to), to)
        })
    };
    let rows: usize = stretches().map(|it| it.0.len()).sum();
    ensure!(rows > 0, "no entity exists at a multiple of --every; give a smaller step");
    ensure!(rows <= MAX_ROWS, "--every makes over {MAX_ROWS} rows; give a larger step");
    let mut samples = Vec::with_capacity(rows);
    for (ticks, from, to) in stretches() {
        let length = (time(to) - time(from)).max(1) as f64;
        let share_left = |tick: u32| (time(to) - (first + i128::from(tick)) * step) as f64 / length;
        samples.extend(ticks.map(|frame| Sample { frame, ..between(to, from, share_left(frame)) }));
    }
    samples.sort_by_key(|it| (it.frame, it.entity));
    let cuts = trace.steps().filter(|it| it.0.is_some_and(|from| !is_bridged(from, it.1))).count();

    let labels = (first..first + count).map(|tick| frames.print(tick * step));
    trace.labels = labels.collect::<Option<_>>().context("a tick of --every is no valid time")?;
    trace.samples = samples;
    Ok(cuts)
}

/// Exactly `from` for a share of 0. The facing turns the shorter way.
fn between(from: &Sample, to: &Sample, share: f64) -> Sample {
    let mix = |a: f32, b: f32| (f64::from(a) + (f64::from(b) - f64::from(a)) * share) as f32;
    let turn = (to.facing - from.facing + 180.0).rem_euclid(360.0) - 180.0;
    Sample {
        position: (mix(from.position.x, to.position.x), mix(from.position.y, to.position.y)).into(),
        z: mix(from.z, to.z),
        facing: if share == 0.0 { from.facing } else { mix(from.facing, from.facing + turn) },
        ..*from
    }
}

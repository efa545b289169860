//! `--every`: a trace at evenly spaced times.

use std::ops::Range;

use anyhow::{Context, Result, ensure};

use super::order::Frames;
use super::samples::{MAX_ROWS, Sample, Trace};
use super::time::Step;
use crate::notes::Notes;

const MAX_TICKS: i128 = 10_000_000;
/// By default, an entity is absent through a gap of more than this many of its usual steps.
const MOST_STEPS_BRIDGED: i128 = 10;

/// A sample with its time.
type Timed<'a> = (i128, &'a Sample);

/// By entity: the times from each of its samples to the next.
pub fn steps_of(trace: &Trace, times: &[i128]) -> Vec<Vec<i128>> {
    let (mut steps, mut last) = (vec![Vec::new(); trace.ids.len()], vec![None; trace.ids.len()]);
    for (frame, sample) in trace.all() {
        let before = last[sample.entity as usize].replace(times[frame]);
        steps[sample.entity as usize].extend(before.map(|it| times[frame] - it));
    }
    steps
}

/// The lower one of two, and 0 of none.
pub fn median(values: &mut [i128]) -> i128 {
    values.len().checked_sub(1).map_or(0, |last| *values.select_nth_unstable(last / 2).1)
}

/// By entity: the longest gap that it is drawn through.
fn longest_gaps(
    trace: &Trace,
    times: &[i128],
    given: Option<Step>,
    notes: &mut Notes,
) -> Vec<i128> {
    let mut steps = steps_of(trace, times);
    let common = median(&mut steps.concat());
    // A few samples say too little about an entity's own clock.
    let usual =
        |steps: &mut [i128]| if steps.len() < 3 { common } else { median(steps).max(common) };
    let longest = |steps: &mut Vec<_>| {
        given.map_or_else(|| usual(steps).saturating_mul(MOST_STEPS_BRIDGED), |it| it.0)
    };
    let limits = Vec::from_iter(steps.iter_mut().map(longest));
    let cuts: usize = steps
        .iter()
        .zip(&limits)
        .map(|(steps, most)| steps.iter().filter(|it| *it > most).count())
        .sum();
    notes.facts.extend(
        (cuts > 0).then(|| {
            format!("an entity is absent through each of {cuts} long gap(s); see --max-gap")
        }),
    );
    limits
}

/// `trace` at each multiple of `step`. An entity exists from its first sample to its last, but for long gaps.
pub fn resample(
    trace: Trace,
    frames: &Frames<'_>,
    Step(step): Step,
    max_gap: Option<Step>,
    notes: &mut Notes,
) -> Result<Trace> {
    let times = frames.times().context("a frame is too large for --every")?;
    let longest = longest_gaps(&trace, &times, max_gap, notes);
    let (first_label, last_label) = (&trace.labels[0], &trace.labels[times.len() - 1]);
    let first = -(-times[0]).div_euclid(step);
    let count = times[times.len() - 1].div_euclid(step) - first + 1;
    ensure!(count > 0, "no multiple of --every lies from {first_label} to {last_label}");
    ensure!(
        count <= MAX_TICKS,
        "--every makes {count} ticks from {first_label} to {last_label}, and the most is {MAX_TICKS}; give a larger step, in the frames' unit"
    );
    let time_of = |tick: usize| (first + tick as i128) * step;

    // Visits each tick of each entity's life, with the samples before and after it.
    let stretches = |visit: &mut dyn FnMut(Range<usize>, [Timed<'_>; 2])| {
        let mut previous: Vec<Option<Timed<'_>>> = vec![None; trace.ids.len()];
        let ticks_up_to = |time: i128| (time.div_euclid(step) - first + 1) as usize;
        for (frame, sample) in trace.all() {
            let now = (times[frame], sample);
            let before = previous[sample.entity as usize].replace(now);
            let before = before.filter(|it| now.0 - it.0 <= longest[sample.entity as usize]);
            let start = ticks_up_to(before.map_or(now.0 - 1, |before| before.0));
            visit(start..ticks_up_to(now.0), [before.unwrap_or(now), now]);
        }
    };

    let mut rows = 0;
    stretches(&mut |ticks, _| rows += ticks.len());
    ensure!(rows > 0, "no entity exists at a multiple of --every; give a smaller step");
    ensure!(
        rows <= MAX_ROWS,
        "--every makes {rows} rows, and the most is {MAX_ROWS}; give a larger step"
    );
    let mut starts = vec![0; count as usize + 1];
    stretches(&mut |ticks, _| ticks.for_each(|tick| starts[tick] += 1));
    (1..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
    let mut samples = vec![Sample::default(); rows];
    stretches(&mut |ticks, [(from_time, from), (to_time, to)]| {
        for tick in ticks {
            let share_left = (to_time - time_of(tick)) as f64 / (to_time - from_time).max(1) as f64;
            starts[tick] -= 1;
            samples[starts[tick]] = between(to, from, share_left);
        }
    });

    let labels = (0..count as usize).map(|tick| frames.print(time_of(tick)));
    let labels = labels.collect::<Option<_>>().context("a tick of --every is no valid time")?;
    Ok(Trace { labels, starts, samples, ..trace })
}

/// Exactly `from` for a share of 0. The facing turns the shorter way.
fn between(from: &Sample, to: &Sample, share: f64) -> Sample {
    let mix = |a: f32, b: f32| (f64::from(a) + (f64::from(b) - f64::from(a)) * share) as f32;
    let turn = (to.facing - from.facing + 180.0).rem_euclid(360.0) - 180.0;
    Sample {
        entity: from.entity,
        position: (mix(from.position.x, to.position.x), mix(from.position.y, to.position.y)).into(),
        z: mix(from.z, to.z),
        facing: if share == 0.0 { from.facing } else { mix(from.facing, from.facing + turn) },
    }
}

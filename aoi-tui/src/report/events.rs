//! `--events` and `--why`: enters and leaves, of all pairs or of one.

use std::io::Write;

use anyhow::Result;

use super::csv::{IdField, quoted};
use super::notes::note;
use crate::tick::Frames;
use crate::timeline::{Change, Pair, next_changes};

const WHY_HEADER: &str = "frame,event,reason";

fn event_name(enters: bool) -> &'static str {
    if enters { "enter" } else { "leave" }
}

pub fn events(frames: &mut dyn Frames, limit: usize, out: &mut impl Write) -> Result<()> {
    writeln!(out, "frame,event,observer,target")?;
    while frames.played() < limit
        && let Some(ticks) = frames.advance()?
    {
        for tick in ticks {
            let frame = quoted(tick.label());
            for diff in &tick.diffs {
                let observer = IdField(&diff.observer).to_string();
                for (target, enters) in diff.events() {
                    writeln!(out, "{frame},{},{observer},{}", event_name(enters), IdField(target))?;
                }
            }
        }
    }
    Ok(())
}

/// The frame at which a pair that never met was nearest.
struct Closest {
    distance: f32,
    frame: String,
    reason: String,
}

/// For a pair that never meets, the one row is that of its closest moment.
pub fn why(frames: &mut dyn Frames, limit: usize, pair: &Pair, out: &mut impl Write) -> Result<()> {
    writeln!(out, "{WHY_HEADER}")?;
    let (mut rows, mut closest, mut was_there) = (0, None::<Closest>, [false; 2]);
    while frames.played() < limit
        && let Some(changes) = next_changes(frames, pair)?
    {
        for Change { frame, enters, reason, .. } in changes {
            writeln!(out, "{},{},{}", quoted(frame), event_name(enters), quoted(reason))?;
            rows += 1;
        }
        let state = frames.state();
        let both = [&pair.observer, &pair.target].map(|id| state.world.seen(state.find(id)?));
        was_there = [0, 1].map(|it| was_there[it] || both[it].is_some());
        if let ([Some(from), Some(to)], 0) = (both, rows) {
            let distance = from.position.distance(to.position).hypot(from.z - to.z);
            if closest.as_ref().is_none_or(|it| distance < it.distance) {
                let reason = state.explain(&pair.observer, &pair.target).unwrap_or_default().1;
                closest = Some(Closest { distance, frame: frames.label(), reason });
            }
        }
    }
    match (rows, closest, was_there) {
        (1.., ..) => {}
        (_, Some(Closest { distance, frame, reason }), _) => {
            writeln!(out, "{},closest,{}", quoted(frame), quoted(reason))?;
            note(&format!(
                "{} never sees {}, and they come within {distance}",
                pair.observer, pair.target
            ));
        }
        (.., [true, true]) => {
            note(&format!("{} and {} are never there at the same time", pair.observer, pair.target))
        }
        (.., [false, _]) => note(&format!("there is never an entity {}", pair.observer)),
        _ => note(&format!("there is never an entity {}", pair.target)),
    }
    Ok(())
}

/// Whether the pair is seen at one frame, and by which rule.
pub fn why_at(
    frames: &mut dyn Frames,
    frame: &str,
    pair: &Pair,
    out: &mut impl Write,
) -> Result<()> {
    frames.skip_to(frames.find(frame)? + 1)?;
    let (state, label) = (frames.state(), frames.label());
    let absent = if state.find(&pair.observer).is_none() { &pair.observer } else { &pair.target };
    let (is_seen, reason) = state
        .explain(&pair.observer, &pair.target)
        .unwrap_or_else(|| (false, format!("there is no entity {absent} then")));
    Ok(writeln!(
        out,
        "{WHY_HEADER}\n{},{},{}",
        quoted(label),
        if is_seen { "seen" } else { "unseen" },
        quoted(reason)
    )?)
}

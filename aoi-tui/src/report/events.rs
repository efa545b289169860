//! `--events` and `--why`: enters and leaves, of all pairs or of one.

use std::io::Write;

use anyhow::Result;

use super::csv::{IdField, quoted};
use super::notes::note;
use crate::tick::Frames;
use crate::timeline::{Change, Pair, next_changes};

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

pub fn why(frames: &mut dyn Frames, limit: usize, pair: &Pair, out: &mut impl Write) -> Result<()> {
    writeln!(out, "frame,event,reason")?;
    let mut rows = 0;
    while frames.played() < limit
        && let Some(changes) = next_changes(frames, pair)?
    {
        for Change { frame, enters, reason, .. } in changes {
            writeln!(out, "{},{},{}", quoted(frame), event_name(enters), quoted(reason))?;
            rows += 1;
        }
    }
    if rows == 0 {
        note(&format!("{} never sees {}; check both ids", pair.observer, pair.target));
    }
    Ok(())
}

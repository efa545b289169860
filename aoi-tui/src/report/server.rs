//! A server's list of worlds, and `--record` with no terminal.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use anyhow::{Result, bail};
use aoi_formats::printable;
use serde::Deserialize;

use super::notes::note;
use crate::recording::MAX_GAP_NOTES;
use crate::server::{Client, Feed};

/// How soon a signal or a gap is noticed.
const GLANCE: Duration = Duration::from_millis(20);

#[derive(Deserialize)]
struct Worlds {
    worlds: Vec<World>,
}

#[derive(Deserialize)]
struct World {
    name: String,
    tick: u64,
    entities: u64,
    tick_hz: f64,
}

pub fn worlds(client: &Client, out: &mut impl Write) -> Result<()> {
    let Worlds { worlds } = client.json("")?;
    if worlds.is_empty() {
        return Ok(writeln!(out, "The server has no worlds.")?);
    }
    writeln!(out, "{:>10}{:>12}{:>9}  world", "entities", "tick", "tick_hz")?;
    for World { name, tick, entities, tick_hz } in worlds {
        writeln!(out, "{entities:>10}{tick:>12}{tick_hz:>9}  {}/{}", client.url, printable(&name))?;
    }
    Ok(())
}

/// Says what goes wrong as it happens, until it is told to `stop`.
pub fn record(feed: &Feed, stop: &AtomicBool) -> Result<()> {
    note("recording, until interrupted");
    let (mut failure, mut gaps_told) = (None, 0);
    loop {
        let is_last = stop.load(Relaxed);
        if is_last {
            feed.close();
        }
        let mut inbox = feed.inbox();
        inbox.records.clear();
        let (gaps, now_failing) = (std::mem::take(&mut inbox.gaps), inbox.failure.clone());
        let has_ended = is_last || inbox.write_failure.is_some();
        drop(inbox);

        if now_failing.is_some() != failure.is_some() {
            note(&now_failing.as_ref().map_or("recording again".into(), |why| {
                format!("lost the world, and keeps trying: {why}")
            }));
        }
        failure = now_failing;
        for gap in gaps {
            match gaps_told {
                ..MAX_GAP_NOTES => note(&gap),
                MAX_GAP_NOTES => note("further gaps are marked in the file alone"),
                _ => {}
            }
            gaps_told += 1;
        }
        if has_ended {
            return recording_ended(feed);
        }
        thread::sleep(GLANCE);
    }
}

pub fn recording_ended(feed: &Feed) -> Result<()> {
    let inbox = feed.inbox();
    note(&format!("recorded {} tick(s), with {} gap(s)", inbox.recorded, inbox.gap_count));
    match &inbox.write_failure {
        Some(failure) => bail!("{failure}"),
        None => Ok(()),
    }
}

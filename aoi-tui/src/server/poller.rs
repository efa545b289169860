//! Capturing a world each time that it has ticked. Whole images are fetched, so that every question
//! is answered here, by the same code as for a local source.

use anyhow::Result;
use serde::Deserialize;

use super::client::Client;
use crate::capture::{Capture, Changes, Sequel};
use crate::state::State;
use crate::tick::Tick;

/// Unless recording, a busier tick's diffs are not fetched.
const MAX_EVENTS_PER_TICK: u64 = 50_000;

#[derive(Deserialize)]
struct Status {
    tick: u64,
    epoch: u32,
    tick_ms: f64,
    stats: Counts,
}

#[derive(Deserialize)]
struct Counts {
    enters: u64,
    leaves: u64,
}

#[derive(Deserialize)]
struct Ticks {
    /// Absent if the server has forgotten any.
    ticks: Option<Vec<Tick>>,
}

pub struct Poller {
    client: Client,
    wants_all_diffs: bool,
    /// The tick and epoch of the last capture.
    have: Option<(u64, u32)>,
}

impl Poller {
    pub fn new(client: Client, wants_all_diffs: bool) -> Self {
        Self { client, wants_all_diffs, have: None }
    }

    /// `None` if the world has not ticked.
    pub fn poll(&mut self) -> Result<Option<Capture>> {
        let Status { tick, epoch, tick_ms, stats: Counts { enters, leaves } } =
            self.client.json("")?;
        if self.have == Some((tick, epoch)) {
            return Ok(None);
        }
        let image = self.client.bytes("/image")?;
        let state = State::from_image(&image)?;
        let tick = state.world.last_tick();
        let since = self
            .have
            .filter(|&(had, old_epoch)| old_epoch == epoch && had < tick)
            .map(|have| have.0);

        let mut ticks = None;
        if let Some(since) =
            since.filter(|_| self.wants_all_diffs || enters + leaves <= MAX_EVENTS_PER_TICK)
        {
            ticks = self.client.json::<Ticks>(&format!("/diffs?since={since}@{epoch}"))?.ticks;
        }
        let sequel = match (since, &ticks) {
            (None, _) => Sequel::NewWorld,
            (_, None) => Sequel::WithoutDiffs,
            _ => Sequel::WithDiffs,
        };
        let ticks = ticks.into_iter().flatten().filter(|it| it.tick <= tick).collect();
        self.have = Some((tick, epoch));
        Ok(Some(Capture {
            sequel,
            changes: Changes { ticks, tick_ms, enters, leaves },
            state,
            image,
        }))
    }
}

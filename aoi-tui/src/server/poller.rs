//! Capturing a world each time that it has ticked. Whole images are fetched, so that every question
//! is answered here, by the same code as for a local source.

use std::sync::Arc;

use anyhow::Result;
use aoi_formats::Id;
use serde::Deserialize;

use super::client::Client;
use crate::capture::{Capture, Changes, Sequel};
use crate::state::{CORE_FIELDS, ExtraFields, Fields, State};
use crate::tick::Tick;

/// Unless recording, a busier tick's diffs are not fetched.
const MAX_EVENTS_PER_TICK: u64 = 50_000;
/// The entities' JSON costs far more than an image. So it is read at every tick only up to this
/// many entities, at every other tick up to twice as many, and so on.
const EXTRA_FIELDS_PER_TICK: usize = 500;
/// In a larger world it is not read at all.
const EXTRA_FIELDS_UP_TO: usize = 20_000;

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

#[derive(Deserialize)]
struct Entities {
    entities: Vec<Fields>,
}

pub struct Poller {
    client: Client,
    wants_all_diffs: bool,
    /// The tick and epoch of the last capture.
    have: Option<(u64, u32)>,
    extra: Arc<ExtraFields>,
}

impl Poller {
    pub fn new(client: Client, wants_all_diffs: bool) -> Self {
        Self { client, wants_all_diffs, have: None, extra: Arc::default() }
    }

    /// `None` if the world has not ticked.
    pub fn poll(&mut self) -> Result<Option<Capture>> {
        let Status { tick, epoch, tick_ms, stats: Counts { enters, leaves } } =
            self.client.json("")?;
        if self.have == Some((tick, epoch)) {
            return Ok(None);
        }
        let image = self.client.bytes("/image")?;
        let mut state = State::from_image(&image, Arc::default())?;
        let (tick, entities) = (state.world.last_tick(), state.world.len());
        let since = self
            .have
            .filter(|&(had, old_epoch)| old_epoch == epoch && had < tick)
            .map(|have| have.0);

        let extra_is_due = since.is_none()
            || tick.abs_diff(self.extra.tick) >= entities.div_ceil(EXTRA_FIELDS_PER_TICK) as u64;
        if extra_is_due {
            self.extra = Arc::new(if entities <= EXTRA_FIELDS_UP_TO {
                self.extra_fields(tick)?
            } else {
                ExtraFields::default()
            });
        }
        state.extra = self.extra.clone();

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

    fn extra_fields(&self, tick: u64) -> Result<ExtraFields> {
        let page: Entities = self.client.json(&format!("/entities?limit={EXTRA_FIELDS_UP_TO}"))?;
        let extra = |mut fields: Fields| {
            let id = Id::deserialize(fields.get("id")?).ok()?;
            fields.retain(|name, _| CORE_FIELDS.iter().all(|(known, _)| known != name));
            (!fields.is_empty()).then_some((id, fields))
        };
        Ok(ExtraFields { tick, entities: page.entities.into_iter().filter_map(extra).collect() })
    }
}

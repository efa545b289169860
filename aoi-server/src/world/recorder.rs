//! Adding each tick to a world's [`Past`], and reading that.

use std::sync::Arc;
use std::time::{Instant, SystemTime};

use aoi_formats::past::{Record, Reply, Step};
use aoi_formats::{EntitySpec, Names};

use super::cursor::Cursor;
use super::notes::{Noted, Notes};
use super::past::{Past, PastMemory};
use super::state::WorldState;
use crate::error::Result;

/// A tick that replaces more entities than this, and over a quarter of all, is kept as an image, which is quicker.
const FEW_REPLACED: usize = 1_000;
/// A reply ends with the record that takes it past this.
const REPLY_BYTES: usize = 4 << 20;

fn now_in_millis() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |it| it.as_millis() as i64)
}

impl WorldState {
    pub fn keep_past(&self, memory: &Arc<PastMemory>) {
        memory.admit(&self.past);
    }

    /// Comes before a tick. `None` if that tick cannot be kept as a step.
    pub(super) fn take_notes(&mut self) -> Option<Noted> {
        if self.source.is_some() {
            self.notes.arrivals_and_removals(&self.core);
        }
        self.notes
            .take(&self.core)
            .filter(|it| it.restated.len() <= FEW_REPLACED.max(self.core.len() / 4))
    }

    /// Comes after a tick. `changed` has the entities with new `data`, and those with a new `private`.
    pub(super) fn record_tick(&mut self, noted: Option<Noted>, changed: [&[u64]; 2]) {
        let (past, entities) = (&mut *self.past.lock(), self.core.len());
        if !past.wants_tick(entities, self.usage.data_bytes, self.overhead.allows_tick()) {
            return past.trim(0);
        }
        let start = Instant::now();
        let noted = noted.filter(|_| !past.records().is_empty());
        let step = noted.and_then(|it| self.step(past, it, changed).ok()).unwrap_or_default();
        self.overhead.cost += start.elapsed();
        let mut image = Vec::new();
        if step.is_empty() || past.wants_image() {
            image = self.image().unwrap_or_default();
            image.shrink_to_fit();
        }
        past.push(
            Record { tick: self.core.last_tick(), millis: now_in_millis(), step, image },
            entities,
        );
        self.notes = Notes::start(self.names.next());
    }

    fn step(&self, past: &mut Past, noted: Noted, changed: [&[u64]; 2]) -> anyhow::Result<Vec<u8>> {
        let Noted { first_name, mut edits, restated } = noted;
        let whole = |number: u64| {
            let spec = EntitySpec::describe(number, &self.core, &Names::default())?;
            // Without a `null`, the world's default view would be taken.
            let (view, ttl_ticks) =
                (Some(spec.view.clone().flatten()), self.stored.expiry.ttl(number).map(Some));
            Some(EntitySpec { view, ttl_ticks, ..spec })
        };
        edits.names = self.names.since(first_name);
        edits.replace = restated.into_iter().filter_map(whole).collect();
        [edits.data, edits.private] =
            [(&self.stored.data, changed[0]), (&self.stored.private, changed[1])].map(
                |(table, numbers)| {
                    numbers.iter().map(|&it| (it, table.ticked(it).cloned())).collect()
                },
            );
        let mut step =
            Step::begin(self.tick_time.as_micros().try_into().unwrap_or(u32::MAX), &edits)?;
        past.write_places(&self.core, &mut step);
        Ok(step)
    }

    /// The records after `since`, if the past has them. Otherwise they start at its oldest, or with `is_recent` at an
    /// image of the present.
    pub fn past(&self, since: Option<Cursor>, is_recent: bool) -> Result<Vec<u8>> {
        let (past, epoch, last) = (&mut *self.past.lock(), self.epoch(), self.core.last_tick());
        past.follow();
        let oldest = past.records().front().map_or(last + 1, |it| it.tick);
        let since = since.filter(|it| it.epoch.is_none_or(|it| it == epoch) && it.tick <= last);
        let first = match since.and_then(|it| (it.tick + 1).checked_sub(oldest)) {
            Some(first) => first as usize,
            None if !past.records().is_empty() && !is_recent => 0,
            None => {
                // Steps count from the last image in the past, so none can follow this one.
                past.end_segment();
                let record = Record {
                    tick: last,
                    millis: now_in_millis(),
                    step: Vec::new(),
                    image: self.image()?,
                };
                return Ok(Reply::write(epoch, last, [&record].into_iter()));
            }
        };
        let mut bytes = 0;
        let fits = |it: &&Record| (bytes < REPLY_BYTES).then(|| bytes += it.bytes()).is_some();
        Ok(Reply::write(epoch, last, past.records().range(first..).take_while(fits)))
    }
}

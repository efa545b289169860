//! Adding each tick to a world's [`Past`], and reading that.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use aoi_formats::past::{Edits, Record, Reply, Step};
use aoi_formats::{EntitySpec, Names};

use super::cursor::Cursor;
use super::past::{Past, PastMemory, Segment};
use super::state::WorldState;
use crate::error::Result;

/// A segment ends once its steps outweigh its image this many times, so that images cost little time and room.
const STEPS_PER_IMAGE: usize = 16;
const SMALL_IMAGE: usize = 4 << 10;
/// A past has room for at least this many images, or else it is not kept.
const LEAST_IMAGES: usize = 4;
/// A tick that replaces more entities than this, and over a quarter of all, is kept as an image, which is quicker.
const FEW_REPLACED: usize = 1_000;
/// For this long after a request, a past is kept whatever the world's size.
const FOLLOWED: Duration = Duration::from_secs(10);
/// A reply ends with the record that takes it past this.
const REPLY_BYTES: usize = 4 << 20;

fn now_in_millis() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |it| it.as_millis() as i64)
}

impl WorldState {
    pub fn keep_past(&self, memory: &Arc<PastMemory>) {
        memory.admit(&self.past);
    }

    /// Comes before a tick, while staged and ticked entities can still be compared.
    pub(super) fn prepare_step(&mut self) {
        let Self { past, core, source, .. } = self;
        let past = &mut *past.lock();
        if source.is_some() && past.is_kept() {
            // No command says whom a trace adds and removes.
            core.all_seen()
                .filter(|it| !core.contains(it.id))
                .for_each(|it| past.note_removal(it.id, true));
            core.ids()
                .filter(|&it| core.seen(it).is_none())
                .for_each(|it| past.note_entity(it, true));
        }
        past.restated.retain(|&number, &mut is_certain| {
            let Some(next) = core.get(number) else { return false };
            let moved = |last: aoi_core::Entity| {
                last.with_position(next.position()).with_z(next.z()).with_facing(next.facing())
            };
            is_certain || core.get_ticked(number).map(moved) != Some(next)
        });
    }

    /// Comes after a tick. `changed` has the entities with new `data`, and those with a new `private`.
    pub(super) fn record_tick(&self, changed: [&[u64]; 2]) {
        let past = &mut *self.past.lock();
        let Some(memory) = &past.memory else { return };
        let (room, is_wanted) =
            (memory.share(), memory.for_one.is_some() || past.thrift.allows_tick());
        let (edits, restated) =
            (std::mem::take(&mut past.edits), std::mem::take(&mut past.restated));
        let entities = self.core.len();
        let image_bytes = (past.bytes_per_entity * entities)
            .max(SMALL_IMAGE + 64 * entities + self.usage.data_bytes);
        if (!is_wanted || LEAST_IMAGES * image_bytes > room) && !past.is_followed() {
            return past.trim(0);
        }

        let has_step = !std::mem::take(&mut past.is_incomplete)
            && past.is_kept()
            && restated.len() <= FEW_REPLACED.max(entities / 4);
        let start = Instant::now();
        let step =
            has_step.then(|| self.step(past, edits, restated.into_keys(), changed).ok()).flatten();
        past.thrift.cost += start.elapsed();
        let is_due = |it: &Segment| {
            let most = (STEPS_PER_IMAGE * it.image_bytes.max(SMALL_IMAGE)).min(room / LEAST_IMAGES);
            it.bytes - it.image_bytes > most.max(it.image_bytes)
        };
        let mut image = Vec::new();
        if step.is_none() || past.wants_image || past.segments.back().is_some_and(is_due) {
            image = self.image().unwrap_or_default();
            image.shrink_to_fit();
            past.bytes_per_entity = image.len() / entities.max(1);
        }
        past.next_name = self.names.next();
        past.push(Record {
            tick: self.core.last_tick(),
            millis: now_in_millis(),
            step: step.unwrap_or_default(),
            image,
        });
        past.trim(room);
    }

    fn step(
        &self,
        past: &mut Past,
        mut edits: Edits,
        restated: impl Iterator<Item = u64>,
        changed: [&[u64]; 2],
    ) -> anyhow::Result<Vec<u8>> {
        let whole = |number: u64| {
            let spec = EntitySpec::describe(number, &self.core, &Names::default())?;
            // Without a `null`, the world's default view would be taken.
            let (view, ttl_ticks) =
                (Some(spec.view.clone().flatten()), self.stored.expiry.ttl(number).map(Some));
            Some(EntitySpec { view, ttl_ticks, ..spec })
        };
        edits.names = self.names.since(past.next_name);
        edits.replace = restated.filter_map(whole).collect();
        [edits.data, edits.private] =
            [(&self.stored.data, changed[0]), (&self.stored.private, changed[1])].map(
                |(table, numbers)| {
                    numbers.iter().map(|&it| (it, table.ticked(it).cloned())).collect()
                },
            );
        let mut step =
            Step::begin(self.tick_time.as_micros().try_into().unwrap_or(u32::MAX), &edits)?;
        step.reserve(past.records.back().map_or(0, |it| it.step.len() * 3 / 2));
        past.places.write(&self.core, &mut step);
        step.shrink_to_fit();
        Ok(step)
    }

    /// The records after `since`, if the past has them. Otherwise they start at its oldest, or with `is_recent` at an
    /// image of the present.
    pub fn past(&self, since: Option<Cursor>, is_recent: bool) -> Result<Vec<u8>> {
        let (past, epoch, last) = (&mut *self.past.lock(), self.epoch(), self.core.last_tick());
        past.followed_until = Some(Instant::now() + FOLLOWED);
        let oldest = past.records.front().map_or(last + 1, |it| it.tick);
        let since = since.filter(|it| it.epoch.is_none_or(|it| it == epoch) && it.tick <= last);
        let first = match since.and_then(|it| (it.tick + 1).checked_sub(oldest)) {
            Some(first) => first as usize,
            None if past.is_kept() && !is_recent => 0,
            None => {
                // Steps count from the last image in the past, so none can follow this one.
                past.wants_image = true;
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
        Ok(Reply::write(epoch, last, past.records.range(first..).take_while(fits)))
    }
}

//! A world's recent past, in memory: an image now and then, and a step for each tick.
//!
//! A *segment* is an image and the steps that follow it. The oldest segment goes when the past outgrows its share.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use aoi_core::World;
use aoi_formats::past::{PlaceWriter, Record};
use parking_lot::Mutex;

use crate::limits::Limits;

const USUAL_BYTES: usize = 64 << 20;
/// A segment ends once its steps outweigh its image this many times, so that images cost little time and room.
const STEPS_PER_IMAGE: usize = 16;
const SMALL_IMAGE: usize = 4 << 10;
/// A past has room for at least this many images, or else it is not kept.
const LEAST_IMAGES: usize = 4;
/// For this long after a request, a past is kept whatever the world's size.
const FOLLOWED: Duration = Duration::from_secs(10);

/// Shares the memory for pasts among the worlds.
pub struct PastMemory {
    /// `None` if the operator has left it to the server.
    for_one: Option<usize>,
    for_all: usize,
    bytes: AtomicUsize,
    worlds: AtomicUsize,
    pasts: Mutex<Vec<Weak<Mutex<Past>>>>,
}

impl PastMemory {
    pub fn new(limits: &Limits) -> Arc<Self> {
        let (for_one, for_all) = (limits.past_bytes, limits.max_past_bytes);
        Arc::new(Self {
            for_one,
            for_all,
            bytes: 0.into(),
            worlds: 0.into(),
            pasts: Mutex::default(),
        })
    }

    pub fn bytes(&self) -> usize {
        self.bytes.load(Relaxed)
    }

    /// It changes only when the number of worlds passes a power of two, so that pasts are seldom cut down.
    fn share(&self) -> usize {
        self.for_one
            .unwrap_or(USUAL_BYTES)
            .min(self.for_all / self.worlds.load(Relaxed).next_power_of_two())
    }

    /// Makes room for one more. A world that does not tick would never give any back by itself.
    pub(super) fn admit(self: &Arc<Self>, past: &Arc<Mutex<Past>>) {
        let (mut pasts, share) = (self.pasts.lock(), self.share());
        let worlds = self.worlds.fetch_add(1, Relaxed) + 1;
        if self.share() < share || pasts.len() > 2 * worlds {
            pasts.retain(|it| it.upgrade().inspect(|it| it.lock().trim(self.share())).is_some());
        }
        pasts.push(Arc::downgrade(past));
        past.lock().memory = Some(self.clone());
    }
}

#[derive(Default)]
pub struct Past {
    /// `None` until the world is served here, and in a cluster's copy.
    memory: Option<Arc<PastMemory>>,
    /// Of ticks in a row, of which the first has an image.
    records: VecDeque<Record>,
    segments: VecDeque<Segment>,
    /// What `memory` has been told.
    counted: usize,
    /// Of the last image.
    bytes_per_entity: usize,
    followed_until: Option<Instant>,
    wants_image: bool,
    places: PlaceWriter,
}

struct Segment {
    records: usize,
    bytes: usize,
    image_bytes: usize,
}

impl Past {
    pub(super) fn records(&self) -> &VecDeque<Record> {
        &self.records
    }

    fn room(&self) -> usize {
        self.memory.as_ref().map_or(0, |it| it.share())
    }

    /// Keeps the past for a viewer, which will ask again soon.
    pub(super) fn follow(&mut self) {
        self.followed_until = Some(Instant::now() + FOLLOWED);
    }

    fn is_followed(&self) -> bool {
        self.followed_until.is_some_and(|it| Instant::now() < it)
    }

    /// Whether to add a tick of a world of this size. An operator who sets the size has accepted the cost in time.
    pub(super) fn wants_tick(&self, entities: usize, data_bytes: usize, is_cheap: bool) -> bool {
        let image_bytes =
            (self.bytes_per_entity * entities).max(SMALL_IMAGE + 64 * entities + data_bytes);
        self.memory.as_ref().is_some_and(|memory| {
            let is_wanted = is_cheap || memory.for_one.is_some();
            self.is_followed() || (is_wanted && LEAST_IMAGES * image_bytes <= memory.share())
        })
    }

    /// Has the next record start a segment.
    pub(super) fn end_segment(&mut self) {
        self.wants_image = true;
    }

    pub(super) fn wants_image(&self) -> bool {
        let is_full = |it: &Segment| {
            let most =
                (STEPS_PER_IMAGE * it.image_bytes.max(SMALL_IMAGE)).min(self.room() / LEAST_IMAGES);
            it.bytes - it.image_bytes > most.max(it.image_bytes)
        };
        self.wants_image || self.segments.back().is_none_or(is_full)
    }

    /// Adds the moves of the last tick to its step.
    pub(super) fn write_places(&mut self, core: &World, step: &mut Vec<u8>) {
        step.reserve(self.records.back().map_or(0, |it| it.step.len() * 3 / 2));
        self.places.write(core, step);
        step.shrink_to_fit();
    }

    /// Adds the next tick, of a world that now has so many entities.
    pub(super) fn push(&mut self, record: Record, entities: usize) {
        if !record.image.is_empty() {
            self.segments.push_back(Segment {
                records: 0,
                bytes: 0,
                image_bytes: record.image.len(),
            });
            self.bytes_per_entity = record.image.len() / entities.max(1);
            (self.places, self.wants_image) = Default::default();
        }
        if let Some(segment) = self.segments.back_mut() {
            (segment.records, segment.bytes) =
                (segment.records + 1, segment.bytes + record.bytes());
            self.records.push_back(record);
        }
        self.count();
        self.trim(self.room());
    }

    /// A follower needs the end of one segment while the next has only begun, so it is left two.
    pub(super) fn trim(&mut self, room: usize) {
        while self.counted > room && self.segments.len() > if self.is_followed() { 2 } else { 0 } {
            self.drop_oldest();
        }
    }

    fn drop_oldest(&mut self) {
        let count = self.segments.pop_front().map_or(0, |it| it.records);
        self.records.drain(..count);
        if self.records.is_empty() {
            (self.records, self.places) = Default::default();
        }
        self.count();
    }

    fn count(&mut self) {
        let bytes = self.places.bytes() + self.segments.iter().map(|it| it.bytes).sum::<usize>();
        let before = std::mem::replace(&mut self.counted, bytes);
        self.memory
            .iter()
            .for_each(|it| _ = it.bytes.fetch_add(bytes.wrapping_sub(before), Relaxed));
    }
}

impl Drop for Past {
    fn drop(&mut self) {
        if let Some(memory) = &self.memory {
            memory.bytes.fetch_sub(self.counted, Relaxed);
            memory.worlds.fetch_sub(1, Relaxed);
        }
    }
}

//! A world's recent past, in memory: an image now and then, and a step for each tick.
//!
//! A *segment* is an image and the steps that follow it. The oldest segment goes when the past outgrows its share.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::Instant;

use aoi_formats::past::{Edits, PlaceWriter, Record, WallEdit};
use foldhash::HashMap;
use parking_lot::Mutex;

use super::thrift::Thrift;
use crate::limits::Limits;

const USUAL_BYTES: usize = 64 << 20;
const MOST_WALL_EDITS: usize = 10_000;

/// Shares the memory for pasts among the worlds.
pub struct PastMemory {
    /// `None` if the operator has left it to the server.
    pub(super) for_one: Option<usize>,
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
    pub(super) fn share(&self) -> usize {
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
    pub(super) memory: Option<Arc<PastMemory>>,
    /// Of ticks in a row, of which the first has an image. While there are none, nothing is noted.
    pub(super) records: VecDeque<Record>,
    pub(super) segments: VecDeque<Segment>,
    /// What `memory` has been told.
    counted: usize,
    /// Of the last image.
    pub(super) bytes_per_entity: usize,
    pub(super) followed_until: Option<Instant>,
    pub(super) wants_image: bool,
    pub(super) thrift: Thrift,
    /// Whether `edits` lack some, so that the next tick is kept as an image alone.
    pub(super) is_incomplete: bool,
    pub(super) places: PlaceWriter,
    pub(super) next_name: u64,
    pub(super) edits: Edits,
    /// Those that may have other fields, and whether that is certain without comparing them.
    pub(super) restated: HashMap<u64, bool>,
}

pub(super) struct Segment {
    records: usize,
    pub(super) bytes: usize,
    pub(super) image_bytes: usize,
}

impl Past {
    pub(super) fn is_kept(&self) -> bool {
        !self.records.is_empty()
    }

    pub(super) fn note_entity(&mut self, number: u64, is_certain: bool) {
        if self.is_kept() {
            *self.restated.entry(number).or_default() |= is_certain;
        }
    }

    pub(super) fn note_removal(&mut self, number: u64, was_ticked: bool) {
        self.restated.remove(&number);
        if self.is_kept() && was_ticked {
            self.edits.remove.insert(number);
            self.restated.insert(number, true);
        }
    }

    pub(super) fn note_walls(&mut self, edit: impl FnOnce() -> WallEdit) {
        if self.edits.walls.len() >= MOST_WALL_EDITS {
            // A world that is edited and never ticked must not grow.
            self.edits.walls.clear();
            self.is_incomplete = true;
        }
        if self.is_kept() {
            let edit = edit();
            if matches!(edit, WallEdit::All(_)) {
                self.edits.walls.clear();
            }
            self.edits.walls.push(edit);
        }
    }

    fn count(&mut self) {
        let bytes = self.places.bytes() + self.segments.iter().map(|it| it.bytes).sum::<usize>();
        let before = std::mem::replace(&mut self.counted, bytes);
        self.memory
            .iter()
            .for_each(|it| _ = it.bytes.fetch_add(bytes.wrapping_sub(before), Relaxed));
    }

    pub(super) fn is_followed(&self) -> bool {
        self.followed_until.is_some_and(|it| Instant::now() < it)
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

    pub(super) fn push(&mut self, record: Record) {
        if !record.image.is_empty() {
            self.segments.push_back(Segment {
                records: 0,
                bytes: 0,
                image_bytes: record.image.len(),
            });
            (self.places, self.wants_image) = Default::default();
        }
        if let Some(segment) = self.segments.back_mut() {
            (segment.records, segment.bytes) =
                (segment.records + 1, segment.bytes + record.bytes());
            self.records.push_back(record);
        }
        self.count();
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

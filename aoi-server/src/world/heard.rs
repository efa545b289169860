//! Who hears each of a tick's one-off events. The history keeps that, for the clients that resume.

use aoi_core::{Point, World};
use aoi_formats::Names;
use foldhash::HashMap;

use super::emit::{Audience, Emit, TickEvent, audience_of};

/// What the events in one message may weigh for one observer. It misses those past that.
pub(super) const MAX_EVENT_BYTES_EACH: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Heard {
    /// The serial number of the first event. A process counts a world's events as they come.
    pub first: u64,
    pub events: Vec<Emit>,
    /// By the core's id.
    by_observer: HashMap<u64, Hearing>,
    /// The sum of the lengths of all `indices`.
    pairs: usize,
}

#[derive(Default)]
pub(super) struct Hearing {
    /// Of `events`, ascending.
    pub indices: Vec<u32>,
    pub missed: u64,
    bytes: usize,
}

impl Heard {
    /// Of the tick that has just run. Past `most_pairs` of an event and an observer, the rest are missed.
    pub fn new(
        first: u64,
        events: Vec<TickEvent>,
        core: &World,
        names: &Names,
        most_pairs: usize,
    ) -> Self {
        let mut heard = Self { first, ..Self::default() };
        // A player's events come together, so one search serves them all.
        let mut last: Option<(u64, Audience)> = None;
        for TickEvent { emit, audience } in events {
            if let Some(Audience { origin, hearers }) = audience {
                heard.add(&emit, origin, hearers.iter().copied(), most_pairs);
            } else if let Some(point) = emit.point() {
                // Only a bad point fails, and it has been checked.
                let watchers = core.point_watchers(point.position(), point.z(), point.layers());
                let watchers = watchers.into_iter().flatten();
                let audience = watchers.filter_map(|it| Some((it, core.seen(it)?.position)));
                heard.add(&emit, point.position(), audience, most_pairs);
            } else if let Some(sender) = emit.from.as_ref().and_then(|id| names.find(id)) {
                last.take_if(|it| it.0 != sender);
                let (_, audience) = last.get_or_insert_with(|| (sender, audience_of(core, sender)));
                heard.add(&emit, audience.origin, audience.hearers.iter().copied(), most_pairs);
            }
            heard.events.push(emit);
        }
        heard
    }

    fn add(
        &mut self,
        emit: &Emit,
        origin: Point,
        audience: impl Iterator<Item = (u64, Point)>,
        most_pairs: usize,
    ) {
        for (observer, _) in audience.filter(|&(_, at)| emit.reaches(origin, at)) {
            let hearing = self.by_observer.entry(observer).or_default();
            hearing.bytes += emit.weight();
            if hearing.bytes <= MAX_EVENT_BYTES_EACH && self.pairs < most_pairs {
                hearing.indices.push(self.events.len() as u32);
                self.pairs += 1;
            } else {
                hearing.missed += 1;
            }
        }
    }

    pub fn by(&self, observer: u64) -> Option<&Hearing> {
        self.by_observer.get(&observer)
    }

    /// The serial number after that of its last event.
    pub fn end(&self) -> u64 {
        self.first + self.events.len() as u64
    }

    /// About how many enters would take the same memory.
    pub fn weight(&self) -> usize {
        let bytes = self.events.iter().map(Emit::weight).sum::<usize>();
        (bytes + 4 * self.pairs + size_of::<(u64, Hearing)>() * self.by_observer.len()) / 24
    }
}

//! Which observers are told of the last tick's changed `data` and one-off events.

use aoi_core::Point;
use foldhash::{HashMap, HashMapExt};

use super::emit::{Emit, TickEvent, audience_of};
use super::frame::Frame;
use super::state::WorldState;

/// What one tick's events may weigh for one observer. It gets none past that.
const MAX_EVENT_BYTES_EACH: usize = 1 << 20;

/// By the core's id of the observer.
pub struct Notices {
    by_observer: HashMap<u64, Notice>,
    /// How many events passed an observer's limit.
    pub dropped_events: u64,
}

#[derive(Default)]
pub(super) struct Notice {
    /// Those it sees whose data changed, and itself, in the order of their ids.
    pub changed: Vec<u64>,
    /// Indices of the tick's events, ascending.
    pub events: Vec<usize>,
    event_bytes: usize,
}

impl Notices {
    /// Of the tick that has just run. `observers` is read only if that has anything to tell.
    pub fn new(state: &WorldState, frame: &Frame, observers: impl Iterator<Item = u64>) -> Self {
        let mut notices = Self { by_observer: HashMap::new(), dropped_events: 0 };
        if frame.changed().is_empty() && state.events.is_empty() {
            return notices;
        }
        notices.by_observer.extend(observers.map(|number| (number, Notice::default())));
        if !notices.by_observer.is_empty() {
            notices.add_changes(state, frame);
            notices.add_events(state);
        }
        notices
    }

    pub(super) fn of(&self, observer: u64) -> Option<&Notice> {
        self.by_observer.get(&observer)
    }

    fn add_changes(&mut self, state: &WorldState, frame: &Frame) {
        let numbers = frame.changed().iter().filter_map(|id| state.names.find(id));
        for number in numbers.filter(|&number| state.core.seen(number).is_some()) {
            let mut tell = |observer| {
                self.by_observer.entry(observer).and_modify(|it| it.changed.push(number));
            };
            tell(number);
            state.core.for_each_watcher(number, tell);
        }
    }

    fn add_events(&mut self, state: &WorldState) {
        for (index, TickEvent { emit, former_audience }) in state.events.iter().enumerate() {
            if let Some(point) = emit.point() {
                // Only a bad point fails, and it has been checked.
                let watchers =
                    state.core.point_watchers(point.position(), point.z(), point.layers());
                let watchers = watchers.into_iter().flatten();
                let audience = watchers.filter_map(|it| Some((it, state.core.seen(it)?.position)));
                self.add_event(index, emit, point.position(), audience);
            } else if let Some(sender) = emit.from.as_ref().and_then(|id| state.names.find(id)) {
                let audience = former_audience.clone();
                let audience = audience.unwrap_or_else(|| audience_of(&state.core, sender));
                let origin = audience.first().map(|sender| sender.1).unwrap_or_default();
                self.add_event(index, emit, origin, audience.iter().copied());
            }
        }
    }

    fn add_event(
        &mut self,
        index: usize,
        emit: &Emit,
        origin: Point,
        audience: impl Iterator<Item = (u64, Point)>,
    ) {
        for (observer, _) in audience.filter(|&(_, at)| emit.reaches(origin, at)) {
            let Some(notice) = self.by_observer.get_mut(&observer) else { continue };
            notice.event_bytes += emit.weight();
            if notice.event_bytes <= MAX_EVENT_BYTES_EACH {
                notice.events.push(index);
            } else {
                self.dropped_events += 1;
            }
        }
    }
}

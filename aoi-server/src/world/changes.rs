//! Which observers are told of the last tick's changed `data`.

use aoi_formats::Id;
use foldhash::HashMap;

use super::frame::Frame;
use super::state::WorldState;

/// By the core's id of the observer: those it sees whose data changed, and itself, in the order of their ids.
pub struct Changes(HashMap<u64, Vec<u64>>);

impl Changes {
    /// Of the tick that has just run. `for_each_observer` is called only if any data changed.
    pub fn new(
        state: &WorldState,
        frame: &Frame,
        for_each_observer: impl FnOnce(&mut dyn FnMut(&Id)),
    ) -> Self {
        let mut lists = HashMap::<u64, Vec<u64>>::default();
        if !frame.changed().is_empty() {
            for_each_observer(&mut |id| {
                lists.extend(state.names.find(id).map(|it| (it, Vec::new())))
            });
        }
        let changed = if lists.is_empty() { &[] } else { frame.changed() };
        let numbers = changed.iter().filter_map(|id| state.names.find(id));
        for number in numbers.filter(|&number| state.core.seen(number).is_some()) {
            let mut tell = |observer| _ = lists.entry(observer).and_modify(|it| it.push(number));
            tell(number);
            state.core.for_each_watcher(number, tell);
        }
        Self(lists)
    }

    pub(super) fn of(&self, observer: u64) -> &[u64] {
        self.0.get(&observer).map_or(&[], Vec::as_slice)
    }
}

//! What to tell a client that follows one observer.
//!
//! A lingering target is out of sight, so its position is never told. A client that does not hold
//! it already hears of it only if it comes back into sight. A family lingers with its root.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use aoi_core::{DecidingRule, Seen};
use aoi_formats::{Id, rule_for_root};

use super::cursor::Cursor;
use super::frame::Frame;
use super::notices::Notices;
use super::state::WorldState;

/// What one client has been told.
pub struct Follower {
    observer: Id,
    /// Where the client believes its observer to be.
    told: Option<Seen>,
    /// Targets that have lingered since the stream began, and that the client does not hold.
    withheld: BTreeSet<Id>,
    /// The same for those that it holds, perhaps at an older position than the core has reported.
    outdated: BTreeSet<Id>,
}

/// What a client is told of the last tick. Numbers are the core's ids, in the order of the callers',
/// but `enter` has parents first, and `leave` has them last.
#[derive(Default)]
pub struct Update {
    /// If so, `enter` replaces all that the client holds.
    pub(super) is_snapshot: bool,
    /// Whether the client then holds the whole visible set.
    pub(super) is_whole: bool,
    pub(super) leave: Vec<Id>,
    pub(super) gone: Vec<Id>,
    pub(super) enter: Vec<u64>,
    pub(super) moved: Vec<u64>,
    pub(super) changed: Vec<u64>,
    /// Indices of the tick's events.
    pub(super) events: Vec<usize>,
    /// The observer itself, if it was there at the tick.
    pub(super) observer: Option<Seen>,
}

impl Update {
    fn is_empty(&self) -> bool {
        let Self { leave, enter, moved, changed, events, .. } = self;
        leave.len() + enter.len() + moved.len() + changed.len() + events.len() == 0
    }
}

impl Follower {
    /// Starts with a snapshot, or with one diff for all since `cursor` if that is still known.
    pub fn start(
        state: &WorldState,
        observer: Id,
        cursor: Option<Cursor>,
    ) -> (Self, Option<Update>) {
        let mut follower = Self {
            told: state.names.find(&observer).and_then(|number| state.core.seen(number)),
            observer,
            withheld: BTreeSet::new(),
            outdated: BTreeSet::new(),
        };
        // A bare tick is no event's id, so it does not show that nothing was withheld.
        let cursor = cursor.filter(|cursor| cursor.epoch.is_some() || !follower.may_linger(state));
        let update = match cursor.and_then(|cursor| state.frames_after(cursor)) {
            Some(frames) => Some(follower.catch_up(state, &frames)).filter(|_| !frames.is_empty()),
            None => Some(follower.snapshot(state)),
        };
        (follower, update)
    }

    pub fn observer(&self) -> &Id {
        &self.observer
    }

    /// Whether its observer was there at the last tick.
    pub fn has_observer(&self) -> bool {
        self.told.is_some()
    }

    /// Its part of the tick that has just run, if there is anything to say.
    pub fn advance(
        &mut self,
        state: &WorldState,
        frame: &Frame,
        notices: &Notices,
    ) -> Option<Update> {
        let number = state.names.find(&self.observer);
        let observer = number.and_then(|number| state.core.seen(number));
        let has_moved = observer.is_some() && observer != self.told;
        self.told = observer;

        let mut update = self.empty_update();
        if let Some(diff) = frame.diff(&self.observer) {
            (update.leave, update.gone) = (diff.leave.to_vec(), diff.gone.to_vec());
            update.enter.extend(diff.enter.iter().filter_map(|id| state.names.find(id)));
        }
        if let Some(number) = number {
            update.moved.reserve(64);
            state.core.for_each_due(number, |seen| update.moved.push(seen.id));
        }
        if let Some(notice) = number.and_then(|number| notices.of(number)) {
            (update.changed, update.events) = (notice.changed.clone(), notice.events.clone());
        }
        // Only a child can enter and linger at once, by joining a root that lingers.
        let has_child = || update.enter.last().is_some_and(|&it| state.core.family_depth(it) > 0);
        if self.withheld.len() + self.outdated.len() > 0 || has_child() {
            self.allow_for_lingering(state, &mut update);
        }
        if !update.enter.is_empty() {
            let mut newcomers = update.enter.clone();
            newcomers.sort_unstable();
            for list in [&mut update.moved, &mut update.changed] {
                list.retain(|number| newcomers.binary_search(number).is_err());
            }
        }
        state.sort_by_id(&mut update.moved);
        (has_moved || !update.is_empty()).then_some(update)
    }

    /// Leaves out those that the client does not hold, and adds those that are back in sight.
    fn allow_for_lingering(&mut self, state: &WorldState, update: &mut Update) {
        let were_withheld = self.withheld.clone();
        for id in &update.leave {
            self.withheld.remove(id);
            self.outdated.remove(id);
        }
        self.withheld.extend(update.enter.drain(..).map(|number| state.names.id(number)));
        let lists =
            [(&mut self.withheld, &mut update.enter), (&mut self.outdated, &mut update.moved)];
        for (ids, news) in lists {
            let in_sight = ids.extract_if(.., |id| !lingers(state, &self.observer, id));
            news.extend(in_sight.filter_map(|id| state.names.find(&id)));
            state.sort_by_depth(news);
            news.dedup();
        }
        let is_unknown = |id: &Id| {
            let enters = state.names.find(id).is_some_and(|it| update.enter.contains(&it));
            self.withheld.contains(id) || were_withheld.contains(id) && !enters
        };
        update.leave.retain(|id| !were_withheld.contains(id));
        update.gone.retain(|id| !were_withheld.contains(id));
        update.changed.retain(|&number| !is_unknown(&state.names.id(number)));
        update.events.retain(|&it| !state.events[it].emit.from.as_ref().is_some_and(is_unknown));
        update.is_whole = self.withheld.is_empty();
    }

    fn empty_update(&self) -> Update {
        Update { is_whole: self.withheld.is_empty(), observer: self.told, ..Update::default() }
    }

    fn snapshot(&mut self, state: &WorldState) -> Update {
        let (lingering, enter) = self.lingering_and_in_sight(state);
        self.withheld = lingering.into_iter().map(|number| state.names.id(number)).collect();
        Update { is_snapshot: true, enter, ..self.empty_update() }
    }

    /// The net effect of `frames`. Moves are not kept, so all who stayed count as moved.
    fn catch_up(&mut self, state: &WorldState, frames: &[Arc<Frame>]) -> Update {
        // By id: its depth as it left, and whether it is gone too.
        let mut left = BTreeMap::new();
        let mut entered = BTreeSet::new();
        for frame in frames {
            let Some(diff) = frame.diff(&self.observer) else { continue };
            for id in diff.leave {
                if !entered.remove(id) {
                    left.insert(id, (frame.depth_of_leaver(id), false));
                }
            }
            diff.gone.iter().for_each(|id| _ = left.entry(id).and_modify(|it| it.1 = true));
            entered.extend(diff.enter);
        }
        let mut leave: Vec<_> = left.keys().map(|&id| id.clone()).collect();
        let gone = leave.iter().filter(|&id| left[id].1).cloned().collect();
        leave.sort_by_key(|id| Reverse(left[id].0));

        let id = |&number: &u64| state.names.id(number);
        let (lingering, in_sight) = self.lingering_and_in_sight(state);
        (self.withheld, self.outdated) =
            lingering.iter().map(id).partition(|it| entered.contains(it));
        let (enter, mut moved): (Vec<_>, _) =
            in_sight.iter().partition(|it| entered.contains(&id(it)));
        state.sort_by_id(&mut moved);

        let own = self.told.map(|seen| seen.id);
        let mut changed: Vec<_> = in_sight.into_iter().chain(lingering).chain(own).collect();
        changed.retain(|number| {
            let id = id(number);
            let has_changed = |frame: &Arc<Frame>| frame.changed().binary_search(&id).is_ok();
            !entered.contains(&id) && frames.iter().any(has_changed)
        });
        state.sort_by_id(&mut changed);
        Update { leave, gone, enter, moved, changed, ..self.empty_update() }
    }

    fn lingering_and_in_sight(&self, state: &WorldState) -> (Vec<u64>, Vec<u64>) {
        let mut visible = self.told.map_or(Vec::new(), |seen| state.core.visible(seen.id));
        state.sort_by_depth(&mut visible);
        visible.iter().partition(|&&it| lingers(state, &self.observer, &state.names.id(it)))
    }

    fn may_linger(&self, state: &WorldState) -> bool {
        let observer = state.names.find(&self.observer).and_then(|number| state.core.get(number));
        observer.is_some_and(|observer| observer.rules().linger() > 0)
    }
}

fn lingers(state: &WorldState, observer: &Id, target: &Id) -> bool {
    let pair = state.names.find(observer).zip(state.names.find(target));
    let rule = pair.and_then(|(observer, target)| rule_for_root(&state.core, observer, target));
    rule == Some(DecidingRule::Lingering)
}

//! What to tell a client that follows one observer.
//!
//! Every stream, socket and gateway gets its news from here, so this is the one place that leaves out what
//! a client may not know:
//!
//! - A lingering target is out of sight, so its position is never told. A client that does not hold it
//!   already hears of it only if it comes back into sight. A family lingers with its root.
//! - A parent is named only to a client that holds it, or is it.
//! - An entity's `private` goes only to itself and to its owner.
//! - A ticket learns nothing of any other entity that has had, or will have, its observer's id.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use aoi_core::{DecidingRule, Seen};
use aoi_formats::{Id, parent_of, rule_for_root};

use super::changes::Changes;
use super::cursor::Cursor;
use super::entry::ChangeKind;
use super::frame::{Frame, ParentChange};
use super::heard::MAX_EVENT_BYTES_EACH;
use super::lives::Life;
use super::state::WorldState;
use super::update::{Change, Missed, Update};

/// Where a client left off.
#[derive(Clone, Copy)]
pub struct Resume {
    pub cursor: Cursor,
    /// Whether it held the whole visible set then. If not, only a snapshot can follow.
    pub is_whole: bool,
}

/// What one client has been told.
pub struct Follower {
    observer: Id,
    /// That of the client's ticket.
    life: Option<Life>,
    /// What the client believes of its observer.
    told: Option<Own>,
    /// Targets that have lingered since the stream began, and that the client does not hold.
    withheld: BTreeSet<Id>,
    /// The same for those that it holds, perhaps at an older position than the core has reported.
    outdated: BTreeSet<Id>,
    /// Those that it holds, and whose parent is withheld.
    orphans: BTreeSet<Id>,
}

#[derive(Clone, Copy, PartialEq)]
struct Own {
    seen: Seen,
    /// If it sees its parent.
    parent: Option<u64>,
    is_sensor: bool,
    seq: Option<u64>,
}

impl Own {
    fn of(state: &WorldState, number: u64) -> Option<Self> {
        let (seen, entity) = state.core.seen(number).zip(state.core.get_ticked(number))?;
        let is_sensor = entity.rules().sensor();
        let parent = entity.parent().filter(|&it| !is_sensor && state.core.sees(number, it));
        let seq = state.stored.players.last_move(number);
        Some(Self { seen, parent, is_sensor, seq })
    }
}

impl Follower {
    /// Starts with a snapshot, or with one diff for all since `resume` if that is still known.
    pub fn start(
        state: &WorldState,
        observer: Id,
        life: Option<Life>,
        resume: Option<Resume>,
    ) -> (Self, Option<Update>) {
        let (withheld, outdated, orphans) = Default::default();
        let mut follower = Self { observer, life, told: None, withheld, outdated, orphans };
        follower.told = follower.number(state).and_then(|number| Own::of(state, number));
        let Some(Resume { cursor, is_whole }) = resume else {
            let update = follower.snapshot(state);
            return (follower, Some(update));
        };
        // A bare tick is no event's id, so it does not show that nothing was withheld.
        let is_whole = is_whole && (cursor.epoch.is_some() || !follower.may_linger(state));
        let is_own = cursor.tick >= follower.first_tick() && follower.may_know(state);
        let update = match state.frames_after(cursor).filter(|_| is_whole && is_own) {
            Some(frames) if frames.is_empty() => return (follower, None),
            frames => frames.and_then(|frames| follower.catch_up(state, &frames)),
        };
        let mut update = update.unwrap_or_else(|| follower.snapshot(state));
        let is_same_world = cursor.epoch.is_none_or(|it| it == state.epoch())
            && cursor.tick <= state.core.last_tick();
        if is_same_world && is_own {
            follower.replay_events(state, cursor.tick, &mut update);
        } else if !is_same_world || cursor.tick < state.history.quiet_after {
            update.missed = Missed::Unknown;
        }
        (follower, Some(update))
    }

    pub fn observer(&self) -> &Id {
        &self.observer
    }

    /// Whether its observer was there at the last tick.
    pub fn has_observer(&self) -> bool {
        self.told.is_some()
    }

    /// Whether its observer is there as staged, or was at the last tick.
    pub fn exists(&self, state: &WorldState) -> bool {
        state.known(&self.observer).is_ok() && self.is_living(state)
    }

    /// Its part of the tick that has just run, which may be no news. With `starts_over` it is a snapshot.
    pub fn advance(
        &mut self,
        state: &WorldState,
        frame: &Frame,
        changes: &Changes,
        starts_over: bool,
    ) -> Option<Update> {
        let number = self.number(state);
        let own = number.and_then(|number| Own::of(state, number));
        let (before, number) = (std::mem::replace(&mut self.told, own), number?);
        // For a new entity, or one that has become a sensor or stopped being one, the tick's diff does not lead
        // from what the client holds to what it should.
        let starts_over = starts_over
            || frame.tick == self.first_tick()
            || frame.shifts.has_switched(&self.observer);
        let mut update = if starts_over { self.snapshot(state) } else { self.empty_update() };
        if let Some(hearing) = frame.heard.by(number) {
            update
                .events
                .extend(hearing.indices.iter().map(|&it| frame.heard.first + u64::from(it)));
            update.missed = Missed::Count(hearing.missed);
        }
        if starts_over {
            return Some(update);
        }

        if let Some(diff) = frame.diff(&self.observer) {
            (update.leave, update.gone) = (diff.leave.to_vec(), diff.gone.to_vec());
            update.enter.extend(diff.enter.iter().filter_map(|id| state.names.find(id)));
            update.parents.extend_from_slice(diff.parents);
        }
        update.moved.reserve(128);
        state.core.for_each_due(number, |seen| update.moved.push(seen));
        update.changed.extend_from_slice(changes.of(number));
        // Only a child can enter and linger at once, by joining a root that lingers.
        let has_child = || update.enter.last().is_some_and(|&it| state.core.family_depth(it) > 0);
        if self.withheld.len() + self.outdated.len() > 0 || has_child() {
            self.allow_for_lingering(state, &mut update);
        }
        if !update.enter.is_empty() {
            let mut newcomers = update.enter.clone();
            newcomers.sort_unstable();
            update.moved.retain(|seen| newcomers.binary_search(&seen.id).is_err());
            update.changed.retain(|number| newcomers.binary_search(number).is_err());
        }
        let has_new_parent = own.is_some_and(|own| own.parent != before.and_then(|it| it.parent));
        (update.is_step, update.has_own_news) = (true, own.is_some() && own != before);
        self.finish(state, &mut update, has_new_parent);
        self.confide(state, [frame], &mut update);
        Some(update)
    }

    /// Of those that the client holds, the ones whose places it may be told.
    pub(super) fn in_sight(
        &self,
        state: &WorldState,
        held: impl Iterator<Item = u64>,
    ) -> impl Iterator<Item = u64> {
        let may_linger = self.may_linger(state);
        held.filter(move |&it| !(may_linger && lingers(state, &self.observer, &state.names.id(it))))
    }

    /// Adds the `private` of those that enter, and of those that stay and that `frames` have news of.
    fn confide<'f>(
        &self,
        state: &WorldState,
        frames: impl IntoIterator<Item = &'f Frame>,
        update: &mut Update,
    ) {
        let Some(own) = self.told.map(|own| own.seen.id) else { return };
        let is_its =
            |it| it == own || state.core.get_ticked(it).is_some_and(|it| it.owner() == Some(own));
        let mut kinds = BTreeMap::new();
        for confidant in frames.into_iter().flat_map(|it| it.shifts.confided_to(&self.observer)) {
            let is_held = |&it: &u64| {
                it == own || state.core.sees(own, it) && !self.withheld.contains(&confidant.entity)
            };
            let Some(entity) = state.names.find(&confidant.entity).filter(is_held) else {
                continue;
            };
            let kind = match is_its(entity) {
                true if confidant.had_it && update.is_step => ChangeKind::Step,
                true => ChangeKind::Whole,
                false => ChangeKind::Withdrawn,
            };
            kinds.insert(entity, kind);
        }
        for entity in update.enter.iter().copied().chain(update.is_snapshot.then_some(own)) {
            match state.stored.private.ticked(entity).filter(|_| is_its(entity)) {
                Some(_) => kinds.insert(entity, ChangeKind::Whole),
                None => kinds.remove(&entity),
            };
        }
        update.private.extend(kinds.into_iter().map(|(entity, kind)| Change { entity, kind }));
    }

    fn first_tick(&self) -> u64 {
        self.life.map_or(0, |life| life.first_tick)
    }

    fn is_living(&self, state: &WorldState) -> bool {
        state.is_living(&self.observer, self.life.map(|life| life.mark))
    }

    /// False if, at the last tick, the id belonged to an entity that the ticket is not for.
    fn may_know(&self, state: &WorldState) -> bool {
        state.core.last_tick() >= self.first_tick()
            && (self.is_living(state) || state.known(&self.observer).is_err())
    }

    /// The core's id of its observer, if it may know of that.
    fn number(&self, state: &WorldState) -> Option<u64> {
        state.names.find(&self.observer).filter(|_| self.may_know(state))
    }

    /// Leaves out those that the client does not hold, and adds those that are back in sight.
    fn allow_for_lingering(&mut self, state: &WorldState, update: &mut Update) {
        let were_withheld = self.withheld.clone();
        for id in &update.leave {
            self.withheld.remove(id);
            self.outdated.remove(id);
            self.orphans.remove(id);
        }
        self.withheld.extend(update.enter.drain(..).map(|number| state.names.id(number)));
        let mut moved = Vec::from_iter(update.moved.drain(..).map(|seen| seen.id));
        for (ids, news) in
            [(&mut self.withheld, &mut update.enter), (&mut self.outdated, &mut moved)]
        {
            let in_sight = ids.extract_if(.., |id| !lingers(state, &self.observer, id));
            news.extend(in_sight.filter_map(|id| state.names.find(&id)));
            state.sort_by_depth(news);
            news.dedup();
        }
        update.moved.extend(moved.into_iter().filter_map(|number| state.core.seen(number)));
        let is_unknown = |id: &Id| {
            let enters = state.names.find(id).is_some_and(|it| update.enter.contains(&it));
            self.withheld.contains(id) || were_withheld.contains(id) && !enters
        };
        update.leave.retain(|id| !were_withheld.contains(id));
        update.gone.retain(|id| !were_withheld.contains(id));
        update.parents.retain(|it| !were_withheld.contains(&it.id));
        update.changed.retain(|&number| !is_unknown(&state.names.id(number)));
        update.events.retain(|&it| !state.history.event(it).from.as_ref().is_some_and(is_unknown));
        update.is_whole = self.withheld.is_empty();
    }

    /// Completes a diff whose `parents` have the targets that need one, but not yet the right ones.
    fn finish(&mut self, state: &WorldState, update: &mut Update, has_new_parent: bool) {
        let parent = |id: &Id| Some(state.names.id(parent_of(&state.core, state.names.find(id)?)?));
        let is_orphan = |id: &Id| parent(id).is_some_and(|it| self.withheld.contains(&it));
        let mut children = BTreeSet::from_iter(update.parents.drain(..).map(|it| it.id));
        children.extend(self.orphans.extract_if(.., |id| !is_orphan(id)));
        self.orphans.extend(children.iter().filter(|id| is_orphan(id)).cloned());
        update.parents.extend(children.into_iter().map(|id| {
            let parent = parent(&id).filter(|it| !self.withheld.contains(it));
            ParentChange { id, parent }
        }));
        if let Some(own) = self.told {
            let parent = own.parent.map(|it| state.names.id(it));
            if has_new_parent || parent.as_ref().is_some_and(|it| update.leave.contains(it)) {
                update.parents.push(ParentChange { id: self.observer.clone(), parent });
                update.parents.sort_unstable();
            }
        }
        if !update.changed.is_empty() && self.may_linger(state) {
            let lingering = |&it: &u64| lingers(state, &self.observer, &state.names.id(it));
            update.unplaced.extend(update.changed.iter().copied().filter(lingering));
            update.unplaced.sort_unstable();
        }
    }

    fn empty_update(&self) -> Update {
        Update {
            is_whole: self.withheld.is_empty(),
            hides_parents: self.told.is_some_and(|own| own.is_sensor),
            observer: self.told.map(|own| own.seen),
            names_own_parent: self.told.is_some_and(|own| own.parent.is_some()),
            seq: self.told.and_then(|own| own.seq),
            ..Update::default()
        }
    }

    fn snapshot(&mut self, state: &WorldState) -> Update {
        let (lingering, enter) = self.lingering_and_in_sight(state);
        self.withheld = lingering.into_iter().map(|number| state.names.id(number)).collect();
        (self.outdated, self.orphans) = Default::default();
        let mut update = Update { is_snapshot: true, enter, ..self.empty_update() };
        self.confide(state, [], &mut update);
        update
    }

    /// The net effect of `frames`. Moves are not kept, so all who stayed count as moved.
    ///
    /// `None` if a target changed its parent and then left. No order of leaves is then sure to have children first.
    /// `None` too if the observer became a sensor or stopped being one, which changes the parents that it knows.
    fn catch_up(&mut self, state: &WorldState, frames: &[Arc<Frame>]) -> Option<Update> {
        // By id: its depth as it left, and whether it is gone too.
        let mut left = BTreeMap::new();
        let (mut entered, mut reparented) = (BTreeSet::new(), BTreeMap::new());
        for frame in frames {
            (!frame.shifts.has_switched(&self.observer)).then_some(())?;
            let Some(diff) = frame.diff(&self.observer) else { continue };
            for id in diff.leave {
                let was_reparented = reparented.remove(id).is_some();
                if !entered.remove(id) {
                    (!was_reparented).then_some(())?;
                    left.insert(id, (frame.depth_of_leaver(id), false));
                }
            }
            diff.gone.iter().for_each(|id| _ = left.entry(id).and_modify(|it| it.1 = true));
            entered.extend(diff.enter);
            reparented.extend(diff.parents.iter().map(|it| (&it.id, it)));
        }
        reparented.retain(|id, _| !entered.contains(id));
        let parents = reparented.into_values().cloned().collect();
        let mut leave: Vec<_> = left.keys().map(|&id| id.clone()).collect();
        let gone = leave.iter().filter(|&id| left[id].1).cloned().collect();
        leave.sort_by_key(|id| Reverse(left[id].0));

        let id = |&number: &u64| state.names.id(number);
        let (lingering, in_sight) = self.lingering_and_in_sight(state);
        (self.withheld, self.outdated) =
            lingering.iter().map(id).partition(|it| entered.contains(it));
        let (enter, stay): (_, Vec<_>) = in_sight.iter().partition(|it| entered.contains(&id(it)));
        let moved = stay.into_iter().filter_map(|number| state.core.seen(number)).collect();

        let own = self.told.map(|own| own.seen.id);
        let mut changed: Vec<_> = in_sight.into_iter().chain(lingering).chain(own).collect();
        changed.retain(|number| {
            let id = id(number);
            let has_changed = |frame: &Arc<Frame>| frame.changed().binary_search(&id).is_ok();
            !entered.contains(&id) && frames.iter().any(has_changed)
        });
        state.sort_by_id(&mut changed);
        let mut update =
            Update { parents, leave, gone, enter, moved, changed, ..self.empty_update() };
        // The history has no diff of the observer's own parent, so that is told whenever it may be news.
        let has_new_parent = update.names_own_parent
            || own.is_some_and(|own| state.ticked_parent(own).is_some())
            || frames.iter().any(|frame| frame.shifts.has_detached(&self.observer));
        self.finish(state, &mut update, has_new_parent);
        self.confide(state, frames.iter().map(Arc::as_ref), &mut update);
        Some(update)
    }

    /// Adds the events after the tick `since`, as far as the history has them and one message can hold them.
    fn replay_events(&self, state: &WorldState, since: u64, update: &mut Update) {
        let (history, last_tick) = (&state.history, state.core.last_tick());
        let (number, mut bytes, mut missed) = (state.names.find(&self.observer), 0, 0);
        for Frame { heard, .. } in history.kept_after(since).map(Arc::as_ref) {
            let Some(hearing) = number.and_then(|number| heard.by(number)) else { continue };
            missed += hearing.missed;
            for &index in &hearing.indices {
                let event = &heard.events[index as usize];
                if event.from.as_ref().is_some_and(|id| self.withheld.contains(id)) {
                    continue;
                }
                bytes += event.weight();
                if bytes <= MAX_EVENT_BYTES_EACH {
                    update.events.push(heard.first + u64::from(index));
                } else {
                    missed += 1;
                }
            }
        }
        let is_known = since >= history.quiet_after
            || history.kept_after(since).len() as u64 == last_tick - since;
        update.missed = if is_known { Missed::Count(missed) } else { Missed::Unknown };
    }

    fn lingering_and_in_sight(&self, state: &WorldState) -> (Vec<u64>, Vec<u64>) {
        let mut visible = self.told.map_or(Vec::new(), |own| state.core.visible(own.seen.id));
        state.sort_by_depth(&mut visible);
        if !self.may_linger(state) {
            return (Vec::new(), visible);
        }
        visible.iter().partition(|&&it| lingers(state, &self.observer, &state.names.id(it)))
    }

    fn may_linger(&self, state: &WorldState) -> bool {
        let observer = state.names.find(&self.observer).and_then(|it| state.core.get_ticked(it));
        observer.is_some_and(|observer| observer.rules().linger() > 0)
    }
}

fn lingers(state: &WorldState, observer: &Id, target: &Id) -> bool {
    let pair = state.names.find(observer).zip(state.names.find(target));
    let rule = pair.and_then(|(observer, target)| rule_for_root(&state.core, observer, target));
    rule == Some(DecidingRule::Lingering)
}

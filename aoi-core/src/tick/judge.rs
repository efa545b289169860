//! Working out one observer's set from nothing, under every rule.

use super::limits::Limits;
use super::relist::recall;
use super::scan::{Scan, Team};
use super::scratch::{Targets, set};
use super::{Plan, Refresh, Scratch, work};
use crate::geometry::{Bounds, Point, larger};
use crate::kernel::{EntryList, block_of, lane_of, with_lanes};
use crate::sight::{Sets, Sight, Viewer, memo};
use crate::storage::Storage;
use crate::tables::When;

impl<S: Storage> Refresh<'_, S> {
    pub(super) fn judge(&mut self, observer: u32, team: &mut Team) {
        let sight = self.sight;
        let viewer = Viewer::new(sight, observer, When::Next);
        let archetype = sight.archetypes.get(viewer.record.archetype(When::Next));
        let has_rules = S::HAS_RULES && sight.has_rules;
        let is_new = !viewer.record.exists(When::Last);
        let predecessor =
            if is_new { sight.roster.find(viewer.record.id, When::Last) } else { None };
        let inherited = predecessor.map_or(0, |slot| self.forget(slot));
        self.work.remove(work::JUDGE, observer);
        self.work.remove(work::LISTED, observer);

        let sets = Sets::new(sight, self.ledger);
        let Scratch { targets, memos, ranked, team: saved, lists: [_, list], .. } =
            &mut *self.scratch;
        let targets = &mut targets.open();
        sets.for_each_plain(observer, &mut |items| recall(targets, items));
        if has_rules {
            for [target, memo] in sets.list(observer).memos() {
                let lanes = targets.enlist(block_of(target));
                lanes[set::SAW] |= if memo & memo::DWELLING == 0 { lane_of(target) } else { 0 };
                // An update that was due is no longer of any account.
                lanes[set::MEMO] |= if memo == memo::DUE { 0 } else { lane_of(target) };
                memos[target as usize] = memo;
            }
        }
        if has_rules && !sight.links.is_empty() {
            follow_links(sets, &viewer, self.plan, targets);
            add_derived(sight, observer, When::Last, set::SAW, targets, list);
        }

        let (mut scan, mut far) = (Scan { sight, viewer: &viewer, targets }, None);
        let position = sight.blocks.at(When::Next).get(observer);
        match viewer.traits.rules.max_visible {
            _ if has_rules && viewer.record.borrows(When::Next) => {
                far = Some(farthest_in(scan.borrowed_eyes(team, saved), position));
            }
            Some(cap)
                if has_rules && !archetype.view.is_sphere() && viewer.traits.rules.dwell == 0 =>
            {
                scan.nearest(cap as usize)
            }
            _ => scan.own_eye(),
        }
        apply_gates(&viewer, targets);

        let mut is_pending = false;
        if has_rules && archetype.limited {
            let outcome = Limits { sight, viewer: &viewer, targets, memos, ranked, list }.apply();
            is_pending = outcome.is_pending;
            if let Some(lingering) = outcome.farthest_lingering {
                let in_view = far.unwrap_or(larger(archetype.reach.x, archetype.reach.y));
                far = Some(larger(lingering, in_view));
            }
            self.ledger.oldest_due = self.ledger.oldest_due.max(outcome.oldest_due);
            if outcome.follows_far_changes {
                self.work.insert(work::DIRTY, observer);
            }
        } else if has_rules {
            targets.for_each(|_, lanes| lanes[set::MEMO] = 0);
        }

        let whole = has_rules && sight.is_whole(viewer.record, When::Next);
        self.ledger.forget(observer);
        self.ledger.set_far(observer, far);
        if !self.store(&viewer, whole) && whole {
            (is_pending, self.ledger.was_short) = (true, true);
        }
        if is_pending {
            self.work.insert(work::DIRTY, observer);
            *self.has_work = true;
        }
        if has_rules {
            let Scratch { targets, lists: [_, list], .. } = &mut *self.scratch;
            add_derived(sight, observer, When::Next, set::SEES, &mut targets.open(), list);
        }
        self.emit(observer, inherited);
    }

    /// Empties the sets into a diff. The first list already holds `inherited` leaves.
    fn emit(&mut self, observer: u32, inherited: usize) {
        let Scratch { targets, lists: [leave, enter], .. } = &mut *self.scratch;
        let (mut leave, mut enter) =
            (EntryList { room: leave, len: inherited }, EntryList::new(enter));
        with_lanes!(self.sight.machine, |like| targets.open().drain(
            #[inline(always)]
            |block, lanes| {
                if lanes[set::SAW] != lanes[set::SEES] {
                    leave.push_lanes(like, block, lanes[set::SAW] & !lanes[set::SEES]);
                    enter.push_lanes(like, block, lanes[set::SEES] & !lanes[set::SAW]);
                }
            }
        ));
        self.output.emit(observer, leave.as_mut_slice(), enter.as_mut_slice());
    }
}

/// Adds to a set of roots the children that the observer derives in that version.
fn add_derived(
    sight: &Sight<'_>,
    observer: u32,
    when: When,
    set: usize,
    targets: &mut Targets<'_>,
    room: &mut [u32],
) {
    if !sight.has_families {
        return;
    }
    let viewer = Viewer::new(sight, observer, when);
    if viewer.derives_children() {
        for &root in targets.list(sight.machine, room, |lanes| lanes[set]).iter().chain([&observer])
        {
            viewer.for_each_seen_with(root, &mut |child| targets.insert(set, child));
        }
    }
}

/// How far `bounds` reaches from `position`, along either axis.
fn farthest_in(Bounds { min, max }: Bounds, position: Point) -> f32 {
    let along = |min: f32, at: f32, max: f32| larger(at - min, max - at);
    larger(larger(along(min.x, position.x, max.x), along(min.y, position.y, max.y)), 0.0)
}

/// Notes the targets that a link may decide for, now or at the last tick. Those whose links are
/// unchanged can be left out: a whole set has them already, and a lean one never does.
fn follow_links(sets: Sets<'_>, viewer: &Viewer<'_>, plan: &Plan, targets: &mut Targets<'_>) {
    let sight: &Sight<'_> = sets.sight;
    let before =
        Some(Viewer::new(sight, viewer.entry, When::Last)).filter(|_| sets.is_lean(viewer.entry));
    match plan.relinked.as_ref().filter(|_| !viewer.record.archetype_changed()) {
        Some(relinked) => {
            for &target in relinked {
                targets.insert(set::ALWAYS, target);
                if before.is_some_and(|before| before.gate(target).is_always()) {
                    targets.insert(set::SAW, target);
                }
            }
        }
        None => {
            viewer.for_each_linked(&mut |target| targets.insert(set::ALWAYS, target));
            if let Some(before) = before {
                before.for_each_linked(&mut |target| targets.insert(set::SAW, target));
            }
        }
    }
}

/// Lets the rules that come before place overrule it.
fn apply_gates(viewer: &Viewer<'_>, targets: &mut Targets<'_>) {
    targets.for_each(|block, lanes| {
        let (saw, linked) = (lanes[set::SAW], lanes[set::SAW] | lanes[set::ALWAYS]);
        let in_sight = lanes[set::INSIDE] | lanes[set::SEES] & saw;
        let by_place = viewer.by_place(block, in_sight | linked);
        lanes[set::ALWAYS] = viewer.always(block, linked & !by_place);
        lanes[set::INSIDE] &= by_place;
        lanes[set::SEES] = in_sight & by_place | lanes[set::ALWAYS];
        lanes[set::LOST] = saw & by_place & !in_sight;
    });
}

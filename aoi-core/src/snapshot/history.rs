//! Restoring what positions cannot tell: when each entity changed, and its remembered pairs.

use super::codec::{Reader, damaged, decode_state};
use crate::error::Error;
use crate::geometry::{Bounds, HEADROOM};
use crate::kernel::Slots;
use crate::sight::{Eye, Gate, Viewer};
use crate::storage::{Column, Storage};
use crate::store::Status;
use crate::tables::{Flags, Marks, PairState, Pairs, When};
use crate::world::World;

impl<S: Storage> World<S> {
    /// Returns the entity's slot. `previous` is that of the step before.
    pub(super) fn play_history(
        &mut self,
        script: &mut Reader<'_>,
        previous: Option<u32>,
    ) -> Result<u32, Error> {
        let (id, age, (moved, rescheduled, watched), whole, len): (_, u32, _, bool, u32) =
            script.get()?;
        let slot = self.slot(id)?;
        let (entities, recency, tick) =
            (&mut self.tables.entities, &mut self.store.recency, self.tables.tick);
        let earlier_age = entities.table().age(slot, tick);
        if let Some(changed_at) = entities.changed_at.get_mut(slot as usize) {
            *changed_at = (tick as u32).wrapping_sub(age);
        }
        let record = &mut entities.records[slot as usize];
        if previous == Some(slot) && self.tables.has_rule_columns {
            record.longest_period = earlier_age as u16;
            record.flags.set(Flags::RETIMED, record.flags.contains(Flags::RESCHEDULED));
            recency.longest_period = recency.longest_period.max(record.longest_period);
        }
        record.flags.set(Flags::WATCHED, watched);
        record.flags.set(Flags::RESCHEDULED, rescheduled);
        if rescheduled {
            entities.enqueue(slot, Flags::empty());
            recency.is_catching_up = true;
        }
        // A move is no change yet while it is held.
        let mut marks = if age == 0 { Marks::CHANGED } else { Marks::empty() };
        marks.set(Marks::MOVED, moved);
        entities.mark(slot, marks);
        recency.global_changed_at = tick as u32;
        let pairs = script.bytes((len as usize).saturating_mul(if whole { 12 } else { 8 }))?;
        self.play_pairs(slot, whole, pairs).map(|()| slot)
    }

    fn play_pairs(&mut self, observer: u32, whole: bool, pairs: &[u8]) -> Result<(), Error> {
        let (sight, store) = (&self.tables.sight(), &mut self.store);
        let viewer = Viewer::new(sight, observer, When::Last);
        let impossible = || damaged("it remembers a pair that cannot be");
        let read = |pair: &[u8]| {
            let (id, state) = pair.split_first_chunk()?;
            let state = decode_state(state.first_chunk().map_or(0, |&it| u32::from_le_bytes(it)))?;
            let target = sight.entities.find(u64::from_le_bytes(*id), When::Last)?;
            may_remember(&viewer, target, whole, state).then_some((target, state))
        };
        let pairs = pairs.chunks(if whole { 12 } else { 8 }).map(read);

        let [seen, places] = &mut self.scratch.lists;
        let (mut seen, mut counts) = (Slots::new(seen), [0; 2]);
        // Release 2 also stored targets that are now derived.
        let is_kept = |&(target, _): &(u32, PairState)| {
            viewer.remembers_all() || viewer.gate(target) == Gate::ByPlace
        };
        for pair in pairs.clone() {
            let pair @ (target, state) = pair.ok_or_else(impossible)?;
            if seen.as_slice().get(places[target as usize] as usize) == Some(&target) {
                return Err(impossible());
            }
            places[target as usize] = seen.len as u32;
            seen.push(target);
            if is_kept(&pair) {
                counts[usize::from(state != PairState::VISIBLE)] += 1;
            } else if state.contains(PairState::DUE) {
                store.set_status(observer, Status::CATCHING_UP, true);
                store.recency.is_catching_up = true;
            }
        }
        let is_listed =
            |slot: u32| seen.as_slice().get(places[slot as usize] as usize) == Some(&slot);
        let mut parents =
            seen.as_slice().iter().filter_map(|&target| sight.families.parent(target, When::Last));
        if viewer.sees_families() && parents.any(|parent| parent != observer && !is_listed(parent))
        {
            return Err(damaged("it remembers a child without its parent"));
        }

        store.lists.discard(observer);
        let (words, max_pairs) =
            (Pairs::<S>::words(1, counts[0], counts[1]), self.tables.config.max_pairs());
        if store.len() + counts[0] + counts[1] > max_pairs || store.lists.make_room(words) < words {
            let limit = S::PairWords::FIXED_ROWS.map_or(max_pairs, |pairs| pairs.min(max_pairs));
            return Err(Error::Full { table: "pairs", limit });
        }
        if words > 0 {
            let (plain, noted) = store.lists.add(observer, counts[0], counts[1]);
            let kept = || pairs.clone().flatten().filter(is_kept);
            plain
                .iter_mut()
                .zip(kept().filter(|it| it.1 == PairState::VISIBLE))
                .for_each(|(out, (target, _))| *out = target);
            noted
                .iter_mut()
                .zip(kept().filter(|it| it.1 != PairState::VISIBLE))
                .for_each(|(out, it)| *out = it.1.with_target(it.0));
            store.note_lingering(&viewer);
        }
        Ok(())
    }
}

/// Whether the last tick could have stored this pair.
fn may_remember(viewer: &Viewer<'_>, target: u32, whole: bool, state: PairState) -> bool {
    let (sight, gate) = (viewer.sight, viewer.gate(target));
    let is_possible = match (whole, !state.contains(PairState::VISIBLE)) {
        (false, _) => {
            gate == Gate::ByPlace
                && Eye::new(sight, viewer.slot, When::Last).look_at(&[target]) == [0, 1]
        }
        (true, true) => {
            // This viewer gives every member the band's benefit in detection, which the tick may not have.
            let is_unsure = gate == Gate::Family && viewer.traits.rules.detects_within.is_some();
            (gate == Gate::ByPlace || is_unsure) && viewer.traits.rules.dwell > 0
        }
        (true, false) if gate == Gate::ByPlace && !state.contains(PairState::LINGERING) => {
            (viewer.archetype.limited || state == PairState::VISIBLE) && may_reach(viewer, target)
        }
        (true, false) => {
            viewer.archetype.limited && !gate.is_never()
                || state == PairState::VISIBLE && gate.is_always()
        }
    };
    is_possible
        && viewer.archetype.observes
        && whole == sight.remembers_whole_set(viewer.slot, When::Last)
}

/// Whether a search around the target could find the observer. It leaves walls out, since an earlier
/// release may have judged them otherwise. One that borrows eyes is believed until the next tick,
/// because trying each of its eyes for each pair would make a restore far slower than that tick.
fn may_reach(viewer: &Viewer<'_>, target: u32) -> bool {
    let (eye, probe) = (viewer.eye().position, viewer.sight.probe(target, When::Last));
    let reach = viewer.archetype.reach.x.max(viewer.archetype.reach.y) + probe.extent;
    let slack = Bounds::rounding(eye.x.abs() + eye.y.abs());
    viewer.record.borrows(When::Last)
        || eye.axis_distance(probe.position) <= HEADROOM * reach + slack
}

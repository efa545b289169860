//! Observers that have no seat. The index finds their candidates, and what they saw is worked out again.

use super::alone::Given;
use super::row::Row;
use super::teams::{leave_out_members, pool_zones};
use super::visit::Visit;
use crate::geometry::Point;
use crate::kernel::{OutlineTest, WORD, all_if};
use crate::sight::{Eye, Viewer};
use crate::space::Versions;
use crate::storage::Storage;
use crate::store::Status;
use crate::tables::When;

impl<S: Storage> Visit<'_, S> {
    /// Refreshes those that are dirty.
    pub fn loose_observers(&mut self) {
        let sight = self.worker.sight;
        for slot in 0..if self.store.loose > 0 { sight.entities.slots().end } else { 0 } {
            let (status, row) = (self.store.status(slot), &mut self.worker.row);
            if !status.contains(Status::LOOSE_OBSERVER)
                || !(self.worker.is_busy || status.contains(Status::DIRTY))
            {
                continue;
            }
            row.clear();
            if S::HAS_RULES
                && let Some(team) = Viewer::new(sight, slot, When::Next).team()
            {
                pool_zones(self.store, team, row);
                leave_out_members(team, row);
                self.refresh_alone(slot, Given::Some(None));
                continue;
            }
            let derives = self.store.derives_view(sight, slot);
            row.look_around(slot, [derives, true]);
            let has_nothing = row.len + self.store.lists.table().list(slot).len() == 0;
            if derives && has_nothing && !(S::HAS_RULES && sight.has_rules) {
                self.store.set_status(slot, Status::DIRTY, false);
            } else {
                self.refresh_alone(slot, Given::Surroundings);
            }
        }
    }
}

impl<S: Storage> Row<'_, S> {
    /// Looks through an observer's own eye, in the versions that are `wanted`. The last gives `saw`, and the next
    /// gives the zones. Every lane must be private.
    pub fn look_around(&mut self, observer: u32, wanted: [bool; 2]) {
        let sight = self.sight;
        let eye = |when| wanted[when as usize].then(|| Eye::new(sight, observer, when));
        let (then, now) = (&eye(When::Last), &eye(When::Next));
        if S::HAS_RULES && sight.has_rules {
            search(then, now, &mut |slot| _ = self.lane(slot));
            for (word, slots) in self.slots[..self.len].chunks(WORD).enumerate() {
                if let Some(eye) = then {
                    let viewer = Viewer::new(sight, observer, When::Last);
                    self.saw[word] = viewer.left_to_place(slots, eye.look_at(slots)[0]);
                }
                now.iter().for_each(|eye| self.zones[word] = eye.look_at(slots));
            }
            return self.leave_out(observer);
        }
        // With no rules the outline decides, and a target that stays well inside or outside needs no lane.
        let (before, after) = (&outline_of(then), &outline_of(now));
        let [last, next] = sight.entities.positions;
        search(then, now, &mut |slot| {
            if slot != observer {
                let [saw, _] = before.zones(last[slot as usize]);
                let [inside, within_band] = after.zones(next[slot as usize]);
                if (inside != saw) | within_band & !inside {
                    self.add_target(slot, [inside, within_band], saw);
                }
            }
        });
    }

    #[inline(never)]
    fn add_target(&mut self, slot: u32, [inside, within_band]: [bool; 2], saw: bool) {
        let lane = self.lane(slot);
        let (word, bit) = (lane / WORD, 1 << (lane % WORD));
        let zones = &mut self.zones[word];
        *zones = [zones[0] | bit & all_if(inside), zones[1] | bit & all_if(within_band)];
        self.saw[word] |= bit & all_if(saw);
    }
}

fn outline_of(eye: &Option<Eye<'_>>) -> OutlineTest {
    let Some(eye) = eye else { return OutlineTest::circles(Point::NOWHERE, [0.0; 2]) };
    eye.outline_test()
}

/// Finds all that either eye can see, some more than once. One search serves both unless the eye has jumped.
fn search(then: &Option<Eye<'_>>, now: &Option<Eye<'_>>, visit: &mut dyn FnMut(u32)) {
    let mut eyes = [then, now].into_iter().flatten().filter(|eye| !eye.is_blind());
    let Some(first) = eyes.next() else { return };
    let (sight, window) = (first.sight, &mut first.window());
    if let Some(second) = eyes.next() {
        let other = &second.window();
        if !window.take_in(other) {
            sight.search(other, Versions::Both, visit);
        }
    }
    sight.search(window, Versions::Both, visit);
}

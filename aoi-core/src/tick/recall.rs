//! The first step of the pipeline: what an observer saw at the last tick.

use super::row::{LINKED, REDEFINED, Row};
use crate::kernel::{has_bit, lanes_of, set_bit};
use crate::sectors::{Home, Role};
use crate::sight::Viewer;
use crate::store::Sets;
use crate::tables::{Marks, PairState};

/// Which of the targets that an observer sees whatever their place are brought into its row. The
/// others cannot enter or leave at this tick, unless they are children and their root does.
#[derive(Clone, Copy)]
pub(super) enum Aside<'a> {
    /// The children of redefined roots that are seen by place.
    Unlinked,
    /// Also the redefined that it always sees. If they are few, they are all among these.
    Relinked(Option<&'a [u32]>),
    All,
}

impl Row<'_> {
    /// Fills `saw` from the observer's row and list. `seat` is where it is now refreshed.
    pub fn recall(&mut self, sets: &Sets<'_>, observer: u32, seat: Option<Home>) {
        let home = sets.sectors.home(Role::Observer, observer);
        if let Some(home) = home.filter(|_| home == seat && self.is_loaded) {
            let row = sets.sectors.get(home.sector).row(0, home.seat as usize);
            self.saw.iter_mut().zip(row).for_each(|(saw, &row)| *saw = row);
        } else {
            let (carried, words) = (core::mem::take(&mut self.spare), self.words());
            carried[..words].fill(0);
            sets.for_each_unlisted(observer, &mut |slots, lanes| {
                self.carry(slots, [lanes], carried.as_chunks_mut().0)
            });
            let words = self.words();
            self.saw[..words].copy_from_slice(&carried[..words]);
            self.spare = carried;
        }
        sets.lists.list(observer).targets.iter().for_each(|&target| _ = self.see_before(target));
    }

    #[inline(always)]
    fn see_before(&mut self, target: u32) -> usize {
        let lane = self.lane(target);
        set_bit(self.saw, lane, true);
        lane
    }

    /// Adds the pairs that have a state.
    pub fn recall_states(&mut self, sets: &Sets<'_>, before: &Viewer<'_>, seat: Option<Home>) {
        let recall = |row: &mut Self, target: u32, state: PairState| {
            if state.contains(PairState::DWELLING) {
                let lane = row.lane(target);
                row.dwelt.set(lane, state.ticks(), row.words());
            } else {
                let lane = row.see_before(target);
                row.note(lane, state);
            }
        };
        if before.traits.rules.dwell > 0
            && let Some(seated) = sets.seated(before.slot)
        {
            if sets.sectors.home(Role::Observer, before.slot) == seat {
                for plane in 1..seated.sector.planes() {
                    let stored = seated.sector.row(plane, seated.seat);
                    self.dwelt.plane(plane - 1, self.words())[..stored.len()]
                        .copy_from_slice(stored);
                }
            } else {
                seated.for_each_dwelling(|target, state| recall(self, target, state));
            }
        }
        sets.lists
            .list(before.slot)
            .noted()
            .for_each(|(target, state)| recall(self, target, state));
    }

    /// Adds what it saw whatever the place. A pair that was visible for any reason has the band's benefit.
    pub fn recall_aside(&mut self, before: &Viewer<'_>, which: Aside<'_>) {
        if !before.archetype.observes || before.remembers_all() {
            return;
        }
        which.for_each_always(before, |root| _ = self.see_before(root));
        if before.sees_families() {
            let is_all = matches!(which, Aside::All);
            self.recall_children(before, |row, word| {
                if is_all { u64::MAX } else { row.marked[word][REDEFINED] }
            });
            if is_all {
                before.for_each_seen_with(before.slot, |child| _ = self.see_before(child));
            }
        }
    }

    /// Adds the children that it saw with those roots that `chosen` picks from each word.
    pub fn recall_children(&mut self, before: &Viewer<'_>, chosen: impl Fn(&Self, usize) -> u64) {
        for word in 0..self.words() {
            for lane in
                lanes_of(word, self.saw[word] & self.marked[word][LINKED] & chosen(self, word))
            {
                let (root, state) = (self.slots[lane], self.state(lane));
                if before.sight.families.parent(root, before.when).is_none() {
                    before.for_each_seen_with(root, |child| {
                        let lane = self.see_before(child);
                        // A family lingers as one, and a child that leaves it goes on counting.
                        if state.contains(PairState::LINGERING) && !has_bit(self.noted, lane) {
                            self.note(lane, state);
                        }
                    });
                }
            }
        }
    }
}

impl Aside<'_> {
    /// Visits the chosen roots that `viewer` always sees.
    #[inline]
    pub fn for_each_always(self, viewer: &Viewer<'_>, visit: impl FnMut(u32)) {
        let entities = &viewer.sight.entities;
        match self {
            _ if viewer.sight.links.is_empty() => {}
            Self::Unlinked => {}
            Self::Relinked(Some(few)) => {
                let is_always =
                    |&it: &u32| entities.has(it, Marks::REDEFINED) && viewer.gate(it).is_always();
                few.iter().copied().filter(is_always).for_each(visit);
            }
            Self::Relinked(None) => {
                viewer.for_each_linked(true, |it| entities.has(it, Marks::REDEFINED), visit)
            }
            Self::All => viewer.for_each_linked(true, |_| true, visit),
        }
    }
}

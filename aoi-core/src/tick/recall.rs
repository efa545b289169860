//! Bringing into the scratch row what an observer saw at the last tick.

use super::alone::Given;
use super::row::Row;
use crate::kernel::{Bits, WORD, all_if, lanes_of};
use crate::sectors::plane::VISIBLE;
use crate::sectors::{Role, SeatFlags, Seated};
use crate::sight::Viewer;
use crate::storage::Storage;
use crate::store::{PairStore, Sets};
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

impl<S: Storage> Row<'_, S> {
    /// Fills the empty planes from the observer's row or last view, its list, and its links.
    pub fn recall(
        &mut self,
        store: &PairStore<S>,
        before: &Viewer<'_>,
        given: Given<'_>,
        aside: Option<Aside<'_>>,
    ) {
        let observer = before.slot;
        if S::HAS_SPARE
            && let Some(seated) = store.sectors.table().seated(observer)
        {
            let home = store.sectors.table().home(Role::Observer, observer);
            self.recall_row(seated, matches!(given, Given::Sector(own, _) if Some(own) == home));
        } else if S::HAS_SPARE && self.is_loaded {
            let sets = Sets::new(self.sight, store);
            sets.for_each_unlisted(observer, &mut |slots, [saw, ..]| {
                self.carry_visible(slots, saw)
            });
        } else if store.derives_view(self.sight, observer) {
            if !matches!(given, Given::Surroundings) {
                self.look_around(observer, [true, false]);
            }
            (0..self.words()).for_each(|word| self.planes.words[word] = self.saw[word]);
        }
        for (target, state) in store.lists.table().list(observer).all() {
            self.recall_pair(target, state);
        }
        if let Some(aside) = aside.filter(|_| S::HAS_RULES) {
            self.recall_aside(before, aside);
        }
        if S::HAS_RULES {
            self.grow_planes(self.planes_needed());
        }
    }

    /// From the observer's last seat. If that `is_own` still, the row has its lanes, less those just freed.
    pub fn recall_row(&mut self, Seated { sector, seat }: Seated<'_>, is_own: bool) {
        let (stored, mut planes) = (sector.row(seat), sector.rows.count.min(1));
        if sector.seats[seat].flags.contains(SeatFlags::NOTED) && self.planes.count > 1 {
            planes = stored.count;
        }
        if is_own {
            self.grow_planes(planes);
            for plane in 0..planes {
                let words = stored.get(plane).iter().zip(sector.used);
                let own = self.planes.get_mut(plane).iter_mut();
                own.zip(words).for_each(|(own, (stored, used))| *own = stored & used);
            }
        }
        let rest = |word: usize| !(sector.used[word] & all_if(is_own));
        for (word, slots) in sector.slots.iter().enumerate() {
            match stored.word(VISIBLE, word) & rest(word) {
                0 => {}
                saw => self.carry_visible(slots, saw),
            }
        }
        for (word, slots) in sector.slots.iter().enumerate().filter(|_| planes > 1) {
            for bit in Bits(stored.noted(word) & rest(word)) {
                self.recall_pair(slots[bit], stored.state(word * WORD + bit));
            }
        }
    }

    #[inline(always)]
    fn recall_pair(&mut self, target: u32, state: PairState) {
        let lane = self.lane(target);
        if S::HAS_RULES && self.planes.count > 1 {
            self.grow_planes((u32::BITS - state.bits().leading_zeros()) as usize);
            self.planes.add(lane, state);
        } else {
            self.planes.words[lane / WORD] |=
                u64::from(state.contains(PairState::VISIBLE)) << (lane % WORD);
        }
    }

    /// Adds what it saw whatever the place. A pair that was visible for any reason has the band's benefit.
    fn recall_aside(&mut self, before: &Viewer<'_>, which: Aside<'_>) {
        if !before.archetype.observes || before.remembers_all() {
            return;
        }
        which.for_each_always(before, |root| self.recall_pair(root, PairState::VISIBLE));
        if !before.sees_families() {
            return;
        }
        let is_all = matches!(which, Aside::All);
        for word in 0..self.words() {
            let marked = self.marked[word];
            let roots =
                self.planes.words[word] & marked.linked & (marked.redefined | all_if(is_all));
            for lane in lanes_of(word, roots) {
                let (root, state) = (self.slots[lane], self.planes.state(lane));
                // A family lingers as one, and a child that leaves it goes on counting.
                let state =
                    if state.contains(PairState::LINGERING) { state } else { PairState::VISIBLE };
                if before.sight.families.parent(root, before.when).is_none() {
                    before.for_each_seen_with(root, |child| self.recall_pair(child, state));
                }
            }
        }
        if is_all {
            before.for_each_seen_with(before.slot, |child| {
                self.recall_pair(child, PairState::VISIBLE)
            });
        }
    }
}

impl Aside<'_> {
    /// Visits the chosen roots that `viewer` always sees.
    #[inline]
    pub fn for_each_always(self, viewer: &Viewer<'_>, visit: impl FnMut(u32)) {
        let entities = &viewer.sight.entities;
        match self {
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

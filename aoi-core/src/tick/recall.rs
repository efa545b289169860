//! The first step of the pipeline: what an observer saw at the last tick.

use super::row::Row;
use super::timers::{FIRST_PLANES, Notes, copy_stack};
use crate::kernel::{Bits, WORD, lanes_of};
use crate::sectors::{Home, Role, SeatFlags, SectorView};
use crate::sight::Viewer;
use crate::storage::{Storage, Zero};
use crate::store::{Seated, Sets};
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
    /// Fills `saw` and the states from the observer's row and list. `seat` is where it is now refreshed.
    #[inline(always)]
    pub fn recall<S: Storage>(&mut self, sets: &Sets<'_>, observer: u32, seat: Option<Home>) {
        let home = sets.sectors.home(Role::Observer, observer);
        let own = seat.filter(|_| S::HAS_SPARE && self.is_loaded && seat == home);
        match own.map(|it| (sets.sectors.get(it.sector), it.seat as usize)) {
            Some((sector, seat)) if sector.planes > 0 => self.copy_row(sector, seat),
            _ => self.carry_row::<S>(sets, observer),
        }
        for (target, state) in sets.lists.list(observer).all() {
            self.recall_pair(target, if S::HAS_RULES { state } else { PairState::VISIBLE });
        }
    }

    #[inline(always)]
    fn copy_row(&mut self, sector: SectorView<'_>, seat: usize) {
        let (stored, planes, words) = (sector.row(seat), sector.planes, sector.used.len());
        match planes {
            1 => self.saw[..words].copy_from_slice(stored),
            _ => self.saw[..words]
                .iter_mut()
                .enumerate()
                .for_each(|(word, saw)| *saw = stored[word * planes]),
        }
        let is_noted =
            sector.seats[seat].flags.contains(SeatFlags::NOTED) && planes >= FIRST_PLANES;
        for (word, notes) in
            self.notes[..if self.has_rules { words } else { 0 }].iter_mut().enumerate()
        {
            *notes = Notes::ZERO;
            if is_noted {
                self.depth = planes - PairState::FLAGS;
                copy_stack(notes.stack(), &stored[word * planes..][..planes], u64::MAX);
            }
        }
    }

    /// From the lanes of another sector, or from its view if it had no seat.
    #[inline(never)]
    fn carry_row<S: Storage>(&mut self, sets: &Sets<'_>, observer: u32) {
        (0..self.words()).for_each(|word| self.clear_word(word));
        let (carried, words) = (core::mem::take(&mut self.spare), self.words());
        carried[..words].fill(0);
        sets.for_each_unlisted(observer, &mut |slots, stack| {
            self.carry(slots, [stack[0]], carried.as_chunks_mut().0)
        });
        let words = self.words();
        self.saw[..words].copy_from_slice(&carried[..words]);
        self.spare = carried;
        if let Some(Seated { sector, seat }) =
            sets.seated(observer).filter(|_| S::HAS_SPARE && self.has_rules)
        {
            for (slots, stack) in sector.stacks(seat) {
                let noted = stack[1..].iter().fold(0, |any, lanes| any | lanes);
                Bits(noted)
                    .for_each(|bit| self.recall_pair(slots[bit], PairState::in_stack(stack, bit)));
            }
        }
    }

    #[inline(always)]
    fn recall_pair(&mut self, target: u32, state: PairState) {
        let lane = self.lane(target);
        self.saw[lane / WORD] |= u64::from(state.contains(PairState::VISIBLE)) << (lane % WORD);
        if state != PairState::VISIBLE && self.has_rules {
            self.note(lane, state);
        }
    }

    /// Adds what it saw whatever the place. A pair that was visible for any reason has the band's benefit.
    pub fn recall_aside(&mut self, before: &Viewer<'_>, which: Aside<'_>) {
        if !before.archetype.observes || before.remembers_all() {
            return;
        }
        which.for_each_always(before, |root| self.recall_pair(root, PairState::VISIBLE));
        if before.sees_families() {
            let is_all = matches!(which, Aside::All);
            self.recall_children(before, |row, word| {
                if is_all { u64::MAX } else { row.marked[word].redefined }
            });
            if is_all {
                before.for_each_seen_with(before.slot, |child| {
                    self.recall_pair(child, PairState::VISIBLE)
                });
            }
        }
    }

    /// Adds the children that it saw with those roots that `chosen` picks from each word.
    pub fn recall_children(&mut self, before: &Viewer<'_>, chosen: impl Fn(&Self, usize) -> u64) {
        for word in 0..self.words() {
            for lane in
                lanes_of(word, self.saw[word] & self.marked[word].linked & chosen(self, word))
            {
                let (root, state) = (self.slots[lane], self.state(lane));
                // A family lingers as one, and a child that leaves it goes on counting.
                let lingers = state.contains(PairState::LINGERING);
                let state = if lingers { state | PairState::VISIBLE } else { PairState::VISIBLE };
                if before.sight.families.parent(root, before.when).is_none() {
                    before.for_each_seen_with(root, |child| self.recall_pair(child, state));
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

//! One observer's rows in scratch, while the steps of the pipeline work on them.

use super::counters::Counters;
use super::rank::Ranked;
use crate::kernel::{Bits, Lanes, WORD, has_bit, low_bits, set_bit, with_lanes};
use crate::sectors::SectorView;
use crate::sight::{Sight, Zones, gather_marks};
use crate::tables::{Marks, PairState};

/// For one word, the lanes that have each of [`MARKS`].
pub(super) type Marked = [u64; MARKS.len()];

/// The marks that steps ask about, and the place of each in a [`Marked`].
const MARKS: [Marks; 5] = [Marks::CHANGED, Marks::REDEFINED, Marks::UNUSUAL, Marks::TIED.union(Marks::PARENT), Marks::CHILD];
pub(super) const CHANGED: usize = 0;
pub(super) const REDEFINED: usize = 1;
pub(super) const UNUSUAL: usize = 2;
/// It has ties or children.
pub(super) const LINKED: usize = 3;
pub(super) const CHILD: usize = 4;

pub(super) struct Row<'a> {
    pub sight: &'a Sight<'a>,
    /// By lane. The first `shared` lanes serve several observers, and the rest up to `len` are private.
    pub slots: &'a mut [u32],
    pub shared: usize,
    len: usize,
    pub used: &'a mut [u64],
    /// By slot. An entry counts only if its lane has that slot, so it is never cleared.
    lane_of: &'a mut [u32],
    /// `lane_of` has the shared lanes.
    is_mapped: bool,

    /// The targets that were visible at the last tick, and those that are at this one.
    pub saw: &'a mut [u64],
    pub sees: &'a mut [u64],
    /// For any step to use while it runs.
    pub spare: &'a mut [u64],

    // The rest is empty unless the world has rules.
    pub marked: &'a mut [Marked],
    /// Visible whatever their place: always, or as children.
    pub aside: &'a mut [u64],
    /// Visible only because they linger.
    pub lingers: &'a mut [u64],
    /// Those that have a state.
    pub noted: &'a mut [u64],
    /// Those that pass by place, whatever the limits then say. Only `dwell` fills it in.
    pub in_view: &'a mut [u64],
    /// By lane.
    pub states: &'a mut [PairState],
    /// The ticks for which each target that is not yet visible has been in view.
    pub dwelt: Counters<'a>,
    pub ranked: &'a mut [Ranked],
}

impl<'a> Row<'a> {
    /// Cuts its rows from `bits`. It also returns a row of zones, for eyes that have no others.
    pub fn new(
        sight: &'a Sight<'a>,
        [slots, lane_of]: [&'a mut [u32]; 2],
        mut bits: &'a mut [u64],
        states: &'a mut [PairState],
        ranked: &'a mut [Ranked],
    ) -> (Self, &'a mut [Zones]) {
        let words = slots.len().div_ceil(WORD);
        let mut take = |rows: usize| bits.split_off_mut(..rows * words).unwrap_or_default();
        let (zones, used, saw, sees, spare) = (take(2).as_chunks_mut().0, take(1), take(1), take(1), take(1));
        let one = usize::from(sight.has_rules);
        let (aside, lingers, noted, in_view) = (take(one), take(one), take(one), take(one));
        let marked = take(one * MARKS.len()).as_chunks_mut().0;
        let dwelt = Counters::new(take(one * Counters::MOST_PLANES), words);
        let row = Self {
            sight, slots, shared: 0, len: 0, used, lane_of, is_mapped: true, saw, sees, spare, marked, aside, lingers,
            noted, in_view, states, dwelt, ranked,
        };
        (row, zones)
    }

    #[inline(always)]
    pub fn words(&self) -> usize {
        self.len.div_ceil(WORD)
    }

    /// Starts with no lanes.
    pub fn clear(&mut self) {
        (self.shared, self.len, self.is_mapped) = (0, 0, true);
    }

    /// Starts with the lanes of a sector.
    pub fn load(&mut self, sector: SectorView<'_>) {
        let words = sector.used.len();
        (self.shared, self.len, self.is_mapped) = (words * WORD, words * WORD, false);
        self.used[..words].copy_from_slice(sector.used);
        self.slots[..words * WORD].copy_from_slice(sector.slots.as_flattened());
        let sight = self.sight;
        let is_read = sight.in_use.unusual | sight.in_use.limits != 0 || !sight.links.is_empty();
        match self.marked.get_mut(..words) {
            Some(marked) if is_read => with_lanes!(sight.machine, |simd| {
                for (marked, slots) in marked.iter_mut().zip(sector.slots) {
                    let marks = gather_marks(sight, slots);
                    for (lanes, mark) in marked.iter_mut().zip(MARKS) {
                        *lanes = simd.flagged(&marks, mark.bits());
                    }
                }
            }),
            marked => marked.unwrap_or_default().fill([0; MARKS.len()]),
        }
    }

    /// Keeps the lanes that it has for several observers.
    pub fn share(&mut self) {
        self.shared = self.len;
    }

    /// Moves a candidate from a private lane to the one that the sector has given it, which is no later.
    pub fn adopt(&mut self, from: usize, to: usize) {
        set_bit(self.used, from, false);
        self.place(to, self.slots[from]);
    }

    /// Keeps the first `words` for several observers, once the sector has adopted every private lane.
    pub fn share_words(&mut self, words: usize) {
        (self.shared, self.len) = (words * WORD, words * WORD);
    }

    /// Drops the private lanes, and forgets all that the last observer saw.
    #[inline]
    pub fn begin(&mut self) {
        self.len = self.shared;
        if !self.len.is_multiple_of(WORD) {
            self.used[self.len / WORD] &= low_bits(self.len % WORD);
        }
        self.dwelt.planes = 0;
        (0..self.words()).for_each(|word| self.clear_word(word));
    }

    #[inline(always)]
    fn clear_word(&mut self, word: usize) {
        (self.saw[word], self.sees[word]) = (0, 0);
        if self.sight.has_rules {
            (self.aside[word], self.lingers[word], self.noted[word], self.in_view[word]) = (0, 0, 0, 0);
        }
    }

    /// The lane of an entity. It gets a private one if it has none.
    #[inline(always)]
    pub fn lane(&mut self, slot: u32) -> usize {
        if !self.is_mapped {
            self.map();
        }
        let lane = self.lane_of[slot as usize] as usize;
        if lane < self.len && self.slots[lane] == slot && has_bit(self.used, lane) {
            lane
        } else {
            self.add(slot)
        }
    }

    #[inline(never)]
    fn map(&mut self) {
        self.is_mapped = true;
        for (word, (slots, &used)) in self.slots[..self.shared].chunks_exact(WORD).zip(&*self.used).enumerate() {
            let mut note = |bit: usize| self.lane_of[slots[bit] as usize] = (word * WORD + bit) as u32;
            if used == u64::MAX { (0..WORD).for_each(&mut note) } else { Bits(used).for_each(note) }
        }
    }

    #[inline]
    fn add(&mut self, slot: u32) -> usize {
        let (lane, word) = (self.len, self.len / WORD);
        if lane.is_multiple_of(WORD) {
            self.used[word] = 0;
            self.clear_word(word);
            self.dwelt.keep_in_word(word, 0);
        }
        self.len += 1;
        self.place(lane, slot);
        lane
    }

    #[inline(always)]
    fn place(&mut self, lane: usize, slot: u32) {
        (self.slots[lane], self.lane_of[slot as usize]) = (slot, lane as u32);
        set_bit(self.used, lane, true);
        if let Some(marked) = self.marked.get_mut(lane / WORD) {
            for (lanes, mark) in marked.iter_mut().zip(MARKS) {
                set_bit(core::slice::from_mut(lanes), lane % WORD, self.sight.entities.has(slot, mark));
            }
        }
    }

    /// The slots of one word, as far as there is room for it.
    #[inline(always)]
    pub fn slots_of(&self, word: usize) -> &[u32] {
        &self.slots[word * WORD..]
    }

    /// Empty unless the lane is noted.
    #[inline(always)]
    pub fn state(&self, lane: usize) -> PairState {
        if has_bit(self.noted, lane) { self.states[lane] } else { PairState::empty() }
    }

    #[inline(always)]
    pub fn note(&mut self, lane: usize, state: PairState) {
        self.states[lane] = state;
        set_bit(self.noted, lane, !state.is_empty());
    }
}

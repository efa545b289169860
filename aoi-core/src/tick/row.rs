//! One observer's rows in scratch, while the steps of the pipeline work on them.

use core::ops::Range;

use super::counters::Counters;
use super::rank::Ranked;
use crate::kernel::{Bits, Lanes, WORD, all_if, has_bit, set_bit, with_lanes};
use crate::sectors::SectorView;
use crate::sight::{Sight, Zones, gather_marks};
use crate::tables::{Marks, PairState};

/// For one word, the lanes that have each of [`MARKS`].
pub(super) type Marked = [u64; MARKS.len()];

/// The marks that steps ask about, and the place of each in a [`Marked`].
const MARKS: [Marks; 5] = [
    Marks::CHANGED,
    Marks::REDEFINED,
    Marks::UNUSUAL,
    Marks::TIED.union(Marks::PARENT),
    Marks::CHILD,
];
pub(super) const CHANGED: usize = 0;
pub(super) const REDEFINED: usize = 1;
pub(super) const UNUSUAL: usize = 2;
/// It has ties or children.
pub(super) const LINKED: usize = 3;
pub(super) const CHILD: usize = 4;

/// Stands in a free lane, so that no slot is found there.
const NOBODY: u32 = u32::MAX;

pub(super) struct Row<'a> {
    pub sight: &'a Sight<'a>,
    /// By lane. The first `shared` lanes serve several observers, and the rest up to `len` are private.
    pub slots: &'a mut [u32],
    pub shared: usize,
    len: usize,
    /// Which of a sector's lanes have a candidate.
    used: &'a mut [u64],
    /// By slot. An entry counts only if its lane has that slot, so it is never cleared.
    lane_of: &'a mut [u32],
    /// The shared lanes are those of a sector.
    pub is_loaded: bool,
    /// `lane_of` has the shared lanes.
    is_mapped: bool,

    /// The targets that were visible at the last tick, and those that are at this one.
    pub saw: &'a mut [u64],
    pub sees: &'a mut [u64],
    /// For any step to use while it runs.
    pub spare: &'a mut [u64],

    /// Whether the rows below mean anything for this observer. Without rules they are empty.
    pub has_rules: bool,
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
        let (zones, used, saw, sees, spare) =
            (take(2).as_chunks_mut().0, take(1), take(1), take(1), take(1));
        let one = usize::from(sight.has_rules);
        let (aside, lingers, noted, in_view) = (take(one), take(one), take(one), take(one));
        let marked = take(one * MARKS.len()).as_chunks_mut().0;
        let dwelt = Counters::new(take(one * Counters::MOST_PLANES), words);
        let row = Self {
            sight,
            slots,
            shared: 0,
            len: 0,
            used,
            lane_of,
            is_loaded: false,
            is_mapped: true,
            saw,
            sees,
            spare,
            has_rules: false,
            marked,
            aside,
            lingers,
            noted,
            in_view,
            states,
            dwelt,
            ranked,
        };
        (row, zones)
    }

    #[inline(always)]
    pub fn words(&self) -> usize {
        self.len.div_ceil(WORD)
    }

    /// Starts with no lanes.
    pub fn clear(&mut self) {
        (self.shared, self.len, self.is_loaded, self.is_mapped) = (0, 0, false, true);
    }

    /// Takes the lanes of a sector, unless it has them since it was cleared. Returns their marks.
    #[inline(always)]
    pub fn load(&mut self, sector: SectorView<'_>) -> &[Marked] {
        if !self.is_loaded {
            self.copy_lanes(sector);
        }
        self.marked
    }

    fn copy_lanes(&mut self, sector: SectorView<'_>) {
        let words = sector.used.len();
        (self.shared, self.len, self.is_loaded, self.is_mapped) =
            (words * WORD, words * WORD, true, false);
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
        let slot = core::mem::replace(&mut self.slots[from], NOBODY);
        (self.slots[to], self.lane_of[slot as usize]) = (slot, to as u32);
        self.mark(to);
    }

    /// Keeps the first `words` for several observers, once the sector has adopted every private lane.
    pub fn share_words(&mut self, words: usize) {
        self.slots[self.len.min(words * WORD)..words * WORD].fill(NOBODY);
        (self.shared, self.len) = (words * WORD, words * WORD);
    }

    /// Drops the private lanes, and forgets all that the last observer saw.
    #[inline]
    pub fn begin(&mut self, has_rules: bool) {
        (self.len, self.has_rules, self.dwelt.planes) = (self.shared, has_rules, 0);
        (0..self.words()).for_each(|word| self.clear_word(word));
    }

    #[inline(always)]
    fn clear_word(&mut self, word: usize) {
        (self.saw[word], self.sees[word]) = (0, 0);
        if self.has_rules {
            (self.aside[word], self.lingers[word], self.noted[word], self.in_view[word]) =
                (0, 0, 0, 0);
        }
    }

    /// The lanes that are private.
    pub fn private(&self) -> Range<usize> {
        self.shared..self.len
    }

    /// The lane of an entity. It gets a private one if it has none.
    #[inline(always)]
    pub fn lane(&mut self, slot: u32) -> usize {
        self.map();
        let mut len = self.len;
        let lane = find_or_add(self.slots, self.lane_of, &mut len, slot);
        self.extend_to(len);
        lane
    }

    /// Adds to `into`, which goes by its own lanes, one word of rows that go by `slots`.
    #[inline(always)]
    pub fn carry<const N: usize>(&mut self, slots: &[u32], bits: [u64; N], into: &mut [[u64; N]]) {
        self.map();
        if let Some(next) = into.get_mut(self.words()) {
            *next = [0; N];
        }
        let (own, lane_of, mut len) = (&mut *self.slots, &mut *self.lane_of, self.len);
        for bit in Bits(bits.iter().fold(0, |any, bits| any | bits)) {
            let lane = find_or_add(own, lane_of, &mut len, slots[bit]);
            let (from, to) = (1 << bit, 1 << (lane % WORD));
            for (lanes, bits) in into[lane / WORD].iter_mut().zip(&bits) {
                *lanes |= to & all_if(N == 1 || bits & from != 0);
            }
        }
        self.extend_to(len);
    }

    /// Takes an entity out of `zones`.
    pub fn leave_out(&mut self, slot: u32, zones: &mut [Zones]) {
        self.map();
        if let Some(lane) = find(&self.slots[..self.len], self.lane_of, slot) {
            zones[lane / WORD].iter_mut().for_each(|lanes| *lanes &= !(1 << (lane % WORD)));
        }
    }

    #[inline(always)]
    fn map(&mut self) {
        if !self.is_mapped {
            self.is_mapped = true;
            map(&mut self.slots[..self.shared], self.used, self.lane_of);
        }
    }

    /// Takes in up to a word of new private lanes.
    #[inline(always)]
    fn extend_to(&mut self, len: usize) {
        if len > self.len {
            let (word, first) = (self.words(), core::mem::replace(&mut self.len, len));
            if word < self.words() {
                self.clear_word(word);
                self.dwelt.keep_in_word(word, 0);
            }
            (first..if self.marked.is_empty() { 0 } else { len }).for_each(|lane| self.mark(lane));
        }
    }

    fn mark(&mut self, lane: usize) {
        let slot = self.slots[lane];
        for (lanes, mark) in self.marked[lane / WORD].iter_mut().zip(MARKS) {
            set_bit(core::slice::from_mut(lanes), lane % WORD, self.sight.entities.has(slot, mark));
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

#[inline(never)]
fn map(slots: &mut [u32], used: &[u64], lane_of: &mut [u32]) {
    for (word, (slots, &used)) in slots.as_chunks_mut::<WORD>().0.iter_mut().zip(used).enumerate() {
        Bits(!used).for_each(|bit| slots[bit] = NOBODY);
        Bits(used).for_each(|bit| lane_of[slots[bit] as usize] = (word * WORD + bit) as u32);
    }
}

#[inline(always)]
fn find(slots: &[u32], lane_of: &[u32], slot: u32) -> Option<usize> {
    Some(lane_of[slot as usize] as usize).filter(|&lane| slots.get(lane) == Some(&slot))
}

/// The first `len` of `slots` are in use.
#[inline(always)]
fn find_or_add(slots: &mut [u32], lane_of: &mut [u32], len: &mut usize, slot: u32) -> usize {
    find(&slots[..*len], lane_of, slot).unwrap_or_else(|| {
        (slots[*len], lane_of[slot as usize]) = (slot, *len as u32);
        core::mem::replace(len, *len + 1)
    })
}

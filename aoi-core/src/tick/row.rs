//! One observer's row in scratch, while the steps of the pipeline work on it.

use core::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::rank::Ranked;
use super::timers::{LEAST_DEPTH, Notes};
use crate::kernel::{Bits, Lanes, WORD, all_if, set_bit, with_lanes};
use crate::sectors::SectorView;
use crate::sight::{Sight, Zones, gather_marks, leave_out};
use crate::storage::Zero;
use crate::tables::{Marks, PairState};

/// For one word, the lanes that have each of the [`Marks`] that steps ask about.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Marked {
    pub changed: u64,
    pub redefined: u64,
    pub unusual: u64,
    /// It has ties or children.
    pub linked: u64,
    pub child: u64,
}

impl Marked {
    /// `lanes_with` gives the lanes that have any of some marks.
    #[inline(always)]
    fn new(lanes_with: impl Fn(Marks) -> u64) -> Self {
        Self {
            changed: lanes_with(Marks::CHANGED),
            redefined: lanes_with(Marks::REDEFINED),
            unusual: lanes_with(Marks::UNUSUAL),
            linked: lanes_with(Marks::TIED | Marks::PARENT),
            child: lanes_with(Marks::CHILD),
        }
    }
}

/// The rows of bits that a [`Row`] needs: without rules, and with them.
pub(super) const BIT_ROWS: [usize; 2] = [6, 6 + (size_of::<Marked>() + size_of::<Notes>()) / 8];

/// Stands in a free lane, so that no slot is found there.
const NOBODY: u32 = u32::MAX;

pub(super) struct Row<'a> {
    pub sight: &'a Sight<'a>,
    /// By lane. The first `shared` lanes serve several observers, and the rest up to `len` are private.
    pub slots: &'a mut [u32],
    pub shared: usize,
    pub len: usize,
    /// Which of a sector's lanes had a candidate when its visit began.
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

    /// Whether `notes` mean anything for this observer. Without rules, all that is below is empty.
    pub has_rules: bool,
    pub marked: &'a mut [Marked],
    pub notes: &'a mut [Notes],
    /// The planes of ticks in use. The others are zero.
    pub depth: usize,
    pub ranked: &'a mut [Ranked],
    pub keys: &'a mut [u32],
}

impl<'a> Row<'a> {
    /// Cuts its rows from `bits`. It also returns a row of zones, for eyes that have no others.
    pub fn new(
        sight: &'a Sight<'a>,
        [slots, lane_of, keys]: [&'a mut [u32]; 3],
        mut bits: &'a mut [u64],
        ranked: &'a mut [Ranked],
    ) -> (Self, &'a mut [Zones]) {
        let words = slots.len().div_ceil(WORD);
        let mut take = |rows: usize| bits.split_off_mut(..rows * words).unwrap_or_default();
        let (zones, used, saw, sees, spare) =
            (take(2).as_chunks_mut().0, take(1), take(1), take(1), take(1));
        let mut take = |bytes: usize| take(usize::from(sight.has_rules) * bytes / 8);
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
            marked: bytemuck::cast_slice_mut(take(size_of::<Marked>())),
            notes: bytemuck::cast_slice_mut(take(size_of::<Notes>())),
            depth: 0,
            ranked,
            keys,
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

    /// Starts the visit of a sector, before that frees the lanes of its leavers. Rows still have those.
    #[inline(always)]
    pub fn visit(&mut self, sector: SectorView<'_>) {
        self.clear();
        self.used[..sector.used.len()].copy_from_slice(sector.used);
    }

    /// Takes the lanes of the sector that it visits, unless it has them. Returns their marks.
    #[inline(always)]
    pub fn load(&mut self, sector: SectorView<'_>) -> &[Marked] {
        if !self.is_loaded {
            self.copy_lanes(sector.slots);
        }
        self.marked
    }

    fn copy_lanes(&mut self, slots: &[[u32; WORD]]) {
        let (sight, lanes) = (self.sight, slots.as_flattened());
        (self.shared, self.len, self.is_loaded, self.is_mapped) =
            (lanes.len(), lanes.len(), true, false);
        self.slots[..lanes.len()].copy_from_slice(lanes);
        match self.marked.get_mut(..slots.len()) {
            Some(marked) if reads_marks(sight) => {
                with_lanes!(sight.machine, |simd| {
                    for (marked, slots) in marked.iter_mut().zip(slots) {
                        let marks = gather_marks(sight, slots);
                        *marked = Marked::new(
                            #[inline(always)]
                            |wanted| simd.flagged(&marks, wanted.bits()),
                        );
                    }
                })
            }
            marked => marked.unwrap_or_default().fill(Marked::ZERO),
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

    /// Drops the private lanes. The others hold anything until they are recalled.
    #[inline(always)]
    pub fn begin(&mut self, has_rules: bool) {
        (self.len, self.has_rules, self.depth) = (self.shared, has_rules, LEAST_DEPTH);
    }

    #[inline(always)]
    pub fn clear_word(&mut self, word: usize) {
        (self.saw[word], self.sees[word]) = (0, 0);
        if self.has_rules {
            self.notes[word] = Notes::ZERO;
        }
    }

    /// The lanes that are private.
    pub fn private(&self) -> Range<usize> {
        self.shared..self.len
    }

    /// The lane of an entity. It gets a private one if it has none.
    #[inline(always)]
    pub fn lane(&mut self, slot: u32) -> usize {
        self.find(slot).unwrap_or_else(|| {
            let lane = self.len;
            (self.slots[lane], self.lane_of[slot as usize]) = (slot, lane as u32);
            self.extend_to(lane + 1);
            lane
        })
    }

    #[inline(always)]
    fn find(&mut self, slot: u32) -> Option<usize> {
        self.map();
        let lane = self.lane_of[slot as usize] as usize;
        (self.slots[..self.len].get(lane) == Some(&slot)).then_some(lane)
    }

    /// Adds to `into`, which goes by its own lanes, one word of rows that go by `slots`.
    #[inline(always)]
    pub fn carry<const N: usize>(&mut self, slots: &[u32], bits: [u64; N], into: &mut [[u64; N]]) {
        self.map();
        if let Some(next) = into.get_mut(self.words()) {
            *next = [0; N];
        }
        let (own, lane_of, mut len) = (&mut *self.slots, &mut *self.lane_of, self.len);
        // Which have a lane is hard to predict, so the others are added afterwards.
        let mut missing = bits.iter().fold(0, |any, bits| any | bits);
        for (bit, from) in Bits(if len > 0 { missing } else { 0 }).with_masks() {
            let lane = lane_of[slots[bit] as usize] as usize;
            let found = from & all_if((lane < len) & (own[lane] == slots[bit]));
            add_lane(into, lane, bits, found);
            missing ^= found;
        }
        for (bit, from) in Bits(missing).with_masks() {
            (own[len], lane_of[slots[bit] as usize]) = (slots[bit], len as u32);
            add_lane(into, len, bits, from);
            len += 1;
        }
        self.extend_to(len);
    }

    /// Takes an entity out of `zones`, and returns its lane.
    pub fn leave_out(&mut self, slot: u32, zones: &mut [Zones]) -> Option<usize> {
        let lane = self.find(slot)?;
        leave_out(&mut zones[lane / WORD], 1 << (lane % WORD));
        Some(lane)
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
                self.marked.get_mut(word).into_iter().for_each(|marked| *marked = Marked::ZERO);
            }
            (first..if reads_marks(self.sight) { len } else { 0 }).for_each(|lane| self.mark(lane));
        }
    }

    fn mark(&mut self, lane: usize) {
        let own = Marked::new(|wanted| self.sight.entities.has(self.slots[lane], wanted).into());
        let marked: &mut [u64; 5] = bytemuck::cast_mut(&mut self.marked[lane / WORD]);
        for (lanes, own) in marked.iter_mut().zip(bytemuck::cast::<_, [u64; 5]>(own)) {
            set_bit(core::slice::from_mut(lanes), lane % WORD, own != 0);
        }
    }

    /// The slots of one word, as far as there is room for it.
    #[inline(always)]
    pub fn slots_of(&self, word: usize) -> &[u32] {
        &self.slots[word * WORD..]
    }

    /// The state of a lane, less `VISIBLE`.
    #[inline(always)]
    pub fn state(&mut self, lane: usize) -> PairState {
        let stack = &self.notes[lane / WORD].stack()[..PairState::FLAGS + self.depth];
        PairState::in_stack(stack, lane % WORD) - PairState::VISIBLE
    }

    /// Adds to the state of a lane.
    #[inline(always)]
    pub fn note(&mut self, lane: usize, state: PairState) {
        self.depth = self.depth.max((u16::BITS - state.ticks().leading_zeros()) as usize);
        state.add_to(self.notes[lane / WORD].stack(), lane % WORD);
    }
}

/// In any other world, no step asks about a mark that a target could have.
#[inline(always)]
fn reads_marks(sight: &Sight<'_>) -> bool {
    sight.has_gates() || sight.in_use.timers > 0
}

/// Sets `lane` in each of the rows for which `bits` has the bit of `mask`.
#[inline(always)]
fn add_lane<const N: usize>(rows: &mut [[u64; N]], lane: usize, bits: [u64; N], mask: u64) {
    let (rows, to) = (&mut rows[lane / WORD], 1 << (lane % WORD));
    for row in 0..N {
        rows[row] |= to & all_if(bits[row] & mask != 0);
    }
}

#[inline(never)]
fn map(slots: &mut [u32], used: &[u64], lane_of: &mut [u32]) {
    for (word, (slots, &used)) in slots.as_chunks_mut::<WORD>().0.iter_mut().zip(used).enumerate() {
        Bits(!used).for_each(|bit| slots[bit] = NOBODY);
        Bits(used).for_each(|bit| lane_of[slots[bit] as usize] = (word * WORD + bit) as u32);
    }
}

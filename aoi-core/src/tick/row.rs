//! One observer's row in scratch, where any target can get a lane.

use core::marker::PhantomData;
use core::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::rank::Ranked;
use super::sheet::{Notes, Sheet};
use crate::kernel::{Bits, Lanes, WORD, all_if, has_bit, lanes_of, set_bit, with_lanes};
use crate::sectors::{Planes, Seat, SectorView, plane};
use crate::sight::{Candidates, Sight, Viewer, Zones, gather_marks, leave_out};
use crate::storage::{Storage, Zero};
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

/// The rows of bits that a [`Row`] needs: without rules, and with them. [`NOTE_ROWS`] come on top of those.
pub(super) const BIT_ROWS: [usize; 2] = [6, 6 + size_of::<Marked>() / 8 + plane::MOST];
/// The rows of [`Notes`], which are as long as a sheet can be.
pub(super) const NOTE_ROWS: usize = 5;

/// Stands in a free lane, so that no slot is found there.
const NOBODY: u32 = u32::MAX;

pub(super) struct Row<'a, S> {
    pub sight: &'a Sight<'a>,
    /// By lane. The first `shared` lanes serve several observers, and the rest up to `len` are private.
    pub slots: &'a mut [u32],
    shared: usize,
    pub len: usize,
    /// Which of a sector's lanes had a candidate when they were loaded.
    used: &'a mut [u64],
    /// By slot. An entry counts only if its lane has that slot, so it is never cleared.
    lane_of: &'a mut [u32],
    /// The shared lanes are those of a sector.
    pub is_loaded: bool,
    /// `lane_of` has the shared lanes.
    is_mapped: bool,

    pub zones: &'a mut [Zones],
    /// Only the first, unless the observer counts ticks.
    pub planes: Planes<&'a mut [u64]>,
    /// The targets that were visible at the last tick, once the band has been applied.
    pub saw: &'a mut [u64],
    /// For any step to use while it runs.
    pub spare: &'a mut [u64],

    /// Without rules, this and all that is below it is empty.
    pub marked: &'a mut [Marked],
    /// The targets that are visible whatever their place: always, or as children.
    pub aside: &'a mut [u64],
    pub notes: Notes<'a>,
    storage: PhantomData<S>,
}

impl<'a, S: Storage> Row<'a, S> {
    /// Cuts its rows from `bits`. No sheet has more words than the row, or than `batch`.
    pub fn new(
        sight: &'a Sight<'a>,
        [slots, lane_of, keys]: [&'a mut [u32]; 3],
        mut bits: &'a mut [u64],
        ranked: &'a mut [Ranked],
        batch: usize,
    ) -> Self {
        let words = slots.len().div_ceil(WORD);
        let (ruled, noted) =
            if S::HAS_RULES && sight.has_rules { (words, words.max(batch)) } else { (0, 0) };
        let mut take = |len: usize| bits.split_off_mut(..len).unwrap_or_default();
        Self {
            sight,
            slots,
            shared: 0,
            len: 0,
            used: take(words),
            lane_of,
            is_loaded: false,
            is_mapped: true,
            zones: take(2 * words).as_chunks_mut().0,
            planes: Planes {
                words: take(words + (plane::MOST - 1) * ruled),
                stride: words,
                count: 1,
            },
            saw: take(words),
            spare: take(words),
            marked: bytemuck::cast_slice_mut(take(ruled * size_of::<Marked>() / 8)),
            aside: take(ruled),
            notes: Notes {
                barred: take(noted),
                lingered: take(noted),
                in_view: take(noted),
                waiting: take(noted),
                noted: take(noted),
                ranked,
                keys,
            },
            storage: PhantomData,
        }
    }

    #[inline(always)]
    pub fn words(&self) -> usize {
        self.len.div_ceil(WORD)
    }

    /// Starts with no lanes.
    pub fn clear(&mut self) {
        (self.shared, self.len, self.is_loaded, self.is_mapped) = (0, 0, false, true);
    }

    /// Takes the lanes of a sector, unless it has had them since it was cleared. Returns their marks.
    #[inline(always)]
    pub fn load(&mut self, sector: SectorView<'_>) -> &[Marked] {
        if !self.is_loaded {
            self.copy_lanes(sector);
        }
        self.marked
    }

    fn copy_lanes(&mut self, SectorView { slots, used, .. }: SectorView<'_>) {
        let (sight, lanes) = (self.sight, slots.as_flattened());
        (self.shared, self.len, self.is_loaded, self.is_mapped) =
            (lanes.len(), lanes.len(), true, false);
        self.slots[..lanes.len()].copy_from_slice(lanes);
        self.used[..used.len()].copy_from_slice(used);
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

    /// Makes the lanes that it has outlast [`begin`](Self::begin). Those of a sector do anyway.
    pub fn share(&mut self) {
        if !(S::HAS_SPARE && self.is_loaded) {
            self.shared = self.len;
        }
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

    /// Drops the private lanes, and empties the planes. It has more than one if it `is_timed`.
    #[inline(always)]
    pub fn begin(&mut self, is_timed: bool) {
        (self.len, self.planes.count) = (self.shared, 0);
        self.grow_planes(if is_timed { plane::LEAST } else { 1 });
        if S::HAS_RULES {
            let words = self.words();
            self.aside.iter_mut().take(words).for_each(|lanes| *lanes = 0);
        }
    }

    /// Adds empty planes, until it has this many.
    #[inline(always)]
    pub fn grow_planes(&mut self, count: usize) {
        let words = self.words();
        while self.planes.count < count {
            self.planes.get_mut(self.planes.count)[..words].fill(0);
            self.planes.count += 1;
        }
    }

    /// The planes that hold its states, and an empty one into which their counts can grow.
    pub fn planes_needed(&self) -> usize {
        let is_used =
            |&plane: &usize| self.planes.get(plane)[..self.words()].iter().any(|&it| it != 0);
        let highest = (plane::LEAST - 1..self.planes.count).rfind(is_used);
        highest.map_or(self.planes.count.min(plane::LEAST), |it| (it + 2).min(plane::MOST))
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
            if lane.is_multiple_of(WORD) {
                self.clear_word(lane / WORD);
            }
            self.mark_up_to(lane + 1);
            lane
        })
    }

    #[inline(always)]
    pub fn find(&mut self, slot: u32) -> Option<usize> {
        self.map();
        let lane = self.lane_of[slot as usize] as usize;
        (self.slots[..self.len].get(lane) == Some(&slot)).then_some(lane)
    }

    /// Makes the `visible` ones among a word of `slots` visible.
    #[inline(always)]
    pub fn carry_visible(&mut self, slots: &[u32], visible: u64) {
        let len = self.make_way();
        let into = self.planes.words.as_chunks_mut().0;
        let len = carry([self.slots, self.lane_of], len, slots, [visible], into);
        self.mark_up_to(len);
    }

    /// Adds the `zones` of a word of `slots` to its own.
    #[inline]
    pub fn carry_zones(&mut self, slots: &[u32], zones: Zones) {
        let len = self.make_way();
        let len = carry([self.slots, self.lane_of], len, slots, zones, self.zones);
        self.mark_up_to(len);
    }

    /// Prepares for up to a word of new private lanes, and returns the first.
    #[inline(always)]
    fn make_way(&mut self) -> usize {
        self.map();
        if self.words() < self.saw.len() {
            self.clear_word(self.words());
        }
        self.len
    }

    /// Takes in new private lanes.
    #[inline(always)]
    fn mark_up_to(&mut self, len: usize) {
        let new = core::mem::replace(&mut self.len, len)..len;
        if S::HAS_RULES && reads_marks(self.sight) {
            new.for_each(|lane| self.mark(lane));
        }
    }

    /// Takes an entity out of its zones.
    pub fn leave_out(&mut self, slot: u32) {
        if let Some(lane) = self.find(slot) {
            leave_out(&mut self.zones[lane / WORD], 1 << (lane % WORD));
        }
    }

    #[inline(always)]
    fn map(&mut self) {
        if S::HAS_SPARE && !self.is_mapped {
            self.is_mapped = true;
            map(&mut self.slots[..self.shared], self.used, self.lane_of);
        }
    }

    /// Empties a word that private lanes are about to take.
    #[inline(always)]
    fn clear_word(&mut self, word: usize) {
        (self.zones[word], self.saw[word], self.planes.words[word]) = ([0; 2], 0, 0);
        (1..self.planes.count).for_each(|plane| self.planes.get_mut(plane)[word] = 0);
        if S::HAS_RULES && self.sight.has_rules {
            let Notes { barred, lingered, in_view, noted, .. } = &mut self.notes;
            for row in [barred, lingered, in_view, noted, &mut self.aside] {
                row[word] = 0;
            }
            self.marked[word] = Marked::ZERO;
        }
    }

    fn mark(&mut self, lane: usize) {
        let own = Marked::new(|wanted| self.sight.entities.has(self.slots[lane], wanted).into());
        let marked: &mut [u64; 5] = bytemuck::cast_mut(&mut self.marked[lane / WORD]);
        for (lanes, own) in marked.iter_mut().zip(bytemuck::cast::<_, [u64; 5]>(own)) {
            set_bit(core::slice::from_mut(lanes), lane % WORD, own != 0);
        }
    }

    #[inline(always)]
    pub fn aside_in(&self, word: usize) -> u64 {
        self.aside.get(word).filter(|_| S::HAS_RULES).map_or(0, |&lanes| lanes)
    }

    /// Returns the target's lane.
    pub fn set_aside(&mut self, target: u32) -> usize {
        let lane = self.lane(target);
        set_bit(self.aside, lane, true);
        lane
    }

    /// Adds the children that it sees with redefined roots. If `is_all`, it adds those of every root and its
    /// own. They linger with their root, and count toward no cap.
    pub fn add_children(&mut self, viewer: &Viewer<'_>, is_all: bool) {
        let add_below = |row: &mut Self, root: u32, state: PairState| {
            viewer.for_each_seen_with(root, |child| {
                let lane = row.set_aside(child);
                if state.contains(PairState::LINGERING) {
                    let ticks = plane::TICKS..row.planes.count;
                    ticks.for_each(|plane| set_bit(row.planes.get_mut(plane), lane, false));
                    set_bit(row.notes.lingered, lane, true);
                }
                row.planes.add(lane, state);
            });
        };
        for word in 0..self.words() {
            let Marked { linked, child, redefined, .. } = self.marked[word];
            for lane in lanes_of(
                word,
                self.planes.words[word] & linked & !child & (redefined | all_if(is_all)),
            ) {
                let (own, mut state) = (self.planes.state(lane), PairState::VISIBLE);
                if own.contains(PairState::LINGERING) {
                    let ticks = if has_bit(self.notes.lingered, lane) { own.ticks() } else { 0 };
                    state |= PairState::LINGERING.with_ticks(ticks);
                }
                add_below(self, self.slots[lane], state);
            }
        }
        if is_all {
            add_below(self, viewer.slot, PairState::VISIBLE);
        }
    }

    /// The row as the pipeline takes it.
    pub fn sheet<'s>(
        &'s mut self,
        seat: &'s mut Seat,
        candidates: &'s Candidates<'s>,
    ) -> Sheet<'s, 'a> {
        let words = self.words();
        Sheet {
            sight: self.sight,
            seats: core::slice::from_mut(seat),
            slots: self.slots,
            marked: self.marked,
            candidates,
            words,
            width: words,
            planes: self.planes.from(0),
            saw: &self.saw[..words],
            has_seen: None,
            notes: &mut self.notes,
        }
    }
}

/// In any other world, no step asks about a mark that a target could have.
#[inline(always)]
fn reads_marks(sight: &Sight<'_>) -> bool {
    sight.has_gates() || sight.in_use.timers > 0
}

/// Adds to `into`, which goes by the first `len` of `own`, one word of rows that go by `slots`. Returns the new length.
#[inline(always)]
fn carry<const N: usize>(
    [own, lane_of]: [&mut [u32]; 2],
    mut len: usize,
    slots: &[u32],
    bits: [u64; N],
    into: &mut [[u64; N]],
) -> usize {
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
    len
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

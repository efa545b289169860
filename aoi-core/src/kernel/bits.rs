//! Rows of bits, and lists of the slots that their set bits stand for.

use super::Lanes;

/// The lanes in one word of a row.
pub(crate) const WORD: usize = 64;

/// The numbers of a word's set bits, ascending.
#[derive(Clone, Copy)]
pub(crate) struct Bits(pub u64);

impl Bits {
    /// Each number with a word that has that bit alone. A small processor is slow to shift a whole word.
    #[inline(always)]
    pub fn with_masks(self) -> WithMasks {
        WithMasks(self)
    }
}

pub(crate) struct WithMasks(Bits);

impl Iterator for WithMasks {
    type Item = (usize, u64);

    #[inline(always)]
    fn next(&mut self) -> Option<(usize, u64)> {
        let lowest = self.0.0 & self.0.0.wrapping_neg();
        Some((self.0.next()?, lowest))
    }
}

impl Iterator for Bits {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let bit = (self.0 != 0).then(|| self.0.trailing_zeros() as usize)?;
        self.0 &= self.0 - 1;
        Some(bit % WORD)
    }
}

/// The lanes of `bits`, which is word number `word` of a row.
#[inline(always)]
pub(crate) fn lanes_of(word: usize, bits: u64) -> impl Iterator<Item = usize> {
    Bits(bits).map(move |bit| word * WORD + bit)
}

/// Writes the `value` of each set bit to the front of `out`, and anything to the rest. Returns how
/// many there are. It goes four at a time, since the end of a short loop is hard to predict.
#[inline(always)]
pub(crate) fn list_bits(bits: u64, out: &mut [u32; WORD], value: impl Fn(usize) -> u32) -> usize {
    let mut rest = bits;
    for four in out.as_chunks_mut::<4>().0 {
        for out in four {
            *out = value(rest.trailing_zeros() as usize % WORD);
            rest &= rest.wrapping_sub(1);
        }
        if rest == 0 {
            break;
        }
    }
    bits.count_ones() as usize
}

/// Every lane if `holds`, and otherwise none.
#[inline(always)]
pub(crate) fn all_if(holds: bool) -> u64 {
    if holds { u64::MAX } else { 0 }
}

/// A word whose lowest `count` bits are set.
#[inline(always)]
pub(crate) fn low_bits(count: usize) -> u64 {
    if count < WORD { (1 << count) - 1 } else { u64::MAX }
}

#[inline(always)]
pub(crate) fn has_bit(row: &[u64], lane: usize) -> bool {
    row.get(lane / WORD).is_some_and(|word| word >> (lane % WORD) & 1 != 0)
}

#[inline(always)]
pub(crate) fn set_bit(row: &mut [u64], lane: usize, value: bool) {
    let word = &mut row[lane / WORD];
    *word = *word & !(1 << (lane % WORD)) | u64::from(value) << (lane % WORD);
}

#[inline(always)]
pub(crate) fn count_bits(row: &[u64]) -> usize {
    row.iter().map(|word| word.count_ones() as usize).sum()
}

/// A list of slots in borrowed room, which its user makes sure is enough.
pub(crate) struct Slots<'a> {
    pub room: &'a mut [u32],
    pub len: usize,
}

impl<'a> Slots<'a> {
    #[inline(always)]
    pub fn new(room: &'a mut [u32]) -> Self {
        Self { room, len: 0 }
    }

    /// A copy to work on. Its new length is not passed back.
    #[inline(always)]
    pub fn reborrow(&mut self) -> Slots<'_> {
        Slots { room: self.room, len: self.len }
    }

    #[inline(always)]
    pub fn push(&mut self, slot: u32) {
        self.room[self.len] = slot;
        self.len += 1;
    }

    /// Adds those of the first 64 `slots` whose bits are set in `chosen`.
    #[inline(always)]
    pub fn push_chosen<L: Lanes>(&mut self, simd: L, slots: &[u32], chosen: u64) {
        match (slots.first_chunk(), self.room[self.len..].first_chunk_mut()) {
            (Some(slots), Some(out)) => self.len += simd.select(slots, chosen, out),
            _ => Bits(chosen).for_each(|bit| self.push(slots[bit])),
        }
    }

    /// Adds the numbers of the set bits of `chosen`, counted from `first`.
    #[inline(always)]
    pub fn push_numbers<L: Lanes>(&mut self, simd: L, first: usize, chosen: u64) {
        self.push_chosen(
            simd,
            &core::array::from_fn::<u32, WORD, _>(|bit| (first + bit) as u32),
            chosen,
        );
    }

    #[inline(always)]
    pub fn as_slice(&self) -> &[u32] {
        &self.room[..self.len]
    }
}

//! Room for the work on one observer.

use super::Ranked;
use crate::kernel::Lanes;
use crate::tables::Source;

/// A list of slots that cannot overflow, since it has room for every slot and repeats none.
pub(crate) struct Slots<'a> {
    pub room: &'a mut [u32],
    pub len: usize,
}

impl<'a> Slots<'a> {
    pub fn new(room: &'a mut [u32]) -> Self {
        Self { room, len: 0 }
    }

    #[inline(always)]
    pub fn push(&mut self, slot: u32) {
        self.room[self.len] = slot;
        self.len += 1;
    }

    #[inline(always)]
    pub fn append(&mut self, slots: &[u32]) {
        self.room[self.len..][..slots.len()].copy_from_slice(slots);
        self.len += slots.len();
    }

    /// The vector at `start`, also as an array, with `filler` in the lanes that are not `live`.
    #[inline(always)]
    pub fn lanes<L: Lanes>(
        &self,
        like: L,
        start: usize,
        live: L::Mask,
        filler: u32,
    ) -> ([u32; 8], L::Words) {
        let (mut slots, rest) = ([0; 8], &self.room[start..]);
        let words = like.words(if rest.len() >= L::WIDTH {
            rest
        } else {
            slots[..rest.len()].copy_from_slice(rest);
            &slots
        });
        L::store_or(words, live, filler, &mut slots);
        (slots, words)
    }

    /// Adds the `wanted` lanes, and may overwrite a vector's worth behind them.
    #[inline(always)]
    pub fn append_lanes<L: Lanes>(&mut self, like: L, words: L::Words, wanted: L::Mask) {
        if let Some(out) = self.room.get_mut(self.len..self.len + L::WIDTH) {
            self.len += L::pack(words, wanted, like.none(), out);
        } else {
            let mut packed = [0; 8];
            let count = L::pack(words, wanted, like.none(), &mut packed);
            self.append(&packed[..count]);
        }
    }

    #[inline(always)]
    pub fn source(&self) -> Source<'_> {
        Source { words: self.room, len: self.len }
    }

    #[inline(always)]
    pub fn as_slice(&self) -> &[u32] {
        &self.room[..self.len]
    }
}

/// Room for one observer's work. Each part has an item for every slot.
pub(crate) struct Scratch<'a> {
    /// The list to store. In a whole set, those who enter come last, in the order of `enter`.
    pub keep: Slots<'a>,
    pub leave: Slots<'a>,
    pub enter: Slots<'a>,
    /// By slot. All zero between uses.
    pub marks: &'a mut [u8],
    /// For whole sets: beside `keep`.
    pub memos: &'a mut [u32],
    pub ranked: &'a mut [Ranked],
}

impl<'a> Scratch<'a> {
    pub fn new(
        lists: [&'a mut [u32]; 3],
        marks: &'a mut [u8],
        memos: &'a mut [u32],
        ranked: &'a mut [Ranked],
    ) -> Self {
        let [keep, leave, enter] = lists.map(Slots::new);
        Self { keep, leave, enter, marks, memos, ranked }
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        (self.keep.len, self.leave.len, self.enter.len) = (0, 0, 0);
    }
}

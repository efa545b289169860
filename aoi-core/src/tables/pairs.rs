//! The pairs that must be remembered: one list of target slots for each observer.
//!
//! The lists form a log in a ring of words. A new list goes at the tail, and its predecessor is
//! marked dead. Room comes from the head, where a dead list is dropped and a live one is moved to
//! the tail. Observers come in much the same order at each tick, so the head is nearly always dead
//! and memory is walked in order.
//!
//! A list is `[owner, length, targets…]`, then one memo for each target if it is a whole set.

use crate::error::Error;
use crate::kernel::prefetch;
use crate::storage::{Column, PerEntity, Storage, next_capacity};

const HEADER: usize = 2;
const DEAD: u32 = u32::MAX;
/// In the length word: the list is a whole visible set.
const WHOLE: u32 = 1 << 31;
/// Short lists are copied this many words at a time, which beats a call to `memcpy`.
const STRIDE: usize = 16;

pub(crate) struct Pairs<S: Storage> {
    ring: S::PairWords,
    /// By slot: where its list starts, plus one.
    starts: PerEntity<S, u32>,
    head: usize,
    /// The words from the head to the tail, dead or live.
    filled: usize,
    live_words: usize,
    len: usize,
}

impl<S: Storage> Pairs<S> {
    pub const EMPTY: Self = Self {
        ring: Column::EMPTY,
        starts: Column::EMPTY,
        head: 0,
        filled: 0,
        live_words: 0,
        len: 0,
    };

    #[inline(always)]
    pub fn table(&self) -> PairTable<'_> {
        PairTable { ring: &self.ring, starts: &self.starts }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn grow_slots(&mut self, slots: usize) -> Result<(), Error> {
        self.starts.grow(slots)
    }

    /// Makes room for `pairs` pairs in `lists` lists, so that storing them allocates nothing.
    #[cfg(feature = "alloc")]
    pub fn reserve(&mut self, pairs: usize, lists: usize, whole: bool) -> Result<(), Error> {
        let words = (pairs << usize::from(whole)) + HEADER * lists.min(pairs);
        self.grow_ring(words + words / 3 + 4)
    }

    /// Replaces the observer's list by as many of `targets` as fit under `limit`, from the front,
    /// and returns how many. A whole set has `memos`. At least as many fit as the old list held.
    #[inline]
    pub fn put(
        &mut self,
        observer: u32,
        targets: Source<'_>,
        memos: Option<&[u32]>,
        limit: usize,
    ) -> usize {
        self.discard(observer);
        let shift = usize::from(memos.is_some());
        let mut len = targets.len.min(limit.saturating_sub(self.len));
        if len == 0 {
            return 0;
        }
        let wanted = self.live_words + HEADER + (len << shift);
        if wanted > self.ring.len() - self.ring.len() / 4 {
            // A full ring is not an error: what does not fit is reported to the caller.
            let _ = self.grow_ring(next_capacity(self.ring.len(), wanted + wanted / 2));
            len = len.min((self.ring.len() - self.live_words).saturating_sub(HEADER) >> shift);
            if len == 0 {
                return 0;
            }
        }

        let words = HEADER + (len << shift);
        while self.ring.len() - self.filled < words {
            self.advance_head();
        }
        let tail = wrap(self.head + self.filled, self.ring.len());
        let header = [observer, len as u32 | if memos.is_some() { WHOLE } else { 0 }];
        let roomy = self.ring.len() - self.filled >= HEADER + STRIDE;
        match (
            self.ring[tail..].first_chunk_mut::<{ HEADER + STRIDE }>(),
            targets.words.first_chunk::<STRIDE>(),
        ) {
            (Some(list), Some(source)) if roomy && memos.is_none() && len <= STRIDE => {
                list[..HEADER].copy_from_slice(&header);
                list[HEADER..].copy_from_slice(source);
            }
            _ => {
                let memos = memos.map_or(&[][..], |memos| &memos[..len]);
                self.write(tail, [&header, &targets.words[..len], memos]);
            }
        }
        self.starts[observer as usize] = tail as u32 + 1;
        self.filled += words;
        self.live_words += words;
        self.len += len;
        len
    }

    /// Kills the observer's list, and drops the dead ones at the head.
    #[inline(always)]
    pub fn discard(&mut self, observer: u32) {
        let Some(start) = core::mem::take(&mut self.starts[observer as usize]).checked_sub(1)
        else {
            return;
        };
        let list = List::at(&self.ring, start as usize);
        let (len, words) = (list.len, list.words());
        self.len -= len;
        self.live_words -= words;
        self.ring[start as usize] = DEAD;
        while self.filled > 0 && self.ring[self.head] == DEAD {
            self.advance_head();
        }
    }

    #[inline(always)]
    fn advance_head(&mut self) {
        let (size, owner) = (self.ring.len(), self.ring[self.head]);
        let words = List::at(&self.ring, self.head).words();
        if owner == DEAD {
            self.filled -= words;
        } else {
            let tail = wrap(self.head + self.filled, size);
            for offset in 0..words {
                self.ring[wrap(tail + offset, size)] = self.ring[wrap(self.head + offset, size)];
            }
            self.starts[owner as usize] = tail as u32 + 1;
        }
        self.head = wrap(self.head + words, size);
    }

    fn write(&mut self, mut at: usize, parts: [&[u32]; 3]) {
        for part in parts {
            let (before_end, wrapped) = part.split_at(part.len().min(self.ring.len() - at));
            self.ring[at..][..before_end.len()].copy_from_slice(before_end);
            self.ring[..wrapped.len()].copy_from_slice(wrapped);
            at = wrap(at + part.len(), self.ring.len());
        }
    }

    #[cold]
    fn grow_ring(&mut self, words: usize) -> Result<(), Error> {
        let before = self.ring.len();
        self.ring.grow(words)?;
        let added = self.ring.len() - before;
        if added > 0 && self.head + self.filled > before {
            // The log wraps, so its older part moves up to the new end.
            self.ring.copy_within(self.head..before, self.head + added);
            let moved = self.starts.iter_mut().filter(|start| **start as usize > self.head);
            moved.for_each(|start| *start += added as u32);
            self.head += added;
        }
        Ok(())
    }
}

/// The first `len` of `words`. The rest may be copied along, to no effect.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub words: &'a [u32],
    pub len: usize,
}

#[inline(always)]
fn wrap(index: usize, size: usize) -> usize {
    if index < size { index } else { index - size }
}

/// The pairs, to read.
#[derive(Clone, Copy)]
pub(crate) struct PairTable<'a> {
    ring: &'a [u32],
    starts: &'a [u32],
}

impl<'a> PairTable<'a> {
    #[inline(always)]
    pub fn prefetch_start(self, observer: u32) {
        prefetch(self.starts, observer);
    }

    #[inline(always)]
    pub fn prefetch_list(self, observer: u32) {
        prefetch(self.ring, self.starts[observer as usize]);
    }

    #[inline(always)]
    pub fn list(self, observer: u32) -> List<'a> {
        match self.starts[observer as usize].checked_sub(1) {
            Some(start) => List::at(self.ring, start as usize),
            None => List { ring: self.ring, first: 0, len: 0, whole: false },
        }
    }
}

/// One observer's remembered targets.
#[derive(Clone, Copy)]
pub(crate) struct List<'a> {
    ring: &'a [u32],
    first: usize,
    pub len: usize,
    pub whole: bool,
}

impl<'a> List<'a> {
    #[inline(always)]
    fn at(ring: &'a [u32], start: usize) -> Self {
        let length = ring[wrap(start + 1, ring.len())];
        let first = wrap(start + HEADER, ring.len());
        Self { ring, first, len: (length & !WHOLE) as usize, whole: length & WHOLE != 0 }
    }

    #[inline(always)]
    fn words(&self) -> usize {
        HEADER + (self.len << usize::from(self.whole))
    }

    /// The targets, in two parts if the list wraps around the ring.
    #[inline(always)]
    pub fn parts(&self) -> [&'a [u32]; 2] {
        let before_end = self.len.min(self.ring.len() - self.first);
        [&self.ring[self.first..][..before_end], &self.ring[..self.len - before_end]]
    }

    /// Each target with its memo, which is 0 unless the list is a whole set.
    pub fn items(self) -> impl Iterator<Item = (u32, u32)> + 'a {
        (0..self.len).map(move |index| (self.word(index), self.memo(index)))
    }

    #[inline]
    pub fn contains(&self, target: u32) -> bool {
        // Without an early exit the search is vectorised.
        let holds = |part: &[u32]| part.iter().fold(false, |found, &slot| found | (slot == target));
        let [front, back] = self.parts();
        holds(front) | holds(back)
    }

    /// The memo of `target`, if it is listed.
    #[inline]
    pub fn find(&self, target: u32) -> Option<u32> {
        let index = self.parts().into_iter().flatten().position(|&slot| slot == target)?;
        Some(self.memo(index))
    }

    /// Copies the targets to the front of `out`, and may overwrite what follows them.
    #[inline(always)]
    pub fn copy_to(&self, out: &mut [u32]) {
        match (self.ring[self.first..].first_chunk::<STRIDE>(), out.first_chunk_mut()) {
            (Some(source), Some(out)) if self.len <= STRIDE => *out = *source,
            _ => {
                let [front, back] = self.parts();
                out[..front.len()].copy_from_slice(front);
                out[front.len()..self.len].copy_from_slice(back);
            }
        }
    }

    fn word(&self, index: usize) -> u32 {
        self.ring[wrap(self.first + index, self.ring.len())]
    }

    fn memo(&self, index: usize) -> u32 {
        if self.whole { self.word(self.len + index) } else { 0 }
    }
}

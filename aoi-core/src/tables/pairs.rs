//! Remembered pairs, as one list of targets for each observer, all by slot.
//!
//! The lists form a log. A new list goes at the end, and its predecessor is marked dead. When the
//! end is reached, the live lists slide to the front.
//!
//! A list is `[observer, words, targets…, noted…]`. A *noted* target comes with its [`PairState`],
//! and both of its words are flagged.

use crate::error::Error;
use crate::kernel::Bits;
use crate::storage::{Column, PerEntity, Storage, next_capacity};

const HEADER: usize = 2;
const DEAD: u32 = u32::MAX;
const NOTED: u32 = 1 << 31;

bitflags::bitflags! {
    /// All that is remembered of one pair. A pair with more than `VISIBLE` is *noted*.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(crate) struct PairState: u32 {
        const VISIBLE = 1;
        /// An update of the target is due at this tick.
        const DUE = 1 << 1;
        /// The target is visible only because of `linger`.
        const LINGERING = 1 << 2;
        /// A visible target has changed since its last update. Any other need not dwell again.
        const OWED = 1 << 3;
        /// The ticks for which the target has lingered or dwelt, or else for which its update has waited.
        const TICKS = 0xffff << Self::FLAGS;
    }
}

impl PairState {
    /// The bits below the ticks.
    pub const FLAGS: usize = 4;

    #[inline(always)]
    pub fn ticks(self) -> u16 {
        (self.bits() >> Self::FLAGS) as u16
    }

    #[inline(always)]
    pub fn with_ticks(self, ticks: u16) -> Self {
        (self - Self::TICKS) | Self::from_bits_retain(u32::from(ticks) << Self::FLAGS)
    }

    /// The state of one lane. Word `n` of a *stack* has bit `n` of the states of 64 lanes.
    #[inline(always)]
    pub fn in_stack(stack: &[u64], bit: usize) -> Self {
        let push = |state: u32, lanes: &u64| state << 1 | (lanes >> bit & 1) as u32;
        Self::from_bits_retain(stack.iter().rev().fold(0, push))
    }

    /// Sets its bits in one lane of a stack.
    #[inline(always)]
    pub fn add_to(self, stack: &mut [u64], bit: usize) {
        Bits(self.bits().into()).for_each(|plane| stack[plane] |= 1 << bit);
    }

    /// How a list holds a target with this state.
    #[inline(always)]
    pub fn with_target(self, target: u32) -> [u32; 2] {
        [target | NOTED, self.bits() | NOTED]
    }
}

pub(crate) struct Pairs<S: Storage> {
    log: S::PairWords,
    /// By slot: where its list starts, plus one.
    starts: PerEntity<S, u32>,
    /// The words in use, dead or live.
    end: usize,
    live_words: usize,
    len: usize,
}

impl<S: Storage> Pairs<S> {
    pub const EMPTY: Self =
        Self { log: Column::EMPTY, starts: Column::EMPTY, end: 0, live_words: 0, len: 0 };

    #[inline(always)]
    pub fn table(&self) -> PairTable<'_> {
        // Most worlds have no lists, and need not wait for memory to find that out.
        PairTable { log: &self.log, starts: if self.live_words > 0 { &self.starts } else { &[] } }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn grow_slots(&mut self, slots: usize) -> Result<(), Error> {
        self.starts.grow(slots)
    }

    /// The words that `lists` lists take, with this many plain and noted targets in all.
    #[inline(always)]
    pub fn words(lists: usize, targets: usize, noted: usize) -> usize {
        HEADER * lists.min(targets + noted) + targets + 2 * noted
    }

    /// Makes room for `words` in all, so that storing them allocates nothing.
    #[cfg(feature = "alloc")]
    pub fn reserve(&mut self, words: usize) -> Result<(), Error> {
        self.log.grow(words + words / 3 + 4)
    }

    /// Tries to make room for `words` more, and returns how many are free.
    #[inline]
    pub fn make_room(&mut self, words: usize) -> usize {
        let wanted = self.live_words + words;
        // With an eighth to spare, sliding costs little for each list.
        if wanted > self.log.len() - self.log.len() / 8 {
            let _ = self.log.grow(next_capacity(self.log.len(), wanted + wanted / 4));
        }
        self.log.len() - self.live_words
    }

    /// Starts a list for an observer that has none, and returns its two parts to fill in. There must
    /// be room for it, and it must not be empty.
    #[inline]
    pub fn add(
        &mut self,
        observer: u32,
        targets: usize,
        noted: usize,
    ) -> (&mut [u32], &mut [[u32; 2]]) {
        let words = Self::words(1, targets, noted);
        if self.end + words > self.log.len() {
            self.slide();
        }
        let (header, body) = self.log[self.end..self.end + words].split_at_mut(HEADER);
        header.copy_from_slice(&[observer, body.len() as u32]);
        self.starts[observer as usize] = self.end as u32 + 1;
        self.end += words;
        self.live_words += words;
        self.len += targets + noted;
        let (targets, noted) = body.split_at_mut(targets);
        (targets, noted.as_chunks_mut().0)
    }

    #[inline]
    pub fn discard(&mut self, observer: u32) {
        let start = self.table().starts.get(observer as usize).and_then(|it| it.checked_sub(1));
        let Some(start) = start else { return };
        self.len -= self.table().list(observer).len();
        self.live_words -= HEADER + self.log[start as usize + 1] as usize;
        self.log[start as usize] = DEAD;
        self.starts[observer as usize] = 0;
        if self.live_words == 0 {
            self.end = 0;
        }
    }

    #[cold]
    fn slide(&mut self) {
        let (mut from, mut to) = (0, 0);
        while from < self.end {
            let (owner, words) = (self.log[from], HEADER + self.log[from + 1] as usize);
            if owner != DEAD {
                // Not `copy_within`, whose `memmove` takes a kilobyte of flash.
                (0..words).for_each(|word| self.log[to + word] = self.log[from + word]);
                self.starts[owner as usize] = to as u32 + 1;
                to += words;
            }
            from += words;
        }
        self.end = to;
    }

    #[cfg(feature = "validate")]
    pub fn validate(&self) {
        let (mut at, mut lists, mut words, mut len) = (0, 0, 0, 0);
        while at < self.end {
            let (owner, size) = (self.log[at], HEADER + self.log[at + 1] as usize);
            if owner != DEAD {
                assert_eq!(self.starts[owner as usize] as usize, at + 1);
                lists += 1;
                words += size;
                len += self.table().list(owner).len();
            }
            at += size;
        }
        assert_eq!(lists, self.starts.iter().filter(|&&start| start != 0).count());
        assert_eq!([at, words, len], [self.end, self.live_words, self.len]);
    }
}

/// The pairs, to read.
#[derive(Clone, Copy)]
pub(crate) struct PairTable<'a> {
    log: &'a [u32],
    starts: &'a [u32],
}

impl<'a> PairTable<'a> {
    #[inline(always)]
    pub fn list(self, observer: u32) -> List<'a> {
        let start = self.starts.get(observer as usize).map_or(0, |&start| start as usize);
        if start == 0 {
            return List::default();
        }
        let body = &self.log[start + 1..][..self.log[start] as usize];
        let (targets, noted) = body.split_at(targets_in(body));
        List { targets, noted: noted.as_chunks().0 }
    }
}

#[inline(always)]
fn targets_in(body: &[u32]) -> usize {
    match body.last() {
        _ if body.first().is_some_and(|word| word & NOTED != 0) => 0,
        Some(word) if word & NOTED != 0 => body.partition_point(|word| word & NOTED == 0),
        _ => body.len(),
    }
}

/// The listed pairs of one observer.
#[derive(Clone, Copy, Default)]
pub(crate) struct List<'a> {
    /// The targets that are visible and not noted.
    pub targets: &'a [u32],
    noted: &'a [[u32; 2]],
}

impl<'a> List<'a> {
    #[inline(always)]
    pub fn len(self) -> usize {
        self.targets.len() + self.noted.len()
    }

    #[inline(always)]
    pub fn noted(self) -> impl ExactSizeIterator<Item = (u32, PairState)> + 'a {
        let decode = |&[target, state]: &[u32; 2]| {
            (target & !NOTED, PairState::from_bits_retain(state & !NOTED))
        };
        self.noted.iter().map(decode)
    }

    pub fn all(self) -> impl Iterator<Item = (u32, PairState)> + 'a {
        self.targets.iter().map(|&target| (target, PairState::VISIBLE)).chain(self.noted())
    }

    /// `None` if the target is not listed.
    pub fn state(self, target: u32) -> Option<PairState> {
        let noted = || self.noted().find(|&(it, _)| it == target).map(|(_, state)| state);
        if self.targets.contains(&target) { Some(PairState::VISIBLE) } else { noted() }
    }
}

//! Remembered pairs, as one list of targets for each observer, all by slot.
//!
//! A list is `[targets…, noted…]`. A *noted* target comes with its [`PairState`], and both of its words
//! are flagged.

use crate::error::Error;
use crate::storage::{Column, Log, PerEntity, Storage, next_capacity, span};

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

    /// How a list holds a target with this state.
    #[inline(always)]
    pub fn with_target(self, target: u32) -> [u32; 2] {
        [target | NOTED, self.bits() | NOTED]
    }
}

pub(crate) struct Pairs<S: Storage> {
    log: Log<u32, S::PairWords>,
    /// By slot: where its list starts, or zero.
    starts: PerEntity<S, u32>,
    len: usize,
}

impl<S: Storage> Pairs<S> {
    pub const EMPTY: Self = Self { log: Log::EMPTY, starts: Column::EMPTY, len: 0 };

    #[inline(always)]
    pub fn table(&self) -> PairTable<'_> {
        // Most worlds have no lists, and need not wait for memory to find that out.
        PairTable { log: &self.log.items, starts: if self.len > 0 { &self.starts } else { &[] } }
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
        Log::<u32, S::PairWords>::HEADER * lists.min(targets + noted) + targets + 2 * noted
    }

    /// Makes room for `words` in all, so that storing them allocates nothing.
    #[cfg(feature = "alloc")]
    pub fn reserve(&mut self, words: usize) -> Result<(), Error> {
        self.log.items.grow(words + words / 3 + 4)
    }

    /// Tries to make room for `words` more, and returns how many are free.
    #[inline]
    pub fn make_room(&mut self, words: usize) -> usize {
        let (wanted, room) = (self.log.live() + words, self.log.items.len());
        if wanted > room - room / 8 {
            let _ = self.log.items.grow(next_capacity(room, wanted + wanted / 4));
        }
        self.log.items.len() - self.log.live()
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
        let len = targets + 2 * noted;
        let start =
            self.log.push(observer, len, |owner, start| self.starts[owner as usize] = start);
        self.starts[observer as usize] = start;
        self.len += targets + noted;
        let (targets, noted) = self.log.items[start as usize..][..len].split_at_mut(targets);
        (targets, noted.as_chunks_mut().0)
    }

    #[inline]
    pub fn discard(&mut self, observer: u32) {
        let len = self.table().list(observer).len();
        if len > 0 {
            self.len -= len;
            self.log.release(core::mem::take(&mut self.starts[observer as usize]));
        }
    }

    #[cfg(feature = "validate")]
    pub fn validate(&self) {
        let lists = (0..).zip(self.starts.iter().copied()).filter(|&(_, start)| start != 0);
        assert_eq!(
            lists.clone().map(|(it, _)| self.table().list(it).len()).sum::<usize>(),
            self.len
        );
        self.log.validate(lists);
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
        let Some(&start @ 1..) = self.starts.get(observer as usize) else { return List::default() };
        let body = span(self.log, start);
        let (targets, noted) = body.split_at(body.partition_point(|word| word & NOTED == 0));
        List { targets, noted: noted.as_chunks().0 }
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

//! The pairs that must be remembered, as one list of targets for each observer, all by entry.
//!
//! The lists form a log. A new list goes at the end, and its predecessor is marked dead. When the
//! end is reached, the live lists slide to the front.
//!
//! A list is `[owner, words, targets…, memos…]`. A memo is a further target with a value, and
//! both its words are flagged. While the [cache](super::cache) has a row for an observer, its list
//! has only memos.
//!
//! Within a tick a list may be *complete*: it has all that its observer saw, band or no band, and
//! counts toward no limit.

use crate::error::Error;
use crate::storage::{Column, PerEntity, Storage, next_capacity};

const HEADER: usize = 2;
const DEAD: u32 = u32::MAX;
const MEMO: u32 = 1 << 31;
/// A flag beside the owner.
const COMPLETE: u32 = 1 << 30;

pub(crate) struct Pairs<S: Storage> {
    log: S::PairWords,
    /// By entry: where its list starts, plus one.
    starts: PerEntity<S, u32>,
    /// The words in use, dead or live.
    end: usize,
    live_words: usize,
    len: usize,
    memos: usize,
}

impl<S: Storage> Pairs<S> {
    pub const EMPTY: Self =
        Self { log: Column::EMPTY, starts: Column::EMPTY, end: 0, live_words: 0, len: 0, memos: 0 };

    #[inline(always)]
    pub fn table(&self) -> PairTable<'_> {
        PairTable { log: &self.log, starts: &self.starts, has_memos: self.memos > 0 }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn grow_slots(&mut self, slots: usize) -> Result<(), Error> {
        self.starts.grow(slots)
    }

    /// The words that `lists` lists take, with this many targets and memos in all.
    #[inline(always)]
    pub fn words(lists: usize, targets: usize, memos: usize) -> usize {
        HEADER * lists.min(targets + memos) + targets + 2 * memos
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
        self.room()
    }

    /// The words that are free without growing.
    pub fn room(&self) -> usize {
        self.log.len() - self.live_words
    }

    /// [`put`](Self::put) for a complete list, which the same tick must discard.
    pub fn put_complete(&mut self, observer: u32, targets: &[u32]) {
        self.put(observer, targets, &[]);
        if let Some(start) = self.starts[observer as usize].checked_sub(1) {
            self.log[start as usize] |= COMPLETE;
            self.len -= targets.len();
        }
    }

    /// Stores a list for an observer that has none. There must be room for it.
    #[inline]
    pub fn put(&mut self, observer: u32, targets: &[u32], memos: &[[u32; 2]]) {
        let words = Self::words(1, targets.len(), memos.len());
        if words == 0 {
            return;
        }
        if self.end + words > self.log.len() {
            self.slide();
        }
        let (header, body) = self.log[self.end..self.end + words].split_at_mut(HEADER);
        header.copy_from_slice(&[observer, body.len() as u32]);
        let (first, rest) = body.split_at_mut(targets.len());
        first.copy_from_slice(targets);
        rest.iter_mut().zip(memos.as_flattened()).for_each(|(out, word)| *out = word | MEMO);
        self.starts[observer as usize] = self.end as u32 + 1;
        self.end += words;
        self.live_words += words;
        self.len += targets.len() + memos.len();
        self.memos += memos.len();
    }

    #[inline]
    pub fn discard(&mut self, observer: u32) {
        let Some(start) = self.starts[observer as usize].checked_sub(1) else { return };
        let list = self.table().list(observer);
        (self.len, self.memos) = (self.len - list.len(), self.memos - list.memos.len());
        self.live_words -= HEADER + self.log[start as usize + 1] as usize;
        self.log[start as usize] = DEAD;
        self.starts[observer as usize] = 0;
        if self.live_words == 0 {
            self.end = 0;
        }
    }

    /// Follows a sort of the blocks. `places` has each entry's new number.
    pub fn renumber(&mut self, places: &[u32]) {
        self.starts.fill(0);
        let mut at = 0;
        while at < self.end {
            let (owner, words) = (self.log[at], self.log[at + 1] as usize);
            if owner != DEAD {
                let place = places[(owner & !COMPLETE) as usize];
                (self.log[at], self.starts[place as usize]) =
                    (place | owner & COMPLETE, at as u32 + 1);
                let body = &mut self.log[at + HEADER..][..words];
                let (targets, memos) = body.split_at_mut(targets_in(body));
                targets.iter_mut().for_each(|target| *target = places[*target as usize]);
                memos
                    .iter_mut()
                    .step_by(2)
                    .for_each(|target| *target = places[(*target & !MEMO) as usize] | MEMO);
            }
            at += HEADER + words;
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
                self.starts[(owner & !COMPLETE) as usize] = to as u32 + 1;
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
    pub has_memos: bool,
}

impl<'a> PairTable<'a> {
    #[inline(always)]
    pub fn list(self, observer: u32) -> List<'a> {
        let start = self.starts[observer as usize] as usize;
        if start == 0 {
            return List { targets: &[], memos: &[], is_complete: false };
        }
        let body = &self.log[start + 1..][..self.log[start] as usize];
        let (targets, memos) = body.split_at(targets_in(body));
        List {
            targets,
            memos: memos.as_chunks().0,
            is_complete: self.log[start - 1] & COMPLETE != 0,
        }
    }
}

#[inline(always)]
fn targets_in(body: &[u32]) -> usize {
    match body.last() {
        Some(word) if word & MEMO != 0 => body.partition_point(|word| word & MEMO == 0),
        _ => body.len(),
    }
}

/// What is remembered for one observer.
#[derive(Clone, Copy)]
pub(crate) struct List<'a> {
    pub targets: &'a [u32],
    memos: &'a [[u32; 2]],
    pub is_complete: bool,
}

impl<'a> List<'a> {
    /// The pairs that count toward the limit.
    pub fn len(self) -> usize {
        if self.is_complete { 0 } else { self.targets.len() + self.memos.len() }
    }

    /// The targets that have a memo, each with it.
    #[inline(always)]
    pub fn memos(self) -> impl ExactSizeIterator<Item = [u32; 2]> + 'a {
        self.memos.iter().map(|words| words.map(|word| word & !MEMO))
    }

    pub fn memo(self, target: u32) -> Option<u32> {
        self.memos().find(|&[entry, _]| entry == target).map(|[_, memo]| memo)
    }
}

//! One column that all sectors share, so that their memory has one bound and can be reserved.
//!
//! It is a log of spans, each behind a header. A span that is given up stays until room is needed,
//! and then the live ones slide to the front.

use crate::storage::{Column, Spare, Storage};

const DEAD: u32 = u32::MAX;

pub(super) struct Arena<S: Storage> {
    pub words: Spare<S, u64>,
    /// The words in use, dead or live.
    end: u32,
    live: u32,
}

fn header(owner: u32, len: usize) -> u64 {
    u64::from(owner) << 32 | len as u64
}

impl<S: Storage> Arena<S> {
    pub const EMPTY: Self = Self { words: Column::EMPTY, end: 0, live: 0 };

    /// The words that could still be claimed, if the column may grow to `limit`.
    pub fn free(&self, limit: usize) -> usize {
        let most = limit.max(self.words.len());
        // With a sixteenth to spare, sliding costs little for each span.
        (most - most / 16).saturating_sub(self.live as usize)
    }

    /// Returns the start of `len` new words, all zero. `moved` is told each owner's new start, if
    /// spans had to slide.
    pub fn claim(
        &mut self,
        owner: u32,
        len: usize,
        limit: usize,
        moved: impl FnMut(u32, u32),
    ) -> Option<u32> {
        if len + 1 > self.free(limit) {
            return None;
        }
        if self.end as usize + 1 + len > self.words.len() {
            let needed = self.live as usize + 1 + len;
            // Small columns can afford more room to grow into.
            let wanted = needed + needed / 8 + needed.min(1 << 18) / 2;
            if needed + needed / 16 > self.words.len() {
                self.words.grow(wanted.min(limit)).ok()?;
            }
            self.slide(moved);
        }
        let start = self.end as usize + 1;
        self.words[start - 1] = header(owner, len);
        self.words[start..start + len].fill(0);
        (self.end, self.live) = ((start + len) as u32, self.live + 1 + len as u32);
        Some(start as u32)
    }

    pub fn release(&mut self, start: u32) {
        let len = self.words[start as usize - 1] as u32;
        self.words[start as usize - 1] = header(DEAD, len as usize);
        self.live -= 1 + len;
    }

    #[cold]
    fn slide(&mut self, mut moved: impl FnMut(u32, u32)) {
        let (end, mut from) = (core::mem::take(&mut self.end), 0);
        while from < end {
            let header = self.words[from as usize];
            let (owner, len) = ((header >> 32) as u32, 1 + header as u32);
            if owner != DEAD {
                if from != self.end {
                    self.words.copy_within(from as usize..(from + len) as usize, self.end as usize);
                    moved(owner, self.end + 1);
                }
                self.end += len;
            }
            from += len;
        }
    }
}

//! A tick's diffs, kept for reading afterwards.

use alloc::vec::Vec;

use crate::diff::{Diff, Leave};
use crate::entity::Seen;

/// Holds the diffs of a tick, so that they can be read while the world is free to query or change.
///
/// Reuse it: once it has grown to fit, filling it allocates nothing.
#[derive(Clone, Debug, Default)]
pub struct DiffBuffer {
    heads: Vec<Head>,
    /// Each diff's leaves, then its gone.
    ids: Vec<u64>,
    enters: Vec<Seen>,
}

#[derive(Clone, Debug)]
struct Head {
    observer: u64,
    /// Where its leaves start, where its gone start, and where they end.
    ids: [usize; 3],
    enters: [usize; 2],
}

/// One diff in a [`DiffBuffer`]; see [`Diff`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct BufferedDiff<'a> {
    /// Whose diff this is.
    pub observer: u64,
    /// The ids that it no longer sees.
    pub leave: &'a [u64],
    /// Those of `leave` that were removed from the world.
    pub gone: &'a [u64],
    /// The entities that it now sees and did not before.
    pub enter: &'a [Seen],
}

impl<'a> BufferedDiff<'a> {
    /// `leave`, with a flag on those that are `gone`.
    pub fn leaves(&self) -> impl ExactSizeIterator<Item = Leave> + use<'a> {
        // Both lists are in the same order.
        let mut gone = self.gone.iter().peekable();
        self.leave.iter().map(move |id| Leave { id: *id, gone: gone.next_if_eq(&id).is_some() })
    }
}

impl DiffBuffer {
    /// An empty buffer.
    pub fn new() -> Self {
        Self::default()
    }

    /// Forgets the diffs and keeps the memory.
    pub fn clear(&mut self) {
        self.heads.clear();
        self.ids.clear();
        self.enters.clear();
    }

    /// Adds a copy of `diff`.
    pub fn push(&mut self, diff: &Diff<'_>) {
        let (first_leave, first_enter) = (self.ids.len(), self.enters.len());
        self.ids.extend(diff.leave());
        let first_gone = self.ids.len();
        self.ids.extend(diff.gone());
        self.enters.extend(diff.enter());
        self.heads.push(Head {
            observer: diff.observer(),
            ids: [first_leave, first_gone, self.ids.len()],
            enters: [first_enter, self.enters.len()],
        });
    }

    /// Sorts the diffs by observer, and each list by id.
    pub fn sort(&mut self) {
        self.heads.sort_unstable_by_key(|head| head.observer);
        for &Head { ids: [leave, gone, end], enters, .. } in &self.heads {
            self.ids[leave..gone].sort_unstable();
            self.ids[gone..end].sort_unstable();
            self.enters[enters[0]..enters[1]].sort_unstable_by_key(|seen| seen.id);
        }
    }

    /// The diffs.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = BufferedDiff<'_>> {
        self.heads.iter().map(|&Head { observer, ids: [leave, gone, end], enters }| BufferedDiff {
            observer,
            leave: &self.ids[leave..gone],
            gone: &self.ids[gone..end],
            enter: &self.enters[enters[0]..enters[1]],
        })
    }
}

//! A tick's diffs, kept for reading afterwards.

use alloc::vec::Vec;

use crate::diff::{Diff, Enter, Leave, ParentChange};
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
    /// Beside each of those two: the depths in the family.
    depths: [Vec<u8>; 2],
    parents: Vec<ParentChange>,
}

#[derive(Clone, Debug)]
struct Head {
    observer: u64,
    /// Where its leaves start, where its gone start, and where they end.
    ids: [usize; 3],
    enters: [usize; 2],
    parents: [usize; 2],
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
    /// The entities that stay visible under another parent; see [`Diff::parents`].
    pub parents: &'a [ParentChange],
    /// Those of `leave`, and those of `enter`.
    depths: [&'a [u8]; 2],
}

impl<'a> BufferedDiff<'a> {
    /// `leave`, each with its depth in its family and whether it is `gone`.
    pub fn leaves(&self) -> impl ExactSizeIterator<Item = Leave> + use<'a> {
        // Both lists are in the same order.
        let mut gone = self.gone.iter().peekable();
        let leaves = self.leave.iter().zip(self.depths[0]);
        leaves.map(move |(id, &depth)| Leave {
            id: *id,
            gone: gone.next_if_eq(&id).is_some(),
            depth: depth.into(),
        })
    }

    /// `enter`, each with its depth in its family.
    pub fn enters(&self) -> impl ExactSizeIterator<Item = Enter> + use<'a> {
        self.enter
            .iter()
            .zip(self.depths[1])
            .map(|(&entity, &depth)| Enter { entity, depth: depth.into() })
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
        self.depths.iter_mut().for_each(Vec::clear);
        self.parents.clear();
    }

    /// Adds a copy of `diff`.
    pub fn push(&mut self, diff: &Diff<'_>) {
        let (first_leave, first_enter, first_parent) =
            (self.ids.len(), self.enters.len(), self.parents.len());
        self.ids.extend(diff.leave());
        let first_gone = self.ids.len();
        self.ids.extend(diff.gone());
        self.enters.extend(diff.enter());
        self.parents.extend(diff.parents());
        let leaves = diff.leaves().chain(diff.leaves().filter(|it| it.gone));
        self.depths[0].extend(leaves.map(|it| it.depth as u8));
        self.depths[1].extend(diff.enters().map(|it| it.depth as u8));
        self.heads.push(Head {
            observer: diff.observer(),
            ids: [first_leave, first_gone, self.ids.len()],
            enters: [first_enter, self.enters.len()],
            parents: [first_parent, self.parents.len()],
        });
    }

    /// Sorts the diffs by observer, and each list by id within each depth in the family.
    pub fn sort(&mut self) {
        self.heads.sort_unstable_by_key(|head| head.observer);
        for &Head { ids: [leave, gone, end], enters: [first, past], parents, .. } in &self.heads {
            sort_each_depth(&mut self.ids[leave..gone], &self.depths[0][leave..gone], |id| *id);
            sort_each_depth(&mut self.ids[gone..end], &self.depths[0][gone..end], |id| *id);
            sort_each_depth(&mut self.enters[first..past], &self.depths[1][first..past], |seen| {
                seen.id
            });
            self.parents[parents[0]..parents[1]].sort_unstable_by_key(|change| change.id);
        }
    }

    /// The diffs.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = BufferedDiff<'_>> {
        self.heads.iter().map(
            |&Head { observer, ids: [leave, gone, end], enters: [first, past], parents }| {
                BufferedDiff {
                    observer,
                    leave: &self.ids[leave..gone],
                    gone: &self.ids[gone..end],
                    enter: &self.enters[first..past],
                    parents: &self.parents[parents[0]..parents[1]],
                    depths: [&self.depths[0][leave..gone], &self.depths[1][first..past]],
                }
            },
        )
    }
}

/// Sorts each run of items that have the same depth.
fn sort_each_depth<T>(mut items: &mut [T], depths: &[u8], id: impl Fn(&T) -> u64) {
    for run in depths.chunk_by(u8::eq) {
        items.split_off_mut(..run.len()).unwrap_or_default().sort_unstable_by_key(&id);
    }
}

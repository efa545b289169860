//! A tick's diffs, kept for reading afterwards.

use alloc::vec::Vec;

use crate::diff::{Diff, Leave};
use crate::entity::Seen;
use crate::tables::When;

/// Holds the diffs of a tick, so that they can be read while the world is free to query or change.
///
/// Reuse it: once it has grown to fit, filling it allocates nothing.
#[derive(Clone, Debug, Default)]
pub struct DiffBuffer {
    heads: Vec<Head>,
    /// Each diff's leaves, then its gone.
    ids: Vec<u64>,
    enters: Vec<Seen>,
    /// For each of those two: the places within a list where the depth in the family changes.
    steps: [Vec<usize>; 2],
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
        self.steps.iter_mut().for_each(Vec::clear);
    }

    /// Adds a copy of `diff`.
    pub fn push(&mut self, diff: &Diff<'_>) {
        let (first_leave, first_enter) = (self.ids.len(), self.enters.len());
        self.ids.extend(diff.leave());
        let first_gone = self.ids.len();
        self.ids.extend(diff.gone());
        self.enters.extend(diff.enter());
        if diff.sight.has_families {
            let next = diff.sight.blocks.at(When::Next);
            let depth = |when| move |entry: &u32| diff.sight.ancestors(*entry, when).count();
            let gone = diff.leave.iter().filter(|&&entry| !next.exists(entry));
            note_steps(&mut self.steps[0], first_leave, diff.leave.iter().map(depth(When::Last)));
            note_steps(&mut self.steps[0], first_gone, gone.map(depth(When::Last)));
            note_steps(&mut self.steps[1], first_enter, diff.enter.iter().map(depth(When::Next)));
        }
        self.heads.push(Head {
            observer: diff.observer(),
            ids: [first_leave, first_gone, self.ids.len()],
            enters: [first_enter, self.enters.len()],
        });
    }

    /// Sorts the diffs by observer, and each list by id within each depth in the family.
    pub fn sort(&mut self) {
        self.heads.sort_unstable_by_key(|head| head.observer);
        for &Head { ids: [leave, gone, end], enters, .. } in &self.heads {
            sort_between(&mut self.ids, [leave, gone], &self.steps[0], |id| *id);
            sort_between(&mut self.ids, [gone, end], &self.steps[0], |id| *id);
            sort_between(&mut self.enters, enters, &self.steps[1], |seen| seen.id);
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

fn note_steps(steps: &mut Vec<usize>, first: usize, depths: impl Iterator<Item = usize>) {
    let mut before = None;
    for (depth, place) in depths.zip(first..) {
        if before.replace(depth).is_some_and(|before| before != depth) {
            steps.push(place);
        }
    }
}

/// Sorts each part into which `steps` cut the list from `start` to `end`.
fn sort_between<T>(
    items: &mut [T],
    [mut start, end]: [usize; 2],
    steps: &[usize],
    id: impl Fn(&T) -> u64,
) {
    let within = &steps[steps.partition_point(|&step| step <= start)..];
    for step in within.iter().copied().take_while(|&step| step < end).chain([end]) {
        items[core::mem::replace(&mut start, step)..step].sort_unstable_by_key(&id);
    }
}

//! A tick's results as flat lists of ids, which another language can read with no branch.

use aoi_core::{Error, World};

/// A list that notes when the allocator refuses, where a `Vec` would end the process. It keeps its memory.
pub struct List<T> {
    items: Vec<T>,
    is_short: bool,
}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self { items: Vec::new(), is_short: false }
    }
}

impl<T> List<T> {
    fn clear(&mut self) {
        self.items.clear();
        self.is_short = false;
    }

    #[inline(always)]
    fn extend(&mut self, more: impl ExactSizeIterator<Item = T>) {
        self.is_short = self.is_short || self.items.try_reserve(more.len()).is_err();
        if !self.is_short {
            // Most diffs have one or two items, for which `extend` takes longer to start than this to finish.
            for item in more {
                self.items.push(item);
            }
        }
    }

    pub fn items(&self) -> Result<&[T], Error> {
        if self.is_short { Err(Error::OutOfMemory) } else { Ok(&self.items) }
    }
}

/// Each item starts with an observer and a target. Take the changes of parent first, then the leaves, and then the
/// enters.
#[derive(Default)]
pub struct Events {
    /// With 1 and the new parent, or else with two zeros.
    pub parents: List<[u64; 4]>,
    pub leaves: List<[u64; 2]>,
    /// The places among `leaves` of those whose target was removed, ascending.
    pub gone: List<u64>,
    pub enters: List<[u64; 2]>,
    /// What [`read_updates`](Self::read_updates) or [`read_visible`](Self::read_visible) found.
    pub pairs: List<[u64; 2]>,
}

impl Events {
    /// What to say if a list of [`tick`](Self::tick) is short.
    pub const UNTOLD: &str = "the tick is committed, but there is no room for its events";

    pub fn tick(&mut self, world: &mut World) {
        let Self { parents, leaves, gone, enters, .. } = self;
        parents.clear();
        leaves.clear();
        gone.clear();
        enters.clear();
        world.tick(|diff| {
            let (observer, first) = (diff.observer(), leaves.items.len() as u64);
            parents.extend(
                diff.parents().map(|it| {
                    [observer, it.id, it.parent.is_some().into(), it.parent.unwrap_or(0)]
                }),
            );
            leaves.extend(diff.leaves().enumerate().map(|(index, leave)| {
                if leave.gone {
                    gone.extend([first + index as u64].into_iter());
                }
                [observer, leave.id]
            }));
            enters.extend(diff.enter().map(|seen| [observer, seen.id]));
        });
    }

    pub fn read_updates(&mut self, world: &World) {
        self.pairs.clear();
        world.for_each_update(|due| {
            let observer = due.observer();
            self.pairs.extend(due.targets().map(|seen| [observer, seen.id]));
        });
    }

    pub fn read_visible(&mut self, world: &World) {
        self.pairs.clear();
        world.for_each_pair(|observer, seen| self.pairs.extend([[observer, seen.id]].into_iter()));
    }
}

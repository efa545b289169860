//! What a load does with a peer's events and sets. All of it is by index, with no look-up of an id.

use crate::engine::Digest;
use crate::herd::Herd;
use crate::load::Reads;
use crate::outbox::Outbox;

/// Each part is empty unless the load needs it.
#[derive(Default)]
pub struct Reader {
    pub outbox: Outbox,
    /// By target.
    watchers: Vec<Vec<u32>>,
    /// By entity, 1 or 0.
    moved: Vec<u8>,
    due: Vec<u32>,
}

impl Reader {
    pub fn new(herd: &Herd) -> Self {
        let entities = herd.load.entities;
        let updates =
            || Self { moved: vec![0; entities], due: vec![0; entities], ..Self::default() };
        match herd.load.reads {
            Reads::Nothing | Reads::VisibleSets => Self::default(),
            Reads::Updates => updates(),
            Reads::Bytes => {
                Self { outbox: Outbox::new(herd.load.observers, entities), ..updates() }
            }
            Reads::WatchersOfMovers => {
                Self { watchers: vec![Vec::new(); entities], ..Self::default() }
            }
        }
    }

    pub fn begin_tick(&mut self, herd: &Herd) {
        let movers = herd.movers.iter().map(|&index| index as usize);
        if let Reads::Updates | Reads::Bytes = herd.load.reads {
            self.moved.fill(0);
            movers.clone().for_each(|index| self.moved[index] = 1);
        }
        if herd.load.reads == Reads::Bytes {
            self.outbox.clear();
            movers.for_each(|at| self.outbox.encode_change(at, herd.ids[at], herd.positions[at]));
        }
    }

    #[inline(always)]
    pub fn enter(&mut self, herd: &Herd, digest: &mut Digest, observer: u32, target: u32) {
        let id = herd.ids[target as usize];
        digest.enter(herd.ids[observer as usize], id);
        match herd.load.reads {
            Reads::Bytes => self.outbox.enter(observer, id, herd.positions[target as usize]),
            Reads::WatchersOfMovers => self.watchers[target as usize].push(observer),
            _ => {}
        }
    }

    #[inline(always)]
    pub fn leave(&mut self, herd: &Herd, digest: &mut Digest, observer: u32, target: u32) {
        let id = herd.ids[target as usize];
        digest.leave(herd.ids[observer as usize], id);
        match herd.load.reads {
            Reads::Bytes => self.outbox.leave(observer, id),
            Reads::WatchersOfMovers => {
                let list = &mut self.watchers[target as usize];
                list.swap_remove(list.iter().position(|&it| it == observer).expect("it entered"));
            }
            _ => {}
        }
    }

    /// Takes an observer's new set, while that is still in the cache.
    #[inline(always)]
    pub fn visible<'a>(
        &mut self,
        herd: &Herd,
        digest: &mut Digest,
        observer: u32,
        set: impl Iterator<Item = &'a u32>,
    ) {
        let id = herd.ids[observer as usize];
        let mut sums = *digest;
        let read = |&target: &u32| sums.read(id, herd.ids[target as usize]);
        match herd.load.reads {
            Reads::Nothing | Reads::WatchersOfMovers => {}
            Reads::VisibleSets => set.for_each(read),
            Reads::Updates => only_moved(set, &self.moved, &mut self.due).iter().for_each(read),
            Reads::Bytes => {
                let due = only_moved(set, &self.moved, &mut self.due);
                self.outbox.copy_changes(observer, due.iter().map(|&index| index as usize));
            }
        }
        *digest = sums;
    }

    pub fn end_tick(&self, herd: &Herd, digest: &mut Digest) {
        if herd.load.reads == Reads::WatchersOfMovers {
            for index in herd.movers.iter().map(|&index| index as usize) {
                for &watcher in &self.watchers[index] {
                    digest.read(herd.ids[watcher as usize], herd.ids[index]);
                }
            }
        }
    }
}

/// Filters without a branch, since the outcome is hard to predict.
#[inline(always)]
fn only_moved<'a, 'b>(
    set: impl Iterator<Item = &'a u32>,
    moved: &[u8],
    room: &'b mut [u32],
) -> &'b [u32] {
    let mut count = 0;
    for &target in set {
        room[count] = target;
        count += usize::from(moved[target as usize]);
    }
    &room[..count]
}

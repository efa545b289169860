//! A few sets of entries, as masks by block, with a list of the blocks that are in use.
//!
//! Work on them follows that list, and not the size of the world.

use crate::error::Error;
use crate::kernel::{BLOCK, EntryList, Machine, block_of, lane_of, with_lanes};
use crate::storage::{Column, PerBlock, Storage};

/// The first word of each block says whether it is in the list. So sets count from 1.
const IN_LIST: usize = 0;

pub(crate) struct BlockMasks<S: Storage, const K: usize> {
    lanes: PerBlock<S, K>,
    /// Each number in two halves, since a column by block holds only `u16`s.
    list: PerBlock<S, 2>,
    len: usize,
}

impl<S: Storage, const K: usize> BlockMasks<S, K> {
    pub const EMPTY: Self = Self { lanes: Column::EMPTY, list: Column::EMPTY, len: 0 };

    pub fn grow(&mut self, slots: usize) -> Result<(), Error> {
        self.lanes.grow(slots.div_ceil(BLOCK))?;
        self.list.grow(slots.div_ceil(BLOCK))
    }

    #[inline(always)]
    pub fn open(&mut self) -> Masks<'_, K> {
        Masks { lanes: &mut self.lanes, list: &mut self.list, len: &mut self.len }
    }

    /// [`Masks::enlist`], for a block that most likely is in the list.
    #[inline(always)]
    pub fn enlist_once(&mut self, block: usize) {
        if self.lanes[block][IN_LIST] == 0 {
            self.open().enlist(block);
        }
    }

    pub fn blocks(&self) -> impl Iterator<Item = usize> {
        self.list[..self.len].iter().map(join)
    }

    #[cfg(feature = "validate")]
    pub fn validate(&self) {
        assert_eq!(self.lanes.iter().filter(|lanes| lanes[IN_LIST] != 0).count(), self.len);
        assert!(self.list[..self.len].iter().all(|number| self.lanes[join(number)][IN_LIST] != 0));
    }
}

#[inline(always)]
fn join(&[low, high]: &[u16; 2]) -> usize {
    usize::from(high) << 16 | usize::from(low)
}

#[inline(always)]
fn split(block: usize) -> [u16; 2] {
    [block as u16, (block >> 16) as u16]
}

/// [`BlockMasks`], to read and write.
pub(crate) struct Masks<'a, const K: usize> {
    /// By block, and then by set.
    pub lanes: &'a mut [[u16; K]],
    list: &'a mut [[u16; 2]],
    len: &'a mut usize,
}

impl<const K: usize> Masks<'_, K> {
    /// The blocks in the list.
    #[inline(always)]
    pub fn len(&self) -> usize {
        *self.len
    }

    #[inline(always)]
    pub fn block(&self, position: usize) -> usize {
        join(&self.list[position])
    }

    #[inline(always)]
    pub fn blocks(&self) -> impl Iterator<Item = usize> + Clone {
        self.list[..*self.len].iter().map(join)
    }

    /// The masks of `block`, which is put in the list.
    #[inline(always)]
    pub fn enlist(&mut self, block: usize) -> &mut [u16; K] {
        let lanes = &mut self.lanes[block];
        // Whether a block is new is hard to predict, so this does not branch on it.
        if let Some(number) = self.list.get_mut(*self.len) {
            *number = split(block);
        }
        *self.len += usize::from(core::mem::replace(&mut lanes[IN_LIST], 1) == 0);
        lanes
    }

    /// Lists the first `blocks` blocks in order. They include all that are listed.
    pub fn enlist_all(&mut self, blocks: usize) {
        for (block, (lanes, number)) in
            self.lanes[..blocks].iter_mut().zip(&mut *self.list).enumerate()
        {
            (lanes[IN_LIST], *number) = (1, split(block));
        }
        *self.len = blocks;
    }

    #[inline(always)]
    pub fn insert(&mut self, set: usize, entry: u32) {
        self.enlist(block_of(entry))[set] |= lane_of(entry);
    }

    #[inline(always)]
    pub fn remove(&mut self, set: usize, entry: u32) {
        self.lanes[block_of(entry)][set] &= !lane_of(entry);
    }

    #[inline(always)]
    pub fn contains(&self, set: usize, entry: u32) -> bool {
        self.lanes[block_of(entry)][set] & lane_of(entry) != 0
    }

    #[inline(always)]
    pub fn for_each(&mut self, mut visit: impl FnMut(usize, &mut [u16; K])) {
        for number in &self.list[..*self.len] {
            visit(join(number), &mut self.lanes[join(number)]);
        }
    }

    /// How many entries `of` picks from the listed blocks.
    #[inline(always)]
    pub fn count(&self, machine: Machine, of: impl Fn(&[u16; K]) -> u16) -> usize {
        // The instruction that counts bits comes with the vectors.
        with_lanes!(machine, |_like| {
            let mut count = 0;
            for block in self.blocks() {
                count += of(&self.lanes[block]).count_ones() as usize;
            }
            count
        })
    }

    /// Writes to `room` the entries that `of` picks from the listed blocks.
    #[inline(always)]
    pub fn list<'r>(
        &self,
        machine: Machine,
        room: &'r mut [u32],
        of: impl Fn(&[u16; K]) -> u16,
    ) -> &'r [u32] {
        let len = with_lanes!(machine, |like| {
            let mut list = EntryList::new(room);
            for block in self.blocks() {
                list.push_lanes(like, block, of(&self.lanes[block]));
            }
            list.len
        });
        &room[..len]
    }

    /// Takes out of the list the blocks for which `keep` fails. Their masks stay.
    #[inline(always)]
    pub fn retain(&mut self, mut keep: impl FnMut(usize, &mut [u16; K]) -> bool) {
        for position in 0..core::mem::take(self.len) {
            let number = self.list[position];
            let lanes = &mut self.lanes[join(&number)];
            lanes[IN_LIST] = keep(join(&number), lanes).into();
            self.list[*self.len] = number;
            *self.len += usize::from(lanes[IN_LIST]);
        }
    }

    /// Hands over the masks of each listed block, and leaves all empty.
    #[inline(always)]
    pub fn drain(&mut self, mut visit: impl FnMut(usize, [u16; K])) {
        for number in &self.list[..core::mem::take(self.len)] {
            visit(join(number), core::mem::replace(&mut self.lanes[join(number)], [0; K]));
        }
    }
}

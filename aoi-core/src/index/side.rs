//! An index of the few entries that have a mark, wherever their blocks lie.

use super::partition::{Partition, Scale, Sizes};
use crate::error::Error;
use crate::geometry::larger;
use crate::kernel::{Bits, EntryList};
use crate::storage::{Column, Spare, Storage, next_capacity};
use crate::tables::{ArchetypeTable, BlockTable, Roster, When};
use crate::tuning::{CLASS_RATIO, OVERSIZED_REACH, STRAY_CLASSES};

pub(super) struct SideIndex<S: Storage> {
    entries: Spare<S, u32>,
    /// Beside the entries, so that vectors can rule most of them out.
    x: Spare<S, f32>,
    y: Spare<S, f32>,
    buckets: Spare<S, u32>,
    /// By size, so that one huge view or body widens only the searches of its own class.
    classes: Spare<S, Partition>,
    pub len: usize,
    /// If there was no room, searches go through the marks of every block instead.
    sorted: bool,
}

/// Which entries to index, and by which of their versions.
pub(super) struct Source<'a> {
    pub blocks: BlockTable<'a>,
    pub roster: Roster<'a>,
    pub archetypes: ArchetypeTable<'a>,
    pub mark: usize,
    pub positions: usize,
    pub when: When,
}

impl<S: Storage> SideIndex<S> {
    pub const EMPTY: Self = Self {
        entries: Column::EMPTY,
        x: Column::EMPTY,
        y: Column::EMPTY,
        buckets: Column::EMPTY,
        classes: Column::EMPTY,
        len: 0,
        sorted: false,
    };

    #[inline(always)]
    pub fn table(&self) -> SideTable<'_> {
        let classes = self.sorted.then_some(&*self.classes);
        let Self { entries, x, y, buckets, len, .. } = self;
        SideTable { entries, x, y, buckets, classes, len: *len }
    }

    /// The entries grow last, since their number is the capacity that the rest relies on.
    pub fn grow(&mut self, len: usize) -> Result<(), Error> {
        self.classes.grow(STRAY_CLASSES)?;
        self.x.grow(len + crate::kernel::BLOCK)?;
        self.y.grow(len + crate::kernel::BLOCK)?;
        self.buckets.grow(len)?;
        self.entries.grow(len)
    }

    pub fn sort(&mut self, source: &Source<'_>, scale: Scale, [all, class]: [&mut [u32]; 2]) {
        let Source { blocks, roster, archetypes, mark, positions, when } = *source;
        let at = blocks.versions[positions];
        let mut all = EntryList::new(all);
        for (block, marks) in blocks.marks.iter().enumerate().filter(|(_, marks)| marks[mark] != 0)
        {
            Bits::of(block, marks[mark]).filter(|&it| at.exists(it)).for_each(|it| all.push(it));
        }
        self.len = all.len;
        let capacity = next_capacity(self.entries.len(), all.len + all.len / 2).min(class.len());
        self.sorted =
            S::HAS_SPARE && (all.len <= self.entries.len() || self.grow(capacity).is_ok());
        if !self.sorted {
            return;
        }

        let (mut start, mut first_bucket, mut limit) = (0, 0, scale.reach * OVERSIZED_REACH);
        for (number, partition) in self.classes.iter_mut().enumerate() {
            let mut class = EntryList::new(&mut *class);
            let mut sizes = Sizes::NONE;
            let mut included = u32::MAX;
            for index in 0..core::mem::take(&mut all.len) {
                let entry = all.room[index];
                let key = roster.get(blocks.slot(entry)).archetype(when);
                if key != included {
                    let (archetype, traits) = (archetypes.get(key), archetypes.traits(key));
                    let size =
                        larger(larger(archetype.reach.x, archetype.reach.y), traits.extent());
                    if size > limit && number + 1 < STRAY_CLASSES {
                        all.push(entry);
                        continue;
                    }
                    sizes.include(archetype, traits);
                    included = key;
                }
                class.push(entry);
            }
            let buckets = &mut self.buckets[first_bucket..][..class.len];
            partition.sort(class.as_slice(), at, scale, buckets, &mut self.entries[start..]);
            (partition.start, partition.first_bucket) = (start as u32, first_bucket as u32);
            partition.sizes = sizes;
            start += class.len;
            first_bucket += partition.bucket_words() as usize;
            limit *= CLASS_RATIO;
        }
        for (index, &entry) in self.entries[..start].iter().enumerate() {
            (self.x[index], self.y[index]) = (at.x[entry as usize], at.y[entry as usize]);
        }
    }
}

/// A [`SideIndex`], to read.
#[derive(Clone, Copy)]
pub(super) struct SideTable<'a> {
    pub entries: &'a [u32],
    pub x: &'a [f32],
    pub y: &'a [f32],
    pub buckets: &'a [u32],
    pub classes: Option<&'a [Partition]>,
    pub len: usize,
}

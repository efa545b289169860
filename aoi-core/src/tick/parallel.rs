//! The place step on several threads.
//!
//! Sectors go in waves. All threads work out a wave's zones, which only reads the world. The calling
//! thread then takes the sectors through the other steps in order, so the diffs are those of the plain
//! tick, shortages included.

use alloc::vec::Vec;

use super::Workers;
use super::batch::Batch;
use super::scratch::Columns;
use super::visit::Visit;
use crate::kernel::WORD;
use crate::sectors::SectorTable;
use crate::sight::{Sight, Zones};
use crate::storage::{Heap, Storage};
use crate::tuning::WORDS_PER_THREAD;

/// One thread's part of a wave.
pub(super) struct Share {
    /// Each sector, with where its zones end if it has any.
    sectors: Vec<(u32, Option<usize>)>,
    zones: Vec<Zones>,
    columns: Columns<Heap>,
}

impl<S: Storage> Visit<'_, S> {
    /// [`sectors`](Self::sectors) on rayon's current thread pool.
    pub fn sectors_with(&mut self, workers: &mut Workers) {
        let threads = rayon::current_num_threads();
        // A plain outline is tested in less time than another core takes to hand its zones over.
        if threads == 1 || self.pipeline.sight.in_use.slow_views == 0 {
            return self.sectors();
        }
        let new = |_| Share { sectors: Vec::new(), zones: Vec::new(), columns: Columns::EMPTY };
        let kept = workers.shares.take().filter(|shares| shares.len() == threads);
        let shares = workers.shares.insert(kept.unwrap_or_else(|| (0..threads).map(new).collect()));
        let mut position = 0;
        while self.sector_at(position).is_some() {
            for share in &mut *shares {
                position = self.deal(share, position);
            }
            let (sight, table, is_busy) =
                (self.pipeline.sight, self.pipeline.store.sectors.table(), self.is_busy);
            // This thread takes a share too, and so does not sleep while the others wake.
            rayon::in_place_scope(|scope| {
                for (index, share) in shares.iter_mut().enumerate().rev() {
                    if index == 0 {
                        share.test(sight, table, is_busy);
                    } else if !share.sectors.is_empty() {
                        scope.spawn(move |_| share.test(sight, table, is_busy));
                    }
                }
            });
            for share in &mut *shares {
                let mut start = 0;
                for &(sector, end) in &share.sectors {
                    self.sector(
                        sector,
                        end.map(|end| &mut share.zones[core::mem::replace(&mut start, end)..end]),
                    );
                }
            }
        }
    }

    /// Gives `share` the sectors from `position` on, until it has enough. Returns where it stopped.
    fn deal(&self, share: &mut Share, mut position: usize) -> usize {
        let mut words = 0;
        share.sectors.clear();
        while let Some(sector) = self.sector_at(position).filter(|_| words < WORDS_PER_THREAD) {
            position += 1;
            let mut end = None;
            if self.has_eyes_to_test(sector) {
                let view = self.pipeline.store.sectors.table().get(sector);
                let seats = view.seats.len();
                // The zones of a vast sector are left to the calling thread, which does them in batches.
                let len = Some(seats * view.width).filter(|&len| len <= 16 * WORDS_PER_THREAD);
                end = len.map(|len| words + len);
            }
            words = end.unwrap_or(words);
            share.sectors.push((sector, end));
        }
        share.zones.resize(words.max(share.zones.len()), [0; 2]);
        position
    }
}

impl Share {
    fn test(&mut self, sight: &Sight<'_>, table: SectorTable<'_>, is_busy: bool) {
        let mut zones = &mut self.zones[..];
        for view in self
            .sectors
            .iter()
            .filter(|(_, end)| end.is_some())
            .map(|&(sector, _)| table.get(sector))
        {
            let (candidates, words) =
                (self.columns.gather(sight, view, true).unwrap_or_default(), view.width);
            let own = zones.split_off_mut(..view.seats.len() * words).unwrap_or_default();
            for (first, seats) in (0..).step_by(WORD).zip(view.seats.chunks(WORD)) {
                let (seats, zones) = (Batch::dirty(seats, is_busy), &mut own[first * words..]);
                Batch { first, seats, zones, stride: words }.look(sight, view, &candidates);
            }
        }
    }
}

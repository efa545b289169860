//! Dividing the sectors of the worklist among threads.

use alloc::vec::Vec;

use super::layout::{Seated, SectorMut};
use super::seat::{Home, Role, StoredHome};
use super::table::{Holder, Sector, SectorFlags, Sectors};
use crate::kernel::prefetch_words;
use crate::storage::Storage;
use crate::tuning::cost;

/// A sector's number, its header and its span.
type Part<'a> = (u32, &'a mut Sector, &'a mut [u64]);

/// A run of the worklist that one thread owns.
pub(crate) struct Share<'s, 'a> {
    parts: &'s mut [Part<'a>],
    /// By sector: its position in the worklist. This run starts at `first`.
    positions: &'s [u32],
    first: usize,
    homes: &'s [StoredHome],
    /// The observers whose home has changed, which the caller must pass on.
    pub moved: Vec<(u32, Home)>,
}

impl<S: Storage> Sectors<S> {
    /// The words in one plane of all the dirty sectors.
    pub fn dirty_words(&self) -> usize {
        let headers = (0..).map_while(|it| self.listed(it)).map(|it| &self.rows[it as usize]);
        headers.filter(|it| it.flags.contains(SectorFlags::DIRTY)).map(|it| it.size.stride()).sum()
    }

    /// Cuts the worklist into `count` runs that take about equally long.
    pub fn share(&mut self, count: usize, work: impl FnOnce(Vec<Share<'_, '_>>)) {
        let mut positions = alloc::vec![u32::MAX; self.rows.len()];
        (0..)
            .map_while(|it| self.listed(it))
            .zip(0..)
            .for_each(|(it, at)| positions[it as usize] = at);

        let listed = (0..)
            .zip(self.rows.iter_mut())
            .filter(|(_, it)| it.flags.contains(SectorFlags::LISTED));
        let mut parts: Vec<Part<'_>> =
            listed.map(|(number, it)| (number, it, &mut [][..])).collect();
        parts.sort_unstable_by_key(|(_, header, _)| core::cmp::Reverse(header.start));
        let mut arena = &mut *self.arena.items;
        for (_, header, span) in &mut parts {
            (arena, *span) = arena.split_at_mut(header.start as usize);
        }
        parts.sort_unstable_by_key(|&(number, ..)| positions[number as usize]);

        let cost_of = |(_, Sector { size, flags, .. }, _): &Part<'_>| {
            let seats = cost::EYE * size.seats as usize + cost::TEST * size.stride();
            cost::SECTOR
                + usize::from(flags.contains(SectorFlags::DIRTY))
                    * (cost::GATHER * size.words as usize + seats)
        };
        let each = parts.iter().map(cost_of).sum::<usize>().div_ceil(count);
        let (mut rest, mut next, homes) =
            (&mut parts[..], 0, &*self.homes[Role::Observer as usize]);
        let share = |_| {
            let mut sum = 0;
            let is_last = |it: &Part<'_>| {
                sum += cost_of(it);
                sum >= each
            };
            let len = rest.iter().position(is_last).map_or(rest.len(), |last| last + 1);
            let parts = rest.split_off_mut(..len).unwrap_or_default();
            let first = next;
            next += len;
            Share { parts, positions: &positions, first, homes, moved: Vec::new() }
        };
        work((0..count).map(share).collect());
    }
}

impl Share<'_, '_> {
    pub fn len(&self) -> usize {
        self.parts.len()
    }

    pub fn seats(&self) -> usize {
        self.parts.iter().map(|(_, header, _)| header.size.seats as usize).sum()
    }

    /// Returns the sector at `position`, and asks for the memory of the next.
    pub fn prefetch_after(&self, position: usize) -> u32 {
        if let Some((_, header, span)) = self.parts.get(position + 1) {
            prefetch_words(&span[..header.room.offsets()[3]]);
        }
        self.parts[position].0
    }

    /// Whether every observer that has come to a sector came from one that this thread owns, or from none.
    pub fn has_last_seats_of(&self, sector: u32) -> bool {
        let Some((_, header, span)) = self.parts.get(self.index(sector)) else { return false };
        let seats =
            if header.flags.contains(SectorFlags::ALONE) { header.view(span).seats } else { &[] };
        let homes = seats
            .iter()
            .filter(|it| it.is_arriving())
            .filter_map(|it| self.homes[it.slot as usize].get());
        homes.map(|home| self.index(home.sector)).all(|index| index < self.parts.len())
    }

    fn index(&self, sector: u32) -> usize {
        (self.positions[sector as usize] as usize).wrapping_sub(self.first)
    }
}

impl Holder for Share<'_, '_> {
    fn open(&mut self, sector: u32) -> (&mut Sector, SectorMut<'_>) {
        let (_, header, span) = &mut self.parts[self.index(sector)];
        let view = header.view_mut(span);
        (header, view)
    }

    fn last_seat(&self, observer: u32) -> Option<Seated<'_>> {
        let home = self.homes[observer as usize].get()?;
        let (_, header, span) = &self.parts[self.index(home.sector)];
        Some(Seated { sector: header.view(span), seat: home.seat as usize })
    }

    fn move_home(&mut self, observer: u32, home: Home) {
        self.moved.push((observer, home));
    }
}

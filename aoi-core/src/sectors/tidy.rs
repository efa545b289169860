//! The end of a tick for sectors: vacated seats go, lanes close ranks, and empty sectors close.

use super::layout::{SectorMut, Size};
use super::seat::{Home, SeatFlags, StoredHome};
use super::table::{Sector, SectorFlags, Sectors};
use crate::kernel::{Bits, WORD, count_bits, prefetch_words, set_bit};
use crate::storage::Storage;
use crate::tuning::PREFETCHED_WORDS;

/// A sector gives up a word only if this many lanes are then still free, so that it does not need
/// the word back at once.
const SPARE_LANES: usize = 6;

impl<S: Storage> Sectors<S> {
    /// Leaves in the worklist only the sectors that are dirty for the next tick.
    pub fn tidy(&mut self) {
        let mut kept = 0;
        for position in 0..self.listed as usize {
            if let Some(next) = self.listed(position + 2).map(|it| &self.rows[it as usize])
                && next.flags.contains(SectorFlags::UNTIDY)
            {
                prefetch_words(
                    &self.arena.items[next.start as usize..][..next.room.offsets()[1]],
                    PREFETCHED_WORDS,
                );
            }
            let (entry, sector) = (self.worklist[position], self.worklist[position] as u32);
            if self.rows[sector as usize].flags.contains(SectorFlags::UNTIDY) {
                self.remove_vacated(sector);
                if self.rows[sector as usize].size.seats == 0 {
                    self.close(sector);
                } else {
                    self.pack_lanes(sector);
                    self.shrink(sector);
                }
            }
            let flags = &mut self.rows[sector as usize].flags;
            *flags &= SectorFlags::OPEN | SectorFlags::DIRTY;
            if flags.contains(SectorFlags::DIRTY) {
                (self.worklist[kept], kept) = (entry, kept + 1);
                *flags |= SectorFlags::LISTED;
            }
        }
        self.listed = kept as u32;
    }

    fn remove_vacated(&mut self, sector: u32) {
        let Sector { start, room, size, .. } = self.rows[sector as usize];
        let mut view = SectorMut::new(&mut self.arena.items[start as usize..], room, size);
        let mut len = size.seats as usize;
        for seat in (0..len).rev() {
            if view.seats[seat].flags.contains(SeatFlags::VACATED) {
                len -= 1;
                view.fill_with_last(seat, len);
                if seat < len {
                    let (moved, home) = (view.seats[seat], Home { sector, seat: seat as u32 });
                    self.homes[moved.role() as usize][moved.slot as usize] =
                        StoredHome::new(Some(home));
                }
            }
        }
        self.rows[sector as usize].size.seats = len as u32;
    }

    /// Moves the last candidates into free lanes, if that makes rows shorter.
    fn pack_lanes(&mut self, sector: u32) {
        let mut view = self.get_mut(sector);
        let (count, words) = (count_bits(view.used), view.used.len());
        let needed = (count + count / 64 + SPARE_LANES).div_ceil(WORD);
        if needed >= words {
            return;
        }
        let mut gap = 0;
        for word in needed..words {
            // By bit: the lane that it moves to.
            let (moving, mut moved_to) = (core::mem::take(&mut view.used[word]), [u32::MAX; WORD]);
            for bit in Bits(moving) {
                while view.used[gap] == u64::MAX {
                    gap += 1;
                }
                let to = gap * WORD + view.used[gap].trailing_ones() as usize;
                set_bit(view.used, to, true);
                (view.slots[gap][to % WORD], moved_to[bit]) = (view.slots[word][bit], to as u32);
            }
            for seat in 0..if moving == 0 { 0 } else { view.seats.len() } {
                for plane in 0..view.rows.count {
                    let row = view.row(plane, seat);
                    for bit in Bits(core::mem::take(&mut row[word])) {
                        set_bit(row, moved_to[bit] as usize, true);
                    }
                }
                let own = &mut view.seats[seat].own_lane;
                if *own as usize / WORD == word {
                    *own = moved_to[*own as usize % WORD];
                }
            }
        }
        let header = &mut self.rows[sector as usize];
        (header.size.words, header.first_gap) = (needed as u32, 0);
    }

    /// Gives back memory once most of it is unused.
    fn shrink(&mut self, sector: u32) {
        let Sector { room, size, .. } = self.rows[sector as usize];
        if room.words > 3 * size.words + 1 || room.seats > 3 * size.seats + 8 {
            let room =
                Size { words: size.words + size.words / 8, seats: size.seats * 5 / 4 + 2, ..size };
            // If there is no room to move it, it stays as it is.
            let _ = self.relocate(sector, room);
        }
    }
}

//! The end of a tick for sectors: vacated seats go, lanes close ranks, and empty sectors close.

use super::layout::Size;
use super::seat::{Home, SeatFlags};
use super::table::{SectorFlags, Sectors};
use crate::kernel::{WORD, count_bits, has_bit, lanes_of, set_bit};
use crate::storage::Storage;

/// A sector gives up a word only if this many lanes are then still free, so that it does not need
/// the word back at once.
const SPARE_LANES: usize = 6;

impl<S: Storage> Sectors<S> {
    /// Empties the worklist.
    pub fn tidy(&mut self) {
        for position in 0..core::mem::take(&mut self.listed) {
            let sector = self.worklist[position as usize];
            let flags = self.rows[sector as usize].flags;
            self.rows[sector as usize].flags &= SectorFlags::OPEN;
            if flags.contains(SectorFlags::UNTIDY) {
                self.remove_vacated(sector);
                if self.rows[sector as usize].size.seats == 0 {
                    self.close(sector);
                } else {
                    self.pack_lanes(sector);
                    self.shrink(sector);
                }
            }
        }
    }

    fn remove_vacated(&mut self, sector: u32) {
        let mut len = self.rows[sector as usize].size.seats as usize;
        let mut end = len;
        let is_vacated = |seat: super::Seat| seat.flags.contains(SeatFlags::VACATED);
        while let Some(seat) = (0..end).rfind(|&seat| is_vacated(self.table().get(sector).seat(seat))) {
            (len, end) = (len - 1, seat);
            let mut view = self.get_mut(sector);
            view.fill_with_last(seat, len);
            let moved = view.seat(seat);
            if seat < len {
                self.set_home(moved.role(), moved.slot, Some(Home { sector, seat: seat as u32 }));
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
            // Each lane of the word with the lane that it moves to.
            let mut moves = heapless::Vec::<[u32; 2], WORD>::new();
            for from in lanes_of(word, core::mem::take(&mut view.used[word])) {
                while view.used[gap] == u64::MAX {
                    gap += 1;
                }
                let to = gap * WORD + view.used[gap].trailing_ones() as usize;
                set_bit(view.used, to, true);
                view.slots[to] = view.slots[from];
                moves.extend([[from as u32, to as u32]]);
            }
            for seat in 0..if moves.is_empty() { 0 } else { view.seat_count() } {
                for plane in 0..view.planes() {
                    let row = view.row(plane, seat);
                    if row[word] != 0 {
                        for [from, to] in moves.iter().map(|lanes| lanes.map(|it| it as usize)) {
                            row[to / WORD] |= u64::from(has_bit(row, from)) << (to % WORD);
                        }
                        row[word] = 0;
                    }
                }
                view.change_seat(seat, |seat| {
                    if seat.own_lane as usize / WORD == word {
                        let own = moves.iter().find(|[from, _]| *from == seat.own_lane);
                        seat.own_lane = own.map_or(u32::MAX, |&[_, to]| to);
                    }
                });
            }
        }
        let header = &mut self.rows[sector as usize];
        (header.size.words, header.first_gap) = (needed as u32, 0);
    }

    /// Gives back memory once most of it is unused.
    fn shrink(&mut self, sector: u32) {
        let super::table::Sector { room, size, .. } = self.rows[sector as usize];
        if room.words > 3 * size.words + 1 || room.seats > 3 * size.seats + 8 {
            let room = Size { words: size.words + size.words / 8, seats: size.seats * 5 / 4 + 2, ..size };
            // If there is no room to move it, it stays as it is.
            let _ = self.relocate(sector, room);
        }
    }
}

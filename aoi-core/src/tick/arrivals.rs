//! Carrying across the rows of observers that have walked into a sector, so that they can be refreshed in place.

use super::in_place::Worker;
use crate::kernel::{WORD, has_bit, low_bits, set_bit};
use crate::sectors::{Holder, Home, Seat, SeatFlags};
use crate::storage::Storage;
use crate::tables::Marks;

impl<S: Storage> Worker<'_, S> {
    /// An observer for which this fails stays flagged to be refreshed alone.
    pub fn carry_arrivals(&mut self, holder: &mut dyn Holder, sector: u32) {
        let (mut next, mut next_free) = (0, 0);
        while let Some(offset) =
            holder.open(sector).1.seats[next..].iter().position(Seat::is_arriving)
        {
            self.carry(holder, Home { sector, seat: (next + offset) as u32 }, &mut next_free);
            next += offset + 1;
        }
        if next_free > 0 {
            self.row.clear();
        }
    }

    /// A target that it saw and that the sector does not list borrows a free lane, from `next_free` on. It is
    /// then like any candidate that has just left.
    fn carry(&mut self, holder: &mut dyn Holder, home: Home, next_free: &mut usize) -> Option<()> {
        let (row, index, view) = (&mut self.row, home.seat as usize, holder.open(home.sector).1);
        let (seat, planes) = (view.seats[index], view.rows.count);
        if planes == 0 || self.sight.entities.has(seat.slot, Marks::REDEFINED) {
            return None;
        }
        row.load(view.view());
        let old = holder.last_seat(seat.slot)?;
        let was = old.sector.seats[old.seat];
        if was.flags.intersects(SeatFlags::HAS_LIST | SeatFlags::RELINKED)
            || was.distance(seat.position) > seat.range
        {
            return None;
        }
        row.begin(was.flags.contains(SeatFlags::NOTED));
        row.recall_row(old, false);

        let mut view = holder.open(home.sector).1;
        let words = view.used.len();
        row.private().try_fold(*next_free, |from, _| Some(next_free_lane(view.used, from)? + 1))?;
        (row.planes.count <= planes).then_some(())?;
        for plane in 0..row.planes.count {
            view.row(plane, index).copy_from_slice(&row.planes.get(plane)[..words]);
        }
        for from in row.private() {
            let to = next_free_lane(view.used, *next_free)?;
            (view.slots[to / WORD][to % WORD], *next_free) = (row.slots[from], to + 1);
            for plane in 0..row.planes.count {
                set_bit(view.row(plane, index), to, has_bit(row.planes.get(plane), from));
            }
        }
        let own_lane = row.find(seat.slot).map_or(Seat::NO_LANE, |lane| lane as u32);
        view.seats[index] =
            Seat { flags: (was.flags - SeatFlags::VACATED) | SeatFlags::DIRTY, own_lane, ..was };
        holder.move_home(seat.slot, home);
        Some(())
    }
}

fn next_free_lane(used: &[u64], from: usize) -> Option<usize> {
    let mut taken = low_bits(from % WORD);
    (from / WORD..used.len()).find_map(|word| {
        let bit = (used[word] | core::mem::take(&mut taken)).trailing_ones() as usize;
        (bit < WORD).then_some(word * WORD + bit)
    })
}

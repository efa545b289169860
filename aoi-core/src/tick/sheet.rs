//! The pipeline: the steps that take rows from what their observers saw to what they see.
//!
//! A *sheet* is the rows of some observers that share their lanes and their kind of rules. It is a run
//! of a sector's own rows, or else one row in scratch. The steps do not know which.

use super::rank::Ranked;
use super::row::Marked;
use crate::kernel::with_lanes;
use crate::rules::Rules;
use crate::sectors::{Planes, Seat, SeatFlags};
use crate::sight::{Candidates, Sight, Zones};

/// The band's formula. A target enters inside the view, and stays while it is within the band.
///
/// It turns `rows` from what was visible into what is, and leaves the former in `saw`.
#[inline(always)]
pub(super) fn band(zones: &[Zones], rows: &mut [u64], saw: &mut [u64]) {
    for ((row, saw), [inside, within_band]) in rows.iter_mut().zip(saw).zip(zones) {
        (*saw, *row) = (*row, inside | *row & within_band);
    }
}

/// What the steps after the band hand to each other. The rows have a word for each word of the sheet.
pub(super) struct Notes<'a> {
    /// The lanes that gates take away from place, whether to hide them or to show them.
    pub barred: &'a mut [u64],
    /// Those that lingered at the last tick.
    pub lingered: &'a mut [u64],
    /// Under `dwell`: those that pass the gates and are seen by place, whatever the limits then say.
    pub in_view: &'a mut [u64],
    /// Under a budget: those whose update goes on waiting.
    pub waiting: &'a mut [u64],
    /// Those that have a state, once the states are settled. Until then, any step may use it.
    pub noted: &'a mut [u64],
    /// Room for ranking one observer's targets.
    pub ranked: &'a mut [Ranked],
    pub keys: &'a mut [u32],
}

pub(super) struct Sheet<'s, 'a> {
    pub sight: &'s Sight<'s>,
    /// One for each row. They have the same [kind](SeatFlags::KIND), `linger` and `dwell`.
    pub seats: &'s mut [Seat],
    /// By lane.
    pub slots: &'s [u32],
    /// By word of lanes. It means nothing unless the world has gates or budgets.
    pub marked: &'s [Marked],
    /// The first lanes, as far as they are gathered.
    pub candidates: &'s Candidates<'s>,
    /// The words of lanes, and the words from one row to the next.
    pub words: usize,
    pub width: usize,
    /// The rows, which the band has been applied to.
    pub planes: Planes<&'s mut [u64]>,
    /// What they held before that. It ends with the last row.
    pub saw: &'s [u64],
    /// Whether the one observer saw a target, for a sheet in which a family may have a say.
    pub has_seen: Option<&'s dyn Fn(u32) -> bool>,
    pub notes: &'s mut Notes<'a>,
}

impl<'s> Sheet<'s, '_> {
    /// The steps that settle who is seen by place. `barred` must have the lanes that are set aside.
    pub fn decide(&mut self) {
        let kind = self.seats[0].flags;
        with_lanes!(self.sight.machine, |simd| {
            // Only a gate keeps a removed target from lingering. In place, it has lost its lane.
            if self.sight.has_gates()
                || kind.contains(SeatFlags::PICKY)
                || kind.contains(SeatFlags::ALONE | SeatFlags::TIMED)
            {
                self.apply_gates(simd);
            }
            if kind.contains(SeatFlags::TIMED) {
                self.apply_timers(simd);
            }
        });
        if kind.contains(SeatFlags::CAPPED) {
            (0..self.seats.len()).for_each(|row| self.apply_caps(row));
        }
    }

    /// The steps that settle which updates are due, and the states of the pairs. Who is seen must be final.
    pub fn account(&mut self) {
        let kind = self.seats[0].flags;
        if !kind.contains(SeatFlags::TIMED) {
            return;
        }
        with_lanes!(self.sight.machine, |simd| {
            for row in 0..if kind.contains(SeatFlags::BUDGETED) { self.seats.len() } else { 0 } {
                self.spend(simd, row);
            }
            self.settle(simd);
        });
        for (row, seat) in self.seats.iter_mut().enumerate() {
            let noted = &self.notes.noted[row * self.width..][..self.words];
            let is_noted = noted.iter().fold(0, |any, lanes| any | lanes) != 0;
            seat.flags.set(SeatFlags::NOTED, is_noted);
            if is_noted {
                seat.flags |= SeatFlags::DIRTY;
            }
        }
    }

    /// The rules of one row's observer.
    #[inline(always)]
    pub fn rules(&self, row: usize) -> &'s Rules {
        &self.sight.archetypes.traits(self.seats[row].archetype).rules
    }
}

//! The steps of the pipeline that count ticks: `linger` and `dwell`, and the waiting of updates.
//!
//! A target does only one of those at a time, so each lane has one count. The rules read the counts
//! of the last tick, and [`settle`](Row::settle) then moves them all on.

use super::row::Row;
use crate::kernel::all_if;
use crate::rules::Rules;

impl Row<'_> {
    /// Holds back the newcomers that have not dwelt for long enough, and keeps the lingering targets
    /// whose time is not up.
    #[inline(always)]
    pub fn apply_timers(&mut self, rules: &Rules) {
        let (words, depth) = (self.words(), self.depth);
        for ((notes, sees), &saw) in
            self.notes.iter_mut().zip(&mut self.sees[..words]).zip(&*self.saw)
        {
            if rules.dwell > 0 {
                notes.in_view = *sees;
                *sees &= saw | notes.owed | notes.at_least(depth, rules.dwell);
            }
            if rules.linger > 0 {
                notes.lingering &= !(notes.lingered & notes.at_least(depth, rules.linger));
                *sees |= notes.lingering;
            }
        }
    }

    /// Works out the new states, once `sees` is final. Under a budget, `spare` has the updates that wait.
    /// Returns whether any lane is noted.
    #[inline(always)]
    pub fn settle(&mut self, rules: &Rules) -> bool {
        let (words, depth, mut any) = (self.words(), self.depth, 0);
        let (has_budget, has_linger) =
            (all_if(rules.max_updates.is_some()), all_if(rules.linger > 0));
        let sides = self.saw[..words].iter().zip(&*self.sees).zip(&*self.spare);
        for (notes, ((&saw, &sees), &waiting)) in self.notes.iter_mut().zip(sides) {
            let (lingering, waiting) = (notes.lingering & sees, waiting & has_budget);
            // One that a cap pushed out while it was in view need not dwell again.
            let unseen = notes.in_view & !sees;
            let (dwelling, admitted) = (unseen & !(saw | notes.owed), unseen & (saw | notes.owed));
            // With no budget to keep account, one that is back from lingering is due whatever it did.
            let back = notes.lingered & sees & !lingering & !notes.aside & has_linger;
            notes.due = notes.due & has_budget | back & !has_budget;
            notes.owed = notes.owed & saw & sees & has_budget | admitted;
            notes.lingering = lingering;
            notes.noted = notes.due | notes.owed | lingering | dwelling;
            let going_on = lingering & notes.lingered | dwelling | waiting & !notes.lingered;
            self.depth =
                self.depth.max(notes.count(depth, going_on, lingering | dwelling | waiting));
            any |= notes.noted;
        }
        any != 0
    }
}

//! The steps of the pipeline that count ticks: `linger` and `dwell`.

use super::row::Row;
use crate::kernel::{has_bit, lanes_of, set_bit};
use crate::tables::PairState;

impl Row<'_> {
    /// Keeps the targets in `lingers` whose time is not up, and takes the others out of it.
    #[inline(always)]
    pub fn linger(&mut self, limit: u16) {
        for word in 0..self.words() {
            for lane in lanes_of(word, self.lingers[word]) {
                let before = self.state(lane);
                let ticks =
                    1 + if before.contains(PairState::LINGERING) { before.ticks() } else { 0 };
                set_bit(self.lingers, lane, ticks <= limit.into());
                self.note(
                    lane,
                    (before & PairState::OWED | PairState::LINGERING).with_ticks(ticks),
                );
            }
            self.sees[word] |= self.lingers[word];
        }
    }

    /// Holds back the newcomers that have been in view at fewer than `limit` ticks before this one.
    #[inline(always)]
    pub fn dwell(&mut self, limit: u16) {
        let words = self.words();
        let (in_view, spare) = (&mut self.in_view[..words], &mut self.spare[..words]);
        in_view
            .iter_mut()
            .enumerate()
            .for_each(|(word, newcomers)| *newcomers = self.sees[word] & !self.saw[word]);
        self.dwelt.keep_at_least(limit, in_view, spare);
        for (word, in_view) in in_view.iter_mut().enumerate() {
            let admitted = core::mem::replace(in_view, self.sees[word] & !self.lingers[word]);
            self.sees[word] &= self.saw[word] | admitted;
        }
    }

    /// Once the caps have had their say, counts this tick for those that are in view and not visible.
    #[inline(always)]
    pub fn count_dwelling(&mut self) {
        let words = self.words();
        let waiting = &mut self.in_view[..words];
        waiting.iter_mut().zip(&*self.sees).for_each(|(in_view, sees)| *in_view &= !sees);
        self.dwelt.advance(waiting, &mut self.spare[..words]);
        for (word, waiting) in waiting.iter().enumerate() {
            // One that a cap pushed out while it was in view need not dwell again.
            let pushed_out = waiting & self.saw[word];
            if pushed_out != 0 {
                self.dwelt.keep_in_word(word, !pushed_out);
                self.dwelt.plane(0, words)[word] |= pushed_out;
            }
        }
    }

    /// After [`settle_states`](Self::settle_states): the targets that lingered at the last tick.
    pub fn was_lingering(&self, word: usize) -> u64 {
        self.in_view[word]
    }

    /// For an observer with no budget: a target that is back from lingering is due whatever it did
    /// meanwhile, and other states have served their turn.
    #[inline(always)]
    pub fn settle_states(&mut self, has_linger: bool) {
        for word in 0..self.words() {
            let (noted, lingers) = (self.noted[word], self.lingers[word] & self.sees[word]);
            (self.noted[word], self.lingers[word], self.in_view[word]) = (lingers, lingers, 0);
            lanes_of(word, lingers).for_each(|lane| self.states[lane] -= PairState::OWED);
            for lane in lanes_of(word, if has_linger { noted & !lingers } else { 0 }) {
                if self.states[lane].contains(PairState::LINGERING) {
                    set_bit(self.in_view, lane, true);
                    self.note(
                        lane,
                        if has_bit(self.sees, lane) { PairState::DUE } else { PairState::empty() },
                    );
                }
            }
        }
    }
}

//! The step of the pipeline at which gates overrule place, and the one that adds children.

use super::recall::Aside;
use super::row::{CHILD, LINKED, REDEFINED, Row, UNUSUAL};
use crate::kernel::{Lanes, WORD, Words, all_if, has_bit, lanes_of, set_bit, with_lanes};
use crate::sight::{Candidates, Details, Gate, Viewer};
use crate::tables::PairState;

impl Row<'_> {
    /// Leaves in `sees` the targets that no gate decides about, and puts those that it always sees in
    /// `aside`. If it has `linger`, `lingers` gets those that it saw and that fail only by place.
    pub fn apply_gates(
        &mut self,
        viewer: &Viewer<'_>,
        candidates: &Candidates<'_>,
        which: Aside<'_>,
    ) {
        which.for_each_always(viewer, |root| {
            let lane = self.lane(root);
            set_bit(self.aside, lane, true);
        });
        let rules = &viewer.traits.rules;
        let (lingers, sees_families) = (all_if(rules.linger > 0), all_if(viewer.sees_families()));
        let (is_redefined, has_lists) =
            (all_if(viewer.record.is_redefined()), all_if(viewer.has_lists()));
        for word in 0..self.words() {
            let (marked, saw) = (self.marked[word], self.saw[word]);
            let mut passing = (self.sees[word] | saw & lingers)
                & !self.aside[word]
                & !(marked[CHILD] & sees_families);
            // A target that it saw by place passes again, unless one of the two is redefined.
            let untested = passing & (!saw | marked[REDEFINED] | is_redefined);
            let mut doubtful = untested & (marked[LINKED] | marked[REDEFINED] | has_lists);
            let picked_out = untested & (marked[UNUSUAL] | all_if(rules.layers & 1 == 0));
            match candidates
                .details
                .get(word)
                .filter(|details| details.unusual != 0 && picked_out != 0)
            {
                Some(details) => {
                    passing &= !picked_out
                        | with_lanes!(viewer.sight.machine, |simd| pass_layers(
                            simd, viewer, details, picked_out
                        ))
                }
                None => doubtful |= picked_out,
            }
            for lane in lanes_of(word, doubtful & passing) {
                passing ^=
                    u64::from(viewer.gate(self.slots[lane]) != Gate::ByPlace) << (lane % WORD);
            }
            self.lingers[word] = saw & lingers & passing & !self.sees[word];
            self.sees[word] &= passing;
        }
    }

    /// Once the limits have counted the others, adds those that it always sees.
    #[inline(always)]
    pub fn add_aside(&mut self) {
        (0..self.words()).for_each(|word| self.sees[word] |= self.aside[word]);
    }

    /// Adds the children that it sees with those roots that `chosen` picks from each word, and its
    /// own if it is `with_own`. They linger with their root, and count toward no cap.
    pub fn add_children(
        &mut self,
        viewer: &Viewer<'_>,
        with_own: bool,
        chosen: impl Fn(&Self, usize) -> u64,
    ) {
        let add_below = |row: &mut Self, root: u32, lingered: Option<u32>| {
            viewer.for_each_seen_with(root, |child| {
                let lane = row.lane(child);
                set_bit(row.sees, lane, true);
                set_bit(row.aside, lane, true);
                if let Some(ticks) = lingered {
                    set_bit(row.lingers, lane, true);
                    row.note(
                        lane,
                        (row.state(lane) & PairState::OWED | PairState::LINGERING)
                            .with_ticks(ticks),
                    );
                }
            });
        };
        for word in 0..self.words() {
            let roots = self.sees[word] & self.marked[word][LINKED] & !self.marked[word][CHILD];
            for lane in lanes_of(word, roots & chosen(self, word)) {
                add_below(
                    self,
                    self.slots[lane],
                    has_bit(self.lingers, lane).then(|| self.states[lane].ticks()),
                );
            }
        }
        if with_own {
            add_below(self, viewer.slot, None);
        }
    }
}

/// Those of `lanes` that share a layer with the observer, and have no stealth that it does not detect.
#[inline(always)]
fn pass_layers<L: Lanes>(simd: L, viewer: &Viewer<'_>, details: &Details, lanes: u64) -> u64 {
    let (rules, none) = (&viewer.traits.rules, simd.word(0));
    simd.filter(
        lanes,
        #[inline(always)]
        |at| {
            let shared = simd.load_words(&details.layers, at) & simd.word(rules.layers);
            let undetected = simd.load_words(&details.stealth, at) & simd.word(!rules.detects);
            [!shared.equals(none) & undetected.equals(none)]
        },
    )[0]
}

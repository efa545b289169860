//! The step of the pipeline at which gates overrule place, and the one that adds children.

use super::row::{Marked, Row};
use crate::kernel::{Bits, Lanes, WORD, Words, all_if, lanes_of, set_bit};
use crate::sight::{Candidates, Details, Gate, Viewer};
use crate::tables::PairState;

/// What the gates must know of an observer. Each mask is all ones or all zeros.
pub(super) struct Gates<'a> {
    viewer: &'a Viewer<'a>,
    details: &'a [Details],
    sees_families: u64,
    is_redefined: u64,
    has_lists: u64,
    lacks_first_layer: u64,
}

impl<'a> Gates<'a> {
    #[inline(always)]
    pub fn new(viewer: &'a Viewer<'a>, candidates: &Candidates<'a>) -> Self {
        Self {
            viewer,
            details: candidates.details,
            sees_families: all_if(viewer.sees_families()),
            is_redefined: all_if(viewer.record.is_redefined()),
            has_lists: all_if(viewer.has_lists()),
            lacks_first_layer: all_if(viewer.traits.rules.layers & 1 == 0),
        }
    }

    /// Those of `lanes` in one word that the gates leave to place.
    #[inline(always)]
    pub fn passing<L: Lanes>(
        &self,
        simd: L,
        word: usize,
        slots: &[u32],
        marked: &Marked,
        [saw, lanes]: [u64; 2],
    ) -> u64 {
        let mut passing = lanes & !(marked.child & self.sees_families);
        // A target that it saw by place passes again, unless one of the two is redefined.
        let untested = passing & (!saw | marked.redefined | self.is_redefined);
        let mut doubtful = untested & (marked.linked | marked.redefined | self.has_lists);
        let picked_out = untested & (marked.unusual | self.lacks_first_layer);
        if doubtful | picked_out == 0 {
            return passing;
        }
        match self.details.get(word).filter(|it| it.unusual != 0 && picked_out != 0) {
            Some(details) => {
                passing &= !picked_out | pass_layers(simd, self.viewer, details, picked_out)
            }
            None => doubtful |= picked_out,
        }
        for bit in Bits(doubtful & passing) {
            passing ^=
                u64::from(self.viewer.gate(slots[word * WORD + bit]) != Gate::ByPlace) << bit;
        }
        passing
    }
}

impl Row<'_> {
    /// Returns the target's lane.
    pub fn set_aside(&mut self, target: u32) -> usize {
        let lane = self.lane(target);
        self.notes[lane / WORD].aside |= 1 << (lane % WORD);
        lane
    }

    /// Adds the children that it sees with those roots that `chosen` picks from each word, and its
    /// own if it is `with_own`. They linger with their root, and count toward no cap.
    pub fn add_children(
        &mut self,
        viewer: &Viewer<'_>,
        with_own: bool,
        chosen: impl Fn(&Self, usize) -> u64,
    ) {
        let add_below = |row: &mut Self, root: u32, lingering: Option<u16>| {
            viewer.for_each_seen_with(root, |child| {
                let lane = row.set_aside(child);
                set_bit(row.sees, lane, true);
                if let Some(ticks) = lingering {
                    let (notes, bit) = (&mut row.notes[lane / WORD], 1 << (lane % WORD));
                    notes.ticks.iter_mut().for_each(|lanes| *lanes &= !bit);
                    notes.lingered |= bit;
                    row.note(lane, PairState::LINGERING.with_ticks(ticks));
                }
            });
        };
        for word in 0..self.words() {
            let roots = self.sees[word] & self.marked[word].linked & !self.marked[word].child;
            for lane in lanes_of(word, roots & chosen(self, word)) {
                let (state, had_lingered) =
                    (self.state(lane), self.notes[word].lingered >> (lane % WORD) & 1 != 0);
                let ticks = if had_lingered { state.ticks() } else { 0 };
                add_below(
                    self,
                    self.slots[lane],
                    state.contains(PairState::LINGERING).then_some(ticks),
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

//! The step of the pipeline at which gates overrule place.

use super::row::Marked;
use super::sheet::Sheet;
use crate::kernel::{Bits, Lanes, WORD, Words, all_if};
use crate::sectors::SeatFlags;
use crate::sight::{Details, Gate, Viewer};
use crate::tables::When;

impl Sheet<'_, '_> {
    /// Adds to `barred` the lanes that place does not decide about, and takes them out of the rows.
    #[inline(always)]
    pub fn apply_gates<L: Lanes>(&mut self, simd: L) {
        let marked = &self.marked[..self.words];
        for (row, seat) in self.seats.iter().enumerate() {
            let words = row * self.width..row * self.width + self.words;
            let (saw, sees) = (&self.saw[words.clone()], &mut self.planes.words[words.clone()]);
            // Most rows have no newcomer that any rule sets apart, and need not look their observer up.
            let doubtful = (0..self.words).fold(0, |any, word| {
                let Marked { redefined, unusual, linked, child, .. } = marked[word];
                any | (sees[word] & !saw[word] | saw[word] & redefined) & (unusual | linked | child)
            });
            if doubtful == 0 && !seat.flags.intersects(SeatFlags::PICKY | SeatFlags::ALONE) {
                continue;
            }
            let viewer =
                &Viewer { saw: self.has_seen, ..Viewer::new(self.sight, seat.slot, When::Next) };
            let may_linger = all_if(viewer.traits.rules.linger > 0);
            for (word, barred) in self.notes.barred[words].iter_mut().enumerate() {
                let lanes = (sees[word] | saw[word] & may_linger) & !*barred;
                let (slots, details) =
                    (&self.slots[word * WORD..], self.candidates.details.get(word));
                *barred |= lanes
                    & !passing(simd, viewer, slots, details, &marked[word], [saw[word], lanes]);
                sees[word] &= !*barred;
            }
        }
    }
}

/// Those of `lanes` in one word that the gates leave to place.
#[inline(always)]
fn passing<L: Lanes>(
    simd: L,
    viewer: &Viewer<'_>,
    slots: &[u32],
    details: Option<&Details>,
    marked: &Marked,
    [saw, lanes]: [u64; 2],
) -> u64 {
    let mut passing = lanes & !(marked.child & all_if(viewer.sees_families()));
    // A target that it saw by place passes again, unless one of the two is redefined or distance has a say.
    let by_distance = all_if(viewer.traits.rules.detects_within.is_some());
    let untested = passing & (!saw | marked.redefined | all_if(viewer.record.is_redefined()));
    let mut doubtful = untested & (marked.linked | marked.redefined | all_if(viewer.has_lists()));
    let picked_out = untested & (marked.unusual | all_if(viewer.traits.rules.layers & 1 == 0))
        | passing & marked.unusual & by_distance;
    match details.filter(|it| it.unusual != 0 && picked_out != 0) {
        Some(details) => {
            let [other_layer, stealthy] = filter_out(simd, viewer, details, picked_out);
            (passing, doubtful) =
                (passing & !other_layer & !(stealthy & !by_distance), doubtful | stealthy);
        }
        None => doubtful |= picked_out,
    }
    for bit in Bits(doubtful & passing) {
        let saw_it = &|_| saw >> bit & 1 != 0;
        let viewer = Viewer { saw: viewer.saw.or(Some(saw_it)), ..*viewer };
        passing ^= u64::from(viewer.gate(slots[bit]) != Gate::ByPlace) << bit;
    }
    passing
}

/// Those of `lanes` that share no layer with the observer, and those with a bit of stealth that it does not detect.
#[inline(always)]
fn filter_out<L: Lanes>(simd: L, viewer: &Viewer<'_>, details: &Details, lanes: u64) -> [u64; 2] {
    let (rules, none) = (&viewer.traits.rules, simd.word(0));
    simd.filter(
        lanes,
        #[inline(always)]
        |at| {
            let shared = simd.load_words(&details.layers, at) & simd.word(rules.layers);
            let undetected = simd.load_words(&details.stealth, at) & simd.word(!rules.detects);
            [shared.equals(none), !undetected.equals(none)]
        },
    )
}

//! The states of one word of lanes, in a form in which the rules work on all 64 at once.

use bytemuck::{Pod, Zeroable};

use crate::tables::PairState;

/// The planes of a count of ticks. It stops at its greatest value, which no rule can ask to pass.
pub(super) const TICK_PLANES: usize = u16::BITS as usize;
/// The planes that are copied as one vector. A sector in which any pair is noted has at least these.
pub(super) const FIRST_PLANES: usize = 8;

/// Each field has a bit for each lane. Up to `ticks`, they are the stack of the lanes' [`PairState`]s.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Notes {
    visible: u64,
    pub due: u64,
    pub lingering: u64,
    pub owed: u64,
    /// From the lowest bit up.
    pub ticks: [u64; TICK_PLANES],
    /// Those that lingered at the last tick.
    pub lingered: u64,
    /// Those that are visible whatever their place: always, or as children.
    pub aside: u64,
    /// Those that pass the gates and are seen by place, whatever the limits then say.
    pub in_view: u64,
    /// Once the states are settled: those that have one.
    pub noted: u64,
}

impl Notes {
    /// Its first plane means nothing, since the row has two versions of that.
    #[inline(always)]
    pub fn stack(&mut self) -> &mut [u64] {
        &mut bytemuck::cast_slice_mut(core::slice::from_mut(self))[..PairState::FLAGS + TICK_PLANES]
    }

    /// The state of one lane, less `VISIBLE`.
    #[inline(always)]
    pub fn state(&mut self, depth: usize, bit: usize) -> PairState {
        PairState::in_stack(&self.stack()[..PairState::FLAGS + depth], bit) - PairState::VISIBLE
    }

    /// The lanes whose count is at least `least`. Only the first `depth` planes of ticks are in use.
    #[inline(always)]
    pub fn at_least(&self, depth: usize, least: u16) -> u64 {
        // From the lowest bit up, `reached` says whether the bits so far are at least those of `least`.
        let (mut reached, mut rest) = (u64::MAX, least);
        for &bits in &self.ticks[..depth] {
            (reached, rest) =
                (if rest & 1 != 0 { reached & bits } else { reached | bits }, rest >> 1);
        }
        if rest == 0 { reached } else { 0 }
    }

    /// Sets to zero the counts outside `kept`, and then adds one to those of `counted`. Returns the
    /// planes that are now in use.
    #[inline(always)]
    pub fn count(&mut self, depth: usize, kept: u64, counted: u64) -> usize {
        let mut carry = counted;
        for bits in &mut self.ticks[..depth] {
            (*bits, carry) = (*bits & kept ^ carry, *bits & kept & carry);
        }
        if carry == 0 {
            return depth;
        }
        // The count has outgrown the planes in use, or else all of them.
        self.ticks[depth % TICK_PLANES..][..if depth < TICK_PLANES { 1 } else { TICK_PLANES }]
            .iter_mut()
            .for_each(|bits| *bits |= carry);
        TICK_PLANES.min(depth + 1)
    }
}

/// Copies the `lanes` of as many planes as both stacks have, which is at least [`FIRST_PLANES`].
#[inline(always)]
pub(super) fn copy_stack(to: &mut [u64], from: &[u64], lanes: u64) {
    let ((to, more_to), (from, more_from)) =
        (to.split_at_mut(FIRST_PLANES), from.split_at(FIRST_PLANES));
    to.iter_mut().zip(from).for_each(|(to, from)| *to = from & lanes);
    more_to.iter_mut().zip(more_from).for_each(|(to, from)| *to = from & lanes);
}

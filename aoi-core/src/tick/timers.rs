//! The steps of the pipeline that count ticks: `linger` and `dwell`, and the waiting of updates.
//!
//! They work on the states of 64 lanes at once. A target does only one of the three at a time, so each
//! lane has one count. The rules read the counts of the last tick, and [`settle`](Notes::settle) then
//! moves them all on.

use bytemuck::{Pod, Zeroable};

use crate::kernel::all_if;
use crate::rules::Rules;
use crate::tables::PairState;

/// The planes of a count of ticks. It stops at its greatest value, which no rule can ask to pass.
const TICK_PLANES: usize = u16::BITS as usize;
/// The planes of ticks that are always in use. With the flags they fill one vector.
pub(super) const LEAST_DEPTH: usize = 4;
/// A sector in which any pair is noted has at least this many planes.
pub(super) const FIRST_PLANES: usize = PairState::FLAGS + LEAST_DEPTH;

/// Each field has a bit for each lane of one word. Up to `ticks`, they are the stack of the lanes'
/// [`PairState`]s. A `depth` says how many planes of ticks are in use, and the others are zero.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Notes {
    /// It means nothing, since the row has two versions of this plane.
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
    /// Under `dwell`: those that pass the gates and are seen by place, whatever the limits then say.
    in_view: u64,
    /// Those that have a state, once the states are settled.
    pub noted: u64,
}

impl Notes {
    #[inline(always)]
    pub fn stack(&mut self) -> &mut [u64] {
        &mut bytemuck::cast_mut::<_, [u64; size_of::<Self>() / 8]>(self)
            [..PairState::FLAGS + TICK_PLANES]
    }

    /// Holds back the newcomers that have not dwelt for long enough, and keeps those that are `lost`
    /// until their time is up. Returns what is then visible.
    #[inline(always)]
    pub fn apply_timers(
        &mut self,
        rules: &Rules,
        depth: usize,
        [saw, mut sees, lost]: [u64; 3],
    ) -> u64 {
        if rules.dwell > 0 {
            self.in_view = sees;
            sees &= saw | self.owed | self.at_least(depth, rules.dwell);
        }
        self.lingered = core::mem::take(&mut self.lingering);
        if rules.linger > 0 {
            self.lingering = lost & !(self.lingered & self.at_least(depth, rules.linger));
        }
        sees | self.lingering
    }

    /// Works out the new states, once `sees` is final. Returns the new depth.
    #[inline(always)]
    pub fn settle(&mut self, rules: &Rules, depth: usize, [saw, sees, waiting]: [u64; 3]) -> usize {
        self.lingering &= sees;
        let (mut counted, mut going_on) = (self.lingering, self.lingering & self.lingered);
        // One that a cap pushed out while it was in view need not dwell again.
        let (unseen, has_dwelt) = (self.in_view & !sees, saw | self.owed);
        if rules.max_updates.is_some() {
            self.owed &= saw & sees;
            (counted, going_on) = (counted | waiting, going_on | waiting & !self.lingered);
        } else {
            // With no budget to keep account, one that is back from lingering is due whatever it did.
            let back = self.lingered & sees & !self.lingering & !self.aside;
            (self.due, self.owed) = (back & all_if(rules.linger > 0), 0);
        }
        if rules.dwell > 0 {
            self.owed |= unseen & has_dwelt;
            (counted, going_on) = (counted | unseen & !has_dwelt, going_on | unseen & !has_dwelt);
        }
        self.noted = self.due | self.owed | counted;
        self.count(depth, going_on, counted)
    }

    /// The lanes whose count is at least `least`.
    #[inline(always)]
    pub fn at_least(&self, depth: usize, least: u16) -> u64 {
        // From the lowest bit up, `reached` says whether the bits so far are at least those of `least`.
        let mut reached = u64::MAX;
        for_each_plane(depth, |plane| {
            let bits = self.ticks[plane];
            reached = reached & bits | (reached | bits) & all_if(least >> plane & 1 == 0);
        });
        reached & all_if(u32::from(least) >> depth == 0)
    }

    /// Sets to zero the counts outside `kept`, and then adds one to those of `counted`.
    #[inline(always)]
    fn count(&mut self, depth: usize, kept: u64, counted: u64) -> usize {
        let mut carry = counted;
        for_each_plane(depth, |plane| {
            let bits = self.ticks[plane] & kept;
            (self.ticks[plane], carry) = (bits ^ carry, bits & carry);
        });
        match self.ticks.get_mut(depth) {
            _ if carry == 0 => return depth,
            Some(next) => *next = carry,
            None => self.ticks.iter_mut().for_each(|bits| *bits |= carry),
        }
        TICK_PLANES.min(depth + 1)
    }
}

/// Most counts are small, and the compiler unrolls the loop over their planes.
#[inline(always)]
pub(super) fn for_each_plane(depth: usize, mut visit: impl FnMut(usize)) {
    for plane in 0..LEAST_DEPTH {
        visit(plane);
    }
    for plane in LEAST_DEPTH..depth {
        visit(plane % TICK_PLANES);
    }
}

/// Copies the `lanes` of as many planes as both stacks have, which is at least [`FIRST_PLANES`].
#[inline(always)]
pub(super) fn copy_stack(to: &mut [u64], from: &[u64], lanes: u64) {
    let first: [u64; FIRST_PLANES] = core::array::from_fn(|plane| from[plane] & lanes);
    to[..FIRST_PLANES].copy_from_slice(&first);
    for plane in FIRST_PLANES..to.len().min(from.len()) {
        to[plane] = from[plane] & lanes;
    }
}

//! A count for each lane, as planes of bits, so that a whole crowd is counted at once.

use crate::kernel::{has_bit, set_bit};

/// Plane 0 has the lanes whose count is [`FULL`](Self::FULL). Plane `n` has bit `n - 1` of the others.
pub(super) struct Counters<'a> {
    bits: &'a mut [u64],
    /// The words from one plane to the next.
    stride: usize,
    /// The planes in use. The others count as zero, whatever they hold.
    pub planes: usize,
}

impl<'a> Counters<'a> {
    pub const MOST_PLANES: usize = 17;
    /// No observer can ask for more ticks than this.
    pub const FULL: u32 = u16::MAX as u32;

    pub fn new(bits: &'a mut [u64], stride: usize) -> Self {
        Self { bits, stride, planes: 0 }
    }

    /// The first `words` of a plane, which is in use from now on.
    #[inline]
    pub fn plane(&mut self, plane: usize, words: usize) -> &mut [u64] {
        while self.planes <= plane {
            self.bits[self.planes * self.stride..][..words].fill(0);
            self.planes += 1;
        }
        &mut self.bits[plane * self.stride..][..words]
    }

    pub fn get(&self, lane: usize) -> u32 {
        let bit = |plane: usize| {
            u32::from(plane < self.planes && has_bit(&self.bits[plane * self.stride..], lane))
        };
        if bit(0) != 0 {
            Self::FULL
        } else {
            (1..self.planes).map(|plane| bit(plane) << (plane - 1)).sum()
        }
    }

    /// For a lane whose count is zero.
    pub fn set(&mut self, lane: usize, count: u32, words: usize) {
        let planes = if count >= Self::FULL { 1 } else { u64::from(count) << 1 };
        crate::kernel::Bits(planes).for_each(|plane| set_bit(self.plane(plane, words), lane, true));
    }

    /// The lanes of a word whose count is not zero.
    #[inline(always)]
    pub fn counted(&self, word: usize) -> u64 {
        (0..self.planes).fold(0, |any, plane| any | self.bits[plane * self.stride + word])
    }

    /// Sets the counts of one word to zero, other than in `kept`.
    #[inline(always)]
    pub fn keep_in_word(&mut self, word: usize, kept: u64) {
        (0..self.planes).for_each(|plane| self.bits[plane * self.stride + word] &= kept);
    }

    /// Takes out of `lanes` those whose count is below `least`. `reached` is scratch, and as long.
    #[inline(always)]
    pub fn keep_at_least(&mut self, least: u16, lanes: &mut [u64], reached: &mut [u64]) {
        // From the lowest bit up, `reached` says whether the bits so far are at least those of `least`.
        reached.fill(u64::MAX);
        let planes = self.planes.max(1 + (u16::BITS - least.leading_zeros()) as usize);
        for plane in 1..planes {
            let is_needed = least >> (plane - 1) & 1 != 0;
            for (reached, &bits) in reached.iter_mut().zip(&*self.plane(plane, lanes.len())) {
                *reached = if is_needed { *reached & bits } else { *reached | bits };
            }
        }
        let full = self.plane(0, lanes.len());
        lanes
            .iter_mut()
            .zip(&*reached)
            .zip(&*full)
            .for_each(|((lanes, reached), full)| *lanes &= reached | full);
    }

    /// Adds one to the counts of `counted`, and sets the others to zero. `carries` is scratch, and as long.
    #[inline(always)]
    pub fn advance(&mut self, counted: &[u64], carries: &mut [u64]) {
        let words = counted.len();
        for ((full, &counted), carry) in
            self.plane(0, words).iter_mut().zip(counted).zip(&mut *carries)
        {
            *full &= counted;
            *carry = counted & !*full;
        }
        let (mut plane, mut highest, mut has_carry) = (1, 0, true);
        while plane < Self::MOST_PLANES && (plane < self.planes || has_carry) {
            let (mut any, mut any_carry) = (0, 0);
            for ((bits, &counted), carry) in
                self.plane(plane, words).iter_mut().zip(counted).zip(&mut *carries)
            {
                (*bits, *carry) = (*bits & counted ^ *carry, *bits & *carry);
                (any, any_carry) = (any | *bits, any_carry | *carry);
            }
            highest = if any != 0 { plane } else { highest };
            (plane, has_carry) = (plane + 1, any_carry != 0);
        }
        self.planes = highest + 1;
        // What is carried out of the last plane is full.
        self.plane(0, words).iter_mut().zip(&*carries).for_each(|(full, carry)| *full |= carry);
    }
}

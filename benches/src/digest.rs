//! What the engines must agree on.

/// Counts and a sum of hashes, so that order does not matter.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Digest {
    pub enters: u64,
    pub leaves: u64,
    sum: u64,
}

impl Digest {
    #[inline(always)]
    pub fn enter(&mut self, observer: u64, target: u64) {
        self.enters += 1;
        self.add(observer, target, 0x9e37_79b9_7f4a_7c15);
    }

    #[inline(always)]
    pub fn leave(&mut self, observer: u64, target: u64) {
        self.leaves += 1;
        self.add(observer, target, 0xbf58_476d_1ce4_e5b9);
    }

    #[inline(always)]
    pub fn read(&mut self, observer: u64, target: u64) {
        self.add(observer, target, 0x94d0_49bb_1331_11eb);
    }

    /// Takes in what another thread has read.
    pub fn merge(&mut self, other: Self) {
        (self.enters, self.leaves) = (self.enters + other.enters, self.leaves + other.leaves);
        self.sum = self.sum.wrapping_add(other.sum);
    }

    #[inline(always)]
    fn add(&mut self, observer: u64, target: u64, salt: u64) {
        let hash = (observer.rotate_left(24) ^ target).wrapping_mul(salt);
        self.sum = self.sum.wrapping_add(hash ^ hash >> 29);
    }
}

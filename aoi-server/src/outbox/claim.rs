//! Memory that a connection keeps from one message to the next, and can do without.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::Outbox;

/// All claims together may take half of the outbox.
pub struct Claim {
    outbox: Arc<Outbox>,
    bytes: usize,
}

impl Outbox {
    pub fn claim(self: &Arc<Self>) -> Claim {
        Claim { outbox: self.clone(), bytes: 0 }
    }
}

impl Claim {
    /// Returns whether there is room. If not, it is left with nothing.
    pub fn resize(&mut self, bytes: usize) -> bool {
        let Outbox { limit, used, claimed, .. } = &*self.outbox;
        let fits = bytes <= self.bytes || claimed.load(Relaxed) + bytes - self.bytes <= limit / 2;
        let bytes = if fits { bytes } else { 0 };
        let change = bytes.wrapping_sub(std::mem::replace(&mut self.bytes, bytes));
        if change != 0 {
            [used, claimed].iter().for_each(|sum| _ = sum.fetch_add(change, Relaxed));
        }
        fits
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.resize(0);
    }
}

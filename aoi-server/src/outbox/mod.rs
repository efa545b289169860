//! The memory of everything that waits to be sent, which `--max-outgoing-bytes` bounds.
//!
//! A message is a [`Rope`], and counts from when it is packed as a [`Parcel`] until it has been sent. `data`
//! counts once, however many parcels have it. A connection takes its parcel a [piece](Delivery) at a time.
//!
//! Once three quarters of the memory are taken, the outbox is *crowded*. Large messages are then put off,
//! and a reader that has stopped reading loses what waits for it, and its connection.

mod claim;
mod delivery;
mod rope;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::Duration;

pub use claim::Claim;
pub use delivery::{Delivery, PIECE_BYTES};
use foldhash::HashMap;
use parking_lot::Mutex;
pub use rope::{Mark, Rope};
use tokio::sync::{Semaphore, SemaphorePermit};

/// In a crowded outbox, a reader that takes nothing for this long is given up on.
pub const STALL: Duration = Duration::from_secs(5);
/// What a parcel takes besides its rope, with its place in a queue.
const PARCEL_BYTES: usize = 256;
const ROOM_POLL: Duration = Duration::from_millis(10);

pub struct Outbox {
    limit: usize,
    used: AtomicUsize,
    /// The part of `used` that is [claimed](Claim).
    claimed: AtomicUsize,
    /// By the address of each shared `data`: how often parcels have it.
    shared: Mutex<HashMap<usize, usize>>,
    holders: Mutex<Vec<Weak<dyn Holder>>>,
    /// One for each large message that may be in the making.
    turns: Semaphore,
}

/// Keeps parcels for a reader.
pub trait Holder: Send + Sync {
    /// Drops them if the reader has taken nothing for [`STALL`]. Returns whether it did.
    fn give_up_if_stalled(&self) -> bool;
}

pub struct Parcel {
    rope: Rope,
    len: usize,
    outbox: Arc<Outbox>,
}

impl Outbox {
    pub fn new(limit: usize) -> Arc<Self> {
        let turns = Semaphore::new(std::thread::available_parallelism().map_or(1, usize::from));
        let (used, claimed, shared, holders) = Default::default();
        Arc::new(Self { limit, used, claimed, shared, holders, turns })
    }

    pub fn used(&self) -> usize {
        self.used.load(Relaxed)
    }

    pub fn is_crowded(&self) -> bool {
        self.used() > self.limit / 4 * 3
    }

    pub fn is_full(&self) -> bool {
        self.used() > self.limit
    }

    pub fn pack(self: &Arc<Self>, rope: Rope) -> Parcel {
        self.used.fetch_add(self.count(&rope, 1), Relaxed);
        Parcel { len: rope.len(), rope, outbox: self.clone() }
    }

    /// Adds `change` to the count of each `data`. Returns the memory that comes or goes with the rope.
    fn count(&self, rope: &Rope, change: isize) -> usize {
        let mut bytes = PARCEL_BYTES + rope.own_bytes();
        if rope.shared().len() == 0 {
            return bytes;
        }
        let mut counts = self.shared.lock();
        for data in rope.shared() {
            let count = counts.entry(data.as_ptr().addr()).or_default();
            let before = std::mem::replace(count, count.wrapping_add_signed(change));
            bytes += if before.min(*count) == 0 { data.len() } else { 0 };
            if *count == 0 {
                counts.remove(&data.as_ptr().addr());
            }
        }
        bytes
    }

    pub async fn wait_for_room(&self) {
        while self.is_crowded() {
            tokio::time::sleep(ROOM_POLL).await;
        }
    }

    /// To be held while a large message is made, so that only a few can pass the limit together. `None` if
    /// the outbox is crowded by the time that the turn comes.
    pub async fn turn(&self) -> Option<SemaphorePermit<'_>> {
        self.turns.acquire().await.ok().filter(|_| !self.is_crowded())
    }

    pub fn watch(&self, holder: Weak<dyn Holder>) {
        let mut holders = self.holders.lock();
        if holders.len() == holders.capacity() {
            holders.retain(|it| it.strong_count() > 0);
            let living = holders.len();
            holders.reserve(living);
        }
        holders.push(holder);
    }

    /// If the outbox is crowded, gives up on the readers that have stalled. Returns how many.
    pub fn sweep(&self) -> usize {
        if !self.is_crowded() {
            return 0;
        }
        let holders: Vec<_> = self.holders.lock().iter().filter_map(Weak::upgrade).collect();
        holders.iter().filter(|it| it.give_up_if_stalled()).count()
    }
}

impl Parcel {
    pub fn len(&self) -> usize {
        self.len
    }

    /// Gives its bytes without a copy, if it shares none. They no longer count.
    fn take_if_plain(&mut self) -> Option<Vec<u8>> {
        let bytes = self.rope.take_if_plain()?;
        self.outbox.used.fetch_sub(bytes.capacity(), Relaxed);
        Some(bytes)
    }
}

impl Drop for Parcel {
    fn drop(&mut self) {
        self.outbox.used.fetch_sub(self.outbox.count(&self.rope, -1), Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shared_data_counts_once_and_arrives_whole() {
        let (outbox, text) = (Outbox::new(1 << 20), format!("\"{}\"", "x".repeat(16_000)));
        let (data, mut items) = (serde_json::from_str(&text).unwrap(), Rope::default());
        items.put(b"skipped");
        let start = items.end();
        items.put_data(&data);
        items.put(b",");
        let message = |_| {
            let mut rope = Rope::default();
            (0..5).for_each(|_| rope.put_part(&items, start..items.end()));
            outbox.pack(rope)
        };
        let parcels = Vec::from_iter((0..10).map(message));
        assert!((16_000..24_000).contains(&outbox.used()), "{}", outbox.used());
        for parcel in parcels {
            let pieces: Vec<_> = Delivery::new(b"[", parcel, b"]").map(Result::unwrap).collect();
            assert_eq!(pieces.len(), 3);
            assert_eq!(pieces.concat(), format!("[{}]", format!("{text},").repeat(5)).as_bytes());
        }
        assert_eq!(outbox.used(), 0);
    }
}

//! Work that no request asks for: giving up on stalled readers, and giving memory back.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::shared::Host;

const PERIOD: Duration = Duration::from_millis(500);

impl Host {
    /// Goes on for as long as it is polled.
    pub async fn keep_house(self: Arc<Self>) {
        loop {
            tokio::time::sleep(PERIOD).await;
            self.metrics.stalled_readers.inc_by(self.outbox.sweep() as u64);
            if self.has_freed_a_world.swap(false, Relaxed) {
                let _ = tokio::task::spawn_blocking(give_memory_back).await;
            }
        }
    }
}

/// As a world's last field, it is dropped once all the rest has been freed.
pub(super) struct Freed(pub Arc<Host>);

impl Drop for Freed {
    fn drop(&mut self) {
        self.0.has_freed_a_world.store(true, Relaxed);
    }
}

/// The GNU allocator keeps freed memory that lies among memory in use, until it is asked for it.
#[allow(unsafe_code, reason = "it calls the C library")]
fn give_memory_back() {
    // SAFETY: it takes no pointer, and may be called from any thread at any time.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::malloc_trim(0);
    }
}

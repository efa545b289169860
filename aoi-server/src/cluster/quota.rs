//! Refusing writes before the logs are full, so that there is always room for a fence or a deletion.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::nats::{Nats, unreachable};
use crate::error::{Error, Result};

/// A node takes this share of the logs' limit at a time, so dozens together stay within the margin.
const SHARES: u64 = 256;
/// Others write too, so a share is not trusted for long.
const SHARE_LIFE: Duration = Duration::from_secs(1);

/// What this node may still write without asking NATS, and since when.
#[derive(Default)]
pub struct Quota(Mutex<Option<(u64, Instant)>>);

impl Quota {
    fn spend(&self, bytes: u64) -> Option<()> {
        let mut share = self.0.lock();
        let (left, _) = share.as_mut().filter(|(_, since)| since.elapsed() < SHARE_LIFE)?;
        left.checked_sub(bytes).map(|rest| *left = rest)
    }

    /// Succeeds if the logs stay within three quarters of their limit.
    pub async fn reserve(&self, nats: &Nats, bytes: u64) -> Result<()> {
        if self.spend(bytes).is_some() {
            return Ok(());
        }
        let info = nats.call(nats.logs.stream.get_info()).await?.map_err(unreachable)?;
        let limit =
            u64::try_from(info.config.max_bytes).ok().filter(|&it| it > 0).unwrap_or(u64::MAX);
        let room = (limit / 4 * 3).checked_sub(info.state.bytes + bytes).ok_or_else(|| {
            Error::not_stored(format!(
                "the stream {} is full; delete a world, or raise its limit of {limit} bytes",
                nats.logs.name
            ))
        })?;
        *self.0.lock() = Some((room.min(limit / SHARES), Instant::now()));
        Ok(())
    }
}

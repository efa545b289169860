//! The limits that an operator can set.

use std::time::Duration;

use clap::builder::RangedU64ValueParser;

use crate::error::{Error, Result};

/// With the limit on hidden, shown and parent ids, this keeps a world within the core's links.
const MOST_ENTITIES: u64 = 8_000_000;
/// A connection is never silent for much longer than this, so a client can soon tell that it is dead.
pub const KEEP_ALIVE: Duration = Duration::from_secs(2);

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct Limits {
    /// The largest request body or socket message
    #[arg(long, env = "AOI_MAX_BODY_BYTES", value_name = "N", default_value_t = 64 << 20, value_parser = up_to(1 << 30))]
    pub max_body_bytes: usize,
    /// The largest image to make a world from
    #[arg(long, env = "AOI_MAX_IMAGE_BYTES", value_name = "N", default_value_t = (8_u64 << 30).try_into().unwrap_or(usize::MAX), value_parser = up_to(1 << 40))]
    pub max_image_bytes: usize,
    /// The memory for all that waits to be sent; past three quarters of it, large messages are put off
    #[arg(long, env = "AOI_MAX_OUTGOING_BYTES", value_name = "N", default_value_t = 512 << 20, value_parser = up_to(1 << 40))]
    pub max_outgoing_bytes: usize,
    /// The most items in all the lists of a batch
    #[arg(long, env = "AOI_MAX_BATCH", value_name = "N", default_value_t = 1_000_000, value_parser = up_to(1 << 24))]
    pub max_batch: usize,
    /// The most worlds
    #[arg(long, env = "AOI_MAX_WORLDS", value_name = "N", default_value_t = 10_000, value_parser = up_to(1 << 24))]
    pub max_worlds: usize,
    /// The most that a world's max_entities may be
    #[arg(long, env = "AOI_MAX_ENTITIES", value_name = "N", default_value_t = MOST_ENTITIES as usize, value_parser = up_to(MOST_ENTITIES))]
    pub max_entities: usize,
    /// The most `data` and `private` that the entities of one world may have together
    #[arg(long, env = "AOI_MAX_DATA_BYTES", value_name = "N", default_value_t = 1 << 30, value_parser = up_to(1 << 31))]
    pub max_data_bytes: usize,
    /// The most messages a second for one entity; a long one counts once for each 256 bytes
    #[arg(long, env = "AOI_MAX_PLAYER_RATE", value_name = "N", default_value_t = 200, value_parser = up_to(1 << 20))]
    pub max_player_rate: usize,
    /// The most enters and leaves that a tick reports; past it, readers are told to resynchronise
    #[arg(long, env = "AOI_MAX_TICK_EVENTS", value_name = "N", default_value_t = 10_000_000, value_parser = up_to(1 << 30))]
    pub max_tick_events: usize,
    /// The most open streams and sockets
    #[arg(long, env = "AOI_MAX_STREAMS", value_name = "N", default_value_t = 10_000, value_parser = up_to(1 << 24))]
    pub max_streams: usize,
    /// The most streams and sockets that listen to one entity with a ticket
    #[arg(long, env = "AOI_MAX_ENTITY_STREAMS", value_name = "N", default_value_t = 32, value_parser = up_to(1 << 24))]
    pub max_entity_streams: usize,
    /// The most open connections, streams and sockets included
    #[arg(long, env = "AOI_MAX_CONNECTIONS", value_name = "N", default_value_t = 20_000, value_parser = up_to(1 << 24))]
    pub max_connections: usize,
    /// How long a connection may be idle, or take to send a request
    #[arg(long, env = "AOI_IDLE_SECONDS", value_name = "N", default_value_t = 60, value_parser = up_to(86_400))]
    pub idle_seconds: usize,
    /// For how many ticks a world keeps its diffs, for retries and reconnects
    #[arg(long, env = "AOI_HISTORY_TICKS", value_name = "N", default_value_t = 200, value_parser = up_to(1 << 20))]
    pub history_ticks: usize,
    /// How many enters and leaves a world keeps besides its last tick's; one-off events count by their size
    #[arg(long, env = "AOI_HISTORY_EVENTS", value_name = "N", default_value_t = 500_000, value_parser = up_to(1 << 30))]
    pub history_events: usize,
    /// The memory for one world's recent past, which aoi-tui replays; 0 keeps it only while that is attached [default: 64 MiB, while keeping it takes under a tenth of the world's time]
    #[arg(long, env = "AOI_PAST_BYTES", value_name = "N")]
    pub past_bytes: Option<usize>,
    /// The same for all worlds together
    #[arg(long, env = "AOI_MAX_PAST_BYTES", value_name = "N", default_value_t = 256 << 20)]
    pub max_past_bytes: usize,
}

pub fn up_to(most: u64) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=most)
}

impl Limits {
    #[cfg(test)]
    pub fn defaults() -> Self {
        let command = <Self as clap::Args>::augment_args(clap::Command::new("test"));
        clap::FromArgMatches::from_arg_matches(&command.get_matches_from(["test"])).unwrap()
    }

    pub fn check_batch(&self, items: usize) -> Result<()> {
        if items > self.max_batch {
            return Err(Error::too_large(format!(
                "the batch has more items than the limit of {} (--max-batch)",
                self.max_batch
            )));
        }
        Ok(())
    }

    pub fn check_world_data(&self, bytes: usize) -> Result<()> {
        if bytes > self.max_data_bytes {
            return Err(Error::conflict(format!(
                "full: the limit is {} bytes of `data` in a world (--max-data-bytes)",
                self.max_data_bytes
            )));
        }
        Ok(())
    }

    pub fn idle(&self) -> Duration {
        Duration::from_secs(self.idle_seconds as u64)
    }
}

//! Reading a world's records from its server, each once and in order.

use std::io;

use anyhow::Result;
use aoi_formats::past::{Record, Reply};

use super::client::Client;
use crate::recording::{Recording, Writer};
use crate::replay::Sequel;

pub struct Follower {
    client: Client,
    /// Whether it starts at the present, and goes there after a gap. Otherwise it takes all that the server has.
    is_recent: bool,
    /// The tick and the epoch of the last record.
    have: Option<(u64, u32)>,
    /// Whether that was an image of the present, from which no step counts.
    is_loose: bool,
    /// The world's last tick, as of the last reply.
    pub last_tick: u64,
}

impl Follower {
    pub fn new(client: Client, is_recent: bool) -> Self {
        Self { client, is_recent, have: None, is_loose: false, last_tick: 0 }
    }

    /// With `wait`, the server holds the request for a moment if it has nothing new.
    pub fn next(&mut self, wait: bool) -> Result<Vec<(Sequel, Record)>> {
        let since =
            self.have.map_or(String::new(), |(tick, epoch)| format!("&since={tick}@{epoch}"));
        let bytes =
            self.client.bytes(&format!("/past?recent={}&wait={wait}{since}", self.is_recent))?;
        let Reply { epoch, last_tick, records } = Reply::read(&bytes)?;
        self.last_tick = last_tick;
        let place = |mut record: Record| {
            let sequel = match self
                .have
                .replace((record.tick, epoch))
                .filter(|it| it.1 == epoch && it.0 < record.tick)
            {
                Some((tick, _)) if tick + 1 == record.tick => Sequel::WithDiffs,
                Some(_) => Sequel::WithoutDiffs,
                None => Sequel::NewWorld,
            };
            let is_jump = sequel != Sequel::WithDiffs;
            if std::mem::replace(&mut self.is_loose, is_jump && self.is_recent) || is_jump {
                record.step.clear();
            }
            (sequel, record)
        };
        Ok(records.into_iter().map(place).collect())
    }

    pub fn has_reached(&self, tick: u64) -> bool {
        self.have.is_some_and(|it| it.0 >= tick.min(self.last_tick))
    }
}

/// All of a world's past that its server has now.
pub fn download(client: &Client, name: &str) -> Result<Recording> {
    let (mut follower, mut writer) =
        (Follower::new(client.clone(), false), Writer::new(Vec::new(), u64::MAX)?);
    let mut goal = None;
    while goal.is_none_or(|goal| !follower.has_reached(goal)) {
        follower
            .next(false)?
            .iter()
            .try_for_each(|(sequel, record)| writer.append(*sequel, record))?;
        goal.get_or_insert(follower.last_tick);
    }
    Recording::read(name, io::Cursor::new(writer.out))
}

//! A world in the store: an image, and the commands since.

use std::sync::Arc;

use anyhow::{Context, Result};
use aoi_formats::Image;

use super::{Command, Room};
use crate::app::App;
use crate::options::Limits;
use crate::problem::{Outcome, Problem};
use crate::store::{Log, Stored};

/// A new image replaces the log once that is this long, which bounds the time to start.
const MAX_COMMANDS: u64 = 500;
/// Or once it outweighs the image this many times, which bounds the disk.
const MAX_LOG_PER_IMAGE: usize = 4;
const SMALL_LOG_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, Default)]
pub(super) struct Journal {
    /// The size of the stored image; `None` if the log cannot lead from it to the world.
    image_bytes: Option<usize>,
    commands: u64,
    log_bytes: usize,
}

impl Journal {
    pub fn demand_image(&mut self) {
        self.image_bytes = None;
    }

    fn needs_image(&self) -> bool {
        let outweighs =
            |image: usize| self.log_bytes > SMALL_LOG_BYTES.max(MAX_LOG_PER_IMAGE * image);
        self.image_bytes.is_none_or(outweighs) || self.commands >= MAX_COMMANDS
    }

    fn count(&mut self, command: &[u8]) {
        self.commands += 1;
        self.log_bytes += command.len();
    }
}

impl Room {
    pub fn load(name: &str, stored: Stored, limits: &Limits) -> Result<Self> {
        let (image, world) = Image::read(&stored.image)?;
        let mut room = Self::assemble(name, world, image.names, image.server);
        room.journal.image_bytes = Some(stored.image.len());
        for bytes in &stored.commands {
            let command = Command::decode(bytes).context("a stored command is unreadable")?;
            room.stage(&command)?;
            if command.ticks() {
                room.tick(limits);
            }
            room.journal.count(bytes);
        }
        Ok(room)
    }

    pub fn kept_in(self, log: Arc<dyn Log>) -> Self {
        Self { log: Some(log), ..self }
    }

    /// Makes the world, and `command` as the next thing to happen to it, survive a crash.
    ///
    /// An image is taken before the command, so the last tick can be replayed for a retry.
    pub(super) fn store(&mut self, command: Option<&Command>, app: &App) -> Outcome<()> {
        let Some(log) = &self.log else { return Ok(()) };
        let image = self
            .journal
            .needs_image()
            .then(|| Image::write(self.names.clone(), &self.kept, &self.world));
        let image = image.transpose().map_err(Problem::internal)?;
        let command = command.map(Command::encode).transpose().map_err(Problem::internal)?;

        let mut journal = image.as_ref().map_or(self.journal, |image| Journal {
            image_bytes: Some(image.len()),
            ..Journal::default()
        });
        command.iter().for_each(|bytes| journal.count(bytes));
        let first = if image.is_some() { 0 } else { journal.commands };
        let written = log.write(first, image.into_iter().chain(command).collect());
        // After a failure the store may hold either state, and only an image is right for both.
        self.journal = if written.is_ok() { journal } else { Journal::default() };
        written.inspect_err(|_| _ = app.metrics.store_failures.inc())
    }

    pub(super) fn erase(&mut self, app: &App) -> Outcome<()> {
        let Some(log) = &self.log else { return Ok(()) };
        self.journal.demand_image();
        log.write(0, Vec::new()).inspect_err(|_| _ = app.metrics.store_failures.inc())
    }
}

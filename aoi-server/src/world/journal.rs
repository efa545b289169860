//! A world in the store: an image, and the commands since.

use std::sync::Arc;

use super::command::Command;
use crate::error::{Error, ErrorKind, Result};
use crate::store::{Log, Stored};

/// A new image replaces the log once that is this long, which bounds the time to start.
const MAX_COMMANDS: u64 = 500;
/// Or once it outweighs the image this many times, which bounds the disk.
const MAX_LOG_PER_IMAGE: usize = 4;
const SMALL_LOG_BYTES: usize = 256 << 10;

#[derive(Default)]
pub(super) struct Journal {
    /// `None` for a world that is in memory only.
    pub log: Option<Arc<dyn Log>>,
    /// `None` if what is stored may not lead to the world, so that the next write needs an image.
    size: Option<Size>,
    /// Whether the store may hold a write that failed.
    pub is_in_doubt: bool,
}

#[derive(Clone, Copy)]
struct Size {
    image_bytes: usize,
    commands: u64,
    command_bytes: usize,
}

impl Size {
    fn of_image(image: &[u8]) -> Self {
        Self { image_bytes: image.len(), commands: 0, command_bytes: 0 }
    }

    fn with(self, commands: &[Vec<u8>]) -> Self {
        Self {
            commands: self.commands + commands.len() as u64,
            command_bytes: self.command_bytes + commands.iter().map(Vec::len).sum::<usize>(),
            ..self
        }
    }

    fn has_room(&self) -> bool {
        self.commands < MAX_COMMANDS
            && self.command_bytes <= SMALL_LOG_BYTES.max(MAX_LOG_PER_IMAGE * self.image_bytes)
    }
}

impl Journal {
    pub fn after(stored: &Stored) -> Self {
        Self { size: Some(Size::of_image(&stored.image).with(&stored.commands)), ..Self::default() }
    }

    pub fn demand_image(&mut self) {
        self.size = None;
    }

    /// Makes the world, and `commands` as the next things to happen to it, survive a crash.
    ///
    /// An image is taken before the commands, so the last tick can be replayed for a retry.
    pub fn append(
        &mut self,
        commands: &[&Command],
        image: impl FnOnce() -> anyhow::Result<Vec<u8>>,
    ) -> Result<()> {
        if self.log.is_none() {
            return Ok(());
        }
        let records = commands.iter().map(|it| it.encode()).collect::<anyhow::Result<Vec<_>>>();
        let mut records = records.map_err(Error::internal)?;
        // After a failure the store may hold either state, and only an image is right for both.
        let (first, size) = match self.size.take().filter(Size::has_room) {
            Some(size) => (size.commands + 1, size.with(&records)),
            None => {
                let image = image().map_err(Error::internal)?;
                let size = Size::of_image(&image).with(&records);
                records.insert(0, image);
                (0, size)
            }
        };
        self.write(first, records)?;
        self.size = Some(size);
        Ok(())
    }

    pub fn erase(&mut self) -> Result<()> {
        self.demand_image();
        self.write(0, Vec::new())
    }

    fn write(&mut self, first: u64, records: Vec<Vec<u8>>) -> Result<()> {
        let outcome = self.log.as_ref().map_or(Ok(()), |log| log.write(first, records));
        self.is_in_doubt =
            outcome.as_ref().is_err_and(|it| self.is_in_doubt || it.kind == ErrorKind::InDoubt);
        outcome
    }
}

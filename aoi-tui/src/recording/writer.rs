//! Appending records to a recording.

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use aoi_formats::past::Record;

use super::record::{FORMAT, Head, MAGIC, pack};
use crate::replay::Sequel;

pub struct Writer<W> {
    pub out: W,
    /// How many more bytes it may write.
    room: u64,
}

/// It never overwrites anything.
pub fn create(path: &Path) -> Result<File> {
    let create = || {
        let file = OpenOptions::new().append(true).create(true).open(path)?;
        ensure!(file.metadata()?.len() == 0, "the file exists; remove it, or choose another name");
        Ok(file)
    };
    create().with_context(|| format!("cannot write {}", path.display()))
}

impl<W: Write> Writer<W> {
    pub fn new(mut out: W, max_bytes: u64) -> Result<Self> {
        let start = [*MAGIC, FORMAT.to_le_bytes()].concat();
        out.write_all(&start)?;
        Ok(Self { out, room: max_bytes.saturating_sub(start.len() as u64) })
    }

    /// Nothing is held back, so a recorder that is killed loses at most this record.
    pub fn append(&mut self, sequel: Sequel, record: &Record) -> Result<()> {
        let (step, image) = (pack(&record.step)?, pack(&record.image)?);
        let head = Head {
            tick: record.tick,
            millis: record.millis,
            changes_bytes: step.len().try_into()?,
            state_bytes: image.len().try_into()?,
            sequel,
            is_key: !image.is_empty(),
        };
        let bytes = [head.encode(), step, image].concat();
        self.room = self
            .room
            .checked_sub(bytes.len() as u64)
            .context("it has reached --max-record-bytes")?;
        Ok(self.out.write_all(&bytes)?)
    }
}

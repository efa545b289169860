//! Appending captures to a recording.

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;

use super::record::{FORMAT, Head, MAGIC, MAX_PART_BYTES, pack};
use crate::capture::Capture;

/// States drift from their key, and so pack worse. A new key costs a whole state.
const RECORDS_PER_KEY: usize = 32;

pub struct Writer<W> {
    pub out: W,
    /// How many records it has written.
    pub count: usize,
    /// The state of the last key record, unpacked.
    key: Vec<u8>,
}

impl Writer<File> {
    /// It never overwrites anything.
    pub fn create(path: &Path) -> Result<Self> {
        let create = || {
            let file = OpenOptions::new().append(true).create(true).open(path)?;
            ensure!(
                file.metadata()?.len() == 0,
                "the file exists; remove it, or choose another name"
            );
            Self::new(file)
        };
        create().with_context(|| format!("cannot record to {}", path.display()))
    }
}

impl<W: Write> Writer<W> {
    pub fn new(mut out: W) -> Result<Self> {
        out.write_all(&[*MAGIC, FORMAT.to_le_bytes()].concat())?;
        Ok(Self { out, count: 0, key: Vec::new() })
    }

    /// Nothing is held back, so a recorder that is killed loses at most this record.
    pub fn append(&mut self, capture: &Capture, time: Timestamp) -> Result<()> {
        let state = &capture.image;
        let changes = serde_json::to_vec(&capture.changes)?;
        ensure!(
            state.len().max(changes.len()) as u64 <= MAX_PART_BYTES,
            "a record may hold at most 2 GiB"
        );

        let is_key = self.count.is_multiple_of(RECORDS_PER_KEY);
        let packed_changes = pack(&changes, &[])?;
        let packed_state = pack(state, if is_key { &[] } else { &self.key })?;
        let head = Head {
            tick: capture.state.world.last_tick(),
            millis: time.as_millisecond(),
            changes_bytes: packed_changes.len().try_into()?,
            state_bytes: packed_state.len().try_into()?,
            sequel: capture.sequel,
            is_key,
        };
        self.out.write_all(&[head.encode(), packed_changes, packed_state].concat())?;
        if is_key {
            self.key.clone_from(state);
        }
        self.count += 1;
        Ok(())
    }
}

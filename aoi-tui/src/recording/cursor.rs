//! A place in a recording.

use anyhow::{Context, Result};

use super::file::Recording;
use super::record::unpack;
use crate::capture::{Changes, Sequel};
use crate::state::State;
use crate::tick::{Frames, Tick};

pub struct Cursor {
    pub recording: Recording,
    /// It stands at the record before this one.
    pub played: usize,
    /// The state last read, and its record.
    state: Option<(usize, State)>,
    /// The key last unpacked, and its record.
    key: Option<(usize, Vec<u8>)>,
}

impl Cursor {
    pub fn new(recording: Recording) -> Self {
        Self { recording, played: 0, state: None, key: None }
    }

    fn damaged(&self, record: usize) -> String {
        format!("the record of tick {} is damaged", self.recording.index[record].head.tick)
    }

    pub fn changes(&self, record: usize) -> Result<Changes> {
        let entry = &self.recording.index[record];
        let read = || {
            let packed = self.recording.bytes(entry.offset, entry.head.changes_bytes)?;
            anyhow::Ok(serde_json::from_slice(&unpack(&packed, &[])?)?)
        };
        read().with_context(|| self.damaged(record))
    }

    /// Reads at most two records, however long the recording is.
    pub fn read_state(&mut self, record: usize) -> Result<State> {
        self.try_read_state(record).with_context(|| self.damaged(record))
    }

    fn try_read_state(&mut self, record: usize) -> Result<State> {
        let recording = &self.recording;
        let read = |record: usize, reference: &[u8]| {
            let (offset, head) = (recording.index[record].offset, recording.index[record].head);
            unpack(
                &recording.bytes(offset + u64::from(head.changes_bytes), head.state_bytes)?,
                reference,
            )
        };
        let key = recording.index[record].key;
        let (_, key_bytes) = match self.key.take().filter(|(have, _)| *have == key) {
            Some(kept) => self.key.insert(kept),
            None => self.key.insert((key, read(key, &[])?)),
        };
        let own = (record != key).then(|| read(record, key_bytes)).transpose()?;
        let bytes = own.as_ref().unwrap_or(key_bytes);
        // Format 1 has one more line before the image.
        let parts = bytes.splitn(if recording.format == 1 { 2 } else { 1 }, |&byte| byte == b'\n');
        State::from_image(parts.last().unwrap_or_default())
    }

    /// Before the first record, the world is empty.
    fn take_state(&mut self) -> Result<State> {
        match self.state.take() {
            Some((record, state)) if record + 1 == self.played => Ok(state),
            _ => self
                .played
                .checked_sub(1)
                .map_or_else(|| Ok(State::default()), |record| self.read_state(record)),
        }
    }
}

impl Frames for Cursor {
    /// Where diffs are missing, it gives the net change, so that enters and leaves still alternate.
    fn advance(&mut self) -> Result<Option<Vec<Tick>>> {
        let Some(entry) = self.recording.index.get(self.played) else { return Ok(None) };
        if entry.head.sequel == Sequel::WithDiffs {
            self.played += 1;
            return Ok(Some(self.changes(self.played - 1)?.ticks));
        }
        let before = self.take_state()?;
        self.played += 1;
        Ok(Some(vec![Tick::between(&before, self.state()?)]))
    }

    fn played(&self) -> usize {
        self.played
    }

    fn label(&self) -> String {
        self.recording.index[self.played.saturating_sub(1)].head.tick.to_string()
    }

    fn state(&mut self) -> Result<&State> {
        let state = self.take_state()?;
        Ok(&self.state.insert((self.played.saturating_sub(1), state)).1)
    }
}

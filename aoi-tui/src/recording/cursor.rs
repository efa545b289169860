//! A place in a recording.

use anyhow::{Context, Result};
use aoi_formats::past::Record;

use super::file::Recording;
use super::record::unpack;
use crate::replay::{Changes, Replay, Sequel};
use crate::state::State;
use crate::tick::{Frames, Tick};

/// From this format on, a record holds a step. Before it, each holds the tick's diffs and a whole state.
const FIRST_WITH_STEPS: u32 = 3;

pub struct Cursor {
    pub recording: Recording,
    /// It stands at the record before this one.
    pub played: usize,
    replay: Replay,
}

impl Cursor {
    pub fn new(recording: Recording) -> Self {
        Self { recording, played: 0, replay: Replay::default() }
    }

    /// A state that is left half changed must not be shown, so the cursor then goes back to before the first record.
    fn guard<T>(&mut self, record: usize, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outcome = work(self).inspect_err(|_| (self.played, self.replay) = Default::default());
        outcome.with_context(|| {
            format!("the record of tick {} is damaged", self.recording.index[record].head.tick)
        })
    }

    fn changes(&self, record: usize) -> Result<Vec<u8>> {
        let entry = &self.recording.index[record];
        unpack(&self.recording.bytes(entry.offset, entry.head.changes_bytes)?, &[])
    }

    /// Empty if it has none.
    fn image(&self, record: usize) -> Result<Vec<u8>> {
        let Recording { format, index, .. } = &self.recording;
        let read = |record: usize, reference: &[u8]| {
            let (offset, head) = (index[record].offset, index[record].head);
            unpack(
                &self.recording.bytes(offset + u64::from(head.changes_bytes), head.state_bytes)?,
                reference,
            )
        };
        let key =
            Some(index[record].key).filter(|&key| *format < FIRST_WITH_STEPS && key != record);
        let mut image = read(record, &key.map_or(Ok(Vec::new()), |key| read(key, &[]))?)?;
        if *format == 1 {
            // It has one more line before the image.
            image.drain(..image.iter().position(|&byte| byte == b'\n').map_or(0, |end| end + 1));
        }
        Ok(image)
    }

    /// Goes on by one record. See [`Replay::play`] for `fills_gaps`.
    pub fn step(&mut self, fills_gaps: bool) -> Result<Changes> {
        let at = self.played;
        self.guard(at, |cursor| {
            let (head, changes) = (cursor.recording.index[at].head, cursor.changes(at)?);
            let mut record = Record { image: cursor.image(at)?, ..Record::default() };
            // The first record of a past that goes further back still has its step.
            let sequel = if at == 0 { Sequel::NewWorld } else { head.sequel };
            cursor.played += 1;
            if cursor.recording.format >= FIRST_WITH_STEPS {
                record.step = changes;
            } else if sequel == Sequel::WithDiffs {
                cursor.replay.start(&record.image)?;
                return Ok(serde_json::from_slice(&changes)?);
            }
            cursor.replay.play(sequel, &record, fills_gaps)
        })
    }

    /// Goes to the record before `played`, by the shortest way and with no word of what happens on it.
    pub fn seek(&mut self, played: usize) -> Result<()> {
        let Some(goal) = played.checked_sub(1) else {
            (self.played, self.replay) = Default::default();
            return Ok(());
        };
        let key = if self.recording.format < FIRST_WITH_STEPS {
            goal
        } else {
            self.recording.index[goal].key
        };
        if !(key + 1..=played).contains(&self.played) {
            self.guard(key, |cursor| cursor.replay.start(&cursor.image(key)?))?;
            self.played = key + 1;
        }
        for at in self.played..played {
            self.guard(at, |cursor| cursor.replay.stage(&cursor.changes(at)?))?;
            self.replay.state.world.tick_parallel(|_| {});
        }
        self.played = played;
        Ok(())
    }
}

impl Frames for Cursor {
    /// Where ticks are missing, it gives the net change, so that enters and leaves still alternate.
    fn advance(&mut self) -> Result<Option<Vec<Tick>>> {
        (self.played < self.recording.frames()).then(|| Ok(self.step(true)?.ticks)).transpose()
    }

    fn skip_to(&mut self, played: usize) -> Result<()> {
        self.seek(played)
    }

    fn played(&self) -> usize {
        self.played
    }

    fn label(&self) -> String {
        self.recording.index[self.played.saturating_sub(1)].head.tick.to_string()
    }

    fn state(&self) -> &State {
        &self.replay.state
    }

    fn find(&self, text: &str) -> Result<usize> {
        self.recording.find(text)
    }
}

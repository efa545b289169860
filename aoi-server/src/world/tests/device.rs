//! A file in memory that fails as a disk does.

use std::sync::Arc;
use std::{fmt, io};

use fastrand::Rng;
use parking_lot::{Mutex, MutexGuard};
use redb::{BackendError, Builder, Database, StorageBackend};

use crate::store::{DatabaseFile, Overlay};

/// A write is torn only between these.
const SECTOR: usize = 512;

#[derive(Clone, Copy, Debug)]
pub enum Trigger {
    /// After this many writes, resizes and syncs.
    Step(usize),
    /// After this many syncs.
    Sync(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Failure {
    /// This many steps fail.
    Errors(usize),
    /// The process ends, so nothing more is read or written.
    Crash,
}

#[derive(Clone, Debug)]
pub struct Device(Arc<Mutex<State>>);

#[derive(Debug, Default)]
pub struct State {
    rng: Rng,
    /// What reads give.
    cached: Vec<u8>,
    /// What a power cut certainly leaves.
    durable: Vec<u8>,
    /// The writes since the last sync, by offset.
    unsynced: Vec<(usize, Vec<u8>)>,
    pub planned: Option<(Trigger, Failure)>,
    pub failing: Option<Failure>,
}

fn write_at(file: &mut Vec<u8>, offset: usize, bytes: &[u8]) {
    file.resize(file.len().max(offset + bytes.len()), 0);
    file[offset..offset + bytes.len()].copy_from_slice(bytes);
}

impl State {
    fn step(&mut self, is_sync: bool) -> Result<(), BackendError> {
        match &mut self.planned {
            Some((Trigger::Sync(_), _)) if !is_sync => {}
            Some((Trigger::Step(0) | Trigger::Sync(0), failure)) => {
                self.failing = Some(*failure);
                self.planned = None;
            }
            Some((Trigger::Step(left) | Trigger::Sync(left), _)) => *left -= 1,
            None => {}
        }
        match &mut self.failing {
            None | Some(Failure::Errors(0)) => return Ok(()),
            Some(Failure::Errors(left)) => *left -= 1,
            Some(Failure::Crash) => {}
        }
        Err(io::Error::from(io::ErrorKind::StorageFull).into())
    }

    /// Each unsynced write reaches the disk with this chance. The others never will.
    fn flush(&mut self, chance: f32) {
        for (offset, bytes) in std::mem::take(&mut self.unsynced) {
            if self.rng.f32() < chance && offset + bytes.len() <= self.durable.len() {
                write_at(&mut self.durable, offset, &bytes);
            }
        }
    }

    pub fn cut_power(&mut self) {
        self.flush(0.5);
        self.cached.clone_from(&self.durable);
    }
}

impl Device {
    pub fn new(rng: Rng) -> Self {
        Self(Arc::new(Mutex::new(State { rng, ..State::default() })))
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock()
    }
}

impl StorageBackend for Device {
    fn len(&self) -> Result<u64, BackendError> {
        Ok(self.state().cached.len() as u64)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        out.copy_from_slice(&self.state().cached[offset as usize..][..out.len()]);
        Ok(())
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        let state = &mut *self.state();
        state.step(false)?;
        state.cached.resize(len as usize, 0);
        state.durable.resize(len as usize, 0);
        Ok(())
    }

    /// As on Linux, writes that a failed sync lost can still be read, and no later sync saves them.
    fn sync_data(&self) -> Result<(), BackendError> {
        let state = &mut *self.state();
        let outcome = state.step(true);
        if state.failing != Some(Failure::Crash) {
            state.flush(if outcome.is_ok() { 1.0 } else { 0.5 });
        }
        outcome
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        let state = &mut *self.state();
        let has_crashed = state.failing == Some(Failure::Crash);
        let outcome = state.step(false);
        let sectors = match outcome {
            Ok(()) => usize::MAX,
            Err(_) if has_crashed => 0,
            Err(_) => state.rng.usize(..=data.len().div_ceil(SECTOR)),
        };
        for (at, sector) in
            (offset as usize..).step_by(SECTOR).zip(data.chunks(SECTOR)).take(sectors)
        {
            write_at(&mut state.cached, at, sector);
            state.unsynced.push((at, sector.to_vec()));
        }
        outcome
    }
}

impl DatabaseFile for Device {
    fn open(&self, builder: &Builder) -> anyhow::Result<Database> {
        Ok(builder.create_with_backend(self.clone())?)
    }

    fn inspect(&self, builder: &Builder) -> anyhow::Result<Database> {
        anyhow::ensure!(self.state().failing != Some(Failure::Crash), "it has crashed");
        let copy = io::Cursor::new(self.state().cached.clone());
        Ok(builder.create_with_backend(Overlay::new(copy)?)?)
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the simulated file")
    }
}

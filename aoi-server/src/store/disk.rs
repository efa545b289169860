//! Committing writes to redb, and finding out what became of a commit that failed.

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, mpsc};

use anyhow::{Context, Result, anyhow};
use parking_lot::Mutex;
use redb::{Builder, CommitError, CompactionMode, Database};

use super::log::{Log, Stored};
use super::records::{self, Replacement};
use crate::error::Error;

/// Nothing is read after the start, so a large cache would only hold memory.
const CACHE_BYTES: usize = 16 << 20;

/// Where the database is. The simulation supplies one that fails.
pub trait DatabaseFile: Display + Send + Sync {
    fn open(&self, builder: &Builder) -> Result<Database>;

    /// What `open` would find. That may repair the file, and this leaves it as it is.
    fn inspect(&self, builder: &Builder) -> Result<Database>;
}

/// A write, and where its outcome goes.
type Waiting = (Replacement, mpsc::Sender<Result<(), Error>>);

pub struct Disk {
    /// `None` after a failure, which redb recovers from only by being opened again.
    database: Mutex<Option<Database>>,
    waiting: Mutex<Vec<Waiting>>,
    file: Box<dyn DatabaseFile>,
}

fn builder() -> Builder {
    let mut builder = Database::builder();
    builder.set_cache_size(CACHE_BYTES);
    builder
}

impl Disk {
    /// Hands every stored world to `load`. If anything is wrong, the file is left as it was.
    pub fn open(
        file: impl DatabaseFile + 'static,
        load: &mut dyn FnMut(&str, Stored) -> Result<()>,
    ) -> Result<Arc<Self>> {
        let read =
            || records::read_all(&file.inspect(builder().set_check_integrity_on_open(true))?, load);
        catch_unwind(AssertUnwindSafe(read))
            .unwrap_or_else(|_| Err(anyhow!("its pages make no sense")))
            .with_context(|| format!("{file} is damaged or unreadable, and was left untouched"))?;

        let mut database = file.open(&builder()).with_context(|| format!("cannot use {file}"))?;
        let compacted = database.compact(CompactionMode::Balanced).inspect_err(|error| {
            tracing::warn!("cannot give back the free space of {file}: {error}")
        });
        let database = Mutex::new(compacted.is_ok().then_some(database));
        Ok(Arc::new(Self { database, waiting: Mutex::default(), file: Box::new(file) }))
    }

    pub fn log(self: &Arc<Self>, world: &str) -> Arc<dyn Log> {
        Arc::new(DiskLog { disk: self.clone(), world: world.into() })
    }

    /// Marks the file as cleanly closed, which spares the next start a repair.
    pub fn close(&self) {
        self.database.lock().take();
    }

    /// Returns once the write is on disk. Whoever gets the database commits all that are waiting,
    /// so many worlds share one sync.
    fn write(&self, write: Replacement) -> Result<(), Error> {
        let (sender, outcome) = mpsc::channel();
        self.waiting.lock().push((write, sender));
        let mut database = self.database.lock();
        if let Ok(outcome) = outcome.try_recv() {
            return outcome;
        }
        let (group, senders): (Vec<_>, Vec<_>) = self.waiting.lock().drain(..).unzip();
        let outcome = self
            .commit(&mut database, &group)
            .or_else(|cause| self.recover(&mut database, &group, &cause));
        senders.iter().for_each(|sender| _ = sender.send(outcome.clone()));
        outcome
    }

    fn commit(&self, slot: &mut Option<Database>, group: &[Replacement]) -> Result<()> {
        let database = slot.take().map_or_else(|| self.file.open(&builder()), Ok)?;
        let mut transaction = database.begin_write()?;
        // With one phase, damage to the last commit would pass for a crash and be rolled back.
        transaction.set_two_phase_commit(true);
        group.iter().try_for_each(|write| write.make(&transaction))?;
        transaction.commit()?;
        *slot = Some(database);
        Ok(())
    }

    /// A commit whose last sync fails is in the file, yet may not outlive a power cut. It can be
    /// called neither applied nor refused until it has been made again.
    fn recover(
        &self,
        slot: &mut Option<Database>,
        group: &[Replacement],
        cause: &anyhow::Error,
    ) -> Result<(), Error> {
        tracing::error!("cannot write to {}: {cause:#}", self.file);
        if !cause.is::<CommitError>() || self.lacks(group).unwrap_or(false) {
            return Err(Error::not_stored(cause));
        }
        self.commit(slot, group).map_err(|_| Error::in_doubt(cause))
    }

    /// Whether a restart would find the commit missing.
    fn lacks(&self, group: &[Replacement]) -> Result<bool> {
        let database = self.file.inspect(&builder())?;
        group.iter().try_fold(false, |lacks, write| Ok(lacks || !write.is_made(&database)?))
    }
}

struct DiskLog {
    disk: Arc<Disk>,
    world: String,
}

impl Log for DiskLog {
    fn write(&self, first: u64, records: Vec<Vec<u8>>) -> Result<(), Error> {
        self.disk.write(Replacement { world: self.world.clone(), first, records })
    }

    /// The lock on the directory keeps others out.
    fn is_current(&self) -> bool {
        true
    }
}

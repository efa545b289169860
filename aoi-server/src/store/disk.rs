//! Worlds on disk, in redb.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};

use anyhow::{Context, Result, anyhow, bail, ensure};
use parking_lot::Mutex;
use redb::{Builder, Database, ReadableDatabase, ReadableTable, TableDefinition};

use super::log::{Log, Stored};
use super::overlay::Overlay;
use crate::error::Error;

const FORMAT: u32 = 1;
const META: TableDefinition<&str, u32> = TableDefinition::new("meta");
/// By world, record and part. Record 0 is the image, and the commands follow. Records are cut into
/// parts because redb rounds each value up to a power of two.
const RECORDS: TableDefinition<(&str, u64, u32), &[u8]> = TableDefinition::new("records");
const PART_BYTES: usize = (64 << 10) - 256;
/// Nothing is read after the start, so a large cache would only hold memory.
const CACHE_BYTES: usize = 16 << 20;

struct DiskLog {
    disk: Arc<Disk>,
    world: String,
}

impl Log for DiskLog {
    fn write(&self, first: u64, records: Vec<Vec<u8>>) -> Result<(), Error> {
        self.disk
            .write(Write { world: self.world.clone(), first, records })
            .map_err(Error::not_stored)
    }

    /// The lock on the directory keeps others out.
    fn is_current(&self) -> bool {
        true
    }
}

struct Write {
    world: String,
    first: u64,
    records: Vec<Vec<u8>>,
}

type Waiting = (Write, mpsc::Sender<Result<(), String>>);

pub struct Disk {
    path: PathBuf,
    /// `None` after a failure, which redb recovers from only by being opened again.
    database: Mutex<Option<Database>>,
    waiting: Mutex<Vec<Waiting>>,
    _lock: File,
}

fn builder() -> Builder {
    let mut builder = Database::builder();
    builder.set_cache_size(CACHE_BYTES);
    builder
}

impl Disk {
    /// Hands every stored world to `load`. If anything is wrong, the file is left as it was.
    pub fn open(dir: &Path, load: &mut dyn FnMut(&str, Stored) -> Result<()>) -> Result<Self> {
        let in_dir = || format!("cannot use the data directory {}", dir.display());
        fs::create_dir_all(dir).with_context(in_dir)?;
        let lock = File::options()
            .append(true)
            .create(true)
            .open(dir.join("lock"))
            .with_context(in_dir)?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                bail!("the data directory {} is in use by another server", dir.display())
            }
            locked => locked.with_context(in_dir)?,
        }

        let path = dir.join("worlds.redb");
        if !path.try_exists().with_context(in_dir)? {
            create(&path).with_context(in_dir)?;
        }
        let read = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| read_all(&path, load)));
        read.unwrap_or_else(|_| Err(anyhow!("its pages make no sense"))).with_context(|| {
            format!("{} is damaged or unreadable, and was left untouched", path.display())
        })?;
        let database = Mutex::new(Some(builder().open(&path).with_context(in_dir)?));
        Ok(Self { path, database, waiting: Mutex::default(), _lock: lock })
    }

    pub fn log(self: &Arc<Self>, world: &str) -> Arc<dyn Log> {
        Arc::new(DiskLog { disk: self.clone(), world: world.into() })
    }

    /// Returns once the write is on disk. Whoever gets the database commits all that are waiting,
    /// so many worlds share one sync.
    fn write(&self, write: Write) -> Result<(), String> {
        let (sender, outcome) = mpsc::channel();
        self.waiting.lock().push((write, sender));
        let mut database = self.database.lock();
        if let Ok(outcome) = outcome.try_recv() {
            return outcome;
        }
        let group = std::mem::take(&mut *self.waiting.lock());
        let result = self.commit(&mut database, &group).map_err(|error| format!("{error:#}"));
        if let Err(cause) = &result {
            tracing::error!("cannot write to {}: {cause}", self.path.display());
        }
        group.iter().for_each(|(_, sender)| _ = sender.send(result.clone()));
        result
    }

    fn commit(&self, slot: &mut Option<Database>, group: &[Waiting]) -> Result<()> {
        let database = slot.take().map_or_else(|| builder().open(&self.path), Ok)?;
        let mut transaction = database.begin_write()?;
        // With one phase, damage to the last commit would pass for a crash and be rolled back.
        transaction.set_two_phase_commit(true);
        let mut table = transaction.open_table(RECORDS)?;
        for (Write { world, first, records }, _) in group {
            table
                .retain_in((&**world, *first, 0)..=(&**world, u64::MAX, u32::MAX), |_, _| false)?;
            for (number, record) in (*first..).zip(records) {
                for (part, bytes) in (0..).zip(record.chunks(PART_BYTES)) {
                    table.insert((&**world, number, part), bytes)?;
                }
            }
        }
        drop(table);
        transaction.commit()?;
        *slot = Some(database);
        Ok(())
    }

    /// Marks the file as cleanly closed, which spares the next start a repair.
    pub fn close(&self) {
        self.database.lock().take();
    }
}

/// Makes the file aside and renames it, so that a crash never leaves half of one.
fn create(path: &Path) -> Result<()> {
    let draft = path.with_extension("new");
    File::create(&draft)?;
    let database = builder().create(&draft)?;
    let transaction = database.begin_write()?;
    transaction.open_table(META)?.insert("format", FORMAT)?;
    transaction.open_table(RECORDS)?;
    transaction.commit()?;
    drop(database);
    fs::rename(&draft, path)?;
    #[cfg(unix)]
    File::open(path.parent().unwrap_or(path))?.sync_all()?;
    Ok(())
}

/// Opening may repair a file, so this opens it with all writes held in memory.
fn read_all(path: &Path, load: &mut dyn FnMut(&str, Stored) -> Result<()>) -> Result<()> {
    let database = builder()
        .set_check_integrity_on_open(true)
        .create_with_backend(Overlay::new(File::open(path)?)?)?;
    let transaction = database.begin_read()?;
    let format =
        transaction.open_table(META)?.get("format")?.context("it names no format")?.value();
    ensure!(format == FORMAT, "it has format {format}, which needs a later release");

    let table = transaction.open_table(RECORDS)?;
    let mut parts = table.iter()?.peekable();
    let mut records = Vec::<Vec<u8>>::new();
    while let Some(part) = parts.next() {
        let (key, bytes) = part?;
        let (world, record, _) = key.value();
        ensure!(
            (record..=record + 1).contains(&(records.len() as u64)),
            "a command of the world {world} is missing"
        );
        records.resize(record as usize + 1, Vec::new());
        records[record as usize].extend_from_slice(bytes.value());
        if !matches!(parts.peek(), Some(Ok((next, _))) if next.value().0 == world) {
            let stored = Stored::from_records(std::mem::take(&mut records)).context("no image")?;
            load(world, stored).with_context(|| format!("the world {world}"))?;
        }
    }
    Ok(())
}

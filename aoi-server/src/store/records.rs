//! How worlds are laid out in redb's tables.

use std::ops::RangeInclusive;

use anyhow::{Context, Result, ensure};
use redb::{Database, ReadableDatabase, ReadableTable, TableDefinition, WriteTransaction};

use super::log::Stored;

const FORMAT: u32 = 1;
const META: TableDefinition<&str, u32> = TableDefinition::new("meta");
/// Record 0 is the image, and the commands follow.
const RECORDS: TableDefinition<Key<'_>, &[u8]> = TableDefinition::new("records");
/// Records are cut into parts because redb rounds each value up to a power of two.
const PART_BYTES: usize = (64 << 10) - 256;

/// The world, the record and the part.
type Key<'a> = (&'a str, u64, u32);

/// Replaces a world's records from `first` on. Making it twice is the same as making it once.
pub struct Replacement {
    pub world: String,
    pub first: u64,
    pub records: Vec<Vec<u8>>,
}

impl Replacement {
    fn keys(&self) -> RangeInclusive<Key<'_>> {
        (&*self.world, self.first, 0)..=(&*self.world, u64::MAX, u32::MAX)
    }

    fn parts(&self) -> impl Iterator<Item = (Key<'_>, &[u8])> {
        (self.first..).zip(&self.records).flat_map(move |(number, record)| {
            let parts = (0..).zip(record.chunks(PART_BYTES));
            parts.map(move |(part, bytes)| ((&*self.world, number, part), bytes))
        })
    }

    pub fn make(&self, transaction: &WriteTransaction) -> Result<()> {
        let mut table = transaction.open_table(RECORDS)?;
        table.retain_in(self.keys(), |_, _| false)?;
        for (key, bytes) in self.parts() {
            table.insert(key, bytes)?;
        }
        Ok(())
    }

    pub fn is_made(&self, database: &Database) -> Result<bool> {
        let table = database.begin_read()?.open_table(RECORDS)?;
        let mut expected = self.parts();
        for found in table.range(self.keys())? {
            let (key, bytes) = found?;
            if expected.next() != Some((key.value(), bytes.value())) {
                return Ok(false);
            }
        }
        Ok(expected.next().is_none())
    }
}

/// Makes the tables of a new database.
pub fn initialise(database: Database) -> Result<()> {
    let transaction = database.begin_write()?;
    transaction.open_table(META)?.insert("format", FORMAT)?;
    transaction.open_table(RECORDS)?;
    transaction.commit()?;
    Ok(database.close()?)
}

pub fn read_all(
    database: &Database,
    load: &mut dyn FnMut(&str, Stored) -> Result<()>,
) -> Result<()> {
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

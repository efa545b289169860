//! The directory of `--data-dir`: its lock, and the database's file.

use std::fmt;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use redb::{Builder, Database};

use super::disk::DatabaseFile;
use super::overlay::Overlay;
use super::records;

pub struct DataDir {
    file: PathBuf,
    _lock: File,
}

impl DataDir {
    /// Makes the directory and an empty database if there are none.
    pub fn lock(dir: &Path) -> Result<Self> {
        let in_dir = || format!("cannot use the data directory {}", dir.display());
        fs::create_dir_all(dir).with_context(in_dir)?;
        let lock = File::options().append(true).create(true).open(dir.join("lock"));
        let lock = lock.with_context(in_dir)?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                bail!("the data directory {} is in use by another server", dir.display())
            }
            locked => locked.with_context(in_dir)?,
        }

        let file = dir.join("worlds.redb");
        if !file.try_exists().with_context(in_dir)? {
            create(&file).with_context(in_dir)?;
        }
        Ok(Self { file, _lock: lock })
    }
}

/// Makes the file aside and renames it, so that a crash never leaves half of one.
fn create(path: &Path) -> Result<()> {
    let draft = path.with_extension("new");
    File::create(&draft)?;
    records::initialise(Database::create(&draft)?)?;
    fs::rename(&draft, path)?;
    #[cfg(unix)]
    File::open(path.parent().unwrap_or(path))?.sync_all()?;
    Ok(())
}

impl DatabaseFile for DataDir {
    fn open(&self, builder: &Builder) -> Result<Database> {
        Ok(builder.open(&self.file)?)
    }

    fn inspect(&self, builder: &Builder) -> Result<Database> {
        Ok(builder.create_with_backend(Overlay::new(File::open(&self.file)?)?)?)
    }
}

impl fmt::Display for DataDir {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.file.display().fmt(f)
    }
}

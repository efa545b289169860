//! What a back end must do for one world.

use crate::error::Result;

/// One world's records. Record 0 is the image, and the commands follow.
pub trait Log: Send + Sync {
    /// Replaces the records from `first` on, all or nothing, and blocks until that is durable.
    /// Replacing all by none deletes the world.
    ///
    /// It fails with `NotStored` only if the write is certainly not there.
    fn write(&self, first: u64, records: Vec<Vec<u8>>) -> Result<()>;

    /// Whether nobody else can have written since. If so, what is in memory is the truth.
    fn is_current(&self) -> bool;

    /// Differs from what it was whenever the store may have lost acknowledged writes.
    fn generation(&self) -> u32 {
        0
    }
}

pub struct Stored {
    pub image: Vec<u8>,
    pub commands: Vec<Vec<u8>>,
}

impl Stored {
    pub fn from_records(mut records: Vec<Vec<u8>>) -> Option<Self> {
        (!records.is_empty()).then(|| Self { image: records.remove(0), commands: records })
    }
}

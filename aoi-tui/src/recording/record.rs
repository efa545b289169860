//! The bytes of a record: a head, the changes since the record before, and perhaps the state.

use std::io::{Read, Write};

use anyhow::{Result, ensure};
use zstd::stream::{Decoder, Encoder};

use crate::replay::Sequel;

pub const MAGIC: &[u8; 4] = b"AOIR";
pub const FORMAT: u32 = 3;
pub const HEAD_BYTES: usize = 32;
/// Of a record's changes or its state, unpacked.
pub const MAX_PART_BYTES: u64 = 2 << 30;

const SEQUELS: [Sequel; 3] = [Sequel::WithDiffs, Sequel::WithoutDiffs, Sequel::NewWorld];

#[derive(Clone, Copy)]
pub struct Head {
    pub tick: u64,
    /// Since 1970, by the server's clock, or before format 3 by the recorder's.
    pub millis: i64,
    pub changes_bytes: u32,
    pub state_bytes: u32,
    pub sequel: Sequel,
    /// It has a state that is packed alone. Before format 3, any other has one that is packed against the last such.
    pub is_key: bool,
}

impl Head {
    pub fn encode(&self) -> Vec<u8> {
        let sequel = SEQUELS.iter().position(|&it| it == self.sequel).unwrap_or(0) as u8;
        let fields = [
            &self.tick.to_le_bytes()[..],
            &self.millis.to_le_bytes(),
            &self.changes_bytes.to_le_bytes(),
            &self.state_bytes.to_le_bytes(),
            &[sequel, self.is_key.into(), 0, 0],
        ]
        .concat();
        [&fields[..], &crc32fast::hash(&fields).to_le_bytes()].concat()
    }

    /// `None` if it is damaged.
    pub fn decode(bytes: &[u8; HEAD_BYTES]) -> Option<Self> {
        let (fields, checksum) = bytes.split_last_chunk()?;
        let head = Self {
            tick: u64::from_le_bytes(*fields.first_chunk()?),
            millis: i64::from_le_bytes(*fields[8..].first_chunk()?),
            changes_bytes: u32::from_le_bytes(*fields[16..].first_chunk()?),
            state_bytes: u32::from_le_bytes(*fields[20..].first_chunk()?),
            sequel: *SEQUELS.get(usize::from(fields[24]))?,
            is_key: fields[25] != 0,
        };
        (crc32fast::hash(fields) == u32::from_le_bytes(*checksum)).then_some(head)
    }
}

/// Nothing stays nothing.
pub fn pack(bytes: &[u8]) -> Result<Vec<u8>> {
    ensure!(bytes.len() as u64 <= MAX_PART_BYTES, "a record may hold at most 2 GiB");
    if bytes.is_empty() {
        return Ok(Vec::new());
    }
    let mut encoder = Encoder::new(Vec::new(), zstd::DEFAULT_COMPRESSION_LEVEL)?;
    encoder.set_pledged_src_size(Some(bytes.len() as u64))?;
    encoder.include_checksum(true)?;
    encoder.write_all(bytes)?;
    Ok(encoder.finish()?)
}

pub fn unpack(packed: &[u8], reference: &[u8]) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if packed.is_empty() {
        return Ok(bytes);
    }
    Decoder::with_ref_prefix(packed, reference)?
        .take(MAX_PART_BYTES + 1)
        .read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MAX_PART_BYTES, "a record may hold at most 2 GiB");
    Ok(bytes)
}

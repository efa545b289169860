//! The binary message that moves entities. `docs/protocol.md` gives the layout.

use anyhow::{Result, bail};
use aoi_core::Point;

/// The first byte. A new layout gets a new number.
const MOVE: u8 = 1;
const MOVE_AND_TICK: u8 = 2;
const ITEM_BYTES: usize = 16;

pub struct MoveMessage<'a> {
    pub ticks: bool,
    /// The number that the tick is to have, if it gives one.
    pub tick: Option<u64>,
    /// For [`read_moves`].
    pub items: &'a [u8],
}

impl<'a> MoveMessage<'a> {
    pub fn read(bytes: &'a [u8]) -> Result<Self> {
        match bytes.split_first_chunk::<9>() {
            Some((&[kind @ (MOVE | MOVE_AND_TICK), ref tick @ ..], items))
                if items.len() % ITEM_BYTES == 0 =>
            {
                let (ticks, tick) = (kind == MOVE_AND_TICK, u64::from_le_bytes(*tick));
                Ok(Self { ticks, tick: (ticks && tick != 0).then_some(tick), items })
            }
            _ => {
                bail!("a binary message is the byte 1 or 2, a u64 tick, and 16 bytes for each move")
            }
        }
    }
}

/// Each is a `u64` id and two `f32`, little-endian.
pub fn read_moves(items: &[u8]) -> impl ExactSizeIterator<Item = (u64, Point)> + '_ {
    items.as_chunks::<ITEM_BYTES>().0.iter().map(|&item| {
        let bits = u128::from_le_bytes(item);
        let float = |shift: u32| f32::from_bits((bits >> shift) as u32);
        (bits as u64, Point::new(float(64), float(96)))
    })
}

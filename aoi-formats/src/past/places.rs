//! The places of those that moved, without loss and in few bytes. A walker mostly takes the same step again, so only
//! the difference from that is written, between the bit patterns of the floats.

use anyhow::{Context, Result};
use aoi_core::{Seen, World};
use foldhash::HashMap;

/// The flags of a move's first byte. Its low six bits are the lengths of the differences in x and in y.
const HAS_INDEX: u8 = 1 << 6;
const HAS_MORE: u8 = 1 << 7;
/// The flags of the byte that says what more there is.
const ID: u8 = 1;
const Z: u8 = 2;
const FACING: u8 = 4;
/// Those of a move that has everything, and room to write one more word past it.
const MOST_BYTES: usize = 1 + 5 + 1 + 8 + 4 + 4 + 8 + 4;

/// What was last written under one of the core's indices.
#[derive(Clone, Copy, Default)]
struct Track {
    id: u64,
    at: [u32; 2],
    step: [u32; 2],
    z: u32,
    facing: u32,
}

impl Track {
    #[inline]
    fn expected(&self, axis: usize) -> u32 {
        self.at[axis].wrapping_add(self.step[axis])
    }

    /// A first place is no step.
    #[inline]
    fn go(&mut self, axis: usize, to: u32) {
        self.step[axis] = if self.at[axis] == 0 { 0 } else { to.wrapping_sub(self.at[axis]) };
        self.at[axis] = to;
    }
}

/// 0, -1, 1, -2, … become 0, 1, 2, 3, …
#[inline]
fn zigzag(difference: u32) -> u32 {
    difference << 1 ^ (difference as i32 >> 31) as u32
}

fn unzigzag(code: u32) -> u32 {
    code >> 1 ^ (code & 1).wrapping_neg()
}

/// Both this and the reader start afresh at each image.
#[derive(Default)]
pub struct PlaceWriter(Vec<Track>);

impl PlaceWriter {
    pub fn bytes(&self) -> usize {
        self.0.capacity() * size_of::<Track>()
    }

    /// Adds the moves of the last tick to `out`.
    pub fn write(&mut self, world: &World, out: &mut Vec<u8>) {
        self.0.resize(self.0.len().max(world.index_bound()), Track::default());
        let (mut next, mut used) = (0, out.len());
        world.for_each_mover(|index, seen| {
            if out.len() < used + MOST_BYTES {
                out.resize(used + MOST_BYTES + used / 2 + 1_024, 0);
            }
            let gap = index.wrapping_sub(std::mem::replace(&mut next, index + 1)) as u32;
            let room = out[used..].first_chunk_mut().expect("room was made");
            used += write_move(&mut self.0[index], zigzag(gap), &seen, room);
        });
        out.truncate(used);
    }
}

/// Returns the number of bytes.
#[inline]
fn write_move(track: &mut Track, mut gap: u32, seen: &Seen, out: &mut [u8; MOST_BYTES]) -> usize {
    let (mut head, mut len) = (if gap == 0 { 0 } else { HAS_INDEX }, 1);
    let mut put = |bytes: &[u8], count: usize| {
        out[len..len + bytes.len()].copy_from_slice(bytes);
        len += count;
    };
    while gap >= 0x80 {
        put(&[gap as u8 | 0x80], 1);
        gap >>= 7;
    }
    put(&[gap as u8], usize::from(head != 0));
    let (z, facing) = (seen.z.to_bits(), seen.facing.to_bits());
    if (seen.id, z, facing) != (track.id, track.z, track.facing) {
        let changed = [seen.id != track.id, z != track.z, facing != track.facing].map(u8::from);
        head |= HAS_MORE;
        put(&[(changed[0] * ID) | (changed[1] * Z) | (changed[2] * FACING)], 1);
        put(&seen.id.to_le_bytes(), 8 * usize::from(changed[0]));
        put(&z.to_le_bytes(), 4 * usize::from(changed[1]));
        put(&facing.to_le_bytes(), 4 * usize::from(changed[2]));
        (track.id, track.z, track.facing) = (seen.id, z, facing);
    }
    for (axis, to) in [seen.position.x, seen.position.y].map(f32::to_bits).into_iter().enumerate() {
        let code = zigzag(to.wrapping_sub(track.expected(axis)));
        let count = (39 - code.leading_zeros()) / 8;
        put(&code.to_le_bytes(), count as usize);
        head |= (count as u8) << (3 * axis);
        track.go(axis, to);
    }
    out[0] = head;
    len
}

#[derive(Default)]
pub struct PlaceReader(HashMap<u32, Track>);

/// A little-endian number of `count` bytes.
fn take(bytes: &mut &[u8], count: u8) -> Result<u64> {
    let taken = bytes.split_off(..usize::from(count)).context("the moves are cut short")?;
    Ok(taken.iter().rev().fold(0, |high, &byte| high << 8 | u64::from(byte)))
}

impl PlaceReader {
    /// Stages the moves of one tick.
    pub fn stage(&mut self, mut bytes: &[u8], world: &mut World) -> Result<()> {
        let mut next = 0_u32;
        while let Some(&head) = bytes.split_off_first() {
            let mut gap = 0;
            for shift in (0..32).step_by(7).take_while(|_| head & HAS_INDEX != 0) {
                let byte = take(&mut bytes, 1)? as u32;
                gap |= (byte & 0x7f) << shift;
                if byte < 0x80 {
                    break;
                }
            }
            let index = next.wrapping_add(unzigzag(gap));
            next = index.wrapping_add(1);
            let track = self.0.entry(index).or_default();
            let more = take(&mut bytes, u8::from(head & HAS_MORE != 0))? as u8;
            let mut field = |flag: u8, count: u8, old: u64| {
                if more & flag == 0 { Ok(old) } else { take(&mut bytes, count) }
            };
            track.id = field(ID, 8, track.id)?;
            track.z = field(Z, 4, track.z.into())? as u32;
            track.facing = field(FACING, 4, track.facing.into())? as u32;
            for axis in 0..2 {
                let code = take(&mut bytes, head >> (3 * axis) & 7)? as u32;
                track.go(axis, track.expected(axis).wrapping_add(unzigzag(code)));
            }
            world.move_to_3d(track.id, track.at.map(f32::from_bits), f32::from_bits(track.z))?;
            world.turn_to(track.id, f32::from_bits(track.facing))?;
        }
        Ok(())
    }
}

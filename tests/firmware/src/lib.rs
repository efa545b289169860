//! A seeded scene that runs alike on a board and on the host: walkers who all observe.

#![no_std]

use aoi_core::{Entity, Error, Storage, View, World};

pub const TICKS: u32 = 40;
pub const RADIUS: f32 = 40.0;
pub const BAND: f32 = 4.0;
/// As many as the board has room for: the Cortex-M0 is the one without atomics.
pub const WALKERS: usize = if cfg!(target_has_atomic = "32") { 1_000 } else { 64 };

/// Room for the walkers, one pair in the band for each, and one kind of view.
pub type BoardWorld = aoi_core::InlineWorld<WALKERS, WALKERS, 1>;

/// Where a walker is at a tick. Each goes to and fro on its own line, and sees about five others.
pub fn position(walker: usize, tick: u32, walkers: usize) -> [f32; 2] {
    let side = 8 * 32 * walkers.isqrt() as u32;
    [0, 1].map(|axis| {
        let seed = mix(2 * walker as u32 + axis);
        let along = (seed % (2 * side) + tick * (seed >> 28)) % (2 * side);
        along.abs_diff(side) as f32 / 8.0
    })
}

fn mix(value: u32) -> u32 {
    let once = (value + 1).wrapping_mul(0x9e37_79b9);
    (once ^ (once >> 15)).wrapping_mul(0x85eb_ca6b).rotate_left(13)
}

/// Adds an event to a digest in which order does not matter.
pub fn note(digest: &mut u32, tick: u32, observer: u64, enters: bool, target: u64) {
    *digest = digest
        .wrapping_add(mix(tick << 24 | u32::from(enters) << 22 | (observer << 11 | target) as u32));
}

/// Stages every walker's position, ticks, and reads the events.
pub fn step<S: Storage>(
    world: &mut World<S>,
    positions: impl Iterator<Item = [f32; 2]>,
    digest: &mut u32,
) -> Result<(), Error> {
    let tick = world.last_tick() as u32;
    for (id, [x, y]) in (0..).zip(positions) {
        match tick {
            0 => world
                .insert(id, Entity::at(x, y).with_view(View::circle(RADIUS).with_band(BAND)))?,
            _ => world.move_to(id, (x, y))?,
        }
    }
    world.tick(|diff| {
        diff.leave().for_each(|id| note(digest, tick, diff.observer(), false, id));
        diff.enter().for_each(|seen| note(digest, tick, diff.observer(), true, seen.id));
    });
    Ok(())
}

/// Plays the whole scene, and returns the digest of its events.
pub fn play<S: Storage>(world: &mut World<S>, walkers: usize) -> Result<u32, Error> {
    let mut digest = 0;
    for tick in 0..TICKS {
        step(world, (0..walkers).map(|walker| position(walker, tick, walkers)), &mut digest)?;
    }
    Ok(digest)
}

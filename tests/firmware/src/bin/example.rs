//! The smallest firmware: a world in a `static`, and no allocator.

#![no_std]
#![no_main]

use aoi_firmware::{BoardWorld, WALKERS, play};
use semihosting::{println, process::exit};

// The build fails if the world outgrows its share of RAM.
const _: () = assert!(size_of::<BoardWorld>() <= 3_000 + 160 * WALKERS);

#[cortex_m_rt::entry]
fn main() -> ! {
    // `entry` turns this into a safe `&mut`. It is all zero, so it takes no flash.
    static mut WORLD: BoardWorld = BoardWorld::inline();

    let Ok(digest) = play(WORLD, WALKERS) else { exit(1) };
    println!("digest {digest}");
    exit(0)
}

//! Counts instructions and stack for the scene, under QEMU with `-icount shift=0`.
//!
//! It runs the engine, or with the feature `all-pairs` the loop that one would write without it.
//! The two builds differ in nothing else, so their sizes can be compared.

#![no_std]
#![no_main]

use aoi_firmware::{TICKS, WALKERS, position};
use cortex_m::peripheral::{SYST, syst::SystClkSource};
use semihosting::{println, process::exit};

#[cfg(not(feature = "all-pairs"))]
mod subject {
    pub type State = aoi_firmware::BoardWorld;

    pub const fn new() -> State {
        State::inline()
    }

    pub fn step(world: &mut State, _tick: u32, positions: &[[f32; 2]], digest: &mut u32) {
        assert!(aoi_firmware::step(world, positions.iter().copied(), digest).is_ok());
    }
}

#[cfg(feature = "all-pairs")]
mod subject {
    use aoi_firmware::{BAND, RADIUS, WALKERS, note};

    /// A bit for each pair.
    pub type State = [[u8; WALKERS / 8]; WALKERS];

    pub const fn new() -> State {
        [[0; WALKERS / 8]; WALKERS]
    }

    pub fn step(sees: &mut State, tick: u32, positions: &[[f32; 2]], digest: &mut u32) {
        for (observer, (from, row)) in positions.iter().zip(sees).enumerate() {
            for (target, to) in positions.iter().enumerate() {
                let (dx, dy, saw) =
                    (to[0] - from[0], to[1] - from[1], row[target / 8] >> (target % 8) & 1 != 0);
                let limit = if saw { (RADIUS + BAND) * (RADIUS + BAND) } else { RADIUS * RADIUS };
                if (dx * dx + dy * dy <= limit) != saw && target != observer {
                    row[target / 8] ^= 1 << (target % 8);
                    note(digest, tick, observer as u64, !saw, target as u64);
                }
            }
        }
    }
}

const PAINT: u32 = 0xaaaa_aaaa;

/// The free stack, from the end of the statics to just below the caller's frame.
fn free_stack() -> impl DoubleEndedIterator<Item = *mut u32> {
    let (bottom, top) = (cortex_m_rt::heap_start(), cortex_m::register::msp::read() as usize - 64);
    (0..(top - bottom.addr()) / 4).map(move |word| bottom.wrapping_add(word))
}

#[inline(never)]
fn timed_step(
    state: &mut subject::State,
    tick: u32,
    positions: &[[f32; 2]],
    digest: &mut u32,
) -> u32 {
    let start = SYST::get_current();
    subject::step(state, tick, positions, digest);
    start.wrapping_sub(SYST::get_current()) & 0xff_ffff
}

#[cortex_m_rt::entry]
fn main() -> ! {
    static mut STATE: subject::State = subject::new();
    static mut POSITIONS: [[f32; 2]; WALKERS] = [[0.0; 2]; WALKERS];

    // SAFETY: nothing else uses the timer, and no interrupt is enabled that could use the stack.
    let mut timer = unsafe {
        free_stack().for_each(|word| word.write_volatile(PAINT));
        cortex_m::Peripherals::steal().SYST
    };
    timer.set_clock_source(SystClkSource::Core);
    timer.set_reload(0xff_ffff);
    timer.clear_current();
    timer.enable_counter();

    let (mut digest, mut counts) = (0, 0);
    for tick in 0..TICKS {
        POSITIONS
            .iter_mut()
            .enumerate()
            .for_each(|(walker, at)| *at = position(walker, tick, WALKERS));
        let count = timed_step(STATE, tick, POSITIONS, &mut digest);
        counts += if tick == 0 { 0 } else { count };
    }
    // SAFETY: these words were all written above.
    let stack =
        64 + 4 * free_stack().skip_while(|word| unsafe { word.read_volatile() } == PAINT).count();
    println!(
        "digest {digest} counts {} ram {} stack {stack}",
        counts / (TICKS - 1),
        size_of::<subject::State>()
    );
    exit(0)
}

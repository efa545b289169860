//! Plays the scenes on QEMU's `virt` board, with no operating system.

#![no_std]
#![no_main]

use linked_list_allocator::LockedHeap;
use semihosting::{println, process::exit};

const _: () = assert!(cfg!(target_feature = "neon"));

/// Of the board's 128 MiB, the program and the stack below this address take the first half.
const HEAP_START: usize = 0x4400_0000;
const HEAP_BYTES: usize = 64 << 20;

#[global_allocator]
static HEAP: LockedHeap = LockedHeap::empty();

// The CPU starts with no stack, and with floating point and NEON switched off.
core::arch::global_asm!(
    ".global _start",
    "_start:",
    "mov x0, {stack}",
    "mov sp, x0",
    "mov x0, 3 << 20",
    "msr cpacr_el1, x0",
    "isb",
    "b {main}",
    stack = const HEAP_START,
    main = sym main,
);

extern "C" fn main() -> ! {
    // SAFETY: nothing else uses that part of the board's memory, and this runs once.
    unsafe { HEAP.lock().init(HEAP_START as *mut u8, HEAP_BYTES) };
    aoi_digests::play_all(|line| println!("{line}")).expect("the scenes are valid");
    exit(0)
}

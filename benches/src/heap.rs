//! Counting the heap, on all threads.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};

static HELD: AtomicIsize = AtomicIsize::new(0);
static PEAK: AtomicIsize = AtomicIsize::new(0);

/// Unlike the published counters it forwards `realloc`, so a growing `Vec` costs what it really does.
struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn count(bytes: isize) {
    let held = HELD.fetch_add(bytes, Relaxed) + bytes;
    if held > PEAK.load(Relaxed) {
        PEAK.store(held, Relaxed);
    }
}

// SAFETY: each call goes unchanged to the system allocator.
#[expect(unsafe_code, reason = "an allocator can only be written so")]
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        unsafe { System.dealloc(block, layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(size as isize - layout.size() as isize);
        unsafe { System.realloc(block, layout, size) }
    }
}

/// The heap that one engine holds, in bytes.
#[derive(Default)]
pub struct Memory {
    pub held: isize,
    pub peak: isize,
}

impl Memory {
    pub fn track<T>(&mut self, work: impl FnOnce() -> T) -> T {
        let others = HELD.load(Relaxed) - self.held;
        PEAK.store(others, Relaxed);
        let result = work();
        self.peak = self.peak.max(PEAK.load(Relaxed) - others);
        self.held = HELD.load(Relaxed) - others;
        result
    }
}

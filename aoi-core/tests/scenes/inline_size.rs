//! Firmware is built around what an inline world takes, so a later release may take no more.

use aoi_core::{InlineWorld, WithRules};

#[test]
#[cfg(target_pointer_width = "64")]
fn no_inline_world_is_larger_than_in_release_2() {
    for (size, limit) in [
        (size_of::<InlineWorld<5, 1>>(), 1_920),
        (size_of::<InlineWorld<64, 64, 1>>(), 8_704),
        (size_of::<InlineWorld<64, 64>>(), 9_216),
        (size_of::<InlineWorld<1_000, 1_000, 1>>(), 122_880),
        (size_of::<InlineWorld<64, 64, 8, WithRules<16, 4, 16>>>(), 15_104),
        (size_of::<InlineWorld<1_000, 1_000, 8, WithRules<100, 0, 0>>>(), 191_488),
    ] {
        assert!(size <= limit, "{size} bytes, up from {limit}");
    }
}

/// A static that is all zero takes no flash. Safe code cannot look at a value's bytes, but Linux
/// shows a process its own memory as a file.
#[test]
#[cfg(target_os = "linux")]
fn an_inline_world_starts_all_zero() {
    use std::os::unix::fs::FileExt;

    fn nonzero_bytes<T>(value: &'static T) -> Vec<u8> {
        let (mut bytes, address) = (vec![1; size_of::<T>()], std::ptr::from_ref(value));
        let memory = std::fs::File::open("/proc/self/mem").unwrap();
        memory.read_exact_at(&mut bytes, address.expose_provenance() as u64).unwrap();
        bytes.into_iter().filter(|&byte| byte != 0).collect()
    }

    static PLAIN: InlineWorld<64, 64> = InlineWorld::inline();
    static RULED: InlineWorld<100, 64, 8, WithRules<16, 4, 16>> = InlineWorld::inline();
    assert_eq!(nonzero_bytes(&[0_u8, 0, 7]), [7]);

    assert_eq!([nonzero_bytes(&PLAIN), nonzero_bytes(&RULED)], [[0_u8; 0]; 2]);
}

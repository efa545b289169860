//! libFuzzer around the target that `AOI_FUZZ` names.

#![no_main]

use std::sync::LazyLock;

static TARGET: LazyLock<aoi_fuzz::Target> = LazyLock::new(|| {
    let name = std::env::var("AOI_FUZZ").unwrap_or_default();
    aoi_fuzz::TARGETS.iter().find(|target| target.0 == name).expect("AOI_FUZZ names a target").1
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    TARGET(bytes);
});

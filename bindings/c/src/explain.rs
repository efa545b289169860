//! Why one entity does or does not see another.

use std::ffi::{CString, c_char};

use aoi_core::DecidingRule;

use crate::pointers::{Growing, size_by_target};
use crate::status::AoiStatus;
use crate::world::{AoiWorld, call};

pub const AOI_EXPLANATION_VISIBLE: u32 = 1;
/// `measured` and `limit` count.
pub const AOI_EXPLANATION_HAS_MEASURED: u32 = 2;
pub const AOI_EXPLANATION_HAS_EYE: u32 = 4;

/// The rule that decided a pair. Its texts last until the next `aoi_explain`.
#[repr(C)]
pub struct AoiExplanation {
    /// sizeof(AoiExplanation)
    pub size: u32,
    /// AOI_EXPLANATION_… bits.
    pub flags: u32,
    /// The entity through whose eye it was measured, if not the observer.
    pub eye: u64,
    /// What the rule measured, and the most that it allows.
    pub measured: f32,
    pub limit: f32,
    /// The rule's name, such as `in_view`, `held_by_band` or `wall`.
    pub rule: *const c_char,
    /// The same as a sentence.
    pub reason: *const c_char,
}

// SAFETY: it is a size, numbers and raw pointers.
unsafe impl Growing for AoiExplanation {
    const NAME: &str = "AoiExplanation";
    const FIRST_SIZE: usize = size_by_target(32, 40);
}

/// The variant in snake case, as the server's JSON has it.
fn name(rule: DecidingRule) -> String {
    let words = format!("{rule:?}")
        .chars()
        .map(|c| if c.is_uppercase() { format!("_{c}") } else { c.into() })
        .collect::<String>();
    words[1..].to_lowercase()
}

/// Why `observer` does or does not see `target`. Set `explanation->size` first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aoi_explain(
    world: *mut AoiWorld,
    observer: u64,
    target: u64,
    explanation: *mut AoiExplanation,
) -> AoiStatus {
    unsafe {
        call(world, |world| {
            let why = world.core.explain(observer, target)?;
            world.explained = [name(why.rule), why.to_string()]
                .map(|text| CString::new(text).unwrap_or_default());
            let [rule, reason] = world.explained.each_ref().map(|text| text.as_ptr());
            let flags = (AOI_EXPLANATION_VISIBLE * u32::from(why.visible))
                | (AOI_EXPLANATION_HAS_MEASURED * u32::from(why.measured.is_some()))
                | (AOI_EXPLANATION_HAS_EYE * u32::from(why.eye.is_some()));
            let [measured, limit] = [why.measured, why.limit].map(Option::unwrap_or_default);
            AoiExplanation {
                size: 0,
                flags,
                eye: why.eye.unwrap_or(0),
                measured,
                limit,
                rule,
                reason,
            }
            .write(explanation)
        })
    }
}

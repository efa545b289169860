//! The only ways in which release 1's tests are not run as they were. The suite prints each.

/// A change to a test that expects a wrong result, which has since been corrected.
pub struct Correction {
    /// From the root of release 1.
    pub file: &'static str,
    /// It must occur exactly once in the file.
    pub old: &'static str,
    pub new: &'static str,
    pub why: &'static str,
}

pub const CORRECTIONS: &[Correction] = &[];

/// Rust tests that check no promise to a program, each with the reason.
pub const LEFT_OUT: &[(&str, &str)] = &[(
    "the_saved_openapi_document_is_the_one_served",
    "the document may grow, so it is checked for losses instead",
)];

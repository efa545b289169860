//! Remarks on standard error, which may be closed.

use std::io::{self, Write};

use aoi_formats::printable;

pub fn note(text: &str) {
    _ = writeln!(io::stderr(), "note: {}", printable(text));
}

pub fn warn(text: &str) {
    _ = writeln!(io::stderr(), "warning: {}", printable(text));
}

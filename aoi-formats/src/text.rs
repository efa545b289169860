//! Text files as people save them, and their words as a terminal may show them.

use std::borrow::Cow;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Result, bail, ensure};
use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use flate2::read::MultiGzDecoder;

/// `text` with escapes for all that could steer a terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    let steers =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(steers) {
        return text.into();
    }
    text.chars()
        .map(|c| if steers(c) { c.escape_default().to_string() } else { c.into() })
        .collect()
}

/// A short, printable piece of a file, for a message.
pub(crate) fn excerpt(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((cut, _)) => format!("`{}…`", printable(&text[..cut])),
        None => format!("`{}`", printable(text)),
    }
}

/// In lower case, and before any `.gz`.
pub(crate) fn extension(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.trim_end_matches(".gz").rsplit_once('.').unwrap_or_default().1.to_owned()
}

/// How some files start that people take for text, and what to do about each.
const NO_TEXT: [(&[u8], &str); 3] = [
    (b"AOIR", "this is a recording, which only aoi-tui opens, and only from a file"),
    (b"PK\x03\x04", "this is a zip archive or a workbook: unpack it, or save it as CSV"),
    (b"PAR1", "Parquet is not read: save it as CSV, or give it to `contacts` in Python"),
];

/// A file of at most `limit` bytes, whatever its compression and encoding, with plain line ends.
pub(crate) fn read_text(input: impl Read, limit: u64) -> Result<String> {
    let (mut input, mut bytes) = (BufReader::new(input), Vec::new());
    match input.fill_buf()?.first() {
        Some(0x1f) => MultiGzDecoder::new(input).take(limit + 1).read_to_end(&mut bytes)?,
        _ => input.take(limit + 1).read_to_end(&mut bytes)?,
    };
    ensure!(bytes.len() as u64 <= limit, "the file may hold at most {} MiB", limit >> 20);
    bytes.shrink_to_fit();
    if let Some((_, advice)) = NO_TEXT.iter().find(|(start, _)| bytes.starts_with(start)) {
        bail!("{advice}");
    }
    let mut text = String::from_utf8(bytes).unwrap_or_else(|error| {
        let (bytes, mut detector) =
            (error.as_bytes(), EncodingDetector::new(Iso2022JpDetection::Deny));
        // The detector is slow, and a little of the file tells it enough.
        detector
            .feed(&bytes[..bytes.len().min(error.utf8_error().valid_up_to() + (1 << 16))], false);
        detector.guess(None, Utf8Detection::Deny).decode(bytes).0.into_owned()
    });
    // Files that were joined have a BOM in the middle too.
    for (old, new) in [("\r\n", "\n"), ("\r", "\n"), ("\u{feff}", "")] {
        if text.contains(old) {
            text = text.replace(old, new);
        }
    }
    ensure!(!text.contains('\0'), "it holds a zero byte, so it is no text; UTF-16 needs a BOM");
    Ok(text)
}

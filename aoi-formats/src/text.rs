//! Text files as people save them, and their words as a terminal may show them.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use anyhow::{Result, bail, ensure};
use encoding_rs::{UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;

const MAX_LINE_BYTES: usize = 1 << 20;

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

type Input<'a> = Box<dyn Read + 'a>;

fn peek(mut input: Input<'_>) -> io::Result<(Vec<u8>, Input<'_>)> {
    let mut head = Vec::new();
    input.by_ref().take(4).read_to_end(&mut head)?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(input))))
}

/// The lines of a file, whatever its compression, encoding and line ends.
pub(crate) struct Lines<'a> {
    input: BufReader<Input<'a>>,
    /// Of the last line read, counting from 1.
    pub number: usize,
    bytes: Vec<u8>,
    after_return: bool,
}

impl<'a> Lines<'a> {
    pub fn new(input: impl Read + 'a) -> Result<Self> {
        let (mut head, mut input) = peek(Box::new(input))?;
        if head.starts_with(&[0x1f, 0x8b]) {
            (head, input) = peek(Box::new(flate2::read::MultiGzDecoder::new(input)))?;
        }
        let encoding = match head[..] {
            [b'P', b'K', 3, 4] => {
                bail!("this is a zip archive or a workbook: unpack it, or save it as CSV")
            }
            [1..0x80, 0, _, 0] => Some(UTF_16LE),
            [0, 1..0x80, 0, _] => Some(UTF_16BE),
            _ => None,
        };
        let decoded = DecodeReaderBytesBuilder::new()
            .encoding(encoding)
            .utf8_passthru(true)
            .strip_bom(true)
            .build(input);
        let input = BufReader::with_capacity(1 << 16, Box::new(decoded) as Input<'a>);
        Ok(Self { input, number: 0, bytes: Vec::new(), after_return: false })
    }

    /// Appends the next line to `line`, without its end. Returns false at the end of the file.
    pub fn read(&mut self, line: &mut String) -> Result<bool> {
        self.bytes.clear();
        loop {
            let chunk = self.input.fill_buf()?;
            if chunk.is_empty() {
                if self.bytes.is_empty() {
                    return Ok(false);
                }
                break;
            }
            let start = usize::from(std::mem::take(&mut self.after_return) && chunk[0] == b'\n');
            let end = memchr::memchr2(b'\n', b'\r', &chunk[start..]).map(|len| start + len);
            self.bytes.extend_from_slice(&chunk[start..end.unwrap_or(chunk.len())]);
            self.after_return = end.is_some_and(|end| chunk[end] == b'\r');
            let used = end.map_or(chunk.len(), |end| end + 1);
            self.input.consume(used);
            ensure!(
                line.len() + self.bytes.len() <= MAX_LINE_BYTES,
                "line {}: a line may be at most 1 MiB long",
                self.number + 1
            );
            if end.is_some() {
                break;
            }
        }
        self.number += 1;
        ensure!(
            !self.bytes.contains(&0),
            "line {}: it holds a zero byte, so this is not a text file",
            self.number
        );
        match str::from_utf8(&self.bytes) {
            Ok(text) => line.push_str(text),
            Err(_) => line.push_str(&WINDOWS_1252.decode_without_bom_handling(&self.bytes).0),
        }
        Ok(true)
    }

    /// All the rest, of at most `limit` bytes, with plain line ends.
    pub fn into_text(mut self, limit: usize) -> Result<String> {
        let (mut text, mut line) = (String::new(), String::new());
        while self.read(&mut line)? {
            text.extend([&std::mem::take(&mut line), "\n"]);
            ensure!(text.len() <= limit, "the file may hold at most {} MiB", limit >> 20);
        }
        Ok(text)
    }
}

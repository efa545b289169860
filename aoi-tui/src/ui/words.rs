//! Fitting text into narrow places.

use aoi_formats::{Id, printable};
use ratatui::text::Span;

/// A longer id keeps its two ends, which is where UUIDs and numbered names differ.
const SHORT_ID: usize = 12;

pub fn short(id: &Id) -> String {
    let letters: Vec<char> = id.to_string().chars().collect();
    match letters.len() {
        ..=SHORT_ID => letters.into_iter().collect(),
        length => letters[..6].iter().chain(&['…']).chain(&letters[length - 4..]).collect(),
    }
}

/// As many whole `words` as fit in `most` columns, since a part of an id would look like another.
pub fn list(words: impl Iterator<Item = String>, most: usize) -> String {
    let (mut words, mut line) = (words.peekable(), String::new());
    while let Some(word) = words.next() {
        let after = if words.peek().is_some() { width(" …") } else { 0 };
        if width(&line) + width(&word) + after > most {
            return line + "…";
        }
        line.extend([&word, " "]);
    }
    line
}

/// The end of `text`, within `most` columns. That is where times differ.
pub fn tail(text: &str, most: usize) -> String {
    if width(text) <= most {
        return text.into();
    }
    let mut ends = text.char_indices().map(|(at, _)| &text[at..]);
    format!("…{}", ends.find(|end| width(end) < most).unwrap_or_default())
}

pub fn width(text: &str) -> usize {
    Span::raw(text).width()
}

/// Printable lines of at most `most` columns, broken between words where that can be done.
pub fn wrap(text: &str, most: u16) -> Vec<String> {
    let (most, mut lines, mut line) = (usize::from(most.max(2)), Vec::new(), String::new());
    for word in printable(text).split_inclusive(' ') {
        let needs = width(word.trim_end());
        if needs <= most && width(&line) + needs > most {
            lines.push(std::mem::take(&mut line));
        }
        for letter in word.chars() {
            if letter != ' ' && width(&line) + width(letter.encode_utf8(&mut [0; 4])) > most {
                lines.push(std::mem::take(&mut line));
            }
            line.push(letter);
        }
    }
    lines.push(line);
    lines
}

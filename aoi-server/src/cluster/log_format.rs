//! The bytes of a world's log in JetStream, which `docs/protocol.md` gives.

use anyhow::{Context, ensure};
use bytes::Bytes;

use crate::store::Stored;

/// In a message's first byte. A fence has neither.
const OPENS: u8 = 1;
const CLOSES: u8 = 2;

/// `earlier` is the sequence of the message before it.
pub fn message(marks: u8, earlier: u64, part: &[u8]) -> Bytes {
    [&[marks][..], &earlier.to_le_bytes(), part].concat().into()
}

pub fn encode(first: u64, records: Vec<Vec<u8>>) -> Vec<u8> {
    let mut bytes = first.to_le_bytes().to_vec();
    for record in records {
        bytes.extend((record.len() as u64).to_le_bytes());
        bytes.extend(record);
    }
    bytes
}

/// The number of its first record, and its records.
pub type Write = (u64, Vec<Vec<u8>>);

fn decode(mut rest: &[u8]) -> anyhow::Result<Write> {
    fn number(bytes: &mut &[u8]) -> anyhow::Result<u64> {
        let (number, rest) = bytes.split_first_chunk().context("a write is cut short")?;
        *bytes = rest;
        Ok(u64::from_le_bytes(*number))
    }
    let (first, mut records) = (number(&mut rest)?, Vec::new());
    while !rest.is_empty() {
        let len = usize::try_from(number(&mut rest)?)?;
        records.push(rest.split_off(..len).context("a record is cut short")?.to_vec());
    }
    Ok((first, records))
}

/// Each with its marks.
pub fn parts(write: &[u8], part_bytes: usize) -> impl Iterator<Item = (u8, &[u8])> {
    let last = write.len().div_ceil(part_bytes) - 1;
    let marks = move |index| (OPENS * u8::from(index == 0)) | (CLOSES * u8::from(index == last));
    write.chunks(part_bytes).enumerate().map(move |(index, part)| (marks(index), part))
}

/// Takes messages from the last to the first, and keeps the writes that are whole.
#[derive(Default)]
pub struct Reader {
    writes: Vec<Vec<u8>>,
    /// Of a write whose end it has seen.
    parts: Option<Vec<Bytes>>,
    /// The marks of all its messages together.
    marks: u8,
}

impl Reader {
    /// Returns the sequence of the message that it needs next, or 0 once it has an image.
    pub fn add(&mut self, message: &Bytes) -> Option<u64> {
        let (&[marks, ref earlier @ ..], part) = message.split_first_chunk::<9>()?;
        self.marks |= marks;
        if marks & CLOSES != 0 {
            self.parts = Some(Vec::new());
        }
        self.parts.iter_mut().for_each(|parts| parts.push(message.slice_ref(part)));
        if let Some(mut parts) = self.parts.take_if(|_| marks & OPENS != 0) {
            parts.reverse();
            self.writes.push(parts.concat());
        }
        let has_image = self.writes.last().is_some_and(|write| write.starts_with(&[0; 8]));
        Some(if has_image { 0 } else { u64::from_le_bytes(*earlier) })
    }

    pub fn finish(self) -> anyhow::Result<Option<Stored>> {
        // The other bits are for later formats.
        ensure!(self.marks & !(OPENS | CLOSES) == 0, "its log needs a later release");
        let mut records = Vec::new();
        for write in self.writes.iter().rev() {
            let (first, more) = decode(write)?;
            ensure!(
                first == records.len() as u64,
                "record {first} follows {} others",
                records.len()
            );
            records.extend(more);
        }
        Ok(Stored::from_records(records))
    }
}

/// Takes messages as they are added. It gives the whole writes from an image on, and after a gap it
/// waits for the next image.
#[derive(Default)]
pub struct Tail {
    /// The sequence of the last message.
    last: u64,
    /// Of a write whose start it has seen.
    parts: Option<Vec<u8>>,
    is_in_step: bool,
}

impl Tail {
    /// Whether it has given every write since an image.
    pub fn is_in_step(&self) -> bool {
        self.is_in_step
    }

    pub fn is_reading_image(&self) -> bool {
        self.parts.as_ref().is_some_and(|write| write.starts_with(&[0; 8]))
    }

    pub fn add(&mut self, sequence: u64, message: &[u8]) -> anyhow::Result<Option<Write>> {
        let (&[marks, ref earlier @ ..], part) =
            message.split_first_chunk::<9>().context("a message is cut short")?;
        ensure!(marks & !(OPENS | CLOSES) == 0, "its log needs a later release");
        if u64::from_le_bytes(*earlier) != std::mem::replace(&mut self.last, sequence) {
            (self.parts, self.is_in_step) = (None, false);
        }
        if marks & OPENS != 0 {
            self.parts = Some(Vec::new());
        }
        self.parts.iter_mut().for_each(|parts| parts.extend_from_slice(part));
        self.is_in_step |= marks & CLOSES != 0 && self.is_reading_image();
        let write = self.parts.take_if(|_| marks & CLOSES != 0).filter(|_| self.is_in_step);
        write.map(|write| decode(&write)).transpose()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn write(first: u64, records: &[&str]) -> Vec<Vec<u8>> {
        let write = encode(first, records.iter().map(|&record| record.into()).collect());
        parts(&write, 5)
            .map(|(marks, part)| [&[marks, 1, 0, 0, 0, 0, 0, 0, 0], part].concat())
            .collect()
    }

    fn read(messages: &[&[Vec<u8>]]) -> anyhow::Result<Vec<String>> {
        let mut reader = Reader::default();
        messages.concat().into_iter().rev().find(|it| reader.add(&it.to_vec().into()) == Some(0));
        let records =
            reader.finish()?.into_iter().flat_map(|it| [it.image].into_iter().chain(it.commands));
        Ok(records.map(|record| String::from_utf8(record).unwrap()).collect())
    }

    #[test]
    fn a_write_that_stops_at_any_part_is_left_out() {
        let (image, torn, next) =
            (write(0, &["image", "a"]), write(0, &["lost"]), write(2, &["b"]));
        for len in 0..torn.len() {
            assert_eq!(
                read(&[&image, &torn[..len], &[vec![0, 1, 0, 0, 0, 0, 0, 0, 0]], &next]).unwrap(),
                ["image", "a", "b"]
            );
        }
    }

    #[test]
    fn a_purge_may_stop_anywhere_before_an_image() {
        let old = [write(0, &["old"]), write(1, &["a"]), write(2, &["b"])].concat();
        for start in 0..old.len() {
            assert_eq!(read(&[&old[start..], &write(0, &["new"])]).unwrap(), ["new"]);
            assert!(read(&[&old[start..], &write(0, &[])]).unwrap().is_empty());
        }
    }

    #[test]
    fn a_tail_skips_torn_writes_and_waits_for_an_image_after_a_gap() {
        let writes = [
            (1, "early"),
            (0, "a"),
            (1, "torn"),
            (1, "b"),
            (2, "holed"),
            (3, "c"),
            (0, "d"),
            (1, "e"),
        ];
        let (mut tail, mut sequence, mut given) = (Tail::default(), 0, String::new());
        for (first, record) in writes {
            for (marks, part) in parts(&encode(first, vec![record.into()]), 5) {
                if record == "torn" && marks == CLOSES {
                    continue;
                }
                sequence += 1;
                if record != "holed" || marks != 0 {
                    let write = tail.add(sequence, &message(marks, sequence - 1, part)).unwrap();
                    given.extend(write.map(|(_, records)| char::from(records[0][0])));
                }
            }
        }
        assert_eq!(given, "abde");
    }

    #[test]
    fn a_gap_is_damage() {
        assert!(read(&[&write(0, &["image"]), &write(2, &["b"])]).is_err());
        assert!(read(&[&write(1, &["a"])]).is_err());
    }

    #[test]
    fn a_mark_of_a_later_release_is_refused() {
        let later = vec![message(4, 1, b"").to_vec()];
        let error = read(&[&write(0, &["image"]), &later]).unwrap_err();
        assert_eq!(error.to_string(), "its log needs a later release");
    }

    #[test]
    fn format_1_stays_readable() {
        let message =
            b"\x03\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x02\0\0\0\0\0\0\0im\x01\0\0\0\0\0\0\0c".to_vec();
        assert_eq!(read(&[&[message]]).unwrap(), ["im", "c"]);
    }
}

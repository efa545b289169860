//! Opening a recording, and finding its records.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::{Context, Result, anyhow, ensure};
use aoi_formats::Notes;
use aoi_formats::past::Record;
use jiff::civil::{DateTime, Time};
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};

use super::record::{FORMAT, HEAD_BYTES, Head, MAGIC, MAX_PART_BYTES};
use super::writer::{Writer, create};
use crate::replay::Sequel;
use crate::state::State;

/// Past this many, gaps are only counted.
pub const MAX_GAP_NOTES: usize = 20;

trait Input: Read + Seek + Send {}

impl<T: Read + Seek + Send> Input for T {}

pub(super) struct Entry {
    pub head: Head,
    /// Where its changes start in the file.
    pub offset: u64,
    /// The index of the last key, which may be this record.
    pub key: usize,
}

/// Clones share the file.
#[derive(Clone)]
pub struct Recording {
    pub name: String,
    pub notes: Notes,
    pub(super) format: u32,
    /// Never empty.
    pub(super) index: Arc<Vec<Entry>>,
    input: Arc<Mutex<dyn Input>>,
}

impl Recording {
    /// `None` if `path` is neither a recording nor an image. An image opens as one record.
    pub fn open(path: &Path) -> Result<Option<Self>> {
        // A pipe must keep its first bytes for the reader of traces.
        if !path.is_file() {
            return Ok(None);
        }
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        let open = || {
            let mut input = BufReader::new(File::open(path)?);
            if input.fill_buf()?.starts_with(MAGIC) {
                return Self::read(&name, input.into_inner()).map(Some);
            }
            let mut image = Vec::new();
            if input.buffer().starts_with(b"{") {
                input.by_ref().take(MAX_PART_BYTES).read_until(b'\n', &mut image)?;
                input.by_ref().take(4).read_to_end(&mut image)?;
            }
            if !image.ends_with(b"\nAOIW") {
                return Ok(None);
            }
            input.take(MAX_PART_BYTES).read_to_end(&mut image)?;
            Self::of_image(&name, image).map(Some)
        };
        open().with_context(|| path.display().to_string())
    }

    fn of_image(name: &str, image: Vec<u8>) -> Result<Self> {
        let tick = State::from_image(&image)?.world.last_tick();
        let mut writer = Writer::new(Vec::new(), u64::MAX)?;
        writer.append(Sequel::NewWorld, &Record { tick, image, ..Record::default() })?;
        Self::read(name, io::Cursor::new(writer.out))
    }

    /// Reads only the heads. It stops at the first record that is cut short or has a damaged one.
    pub fn read(name: &str, mut input: impl Read + Seek + Send + 'static) -> Result<Self> {
        let length = input.seek(SeekFrom::End(0))?;
        input.seek(SeekFrom::Start(MAGIC.len() as u64))?;
        let (mut input, mut format) = (BufReader::with_capacity(1 << 12, input), [0; 4]);
        input.read_exact(&mut format).context("the recording has no whole tick")?;
        let format = u32::from_le_bytes(format);
        ensure!(
            (1..=FORMAT).contains(&format),
            "the recording has format {format}, which needs a later release"
        );

        let (mut index, mut start, mut fault) =
            (Vec::<Entry>::new(), input.stream_position()?, "cut short");
        while start + HEAD_BYTES as u64 <= length {
            let (offset, mut bytes) = (start + HEAD_BYTES as u64, [0; HEAD_BYTES]);
            input.read_exact(&mut bytes)?;
            let Some(head) = Head::decode(&bytes) else {
                fault = "damaged";
                break;
            };
            let size = u64::from(head.changes_bytes) + u64::from(head.state_bytes);
            if offset + size > length {
                break;
            }
            input.seek_relative(size as i64)?;
            let key = index.last().filter(|_| !head.is_key).map_or(index.len(), |last| last.key);
            index.push(Entry { head, offset, key });
            start = offset + size;
        }

        let last = index.last().context("the recording has no whole tick")?.head.tick;
        let input = Arc::new(Mutex::new(input.into_inner()));
        let mut recording = Self {
            name: name.into(),
            notes: Notes::default(),
            format,
            index: Arc::new(index),
            input,
        };
        recording.notes.facts = recording.describe_gaps();
        if start < length {
            recording.notes.warnings.push(format!(
                "the recording is {fault} after tick {last}, so its last {} bytes are not read",
                length - start
            ));
        }
        Ok(recording)
    }

    fn describe_gaps(&self) -> Vec<String> {
        let mut gaps = (0..self.frames()).filter_map(|record| self.gap_before(record));
        let mut notes: Vec<_> = gaps.by_ref().take(MAX_GAP_NOTES).collect();
        notes.extend(
            Some(gaps.count())
                .filter(|&more| more > 0)
                .map(|more| format!("and has {more} more gaps")),
        );
        notes
    }

    pub fn frames(&self) -> usize {
        self.index.len()
    }

    pub fn last_tick(&self) -> u64 {
        self.index[self.frames() - 1].head.tick
    }

    /// What was missed just before a record.
    pub fn gap_before(&self, record: usize) -> Option<String> {
        let (before, head) = (self.index[record.checked_sub(1)?].head, self.index[record].head);
        head.sequel.gap(before.tick, head.tick)
    }

    /// When a record was made; `None` for an image.
    pub fn time(&self, record: usize) -> Option<Timestamp> {
        Timestamp::from_millisecond(self.index.get(record)?.head.millis)
            .ok()
            .filter(|it| !it.is_zero())
    }

    /// The first record at or after a tick, or a time. That is in UTC unless it names its zone, and one such as `-2m`
    /// counts back from the end.
    pub fn find(&self, text: &str) -> Result<usize> {
        let mut heads = self.index.iter().map(|entry| entry.head);
        let found = match text.parse::<u64>() {
            Ok(tick) => heads.position(|head| head.tick >= tick),
            Err(_) => {
                let time = self
                    .parse_time(text)
                    .context("give a tick, a time such as 21:03:05, or one such as -90s")?;
                heads.position(|head| head.millis >= time.as_millisecond())
            }
        };
        found.with_context(|| format!("the recording ends before {text}"))
    }

    /// A time of day is on the recording's first day, or on the next if it has passed by then.
    fn parse_time(&self, text: &str) -> Option<Timestamp> {
        let in_utc = |time: DateTime| Offset::UTC.to_timestamp(time).ok();
        if let Some(ago) = text.strip_prefix('-').and_then(|it| it.parse::<SignedDuration>().ok()) {
            return self.time(self.frames() - 1)?.checked_sub(ago).ok();
        }
        text.parse().ok().or_else(|| in_utc(text.parse().ok()?)).or_else(|| {
            let (start, end) = (self.time(0)?, self.time(self.frames() - 1)?);
            let time = in_utc(
                Offset::UTC.to_datetime(start).date().to_datetime(text.parse::<Time>().ok()?),
            )?;
            let next_day = time.checked_add(SignedDuration::from_hours(24)).ok()?;
            Some(if time < start && next_day <= end { next_day } else { time })
        })
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        let mut input = self.input()?;
        input.rewind()?;
        Ok(io::copy(&mut *input, &mut create(path)?).map(drop)?)
    }

    fn input(&self) -> Result<MutexGuard<'_, dyn Input + 'static>> {
        self.input.lock().map_err(|_| anyhow!("another reader of it failed"))
    }

    pub(super) fn bytes(&self, offset: u64, length: u32) -> Result<Vec<u8>> {
        let mut input = self.input()?;
        let mut bytes = vec![0; length as usize];
        input.seek(SeekFrom::Start(offset))?;
        input.read_exact(&mut bytes)?;
        Ok(bytes)
    }
}

//! The bytes of a message, in which large `data` is shared instead of copied.

use std::io;
use std::ops::Range;

use aoi_formats::Data;

/// Shorter `data` is cheaper to copy than to keep count of.
const LEAST_SHARED_BYTES: usize = 128;

#[derive(Default)]
pub struct Rope {
    own: Vec<u8>,
    /// Each goes in before that byte of `own`.
    shared: Vec<(usize, Data)>,
}

/// A place in a rope.
#[derive(Clone, Copy, Default)]
pub struct Mark {
    own: usize,
    shared: usize,
}

impl Rope {
    pub fn with_capacity(bytes: usize) -> Self {
        Vec::with_capacity(bytes).into()
    }

    #[inline]
    pub fn put(&mut self, bytes: &[u8]) {
        self.own.extend_from_slice(bytes);
    }

    pub fn put_data(&mut self, data: &Data) {
        if data.json().len() < LEAST_SHARED_BYTES {
            self.put(data.json().as_bytes());
        } else {
            self.shared.push((self.own.len(), data.clone()));
        }
    }

    /// Adds a part of another rope.
    #[inline]
    pub fn put_part(&mut self, from: &Self, Range { start, end }: Range<Mark>) {
        for (at, data) in &from.shared[start.shared..end.shared] {
            self.shared.push((self.own.len() + at - start.own, data.clone()));
        }
        self.put(&from.own[start.own..end.own]);
    }

    pub fn append(&mut self, other: &Self) {
        self.put_part(other, Mark::default()..other.end());
    }

    /// Replaces one of the bytes that [`put`](Self::put) added.
    pub fn set(&mut self, index: usize, byte: u8) {
        self.own[index] = byte;
    }

    /// Takes back the last byte that [`put`](Self::put) added.
    pub fn pop(&mut self) {
        self.own.pop();
    }

    /// Without what it shares.
    pub fn bytes_since(&self, mark: Mark) -> &[u8] {
        &self.own[mark.own..]
    }

    pub fn end(&self) -> Mark {
        Mark { own: self.own.len(), shared: self.shared.len() }
    }

    pub fn is_empty(&self) -> bool {
        self.own.is_empty() && self.shared.is_empty()
    }

    pub fn len(&self) -> usize {
        self.own.len() + self.shared().map(|data| data.len()).sum::<usize>()
    }

    /// Gives its bytes away, if it shares none.
    pub(super) fn take_if_plain(&mut self) -> Option<Vec<u8>> {
        self.shared.is_empty().then(|| std::mem::take(&mut self.own))
    }

    /// The rope is these, for the indices from 0 until `None`.
    pub(super) fn segment(&self, index: usize) -> Option<&[u8]> {
        let offset = |index: usize| self.shared.get(index).map(|it| it.0);
        if index % 2 == 1 {
            return Some(self.shared.get(index / 2)?.1.json().as_bytes());
        }
        let start = (index / 2).checked_sub(1).map_or(Some(0), offset)?;
        Some(&self.own[start..offset(index / 2).unwrap_or(self.own.len())])
    }

    pub(super) fn shared(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.shared.iter().map(|(_, data)| data.json().as_bytes())
    }

    /// The memory that it takes besides what it shares.
    pub(super) fn own_bytes(&self) -> usize {
        self.own.capacity() + size_of::<(usize, Data)>() * self.shared.capacity()
    }
}

impl From<Vec<u8>> for Rope {
    fn from(own: Vec<u8>) -> Self {
        Self { own, shared: Vec::new() }
    }
}

impl io::Write for Rope {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.put(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

//! Handing a parcel to a connection in pieces, so that no connection holds a copy of a large one.

use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use parking_lot::Mutex;

use super::{Holder, Parcel, STALL};
use crate::error::{Error, Result};

/// The most of a parcel that goes in one piece.
pub const PIECE_BYTES: usize = 32 << 10;

pub struct Delivery {
    first: Option<Bytes>,
    /// It holds `None` once the reader has been given up on.
    rest: Option<Arc<Mutex<Option<Rest>>>>,
}

struct Rest {
    parcel: Parcel,
    tail: &'static [u8],
    /// The bytes of the parcel that are left, and the segment and the byte with which they start.
    left: usize,
    segment: usize,
    at: usize,
    taken_at: Instant,
}

impl Rest {
    fn take(&mut self, head: &[u8]) -> Bytes {
        let len = self.left.min(PIECE_BYTES);
        let mut piece = Vec::with_capacity(head.len() + len + self.tail.len());
        piece.extend_from_slice(head);
        while let Some(segment) = self.parcel.rope.segment(self.segment) {
            let end = segment.len().min(self.at + head.len() + len - piece.len());
            piece.extend_from_slice(&segment[self.at..end]);
            if end < segment.len() {
                self.at = end;
                break;
            }
            (self.segment, self.at) = (self.segment + 1, 0);
        }
        self.left -= len;
        piece.extend_from_slice(if self.left == 0 { self.tail } else { &[] });
        piece.into()
    }
}

impl Holder for Mutex<Option<Rest>> {
    fn give_up_if_stalled(&self) -> bool {
        self.lock().take_if(|rest| rest.taken_at.elapsed() > STALL).is_some()
    }
}

impl Delivery {
    pub fn new(head: &[u8], mut parcel: Parcel, tail: &'static [u8]) -> Self {
        if head.len() + tail.len() == 0
            && parcel.len() <= PIECE_BYTES
            && let Some(bytes) = parcel.take_if_plain()
        {
            return Self { first: Some(bytes.into()), rest: None };
        }
        let (left, taken_at) = (parcel.len(), Instant::now());
        let mut rest = Rest { parcel, tail, left, segment: 0, at: 0, taken_at };
        let first = Some(rest.take(head));
        if rest.left == 0 {
            return Self { first, rest: None };
        }
        let outbox = rest.parcel.outbox.clone();
        let rest = Arc::new(Mutex::new(Some(rest)));
        outbox.watch(Arc::downgrade(&rest) as _);
        Self { first, rest: Some(rest) }
    }

    pub fn is_done(&self) -> bool {
        self.first.is_none() && self.rest.is_none()
    }
}

impl Iterator for Delivery {
    type Item = Result<Bytes>;

    fn next(&mut self) -> Option<Result<Bytes>> {
        if let Some(first) = self.first.take() {
            return Some(Ok(first));
        }
        let shared = self.rest.take()?;
        let mut rest = shared.lock();
        let Some(rest) = &mut *rest else { return Some(Err(Error::stalled())) };
        let piece = rest.take(&[]);
        rest.taken_at = Instant::now();
        self.rest = (rest.left > 0).then(|| shared.clone());
        Some(Ok(piece))
    }
}

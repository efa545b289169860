//! The end of a frame: a buffer of bytes for each client. Every engine fills it through these calls.

use crate::digest::Digest;
use crate::herd::Xy;

const LEAVE: u8 = 0;
const ENTER: u8 = 1;
const UPDATE: u8 = 2;
/// A leave is the start of a record: its kind and its id.
const LEAVE_BYTES: usize = 9;

/// A kind, an id, and a position as two 24-bit numbers of 1/64 units.
type Record = [u8; 15];

fn encode(kind: u8, id: u64, at: Xy) -> Record {
    let mut record = [kind; 15];
    record[1..9].copy_from_slice(&id.to_le_bytes());
    let [x, y] = at.map(|at| ((at * 64.0) as i32).to_le_bytes());
    record[9..12].copy_from_slice(&x[..3]);
    record[12..].copy_from_slice(&y[..3]);
    record
}

#[derive(Default)]
pub struct Outbox {
    /// By client.
    buffers: Vec<Vec<u8>>,
    /// Each change of this tick, encoded once, under a dense index of the engine's choice.
    changes: Vec<Record>,
}

impl Outbox {
    pub fn new(clients: usize, entities: usize) -> Self {
        Self { buffers: vec![Vec::new(); clients], changes: vec![Record::default(); entities] }
    }

    pub fn clear(&mut self) {
        self.buffers.iter_mut().for_each(Vec::clear);
    }

    #[inline]
    pub fn leave(&mut self, client: u32, id: u64) {
        self.buffers[client as usize].extend(&encode(LEAVE, id, [0.0; 2])[..LEAVE_BYTES]);
    }

    #[inline]
    pub fn enter(&mut self, client: u32, id: u64, at: Xy) {
        self.buffers[client as usize].extend(&encode(ENTER, id, at));
    }

    #[inline]
    pub fn encode_change(&mut self, index: usize, id: u64, at: Xy) {
        self.changes[index] = encode(UPDATE, id, at);
    }

    #[inline]
    pub fn copy_changes(&mut self, client: u32, indices: impl Iterator<Item = usize>) {
        let buffer = &mut self.buffers[client as usize];
        indices.for_each(|index| buffer.extend_from_slice(&self.changes[index]));
    }

    /// Adds every record to `digest`, in a way that ignores their order. This is not timed.
    pub fn audit(&self, digest: &mut Digest) {
        for (client, mut rest) in (0..).zip(self.buffers.iter().map(Vec::as_slice)) {
            while let [kind, ..] = *rest {
                let record;
                (record, rest) =
                    rest.split_at(if kind == LEAVE { LEAVE_BYTES } else { size_of::<Record>() });
                digest.read(
                    client,
                    record.iter().fold(1, |hash: u64, &byte| {
                        hash.wrapping_mul(257).wrapping_add(byte.into())
                    }),
                );
            }
        }
    }
}

//! The writes that wait for a world's lock. Whoever gets it commits them all, with one sync.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::error::Result;
use crate::world::{Receipt, WorldState, Write};

/// More would keep readers waiting, and save little: the sync is by then a small part of the time.
const MAX_GROUP: usize = 64;

/// Tells a write's sender of its outcome.
pub(super) type Answer = Box<dyn FnOnce(&WorldState, Result<Receipt>) + Send>;

type Slot = Mutex<Option<(Write, Answer)>>;

#[derive(Default)]
pub(super) struct WriteQueue(Mutex<VecDeque<Weak<Slot>>>);

/// Owns a write until it is taken, so that a sender who hangs up withdraws it and frees its memory.
pub(super) struct QueuedWrite(Arc<Slot>);

impl QueuedWrite {
    pub fn is_waiting(&self) -> bool {
        self.0.lock().is_some()
    }
}

impl WriteQueue {
    pub fn push(&self, write: Write, answer: Answer) -> QueuedWrite {
        let slot = Arc::new(Mutex::new(Some((write, answer))));
        self.0.lock().push_back(Arc::downgrade(&slot));
        QueuedWrite(slot)
    }

    /// The oldest, in order.
    pub fn take_group(&self) -> (Vec<Write>, Vec<Answer>) {
        let mut queue = self.0.lock();
        let slots = std::iter::from_fn(|| queue.pop_front());
        slots.filter_map(|slot| slot.upgrade()?.lock().take()).take(MAX_GROUP).unzip()
    }
}

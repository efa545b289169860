//! The events that wait for one client.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Instant;

use parking_lot::Mutex;

use crate::error::{Error, Result};
use crate::outbox::{Holder, Outbox, STALL};
use crate::world::{ClientState, Event, Resume};

/// The world's end of it. Dropping this cuts the client off, once it has taken what waits.
pub(super) struct Queue(Arc<Shared>);

/// The client's end.
pub struct Subscription {
    shared: Arc<Shared>,
    /// Where the client is, with all that it has taken.
    resume: Option<Resume>,
}

type Shared = Mutex<Backlog>;

struct Backlog {
    events: VecDeque<Event>,
    bytes: usize,
    /// When the client last took an event, or had none to take.
    taken_at: Instant,
    end: Option<End>,
    /// A socket polls its queue for every message that it reads, so one lock serves for the waker too.
    reader: Waker,
}

#[derive(Clone, Copy, PartialEq)]
enum End {
    CutOff,
    /// What the client holds may be wrong.
    Stale,
    Stalled,
}

impl Holder for Shared {
    fn give_up_if_stalled(&self) -> bool {
        let mut backlog = self.lock();
        let has_stalled = !backlog.events.is_empty() && backlog.taken_at.elapsed() > STALL;
        if has_stalled {
            (backlog.events, backlog.bytes, backlog.end) = (VecDeque::new(), 0, Some(End::Stalled));
        }
        has_stalled
    }
}

impl Queue {
    pub fn new(outbox: &Outbox, resume: Option<Resume>) -> (Self, Subscription) {
        let (taken_at, reader) = (Instant::now(), Waker::noop().clone());
        let backlog = Backlog { events: VecDeque::new(), bytes: 0, taken_at, end: None, reader };
        let shared = Arc::new(Mutex::new(backlog));
        outbox.watch(Arc::downgrade(&shared) as _);
        (Self(shared.clone()), Subscription { shared, resume })
    }

    pub fn send(&self, event: Event) {
        let mut backlog = self.0.lock();
        if backlog.events.is_empty() {
            backlog.taken_at = Instant::now();
        }
        if backlog.end.is_none() {
            backlog.bytes += event.body.len();
            backlog.events.push_back(event);
        }
        backlog.reader.wake_by_ref();
    }

    /// The bytes behind the event that is next. One large event is no sign of a slow client.
    pub fn lag(&self) -> usize {
        let backlog = self.0.lock();
        backlog.bytes - backlog.events.front().map_or(0, |next| next.body.len())
    }

    pub fn is_abandoned(&self) -> bool {
        Arc::strong_count(&self.0) == 1 || self.0.lock().end.is_some()
    }

    /// Has the client start over with a snapshot.
    pub fn void(self) {
        self.0.lock().end.get_or_insert(End::Stale);
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        let mut backlog = self.0.lock();
        backlog.end.get_or_insert(End::CutOff);
        backlog.reader.wake_by_ref();
    }
}

impl Subscription {
    /// `None` after `closed`, or once it has been cut off. It may be cancelled.
    pub async fn next(&mut self) -> Result<Option<Event>> {
        std::future::poll_fn(|context| self.poll_next(context)).await
    }

    fn poll_next(&mut self, context: &Context) -> Poll<Result<Option<Event>>> {
        let mut backlog = self.shared.lock();
        if let Some(event) = backlog.events.pop_front() {
            (backlog.bytes, backlog.taken_at) = (backlog.bytes - event.body.len(), Instant::now());
            let is_whole = event.client == ClientState::Whole;
            self.resume = Some(Resume { cursor: event.cursor, is_whole });
            return Poll::Ready(Ok(Some(event)));
        }
        let Some(end) = backlog.end else {
            backlog.reader.clone_from(context.waker());
            return Poll::Pending;
        };
        match end {
            End::CutOff => {}
            End::Stale => self.resume.iter_mut().for_each(|it| it.is_whole = false),
            End::Stalled => return Poll::Ready(Err(Error::stalled())),
        }
        Poll::Ready(Ok(None))
    }

    pub fn resume(&self) -> Option<Resume> {
        self.resume
    }

    /// Whether it has been cut off for being behind, and has given all that it had.
    pub fn is_drained(&self) -> bool {
        let backlog = self.shared.lock();
        backlog.events.is_empty() && backlog.end == Some(End::CutOff)
    }

    /// How many events are queued.
    pub fn waiting(&self) -> usize {
        self.shared.lock().events.len()
    }
}

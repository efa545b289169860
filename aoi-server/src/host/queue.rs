//! The events that wait for one client.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use super::mailbox::Mailbox;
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

pub(super) struct Bell(Arc<Shared>);

impl Bell {
    pub fn ring(self) {
        self.0.change(|_| ());
    }
}

type Shared = Mailbox<Backlog>;

struct Backlog {
    events: VecDeque<Event>,
    bytes: usize,
    /// When the client last took an event, or had none to take.
    taken_at: Instant,
    end: Option<End>,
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
        self.change(|it| {
            let has_stalled = !it.events.is_empty() && it.taken_at.elapsed() > STALL;
            if has_stalled {
                (it.events, it.bytes, it.end) = (VecDeque::new(), 0, Some(End::Stalled));
            }
            has_stalled
        })
    }
}

impl Queue {
    pub fn new(outbox: &Outbox, resume: Option<Resume>) -> (Self, Subscription) {
        let (events, taken_at) = (VecDeque::new(), Instant::now());
        let shared = Arc::new(Mailbox::new(Backlog { events, bytes: 0, taken_at, end: None }));
        outbox.watch(Arc::downgrade(&shared) as _);
        (Self(shared.clone()), Subscription { shared, resume })
    }

    pub fn send(&self, event: Event) {
        self.post(event).ring();
    }

    /// The client may not notice the event until the bell is rung.
    pub fn post(&self, event: Event) -> Bell {
        self.0.with(|backlog| {
            if backlog.events.is_empty() {
                backlog.taken_at = Instant::now();
            }
            if backlog.end.is_none() {
                backlog.bytes += event.body.len();
                backlog.events.push_back(event);
            }
        });
        Bell(self.0.clone())
    }

    /// The bytes behind the event that is next, since one large event is no sign of a slow client. `None` if
    /// the client has gone, or has been given up on.
    pub fn lag(&self) -> Option<usize> {
        let lag = |it: &Backlog| it.bytes - it.events.front().map_or(0, |next| next.body.len());
        self.0.with(|it| (it.end.is_none() && Arc::strong_count(&self.0) > 1).then(|| lag(it)))
    }

    /// Has the client start over with a snapshot.
    pub fn void(self) {
        self.0.change(|it| _ = it.end.get_or_insert(End::Stale));
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.0.change(|it| _ = it.end.get_or_insert(End::CutOff));
    }
}

impl Subscription {
    /// `None` after `closed`, or once it has been cut off. It may be cancelled.
    pub async fn next(&mut self) -> Result<Option<Event>> {
        let take = |backlog: &mut Backlog| {
            let Some(event) = backlog.events.pop_front() else { return backlog.end.map(Err) };
            backlog.bytes -= event.body.len();
            if !backlog.events.is_empty() {
                backlog.taken_at = Instant::now();
            }
            Some(Ok(event))
        };
        match self.shared.wait(take).await {
            Ok(event) => {
                let is_whole = event.client == ClientState::Whole;
                self.resume = Some(Resume { cursor: event.cursor, is_whole });
                return Ok(Some(event));
            }
            Err(End::CutOff) => {}
            Err(End::Stale) => self.resume.iter_mut().for_each(|it| it.is_whole = false),
            Err(End::Stalled) => return Err(Error::stalled()),
        }
        Ok(None)
    }

    pub fn resume(&self) -> Option<Resume> {
        self.resume
    }

    /// Whether it has been cut off for being behind, and has given all that it had.
    pub fn is_drained(&self) -> bool {
        self.shared.with(|it| it.events.is_empty() && it.end == Some(End::CutOff))
    }

    /// How many events are queued.
    pub fn waiting(&self) -> usize {
        self.shared.with(|it| it.events.len())
    }
}

//! The clients that follow a world's observers.
//!
//! A tick writes each client's event into that client's [queue](super::queue). One that is too far behind,
//! or for whose event the outbox has no room, is cut off instead, so it costs nothing more. When it has
//! drained the queue and there is room, it subscribes anew from where it left off.

use std::sync::Arc;

use aoi_formats::Id;
use parking_lot::Mutex;

use super::queue::{Bell, Queue, Subscription};
use super::shared::Host;
use crate::outbox::{Outbox, PIECE_BYTES};
use crate::world::{Changes, Encoder, Event, Frame, Gateway, Reporter, Resume, Terms, WorldState};

const MAX_LAG_BYTES: usize = 256 << 10;
const MAX_LAG_BYTES_OF_GATEWAY: usize = 32 << 20;

pub(super) struct Streams {
    outbox: Arc<Outbox>,
    all: Mutex<Vec<Stream>>,
}

struct Stream {
    client: Client,
    queue: Queue,
}

enum Client {
    Observer(Box<Reporter>),
    /// Its socket changes it between ticks.
    Gateway(Arc<Mutex<Gateway>>),
}

impl Stream {
    fn is_abandoned(&self) -> bool {
        self.queue.lag().is_none()
    }

    fn most_lag(&self, outbox: &Outbox) -> usize {
        match self.client {
            _ if outbox.is_crowded() => 0,
            Client::Observer(..) => MAX_LAG_BYTES,
            Client::Gateway(_) => MAX_LAG_BYTES_OF_GATEWAY,
        }
    }

    fn for_each_observer(&self, mut visit: impl FnMut(&Id)) {
        match &self.client {
            Client::Observer(reporter) => visit(reporter.follower.observer()),
            Client::Gateway(gateway) => gateway.lock().observers().for_each(visit),
        }
    }
}

impl Streams {
    pub fn new(outbox: Arc<Outbox>) -> Self {
        Self { outbox, all: Mutex::default() }
    }

    pub fn subscribe(
        &self,
        state: &WorldState,
        terms: Terms,
        resume: Option<Resume>,
    ) -> Subscription {
        let (reporter, first) =
            Reporter::start(&mut Encoder::new(state, &self.outbox), terms, resume);
        let (queue, subscription) = Queue::new(&self.outbox, resume);
        first.into_iter().for_each(|event| queue.send(event));
        if reporter.follower.exists(state) {
            self.push(Stream { client: Client::Observer(reporter.into()), queue });
        } else {
            self.send_closed(state, &queue);
        }
        subscription
    }

    fn send_closed(&self, state: &WorldState, queue: &Queue) {
        Event::farewell(&self.outbox, state.cursor(), None)
            .into_iter()
            .for_each(|it| queue.send(it));
    }

    /// Starts with a snapshot for each observer that the gateway has.
    pub fn subscribe_gateway(
        &self,
        state: &WorldState,
        gateway: Arc<Mutex<Gateway>>,
        more: Vec<Id>,
        resume: Option<Resume>,
    ) -> Subscription {
        let (queue, subscription) = Queue::new(&self.outbox, resume);
        let observers = gateway.lock().observers().cloned().chain(more).collect();
        queue.send(gateway.lock().add(&mut Encoder::new(state, &self.outbox), observers, resume));
        self.push(Stream { client: Client::Gateway(gateway), queue });
        subscription
    }

    /// Queues a snapshot for each, after the frames that wait. Returns false if the gateway has been cut off.
    pub fn add_observers(
        &self,
        state: &WorldState,
        gateway: &Arc<Mutex<Gateway>>,
        ids: &[Id],
    ) -> bool {
        let is_its =
            |it: &&Stream| matches!(&it.client, Client::Gateway(own) if Arc::ptr_eq(own, gateway));
        let (streams, mut encoder) = (self.all.lock(), Encoder::new(state, &self.outbox));
        let Some(stream) = streams.iter().rfind(is_its) else { return false };
        stream.queue.send(gateway.lock().add(&mut encoder, ids.iter().cloned().collect(), None));
        true
    }

    fn push(&self, stream: Stream) {
        let mut streams = self.all.lock();
        // A world that never ticks would otherwise keep every client that it ever had.
        if streams.len() == streams.capacity() {
            streams.retain(|stream| !stream.is_abandoned());
        }
        streams.push(stream);
    }

    /// Sends every client its part of the tick.
    pub fn advance(&self, state: &WorldState, frame: &Frame, Host { metrics, outbox, .. }: &Host) {
        let mut streams = self.all.lock();
        if !frame.is_whole() {
            return streams.clear();
        }
        let changes = Changes::new(state, frame, |visit| {
            streams.iter().for_each(|stream| stream.for_each_observer(&mut *visit))
        });
        let (mut encoder, mut lagging, mut missed) = (Encoder::new(state, outbox), 0, 0);
        let mut bells = Vec::with_capacity(streams.len());
        streams.retain_mut(|stream| {
            let Some(lag) = stream.queue.lag() else { return false };
            let lags = lag > stream.most_lag(outbox) || outbox.is_full();
            let (event, lives) = match &mut stream.client {
                _ if lags => (None, true),
                Client::Observer(reporter) => (
                    reporter.advance(&mut encoder, frame, &changes),
                    reporter.follower.has_observer(),
                ),
                Client::Gateway(it) => {
                    (Some(it.lock().advance(&mut encoder, frame, &changes)), true)
                }
            };
            // The last quarter of the outbox is for small events, so that most players play on.
            let is_large = event.as_ref().is_some_and(|it| it.body.len() > PIECE_BYTES);
            if lags
                || is_large && outbox.is_crowded() && matches!(stream.client, Client::Observer(_))
            {
                lagging += 1;
                return false;
            }
            if let Some(event) = event {
                missed += event.missed;
                bells.push(stream.queue.post(event));
            }
            if !lives {
                self.send_closed(state, &stream.queue);
            }
            lives
        });
        // Connections that woke one by one would keep taking the tick's core, and its cache.
        if !bells.is_empty() {
            tokio::spawn(async { bells.into_iter().for_each(Bell::ring) });
        }
        metrics.lagging_readers.inc_by(lagging);
        metrics.dropped_events.inc_by(missed);
    }

    pub fn has_listeners(&self) -> bool {
        self.all.lock().iter().any(|stream| !stream.is_abandoned())
    }

    pub fn close(&self, state: &WorldState) {
        for Stream { client, queue } in self.all.lock().drain(..) {
            if matches!(client, Client::Observer(..)) {
                self.send_closed(state, &queue);
            }
        }
    }

    /// Ends them without `closed`, so that their clients come back for a snapshot.
    pub fn cut_off(&self) {
        self.all.lock().drain(..).for_each(|stream| stream.queue.void());
    }
}

//! The queues between a world's ticks and the clients that follow its observers.
//!
//! A tick writes each client's event into that client's queue. One whose queue is too long is cut
//! off instead, so it costs nothing more; when it has drained the queue, it subscribes anew.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use aoi_formats::Id;
use parking_lot::Mutex;
use tokio::sync::mpsc;

use crate::metrics::Metrics;
use crate::world::{Cursor, Encoder, Event, Follower, Format, Frame, Gateway, Notices, WorldState};

const MAX_QUEUED_BYTES: usize = 256 << 10;
const MAX_QUEUED_BYTES_OF_GATEWAY: usize = 32 << 20;

#[derive(Default)]
pub(super) struct Streams(Mutex<Vec<Stream>>);

struct Stream {
    client: Client,
    queue: Queue,
}

enum Client {
    Observer(Follower, Format),
    /// Its socket changes it between ticks.
    Gateway(Arc<Mutex<Gateway>>),
}

struct Queue {
    events: mpsc::UnboundedSender<Event>,
    bytes: Arc<AtomicUsize>,
}

pub struct Subscription {
    events: mpsc::UnboundedReceiver<Event>,
    bytes: Arc<AtomicUsize>,
}

fn bytes_of(event: &Event) -> usize {
    size_of::<Event>() + event.body.bytes().len()
}

impl Subscription {
    /// `None` after `closed`, or once it has been cut off.
    pub async fn next(&mut self) -> Option<Event> {
        let event = self.events.recv().await?;
        self.bytes.fetch_sub(bytes_of(&event), Relaxed);
        Some(event)
    }

    /// How many events are queued.
    pub fn waiting(&self) -> usize {
        self.events.len()
    }
}

impl Queue {
    fn new() -> (Self, Subscription) {
        let ((sender, events), bytes) = (mpsc::unbounded_channel(), Arc::<AtomicUsize>::default());
        (Self { events: sender, bytes: bytes.clone() }, Subscription { events, bytes })
    }

    fn send(&self, event: Event) {
        self.bytes.fetch_add(bytes_of(&event), Relaxed);
        // A client that has gone is dropped at the next tick.
        let _ = self.events.send(event);
    }
}

impl Stream {
    fn lags(&self) -> bool {
        let limit = match self.client {
            Client::Observer(..) => MAX_QUEUED_BYTES,
            Client::Gateway(_) => MAX_QUEUED_BYTES_OF_GATEWAY,
        };
        self.queue.bytes.load(Relaxed) > limit
    }

    fn observers(&self) -> Vec<Id> {
        match &self.client {
            Client::Observer(follower, _) => vec![follower.observer().clone()],
            Client::Gateway(gateway) => gateway.lock().observers().cloned().collect(),
        }
    }
}

impl Streams {
    pub fn subscribe(
        &self,
        state: &WorldState,
        observer: Id,
        from: Option<Cursor>,
        format: Format,
    ) -> Subscription {
        let exists = state.known(&observer).is_ok();
        let (follower, first) = Follower::start(state, observer, from);
        let ((queue, subscription), mut encoder) = (Queue::new(), Encoder::new(state));
        first.into_iter().for_each(|update| queue.send(encoder.encode(update, format)));
        if exists {
            self.push(Stream { client: Client::Observer(follower, format), queue });
        } else {
            queue.send(encoder.closed());
        }
        subscription
    }

    /// Starts with a snapshot for each observer that the gateway has.
    pub fn subscribe_gateway(
        &self,
        state: &WorldState,
        gateway: Arc<Mutex<Gateway>>,
        more: Vec<Id>,
    ) -> Subscription {
        let (queue, subscription) = Queue::new();
        let observers = gateway.lock().observers().cloned().chain(more).collect();
        queue.send(gateway.lock().add(state, observers));
        self.push(Stream { client: Client::Gateway(gateway), queue });
        subscription
    }

    /// Queues a snapshot for each, after the frames that wait.
    pub fn add_observers(&self, state: &WorldState, gateway: &Arc<Mutex<Gateway>>, ids: Vec<Id>) {
        let event = gateway.lock().add(state, ids.into_iter().collect());
        let is_its =
            |it: &&Stream| matches!(&it.client, Client::Gateway(own) if Arc::ptr_eq(own, gateway));
        // One that has been cut off gets all its snapshots when it subscribes anew.
        if let Some(stream) = self.0.lock().iter().rfind(is_its) {
            stream.queue.send(event);
        }
    }

    fn push(&self, stream: Stream) {
        let mut streams = self.0.lock();
        // A world that never ticks would otherwise keep every client that it ever had.
        if streams.len() == streams.capacity() {
            streams.retain(|stream| !stream.queue.events.is_closed());
        }
        streams.push(stream);
    }

    /// Sends every client its part of the tick.
    pub fn advance(&self, state: &WorldState, frame: &Frame, metrics: &Metrics) {
        let mut streams = self.0.lock();
        streams.retain(|stream| {
            let lags = stream.lags();
            metrics.lagging_readers.inc_by(lags.into());
            !lags && frame.is_whole() && !stream.queue.events.is_closed()
        });
        let observers = streams.iter().flat_map(Stream::observers);
        let notices = Notices::new(state, frame, observers.filter_map(|id| state.names.find(&id)));
        metrics.dropped_events.inc_by(notices.dropped_events);

        let mut encoder = Encoder::new(state);
        streams.retain_mut(|Stream { client, queue }| match client {
            Client::Observer(follower, format) => {
                if let Some(update) = follower.advance(state, frame, &notices) {
                    queue.send(encoder.encode(update, *format));
                }
                if !follower.has_observer() {
                    queue.send(encoder.closed());
                }
                follower.has_observer()
            }
            Client::Gateway(gateway) => {
                queue.send(gateway.lock().advance(state, frame, &notices));
                true
            }
        });
    }

    pub fn has_listeners(&self) -> bool {
        self.0.lock().iter().any(|stream| !stream.queue.events.is_closed())
    }

    pub fn close(&self, state: &WorldState) {
        for Stream { client, queue } in self.0.lock().drain(..) {
            if matches!(client, Client::Observer(..)) {
                queue.send(Encoder::new(state).closed());
            }
        }
    }

    /// Ends them without `closed`, so that their clients come back for more.
    pub fn cut_off(&self) {
        self.0.lock().clear();
    }
}

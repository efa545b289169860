//! The clients that follow a world's observers.
//!
//! A tick writes each client's event into that client's [queue](super::queue). One that is too far behind,
//! or for whose event the outbox has no room, is cut off instead, so it costs nothing more. When it has
//! drained the queue and there is room, it subscribes anew from where it left off.

use std::sync::Arc;

use aoi_formats::Id;
use parking_lot::Mutex;

use super::queue::{Queue, Subscription};
use super::shared::Host;
use crate::outbox::{Outbox, PIECE_BYTES};
use crate::world::{Changes, Encoder, Follower, Format, Frame, Gateway, Life, Resume, WorldState};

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
    Observer(Box<Follower>, Format),
    /// Its socket changes it between ticks.
    Gateway(Arc<Mutex<Gateway>>),
}

impl Stream {
    fn lags(&self, outbox: &Outbox) -> bool {
        let limit = match self.client {
            _ if outbox.is_crowded() => 0,
            Client::Observer(..) => MAX_LAG_BYTES,
            Client::Gateway(_) => MAX_LAG_BYTES_OF_GATEWAY,
        };
        self.queue.lag() > limit || outbox.is_full()
    }

    fn observers(&self) -> Vec<Id> {
        match &self.client {
            Client::Observer(follower, _) => vec![follower.observer().clone()],
            Client::Gateway(gateway) => gateway.lock().observers().cloned().collect(),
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
        (observer, life): (Id, Option<Life>),
        resume: Option<Resume>,
        format: Format,
    ) -> Subscription {
        let (follower, first) = Follower::start(state, observer, life, resume);
        let (queue, subscription) = Queue::new(&self.outbox, resume);
        let mut encoder = Encoder::new(state, &self.outbox);
        first.iter().for_each(|update| queue.send(encoder.encode(update, format)));
        if follower.exists(state) {
            self.push(Stream { client: Client::Observer(follower.into(), format), queue });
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
            streams.retain(|stream| !stream.queue.is_abandoned());
        }
        streams.push(stream);
    }

    /// Sends every client its part of the tick.
    pub fn advance(&self, state: &WorldState, frame: &Frame, Host { metrics, outbox, .. }: &Host) {
        let mut streams = self.all.lock();
        streams.retain(|stream| frame.is_whole() && !stream.queue.is_abandoned());
        let observers = streams.iter().flat_map(Stream::observers);
        let changes = Changes::new(state, frame, observers.filter_map(|id| state.names.find(&id)));

        let (mut encoder, mut lagging, mut missed) = (Encoder::new(state, outbox), 0, 0);
        streams.retain_mut(|stream| {
            let lags = stream.lags(outbox);
            match &mut stream.client {
                _ if lags => {}
                Client::Observer(follower, format) => {
                    let update = follower.advance(state, frame, &changes);
                    let event = update.as_ref().map(|it| encoder.encode(it, *format));
                    // The last quarter of the outbox is for small events, so that most players play on.
                    if !(outbox.is_crowded() && event.iter().any(|it| it.body.len() > PIECE_BYTES))
                    {
                        missed += update.map_or(0, |it| it.missed_events());
                        let closed = (!follower.has_observer()).then(|| encoder.closed());
                        event.into_iter().chain(closed).for_each(|it| stream.queue.send(it));
                        return follower.has_observer();
                    }
                }
                Client::Gateway(gateway) => {
                    let (event, dropped) = gateway.lock().advance(&mut encoder, frame, &changes);
                    stream.queue.send(event);
                    missed += dropped;
                    return true;
                }
            }
            lagging += 1;
            false
        });
        metrics.lagging_readers.inc_by(lagging);
        metrics.dropped_events.inc_by(missed);
    }

    pub fn has_listeners(&self) -> bool {
        self.all.lock().iter().any(|stream| !stream.queue.is_abandoned())
    }

    pub fn close(&self, state: &WorldState) {
        for Stream { client, queue } in self.all.lock().drain(..) {
            if matches!(client, Client::Observer(..)) {
                queue.send(Encoder::new(state, &self.outbox).closed());
            }
        }
    }

    /// Ends them without `closed`, so that their clients come back for a snapshot.
    pub fn cut_off(&self) {
        self.all.lock().drain(..).for_each(|stream| stream.queue.void());
    }
}

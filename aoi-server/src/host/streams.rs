//! The queues between a world's ticks and the clients that follow its observers.
//!
//! A tick writes each client's event into that client's queue. One whose queue is too long is cut
//! off instead, so it costs nothing more; when it has drained the queue, it subscribes anew.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use aoi_formats::Id;
use parking_lot::Mutex;
use tokio::sync::mpsc;

use crate::world::{Cursor, Event, Follower, Frame, WorldState};

const MAX_QUEUED_BYTES: usize = 256 << 10;

#[derive(Default)]
pub(super) struct Streams(Mutex<Vec<Stream>>);

struct Stream {
    follower: Follower,
    events: mpsc::UnboundedSender<Event>,
    queued_bytes: Arc<AtomicUsize>,
}

pub struct Subscription {
    events: mpsc::UnboundedReceiver<Event>,
    queued_bytes: Arc<AtomicUsize>,
}

fn bytes_of(event: &Event) -> usize {
    size_of::<Event>() + event.json.len()
}

impl Subscription {
    /// `None` after `closed`, or once it has been cut off.
    pub async fn next(&mut self) -> Option<Event> {
        let event = self.events.recv().await?;
        self.queued_bytes.fetch_sub(bytes_of(&event), Relaxed);
        Some(event)
    }
}

impl Stream {
    fn send(&self, event: Event) {
        self.queued_bytes.fetch_add(bytes_of(&event), Relaxed);
        // A client that has gone is dropped at the next tick.
        let _ = self.events.send(event);
    }

    fn close(&self, state: &WorldState) {
        self.send(self.follower.close(state));
    }

    /// Returns whether the stream goes on.
    fn advance(&mut self, state: &WorldState, frame: &Frame) -> bool {
        if let Some(event) = self.follower.advance(state, frame) {
            self.send(event);
        }
        if !self.follower.has_observer() {
            self.close(state);
        }
        self.follower.has_observer()
    }
}

impl Streams {
    pub fn subscribe(
        &self,
        state: &WorldState,
        observer: Id,
        from: Option<Cursor>,
    ) -> Subscription {
        let exists = state.known(&observer).is_ok();
        let (follower, first) = Follower::start(state, observer, from);
        let (sender, events) = mpsc::unbounded_channel();
        let queued_bytes = Arc::<AtomicUsize>::default();
        let stream = Stream { follower, events: sender, queued_bytes: queued_bytes.clone() };
        first.into_iter().for_each(|event| stream.send(event));
        if exists {
            let mut streams = self.0.lock();
            // A world that never ticks would otherwise keep every client that it ever had.
            if streams.len() == streams.capacity() {
                streams.retain(|stream| !stream.events.is_closed());
            }
            streams.push(stream);
        } else {
            stream.close(state);
        }
        Subscription { events, queued_bytes }
    }

    /// Sends every client its part of the tick. Returns how many were cut off for lagging.
    pub fn advance(&self, state: &WorldState, frame: &Frame) -> u64 {
        let mut lagging = 0;
        self.0.lock().retain_mut(|stream| {
            let lags = stream.queued_bytes.load(Relaxed) > MAX_QUEUED_BYTES;
            lagging += u64::from(lags);
            !lags && frame.is_whole() && !stream.events.is_closed() && stream.advance(state, frame)
        });
        lagging
    }

    pub fn close(&self, state: &WorldState) {
        self.0.lock().drain(..).for_each(|stream| stream.close(state));
    }

    /// Ends them without `closed`, so that their clients come back for more.
    pub fn cut_off(&self) {
        self.0.lock().clear();
    }
}

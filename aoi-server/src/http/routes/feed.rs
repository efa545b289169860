//! What a world's socket sends for each tick: diffs, or a gateway's frames.

use std::collections::BTreeSet;
use std::sync::Arc;

use aoi_formats::Id;
use tokio::sync::watch;

use super::messages::{Outgoing, Roll};
use super::sight::{VisibleSet, visible_sets};
use super::websocket::Socket;
use crate::error::{Error, Result};
use crate::host::{GatewayFeed, HostedWorld, Phase, Status, check_observer_count};
use crate::http::reply::encode_events;
use crate::outbox::{Outbox, Parcel};
use crate::world::{Cursor, Event, Format, Frame, WorldState};

pub enum Feed {
    Diffs(Diffs),
    Frames(GatewayFeed),
}

/// It keeps no queue: it reads the world's history from where it left off, and starts over with a
/// snapshot if that is forgotten.
pub struct Diffs {
    pub world: Arc<HostedWorld>,
    pub status: watch::Receiver<Status>,
    pub format: Format,
    /// Ascending. `None` is all.
    pub observers: Option<Arc<[Id]>>,
    /// The last tick sent.
    pub cursor: Option<Cursor>,
}

impl Feed {
    /// Waits for something to [`send`](Self::send). It may be cancelled.
    pub async fn wait(&mut self) -> Result<Option<Event>> {
        match self {
            Self::Diffs(Diffs { status, cursor, .. }) => {
                let is_news = |now: &Status| {
                    cursor.is_none_or(|sent| now.tick > sent.tick) || now.phase != Phase::Serving
                };
                drop(status.wait_for(is_news).await);
                Ok(None)
            }
            Self::Frames(frames) => frames.next().await,
        }
    }

    pub async fn send(&mut self, news: Option<Event>, socket: &mut Socket) -> Result<()> {
        match (self, news) {
            (_, Some(frame)) => socket.send_event(frame, "").await,
            (Self::Diffs(diffs), None) => diffs.catch_up(socket).await,
            (Self::Frames(frames), None) => frames.restart().await,
        }
    }

    /// Sends all up to the last tick.
    pub async fn flush(&mut self, socket: &mut Socket) -> Result<()> {
        match self {
            Self::Diffs(diffs) => diffs.catch_up(socket).await,
            Self::Frames(frames) => {
                // One that only writes must not wait for its restart until it falls silent.
                if frames.is_cut_off() {
                    frames.restart().await?;
                }
                for _ in 0..frames.waiting() {
                    let frame = frames.next().await?.expect("it was waiting");
                    socket.send_event(frame, "").await?;
                }
                Ok(())
            }
        }
    }

    /// Drops some observers, and then adds others.
    pub async fn observe(
        &mut self,
        drop: Vec<Id>,
        add: Vec<Id>,
        socket: &mut Socket,
    ) -> Result<()> {
        match self {
            Self::Diffs(diffs) => diffs.observe(drop, add, socket).await,
            Self::Frames(frames) => frames.observe(drop, add).await,
        }
    }
}

/// The sets of `chosen`, or of all observers, unless they hold more than `limit` ids.
fn sets_of(state: &WorldState, chosen: Option<&[Id]>, limit: usize) -> Option<Vec<VisibleSet>> {
    let mut observers: Vec<_> = match chosen {
        Some(ids) => {
            ids.iter().filter_map(|id| Some((id.clone(), state.known(id).ok()?))).collect()
        }
        None => state.observers().map(|number| (state.names.id(number), number)).collect(),
    };
    observers.sort_unstable();
    let sets = visible_sets(state, observers, limit, WorldState::sort_by_depth);
    (sets.iter().map(|set| set.ids.len()).sum::<usize>() <= limit).then_some(sets)
}

impl Diffs {
    /// Sends the ticks that the reader lacks, or else a snapshot.
    async fn catch_up(&mut self, socket: &mut Socket) -> Result<()> {
        let cursor = self.cursor;
        let missed = move |state: &WorldState| Ok(cursor.and_then(|it| state.frames_after(it)));
        match self.world.read(missed).await? {
            Some(frames) => self.send_frames(frames, socket).await,
            None => {
                self.world.host.metrics.lagging_readers.inc_by(cursor.is_some().into());
                self.start_over(socket).await
            }
        }
    }

    async fn send_frames(&mut self, frames: Vec<Arc<Frame>>, socket: &mut Socket) -> Result<()> {
        for frame in frames {
            let (tick, observers, format) = (frame.tick, self.observers.clone(), self.format);
            let size = frame.size();
            let encode =
                move |to: &_| Outgoing::Diffs(frame.reply(observers.as_deref())).encode(format, to);
            self.send(size, encode, socket).await?;
            self.cursor = Some(Cursor { tick, epoch: None });
        }
        Ok(())
    }

    async fn start_over(&mut self, socket: &mut Socket) -> Result<()> {
        let (chosen, format) = (self.observers.clone(), self.format);
        let limit = self.world.host.limits.max_tick_events;
        let (outbox, cursor) = (self.world.host.outbox.clone(), self.cursor);
        let take = move |state: &WorldState| {
            let (tick, epoch) = (state.core.last_tick(), state.epoch());
            let missed = cursor.filter(|&it| state.may_have_inputs_after(it)).map(drop);
            let players = Roll { connected: state.connected(), missed };
            let message = match sets_of(state, chosen.as_deref(), limit) {
                Some(visible) => Outgoing::Snapshot { tick, epoch, visible, players },
                None => Outgoing::Resync { tick, players },
            };
            Ok((tick, message.encode(format, &outbox)?))
        };
        let (tick, (format, parcel)) = self.world.scan(take).await?;
        self.cursor = Some(Cursor { tick, epoch: None });
        socket.send(format, &[], parcel).await
    }

    async fn send(
        &self,
        events: usize,
        encode: impl FnOnce(&Arc<Outbox>) -> Result<(Format, Parcel)> + Send + 'static,
        socket: &mut Socket,
    ) -> Result<()> {
        let (outbox, to) = (&self.world.host.outbox, self.world.host.outbox.clone());
        let (format, parcel) = encode_events(outbox, events, move || encode(&to)).await?;
        socket.send(format, &[], parcel).await
    }

    async fn observe(&mut self, drop: Vec<Id>, add: Vec<Id>, socket: &mut Socket) -> Result<()> {
        let Some(chosen) = &self.observers else {
            return Err(Error::conflict(
                "this socket has all observers; open it with `?observers=`",
            ));
        };
        let mut next = BTreeSet::from_iter(chosen.iter().cloned());
        drop.iter().for_each(|id| _ = next.remove(id));
        let add = Vec::from_iter(BTreeSet::from_iter(add));
        next.extend(add.iter().cloned());
        check_observer_count(next.len())?;

        // The newcomers' sets are of the last tick, so the others are brought up to it first.
        let (cursor, limit) = (self.cursor, self.world.host.limits.max_tick_events);
        let adds_any = !add.is_empty();
        let take = move |state: &WorldState| {
            let missed = cursor.and_then(|cursor| state.frames_after(cursor));
            Ok((state.core.last_tick(), missed.zip(sets_of(state, Some(&add), limit))))
        };
        let (tick, found) = self.world.scan(take).await?;
        let next = Some(next.into_iter().collect());
        let Some((missed, visible)) = found else {
            self.observers = next;
            return self.start_over(socket).await;
        };
        self.send_frames(missed, socket).await?;
        self.observers = next;
        if adds_any {
            let encode = move |to: &_| Outgoing::Added { tick, visible }.encode(Format::Json, to);
            self.send(usize::MAX, encode, socket).await?;
        }
        Ok(())
    }
}

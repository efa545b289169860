//! One observer's server-sent events.
//!
//! A tick writes each reader's event into that reader's queue. One whose queue is too long is cut
//! off instead, so it costs nothing more; when it has drained the queue, it subscribes anew.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use aoi_core::{DecidingRule, Seen};
use aoi_formats::Id;
use axum::body::Bytes;
use serde::Serialize;
use serde_with::skip_serializing_none;
use tokio::sync::mpsc;

use super::{Frame, Room};
use crate::app::lock;

const MAX_QUEUED_BYTES: usize = 256 << 10;

/// An entity as of a tick. `tag`, `z` and `facing` are left out when they are 0.
#[skip_serializing_none]
#[derive(Clone, PartialEq, Serialize, utoipa::ToSchema)]
pub struct Entry {
    pub id: Id,
    x: f32,
    y: f32,
    tag: Option<u32>,
    z: Option<f32>,
    facing: Option<f32>,
    /// From the point of a `nearest` query.
    distance: Option<f32>,
}

impl Entry {
    pub fn at_distance(self, distance: f32) -> Self {
        Self { distance: Some(distance), ..self }
    }
}

#[derive(Serialize)]
struct Snapshot {
    tick: u64,
    entities: Vec<Entry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    observer: Option<Entry>,
}

#[derive(Serialize)]
struct Update<'a> {
    tick: u64,
    leave: &'a [Id],
    gone: &'a [Id],
    enter: Vec<Entry>,
    moved: Vec<Entry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    observer: Option<Entry>,
}

/// Where a reader left off.
#[derive(Clone, Copy)]
pub struct Cursor {
    pub tick: u64,
    /// Of the world that it was reading, if known.
    pub epoch: Option<u32>,
}

impl Cursor {
    /// Reads an event's id, or a bare tick.
    pub fn parse(text: &str) -> Option<Self> {
        match text.split_once('@') {
            Some((tick, epoch)) => {
                Some(Self { tick: tick.parse().ok()?, epoch: Some(epoch.parse().ok()?) })
            }
            None => Some(Self { tick: text.parse().ok()?, epoch: None }),
        }
    }
}

pub(super) struct Feed {
    observer: Id,
    /// Where the reader believes its observer to be.
    told: Option<Entry>,
    events: mpsc::UnboundedSender<Bytes>,
    backlog: Arc<AtomicUsize>,
}

pub struct Subscription {
    events: mpsc::UnboundedReceiver<Bytes>,
    backlog: Arc<AtomicUsize>,
}

impl Subscription {
    /// `None` once it has been cut off. An empty event follows `closed`.
    pub async fn next(&mut self) -> Option<Bytes> {
        self.events.recv().await.inspect(|event| _ = self.backlog.fetch_sub(event.len(), Relaxed))
    }
}

impl Feed {
    fn send(&self, room: &Room, name: &str, data: &impl Serialize) {
        let mut event =
            format!("event: {name}\nid: {}@{}\ndata: ", room.world.last_tick(), room.epoch())
                .into_bytes();
        serde_json::to_writer(&mut event, data).expect("events are plain data");
        event.extend_from_slice(b"\n\n");
        self.backlog.fetch_add(event.len(), Relaxed);
        // A reader that has gone is dropped at the next tick.
        let _ = self.events.send(event.into_boxed_slice().into());
    }

    fn close(&self, room: &Room) {
        self.send(room, "closed", &BTreeMap::from([("tick", room.world.last_tick())]));
        let _ = self.events.send(Bytes::new());
    }
}

impl Room {
    pub fn entry(&self, seen: Seen) -> Entry {
        let [z, facing] = [seen.z, seen.facing].map(|value| (value != 0.0).then_some(value));
        let (x, y, tag) = (seen.position.x, seen.position.y, (seen.tag != 0).then_some(seen.tag));
        Entry { id: self.names.id(seen.id), x, y, tag, z, facing, distance: None }
    }

    /// What `for_each` visits, sorted by id.
    pub fn entries(&self, for_each: impl FnOnce(&mut dyn FnMut(Seen))) -> Vec<Entry> {
        let mut entries = Vec::new();
        for_each(&mut |seen| entries.push(self.entry(seen)));
        entries.sort_unstable_by(|a, b| a.id.cmp(&b.id));
        entries
    }

    fn entry_of(&self, id: &Id) -> Option<Entry> {
        Some(self.entry(self.world.seen(self.names.find(id)?)?))
    }

    /// The frames after `cursor`, if it is of this world and all are kept.
    pub fn frames_after(&self, cursor: Cursor) -> Option<Vec<Arc<Frame>>> {
        self.history
            .after(cursor.tick, self.world.last_tick())
            .filter(|_| cursor.epoch.is_none_or(|epoch| epoch == self.epoch()))
    }

    /// Starts with a snapshot, or with one diff for all since `cursor` if that is still known.
    pub fn subscribe(&self, observer: Id, cursor: Option<Cursor>) -> Subscription {
        let ((sender, events), backlog) =
            (mpsc::unbounded_channel(), Arc::<AtomicUsize>::default());
        let feed = Feed {
            told: self.entry_of(&observer),
            observer,
            events: sender,
            backlog: backlog.clone(),
        };
        let (tick, number) = (self.world.last_tick(), self.known(&feed.observer).ok());
        let entities = self.entries(|visit| {
            number.into_iter().for_each(|id| self.world.for_each_visible(id, &mut *visit))
        });
        match cursor.and_then(|cursor| self.frames_after(cursor)) {
            Some(frames) if frames.is_empty() => {}
            Some(frames) => self.catch_up(&feed, &frames, entities),
            None => feed.send(
                self,
                "snapshot",
                &Snapshot { tick, entities, observer: feed.told.clone() },
            ),
        }
        match number {
            Some(_) => {
                let mut feeds = lock(&self.feeds);
                // A world that never ticks would otherwise keep every reader that it ever had.
                if feeds.len() == feeds.capacity() {
                    feeds.retain(|feed| !feed.events.is_closed());
                }
                feeds.push(feed);
            }
            None => feed.close(self),
        }
        Subscription { events, backlog }
    }

    /// Sends the net effect of `frames`. Moves are not kept, so all who stayed count as moved.
    fn catch_up(&self, feed: &Feed, frames: &[Arc<Frame>], visible: Vec<Entry>) {
        let (mut left, mut entered) = (BTreeMap::new(), BTreeSet::new());
        for diff in frames.iter().filter_map(|frame| frame.diff(&feed.observer)) {
            for id in diff.leave {
                if !entered.remove(id) {
                    left.insert(id, false);
                }
            }
            diff.gone.iter().for_each(|id| _ = left.entry(id).and_modify(|gone| *gone = true));
            entered.extend(diff.enter);
        }
        let leave: Vec<_> = left.keys().map(|&id| id.clone()).collect();
        let gone: Vec<_> = leave.iter().filter(|&id| left[id]).cloned().collect();
        let (enter, mut moved): (Vec<_>, Vec<_>) =
            visible.into_iter().partition(|entry| entered.contains(&entry.id));
        moved.retain(|entry| {
            let pair = self.names.find(&feed.observer).zip(self.names.find(&entry.id));
            pair.and_then(|(id, target)| self.world.explain(id, target).ok())
                .is_some_and(|why| why.rule != DecidingRule::Lingering)
        });
        feed.send(
            self,
            "diff",
            &Update {
                tick: self.world.last_tick(),
                leave: &leave,
                gone: &gone,
                enter,
                moved,
                observer: feed.told.clone(),
            },
        );
    }

    /// Sends every reader its part of the tick. Returns how many were cut off for lagging.
    pub(super) fn feed_all(&self, frame: &Frame) -> u64 {
        let mut lagging = 0;
        lock(&self.feeds).retain_mut(|feed| {
            let lags = feed.backlog.load(Relaxed) > MAX_QUEUED_BYTES;
            lagging += u64::from(lags);
            !lags && frame.is_whole() && !feed.events.is_closed() && self.feed_one(feed, frame)
        });
        lagging
    }

    /// Returns whether the feed goes on.
    fn feed_one(&self, feed: &mut Feed, frame: &Frame) -> bool {
        let [leave, gone, entered] = frame
            .diff(&feed.observer)
            .map_or([&[][..]; 3], |diff| [diff.leave, diff.gone, diff.enter]);
        let number = self.names.find(&feed.observer);
        let mut moved = self.entries(|visit| {
            number.into_iter().for_each(|id| self.world.for_each_due(id, &mut *visit))
        });
        moved.retain(|entry| entered.binary_search(&entry.id).is_err());
        let observer = self.entry_of(&feed.observer);
        if leave.len() + entered.len() + moved.len() > 0
            || (observer.is_some() && observer != feed.told)
        {
            let enter = entered.iter().filter_map(|id| self.entry_of(id)).collect();
            feed.send(
                self,
                "diff",
                &Update { tick: frame.tick, leave, gone, enter, moved, observer: observer.clone() },
            );
        }
        feed.told = observer;
        if feed.told.is_none() {
            feed.close(self);
        }
        feed.told.is_some()
    }

    pub(super) fn close_feeds(&self) {
        lock(&self.feeds).drain(..).for_each(|feed| feed.close(self));
    }
}

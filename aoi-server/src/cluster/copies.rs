//! This node's copies of other nodes' worlds, from which it serves streams and players' sockets.
//!
//! A copy reads its world's log and applies the same commands, so it costs the owner nothing.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::feed::Feed;
use super::lease::Lease;
use super::log_format::Tail;
use super::nats::Nats;
use crate::error::{Error, Result};
use crate::host::{Host, HostedWorld, blocking};
use crate::store::{Log, Stored};
use crate::world::WorldState;

/// How long a copy may take to catch up, before the client is relayed to the owner instead.
const CATCH_UP_TIME: Duration = Duration::from_secs(5);
/// How long a copy that nobody listens to is kept.
const IDLE_TIME: Duration = Duration::from_secs(3);
const CHECK_PERIOD: Duration = Duration::from_millis(400);

/// The world, and the sequence of the last message that it has had.
type Progress = Option<(Arc<HostedWorld>, u64)>;

#[derive(Default)]
pub struct Copies(Mutex<HashMap<String, Arc<WorldCopy>>>);

pub struct WorldCopy {
    name: String,
    progress: watch::Receiver<Progress>,
    /// When the log's end was last asked for, and the answer.
    end: tokio::sync::Mutex<Option<(Instant, u64)>>,
    used: Mutex<Instant>,
}

/// A copy writes nothing, and counts as current while its node has its lease.
struct ReadOnly(Arc<Lease>);

impl Log for ReadOnly {
    fn write(&self, _: u64, _: Vec<Vec<u8>>) -> Result<()> {
        Err(Error::moved())
    }

    fn is_current(&self) -> bool {
        self.0.holds()
    }

    fn generation(&self) -> u32 {
        self.0.generation
    }
}

impl Copies {
    /// If it is new, `start` must have it [`follow`](WorldCopy::follow) its log.
    pub fn get(
        &self,
        name: &str,
        start: impl FnOnce(Arc<WorldCopy>, watch::Sender<Progress>),
    ) -> Arc<WorldCopy> {
        let make = || {
            let (sender, progress) = watch::channel(None);
            let (end, used) = (Default::default(), Instant::now().into());
            let copy = Arc::new(WorldCopy { name: name.into(), progress, end, used });
            start(copy.clone(), sender);
            copy
        };
        let copy = self.0.lock().entry(name.into()).or_insert_with(make).clone();
        *copy.used.lock() = Instant::now();
        copy
    }

    /// The copy of that world, if it is loaded.
    pub fn world(&self, name: &str) -> Option<Arc<HostedWorld>> {
        Some(self.0.lock().get(name)?.progress.borrow().as_ref()?.0.clone())
    }

    pub fn remove(&self, copy: &WorldCopy) {
        self.0.lock().remove(&copy.name);
    }
}

impl WorldCopy {
    /// The world, once it has every write that was acknowledged before the call.
    pub async fn fresh(&self, nats: &Nats) -> Option<Arc<HostedWorld>> {
        let end = self.end_of_log(nats).await?;
        let reached = timeout(CATCH_UP_TIME, self.reach(end)).await.ok()?;
        *self.used.lock() = Instant::now();
        reached.filter(|world| world.is_current())
    }

    /// The world, once it has had the message `sequence`. `None` if the copy has ended.
    pub async fn reach(&self, sequence: u64) -> Option<Arc<HostedWorld>> {
        let mut progress = self.progress.clone();
        let reached = progress.wait_for(|it| it.as_ref().is_some_and(|it| it.1 >= sequence)).await;
        Some(reached.ok()?.as_ref()?.0.clone())
    }

    /// Clients that come together share one question.
    async fn end_of_log(&self, nats: &Nats) -> Option<u64> {
        let (asked, mut end) = (Instant::now(), self.end.lock().await);
        if end.is_none_or(|(began, _)| began <= asked) {
            let began = Instant::now();
            *end = Some((began, nats.last(&nats.logs, &self.name).await.ok()??.sequence));
        }
        end.map(|(_, sequence)| sequence)
    }

    /// Returns once nobody has used it for a while, or its world has ended.
    pub async fn idle(&self) {
        while self.used.lock().elapsed() < IDLE_TIME + CHECK_PERIOD {
            sleep(CHECK_PERIOD).await;
            match self.progress.borrow().as_ref() {
                Some((world, _)) if !world.is_current() => return,
                Some((world, _)) if !world.has_listeners() => {}
                _ => *self.used.lock() = Instant::now(),
            }
        }
    }

    /// Applies the log's writes as they come. It returns only if the copy cannot go on.
    pub async fn follow(
        &self,
        nats: &Nats,
        lease: Arc<Lease>,
        host: &Arc<Host>,
        progress: &watch::Sender<Progress>,
    ) -> Result<()> {
        let mut feed = Feed::open(nats, &self.name, 0).await?;
        let (mut tail, mut world) = (Tail::default(), None::<Arc<HostedWorld>>);
        let mut in_step_at = Instant::now();
        loop {
            if let Some((sequence, message)) = feed.next().await {
                match (tail.add(sequence, &message).map_err(Error::internal)?, &world) {
                    (Some((first, records)), Some(world)) => world.follow(first, records).await?,
                    (Some((_, records)), None) => world = self.load(records, &lease, host).await?,
                    (None, _) => {}
                }
                if tail.is_in_step() {
                    progress.send_replace(world.clone().map(|world| (world, sequence)));
                }
                // A large image comes in many parts.
                if tail.is_in_step() || tail.is_reading_image() {
                    in_step_at = Instant::now();
                }
            }
            // Only a purge makes a gap, and an image comes right after that.
            if (world.is_none() || !tail.is_in_step()) && in_step_at.elapsed() >= CATCH_UP_TIME {
                return Err(Error::moved());
            }
        }
    }

    async fn load(
        &self,
        records: Vec<Vec<u8>>,
        lease: &Arc<Lease>,
        host: &Arc<Host>,
    ) -> Result<Option<Arc<HostedWorld>>> {
        let Some(stored) = Stored::from_records(records) else { return Ok(None) };
        let (name, log, host) =
            (self.name.clone(), Arc::new(ReadOnly(lease.clone())), host.clone());
        blocking(move || {
            let state = WorldState::load(&name, stored, &host.limits).map_err(Error::internal)?;
            Ok(Some(HostedWorld::copy(state.stored_in(Some(log)), host)))
        })
        .await
    }
}

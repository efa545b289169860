//! One world as async code reaches it: behind a lock, with its work kept off the runtime.

use std::sync::Arc;
use std::time::Instant;

use aoi_formats::{Id, IdKind};
use tokio::sync::{OwnedRwLockReadGuard, OwnedRwLockWriteGuard, RwLock, oneshot, watch};

use super::housekeeping::Freed;
use super::queue::Subscription;
use super::sessions::{Notice, Sessions};
use super::shared::{Host, blocking};
use super::status::{Phase, Status};
use super::streams::Streams;
use super::write_queue::{Answer, WriteQueue};
use crate::error::{Error, Result};
use crate::store::Log;
use crate::world::{Inbox, Receipt, Resume, Terms, WorldState, Write};

/// In a world of up to this many entities, a query about one is too quick to be worth a thread.
const SMALL_WORLD: usize = 20_000;

pub struct HostedWorld {
    pub name: String,
    pub ids: IdKind,
    pub epoch: u32,
    pub host: Arc<Host>,
    pub(super) state: Arc<RwLock<WorldState>>,
    /// It changes only under the write lock of `state`.
    pub(super) status: watch::Sender<Status>,
    log: Option<Arc<dyn Log>>,
    writes: WriteQueue,
    pub inbox: Arc<Inbox>,
    pub(super) streams: Streams,
    pub sessions: Arc<Sessions>,
    /// Why its last tick could not be stored, until the store works again.
    pub(super) frozen: watch::Sender<Option<Error>>,
    on_end: Box<dyn Fn(&str) + Send + Sync>,
    _freed: Freed,
}

impl HostedWorld {
    /// Starts the world's clock. `on_end` gets its name when it is deleted or evicted.
    pub fn spawn(
        state: WorldState,
        host: Arc<Host>,
        on_end: impl Fn(&str) + Send + Sync + 'static,
    ) -> Arc<Self> {
        state.keep_past(&host.past_memory);
        let world = Self::new(state, host, on_end);
        let Host { tasks, shutdown, .. } = &*world.host;
        tasks.spawn(shutdown.clone().run_until_cancelled_owned(world.clone().run_clock()));
        world
    }

    pub(super) fn new(
        state: WorldState,
        host: Arc<Host>,
        on_end: impl Fn(&str) + Send + Sync + 'static,
    ) -> Arc<Self> {
        Arc::new(Self {
            epoch: state.epoch(),
            name: state.name.clone(),
            ids: state.names.kind(),
            streams: Streams::new(host.outbox.clone()),
            _freed: Freed(host.clone()),
            host,
            status: watch::Sender::new(Status::of(&state)),
            log: state.log(),
            inbox: state.inbox.clone(),
            state: Arc::new(RwLock::new(state)),
            writes: WriteQueue::default(),
            sessions: Arc::default(),
            frozen: watch::Sender::new(None),
            on_end: Box::new(on_end),
        })
    }

    pub fn has_listeners(&self) -> bool {
        self.streams.has_listeners()
    }

    pub fn status(&self) -> Status {
        *self.status.borrow()
    }

    pub fn watch(&self) -> watch::Receiver<Status> {
        self.status.subscribe()
    }

    pub fn parse_id(&self, text: &str) -> Result<Id> {
        self.ids.parse(text).map_err(Error::malformed)
    }

    /// Whether this is the one copy of a world that exists.
    pub fn is_current(&self) -> bool {
        self.status().phase == Phase::Serving
            && self.log.as_ref().is_none_or(|log| log.is_current())
    }

    pub(super) fn check_current(&self) -> Result<()> {
        match self.status().phase {
            Phase::Deleted => Err(Error::no_such_world(&self.name)),
            Phase::Serving if self.is_current() => Ok(()),
            Phase::Serving | Phase::Moved => Err(Error::moved()),
        }
    }

    pub(super) async fn lock_to_read(&self) -> Result<OwnedRwLockReadGuard<WorldState>> {
        let state = self.state.clone().read_owned().await;
        self.check_current()?;
        if !state.is_in_doubt() {
            return Ok(state);
        }
        drop(state);
        let mut state = self.state.clone().write_owned().await;
        self.check_current()?;
        blocking(move || state.resolve_doubt().map(|()| state.downgrade())).await
    }

    /// Answers a question about one entity.
    pub async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&WorldState) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let state = self.lock_to_read().await?;
        let size = state.core.len().max(state.stats.entities);
        if size <= SMALL_WORLD { work(&state) } else { blocking(move || work(&state)).await }
    }

    /// Answers a question that may take as long as a tick, once the outbox has room for a large answer.
    pub async fn scan<T: Send + 'static>(
        &self,
        work: impl FnOnce(&WorldState) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        loop {
            self.host.outbox.wait_for_room().await;
            // The lock comes first, so that a long tick of this world takes no other world's turn.
            let state = self.lock_to_read().await?;
            if let Some(_turn) = self.host.outbox.turn().await {
                return blocking(move || work(&state)).await;
            }
        }
    }

    pub async fn subscribe(
        self: &Arc<Self>,
        terms: Terms,
        resume: Option<Resume>,
    ) -> Result<Subscription> {
        let world = self.clone();
        self.scan(move |state| Ok(world.streams.subscribe(state, terms, resume))).await
    }

    /// Commits `write`, together with any others that wait. `reply` sees the world as it left it.
    pub async fn write<T: Send + 'static>(
        self: &Arc<Self>,
        write: Write,
        reply: impl FnOnce(&WorldState, Receipt) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (sender, mut outcome) = oneshot::channel();
        let answer: Answer = Box::new(|state, receipt| {
            let _ = sender.send(receipt.and_then(|receipt| reply(state, receipt)));
        });
        let queued = self.writes.push(write, answer);
        while queued.is_waiting() {
            let state = tokio::select! {
                outcome = &mut outcome => return outcome.map_err(Error::internal)?,
                state = self.state.clone().write_owned() => state,
            };
            if queued.is_waiting() {
                self.check_current()?;
                let (world, (writes, answers)) = (self.clone(), self.writes.take_group());
                tokio::task::spawn_blocking(move || world.commit(state, &writes, answers));
            }
        }
        outcome.await.map_err(Error::internal)?
    }

    fn commit(
        &self,
        mut state: OwnedRwLockWriteGuard<WorldState>,
        writes: &[Write],
        answers: Vec<Answer>,
    ) {
        let mut waiting = writes.iter().zip(answers);
        let mut start = Instant::now();
        state.commit(writes, &self.host.limits, |state, receipt| {
            let (write, answer) = waiting.next().expect("every write has an answer");
            self.announce(state, start);
            match &receipt {
                Ok(_) if !write.command.ticks() => self.heed(&write.command),
                Err(_) if !write.command.ticks() => {}
                Ok(_) => self.thaw(),
                Err(cause) if cause.is_from_store() => self.freeze(cause),
                Err(_) => {}
            }
            self.pass_on_refusals();
            answer(state, receipt);
            start = Instant::now();
        });
    }

    fn freeze(&self, cause: &Error) {
        let cause = cause.clone().within("the world is frozen, since it cannot store a tick");
        if self.frozen.send_replace(Some(cause.clone())).is_none() {
            self.announce_to_players(Notice::Frozen(cause));
        }
    }

    pub(super) fn thaw(&self) {
        self.frozen.send_if_modified(|cause| cause.take().is_some());
    }

    /// Fails while its ticks cannot be stored.
    pub fn check_ticking(&self) -> Result<()> {
        self.frozen.borrow().clone().map_or(Ok(()), Err)
    }

    /// Tells all who watch or follow the world of the write whose work began at `start`.
    fn announce(&self, state: &WorldState, start: Instant) {
        let status = Status::of(state);
        if status.tick > self.status().tick {
            let Host { metrics, tick_sink, .. } = &*self.host;
            let frame = state.history.frame(status.tick);
            metrics.oversized_ticks.inc_by((!frame.is_whole()).into());
            self.streams.advance(state, &frame, &self.host);
            if tick_sink.as_ref().is_some_and(|sink| !sink.offer(state, &frame)) {
                metrics.unpublished_ticks.inc();
            }
            metrics.record_tick(&state.stats, start.elapsed());
        }
        self.status.send_if_modified(|old| std::mem::replace(old, status) != status);
    }

    pub async fn delete(self: Arc<Self>) -> Result<()> {
        let mut state = self.state.clone().write_owned().await;
        self.check_current()?;
        blocking(move || {
            state.erase()?;
            self.streams.close(&state);
            self.end(Phase::Deleted);
            Ok(())
        })
        .await
    }

    /// Lets go of this copy, once the write under way is done.
    pub async fn evict(&self) {
        let _state = self.state.write().await;
        if self.status().phase == Phase::Serving {
            self.streams.cut_off();
            self.end(Phase::Moved);
        }
    }

    pub(super) fn end(&self, phase: Phase) {
        self.status.send_modify(|status| status.phase = phase);
        (self.on_end)(&self.name);
    }
}

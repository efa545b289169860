//! One world as async code reaches it: behind a lock, with its work kept off the runtime.

use std::sync::Arc;
use std::time::Duration;

use aoi_formats::{Id, IdKind};
use serde::Serialize;
use tokio::sync::{RwLock, watch};
use tokio::time::{Instant, sleep_until};

use super::shared::{Host, blocking};
use super::streams::{Streams, Subscription};
use crate::error::{Error, Result};
use crate::store::Log;
use crate::world::{Command, Condition, Cursor, Receipt, WorldState, Write};

/// In a world of up to this many entities, a query about one is too quick to be worth a thread.
const SMALL_WORLD: usize = 20_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Alive,
    Deleted,
    /// It lives on, but this copy of it is out of date.
    Moved,
}

/// A world's counts.
// They can be read without its lock.
#[derive(Clone, Copy, PartialEq, Serialize, utoipa::ToSchema)]
#[schema(as = WorldCounts)]
pub struct Status {
    /// The number of the last tick.
    pub tick: u64,
    /// How many entities it holds, as staged.
    pub entities: usize,
    pub tick_hz: f64,
    #[serde(skip)]
    pub fate: Fate,
}

impl Status {
    pub fn of(state: &WorldState) -> Self {
        Self {
            tick: state.core.last_tick(),
            entities: state.core.len(),
            tick_hz: state.tick_hz(),
            fate: Fate::Alive,
        }
    }
}

pub struct HostedWorld {
    pub name: String,
    pub ids: IdKind,
    pub host: Arc<Host>,
    state: Arc<RwLock<WorldState>>,
    /// It changes only under the write lock of `state`.
    status: watch::Sender<Status>,
    log: Option<Arc<dyn Log>>,
    streams: Streams,
    on_end: Box<dyn Fn(&str) + Send + Sync>,
}

impl HostedWorld {
    /// Starts the world's clock. `on_end` gets its name when it is deleted or evicted.
    pub fn spawn(
        state: WorldState,
        host: Arc<Host>,
        on_end: impl Fn(&str) + Send + Sync + 'static,
    ) -> Arc<Self> {
        let world = Arc::new(Self {
            name: state.name.clone(),
            ids: state.names.kind(),
            host,
            status: watch::Sender::new(Status::of(&state)),
            log: state.log(),
            state: Arc::new(RwLock::new(state)),
            streams: Streams::default(),
            on_end: Box::new(on_end),
        });
        let Host { tasks, shutdown, .. } = &*world.host;
        tasks.spawn(shutdown.clone().run_until_cancelled_owned(world.clone().run_clock()));
        world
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
        self.status().fate == Fate::Alive && self.log.as_ref().is_none_or(|log| log.is_current())
    }

    fn check_current(&self) -> Result<()> {
        match self.status().fate {
            Fate::Deleted => Err(Error::no_such_world(&self.name)),
            _ if self.is_current() => Ok(()),
            _ => Err(Error::moved()),
        }
    }

    /// Answers a question about one entity.
    pub async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&WorldState) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let state = self.state.clone().read_owned().await;
        self.check_current()?;
        let size = state.core.len().max(state.stats.entities);
        if size <= SMALL_WORLD { work(&state) } else { blocking(move || work(&state)).await }
    }

    /// Answers a question that may take as long as a tick.
    pub async fn scan<T: Send + 'static>(
        &self,
        work: impl FnOnce(&WorldState) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let state = self.state.clone().read_owned().await;
        self.check_current()?;
        blocking(move || work(&state)).await
    }

    /// Follows `observer`, unless `admit` refuses.
    pub async fn subscribe<T: Send + 'static>(
        self: &Arc<Self>,
        observer: Id,
        from: Option<Cursor>,
        admit: impl FnOnce(&WorldState) -> Result<T> + Send + 'static,
    ) -> Result<(Subscription, T)> {
        let world = self.clone();
        self.read(move |state| {
            admit(state).map(|admitted| (world.streams.subscribe(state, observer, from), admitted))
        })
        .await
    }

    /// Commits `write`. `reply` sees the world as that left it.
    pub async fn write<T: Send + 'static>(
        self: &Arc<Self>,
        write: Write,
        reply: impl FnOnce(&WorldState, Receipt) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let mut state = self.state.clone().write_owned().await;
        self.check_current()?;
        let world = self.clone();
        blocking(move || {
            let receipt = state.commit(&write, &world.host.limits);
            world.announce(&state);
            reply(&state, receipt?)
        })
        .await
    }

    /// Tells all who watch or follow the world of what the last write did.
    fn announce(&self, state: &WorldState) {
        let status = Status::of(state);
        if status.tick > self.status().tick {
            let Host { metrics, tick_sink, .. } = &*self.host;
            let frame = state.history.frame(status.tick);
            metrics.record_tick(&state.stats, state.tick_time);
            metrics.oversized_ticks.inc_by((!frame.is_whole()).into());
            metrics.lagging_readers.inc_by(self.streams.advance(state, &frame));
            if tick_sink.as_ref().is_some_and(|sink| !sink.offer(state, &frame)) {
                metrics.unpublished_ticks.inc();
            }
        }
        self.status.send_if_modified(|old| std::mem::replace(old, status) != status);
    }

    pub async fn delete(self: Arc<Self>) -> Result<()> {
        let mut state = self.state.clone().write_owned().await;
        self.check_current()?;
        blocking(move || {
            state.erase()?;
            self.streams.close(&state);
            self.end(Fate::Deleted);
            Ok(())
        })
        .await
    }

    /// Lets go of this copy, once the write under way is done.
    pub async fn evict(&self) {
        let _state = self.state.write().await;
        if self.status().fate == Fate::Alive {
            self.streams.cut_off();
            self.end(Fate::Moved);
        }
    }

    fn end(&self, fate: Fate) {
        self.status.send_modify(|status| status.fate = fate);
        (self.on_end)(&self.name);
    }

    /// Ticks the world at whatever rate it is set to, for as long as it is here.
    async fn run_clock(self: Arc<Self>) {
        let mut status = self.watch();
        let mut last = Instant::now();
        loop {
            let Status { tick_hz, fate, .. } = *status.borrow();
            if fate != Fate::Alive {
                return;
            }
            let period = Duration::try_from_secs_f64(1.0 / tick_hz).unwrap_or_default();
            tokio::select! {
                _ = status.wait_for(|now| now.tick_hz != tick_hz || now.fate != fate) => {
                    last = Instant::now();
                    continue;
                }
                () = sleep_until(last + period), if tick_hz > 0.0 => last += period,
            }
            // A tick that could not be stored is counted, and the next one tries again.
            let _ = self.write(Command::tick().when(Condition::ClockTicks), |_, _| Ok(())).await;
            if Instant::now() > last + period {
                self.host.metrics.overruns.inc();
                // The next tick comes at once, and no burst makes up for the rest.
                last = Instant::now() - period;
            }
        }
    }
}

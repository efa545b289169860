//! One world as async code reaches it: behind a lock, with its work kept off the runtime.

use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use tokio::sync::{RwLock, watch};
use tokio::time::{Instant, sleep_until};

use crate::app::{App, blocking, no_such_world};
use crate::problem::{Outcome, Problem};
use crate::room::{Command, Fate, Room};
use crate::store::Log;

/// In a world of up to this many entities, a query about one is too quick to be worth a thread.
const SMALL_WORLD: usize = 20_000;

/// A world's counts.
// They can be read without its lock.
#[derive(Clone, Copy, PartialEq, Serialize, utoipa::ToSchema)]
#[schema(as = WorldCounts)]
pub struct Pulse {
    /// The number of the last tick.
    pub tick: u64,
    /// How many entities it holds, as staged.
    pub entities: usize,
    pub tick_hz: f64,
    #[serde(skip)]
    pub fate: Fate,
}

pub struct Handle {
    pub name: String,
    pub app: Arc<App>,
    pub pulse: watch::Sender<Pulse>,
    log: Option<Arc<dyn Log>>,
    room: Arc<RwLock<Room>>,
}

impl Handle {
    pub fn spawn(room: Room, app: Arc<App>) -> Arc<Self> {
        let (name, pulse) = (room.name.clone(), watch::Sender::new(room.pulse()));
        let handle = Arc::new(Self {
            name,
            app,
            pulse,
            log: room.log.clone(),
            room: Arc::new(RwLock::new(room)),
        });
        let App { tasks, shutdown, .. } = &*handle.app;
        tasks.spawn(shutdown.clone().run_until_cancelled_owned(handle.clone().keep_time()));
        handle
    }

    fn check_alive(&self, room: &Room) -> Outcome<()> {
        match room.fate {
            Fate::Deleted => Err(no_such_world(&self.name)),
            _ if self.is_current() => Ok(()),
            _ => Err(Problem::moved()),
        }
    }

    /// Whether this is the one copy of a world that exists.
    pub fn is_current(&self) -> bool {
        self.pulse.borrow().fate == Fate::Alive
            && self.log.as_ref().is_none_or(|log| log.is_current())
    }

    /// Lets go of this copy, once the change under way is done.
    pub async fn evict(&self) {
        let mut room = self.room.write().await;
        if room.fate == Fate::Alive {
            room.abandon(&self.app);
            self.pulse.send_replace(room.pulse());
        }
    }

    /// Answers a question about one entity.
    pub async fn ask<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Room) -> Outcome<T> + Send + 'static,
    ) -> Outcome<T> {
        let room = self.room.clone().read_owned().await;
        self.check_alive(&room)?;
        let size = room.world.len().max(room.stats.entities);
        if size <= SMALL_WORLD { work(&room) } else { blocking(move || work(&room)).await }
    }

    /// Answers a question that may take as long as a tick.
    pub async fn survey<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Room) -> Outcome<T> + Send + 'static,
    ) -> Outcome<T> {
        let room = self.room.clone().read_owned().await;
        self.check_alive(&room)?;
        blocking(move || work(&room)).await
    }

    pub async fn change<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&mut Room, &App) -> Outcome<T> + Send + 'static,
    ) -> Outcome<T> {
        let (mut room, handle) = (self.room.clone().write_owned().await, self.clone());
        self.check_alive(&room)?;
        blocking(move || {
            let outcome = work(&mut room, &handle.app);
            let pulse = room.pulse();
            handle.pulse.send_if_modified(|old| std::mem::replace(old, pulse) != pulse);
            outcome
        })
        .await
    }

    /// Ticks the world at whatever rate it is set to, for as long as it is here.
    async fn keep_time(self: Arc<Self>) {
        let (mut pulse, mut last) = (self.pulse.subscribe(), Instant::now());
        loop {
            let Pulse { tick_hz, fate, .. } = *pulse.borrow();
            if fate != Fate::Alive {
                return;
            }
            let period = Duration::try_from_secs_f64(1.0 / tick_hz).unwrap_or_default();
            tokio::select! {
                _ = pulse.wait_for(|now| now.tick_hz != tick_hz || now.fate != fate) => {
                    last = Instant::now();
                    continue;
                }
                () = sleep_until(last + period), if tick_hz > 0.0 => last += period,
            }
            // A refused tick is counted, and the next one tries again.
            let _ = self
                .change(|room, app| {
                    if room.tick_hz() > 0.0 { room.execute(Command::tick(), app) } else { Ok(()) }
                })
                .await;
            if Instant::now() > last + period {
                self.app.metrics.overruns.inc();
                // The next tick comes at once, and no burst makes up for the rest.
                last = Instant::now() - period;
            }
        }
    }
}

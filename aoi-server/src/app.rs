//! What all requests share: the settings, the worlds by name, and where they are stored.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Result, anyhow};
use axum::http::StatusCode;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::cluster::Cluster;
use crate::handle::Handle;
use crate::metrics::Metrics;
use crate::options::Options;
use crate::problem::{Outcome, Problem};
use crate::room::{Room, Settings};
use crate::store::{Disk, Log};

const MAX_NAME_BYTES: usize = 128;
/// How many bodies of the largest size may be in memory at once.
const LARGEST_BODIES: usize = 8;

pub struct App {
    pub options: Options,
    pub metrics: Metrics,
    pub disk: Option<Arc<Disk>>,
    pub cluster: Option<Arc<Cluster>>,
    pub shutdown: CancellationToken,
    /// What shutdown waits for.
    pub tasks: TaskTracker,
    /// A permit for each byte of a large body.
    pub body_bytes: Arc<Semaphore>,
    streams: Arc<Semaphore>,
    worlds: Mutex<BTreeMap<String, Arc<Handle>>>,
    /// Held from finding a name free until its world is stored and listed.
    founding: Mutex<()>,
}

/// A cluster's leave to make a world on this node.
#[derive(Clone)]
pub struct Charter {
    pub log: Arc<dyn Log>,
    pub _exclusive: Arc<tokio::sync::OwnedMutexGuard<()>>,
}

/// No invariant here spans a panic, so a poisoned lock is as good as any.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `work` off the async threads, and to its end even if the caller hangs up.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Outcome<T> + Send + 'static,
) -> Outcome<T> {
    tokio::task::spawn_blocking(work).await.map_err(Problem::internal)?
}

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-_.:@".contains(c)
}

pub fn check_name(name: &str) -> Outcome<()> {
    if name.len() > MAX_NAME_BYTES
        || !name.chars().all(is_name_char)
        || name.chars().all(|c| c == '.')
    {
        return Err(Problem::bad_value(format!(
            "a world's name is 1 to {MAX_NAME_BYTES} of the letters, digits and `-_.:@`, and not only dots"
        )));
    }
    Ok(())
}

impl App {
    /// Loads the stored worlds and the source, and sets them ticking.
    pub fn start(options: Options, cluster: Option<Arc<Cluster>>) -> Result<Arc<Self>> {
        let show =
            options.source.as_ref().map(|source| options.reading.open(source)).transpose()?;
        let mut rooms = Vec::new();
        let mut load = |name: &str, stored| {
            Room::load(name, stored, &options.limits).map(|room| rooms.push(room))
        };
        let disk = options
            .data_dir
            .as_ref()
            .map(|dir| Disk::open(dir, &mut load))
            .transpose()?
            .map(Arc::new);
        match &options.data_dir {
            Some(dir) => {
                tracing::info!("worlds are stored in {}; found {}", dir.display(), rooms.len())
            }
            None if cluster.is_some() => {}
            None => tracing::info!(
                "worlds are in memory only, and end with the process; see --data-dir"
            ),
        }
        let app = Arc::new(Self {
            metrics: Metrics::new(),
            disk,
            cluster,
            shutdown: CancellationToken::new(),
            tasks: TaskTracker::new(),
            body_bytes: Arc::new(Semaphore::new(LARGEST_BODIES * options.limits.max_body_bytes)),
            streams: Arc::new(Semaphore::new(options.limits.max_streams)),
            worlds: Mutex::default(),
            founding: Mutex::default(),
            options,
        });
        for (room, disk) in rooms.into_iter().zip(app.disk.iter().cycle()) {
            let log = disk.log(&room.name);
            app.list(room.kept_in(log));
        }
        app.cluster.iter().for_each(|cluster| cluster.take_part(&app));

        if let Some(show) = show {
            show.notes.iter().for_each(|note| tracing::info!("{note}"));
            let name = show.name.chars().map(|c| if is_name_char(c) { c } else { '-' });
            let name = Some(name.take(MAX_NAME_BYTES).collect())
                .filter(|name: &String| !name.is_empty())
                .unwrap_or("source".into());
            if app.find(&name).is_ok() {
                tracing::warn!("the world {name} is stored already, so the source is not played");
            } else {
                app.list(
                    Room::from_show(&name, show, &app)
                        .map_err(|problem| anyhow!(problem.detail))?,
                );
                tracing::info!("the source is at /v1/worlds/{name}");
            }
        }
        Ok(app)
    }

    pub fn list(self: &Arc<Self>, room: Room) -> Arc<Handle> {
        let handle = Handle::spawn(room, self.clone());
        lock(&self.worlds).insert(handle.name.clone(), handle.clone());
        handle
    }

    pub fn find(&self, name: &str) -> Outcome<Arc<Handle>> {
        lock(&self.worlds).get(name).cloned().ok_or_else(|| no_such_world(name))
    }

    pub fn all(&self) -> Vec<Arc<Handle>> {
        lock(&self.worlds).values().cloned().collect()
    }

    pub fn entities(&self) -> usize {
        lock(&self.worlds).values().map(|world| world.pulse.borrow().entities).sum()
    }

    /// Makes the world unless it exists, and returns whether it did. It blocks.
    pub fn found(
        self: &Arc<Self>,
        name: &str,
        settings: &Settings,
        charter: Option<Charter>,
    ) -> Outcome<bool> {
        check_name(name)?;
        let _founding = lock(&self.founding);
        if self.find(name).is_ok() {
            return Ok(false);
        }
        let limit = self.options.limits.max_worlds;
        if lock(&self.worlds).len() >= limit {
            return Err(Problem::conflict(format!(
                "full: the limit is {limit} worlds (--max-worlds)"
            )));
        }
        let log = match (&self.cluster, &charter) {
            (Some(_), None) => return Err(Problem::moved()),
            (_, Some(charter)) => Some(charter.log.clone()),
            (None, None) => self.disk.as_ref().map(|disk| disk.log(name)),
        };
        self.list(Room::create(name, settings, log, self)?);
        Ok(true)
    }

    pub fn unlist(&self, name: &str) {
        lock(&self.worlds).remove(name);
    }

    pub fn admit_stream(&self) -> Outcome<OwnedSemaphorePermit> {
        let limit = self.options.limits.max_streams;
        let full = |_| {
            Problem::new(
                StatusCode::TOO_MANY_REQUESTS,
                format!("the limit is {limit} open streams (--max-streams)"),
            )
        };
        self.streams.clone().try_acquire_owned().map_err(full)
    }

    pub fn open_streams(&self) -> usize {
        self.options.limits.max_streams - self.streams.available_permits()
    }
}

pub fn no_such_world(name: &str) -> Problem {
    Problem::unknown(format!("there is no world {name:?}; PUT /v1/worlds/NAME makes one"))
}

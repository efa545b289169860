//! The worlds by name, and where a new one is stored.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use aoi_formats::Playback;
use parking_lot::Mutex;

use crate::error::{Error, Result};
use crate::host::{Host, HostedWorld};
use crate::limits::Limits;
use crate::store::{DataDir, Disk, Log};
use crate::world::{Command, WorldState};

const MAX_NAME_BYTES: usize = 128;

pub struct Registry {
    pub host: Arc<Host>,
    storage: Storage,
    worlds: Mutex<BTreeMap<String, Arc<HostedWorld>>>,
    /// Held from finding a name free until its world is stored and listed.
    creating: Mutex<()>,
}

enum Storage {
    Memory,
    Disk(Arc<Disk>),
    /// Each new world needs a [`CreatePermit`], which says where.
    Shared,
}

/// A cluster's permission to make one world on this node.
#[derive(Clone)]
pub struct CreatePermit {
    pub log: Arc<dyn Log>,
    /// Keeps other requests for that name waiting.
    pub _exclusive: Arc<tokio::sync::OwnedMutexGuard<()>>,
}

/// A cluster's copy of another node's world, from which a request to listen is to be served.
#[derive(Clone)]
pub struct LocalCopy(pub Arc<HostedWorld>);

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-_.:@".contains(c)
}

pub fn check_name(name: &str) -> Result<()> {
    if name.len() > MAX_NAME_BYTES
        || !name.chars().all(is_name_char)
        || name.chars().all(|c| c == '.')
    {
        return Err(Error::invalid(format!(
            "a world's name is 1 to {MAX_NAME_BYTES} of the letters, digits and `-_.:@`, and not only dots"
        )));
    }
    Ok(())
}

impl Registry {
    fn new(host: Arc<Host>, storage: Storage) -> Arc<Self> {
        Arc::new(Self { host, storage, worlds: Mutex::default(), creating: Mutex::default() })
    }

    pub fn in_memory(host: Arc<Host>) -> Arc<Self> {
        tracing::info!("worlds are in memory only, and end with the process; see --data-dir");
        Self::new(host, Storage::Memory)
    }

    /// For a node of a cluster, which decides what worlds it holds.
    pub fn shared(host: Arc<Host>) -> Arc<Self> {
        Self::new(host, Storage::Shared)
    }

    /// Loads the stored worlds, and sets them ticking.
    pub fn on_disk(host: Arc<Host>, dir: &Path) -> anyhow::Result<Arc<Self>> {
        let mut states = Vec::new();
        let disk = Disk::open(DataDir::lock(dir)?, &mut |name, stored| {
            WorldState::load(name, stored, &host.limits).map(|state| states.push(state))
        })?;
        tracing::info!("worlds are stored in {}; found {}", dir.display(), states.len());
        let registry = Self::new(host, Storage::Disk(disk.clone()));
        for state in states {
            let log = disk.log(&state.name);
            registry.insert(state, log);
        }
        Ok(registry)
    }

    pub fn find(&self, name: &str) -> Result<Arc<HostedWorld>> {
        self.worlds.lock().get(name).cloned().ok_or_else(|| Error::no_such_world(name))
    }

    pub fn all(&self) -> Vec<Arc<HostedWorld>> {
        self.worlds.lock().values().cloned().collect()
    }

    pub fn entities(&self) -> usize {
        self.worlds.lock().values().map(|world| world.status().entities).sum()
    }

    /// Serves a world that was loaded from `log`.
    pub fn insert(self: &Arc<Self>, state: WorldState, log: Arc<dyn Log>) -> Arc<HostedWorld> {
        self.serve(state.stored_in(Some(self.host.metered(log))))
    }

    /// Makes the world unless it exists, and returns whether it did. It blocks.
    pub fn create(
        self: &Arc<Self>,
        name: &str,
        permit: Option<CreatePermit>,
        make: impl FnOnce(&Limits) -> Result<WorldState>,
    ) -> Result<bool> {
        check_name(name)?;
        let _creating = self.creating.lock();
        if self.find(name).is_ok() {
            return Ok(false);
        }
        let limit = self.host.limits.max_worlds;
        if self.worlds.lock().len() >= limit {
            let detail = format!("full: the limit is {limit} worlds (--max-worlds)");
            return Err(Error::conflict(detail));
        }
        let log = self.new_log(name, permit.as_ref())?;
        let mut state = make(&self.host.limits)?.stored_in(log);
        let saved = state.save();
        // If the store may have it, a restart may bring it back, so it cannot be called unknown.
        if saved.is_ok() || state.is_in_doubt() {
            self.serve(state);
        }
        saved.map(|()| true)
    }

    /// Serves `source` as a world with its first frame ticked, unless one of its name is stored.
    pub fn play(self: &Arc<Self>, source: Playback, tick_hz: Option<f64>) -> Result<()> {
        let name = source.name.chars().map(|c| if is_name_char(c) { c } else { '-' });
        let name = Some(name.take(MAX_NAME_BYTES).collect())
            .filter(|name: &String| !name.is_empty())
            .unwrap_or("source".into());
        if self.find(&name).is_ok() {
            tracing::warn!("the world {name} is stored already, so the source is not played");
            return Ok(());
        }
        let Host { limits, metrics, .. } = &*self.host;
        let log = self.new_log(&name, None)?;
        let mut state = WorldState::playing(&name, source, tick_hz, limits)?.stored_in(log);
        state.commit_one(Command::tick().into(), limits)?;
        metrics.record_tick(&state.stats, state.tick_time);
        self.serve(state);
        tracing::info!("the source is at /v1/worlds/{name}");
        Ok(())
    }

    /// Marks the store as cleanly closed.
    pub fn close(&self) {
        if let Storage::Disk(disk) = &self.storage {
            disk.close();
        }
    }

    fn new_log(&self, name: &str, permit: Option<&CreatePermit>) -> Result<Option<Arc<dyn Log>>> {
        let log = match &self.storage {
            Storage::Memory => return Ok(None),
            Storage::Disk(disk) => disk.log(name),
            Storage::Shared => permit.ok_or_else(Error::moved)?.log.clone(),
        };
        Ok(Some(self.host.metered(log)))
    }

    fn serve(self: &Arc<Self>, state: WorldState) -> Arc<HostedWorld> {
        let registry = self.clone();
        let unlist = move |name: &str| drop(registry.worlds.lock().remove(name));
        let world = HostedWorld::spawn(state, self.host.clone(), unlist);
        self.worlds.lock().insert(world.name.clone(), world.clone());
        world
    }
}

//! The three ways in which a world begins: empty, from a source, or from the store.

use anyhow::Context;
use aoi_core::{Config, World};
use aoi_formats::{Image, Names, Playback};

use super::check::Checker;
use super::command::{Command, Settings};
use super::journal::Journal;
use super::state::WorldState;
use super::stored::StoredFields;
use crate::error::{Error, Result};
use crate::limits::Limits;
use crate::store::Stored;

const DEFAULT_MAX_ENTITIES: usize = 1_000_000;

impl WorldState {
    pub fn empty(name: &str, settings: &Settings, limits: &Limits) -> Result<Self> {
        let cell = settings.cell.map(|cell| cell.size()).transpose().map_err(Error::invalid)?;
        let config = Config::new().with_cell(cell.unwrap_or_default());
        let core = World::with_config(config).map_err(Error::internal)?;
        Self::new(name, core, Names::new(settings.ids.unwrap_or_default()), settings, limits)
    }

    /// A world in which each tick plays a frame of `source`.
    pub fn playing(
        name: &str,
        mut source: Playback,
        tick_hz: Option<f64>,
        limits: &Limits,
    ) -> Result<Self> {
        let tick_hz = tick_hz.or(Some(source.tick_hz()));
        let settings = Settings { tick_hz, ..Settings::default() };
        let core = source.start().map_err(Error::invalid)?;
        let mut state = Self::new(name, core, source.names().clone(), &settings, limits)?;
        state.stored.keeps_names = true;
        Ok(Self { source: Some(source), ..state })
    }

    pub fn load(name: &str, stored: Stored, limits: &Limits) -> anyhow::Result<Self> {
        let (image, core) =
            Image::read(&stored.image).context("its image is damaged, or needs a later release")?;
        let mut state = Self::assemble(name, core, image.names, image.server);
        // Release 1 did not store it, and counted afresh.
        state.stored.names_in_use.get_or_insert(state.names.count());
        stored.commands.iter().try_for_each(|bytes| state.replay(bytes, limits).map(drop))?;
        state.journal = Journal::after(&stored);
        // A source ends with its process, which no command records.
        if std::mem::take(&mut state.stored.keeps_names) {
            state.journal.demand_image();
        }
        Ok(state)
    }

    /// Applies a command as the store has it, and returns it.
    pub fn replay(&mut self, bytes: &[u8], limits: &Limits) -> anyhow::Result<Command> {
        let command = Command::decode(bytes)
            .context("a stored command is damaged, or needs a later release")?;
        self.apply(&command, limits).map(|()| command)
    }

    fn new(
        name: &str,
        core: World,
        names: Names,
        settings: &Settings,
        limits: &Limits,
    ) -> Result<Self> {
        let stored = StoredFields { names_in_use: Some(names.count()), ..StoredFields::new()? };
        let mut state = Self::assemble(name, core, names, stored);

        let usual = DEFAULT_MAX_ENTITIES.max(state.core.len()).min(limits.max_entities);
        let max_entities = settings.max_entities.or(Some(usual));
        let settings = Settings { max_entities, ..settings.clone() };
        Checker::new(&state, limits).check_settings(&settings)?;
        state.configure(&settings).map_err(Error::internal)?;
        Ok(state)
    }
}

//! A world as a caller downloads it, and a new world from such an image.

use anyhow::{Context, ensure};
use aoi_core::Config;
use aoi_formats::{Id, Image};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::check::{Checker, MAX_LISTED, MAX_WORLD_POINTS};
use super::command::Settings;
use super::data::{DataTable, check_data};
use super::expiry::Expiry;
use super::lives::Lives;
use super::state::WorldState;
use super::stored::StoredFields;
use crate::error::{Error, Result};
use crate::limits::Limits;

/// Counts past this are no world's own, and could overflow.
const MAX_COUNT: u64 = 1 << 53;

/// The stored fields that go with a copy. Its epoch, its tickets and its players are its own, and events that
/// wait for a tick stay behind, so that none arrives twice.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct CopiedFields {
    tick_hz: f64,
    expiry: Expiry,
    names_in_use: Option<usize>,
    data: DataTable,
    #[serde(default, skip_serializing_if = "Lives::is_empty")]
    lives: Lives,
    #[serde(default, skip_serializing_if = "DataTable::is_empty")]
    private: DataTable,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    precision: Option<f64>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    solid_walls: bool,
}

impl WorldState {
    pub fn image(&self) -> Result<Vec<u8>> {
        let StoredFields {
            tick_hz,
            expiry,
            names_in_use,
            data,
            lives,
            private,
            precision,
            solid_walls,
            players: _,
            epoch: _,
            secret: _,
            keeps_names: _,
            events: _,
        } = &self.stored;
        let fields = CopiedFields {
            tick_hz: *tick_hz,
            expiry: expiry.clone(),
            names_in_use: *names_in_use,
            data: data.clone(),
            lives: lives.unmarked(),
            private: private.clone(),
            precision: *precision,
            solid_walls: *solid_walls,
        };
        Image::write(self.names.clone(), fields, &self.core).map_err(Error::internal)
    }

    pub fn from_image(name: &str, bytes: &[u8], limits: &Limits) -> Result<Self> {
        let (image, core) = Image::<Box<RawValue>>::read(bytes).map_err(Error::malformed)?;
        let CopiedFields {
            tick_hz,
            expiry,
            names_in_use,
            data,
            lives,
            private,
            precision,
            solid_walls,
        } = match image.server.get() {
            // Release 1 gave only its epoch.
            epoch if epoch.parse::<u32>().is_ok() => CopiedFields::default(),
            fields => serde_json::from_str(fields)
                .context("the image is damaged, or needs a later release")
                .map_err(Error::malformed)?,
        };
        let count = image.names.count();
        let names_in_use = Some(names_in_use.map_or(count, |it| it.min(count)));
        let lives = lives.unmarked();
        let stored = StoredFields {
            tick_hz,
            expiry,
            names_in_use,
            data,
            lives,
            private,
            precision,
            solid_walls,
            ..StoredFields::new()?
        };
        let state = Self::assemble(name, core, image.names, stored);

        let max_entities = Some(state.core.config().max_entities());
        let settings = Settings {
            tick_hz: Some(tick_hz),
            max_entities,
            precision: Some(precision),
            ..Settings::default()
        };
        Checker::new(&state, limits).check_settings(&settings)?;
        let mut values = state.stored.data.values().chain(state.stored.private.values());
        values.try_for_each(|(_, value)| check_data(value))?;
        drop(values);
        state.check_parts(limits).context("the image").map_err(Error::invalid)?;
        Ok(state)
    }

    /// Holds an image to what the checks of writes would have allowed.
    fn check_parts(&self, limits: &Limits) -> anyhow::Result<()> {
        let Self { core, names, stored, .. } = self;
        ensure!(core.last_tick() < MAX_COUNT, "its tick is too large");
        ensure!(
            core.config().max_pairs() <= Config::new().max_pairs(),
            "its `max_pairs` is too large"
        );
        ensure!(
            self.usage.linked() <= MAX_LISTED,
            "it has more than {MAX_LISTED} hidden, shown and parent ids"
        );
        ensure!(
            self.usage.points <= MAX_WORLD_POINTS,
            "its polygons have more than {MAX_WORLD_POINTS} points"
        );
        limits.check_world_data(self.usage.data_bytes)?;

        ensure!(names.is_sound(MAX_COUNT), "its text ids are damaged");
        let is_of_its_kind = |id: &Id| names.kind().check(id).is_ok();
        let mut entities = core.ids().filter_map(|number| self.describe(number));
        let mut ticked = self.ticked_numbers().map(|number| names.id(number));
        ensure!(
            entities.all(|it| it.ids().all(is_of_its_kind)) && ticked.all(|id| is_of_its_kind(&id)),
            "an entity has no text id"
        );

        for (name, table) in [("data", &stored.data), ("private", &stored.private)] {
            let belongs = |(number, _)| {
                (table.ticked(number).is_none() || core.seen(number).is_some())
                    && (table.staged(number).is_none() || core.contains(number))
            };
            ensure!(table.values().all(belongs), "it has `{name}` for an entity that it lacks");
        }
        Ok(())
    }
}

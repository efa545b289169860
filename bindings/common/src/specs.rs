//! Entities and settings with the fields of the server's JSON, so that no binding keeps its own list of them.

use anyhow::{Context, Result, bail, ensure};
use aoi_core::{Batch, Config, Error, World};
use aoi_formats::{CellSpec, EntitySpec, Id, IdKind, Names, ViewSpec};
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    cell: Option<CellSpec>,
    default_view: Option<ViewSpec>,
    max_entities: Option<usize>,
    max_pairs: Option<usize>,
}

impl Settings {
    pub fn world(&self) -> Result<World> {
        let usual = Config::new();
        let config = Config::new()
            .with_cell(self.cell.map_or(Ok(usual.cell()), CellSpec::size)?)
            .with_default_view(self.default_view.as_ref().map(ViewSpec::default_view).transpose()?)
            .with_max_entities(self.max_entities.unwrap_or(usual.max_entities()))
            .with_max_pairs(self.max_pairs.unwrap_or(usual.max_pairs()));
        Ok(World::with_config(config)?)
    }
}

/// The core's own error behind a failure, from which a binding picks its language's exception.
pub fn cause_of(failure: &anyhow::Error) -> Option<&Error> {
    failure.chain().find_map(|it| it.downcast_ref())
}

/// With `replace`, it adds entities, or sets the fields that are not named back to their defaults. Otherwise the
/// entities must exist, and keep those fields.
pub fn stage(
    world: &mut World,
    specs: impl IntoIterator<Item = EntitySpec>,
    replace: bool,
) -> Result<()> {
    let (mut batch, mut names) = (Batch::new(), Names::default());
    for spec in specs {
        let Some(Id::Number(id)) = spec.id else { bail!("an entity needs an integer id") };
        if !replace && batch.get(id).is_none() {
            // With the entity in the batch, not even a bare move goes straight to the world.
            batch.insert(id, existing(world, id)?)?;
        }
        let mut add = || {
            ensure!(
                !spec.has_server_fields(),
                "`data`, `private` and `ttl_ticks` are for the server"
            );
            spec.check(IdKind::Integer)?;
            spec.stage(id, replace, world, &mut batch, &mut names)?;
            spec.stage_parent(id, world, &mut batch, &mut names)
        };
        add().with_context(|| format!("entity {id}"))?;
    }
    world
        .apply(&batch)
        .map_err(|it| anyhow::Error::new(it.cause).context(format!("entity {}", it.id)))
}

fn existing(world: &mut World, id: u64) -> Result<aoi_core::Entity, Error> {
    // Touching an id that does not exist only gives the core's error for it.
    world.get(id).ok_or_else(|| world.touch(id).expect_err("there is no such entity"))
}

/// The entity as staged, without the fields that are at their defaults.
pub fn describe(world: &World, id: u64) -> Option<EntitySpec> {
    EntitySpec::describe(id, world, &Names::default())
}

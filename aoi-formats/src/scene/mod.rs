//! Scene files: a world and how its entities move, in TOML. `docs/formats.md` gives the keys.

mod motion;
mod walls;

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use aoi_core::{Batch, BatchError, CellSize, Config, Entity, Error, Point, World};
use fastrand::Rng;
use serde::Deserialize;
use toml::{Spanned, Table};

pub(crate) use motion::Movers;
use motion::{Motion, Mover};
pub(crate) use walls::Walls;

use crate::geometry::is_in_wall;
use crate::id::{Id, IdKind, Names};
use crate::spec::{CellSpec, EntitySpec, ViewSpec};
use crate::text::read_text;
use crate::tick_rate::is_tick_rate;

const FORMAT: u32 = 1;
const MAX_SCENE_BYTES: u64 = 64 << 20;
const MAX_SCENE_ENTITIES: usize = 4_000_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SceneFile {
    format: Option<u32>,
    about: Option<String>,
    tick_hz: Option<Spanned<f64>>,
    #[serde(default)]
    seed: u64,
    #[serde(default)]
    ids: IdKind,
    player: Option<Spanned<Id>>,
    cell: Option<Spanned<CellSpec>>,
    default_view: Option<Spanned<ViewSpec>>,
    walls: Option<Spanned<Table>>,
    #[serde(default)]
    entities: Vec<Spanned<Table>>,
}

/// A scene at its start.
pub(crate) struct Scene {
    /// A snapshot with everything staged.
    pub start: Vec<u8>,
    pub names: Names,
    pub movers: Movers,
    pub about: Option<String>,
    pub tick_hz: Option<f64>,
    pub player: Option<u64>,
}

struct Builder {
    world: World,
    names: Names,
    movers: Movers,
}

impl Scene {
    /// A scene in which to explore a bare map.
    pub fn around(walls: &Walls, cell: Option<CellSize>) -> Result<Self> {
        Self::build(&walls.sample_scene()?, Path::new(""), cell, Some(walls))
    }

    /// Files that the scene names are looked for in `folder`. `cell` overrides the scene's own.
    pub fn read(input: impl Read, folder: &Path, cell: Option<CellSize>) -> Result<Self> {
        Self::build(&read_text(input, MAX_SCENE_BYTES)?, folder, cell, None)
    }

    fn build(
        text: &str,
        folder: &Path,
        cell: Option<CellSize>,
        ground: Option<&Walls>,
    ) -> Result<Self> {
        let line = |span: std::ops::Range<usize>| {
            format!("line {}", 1 + text[..span.start].matches('\n').count())
        };
        let file: SceneFile = toml::from_str(text).map_err(|error| {
            anyhow!("{}: {}", line(error.span().unwrap_or_default()), error.message())
        })?;
        let format = file.format.unwrap_or(FORMAT);
        ensure!(format == FORMAT, "the scene has format {format}, which needs a later release");

        let mut config = Config::new().with_max_entities(MAX_SCENE_ENTITIES);
        if let Some(own) = &file.cell {
            config = config.with_cell(own.get_ref().size().with_context(|| line(own.span()))?);
        }
        if let Some(view) = &file.default_view {
            config = config.with_default_view(Some(
                view.get_ref().default_view().with_context(|| line(view.span()))?,
            ));
        }
        if let Some(rate) = &file.tick_hz {
            ensure!(
                is_tick_rate(*rate.get_ref()),
                "{}: `tick_hz` must be 0, or from 0.01 to 1000",
                line(rate.span())
            );
        }
        let world = World::with_config(cell.into_iter().fold(config, Config::with_cell))?;
        let movers = Movers { all: Vec::new(), rng: Rng::with_seed(file.seed) };
        let mut builder = Builder { world, names: Names::new(file.ids), movers };
        ground.map_or(Ok(()), |walls| walls.stage(&mut builder.world))?;
        if let Some(walls) = file.walls {
            let span = walls.span();
            builder.add_walls(walls.into_inner(), folder).with_context(|| line(span))?;
        }
        for entity in file.entities {
            let span = entity.span();
            builder.add_entities(entity.into_inner()).with_context(|| line(span))?;
        }

        let Builder { world, names, movers } = builder;
        let find = |id: &Spanned<Id>| {
            let number = names.find(id.get_ref()).filter(|&number| world.contains(number));
            number.with_context(|| {
                format!(
                    "{}: the player {} is no entity of the scene",
                    line(id.span()),
                    id.get_ref()
                )
            })
        };
        let player = file.player.as_ref().map(find).transpose()?;
        ensure!(
            !world.is_empty() || world.wall_layout().is_some(),
            "the scene has no `[[entities]]` and no `[walls]`"
        );
        let tick_hz = file.tick_hz.map(Spanned::into_inner);
        Ok(Self { start: world.snapshot(), names, movers, about: file.about, tick_hz, player })
    }
}

/// Takes a key that only scenes have out of `table`.
fn take<T: for<'de> Deserialize<'de>>(table: &mut Table, key: &str) -> Result<Option<T>> {
    table.remove(key).map(parse).transpose().with_context(|| format!("`{key}`"))
}

fn parse<T: for<'de> Deserialize<'de>>(value: impl Into<toml::Value>) -> Result<T> {
    value
        .into()
        .try_into()
        .map_err(|error| anyhow!("{}", error.to_string().trim().replace('\n', " ")))
}

/// The core's own words would give a text id as its number.
fn name_family_fault(error: BatchError, id: &Id) -> anyhow::Error {
    match error.cause {
        Error::ParentLoop { .. } => anyhow!("the `parent` of {id} closes a loop of parents"),
        Error::FamilyTooDeep { .. } => {
            anyhow!("with {id}, a chain of `parent` is more than {} deep", Entity::MAX_FAMILY_DEPTH)
        }
        cause => cause.into(),
    }
}

impl Builder {
    fn add_walls(&mut self, mut table: Table, folder: &Path) -> Result<()> {
        let file: Option<String> = take(&mut table, "file")?;
        let layer: Option<String> = take(&mut table, "layer")?;
        let file = file.map(|name| folder.join(name));
        Walls::new(parse(table)?, file.as_deref(), layer.as_deref())?.stage(&mut self.world)
    }

    fn add_entities(&mut self, mut table: Table) -> Result<()> {
        let count: Option<u64> = take(&mut table, "count")?;
        let area: Option<[f32; 4]> = take(&mut table, "area")?;
        let motion: Option<Motion> = take(&mut table, "motion")?;
        for key in ["data", "data_patch", "private", "private_patch"] {
            ensure!(!table.contains_key(key), "`{key}` is for the server's routes only");
        }
        let mut spec: EntitySpec = parse(table)?;
        spec.check(self.names.kind())?;
        motion.as_ref().map_or(Ok(()), Motion::check)?;
        ensure!(spec.ttl_ticks.is_none(), "`ttl_ticks` is for the server's routes only");
        ensure!(
            count.unwrap_or(1) <= MAX_SCENE_ENTITIES as u64,
            "a scene may have at most {MAX_SCENE_ENTITIES} entities"
        );
        let (first, place) = (spec.id.take().context("`id` is missing")?, spec.position());

        let mut batch = Batch::new();
        for index in 0..count.unwrap_or(1) {
            let id = match &first {
                Id::Number(number) => Id::Number(number.wrapping_add(index)),
                Id::Text(text) if count.is_some() => IdKind::String
                    .parse(&format!("{text}{}", index + 1))
                    .map_err(anyhow::Error::msg)?,
                Id::Text(_) => first.clone(),
            };
            let at = place
                .or_else(|| area.map(|area| self.open_spot(area)))
                .context("`x` and `y`, or `area`, are missing")?;
            let number = self.names.intern(&id);
            ensure!(!self.world.contains(number), "the id {id} is used twice");
            (spec.x, spec.y) = (Some(at.x), Some(at.y));
            let Self { world, names, .. } = self;
            batch.clear();
            spec.stage(number, true, world, &mut batch, names)?;
            spec.stage_parent(number, world, &mut batch, names)?;
            world.apply(&batch).map_err(|error| name_family_fault(error, &id))?;
            if let Some(motion) = &motion {
                self.movers.all.push(Mover::new(
                    number,
                    motion.clone(),
                    area,
                    &mut self.movers.rng,
                ));
            }
        }
        Ok(())
    }

    /// A random place in `area`, outside the walls if one turns up.
    fn open_spot(&mut self, [x, y, w, h]: [f32; 4]) -> Point {
        let rng = &mut self.movers.rng;
        let mut spot = || Point::new(x + w * rng.f32(), y + h * rng.f32());
        let open = (0..100).map(|_| spot()).find(|&at| !is_in_wall(&self.world, at));
        open.unwrap_or_else(spot)
    }
}

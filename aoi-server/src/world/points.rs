//! The watchers of a point.
//!
//! The core judges only entities. So the points, and the eyes near them, are ticked in a scratch
//! world that has the same walls, and none of the core's geometry is repeated here.

use std::collections::{HashMap, HashSet};

use aoi_core::{CellSize, Config, Entity, Shape, View, World};
use parking_lot::Mutex;

/// Keeps what staging overwrites in the core, since the answer is as of the last tick.
#[derive(Default)]
pub(super) struct Points {
    /// The observers whose fields have been written since the last tick, as they were.
    former: HashMap<u64, Entity>,
    /// Made when it is first needed. It has the last tick's walls, and no entities.
    scratch: Mutex<Option<Box<World>>>,
    edited_tiles: HashSet<(u32, u32)>,
    has_new_walls: bool,
}

/// Nothing farther than this on either axis is in the view.
#[deny(clippy::wildcard_enum_match_arm, reason = "a new shape needs an arm here")]
fn extent(view: &View, cell: CellSize) -> f32 {
    let size = match view.shape() {
        Shape::Rect { w, h, .. } => w.max(h) / 2.0,
        Shape::Circle { radius, .. } | Shape::Cone { radius, .. } => radius,
        Shape::Cells { range, .. } => range + 2.0 * cell.w().max(cell.h()),
        Shape::None => 0.0,
        _ => f32::INFINITY,
    };
    // With room for rounding, which is at most 2 at the largest coordinates.
    (size + view.offset().x.abs().max(view.offset().y.abs())) * 1.01 + 4.0
}

fn with_walls_of(core: &World) -> Result<Box<World>, aoi_core::Error> {
    let config = Config::new().with_cell(core.config().cell());
    let mut scratch = World::with_config(config.with_max_entities(aoi_core::MAX_ENTITIES))?;
    if let Some(layout) = core.wall_layout() {
        scratch.set_walls(layout, |column, row| core.is_wall(column, row))?;
    }
    Ok(Box::new(scratch))
}

impl Points {
    /// To be called before an entity is removed, or changed by more than a move.
    pub fn keep_entity(&mut self, core: &World, number: u64) {
        if let Some(entity) = core.seen(number).and_then(|_| core.get(number)) {
            self.former.entry(number).or_insert(entity);
        }
    }

    /// To be called before one tile is set, or all.
    pub fn keep_walls(&mut self, core: &World, tile: Option<(u32, u32)>) -> anyhow::Result<()> {
        if self.scratch.get_mut().is_none() {
            *self.scratch.get_mut() = Some(with_walls_of(core)?);
        }
        self.has_new_walls |= tile.is_none();
        self.edited_tiles.extend(tile);
        Ok(())
    }

    /// To be called after each tick.
    pub fn catch_up(&mut self, core: &World) {
        let Self { scratch, edited_tiles, has_new_walls, .. } = std::mem::take(self);
        let scratch = scratch.into_inner().filter(|_| !has_new_walls).and_then(|mut scratch| {
            let mut copy =
                |&(column, row)| scratch.set_wall(column, row, core.is_wall(column, row));
            edited_tiles.iter().try_for_each(&mut copy).ok().map(|()| scratch)
        });
        self.scratch = Mutex::new(scratch);
    }

    fn at_last_tick(&self, core: &World, number: u64) -> Option<Entity> {
        let position = core.seen(number)?.position;
        let entity = self.former.get(&number).copied().or_else(|| core.get(number))?;
        Some(entity.with_position(position))
    }

    /// For each of `points`, which give a place and layers, the observers that have it in view.
    pub fn watchers(&self, core: &World, points: &[Entity]) -> anyhow::Result<Vec<Vec<u64>>> {
        let mut places: Vec<_> = points.iter().map(Entity::position).collect();
        places.sort_unstable_by(|a, b| a.x.total_cmp(&b.x));
        let mut eyes = Vec::new();
        // By group, those that see through its members' eyes.
        let mut sharers = HashMap::<u64, Vec<u64>>::new();
        for seen in core.all_seen() {
            let Some(entity) = self.at_last_tick(core, seen.id) else { continue };
            let Some(view) = entity.view() else { continue };
            if let Some(group) = entity.group().filter(|_| entity.rules().group_sight()) {
                sharers.entry(group).or_default().push(seen.id);
            }
            let (at, extent) = (seen.position, extent(&view, core.config().cell()));
            let from = places.partition_point(|place| place.x < at.x - extent);
            let mut in_column = places[from..].iter().take_while(|place| place.x <= at.x + extent);
            if in_column.any(|place| (place.y - at.y).abs() <= extent) {
                eyes.push((seen.id, entity, view));
            }
        }

        let mut watchers = vec![Vec::new(); points.len()];
        for (&(number, eye, _), seen) in eyes.iter().zip(self.look(core, &eyes, points)?) {
            let owner = eye.owner().and_then(|owner| self.at_last_tick(core, owner));
            let groups = [eye.group(), owner.and_then(|owner| owner.group())];
            let sharing = groups.iter().flatten().filter_map(|it| sharers.get(it)).flatten();
            for receiver in [number].into_iter().chain(eye.owner()).chain(sharing.copied()) {
                let observes = |it: &Entity| it.view().is_some() && it.rules().diffs();
                let entity = self.at_last_tick(core, receiver).filter(observes);
                let layers = entity.map_or(0, |it| it.rules().layers());
                let on_its_layers = seen.iter().filter(|&&it| points[it].layers() & layers != 0);
                on_its_layers.for_each(|&point| watchers[point].push(receiver));
            }
        }
        for list in &mut watchers {
            list.sort_unstable();
            list.dedup();
        }
        Ok(watchers)
    }

    /// For each eye, the indices of the points in its view.
    fn look(
        &self,
        core: &World,
        eyes: &[(u64, Entity, View)],
        points: &[Entity],
    ) -> anyhow::Result<Vec<Vec<usize>>> {
        let mut slot = self.scratch.lock();
        let mut scratch = slot.take().map_or_else(|| with_walls_of(core), Ok)?;
        let bare = |it: &Entity| Entity::at(0.0, 0.0).with_position(it.position()).with_z(it.z());
        let as_eye = |(_, it, view): &(u64, Entity, View)| {
            let eye = bare(it).with_facing(it.facing()).with_view(view.with_band(0.0));
            eye.with_layers(0)
        };
        for (index, entity) in (0..).zip(points.iter().map(bare).chain(eyes.iter().map(as_eye))) {
            scratch.insert(index, entity)?;
        }
        let mut seen = vec![Vec::new(); eyes.len()];
        scratch.tick(|diff| {
            let eye = diff.observer() as usize - points.len();
            seen[eye].extend(diff.enter().map(|point| point.id as usize));
        });
        (0..points.len() + eyes.len()).try_for_each(|index| scratch.remove(index as u64))?;
        scratch.tick(|_| {});
        *slot = Some(scratch);
        Ok(seen)
    }
}

//! Small scenes of the kinds that engines get wrong.
//!
//! Unless one says otherwise, observer `O` is at (0, 0) with a circle of 10 and a band of 2.

mod basic_rule;
mod batches;
mod explanations;
mod families;
mod further_rules;
mod handles;
mod hard_cases;
mod inline_size;
mod layers;
mod limits;
mod refusals;
mod shrinking;
mod snapshots;
mod updates;
mod zones;

use aoi_core::{CellSize, Config, Entity, View, World};

const O: u64 = 1;
const E: u64 = 2;
const F: u64 = 3;
const VIEW: View = View::circle(10.0).with_band(2.0);
const NOTHING: &str = "";

fn observer(x: f32, y: f32) -> Entity {
    Entity::at(x, y).with_view(VIEW)
}

/// A world with `O` in it, not yet ticked.
fn scene() -> World {
    let config = Config::new().with_cell(CellSize::new(10.0, 10.0).unwrap());
    let mut world = World::with_config(config).unwrap();
    world.insert(O, observer(0.0, 0.0)).unwrap();
    world
}

/// Ticks, and spells the diffs: `1:-2x+3` is observer 1, for whom 2 left, gone, and 3 entered.
fn tick(world: &mut World) -> String {
    let mut buffer = aoi_core::DiffBuffer::new();
    world.tick_into(&mut buffer);
    buffer.sort();
    let diffs = buffer.iter().map(|diff| {
        let leaves = diff
            .leave
            .iter()
            .map(|id| format!("-{id}{}", if diff.gone.contains(id) { "x" } else { "" }));
        let enters = diff.enter.iter().map(|seen| format!("+{}", seen.id));
        format!("{}:{}", diff.observer, leaves.chain(enters).collect::<String>())
    });
    diffs.collect::<Vec<_>>().join(" ")
}

fn put(world: &mut World, id: u64, entity: Entity) -> String {
    world.insert(id, entity).unwrap();
    tick(world)
}

fn walk(world: &mut World, id: u64, x: f32, y: f32) -> String {
    world.move_to(id, (x, y)).unwrap();
    tick(world)
}

fn change(world: &mut World, id: u64, change: impl FnOnce(Entity) -> Entity) -> String {
    world.update(id, change).unwrap();
    tick(world)
}

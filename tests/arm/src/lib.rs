//! Seeded scenes that run alike on every CPU: each shape of view with each rule.

#![no_std]

extern crate alloc;

use alloc::vec::Vec;
use core::fmt;

use aoi_core::{Area, Entity, Error, Point, Rules, View, WallLayout, World};
use fastrand::Rng;

const ENTITIES: u64 = 400;
const SIDE: f32 = 300.0;
const TICKS: u64 = 24;

const SHAPES: [(&str, View); 4] = [
    ("rect", View::rect(60.0, 40.0)),
    ("circle", View::circle(30.0)),
    ("cone", View::cone(45.0, 100.0)),
    ("cells", View::cells(20.0)),
];

/// Makes one entity of a scene, from its id, its place and the scene's view.
type Rule = fn(u64, Entity, View) -> Entity;

const RULES: [(&str, Rule); 8] = [
    ("plain", |_, it, view| it.with_view(view)),
    ("bodies", |id, it, view| it.with_view(view).with_radius((id % 4) as f32)),
    ("height", |id, it, view| it.with_view(view.with_height(Some(2.0))).with_z((id % 9) as f32)),
    ("walls", |_, it, view| it.with_view(view.with_line_of_sight(true))),
    ("layers", |id, it, view| {
        let rules = Rules::new().with_layers(1 + id as u32 % 3);
        it.with_view(view).with_layers(1 << (id % 2)).with_rules(rules)
    }),
    ("parties", |id, it, view| {
        it.with_view(view).with_group(Some(id / 3)).with_rules(Rules::new().with_group_sight(true))
    }),
    ("cap", |_, it, view| {
        it.with_view(view).with_rules(Rules::new().with_max_visible(Some(6)).with_linger(2))
    }),
    ("tiers", |_, it, view| {
        it.with_view(view).with_rules(Rules::new().with_tier(15.0, 3).with_max_updates(Some(5)))
    }),
];

/// A count and a sum of hashes, in which order does not matter.
#[derive(Default)]
struct Digest {
    count: u64,
    sum: u64,
}

impl Digest {
    fn add(&mut self, tick: u64, observer: u64, target: u64) {
        self.count += 1;
        self.sum =
            self.sum.wrapping_add(Rng::with_seed(tick << 40 | observer << 20 | target).u64(..));
    }
}

fn play(view: View, rule: Rule) -> Result<[Digest; 4], Error> {
    let mut rng = Rng::with_seed(1);
    let mut world = World::new();
    world
        .set_walls(WallLayout::new(60, 60, 5.0), |column, row| (column * 7 + row * 13) % 17 == 0)?;
    let mut places: Vec<_> = (0..ENTITIES).map(|_| anywhere(&mut rng)).collect();
    for (id, place) in (0..).zip(&places) {
        let entity = Entity::at(place.x, place.y).with_facing(360.0 * rng.f32());
        world.insert(id, rule(id, entity, view.with_band(3.0)))?;
    }

    let [mut enters, mut leaves, mut updates, mut answers] = <[Digest; 4]>::default();
    for tick in 0..TICKS {
        world.tick(|diff| {
            diff.leave().for_each(|id| leaves.add(tick, diff.observer(), id));
            diff.enter().for_each(|seen| enters.add(tick, diff.observer(), seen.id));
        });
        for id in 0..ENTITIES {
            world.for_each_due(id, |seen| updates.add(tick, id, seen.id));
        }
        world.for_each_watcher(tick, |id| answers.add(tick, id, tick));
        world.for_each_in(Area::circle(places[0], 50.0), |seen| answers.add(tick, 0, seen.id))?;

        // Busy ticks and quiet ones take different paths.
        let movers = if tick % 4 == 3 { 5 } else { places.len() };
        for (id, place) in (0..).zip(&mut places[..movers]) {
            *place = match rng.u32(..100) {
                0 => anywhere(&mut rng),
                _ => Point::new(place.x + 4.0 * rng.f32() - 2.0, place.y + 4.0 * rng.f32() - 2.0),
            };
            world.move_to(id, *place)?;
        }
    }
    Ok([enters, leaves, updates, answers])
}

/// On whole numbers, so that many pairs lie exactly on the edge of a view.
fn anywhere(rng: &mut Rng) -> Point {
    Point::new(rng.u32(..SIDE as u32) as f32, rng.u32(..SIDE as u32) as f32)
}

/// Gives `print` a line for each scene and kind of result.
pub fn play_all(mut print: impl FnMut(fmt::Arguments<'_>)) -> Result<(), Error> {
    for (shape, view) in SHAPES {
        for (name, rule) in RULES {
            let kinds = ["enters", "leaves", "updates", "answers"];
            for (kind, Digest { count, sum }) in kinds.into_iter().zip(play(view, rule)?) {
                assert!(count > 0, "{shape} with {name} has no {kind}");
                print(format_args!("{shape} with {name}: {count} {kind}, digest {sum:x}"));
            }
        }
    }
    Ok(())
}

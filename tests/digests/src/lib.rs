//! Seeded scenes that run alike on every CPU: each shape of view with each rule.
//! `bindings/csharp/tests/Scenes.cs` plays the same.

#![no_std]

extern crate alloc;

use alloc::vec::Vec;
use core::fmt;

use aoi_core::{Area, Entity, Error, Rules, Shape, View, WallLayout, World};

const ENTITIES: u64 = 400;
const SIDE: u64 = 300;
const TICKS: u64 = 24;

const SHAPES: [(&str, View); 6] = [
    ("rect", View::rect(60.0, 40.0).with_offset(5.0, -2.0)),
    ("circle", View::circle(30.0)),
    ("cone", View::cone(45.0, 100.0).with_band_angle(10.0)),
    ("cells", View::cells(20.0)),
    ("sphere", View::sphere(30.0)),
    ("polygon", View::polygon()),
];

/// The polygon is an arrowhead, and so concave.
const POINTS: [[f32; 2]; 4] = [[50.0, 0.0], [-30.0, 40.0], [-10.0, 0.0], [-30.0, -40.0]];

/// Makes one entity of a scene, from its id, its place and the scene's view.
type Rule = fn(u64, Entity, View) -> Entity;

const RULES: [(&str, Rule); 18] = [
    ("plain", |_, it, view| it.with_view(view)),
    ("bodies", |id, it, view| it.with_view(view).with_radius((id % 4) as f32)),
    ("height", |id, it, view| {
        let height = (!matches!(view.shape(), Shape::Sphere { .. })).then_some(2.0);
        it.with_view(view.with_height(height)).with_z((id % 9) as f32)
    }),
    ("walls", |_, it, view| it.with_view(view.with_line_of_sight(true))),
    ("layers", |id, it, view| {
        let rules = Rules::new().with_layers(1 + id as u32 % 3);
        it.with_view(view).with_layers(1 << (id % 2)).with_rules(rules)
    }),
    ("stealth", |id, it, view| {
        let rules = Rules::new().with_detects(id as u32 % 4);
        it.with_view(view).with_stealth(id as u32 % 3).with_rules(rules)
    }),
    ("landmarks", |id, it, view| {
        it.with_view(view).with_seen_from((id % 50 == 0).then_some(80.0)).with_global(id == 7)
    }),
    ("pets", |id, it, view| {
        let rules = Rules::new().with_diffs(id % 4 != 1);
        it.with_view(view).with_owner((id % 2 == 1).then(|| id - 1)).with_rules(rules)
    }),
    ("parties", |id, it, view| {
        it.with_view(view).with_group(Some(id / 3)).with_rules(Rules::new().with_group_sight(true))
    }),
    ("cap", |id, it, view| {
        let rules = Rules::new().with_max_visible(Some(6)).with_max_enters(Some(3)).with_linger(2);
        it.with_view(view).with_priority(id as i32 % 5 - 2).with_rules(rules)
    }),
    ("tiers", |_, it, view| {
        it.with_view(view).with_rules(Rules::new().with_tier(15.0, 3).with_max_updates(Some(5)))
    }),
    ("families", |id, it, view| it.with_view(view).with_parent((id % 3 > 0).then(|| id - 1))),
    ("loot", |id, it, view| it.with_view(view).with_seen_within((id % 2 == 0).then_some(12.0))),
    ("dwell", |_, it, view| it.with_view(view).with_rules(Rules::new().with_dwell(2))),
    ("zones", |id, it, view| {
        it.with_view(view)
            .with_group(Some(id / 3))
            .with_rules(Rules::new().with_sensor(id % 2 == 0))
    }),
    ("peek", |id, it, view| {
        let view = view.with_line_of_sight(true).with_peek(Some(1.0));
        it.with_view(view).with_radius((id % 3) as f32)
    }),
    ("detection", |id, it, view| {
        let rules = Rules::new().with_detects_within(Some(9.0));
        it.with_view(view).with_stealth(id as u32 % 2).with_rules(rules)
    }),
    ("periods", |id, it, view| it.with_view(view).with_update_every(1 + id as u16 % 4)),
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
        self.sum = self.sum.wrapping_add(mix(tick << 40 | observer << 20 | target));
    }
}

fn play(view: View, rule: Rule) -> Result<[Digest; 4], Error> {
    let mut draws = 0;
    let mut below = |end: u64| {
        draws += 1;
        (mix(draws) % end) as f32
    };
    let mut world = World::new();
    world
        .set_walls(WallLayout::new(60, 60, 5.0), |column, row| (column * 7 + row * 13) % 17 == 0)?;
    let mut places = Vec::new();
    for id in 0..ENTITIES {
        // On whole numbers, so that many pairs lie exactly on the edge of a view.
        let (x, y) = (below(SIDE), below(SIDE));
        places.push((x, y));
        let entity = Entity::at(x, y).with_facing(below(360));
        let entity = rule(id, entity, view.with_band(3.0));
        if matches!(view.shape(), Shape::Polygon { .. }) {
            world.insert_with_points(id, entity, &POINTS)?;
        } else {
            world.insert(id, entity)?;
        }
    }

    let [mut enters, mut leaves, mut updates, mut answers] = <[Digest; 4]>::default();
    for tick in 0..TICKS {
        world.tick(|diff| {
            diff.leave().for_each(|id| leaves.add(tick, diff.observer(), id));
            diff.enter().for_each(|seen| enters.add(tick, diff.observer(), seen.id));
        });
        world.for_each_update(|due| {
            due.targets().for_each(|seen| updates.add(tick, due.observer(), seen.id));
        });
        world.for_each_watcher(tick, |id| answers.add(tick, id, tick));
        world.for_each_in(Area::circle(places[0], 50.0), |seen| answers.add(tick, 0, seen.id))?;
        world.point_watchers(places[1], 0.0, 1)?.iter().for_each(|&id| answers.add(tick, id, 0));

        // Busy ticks and quiet ones take different paths.
        let movers = if tick % 4 == 3 { 5 } else { places.len() };
        for (id, place) in (0..).zip(&mut places[..movers]) {
            let jumps = below(100) == 0.0;
            let mut next =
                |at: f32| if jumps { below(SIDE) } else { at + below(4096) / 1024.0 - 2.0 };
            *place = (next(place.0), next(place.1));
            world.move_to(id, *place)?;
        }
    }
    Ok([enters, leaves, updates, answers])
}

/// Written out, so that another language can have the same.
fn mix(value: u64) -> u64 {
    let value = value.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let value = (value ^ value >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    value ^ value >> 31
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

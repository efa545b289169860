use aoi_core::{Error, InlineWorld, Rules, WallLayout};

use super::*;

/// Written once from `sample`. It must open in every later release, so it is never regenerated.
const FORMAT_1: &[u8] = include_bytes!("../fixtures/format-1.aoi");
/// Written once from `extended_sample`.
const EXTENDED: &[u8] = include_bytes!("../fixtures/format-1-extended.aoi");
/// Written once from `format_2_sample`.
const FORMAT_2: &[u8] = include_bytes!("../fixtures/format-2.aoi");

/// A world with a pair in the band, a lingerer, every kind of field, and staged changes.
fn sample() -> World {
    let mut world = scene();
    let layout = WallLayout::new(5, 7, 2.0).with_origin(100.0, 0.0);
    world.set_walls(layout, |column, _| column == 2).unwrap();
    let view = View::cone(30.0, 120.0)
        .with_band_angle(5.0)
        .with_height(Some(4.0))
        .with_line_of_sight(true);
    let rules =
        Rules::new().with_linger(3).with_max_visible(Some(9)).with_tier(8.0, 2).with_detects(4);
    world
        .insert(4, Entity::at(101.0, 1.0).with_view(view).with_rules(rules).with_group(Some(6)))
        .unwrap();
    world
        .insert(
            5,
            Entity::at(103.0, 1.0).with_stealth(4).with_tag(77).with_z(1.0).with_facing(30.0),
        )
        .unwrap();
    world
        .insert(6, Entity::at(-500.0, 0.0).with_owner(Some(4)).with_radius(2.0).with_priority(-3))
        .unwrap();
    world.insert(E, Entity::at(5.0, 0.0).with_watch_events(true)).unwrap();
    world.insert(F, Entity::at(1.0, 0.0)).unwrap();
    world.set_hidden(O, &[F]).unwrap();
    world.set_shown(O, &[6]).unwrap();
    tick(&mut world);
    world.move_to(5, (109.0, 1.0)).unwrap();
    walk(&mut world, E, 11.0, 0.0);
    world.remove(6).unwrap();
    world.insert(7, Entity::at(0.0, 3.0)).unwrap();
    world
}

/// The same with every rule that release 1 lacks, a newcomer that dwells, and a staged parent.
fn extended_sample() -> World {
    let mut world = sample();
    let zone = Entity::at(0.0, 0.0).with_view(View::polygon()).with_layers(0);
    let zone = zone.with_rules(Rules::new().with_sensor(true).with_dwell(2));
    world.insert_with_points(8, zone, &[(-1.0, 2.0), (1.0, 2.0), (0.0, 9.0)]).unwrap();
    let ship = View::sphere(4.0).with_line_of_sight(true).with_peek(Some(1.0));
    world.insert(9, Entity::at(2.0, 0.0).with_view(ship).with_seen_within(Some(3.0))).unwrap();
    world.insert(10, Entity::at(70.0, 0.0).with_parent(Some(9))).unwrap();
    tick(&mut world);
    world.insert(11, Entity::at(80.0, 0.0).with_parent(Some(10))).unwrap();
    world
}

/// A target with stealth that is detected, and whose change is held.
fn format_2_sample() -> World {
    let mut world = scene();
    world.update(O, |it| it.with_rules(Rules::new().with_detects_within(Some(3.0)))).unwrap();
    put(&mut world, E, Entity::at(3.0, 0.0).with_stealth(1).with_update_every(50));
    walk(&mut world, E, 4.0, 0.0);
    world
}

fn restored(bytes: &[u8]) -> Result<World, Error> {
    let mut world = World::new();
    world.restore(bytes).map(|()| world)
}

/// Restores `snapshot` after `change`, with its checksum made good.
fn forged(snapshot: &[u8], change: impl FnOnce(&mut [u8])) -> Result<World, Error> {
    let mut bytes = snapshot[..snapshot.len() - 4].to_vec();
    change(&mut bytes);
    bytes.extend(crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC).checksum(&bytes).to_le_bytes());
    restored(&bytes)
}

#[test]
fn the_stored_format_1_opens_whole() {
    let (mut world, original) = (restored(FORMAT_1).unwrap(), sample());
    assert_eq!((world.last_tick(), world.config()), (2, original.config()));
    assert!((0..9).all(|id| world.get(id) == original.get(id)));
    assert_eq!([world.visible(O), world.visible(4)], [[E, 6], [5, 6]]);
    assert_eq!([(); 3].map(|()| tick(&mut world)), ["1:-6x+7 4:-6x", NOTHING, "4:-5"]);
}

#[test]
fn the_stored_extended_format_opens_whole() {
    let (mut world, original) = (restored(EXTENDED).unwrap(), extended_sample());
    assert!(
        (0..12)
            .all(|id| (world.get(id), world.points(id)) == (original.get(id), original.points(id)))
    );
    assert_eq!([(); 3].map(|()| tick(&mut world)), ["1:+11 9:+11", "4:-5 8:+7", NOTHING]);
}

#[test]
fn the_stored_format_2_opens_whole() {
    let (mut world, original) = (restored(FORMAT_2).unwrap(), format_2_sample());
    assert!([O, E].into_iter().all(|id| world.get(id) == original.get(id)));
    let mut due = Vec::new();
    for _ in 0..100 {
        assert_eq!(tick(&mut world), NOTHING);
        world.for_each_due(O, |seen| due.push((seen.id, seen.position.x)));
    }
    assert_eq!(due, [(E, 4.0)]);
}

#[test]
fn a_root_that_dwells_while_its_global_child_is_nearly_detected_is_restored() {
    let mut world = scene();
    let rules = Rules::new().with_detects_within(Some(3.0)).with_dwell(2);
    world.update(O, |it| it.with_rules(rules)).unwrap();
    let child = Entity::at(4.0, 0.0).with_stealth(1).with_global(true).with_parent(Some(E));
    world.insert(F, child).unwrap();
    assert_eq!(put(&mut world, E, Entity::at(4.0, 0.0)), NOTHING);
    let mut world = restored(&world.snapshot()).unwrap();
    assert_eq!([(); 2].map(|()| tick(&mut world)), [NOTHING, "1:+2"]);
}

#[test]
fn every_world_is_written_in_the_one_format() {
    for world in [World::new(), sample(), extended_sample()] {
        assert_eq!(world.snapshot()[4..8], [2, 0, 0, 0]);
    }
}

#[test]
fn any_damaged_byte_or_cut_is_refused() {
    for at in 0..FORMAT_1.len() {
        let mut bytes = FORMAT_1.to_vec();
        bytes[at] ^= 0x10;
        assert!(restored(&bytes).is_err() && restored(&FORMAT_1[..at]).is_err(), "byte {at}");
    }
}

#[test]
fn a_forged_snapshot_with_a_good_checksum_cannot_corrupt_a_world() {
    let (mut rng, mut accepted) = (fastrand::Rng::with_seed(1), 0);
    for original in [FORMAT_1, EXTENDED, FORMAT_2].repeat(10_000) {
        let result = forged(original, |bytes| {
            for _ in 0..rng.u8(1..3) {
                let at = rng.usize(8..bytes.len());
                bytes[at] = if rng.bool() { rng.u8(..13) } else { rng.u8(..) };
            }
        });
        let Ok(mut world) = result else { continue };
        tick(&mut world);
        for id in world.ids() {
            assert!(world.visible(id).iter().all(|&target| world.watchers(target).contains(&id)));
        }
        accepted += 1;
    }
    assert!(accepted > 1_000);
}

#[test]
fn a_remembered_pair_that_no_tick_could_leave_is_refused() {
    let (root, child) = (0x0123_4567_89ab_cdef_u64, F);
    let mut world = scene();
    change(&mut world, O, |it| it.with_view(VIEW.with_line_of_sight(true)));
    world.insert(child, Entity::at(1.0, 0.0).with_parent(Some(root))).unwrap();
    put(&mut world, root, Entity::at(1.0, 0.0));

    // Line of sight stores the whole set, which is the root alone: a count, its id and its marks.
    let snapshot = world.snapshot();
    let list = [&1_u32.to_le_bytes()[..], &root.to_le_bytes()].concat();
    let id = 4 + snapshot.windows(12).position(|bytes| bytes == list).unwrap();
    assert!(forged(&snapshot, |_| {}).is_ok());
    assert!(forged(&snapshot, |bytes| bytes[id + 8..id + 12].fill(0xff)).is_err());
    assert!(forged(&snapshot, |it| it[id..id + 8].copy_from_slice(&child.to_le_bytes())).is_err());
}

#[test]
fn a_failed_restore_says_why_and_leaves_the_world_empty() {
    let mut small = InlineWorld::<8, 8>::inline();
    assert_eq!(small.restore(FORMAT_1), Err(Error::NoRoomForRules));
    assert!(small.is_empty() && small.last_tick() == 0);
    assert_eq!(scene().restore(FORMAT_1), Err(Error::NotNew));
    let later = restored(b"AOIW\x03\0\0\0").unwrap_err();
    assert_eq!(later.to_string(), "the snapshot has format 3, which needs a later release");
}

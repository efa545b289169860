//! What is fuzzed. A target may refuse its input; what it accepts must make a sound world.
//!
//! `inputs/TARGET` holds the seeds and every past finding, and the tests replay them.

use std::collections::BTreeSet;
use std::path::Path;

use aoi_core::{Entity, View, World};
use aoi_formats::past::{PlaceReader, Reply, Step};
use aoi_formats::{
    Image, MoveMessage, Names, Playback, SourceOptions, TileMap, TiledWalls, WallsSpec, read_moves,
};

/// Gives `None` if it refuses the input.
pub type Target = fn(&[u8]) -> Option<()>;

pub const TARGETS: [(&str, Target); 8] = [
    ("trace", trace),
    ("scene", scene),
    ("map", map),
    ("tiled", tiled),
    ("snapshot", snapshot),
    ("image", image),
    ("binary", binary),
    ("past", past),
];

fn trace(bytes: &[u8]) -> Option<()> {
    play(SourceOptions::default().trace("fuzz", bytes).ok()?)
}

fn scene(bytes: &[u8]) -> Option<()> {
    // A large crowd is valid and slow, and a `file` is no part of the input.
    let text = str::from_utf8(bytes).ok()?;
    let is_small =
        |rest: &str| rest.lines().next().is_some_and(|line| line.len() <= 5 && !line.contains('x'));
    (text.split("count").skip(1).all(is_small) && !text.contains("file") && !text.contains('\\'))
        .then_some(())?;
    play(SourceOptions::default().scene("fuzz", bytes, Path::new("")).ok()?)
}

fn map(bytes: &[u8]) -> Option<()> {
    walls(&TileMap::read(bytes).ok()?)
}

fn tiled(bytes: &[u8]) -> Option<()> {
    // A vast and empty map is valid and slow.
    let tiles = TiledWalls::read(bytes, None).ok()?.tiles;
    if u64::from(tiles.columns) * u64::from(tiles.rows) < 1 << 16 {
        walls(&tiles)
    } else {
        Some(())
    }
}

fn walls(tiles: &TileMap) -> Option<()> {
    let mut world = World::new();
    WallsSpec::default().stage(tiles, &mut world).ok()?;
    let again = WallsSpec::describe(&world).tiles().expect("what is written can be read");
    let mut places = (0..again.rows).flat_map(|y| (0..again.columns).map(move |x| (x, y)));
    assert!(places.all(|(x, y)| again.is_wall(x, y) == tiles.is_wall(x, y)));
    Some(())
}

/// The input's checksum is made right, or nothing would get past it.
fn snapshot(bytes: &[u8]) -> Option<()> {
    let (body, mut world) = (bytes.split_last_chunk::<4>()?.0, World::new());
    let checksum = crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC).checksum(body);
    if world.restore(&[body, &checksum.to_le_bytes()].concat()).is_err() {
        assert!(world.is_empty() && world.last_tick() == 0);
        return None;
    }
    // A restore believes what an observer is said to see through borrowed eyes, until the next tick.
    let owns = |id| world.all_seen().any(|it| world.get_ticked(it.id).unwrap().owner() == Some(id));
    let borrows = |id| owns(id) || world.get_ticked(id).unwrap().rules().group_sight();
    let [seen, watching] = pairs(&world);
    assert!(watching.is_subset(&seen) && seen.difference(&watching).all(|pair| borrows(pair.0)));

    let mut copy = World::new();
    copy.restore(&world.snapshot()).expect("what is written can be read");
    for _ in 0..2 {
        tick(&mut world);
        tick(&mut copy);
    }
    Some(())
}

/// The input is only the line of JSON, since `snapshot` covers the rest.
fn image(line: &[u8]) -> Option<()> {
    let bytes = [line, b"\n", include_bytes!("../inputs/snapshot/format-1.aoi")].concat();
    let (image, world) = Image::<serde_json::Value>::read(&bytes).ok()?;
    let written = Image::write(image.names, image.server, &world).expect("it can be written");
    Image::<serde_json::Value>::read(&written).expect("what is written can be read");
    Some(())
}

fn binary(bytes: &[u8]) -> Option<()> {
    let (message, mut world) = (MoveMessage::read(bytes).ok()?, World::new());
    for id in 0..40 {
        let view = View::circle(5.0 + id as f32).with_band(2.0);
        world.insert(id, Entity::at(id as f32, 0.0).with_view(view)).expect("it is valid");
    }
    for (index, (id, to)) in read_moves(message.items).enumerate() {
        if index % 16 == 0 {
            tick(&mut world);
        }
        world.move_to(id, to).ok()?;
    }
    tick(&mut world);
    Some(())
}

/// The input is one step of a recording, which is played twice. It is also tried as the server's reply.
fn past(bytes: &[u8]) -> Option<()> {
    let _ = Reply::read(&[b"AOIP\x01\0\0\0", bytes].concat());
    let step = Step::read(bytes).ok()?;
    let (mut world, mut names, mut places) =
        (World::new(), Names::default(), PlaceReader::default());
    for _ in 0..2 {
        step.edits.stage(&mut world, &mut names).ok()?;
        places.stage(step.places, &mut world).ok()?;
        tick(&mut world);
    }
    Some(())
}

fn play(mut playback: Playback) -> Option<()> {
    let mut world = playback.start().ok()?;
    for _ in 0..3 {
        playback.stage(&mut world).ok()?;
        tick(&mut world);
    }
    Some(())
}

/// The pairs by the visible sets, and by the watchers.
fn pairs(world: &World) -> [BTreeSet<(u64, u64)>; 2] {
    let (mut seen, mut watching) = (BTreeSet::new(), BTreeSet::new());
    world.for_each_pair(|id, target| assert!(seen.insert((id, target.id))));
    for target in world.all_seen() {
        world.for_each_watcher(target.id, |id| assert!(watching.insert((id, target.id))));
    }
    [seen, watching]
}

/// Ticks, and checks that the diffs, the visible sets and the watchers tell one story.
fn tick(world: &mut World) {
    let [mut told, _] = pairs(world);
    world.tick(|diff| {
        assert!(diff.leave().all(|id| told.remove(&(diff.observer(), id))));
        assert!(diff.enter().all(|seen| told.insert((diff.observer(), seen.id))));
    });
    assert_eq!(pairs(world), [told.clone(), told]);
}

#[test]
fn seeds_are_accepted_and_findings_stay_fixed() {
    for (name, target) in TARGETS {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("inputs").join(name);
        for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            let accepted = target(&std::fs::read(&path).unwrap()).is_some();
            let is_refusal = path.file_name().unwrap().to_string_lossy().starts_with("refused-");
            assert_eq!(accepted, !is_refusal, "{}", path.display());
        }
    }
}

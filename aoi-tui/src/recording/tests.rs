use std::io;

use aoi_core::{Entity, View, World};
use aoi_formats::past::{Edits, PlaceWriter, Record, Step};
use aoi_formats::{Id, Image, Names};
use serde_json::json;

use super::record::{HEAD_BYTES, Head, pack, unpack};
use super::{Cursor, Recording, Writer};
use crate::replay::Sequel;
use crate::tick::Frames;
use crate::timeline::{Pair, next_changes};

/// 2 starts beside 1, which sees 10 with a band of 2, and walks off by 1 a tick. Tick n is n seconds
/// after 23:59:50. Only the ticks in `captured` are recorded, and every tenth has an image.
pub fn walk(captured: &[(u64, Sequel)]) -> Vec<u8> {
    let (mut world, mut writer) = (World::new(), Writer::new(Vec::new(), u64::MAX).unwrap());
    let mut places = PlaceWriter::default();
    world.insert(1, Entity::at(0.0, 0.0).with_view(View::circle(10.0).with_band(2.0))).unwrap();
    for tick in 1..=captured[captured.len() - 1].0 {
        world.insert(2, Entity::at(tick as f32, 0.0)).unwrap();
        world.tick(|_| {});
        let Some(&(_, sequel)) = captured.iter().find(|it| it.0 == tick) else { continue };
        let data = json!({"hp": tick, "name": "orc\u{1b}[2J"});
        let mut record =
            Record { tick, millis: 1_000 * (86_390 + tick as i64), ..Record::default() };
        if sequel == Sequel::WithDiffs {
            let edits: Edits =
                serde_json::from_str(&json!({"data": [[2, data]]}).to_string()).unwrap();
            record.step = Step::begin(0, &edits).unwrap();
            places.write(&world, &mut record.step);
        }
        if sequel != Sequel::WithDiffs || tick % 10 == 0 {
            let server = json!({"expiry": {"2": [99, tick + 99]}, "data": {"ticked": {"2": data}, "staged": {}}});
            (record.image, places) =
                (Image::write(Names::default(), server, &world).unwrap(), PlaceWriter::default());
        }
        writer.append(sequel, &record).unwrap();
    }
    writer.out
}

pub fn every_tick(last: u64) -> Vec<u8> {
    let sequel = |tick| if tick == 1 { Sequel::NewWorld } else { Sequel::WithDiffs };
    walk(&Vec::from_iter((1..=last).map(|tick| (tick, sequel(tick)))))
}

pub fn open(bytes: &[u8]) -> anyhow::Result<Recording> {
    Recording::read("walk", io::Cursor::new(bytes.to_vec()))
}

fn timeline(recording: Recording) -> Vec<String> {
    let (mut cursor, pair) =
        (Cursor::new(recording), Pair { observer: Id::Number(1), target: Id::Number(2) });
    let changes = std::iter::from_fn(|| next_changes(&mut cursor, &pair).unwrap()).flatten();
    changes.map(|change| format!("{} {}: {}", change.frame, change.enters, change.reason)).collect()
}

#[test]
fn any_record_is_reached_in_any_order() {
    let mut cursor = Cursor::new(open(&every_tick(100)).unwrap());
    for record in (0..100).map(|step| step * 37 % 100) {
        cursor.seek(record + 1).unwrap();
        let (state, tick) = (cursor.state(), record + 1);
        assert_eq!(state.world.seen(2).unwrap().position.x, tick as f32);
        assert_eq!(state.world.sees(1, 2), tick <= 12);
        assert!(state.fields(2)["data"].get().contains(&format!(r#""hp":{tick},"#)));
    }
}

#[test]
fn one_that_is_cut_anywhere_opens_up_to_the_cut() {
    let (whole, ends) = (every_tick(3), [1, 2, 3].map(|ticks| every_tick(ticks).len()));
    for length in 4..=whole.len() {
        let expected = ends.iter().filter(|&&end| end <= length).count();
        match open(&whole[..length]) {
            Err(fault) => assert!(expected == 0 && fault.to_string().contains("no whole tick")),
            Ok(recording) => {
                assert_eq!(recording.frames(), expected);
                assert_eq!(recording.notes.warnings.is_empty(), ends.contains(&length));
                let mut cursor = Cursor::new(recording);
                cursor.seek(expected).unwrap();
                assert_eq!(cursor.state().world.len(), 2);
            }
        }
    }
}

#[test]
fn damage_is_named_and_never_shown_as_a_world() {
    let (whole, second) = (every_tick(2), every_tick(1).len());
    for at in second..whole.len() {
        let mut bytes = whole.clone();
        bytes[at] ^= 0x01;
        let recording = open(&bytes).unwrap();
        if at < second + HEAD_BYTES {
            assert!(recording.notes.warnings[0].contains("damaged after tick 1"));
            continue;
        }
        let mut cursor = Cursor::new(recording);
        match cursor.seek(2) {
            Err(fault) => assert_eq!(fault.to_string(), "the record of tick 2 is damaged"),
            // A few bits of a packed part mean nothing.
            Ok(()) => assert_eq!(cursor.state().world.seen(2).unwrap().position.x, 2.0),
        }
    }
    let later = [b"AOIR\x04\0\0\0", &whole[8..]].concat();
    assert!(open(&later).is_err_and(|fault| fault.to_string().contains("needs a later release")));
}

#[test]
fn a_gap_is_named_and_no_reason_is_made_up_for_it() {
    let without_diffs = open(&walk(&[(1, Sequel::NewWorld), (15, Sequel::WithoutDiffs)])).unwrap();
    assert_eq!(without_diffs.notes.facts, ["missed ticks 2 to 14"]);
    assert!(
        timeline(without_diffs)[1].starts_with("15 false: at or before this tick; it is outside")
    );
    // In format 2, the diffs of a tick could be there without its positions.
    let without_positions = open(include_bytes!("format-2-gap.aoir")).unwrap();
    assert_eq!(
        without_positions.notes.facts,
        ["missed the positions at ticks 2 to 14, but not the enters and leaves"]
    );
    assert!(
        timeline(without_positions)[1]
            .starts_with("13 false: its tick was missed; at tick 15, it is outside")
    );
}

#[test]
fn a_tick_or_a_time_finds_its_record_also_past_midnight() {
    let recording = open(&every_tick(20)).unwrap();
    let texts = ["7", "23:59:55", "00:00:05", "1970-01-02 00:00:01", "1970-01-02T01:00:02+01:00"];
    assert_eq!(texts.map(|text| recording.find(text).unwrap() + 1), [7, 5, 15, 11, 12]);
    assert_eq!(["-5s", "-1m"].map(|text| recording.find(text).unwrap() + 1), [15, 1]);
    assert!(recording.find("21").is_err() && recording.find("soon").is_err());
}

/// Each file is `every_tick(14)`, as it was first written in that format.
#[test]
fn each_format_opens() {
    for file in [
        &include_bytes!("format-1.aoir")[..],
        include_bytes!("format-2.aoir"),
        include_bytes!("format-3.aoir"),
    ] {
        let mut cursor = Cursor::new(open(file).unwrap());
        let leave = &timeline(cursor.recording.clone())[1];
        assert!(leave.starts_with("13 false: it is outside the view (13"));
        cursor.seek(12).unwrap();
        assert!(cursor.state().world.sees(1, 2));
    }
}

/// Damage that the checksums do not catch: in a head's fields, a step, or an image's JSON.
#[test]
fn a_forged_record_is_refused_or_played_without_a_panic() {
    let (whole, longer) = (every_tick(9), every_tick(10));
    let (head, rest) = longer[whole.len()..].split_first_chunk::<HEAD_BYTES>().unwrap();
    let (changes, state) = rest.split_at(Head::decode(head).unwrap().changes_bytes as usize);
    let parts = [changes, state].map(|part| unpack(part, &[]).unwrap());
    let (mut rng, mut played) = (fastrand::Rng::with_seed(1), 0);
    let rounds = std::env::var("AOI_SEEDS").map_or(1_000, |it| it.parse().unwrap());
    for _ in 0..rounds {
        let mut bytes = whole.clone();
        for _ in 0..2 {
            let mut parts = parts.clone();
            let part = &mut parts[rng.usize(..2)];
            let at =
                rng.usize(..part.windows(4).position(|it| it == b"AOIW").unwrap_or(part.len()));
            let words = ["", "0", "-1", "18446744073709551615", "1e99", "null", "[]", "\"\""];
            part.splice(at..at + rng.usize(..2), rng.choice(words).unwrap().bytes());
            parts[0].extend((0..rng.usize(..4).saturating_sub(2) * 9).map(|_| rng.u8(..)));
            let [changes, state] = parts.map(|part| pack(&part).unwrap());
            let head = Head {
                tick: rng.choice([0, 1, 2, u64::MAX]).unwrap(),
                millis: rng.choice([i64::MIN, 0, 253_402_207_200_000, i64::MAX]).unwrap(),
                changes_bytes: changes.len() as u32,
                state_bytes: state.len() as u32,
                sequel: rng
                    .choice([Sequel::WithDiffs, Sequel::WithoutDiffs, Sequel::NewWorld])
                    .unwrap(),
                is_key: rng.bool(),
            };
            bytes.extend([head.encode(), changes, state].concat());
        }
        let mut cursor = Cursor::new(open(&bytes).unwrap());
        let _ = cursor.recording.find("12:00");
        played += usize::from((0..11).all(|_| cursor.advance().is_ok()) && cursor.seek(10).is_ok());
    }
    assert!((1..rounds).contains(&played), "{played}");
}

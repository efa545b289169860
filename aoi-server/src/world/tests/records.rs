//! How the stored records may grow. The disk and the cluster's log hold the same ones.

use aoi_core::World;
use aoi_formats::{IdKind, Image, Names};
use serde_json::{Value, json};

use crate::limits::Limits;
use crate::store::Stored;
use crate::world::{Command, WorldState};

/// One of each command, as a release has stored it. Add to these, and never change one.
const COMMANDS: [&[u8]; 9] = [
    b"{\"configure\":{\"tick_hz\":0.0,\"max_entities\":9}}\n",
    b"{\"replace\":{\"id\":1,\"x\":0.0,\"y\":0.0,\"view\":{\"shape\":\"circle\",\"radius\":5.0}}}\n",
    b"{\"batch\":{\"batch\":{\"remove\":[7],\"upsert\":[{\"id\":2,\"x\":9.0,\"y\":0.0,\"tag\":null}]},\"tick\":true}}\n",
    b"{\"walls\":{\"rows\":[\"..\"]}}\n",
    b"{\"tiles\":[{\"column\":1,\"row\":0,\"wall\":true}]}\n",
    b"{\"move\":{\"tick\":true}}\n\x02\0\0\0\0\0\0\0\0\0\x80\x3f\0\0\0\0",
    b"{\"mark\":{\"id\":1,\"mark\":5}}\n",
    b"{\"dismiss\":{\"id\":1,\"redirect\":null}}\n",
    b"{\"turn\":{\"update\":[{\"id\":1}],\"seqs\":[[1,4]],\"emit\":[{\"from\":1,\"data\":0,\"by\":\"player\"}],\"doings\":{\"connected\":[1],\"inputs\":[{\"from\":1,\"seq\":2,\"data\":3}]}}}\n",
];

/// The server's part of an image, as release 1 stored it.
fn release_1_fields() -> Value {
    json!({"tick_hz": 0.0, "epoch": 7, "secret": vec![0; 32], "expiry": {}})
}

fn load(fields: Value, commands: &[&[u8]]) -> Result<WorldState, String> {
    let image = Image::write(Names::new(IdKind::Integer), fields, &World::new()).unwrap();
    let stored = Stored { image, commands: commands.iter().map(|it| it.to_vec()).collect() };
    WorldState::load("w", stored, &Limits::defaults()).map_err(|error| format!("{error:#}"))
}

#[test]
fn earlier_records_load_without_the_fields_added_since() {
    let world = load(release_1_fields(), &COMMANDS).unwrap();
    assert_eq!((world.epoch(), world.core.last_tick(), world.core.visible(1)), (7, 2, vec![2]));
    assert!(world.core.is_wall(1, 0) && world.core.config().max_entities() == 9);
}

#[test]
fn each_command_is_written_as_it_always_was() {
    for (index, bytes) in COMMANDS.into_iter().enumerate() {
        let command = Command::decode(bytes).unwrap();
        let pinned_at = match command {
            Command::Configure(_) => 0,
            Command::Replace(_) => 1,
            Command::Batch { .. } => 2,
            Command::Walls(_) => 3,
            Command::Tiles(_) => 4,
            Command::Move { .. } => 5,
            Command::Mark { .. } => 6,
            Command::Dismiss { .. } => 7,
            Command::Turn(_) => 8,
        };
        assert_eq!((pinned_at, &command.encode().unwrap()[..]), (index, bytes));
    }
}

#[test]
fn what_a_later_release_adds_is_refused_by_name_and_never_dropped() {
    let mut fields = release_1_fields();
    fields["later"] = json!(1);
    let mut errors = vec![load(fields, &[]).err()];
    for command in [
        r#"{"later":{}}"#,
        r#"{"move":{"tick":true,"later":1}}"#,
        r#"{"configure":{"later":1}}"#,
        r#"{"batch":{"batch":{"later":[]},"tick":true}}"#,
        r#"{"replace":{"id":1,"x":0,"y":0,"later":1}}"#,
        r#"{"replace":{"id":1,"x":0,"y":0,"rules":{"later":1}}}"#,
        r#"{"replace":{"id":1,"x":0,"y":0,"view":{"shape":"later"}}}"#,
    ] {
        errors.push(load(release_1_fields(), &[format!("{command}\n").as_bytes()]).err());
    }
    for error in errors.into_iter().map(Option::unwrap) {
        assert!(error.contains("a later release") && error.contains("`later`"), "{error}");
    }
}

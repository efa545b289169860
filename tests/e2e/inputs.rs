//! A small file of each kind that people have, from `inputs/`. In most, two walkers meet once.

use super::conventions::{NUMBERS, assert_doubted, assert_meeting, assert_refused, read};

pub fn input(name: &str) -> String {
    std::fs::read_to_string(format!("{}/e2e/inputs/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

#[test]
fn each_is_read() {
    for (name, options, note) in [
        ("own_clocks.csv", "--every 1", "frame is `time`"),
        ("lon_lat.csv", "", "views are in metres"),
        ("four_header_rows.csv", "", "of 8 columns"),
        ("rows.ndjson", "", "of 4 columns"),
        ("prefixed_names.csv", "", "x is `vehicle_x`"),
        ("untracked_rows.csv", "", "2 row(s) have neither x nor y"),
    ] {
        assert!(assert_meeting(options, &input(name), NUMBERS).contains(note), "{name}");
    }
    let times = ["", "", "25/12/2026 10:00:02", "25/12/2026 10:00:03", ""];
    assert_meeting("", &input("day_first.csv"), times);
    for (name, note) in [("radians.csv", "facing is"), ("cone_no_facing.csv", "it last moved")] {
        let (events, notes) = read("--view cone:5:90", &input(name));
        assert_eq!(events, "frame,event,observer,target\n2,enter,1,2\n");
        assert!(notes.contains(note) && !notes.contains("warning"), "{notes}");
    }
}

#[test]
fn each_that_may_mean_something_else_is_doubted() {
    for (name, hint, cure) in [
        ("own_clocks.csv", "--every", "--every 1"),
        ("row_number.csv", "--columns id=", "--columns id=walker"),
        ("id_first.txt", "--columns id,frame,x,y", "--columns id,frame,x,y"),
        ("y_up.csv", "--columns y=z", "--columns y=z"),
    ] {
        assert_doubted("", &input(name), hint);
        assert_meeting(cure, &input(name), NUMBERS);
    }
    assert_doubted("--view cone:5:90", &input("radians.csv").replace(" (rad)", ""), "radians");
    assert_refused("", &input("wide.csv"), "a row for each entity and frame");
}

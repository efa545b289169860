//! A small file of each kind that people have, from `inputs/`. In most, two walkers meet once.

use super::conventions::{NUMBERS, assert_asked, assert_meeting, assert_refused, read};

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
        ("id_suffix.csv", "", "id is `individual-local-identifier`"),
        ("r_row_x.csv", "", "x is `longitude`"),
        ("degrees_named_xy.csv", "--columns lon=X,lat=Y", "views are in metres"),
        ("meta_first.ndjson", "", "id is `row.id`"),
        (
            "meta_first.ndjson",
            "--columns frame=row.frame,id=row.id,x=row.x,y=row.y",
            "of 4 columns",
        ),
        ("frame_per_line.jsonl", "", "of 4 columns"),
        ("array.json", "", "of 4 columns"),
        ("question_marks.txt", "", "2 row(s) have neither x nor y"),
        ("untracked_rows.csv", "", "2 row(s) have neither x nor y"),
    ] {
        let file = input(name).replace("hare", "1").replace("stoat", "2");
        assert!(assert_meeting(options, &file, NUMBERS).contains(note), "{name}");
    }
    let times = ["", "", "20 May 2026 10:00:02", "20 May 2026 10:00:03", ""];
    assert_meeting("", &input("month_name.csv"), times);
    let times = ["", "", "25/12/2026 10:00:02", "25/12/2026 10:00:03", ""];
    assert_meeting("", &input("day_first.csv"), times);
    for (name, note) in [("radians.csv", "facing is"), ("cone_no_facing.csv", "it last moved")] {
        let (events, notes) = read("--view cone:5:90", &input(name));
        assert_eq!(events, "frame,event,observer,target\n2,enter,1,2\n");
        assert!(notes.contains(note), "{notes}");
    }
}

#[test]
fn each_that_may_mean_something_else_is_refused_with_a_cure() {
    for (name, cure) in [
        ("row_number.csv", "--columns frame=frame,id=walker"),
        ("id_first.txt", "--columns id,frame,x,y"),
        ("y_up.csv", "--columns y=z"),
        ("short_keys.ndjson", "--columns frame=f,id=p"),
        ("mot_boxes.txt", "--columns frame,id,x,y,w,h"),
        ("degrees_named_xy.csv", "--columns lon=X,lat=Y"),
    ] {
        let frames = if name.starts_with("mot") { ["1", "2", "3", "4", "5"] } else { NUMBERS };
        assert_asked(&input(name), cure, frames);
    }
    assert_refused("", &input("own_clocks.csv"), "--every");
    assert_refused("--view cone:5:90", &input("radians.csv").replace(" (rad)", ""), "radians");
    assert_refused("", &input("wide.csv"), "a row for each entity and frame");
}

#[test]
fn equal_rows_are_one_and_others_are_asked_about() {
    let (file, times) =
        (input("repeat_fix.csv"), ["", "", "2026-05-20 10:02", "2026-05-20 10:03", ""]);
    assert_meeting("", &file.replace("6.75", "7"), times);
    assert_asked(&file, "--repeats last", times);
    let near = file.replace("6.75", "1");
    assert_meeting("--repeats first", &near, times);
    assert_meeting("--repeats last", &near, ["", "", "2026-05-20 10:01", times[3], ""]);
}

#[test]
fn clocks_that_only_overlap_briefly_are_noticed() {
    let file = input("own_clocks_sessions.csv");
    assert_asked(&file, "--every 1", ["", "", "201", "219", ""]);
}

#[test]
fn nobody_is_drawn_through_a_long_gap() {
    let (events, notes) = read("--every 10", &input("long_gap.csv"));
    assert!(events.lines().count() == 1 && notes.contains("1 long gap(s)"), "{events}{notes}");
    assert_meeting("--every 10 --max-gap 1000", &input("long_gap.csv"), ["", "", "510", "520", ""]);
}

#[test]
fn a_ship_with_no_heading_faces_the_way_it_sails() {
    let events = read("--view cone:500:60", &input("heading_511.csv")).0;
    assert!(events.contains("enter,1,2") && !events.contains("enter,1,3"), "{events}");
}

#[test]
fn a_format_that_is_not_read_is_named() {
    assert_refused("", &input("two_tracks.gpx"), "GPX and other XML are not read");
    assert_refused("", "PAR1\u{15}\0", "Parquet is not read");
    assert_refused("", "AOIR\u{3}\0\0\0", "this is a recording");
}

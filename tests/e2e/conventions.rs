//! Traces in the conventions of other tools: read right, or refused with the option that settles them.

use super::*;

/// Walker 1 stands at the origin. Walker 2 is within 5 of it at the third frame alone.
const PATH: [(f64, f64); 5] = [(8.0, 5.0), (6.0, 3.0), (2.0, 3.0), (6.0, 4.0), (9.0, 5.0)];
pub const NUMBERS: [&str; 5] = ["0", "1", "2", "3", "4"];

/// A file with a row for each frame, id, x and y of that meeting.
fn meeting(header: &str, row: impl Fn(usize, usize, f64, f64) -> String) -> String {
    let rows = PATH
        .iter()
        .enumerate()
        .map(|(frame, &(x, y))| format!("{}\n{}\n", row(frame, 1, 0.0, 0.0), row(frame, 2, x, y)));
    header.to_owned() + &rows.collect::<String>()
}

fn plain(header: &str) -> String {
    meeting(header, |frame, id, x, y| format!("{frame},{id},{x},{y}"))
}

fn timed(times: [&str; 5]) -> String {
    meeting("time,id,x,y\n", |frame, id, x, y| format!("{},{id},{x},{y}", times[frame]))
}

fn events(enter: &str, leave: &str) -> String {
    format!(
        "frame,event,observer,target\n{enter},enter,1,2\n{enter},enter,2,1\n{leave},leave,1,2\n{leave},leave,2,1\n"
    )
}

/// Runs a file as it is and as Windows and spreadsheets save it, which must all give the same
/// output. Returns that and the notes.
#[track_caller]
pub fn read(options: &str, file: &str) -> (String, String) {
    let view = if options.contains("--view") { "" } else { "--view circle:5" };
    let run = |bytes: &[u8]| tui(&format!("- --events {view} {options}"), bytes).unwrap();
    let (out, notes) = run(file.as_bytes());
    let windows = format!("\u{feff}{}", file.replace('\n', "\r\n"));
    let mut forms =
        vec![windows.encode_utf16().flat_map(u16::to_le_bytes).collect(), windows.into_bytes()];
    if !file.contains(['{', ':', ';']) && file.contains(',') {
        forms.push(file.replace(',', ";").replace('.', ",").replace('\n', ";\r\n").into_bytes());
        forms.push(file.replace(',', "\t").into_bytes());
    }
    for form in forms {
        assert_eq!(run(&form).0, out, "{}", String::from_utf8_lossy(&form));
    }
    (out, notes)
}

/// Returns the notes.
#[track_caller]
pub fn assert_meeting(options: &str, file: &str, frames: [&str; 5]) -> String {
    let (out, notes) = read(options, file);
    assert_eq!(out, events(frames[2], frames[3]), "{file}{notes}");
    notes
}

/// The file is refused with the advice `cure`, which then gives the meeting.
#[track_caller]
pub fn assert_asked(file: &str, cure: &str, frames: [&str; 5]) {
    assert_refused("--view circle:5", file, cure);
    assert_meeting(cure, file, frames);
}

#[track_caller]
pub fn assert_refused(options: &str, file: &str, cause: &str) {
    let error = tui(&format!("- --events {options}"), file.as_bytes()).unwrap_err();
    assert!(error.contains(cause), "{error}");
}

#[test]
fn names_may_have_a_prefix_or_a_suffix() {
    for header in [
        "simTime,vehicle_id,vehicle_x,vehicle_y",
        "frame,nflId,x_est,y_est",
        "simTime,nflId,x,y",
        "SIM_TIME,NFL_ID,X,Y",
        "# Only x and y were tracked",
        "A plot of x and y",
        "sim_time,id,x,y",
        "BaseDateTime,MMSI,x,y",
        "Run 4\ntimestep_time,carID,XPos_mm,YPos_mm",
    ] {
        assert_meeting("", &plain(&format!("{header}\n")), NUMBERS);
    }
    for (header, cure) in [
        ("SIMTIME,NFLID,X,Y", "--columns frame=SIMTIME,id=NFLID"),
        ("# n my_id x y", "--columns frame=n,id=my_id"),
        ("n who x_est y_est", "--columns frame=n,id=who"),
        ("frame,who,x,y", "--columns frame=frame,id=who"),
    ] {
        assert_asked(&plain(&format!("{header}\n")), cure, NUMBERS);
    }
    let crowded = |header| meeting(header, |frame, id, x, y| format!("7,{frame},{id},1,1,{x},{y}"));
    assert_meeting("", &crowded("gameId,frameId,nflId,vel_x,vel_y,ball_x,ball_y\n"), NUMBERS);
    assert_refused("", &crowded("game,frame,id,x_true,y_true,x_est,y_est\n"), "could both be");
}

#[test]
fn a_table_of_places_stays_one_frame_whatever_else_it_holds() {
    let both = "frame,event,observer,target\n0,enter,1,2\n0,enter,2,1\n";
    for file in [
        "id,x,y,wait_time\n1,0,0,30\n2,1,1,60\n",
        "id,x,y,last_time\n1,0,0,never\n2,1,1,\n",
        "npc_id,x,y\n70,0,0\n70,1,1\n",
        "npc_id,x,y,wait_time\n1,0,0,30\n2,1,1,60\n",
    ] {
        assert_eq!(read("", file).0, both);
    }
}

#[test]
fn of_several_usual_names_the_rows_must_leave_no_choice() {
    // The other columns say the same, or could not be the frame or the id.
    let agreeing = meeting("frame,time,date,track_id,id,uuid,name,x,y\n", |frame, id, x, y| {
        format!("{frame},{frame}.25,2026-01-01,{id},{frame}{id},u{id},walker,{x},{y}")
    });
    assert_meeting("", &agreeing, NUMBERS);
    // The tracker mixes the two up from the third frame on.
    let swapped = meeting("frame,track_id,player,x,y\n", |frame, id, x, y| {
        format!("{frame},{},{id},{x},{y}", if frame < 2 { id } else { 3 - id })
    });
    assert_asked(&swapped, "--columns frame=frame,id=player", NUMBERS);
    let both =
        meeting("t,id,pos_x,pos_y,east,north\n", |t, id, x, y| format!("{t},{id},{x},{y},0,0"));
    assert_refused("", &both, "for the first, give --columns x=pos_x");
    assert_refused("--columns x=pos_x", &both, "for the first, give --columns x=pos_x,y=pos_y");
    assert_meeting("--columns x=pos_x,y=pos_y", &both, NUMBERS);
    let grid = "row,column,x,y\n0,0,0,0\n0,1,9,0\n1,0,0,9\n1,1,9,9\n";
    assert_refused("", grid, "--columns frame=_");
    assert!(read("--columns frame=_ --view circle:9", grid).0.contains("0,enter,4,3"));
}

#[test]
fn rows_of_labels_and_units_are_passed_over_and_others_on_request() {
    let header = "FRAME,TRACK_ID,POSITION_X,POSITION_Y,AREA\nFrame,Track ID,X,Y,Area\nFrame,Track,X,Y,A\n,,(um),(um),(um^2)\n";
    assert_meeting(
        "",
        &meeting(header, |frame, id, x, y| format!("{frame},{id},{x},{y},3.5")),
        NUMBERS,
    );
    let file = plain("2,5\n25,640,480,1\n");
    assert_refused("", &file, "--skip-rows");
    assert_meeting("--skip-rows 2", &file, NUMBERS);
    assert_refused("--skip-rows 2", &(file + "5,1,oops,0\n"), "line 13: x must be");
}

#[test]
fn dates_are_read_as_people_write_them() {
    for times in [
        ["30/11/2026 10:00", "30/11/2026 23:00", "01/12/2026 9:00", "02/12/2026", "01/01/2027"],
        [
            "11/30/26 9:00:00 AM",
            "11/30/26 11:00:00 AM",
            "11/30/26 1:00:00 PM",
            "12/1/26 12:00:00 AM",
            "12/1/26 12:00:00 PM",
        ],
        [
            "25.12.2026 10:00:00",
            "25.12.2026 10:00:00.5",
            "25.12.2026 10:00:01",
            "26.12.2026",
            "27.12.2026",
        ],
        [
            "2026/12/25 9:00",
            "2026/12/25 10:00",
            "2026-12-26 9:00:00",
            "27-Dec-2026",
            "2026-12-28 10:00:00 UTC",
        ],
        [
            "Wed 20 May 2026 9:00 GMT",
            "May 21 2026",
            "22 May 2026 1:00 PM",
            "23 September 2026",
            "2026-Oct-01",
        ],
        [
            "11/30/2026\u{a0}9:00:00\u{a0}AM",
            "11/30/2026 11:00\u{202f}AM",
            "Nov\u{a0}30\u{a0}2026 1:00:00\u{202f}PM",
            "12/1/2026 12:00:00\u{202f}AM",
            "12/1/2026 12:00:00\u{202f}PM",
        ],
        ["9:00\u{202f}AM", "11:00\u{202f}AM", "1:00\u{202f}PM", "2:00\u{a0}PM", "3:00 PM"],
        ["9:59:58", "9:59:59", "10:00:00", "10:00:01", "10:00:02"],
        // Either way round, these are in the same order.
        ["01/02/2026", "01/03/2026", "01/04/2026", "01/05/2026", "01/06/2026"],
    ] {
        assert_meeting("", &timed(times), times);
    }
    let unclear = ["11/01/2026", "12/01/2026", "01/02/2026", "02/02/2026", "03/02/2026"];
    assert_refused("", &timed(unclear), "--dates day-first");
    assert_meeting("--dates day-first", &timed(unclear), unclear);
    let days = timed(["01/02/2026", "01/03/2026", "01/04/2026", "01/05/2026", "01/06/2026"]);
    assert_refused("--every 86400", &days, "--dates day-first");
    let mixed = timed(["13/01/2026", "14/01/2026", "15/01/2026", "01/16/2026", "17/01/2026"]);
    assert_refused(
        "",
        &mixed,
        "line 8: the frame `01/16/2026` has day and month the other way round",
    );
}

#[test]
fn a_time_of_day_takes_its_day_from_a_date_column_or_from_an_option() {
    let times = ["23:59:58", "23:59:59", "0:00:00", "0:00:01", "0:00:02"];
    let dated = |times: [&str; 5], dates: [&str; 5]| {
        meeting("Date,Time,id,x,y\n", |frame, id, x, y| {
            format!("{},{},{id},{x},{y}", dates[frame], times[frame])
        })
    };
    let night = dated(times, ["31/12/2026", "31/12/2026", "1/1/2027", "1/1/2027", "1/1/2027"]);
    assert_meeting("", &night, ["", "", "1/1/2027 0:00:00", "1/1/2027 0:00:01", ""]);
    assert_asked(&timed(times), "--day-starts 23:59:58", times);
    // Within one day they print as they are, even if only the first rows have the date.
    let times = ["01:00", "02:00", "03:00", "22:00", "23:00"];
    assert_meeting("", &dated(times, ["2026-12-25", "2026-12-25", "", "", ""]), times);
    assert_asked(&timed(times), "--day-starts 0:00", times);
}

#[test]
fn a_mark_that_may_group_thousands_is_asked_about() {
    let asks =
        |file: &str| tui("- --events", file.as_bytes()).is_err_and(|it| it.contains("--decimal"));
    let far = |mark: &str| {
        let number = move |it: f64| {
            format!(
                "\"{}\"",
                format!("1_{:03}.5", it).replace('.', &mark[1..]).replace('_', &mark[..1])
            )
        };
        meeting("frame,id,x,y\n", |frame, id, x, y| {
            format!("{frame},{id},{},{}", number(x), number(y))
        })
    };
    for (marks, option) in [(",.", "--decimal point"), (".,", "--decimal comma")] {
        assert!(asks(&far(marks)));
        let run = tui(&format!("- --events --view circle:5 {option}"), far(marks).as_bytes());
        assert_eq!(run.unwrap().0, events("2", "3"));
    }
    for file in [
        "id,x,y\n1,\"1,002\",\"2,000\"\n2,\"1,003\",\"2,000\"\n",
        "id;x;y\n1;998;5\n2;1.002;5\n",
        "id\tx\ty\n1\t-998\t5\n2\t-1,002\t5\n",
        "frame,id,x,y\n999,1,0.5,0\n\"1,000\",1,0.5,1\n",
        "id,x,y\n999,0.5,0\n\"1,000\",0.5,1\n",
    ] {
        assert!(asks(file), "{file}");
    }
    for file in [
        "id,x,y\n1,998,5\n2,1.002,5\n",
        "id;x;y\n1;12,345;7,125\n2;13,002;8,000\n",
        "id;x;y\n1;998;0,125\n2;1,002;5\n",
        "id,x,y\n1,\"1,002\",\"2,5\"\n2,3,4\n",
    ] {
        assert!(tui("- --events", file.as_bytes()).is_ok(), "{file}");
    }
}

#[test]
fn json_lines_may_nest_and_hold_other_messages() {
    let flat = meeting("", |frame, id, x, y| {
        json!({"frame": frame, "id": id, "x": x, "y": y}).to_string()
    });
    assert_meeting("", &flat, NUMBERS);
    let log = meeting("{\"msg\": \"started\", \"port\": 1, \"pid\": 2}\n", |frame, id, x, y| {
        json!({"tick": frame, "entity": {"id": id}, "pos": [x, y]}).to_string()
            + "\n{\"msg\":\"saved\"}"
    });
    assert!(assert_meeting("", &log, NUMBERS).contains("11 row(s) have neither x nor y"));
    let python = r#"{"frame": 0, "id": 3, "x": NaN, "y": NaN}"#;
    assert_meeting("", &format!("{python}\n{flat}"), NUMBERS);
    let frames = PATH.iter().enumerate().map(|(frame, (x, y))| {
        let [home, away] = [
            json!([{"id": 1, "x": 0, "y": 0, "bag": [{"id": 9}]}]),
            json!([{"id": 2, "x": x, "y": y}]),
        ];
        json!({"id": frame, "home": home, "away": away})
    });
    let nested = format!("{:#}", json!({"title": "a match", "frames": Vec::from_iter(frames)}));
    assert_asked(&nested, "--columns frame=outer.id,id=id", NUMBERS);
    assert_refused("", &flat[..flat.len() - 5], "line 10: this is no JSON");
    assert_refused("", &"[".repeat(9).replace('[', "[{\"a\":"), "this is no JSON");
    assert_refused("", &(flat + r#"{"frame":5,"id":1,"x":0}"#), "line 11: y is empty");
}

#[test]
fn a_row_with_no_position_is_an_absence() {
    for header in ["frame,id,x,y\n", ""] {
        let file = plain(&format!("{header}0,3,,\n")) + "2,3,NaN,NaN\n3,3,NA,NA\n";
        assert!(assert_meeting("", &file, NUMBERS).contains("3 row(s) have neither x nor y"));
    }
    let nobody = "frame,id,x,y\n0,1,0,0\n0,2,1,0\n1,1,,\n1,2,,\n";
    assert_eq!(read("", nobody).0, events("0", "1"));
}

#[test]
fn degrees_become_metres_anywhere_on_earth() {
    // The metres in a degree of longitude and of latitude there, on WGS 84.
    for (lon, lat, east, north) in
        [(10.0, 60.0, 55_800.0, 111_412.0), (179.99997, 0.0, 111_319.5, 110_574.0)]
    {
        let file = |header| {
            meeting(header, |frame, id, x, y| {
                format!(
                    "{frame},{id},{:.8},{:.8}",
                    lat + y / north,
                    (lon + x / east + 180.0) % 360.0 - 180.0
                )
            })
        };
        let named = file("frame,id,Latitude,Longitude\n");
        for options in ["", "--columns x=latitude,y=longitude", "--columns frame,id,y,x"] {
            assert!(assert_meeting(options, &named, NUMBERS).contains("views are in metres"));
        }
        assert_meeting("--columns frame,id,lat,lon", &file(""), NUMBERS);
        // They come within 3.606 of each other.
        assert_meeting("--view circle:3.61", &named, NUMBERS);
        assert_eq!(read("--view circle:3.6", &named).0.lines().count(), 1);
    }
    assert_refused("", "0,1,10,60\n0,2,10.0001,60\n1,1,10,60.0001\n1,2,10.0001,60\n", "lon,lat");
    let road = plain("frame,id,lon_dist,lat_dist\n");
    assert_refused("--columns x=lon_dist,y=lat_dist", &road, "otherwise --flat");
    assert_meeting("--columns x=lon_dist,y=lat_dist --flat", &road, NUMBERS);
    let vast = "id,lon,lat\n1,0,0\n2,10,60\n";
    assert_refused("", vast, "--max-stretch 8");
    assert_eq!(read("--max-stretch 8", vast).0.lines().count(), 1);
    assert_refused(
        "",
        "id,lon,lat\n1,10,95\n",
        "line 2: longitude 10 and latitude 95 are not degrees",
    );
    // A heading is a compass bearing there: 1 faces north, toward 2, and 2 faces east.
    let compass = "id,lon,lat,heading\n1,10,60,0\n2,10,60.00003,90\n";
    assert_eq!(read("--view cone:5:90", compass).0, "frame,event,observer,target\n0,enter,1,2\n");
    // That holds far from the middle of the map too, where north is 30 degrees off the map's.
    let arctic = "id,lon,lat,heading\n1,30,85,0\n2,30,85.00003,90\n3,-30,85,0\n4,-30,85.00003,90\n";
    assert_eq!(
        read("--view cone:5:10", arctic).0,
        "frame,event,observer,target\n0,enter,1,2\n0,enter,3,4\n"
    );
}

#[test]
fn a_cone_faces_by_its_column_in_either_unit_or_else_by_its_motion() {
    // 1 walks toward +y, and has 2 within 5 from frame 2. It then stops, and keeps its facing.
    let file = |header: &str, facing: &str| {
        let rows = [0, 2, 4, 4].iter().enumerate().map(|(frame, y)| {
            format!(
                "{frame},1,0,{y}{facing}\n{frame},2,1,8{}\n",
                if facing.is_empty() { "" } else { ",0" }
            )
        });
        format!("frame,id,x,y{header}\n{}", rows.collect::<String>())
    };
    for (options, file) in [
        ("", file("", "")),
        ("", file(",heading", ",90")),
        ("", file(",heading (rad)", ",1.57")),
        ("", file(",heading_rad", ",1.57")),
        ("", file(",heading\n,,m,m,radians", ",1.57")),
        ("--angles radians", file(",heading", ",1.57")),
    ] {
        let (out, notes) = read(&format!("--view cone:5:90 {options}"), &file);
        assert_eq!(out, "frame,event,observer,target\n2,enter,1,2\n", "{file}");
        assert_eq!(notes.contains("the way it last moved"), !file.contains("heading"));
    }
    assert_refused("--view cone:5:90", &file(",heading", ",1.57"), "--angles radians");
}

#[test]
fn every_interpolates_entities_with_clocks_of_their_own() {
    let file = |time: &dyn Fn(usize) -> String| {
        let places =
            ["1,0,0", "2,7,5", "1,0,0", "2,5,3", "1,0,0", "2,1,1", "1,0,0", "2,9,7", "1,0,0"];
        let rows =
            places.iter().enumerate().map(|(half, place)| format!("{},{place}\n", time(half)));
        "time,id,x,y\n".to_owned() + &rows.collect::<String>()
    };
    let seconds = file(&|half| (half as f64 / 2.0).to_string());
    assert_refused("", &seconds, "--every 0.5 to");
    assert_meeting("--every 1", &seconds, NUMBERS);
    let tenths = file(&|half| format!("1714557600.{:02}", half * 5));
    assert_meeting("--every 0.1", &tenths, ["", "", "1714557600.2", "1714557600.3", ""]);
    let before_zero = file(&|half| (half as f64 - 8.0).to_string());
    assert_meeting("--every 2", &before_zero, ["", "", "-4", "-2", ""]);
    let zoned = file(&|half| format!("2026-05-01T12:00:{:02}+02:00", half * 5));
    assert_meeting(
        "--every 10",
        &zoned,
        ["", "", "2026-05-01T10:00:20Z", "2026-05-01T10:00:30Z", ""],
    );
    let local = file(&|half| format!("01/05/2026 12:00:{:02}", half * 5));
    assert_meeting(
        "--every 10",
        &local,
        ["", "", "01/05/2026 12:00:20", "01/05/2026 12:00:30", ""],
    );

    // An entity exists from its first sample to its last, both included.
    let brief = "t,id,x,y\n0,1,0,0\n9,1,0,0\n2.5,2,1,0\n5,2,1,0\n";
    assert_eq!(read("--every 1", brief).0, events("3", "6"));
    assert_refused("--every 0.0000001", brief, "give a larger step");
    assert_refused("--every 100", &tenths.replace("600.", "601."), "no multiple of --every");
    assert_refused("--every 0", brief, "at least");
    assert_refused("--every 1", "id,x,y\n1,0,0\n", "needs a frame column");
}

#[test]
fn a_likely_misreading_is_named_with_a_cure_that_works() {
    let numbered = meeting("id,frame,walker,x,y\n", |frame, id, x, y| {
        format!("{},{frame},{id},{x},{y}", 2 * frame + id)
    });
    assert_asked(&numbered, "--columns frame=frame,id=walker", NUMBERS);

    let id_first = meeting("", |frame, id, x, y| format!("{id} {frame} {x} {y} 1.8"));
    assert_asked(&id_first, "--columns id,frame,x,y", NUMBERS);

    for (header, cure) in [("frame,id,x,y,z\n", "--columns y=z"), ("", "--columns frame,id,x,_,y")]
    {
        let y_up = meeting(header, |frame, id, x, y| format!("{frame},{id},{x},{id}.5,{y}"));
        assert_asked(&y_up, cure, NUMBERS);
    }
}

#[test]
fn a_cure_fits_the_file_s_own_columns() {
    let degrees = |x: f64, y: f64| [10.0 + x / 55_800.0, 60.0 + y / 111_412.0];
    let csv = meeting("id,note,t,y,x\n", |frame, id, x, y| {
        let [lon, lat] = degrees(x, y);
        format!("{id},a,{frame},{lat},{lon}")
    });
    let json = meeting("", |frame, id, x, y| {
        json!({"t": frame, "id": id, "at": degrees(x, y)}).to_string()
    });
    assert_asked(&csv, "--columns lon=x,lat=y", NUMBERS);
    assert_asked(&json, "--columns lon=at.x,lat=at.y", NUMBERS);
    assert_refused(
        "",
        &csv.replace(",y,x", ",y (o'clock),x"),
        r"--columns 'lon=x,lat=y (o'\''clock)'",
    );
}

#[test]
fn a_pair_of_columns_for_each_entity_is_refused() {
    for header in [
        "frame,1_x,1_y,2_x,2_y",
        "t,x1,y1,x2,y2",
        "frame,x,y,x,y",
        "frame,x,y,x.1,y.1",
        "time,player1_x,player1_y,ball_x,ball_y",
    ] {
        assert_refused(
            "",
            &format!("{header}\n0,0,0,7,6\n1,0,0,5,4\n"),
            "a row for each entity and frame",
        );
    }
}

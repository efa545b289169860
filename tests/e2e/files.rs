//! Traces as people save them.

use super::*;

const OPTIONS: &str = "- --view circle:10 --band 2 --events";
const CLEAN: &str =
    "frame,id,x,y\n0,1,0.5,0\n0,2,6.5,8\n1,1,0.5,0\n1,2,12.5,0\n2,1,0.5,0\n2,2,-12.25,0\n";
const EVENTS: &str =
    "frame,event,observer,target\n0,enter,1,2\n0,enter,2,1\n2,leave,1,2\n2,leave,2,1\n";

/// The clean file with another header, and each row of frame, id, x and y rewritten.
fn rewritten(header: &str, row: impl Fn([&str; 4]) -> String) -> String {
    let rows = CLEAN
        .lines()
        .skip(1)
        .map(|line| row(line.split(',').collect::<Vec<_>>().try_into().unwrap()) + "\n");
    header.to_owned() + &rows.collect::<String>()
}

fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(unit).collect()
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

fn shifted(value: &str, by: f64) -> f64 {
    value.parse::<f64>().unwrap() + by
}

macro_rules! forms {
    ($($name:ident $($options:literal)?: $file:expr;)*) => {$(
        #[test]
        fn $name() {
            assert_eq!(tui(&[OPTIONS, $($options)?].join(" "), $file.as_ref()).unwrap().0, EVENTS);
        }
    )*};
}

forms! {
    clean: CLEAN;
    no_header: CLEAN[13..];
    no_last_line_end: CLEAN.trim_end();
    semicolons_and_decimal_commas: CLEAN.replace(',', ";").replace('.', ",");
    spaces_and_decimal_commas: CLEAN[13..].replace(',', " ").replace('.', ",");
    quoted_decimal_commas: rewritten("frame,id,x,y\n", |row| format!("\"{}\"", row.join("\",\"").replace('.', ",")));
    tabs: CLEAN.replace(',', "\t");
    aligned_spaces: rewritten(" frame  id  x [m]  y [m]\n", |row| row.map(|it| format!("{it:>8}")).concat());
    spaces_after_commas: CLEAN[13..].replace(',', ", ");
    trailing_separators: CLEAN.replace('\n', ",\n");
    bom_and_crlf: format!("\u{feff}{}", CLEAN.replace('\n', "\r\n"));
    carriage_returns: CLEAN.replace('\n', "\r");
    utf16_little_endian: utf16(&format!("\u{feff}{CLEAN}"), u16::to_le_bytes);
    utf16_big_endian: utf16(&format!("\u{feff}{CLEAN}"), u16::to_be_bytes);
    windows_1252_title: [b"Fu\xdfg\xe4nger\n", CLEAN.as_bytes()].concat();
    gzipped: gzip(CLEAN);
    titles_comments_and_blank_lines: format!("sep=,\nRun 7, hall B\nExported,2024-05-01\n,,,\n\n{}", CLEAN.replace("1,1,", "# later\n\n1,1,"));
    title_and_no_header: format!("Recorded on the east stairs\n{}", &CLEAN[13..]);
    row_of_units: CLEAN.replacen('\n', "\ns,,m,m\n", 1);
    repeated_header: CLEAN.replace("2,1,0.5", "frame,id,x,y\n2,1,0.5");
    header_in_last_comment: rewritten("# x and y are metres\n# id frame x/m y/m z/m\n", |[f, id, x, y]| format!("{id}\t{f}\t{x}\t{y}\t1.7"));
    usual_names_in_any_case_and_order: rewritten(",Pos_Y,note,TRACK_ID,Pos X (m),T\n", |[f, id, x, y]| format!("9,{y},\"a, \"\"b\"\"\nc\",{id},{x},{f}"));
    whole_numbers_with_points: rewritten("", |[f, id, x, y]| format!("{f}.0,{id}.000e+00,{x},{y}"));
    far_from_the_origin: rewritten("", |[f, id, x, y]| format!("{f},{id},{},{}", shifted(x, 32_500_000.0), shifted(y, 5_400_000.1)));
    columns_by_position "--columns y,_,x,id,frame": rewritten("a,b,c,d,e\n", |[f, id, x, y]| format!("{y},?,{x},{id},{f}"));
    columns_by_name "--columns id=who,x=across,y=along": rewritten("tick;who;across;along\n", |row| row.join(";"));
}

#[test]
fn times_sort_by_value_and_print_as_given() {
    for times in [
        ["0.5", "2", "10.25"],
        ["2024-05-01T12:00:00+02:00", "2024-05-01T10:00:00.5Z", "2024-05-01T10:00:01Z"],
        ["2024-05-01 09:59:59", "2024-05-01 10:00:00", "2024-05-02 00:00:00"],
        ["1714557600000000001", "1714557600000000002", "1714557600000000003"],
    ] {
        let file = rewritten("time,id,x,y\n", |[f, id, x, y]| {
            format!("{},{id},{x},{y}", times[f.parse::<usize>().unwrap()])
        });
        let expected = EVENTS
            .replace("\n2,", &format!("\n{},", times[2]))
            .replace("\n0,", &format!("\n{},", times[0]));
        assert_eq!(tui(OPTIONS, file.as_bytes()).unwrap().0, expected);
    }
}

#[test]
fn text_ids_stay_plain_text() {
    let file = "id,x,y\n\"=1+1, \"\"x\"\"\",0,0\nb\u{1b}[2J,1,0\n";
    let [formula, escape] = [r#""'=1+1, ""x""""#, r"b\u{1b}[2J"];
    assert_eq!(
        tui(OPTIONS, file.as_bytes()).unwrap().0,
        format!(
            "frame,event,observer,target\n0,enter,{formula},{escape}\n0,enter,{escape},{formula}\n"
        )
    );
}

#[test]
fn a_gap_removes_an_entity_unless_it_is_kept() {
    let file = b"0,1,0,0\n0,2,1,0\n1,1,0,0\n2,1,0,0\n3,1,0,0\n3,2,1,0\n4,1,0,0\n";
    let events = ["", "--keep-gaps=1", "--keep-gaps=2", "--keep-gaps"]
        .map(|option| tui(&format!("{OPTIONS} {option}"), file).unwrap().0.lines().count() - 1);
    assert_eq!(events, [8, 8, 4, 4]);
}

#[test]
fn a_view_is_chosen_and_named() {
    let (events, notes) = tui("- --events", CLEAN.as_bytes()).unwrap();
    assert!(events.contains("0,enter,1,2") && notes.contains("chose --view circle:"), "{notes}");
}

#[test]
fn a_fault_is_named_with_its_line() {
    let row = |row: &str| CLEAN.replace("1,2,12.5,0", row);
    for (file, fault) in [
        (row("1,2,abc,0"), "line 5: x must be a finite number, not `abc`"),
        (row("1,2,NaN,0"), "line 5: x must be a finite number"),
        (row("#N/A,2,0,0"), "line 5: the frame `#N/A`"),
        (row("1,2,,0"), "line 5: x is empty"),
        (row("1,2,1e30,0"), "line 5: x is 1e30 here"),
        (row("1,2,12.5"), "line 5: expected 4 fields, but found 3"),
        (row("1,2,12,5,0"), "line 5: expected 4 fields, but found 5"),
        (row("1,2,\"1,250\",0"), "line 5: `1,250` has another decimal mark than line 2"),
        (row("1,\"2,12.5,0"), "line 5: a quote is never closed"),
        (row("soon,2,12.5,0"), "line 5: the frame `soon` is neither"),
        (row("2024-05-01,2,12.5,0"), "line 5: the frame `2024-05-01` is a date"),
        (row("1.0,1,12.5,0"), "line 5: a second row for id 1 in frame 1, after line 4"),
        (CLEAN[13..].replacen("0.5", "oops", 1), "line 1: x must be a finite number"),
        (CLEAN.replace("x,y", "across,along"), "names no x and y"),
        (CLEAN.replace("x,y", "x,y,X"), "`x` and `X` could both be x"),
        (CLEAN.replace("id", "who"), "no id column"),
        ("1,0.5,0\n2,6.5,8\n".into(), "the first row has 3"),
        (String::new(), "no rows"),
    ] {
        let error = tui(OPTIONS, file.as_bytes()).unwrap_err();
        assert!(error.contains(fault), "{fault}: {error}");
    }
    assert!(tui(OPTIONS, &gzip(CLEAN)[..30]).is_err());
    assert!(tui("- --events --view circle:-1", b"").unwrap_err().contains("`view.radius` must be"));
}

//! `--summary`, `--contacts` and `--why`.

use std::collections::BTreeMap;

use super::*;

#[test]
fn a_summary_shows_a_band_ending_the_flicker() {
    let rows: String = (0..20)
        .map(|frame| format!("{frame},1,0,0\n{frame},2,{},0\n", [9.9, 10.1][frame % 2]))
        .collect();
    let (table, _) = tui("- --view circle:10 --summary=0,0.5", rows.as_bytes()).unwrap();
    let numbers: Vec<_> =
        table.lines().skip(3).map(|line| line.split_whitespace().collect::<Vec<_>>()).collect();
    assert_eq!(numbers, [["0", "20", "20", "18", "1.0"], ["0.5", "2", "0", "0", "2.0"]]);
}

#[test]
fn advice_says_what_it_rests_on_and_is_given_only_with_grounds() {
    let rows = |there: &str| -> String {
        let second = |frame| if frame % 2 == 0 { "2,9.9" } else { there };
        (0..20).map(|frame| format!("{frame},1,0,0\n{frame},{},0\n", second(frame))).collect()
    };
    let run = |bands: &str, there| {
        tui(
            &format!("- --view circle:10 --keep-gaps=0 --summary={bands} --csv"),
            rows(there).as_bytes(),
        )
        .unwrap()
    };
    let (csv, notes) = run("1,0,0.5", "2,10.1");
    assert_eq!(
        csv,
        "band,enters,leaves,flickers,mean_pairs\n1,2,0,0,2.0\n0,20,20,18,1.0\n0.5,2,0,0,2.0\n"
    );
    for part in ["take --band 0.5", "these 20 ticks", "18 flickers of band 0", "100% more pairs"] {
        assert!(notes.contains(part), "{notes}");
    }
    for (there, cause) in
        [("2,15", "try wider"), ("3,50", "--keep-gaps"), ("2,9", "nothing flickers")]
    {
        let notes = run("0,1", there).1;
        assert!(
            notes.contains("no advice") && notes.contains(cause) && !notes.contains("take"),
            "{notes}"
        );
    }
}

#[test]
fn contacts_are_those_of_a_brute_force_model() {
    let (mut rng, mut file) = (fastrand::Rng::with_seed(3), String::new());
    // By observer, target and first frame: the last frame, and the least squared distance.
    let mut contacts = BTreeMap::<(i32, i32, i32), (i32, i32)>::new();
    for frame in 0..60 {
        let ids: Vec<_> = (1..=12).filter(|&id| id == 1 || rng.u8(..10) > 0).collect();
        let places: Vec<_> =
            ids.into_iter().map(|id| (id, rng.i32(0..16), rng.i32(0..16))).collect();
        for &(observer, x, y) in &places {
            file += &format!("{},{observer},{x},{y}\n", frame * 10);
            for &(target, to_x, to_y) in places.iter().filter(|it| it.0 != observer) {
                let square = (to_x - x).pow(2) + (to_y - y).pow(2);
                let latest = contacts
                    .range_mut((observer, target, 0)..(observer, target, frame))
                    .next_back();
                match latest.filter(|(_, (last, _))| *last == frame - 1) {
                    Some((_, contact)) if square <= 144 => {
                        *contact = (frame, square.min(contact.1))
                    }
                    None if square <= 100 => {
                        _ = contacts.insert((observer, target, frame), (frame, square))
                    }
                    _ => {}
                }
            }
        }
    }
    let mut expected = "observer,target,start,end,frames,min_distance\n".to_owned();
    for ((observer, target, first), (last, square)) in contacts {
        let (frames, distance) = (last - first + 1, (square as f32).sqrt());
        expected +=
            &format!("{observer},{target},{},{},{frames},{distance}\n", first * 10, last * 10);
    }
    assert!(expected.lines().count() > 500);
    assert_eq!(tui("- --view circle:10 --band 2 --contacts", file.as_bytes()).unwrap().0, expected);
}

#[test]
fn why_gives_the_rule_of_each_change() {
    let file = b"0,a,0,0\n0,b,9,0\n0,c,1,0\n1,a,0,0\n1,b,13,0\n2,a,0,0\n2,b,5,0\n3,a,0,0\n";
    let why = |pair: &str| tui(&format!("- --view circle:10 --why {pair}"), file).unwrap();
    assert_eq!(
        why("a b").0,
        "frame,event,reason\n\
         0,enter,it is inside the view (9 against a limit of 10)\n\
         1,leave,it is outside the view (13 against a limit of 10)\n\
         2,enter,it is inside the view (5 against a limit of 10)\n\
         3,leave,it was removed from the world\n"
    );
    assert!(why("b a").0.ends_with("3,leave,the observer was removed\n"));
    assert!(why("a nobody").1.contains("there is never an entity nobody"));
}

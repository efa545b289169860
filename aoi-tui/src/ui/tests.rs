//! Screens, as snapshots. `INSTA_UPDATE=always cargo test -p aoi-tui` renews them.

use std::path::Path;
use std::time::{Duration, Instant};

use aoi_formats::{DEMOS, SourceOptions, is_in_wall};
use insta::assert_snapshot;
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::crossterm::event::{
    Event, KeyCode, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use ratatui::style::Color;

use crate::app::App;
use crate::recording;
use crate::source::{Local, Recorded, Source};

fn demo(name: &str) -> App {
    App::new(Source::Local(
        Local::new(SourceOptions::default().open(Path::new(name)).unwrap()).unwrap(),
    ))
}

/// `b` walks past `a` and out to 11, which the band still holds; `c` stays far off.
fn trace() -> App {
    let rows = (0..12)
        .map(|frame| format!("{frame},a,0,0\n{frame},b,{frame},0\n{frame},c\u{1b}[2J,-14,6\n"));
    trace_of(&rows.collect::<String>())
}

fn trace_of(rows: &str) -> App {
    let mut options = SourceOptions::default();
    (options.view, options.band) = (Some(aoi_core::View::circle(10.0)), Some(2.0));
    App::new(Source::Local(Local::new(options.trace("walk", rows.as_bytes()).unwrap()).unwrap()))
}

/// `eye` has `view` and `rules`. A rider with a lance sits on a horse, and a bird flies at z 8.
fn stable(view: &str, rules: &str) -> App {
    let scene = format!(
        "ids = 'string'
        player = 'eye'
        entities = [
            {{ id = 'eye', x = 0, y = 0, facing = 90, view = {{ {view} }}, rules = {{ {rules} }} }},
            {{ id = 'horse', x = -3, y = 6 }},
            {{ id = 'rider', x = 12, y = 9, parent = 'horse' }},
            {{ id = 'lance', x = 18, y = 2, parent = 'rider' }},
            {{ id = 'bird', x = -6, y = -5, z = 8 }},
        ]"
    );
    let playback = SourceOptions::default().scene("stable", scene.as_bytes(), Path::new(""));
    App::new(Source::Local(Local::new(playback.unwrap()).unwrap()))
}

const ELL: &str =
    "shape = 'polygon', points = [[-8, -4], [9, -4], [9, 16], [3, 16], [3, 2], [-8, 2]], band = 2";

fn recorded() -> App {
    let recording = recording::tests::open(&recording::tests::every_tick(40)).unwrap();
    App::new(Source::Recorded(Recorded::new(recording).unwrap()))
}

fn press(app: &mut App, code: KeyCode) {
    app.handle(&Event::Key(code.into()));
    while app.source.is_seeking() || app.is_searching() {
        // With a time at which no frame is due.
        app.advance(Instant::now() - Duration::from_secs(10));
    }
}

fn keys(app: &mut App, text: &str) {
    text.chars()
        .for_each(|key| press(app, if key == '\n' { KeyCode::Enter } else { KeyCode::Char(key) }));
}

fn screen_of(app: &mut App, width: u16, height: u16, colour: bool) -> TestBackend {
    app.activity.samples.iter_mut().for_each(|sample| sample.millis = 0.25);
    let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
    terminal.draw(|frame| super::draw(frame, app, colour)).unwrap();
    terminal.backend().clone()
}

fn screen(app: &mut App) -> String {
    screen_of(app, 80, 24, true).to_string()
}

#[test]
fn each_demo_opens() {
    for (name, _) in DEMOS {
        assert_snapshot!(name, screen(&mut demo(name)));
    }
}

#[test]
fn help_lists_the_keys() {
    let mut app = demo("chase");
    keys(&mut app, "?");
    assert_snapshot!(screen(&mut app));
}

#[test]
fn why_explains_a_pair_that_the_band_holds() {
    let mut app = trace();
    keys(&mut app, "/a\nTb\n--");
    press(&mut app, KeyCode::End);
    assert_snapshot!(screen(&mut app));
}

#[test]
fn a_cells_view_is_drawn_as_its_window() {
    let mut app = demo("chase");
    keys(&mut app, " vvv--");
    assert_snapshot!(screen(&mut app));
}

#[test]
fn a_sphere_is_cut_at_the_level_of_the_target_and_children_are_tied_to_parents() {
    let mut app = stable("shape = 'sphere', radius = 10", "");
    keys(&mut app, "Tbird\n");
    assert_snapshot!("sphere", screen(&mut app));
}

#[test]
fn a_polygon_is_drawn_turned_and_with_its_band() {
    let mut app = stable(ELL, "sensor = true, dwell = 1");
    keys(&mut app, ".Tbird\n");
    assert_snapshot!("polygon", screen(&mut app));
}

#[test]
fn the_keys_scale_a_polygon_and_a_band_holds_a_whole_family() {
    let mut app = stable(ELL, "");
    keys(&mut app, " ");
    assert!(screen(&mut app).contains("sees 3: horse rider lance"));
    keys(&mut app, "{{");
    assert!(screen(&mut app).contains("holds 3: horse rider lance"));
    keys(&mut app, "[[[[[[[[[[[[");
    assert!(screen(&mut app).contains("holds 0") && screen(&mut app).contains("polygon band 0"));
    keys(&mut app, "v");
    assert!(screen(&mut app).contains("circle:6.4"));
}

#[test]
fn seeking_back_gives_the_screen_that_playing_did() {
    let (mut played, mut sought) = (trace(), trace());
    keys(&mut played, &format!("/a\n{}", ".".repeat(10)));
    keys(&mut sought, "/a\n");
    press(&mut sought, KeyCode::End);
    keys(&mut sought, ",");
    sought.activity.events.retain(|event| event.frame != "0");
    assert_eq!(screen(&mut played), screen(&mut sought));
}

#[test]
fn narrowing_the_band_lets_go_of_what_it_held() {
    let mut app = trace();
    keys(&mut app, "/a\n");
    press(&mut app, KeyCode::End);
    assert!(screen(&mut app).contains("holds 1: b"));
    keys(&mut app, "[[[");
    let after = screen(&mut app);
    assert!(after.contains("band 0.5") && after.contains("a - loses b"), "{after}");
}

#[test]
fn a_click_picks_and_an_id_stays_text() {
    let mut app = trace();
    screen(&mut app);
    let at = app.camera.projection()((-14.0, 6.0).into()).unwrap();
    for kind in [MouseEventKind::Down, MouseEventKind::Up].map(|kind| kind(MouseButton::Left)) {
        app.handle(&Event::Mouse(MouseEvent {
            kind,
            column: at.x,
            row: at.y,
            modifiers: KeyModifiers::NONE,
        }));
    }
    assert!(screen(&mut app).contains(r"Observer c\u{1b}[2J"));
}

#[test]
fn a_monster_chases_once_it_sees_the_player_and_gives_up_past_its_band() {
    let mut app = demo("chase");
    keys(&mut app, "t");
    let [player, monster] = [app.seen_observer(), app.seen_target()].map(|it| it.unwrap().id);
    let position = |app: &App, id| app.world().seen(id).unwrap().position;
    let distance = |app: &App| position(app, player).distance(position(app, monster));
    let walk = |app: &mut App, toward: bool, until: &dyn Fn(&App) -> bool| {
        for _ in 0..100 {
            let [from, to] = [player, monster].map(|id| position(app, id));
            let (ahead, key) = if (to.x - from.x).abs() > (to.y - from.y).abs() {
                (to.x > from.x, ['d', 'a'])
            } else {
                (to.y > from.y, ['s', 'w'])
            };
            keys(app, &format!("{}.", key[usize::from(ahead != toward)]));
            if until(app) {
                return distance(app);
            }
        }
        panic!("it never happened");
    };
    let noticed = walk(&mut app, true, &|app| app.world().sees(monster, player));
    assert!((4.5..=6.0).contains(&noticed) && app.world().sees(player, monster));
    keys(&mut app, "....");
    assert!(distance(&app) < noticed - 1.3);
    let escaped = walk(&mut app, false, &|app| !app.world().sees(monster, player));
    assert!((9.0..10.0).contains(&escaped));
}

#[test]
fn it_idles_when_paused_and_at_the_end() {
    let mut app = trace();
    assert!(app.advance(Instant::now() + Duration::from_secs(1)));
    keys(&mut app, " ");
    assert!(app.next_due().is_none() && !app.advance(Instant::now() + Duration::from_secs(9)));
    keys(&mut app, " ");
    press(&mut app, KeyCode::End);
    assert!(app.next_due().is_none());
}

#[test]
fn any_size_and_zoom_can_be_drawn_and_without_colour() {
    let mut app = demo("dungeon");
    for text in ["t", "?", &"+".repeat(60), &"-".repeat(120), "f", "erat"] {
        keys(&mut app, text);
        for (width, height) in [(0, 0), (1, 1), (2, 30), (61, 2), (60, 5), (200, 4), (300, 90)] {
            let screen = screen_of(&mut app, width, height, false);
            assert!(
                screen
                    .buffer()
                    .content
                    .iter()
                    .all(|cell| (cell.fg, cell.bg) == (Color::Reset, Color::Reset))
            );
        }
    }
}

#[test]
fn a_seek_plays_few_frames_and_keeps_what_the_band_held_long_before() {
    // After frame 0, b and c are both in the band. Only b was ever in view.
    let row = |frame| {
        format!("{frame},a,0,0\n{frame},b,{},0\n{frame},c,-11,0\n", if frame == 0 { 9 } else { 11 })
    };
    let mut app = trace_of(&(0..20_000).map(row).collect::<String>());
    keys(&mut app, "/a\n");
    let Source::Local(local) = &app.source else { unreachable!() };
    while local.checkpoints.before(usize::MAX).is_none_or(|(played, _)| played < 19_900) {
        std::thread::yield_now();
    }
    for (typed, played) in [("g19990\n", 19_991), (",", 19_990), ("g7000\n", 7_001), (",", 7_000)] {
        keys(&mut app, typed);
        assert_eq!(app.source.progress(), Some((played, 20_000)));
        // There is a sample for each frame played since the jump.
        assert!((25..100).contains(&app.activity.samples.len()));
        assert!(screen(&mut app).contains("holds 1: b "));
    }
}

#[test]
fn a_seek_after_a_change_of_band_uses_the_new_band() {
    let row = |frame| format!("{frame},a,0,0\n{frame},b,{},0\n", if frame == 0 { 9 } else { 11 });
    let mut app = trace_of(&(0..500).map(row).collect::<String>());
    keys(&mut app, "/a\ng400\n[[[g300\n");
    assert!(screen(&mut app).contains("holds 0"));
    keys(&mut app, "]]]g200\n");
    assert!(screen(&mut app).contains("holds 1: b"));
}

#[test]
fn a_recording_explains_a_past_leave() {
    let mut app = recorded();
    press(&mut app, KeyCode::End);
    keys(&mut app, "T2\nN");
    assert_snapshot!(screen(&mut app));
    keys(&mut app, ",");
    assert!(screen(&mut app).contains("Seen: it is held by the band"));
}

#[test]
fn the_inspector_shows_the_fields_that_a_server_gave() {
    let mut app = recorded();
    keys(&mut app, "g5\neorc");
    assert_snapshot!(screen(&mut app));
    press(&mut app, KeyCode::Tab);
    assert!(screen(&mut app).contains("Why 2"));
}

#[test]
fn the_list_searches_ids_and_fields() {
    let mut app = demo("dungeon");
    keys(&mut app, "eGUARD");
    assert!(screen(&mut app).contains("Entities: 2 of 29"));
    press(&mut app, KeyCode::Esc);
    keys(&mut app, "estealth:1\n");
    assert!(screen(&mut app).contains("Observer ghost"));
}

#[test]
fn uuids_fit_and_their_start_picks_them() {
    let ids = ["0b9f6a52-7c1e-4d0a-9a53-2f6e1c8d4b77", "e41d03c8-55aa-4f19-b6d2-90c7a3e5f012"];
    let mut app = trace_of(&format!("0,{},0,0\n0,{},8,3\n", ids[0], ids[1]));
    keys(&mut app, "/0b9\nTe41\n");
    for typed in ["", "e"] {
        keys(&mut app, typed);
        assert!(ids.iter().all(|id| screen(&mut app).contains(id)), "{}", screen(&mut app));
    }
}

#[test]
fn a_start_that_several_ids_share_picks_none() {
    let mut app = trace_of("0,ann,0,0\n0,orc-1,3,3\n0,orc-2,4,4\n");
    keys(&mut app, "Torc\n");
    assert!(app.target.is_none() && screen(&mut app).contains("several ids start with orc"));
}

#[test]
fn a_fitted_picture_holds_the_outermost_entities() {
    let mut app = trace_of("0,1,0,0\n0,2,7,6\n");
    for (width, height) in [(80, 24), (81, 25), (40, 30), (41, 12), (160, 45)] {
        screen_of(&mut app, width, height, true);
        let project = app.camera.projection();
        assert!(
            app.world().all_seen().all(|it| project(it.position).is_some()),
            "{width}x{height}"
        );
    }
}

#[test]
fn the_pair_that_is_asked_about_comes_into_the_picture() {
    let shows_both = |app: &mut App| {
        screen(app);
        let pair = [app.seen_observer(), app.seen_target()];
        pair.iter().all(|it| app.camera.projection()(it.unwrap().position).is_some())
    };
    let mut app = demo("dungeon");
    keys(&mut app, "Tbeacon\n");
    assert!(shows_both(&mut app));

    let mut app = recorded();
    keys(&mut app, "T2\n++++++++n");
    assert!(shows_both(&mut app) && screen(&mut app).contains("> 13 left"));
}

#[test]
fn a_pair_is_framed_in_a_world_that_has_one_huge_view() {
    let scene = "[[entities]]\nid = 1\nx = 0\ny = 0\nview = { shape = 'circle', radius = 50000 }\n\
        [[entities]]\nid = 2\nx = 20\ny = 0\nview = { shape = 'circle', radius = 10 }\n[[entities]]\nid = 3\nx = 32\ny = 0\n[[entities]]\nid = 4\nx = -32\ny = 0";
    let playback = SourceOptions::default().scene("huge", scene.as_bytes(), "".as_ref()).unwrap();
    let mut app = App::new(Source::Local(Local::new(playback).unwrap()));
    screen(&mut app);
    assert!(app.camera.character()[0] > 1_000.0);
    keys(&mut app, "/2\nT3\n");
    screen(&mut app);
    let [from, to] = [app.seen_observer(), app.seen_target()]
        .map(|it| app.camera.projection()(it.unwrap().position).unwrap());
    assert!(to.x - from.x > 5);
}

#[test]
fn the_panels_never_show_a_part_of_an_id() {
    let rows = (1000..1020)
        .map(|id| format!("25/12/2026 10:00:06,{id},{id}00,0\n25/12/2026 10:00:07,{id},0,0\n"));
    let mut app = trace_of(&rows.collect::<String>());
    keys(&mut app, "/1019\n.");
    let screen = screen(&mut app);
    assert!(screen.contains("sees 19: 1000 1001 1002 … "), "{screen}");
    assert!(screen.contains("…26 10:00:07 1019 + sees 1018"), "{screen}");
}

#[test]
fn shadows_lie_where_the_engine_finds_a_wall() {
    let mut app = demo("dungeon");
    let screen = screen_of(&mut app, 160, 45, true);
    let (hero, mut world) = (app.seen_observer().unwrap().id, aoi_core::World::new());
    world.restore(&app.world().snapshot()).unwrap();
    let mut verdicts = [0; 2];
    for at in app.camera.screen.positions() {
        let (symbol, point) = (screen.buffer()[at].symbol(), app.camera.point_at(at));
        if symbol == "░" || symbol == " " {
            world.insert(u64::MAX, aoi_core::Entity::at(point.x, point.y)).unwrap();
            world.tick(|_| {});
            let is_hidden =
                world.explain(hero, u64::MAX).unwrap().rule == aoi_core::DecidingRule::Wall;
            verdicts[usize::from(is_hidden == (symbol == "░"))] += 1;
            world.remove(u64::MAX).unwrap();
        }
    }
    // The blanks of labels differ, as does a line that just touches a corner.
    assert!(verdicts[0] < 20 && verdicts[1] > 2_000, "{verdicts:?}");
}

#[test]
fn nobody_in_a_demo_is_in_a_wall_or_is_drawn_on_one() {
    for (name, _) in DEMOS {
        let mut app = demo(name);
        screen(&mut app);
        let project = app.camera.projection();
        for seen in app.world().all_seen() {
            let drawn = project(seen.position).map(|at| app.camera.point_at(at));
            assert!(
                ![seen.position].into_iter().chain(drawn).any(|at| is_in_wall(app.world(), at))
            );
        }
    }
}

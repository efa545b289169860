//! Screens, as snapshots. `INSTA_UPDATE=always cargo test -p aoi-tui` renews them.

use std::path::Path;
use std::time::{Duration, Instant};

use aoi_formats::{DEMOS, SourceOptions};
use insta::assert_snapshot;
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::crossterm::event::{
    Event, KeyCode, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use ratatui::style::Color;

use crate::app::App;
use crate::source::{Local, Source};

fn demo(name: &str) -> App {
    App::new(Source::Local(
        Local::new(SourceOptions::default().open(Path::new(name)).unwrap()).unwrap(),
    ))
}

/// `b` walks past `a` and out to 11, which the band still holds; `c` stays far off.
fn trace() -> App {
    let rows = (0..12)
        .map(|frame| format!("{frame},a,0,0\n{frame},b,{frame},0\n{frame},c\u{1b}[2J,-14,6\n"));
    let mut options = SourceOptions::default();
    (options.view, options.band) = (Some(aoi_core::View::circle(10.0)), Some(2.0));
    App::new(Source::Local(
        Local::new(options.trace("walk", rows.collect::<String>().as_bytes()).unwrap()).unwrap(),
    ))
}

fn press(app: &mut App, code: KeyCode) {
    app.handle(&Event::Key(code.into()));
    while matches!(&app.source, Source::Local(local) if local.seeking.is_some()) {
        app.advance(Instant::now());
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
    let (player, monster) = (app.observer.unwrap(), app.target.unwrap());
    let walk = |app: &mut App, toward: bool, until: &dyn Fn(&App) -> bool| {
        for _ in 0..100 {
            let [from, to] = [player, monster].map(|id| app.position(Some(id)).unwrap());
            let (ahead, key) = if (to.x - from.x).abs() > (to.y - from.y).abs() {
                (to.x > from.x, ['d', 'a'])
            } else {
                (to.y > from.y, ['s', 'w'])
            };
            keys(app, &format!("{}.", key[usize::from(ahead != toward)]));
            if until(app) {
                return app
                    .position(Some(player))
                    .unwrap()
                    .distance(app.position(Some(monster)).unwrap());
            }
        }
        panic!("it never happened");
    };
    let noticed = walk(&mut app, true, &|app| app.world().sees(monster, player));
    assert!((4.5..=6.0).contains(&noticed) && app.world().sees(player, monster));
    keys(&mut app, "....");
    assert!(
        app.position(Some(player)).unwrap().distance(app.position(Some(monster)).unwrap())
            < noticed - 1.3
    );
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
    for text in ["t", "?", &"+".repeat(60), &"-".repeat(120), "f"] {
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

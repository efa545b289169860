//! The title above the map, and the legend and prompt below it.

use aoi_formats::{printable, tidy};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;

use super::focus::Mark;
use super::map::DENSITY;
use crate::app::App;
use crate::source::Source;

pub fn draw(app: &App, is_dense: bool, [title, legend, prompt]: [Rect; 3], buffer: &mut Buffer) {
    Line::from(printable(&describe(app))).reversed().render(title, buffer);

    let key = |mark: Mark, label: &str| {
        [Span::styled(mark.look().0, mark.look().1), format!(" {label}  ").into()]
    };
    let unseen = if is_dense {
        [DENSITY.concat().gray(), " density  ".into()]
    } else {
        key(Mark::Unseen, "unseen")
    };
    let marks = [
        key(Mark::Visible, "visible"),
        key(Mark::Held, "held by band"),
        unseen,
        ["▲△".red(), " watching  ".into()],
    ];
    let lines = [
        "⠒⠒".green(),
        " view  ".into(),
        "⠂⠂".yellow(),
        " band  ".into(),
        "+".dark_gray(),
        " cell".into(),
    ];
    Line::from_iter(marks.into_iter().flatten().chain(lines)).render(legend, buffer);

    let line = match (&app.prompt, &app.message, &app.source) {
        (Some((role, text)), ..) => format!("{role:?}'s id: {text}_"),
        (_, _, Source::Remote(remote)) if remote.failure.is_some() => {
            remote.failure.clone().unwrap_or_default()
        }
        (_, Some(message), _) => format!("{message}  (? help)"),
        _ => "? help  space pause  Tab observer  t why  + - zoom  [ ] band  q quit".into(),
    };
    Line::from(printable(&line)).bold().render(prompt, buffer);
}

fn describe(app: &App) -> String {
    let (name, time, state) = match &app.source {
        Source::Local(local) => {
            let playback = &local.playback;
            let time = match playback.frames() {
                Some(frames) => {
                    format!("frame {} ({} of {frames})", playback.label(), playback.played())
                }
                None => format!("tick {}", playback.label()),
            };
            let state = match () {
                () if local.seeking.is_some() => "seeking".into(),
                () if app.is_at_end() => "end".into(),
                () => format!("playing {}x", app.speed),
            };
            (&playback.name, time, state)
        }
        Source::Remote(remote) => {
            let state = if remote.failure.is_some() { "reconnecting" } else { "attached" };
            (&remote.name, format!("tick {}", remote.world.last_tick()), state.into())
        }
    };
    let state = if app.paused && app.next_due().is_none() { "paused" } else { &state };
    let [low, high] = app.camera.corners();
    format!(
        " {name} │ {time} │ {state} │ {} entities │ {} across",
        app.world().len(),
        tidy((high[0] - low[0]) as f32)
    )
}

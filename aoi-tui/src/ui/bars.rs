//! The title above the map, and the prompt or message below it.

use aoi_formats::{printable, tidy};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::{Clear, Paragraph, Widget};

use super::words::{width, wrap};
use crate::app::{App, Prompt};
use crate::source::{Recorded, Remote, Source};
use crate::tick::Frames;

/// A long message grows upward, over the legend and the map, to at most this many lines.
const MAX_MESSAGE_LINES: u16 = 4;

pub fn draw(app: &App, [title, bottom]: [Rect; 2], buffer: &mut Buffer) {
    Line::from(printable(&describe(app, title.width))).reversed().render(title, buffer);

    let lines = wrap(&message(app), bottom.width);
    let height = (lines.len() as u16).min(MAX_MESSAGE_LINES).min(bottom.bottom());
    let area = Rect { y: bottom.bottom() - height, height, ..bottom };
    Clear.render(area, buffer);
    Paragraph::new(Vec::from_iter(lines.into_iter().map(Line::from))).bold().render(area, buffer);
}

fn message(app: &App) -> String {
    let gap = match &app.source {
        Source::Recorded(Recorded { cursor, .. }) => {
            cursor.recording.gap_before(cursor.played.saturating_sub(1))
        }
        Source::Remote(remote) => remote.recording_fault.clone(),
        Source::Local(_) => None,
    };
    match (&app.prompt, &app.source, &app.message, gap) {
        (Some((Prompt::Observer, text)), ..) => format!("Observer's id: {text}_"),
        (Some((Prompt::Target, text)), ..) => format!("Target's id: {text}_"),
        (Some((Prompt::Moment, text)), ..) => {
            format!("Go to frame, tick or time (UTC, or as in -1m): {text}_")
        }
        _ if app.browser.is_some() => {
            "type an id or a field (tag:3)  ↑↓ choose  Enter observer  Tab target  Esc close".into()
        }
        (_, Source::Remote(Remote { failure: Some(failure), .. }), ..) => {
            format!("Lost the world, and keeps trying: {failure}")
        }
        (_, _, Some(message), _) => format!("{message}  (? help)"),
        _ if app.present.is_some() => {
            "? help  End to the present  g go to  n N the pair's changes  , . step  S save".into()
        }
        (.., Some(gap)) => format!("Recording: {gap}"),
        _ => "? help  space pause  Tab observer  t why  e entities  + - zoom  [ ] band  q quit"
            .into(),
    }
}

fn describe(app: &App, columns: u16) -> String {
    let place = app
        .source
        .progress()
        .map(|(played, frames)| format!(" ({played} of {frames})"))
        .unwrap_or_default();
    let (name, time) = match &app.source {
        Source::Local(local) => {
            let unit = if place.is_empty() { "tick" } else { "frame" };
            (&local.player.playback.name, format!("{unit} {}{place}", local.player.label()))
        }
        Source::Recorded(Recorded { cursor, .. }) => {
            let time = cursor.recording.time(cursor.played.saturating_sub(1));
            let time = time.map(|time| time.strftime(" │ %Y-%m-%d %H:%M:%S UTC").to_string());
            (
                &cursor.recording.name,
                format!("tick {}{place}{}", cursor.label(), time.unwrap_or_default()),
            )
        }
        Source::Remote(remote) => (&remote.name, format!("tick {}", app.world().last_tick())),
    };
    let state = match &app.source {
        source if source.is_seeking() => "seeking".into(),
        _ if app.paused || app.browser.is_some() => "paused".into(),
        source if source.is_at_end() => "end".into(),
        Source::Remote(remote) if remote.failure.is_some() => "reconnecting".into(),
        Source::Remote(remote)
            if remote.feed.is_recording && remote.feed.inbox().write_failure.is_none() =>
        {
            "recording".into()
        }
        Source::Remote(_) => "attached".into(),
        _ => format!("playing {}x", app.speed),
    };
    let [low, high] = app.camera.corners();
    let across = tidy((high[0] - low[0]) as f32);
    let count = app.world().len();
    let noun = if count == 1 { "entity" } else { "entities" };
    let extras = [format!(" │ {count} {noun}"), format!(" │ {across} across")];
    extras.into_iter().fold(format!(" {name} │ {time} │ {state}"), |title, extra| {
        if width(&title) + width(&extra) <= columns.into() { title + &extra } else { title }
    })
}

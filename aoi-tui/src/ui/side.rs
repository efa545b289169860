//! The panels beside the map: the observer, why, the pair's timeline, the rates and the log.

use aoi_formats::{Id, describe_view, is_sphere, printable};
use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Paragraph, RenderDirection, Sparkline, Widget};

use super::focus::Focus;
use super::legend::Mark;
use super::panel::{heading, left_border};
use super::words::{list, short, tail, width, wrap};
use crate::activity::{RATE_TICKS, Sample};
use crate::app::App;
use crate::timeline::Pair;

const RATES_HEIGHT: u16 = 5;
/// Beside a timeline, the rates and the log are shown only if this many rows are left.
const ALL_PANELS_FROM: u16 = 16;

type Measure = fn(&Sample) -> u64;

/// How wide the side is: enough for a UUID, if one is to be shown.
pub fn columns(app: &App, total: u16) -> u16 {
    let ids = [&app.observer, &app.target].into_iter().flatten();
    let longest = ids.map(|id| width(&id.to_string())).max().unwrap_or(0);
    (total / 3).clamp(31, 48).max((1 + longest as u16).min(total / 2).min(48))
}

pub fn draw(app: &App, focus: &Focus, area: Rect, buffer: &mut Buffer) {
    let mut rest = left_border(area, buffer);
    let columns = rest.width;
    let mut take = |rows: u16| {
        let taken;
        [taken, rest] = Layout::vertical([Length(rows), Fill(1)]).areas(rest);
        (taken, rest.height)
    };
    let mut about = |role: &str, id: Option<&Id>, mut lines: Vec<Line<'_>>| {
        let name = id.map_or("none".into(), Id::to_string);
        let mut title = format!("{role} {name}");
        if width(&title) > columns.into() {
            title = role.into();
            lines.splice(..0, wrap(&name, columns).into_iter().map(|part| Line::from(part).bold()));
        }
        let (area, left) = take(1 + lines.len() as u16);
        Paragraph::new(lines).render(heading(&title, area, buffer), buffer);
        left
    };
    about("Observer", app.observer.as_ref(), describe(app, focus, columns));
    if let Some(pair) = app.pair() {
        let left = about("Why", Some(&pair.target), explain(app, &pair, columns));
        let rows = if left < ALL_PANELS_FROM { left } else { (left - RATES_HEIGHT) * 2 / 3 };
        draw_timeline(app, &pair, take(rows).0, buffer);
    }
    draw_rates(
        app,
        heading(&format!("Last {RATE_TICKS} ticks"), take(RATES_HEIGHT).0, buffer),
        buffer,
    );
    draw_log(app, heading("Enters and leaves", rest, buffer), buffer);
}

fn describe(app: &App, focus: &Focus, columns: u16) -> Vec<Line<'static>> {
    let Some(observer) = app.seen_observer() else {
        return vec!["is not here now; Tab picks one".into()];
    };
    let row = |mark: Mark, label: &str, ids: &[u64]| {
        let colon = if ids.is_empty() { "" } else { ": " };
        let count = format!("{} {label} {}{colon}", mark.symbol(), ids.len());
        let names = ids.iter().map(|&id| short(&app.state().names.id(id)));
        let names = list(names, usize::from(columns).saturating_sub(width(&count)));
        Line::from(vec![Span::styled(count, mark.colour()), names.into()])
    };
    let settings = wrap(&settings(app, observer.id).join(", "), columns);
    let lists = [
        row(Mark::Visible, "sees", &focus.visible),
        row(Mark::Held, "holds", &focus.held),
        row(Mark::SeenWatcher, "watched by", &focus.watchers),
    ];
    settings.into_iter().map(Line::from).chain(lists).collect()
}

/// Its view, and what makes it see otherwise than the picture of that suggests.
fn settings(app: &App, id: u64) -> Vec<String> {
    let Some((entity, view)) = app.world().get(id).and_then(|it| Some((it, it.view()?))) else {
        return vec!["has no view".into()];
    };
    let rules = entity.rules();
    let words = [
        Some(format!("{} band {}", describe_view(&view), view.band())),
        is_sphere(view).then(|| format!("z:{}", entity.z())),
        view.peek().filter(|_| view.line_of_sight()).map(|peek| format!("peek:{peek}")),
        rules.sensor().then(|| "sensor".into()),
        (rules.dwell() > 0).then(|| format!("dwell:{}", rules.dwell())),
        entity.parent().map(|parent| format!("parent:{}", short(&app.state().names.id(parent)))),
    ];
    words.into_iter().flatten().collect()
}

fn explain(app: &App, pair: &Pair, columns: u16) -> Vec<Line<'static>> {
    let (verdict, why) = match app.state().explain(&pair.observer, &pair.target) {
        Some((true, why)) => ("Seen: ".green(), why),
        Some((false, why)) => ("Unseen: ".red(), why),
        None => ("Unseen: ".red(), "one of the two is not here now".into()),
    };
    let mut lines = with_lead(verdict.bold(), &why, columns);
    // A steady height keeps the panels below from jumping.
    lines.resize(lines.len().max(3), Line::default());
    lines
}

/// Wraps `text` after a styled start.
fn with_lead(lead: Span<'static>, text: &str, columns: u16) -> Vec<Line<'static>> {
    let mut lines = wrap(&format!("{lead}{text}"), columns).into_iter();
    let first = lines.next().unwrap_or_default();
    let first = match first.strip_prefix(&*lead.content) {
        Some(rest) => Line::from(vec![lead.clone(), rest.to_owned().into()]),
        None => Line::styled(first, lead.style),
    };
    [first].into_iter().chain(lines.map(Line::from)).collect()
}

/// The earliest is at the top, and `>` marks the last change up to now.
fn draw_timeline(app: &App, pair: &Pair, area: Rect, buffer: &mut Buffer) {
    let (changes, past): (Vec<_>, _) = match (&app.timeline, app.source.progress()) {
        (Some(timeline), Some((now, _))) => (
            timeline.changes.iter().map(|it| (&it.frame, it.enters, &it.reason)).collect(),
            timeline.changes.partition_point(|change| change.played <= now),
        ),
        // With no past to read, there is only what has been seen since the observer was picked.
        _ => {
            let events = app.activity.events.iter().rev();
            let own = events.filter(|it| it.observer == pair.observer && it.target == pair.target);
            (own.clone().map(|it| (&it.frame, it.enters, &it.reason)).collect(), own.count())
        }
    };
    let title = match (app.is_searching(), &app.timeline) {
        (true, _) => "Timeline: searching".into(),
        (false, Some(_)) => format!("Timeline: {past} of {} (n N)", changes.len()),
        (false, None) => "Timeline since picked".into(),
    };
    let area = heading(&title, area, buffer);
    let entry = |at: usize| {
        let (frame, enters, reason) = changes[at];
        let lead = format!("{}{} ", if at + 1 == past { "> " } else { "" }, printable(frame));
        let lead = if enters { (lead + "entered: ").green() } else { (lead + "left: ").yellow() };
        with_lead(lead, reason, area.width)
    };
    // It grows from the marked change outward, for as long as there is room.
    let (height, mut shown) = (usize::from(area.height), past.saturating_sub(1)..past);
    let mut lines: Vec<_> = shown.clone().flat_map(entry).collect();
    for _ in 0..height {
        if shown.end < changes.len() && lines.len() < height {
            lines.extend(entry(shown.end));
            shown.end += 1;
        }
        if let Some(earlier) =
            shown.start.checked_sub(1).map(entry).filter(|it| lines.len() + it.len() <= height)
        {
            lines.splice(..0, earlier);
            shown.start -= 1;
        }
    }
    if changes.is_empty() && !app.is_searching() {
        lines.push("no enter or leave".into());
    }
    Paragraph::new(lines).render(area, buffer);
}

fn draw_log(app: &App, area: Rect, buffer: &mut Buffer) {
    let lines = app.activity.events.iter().take(area.height.into()).map(|event| {
        let [observer, target] = [&event.observer, &event.target].map(short);
        // The frame gives way to the ids.
        let room =
            usize::from(area.width).saturating_sub(width(&format!(" {observer} - loses {target}")));
        let frame = tail(&format!("{:>1$}", printable(&event.frame), room.min(4)), room);
        Line::from(vec![
            frame.dark_gray(),
            format!(" {observer} ").into(),
            if event.enters { "+ sees".green() } else { "- loses".yellow() },
            format!(" {target}").into(),
        ])
    });
    Paragraph::new(lines.collect::<Vec<_>>()).render(area, buffer);
}

fn draw_rates(app: &App, area: Rect, buffer: &mut Buffer) {
    let recent = || app.activity.samples.iter().take(RATE_TICKS);
    let sum = |count: Measure| recent().map(count).sum::<u64>();
    let millis = recent().fold(0.0, |sum, it| sum + it.millis) / recent().len().max(1) as f64;
    let rows: [(String, Measure); 4] = [
        (format!("tick {millis:>9.2} ms"), |it| (it.millis * 1e3) as u64),
        (format!("enters {:>10}", sum(|it| it.enters)), |it| it.enters),
        (format!("leaves {:>10}", sum(|it| it.leaves)), |it| it.leaves),
        (format!("flicker {:>9}", sum(|it| it.flickers)), |it| it.flickers),
    ];
    for ((label, value), row) in rows.into_iter().zip(area.rows()) {
        let [text, chart] = Layout::horizontal([Length(18), Fill(1)]).areas(row);
        label.render(text, buffer);
        let data = app.activity.samples.iter().take(chart.width.into()).map(value);
        Sparkline::default()
            .data(data)
            .direction(RenderDirection::RightToLeft)
            .blue()
            .render(chart, buffer);
    }
}

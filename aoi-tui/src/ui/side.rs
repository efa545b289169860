//! The panels beside the map: the observer, why, the rates and the log.

use aoi_formats::{describe_view, printable};
use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Color, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Borders, Paragraph, RenderDirection, Sparkline, Widget, Wrap};

use super::focus::{Focus, Mark};
use crate::activity::Sample;
use crate::app::App;

/// Rates are summed over this many ticks, so that they hold still enough to read.
const RATE_TICKS: usize = 20;

type Measure = fn(&Sample) -> u64;

pub fn draw(app: &App, focus: &Focus, area: Rect, buffer: &mut Buffer) {
    let frame = Block::new().borders(Borders::LEFT).border_style(Color::DarkGray);
    let why_height = if app.target.is_some() { 5 } else { 0 };
    let panels = Layout::vertical([Length(5), Length(why_height), Length(5), Fill(1)]);
    let [observer, why, rates, log] = panels.areas(frame.inner(area));
    frame.render(area, buffer);

    let name =
        |id: Option<u64>| id.map_or("none".into(), |id| app.source.names().id(id).to_string());
    Paragraph::new(describe(app, focus))
        .render(panel(format!("Observer {}", name(app.observer)), observer, buffer), buffer);
    if let Some((observer, target)) = app.observer.zip(app.target) {
        let area = panel(format!("Why {}", name(app.target)), why, buffer);
        Paragraph::new(explain(app, observer, target))
            .wrap(Wrap { trim: true })
            .render(area, buffer);
    }
    draw_rates(app, panel(format!("Last {RATE_TICKS} ticks"), rates, buffer), buffer);
    let lines = app.activity.events.iter().take(log.height.into()).map(|event| {
        let verb = if event.enters { "+ sees".green() } else { "- loses".yellow() };
        let frame = format!("{:>4} ", printable(&event.frame)).dark_gray();
        Line::from(vec![
            frame,
            format!("{} ", event.observer).into(),
            verb,
            format!(" {}", event.target).into(),
        ])
    });
    Paragraph::new(lines.collect::<Vec<_>>())
        .render(panel("Enters and leaves".into(), log, buffer), buffer);
}

/// Draws a heading, and returns the room below it.
fn panel(title: String, area: Rect, buffer: &mut Buffer) -> Rect {
    let block = Block::new()
        .borders(Borders::TOP)
        .border_style(Color::DarkGray)
        .title(format!("{title} ").reset().bold());
    let inner = block.inner(area);
    block.render(area, buffer);
    inner
}

fn describe(app: &App, focus: &Focus) -> Vec<Line<'static>> {
    let Some(entity) = app.observer.and_then(|id| app.world().get(id)) else {
        return vec!["is not here now; Tab picks one".into()];
    };
    let list = |mark: Mark, label: &str, ids: &[u64]| {
        let names: Vec<_> =
            ids.iter().take(20).map(|&id| app.source.names().id(id).to_string()).collect();
        let colon = if ids.is_empty() { "" } else { ": " };
        Line::from(vec![
            Span::styled(format!("{} {label} {}{colon}", mark.look().0, ids.len()), mark.look().1),
            names.join(" ").into(),
        ])
    };
    vec![
        entity
            .view()
            .map_or("has no view".into(), |view| {
                format!("{} band {}", describe_view(&view), view.band())
            })
            .into(),
        list(Mark::Visible, "sees", &focus.visible),
        list(Mark::Held, "holds", &focus.held),
        list(Mark::SeenWatcher, "watched by", &focus.watchers),
    ]
}

fn explain(app: &App, observer: u64, target: u64) -> Line<'static> {
    let Ok(why) = app.world().explain(observer, target) else {
        return "One of the two is not here now.".into();
    };
    let eye =
        why.eye.map(|eye| format!(", through {}", app.source.names().id(eye))).unwrap_or_default();
    Line::from(vec![
        if why.visible { "Seen: ".green() } else { "Unseen: ".red() }.bold(),
        format!("{why}{eye}").into(),
    ])
}

fn draw_rates(app: &App, area: Rect, buffer: &mut Buffer) {
    let recent = || app.activity.samples.iter().take(RATE_TICKS);
    let sum = |count: Measure| recent().map(count).sum::<u64>();
    let millis = recent().map(|it| it.millis).sum::<f64>() / recent().len().max(1) as f64;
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

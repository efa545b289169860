//! The list of entities, with the inspector beside it.

use aoi_core::Entity;
use aoi_formats::{Id, printable};
use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::{Paragraph, Widget};
use serde_json::value::RawValue;

use super::panel::{heading, left_border};
use super::words::{width, wrap};
use crate::app::Browser;
use crate::state::{Fields, State};

/// The fields that follow the id, each with its default as JSON. `data` may be long, so it is last.
fn defaults() -> impl Iterator<Item = (&'static str, String)> {
    let settings = Entity::SETTINGS.iter().map(|setting| {
        let mut default = String::new();
        _ = (setting.write)(&Entity::at(0.0, 0.0), &mut default);
        (setting.name, default)
    });
    let all = |names: [_; 2], default: &str| names.map(|name| (name, default.to_owned()));
    (all(["x", "y"], "0").into_iter().chain(all(["view", "rules"], "null")))
        .chain(settings)
        .chain(["ttl_ticks", "private", "data"].map(|name| (name, "null".to_owned())))
}

pub fn draw(browser: &mut Browser, state: &State, area: Rect, buffer: &mut Buffer) {
    let rows = usize::from(area.height.saturating_sub(2)).max(1);
    let first = browser.selected / rows * rows;
    let page: Vec<_> = browser.matches().skip(first).take(rows).map(Id::to_string).collect();
    let widest = page.iter().map(|id| width(id)).max().unwrap_or(0).max(22) as u16;
    let [list, inspector] =
        Layout::horizontal([Length((widest + 2).min(area.width / 2)), Fill(1)]).areas(area);

    let search = Line::from(format!("Search: {}_", printable(&browser.query))).bold();
    let entries = (first..).zip(page).map(|(at, id)| match at == browser.selected {
        true => Line::from(format!("> {id}")).reversed(),
        false => Line::from(format!("  {id}")),
    });
    let title = format!("Entities: {} of {}", browser.matches().len(), browser.total());
    Paragraph::new(Vec::from_iter([search].into_iter().chain(entries)))
        .render(heading(&title, list, buffer), buffer);

    let area = left_border(inspector, buffer);
    let lines = browser.current().map(|id| inspect(state, id, area.width)).unwrap_or_default();
    let room = usize::from(area.height.saturating_sub(1));
    browser.scroll = browser.scroll.min(lines.len().saturating_sub(room));
    let title =
        if browser.scroll + room < lines.len() { "Fields (PgDn for more)" } else { "Fields" };
    Paragraph::new(Vec::from_iter(lines.into_iter().skip(browser.scroll)))
        .render(heading(title, area, buffer), buffer);
}

/// The fields that are set, and then those at their defaults.
fn inspect(state: &State, id: &Id, columns: u16) -> Vec<Line<'static>> {
    let Some(number) = state.find(id) else { return Vec::new() };
    let (mut fields, mut set, mut unset) = (state.fields(number), Vec::new(), Vec::new());
    fields.remove("id");
    for (name, default) in defaults() {
        match fields.remove(name) {
            Some(value) => flatten(name, &value, &mut set),
            None => unset.push(format!("{name}:{default}")),
        }
    }
    fields.iter().for_each(|(name, value)| flatten(name, value, &mut set));

    let lines = |text: &str| wrap(text, columns).into_iter().map(Line::from);
    let unset = format!("At their defaults: {}", unset.join(" "));
    (lines(&id.to_string()).map(Line::bold))
        .chain(set.iter().flat_map(|text| lines(text)))
        .chain(lines(&unset).map(Line::dark_gray))
        .collect()
}

/// A line for each member of an object, named by its path.
fn flatten(path: &str, value: &RawValue, lines: &mut Vec<String>) {
    match serde_json::from_str::<Fields>(value.get()).ok().filter(|members| !members.is_empty()) {
        Some(members) => {
            members.iter().for_each(|(key, value)| flatten(&format!("{path}.{key}"), value, lines))
        }
        None => lines.push(format!("{path}: {value}")),
    }
}

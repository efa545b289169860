//! Ids beside the entities that are nearest to the observer.

use std::collections::HashSet;

use aoi_core::Neighbour;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;

use super::words::{short, width};
use crate::app::App;

/// There is at most one label for this many characters of the map.
const ROOM_PER_LABEL: u32 = 160;
const MAX_LABELS: usize = 16;

/// A label goes right or left of its entity, and never over another, a wall or any in `taken`.
pub fn draw(app: &App, mut taken: HashSet<Position>, buffer: &mut Buffer) {
    let (screen, project) = (app.camera.screen, app.camera.projection());
    let Some(observer) = app.seen_observer() else { return };
    let mut nearest =
        vec![Neighbour::default(); 1 + MAX_LABELS.min((screen.area() / ROOM_PER_LABEL) as usize)];
    let nearest = app.world().nearest(observer.position, &mut nearest).unwrap_or_default();
    let target = app.seen_target();
    let others = nearest.iter().map(|it| it.entity).filter(|it| it.id != observer.id);
    let mut named = HashSet::<_>::from_iter(project(observer.position));
    for entity in target.into_iter().chain(others) {
        // Where several share a character, it belongs to the first.
        let Some(at) = project(entity.position).filter(|&at| named.insert(at)) else { continue };
        let name = short(&app.state().names.id(entity.id));
        let length = width(&name) as u16 + 1;
        let right = Some((at.x + 1, format!(" {name}")));
        let left = at.x.checked_sub(length).map(|x| (x, format!("{name} ")));
        // A margin keeps it from seeming to belong to the mark at its other end.
        let margin = |x: u16| Rect::new(x.saturating_sub(1), at.y, length + 2, 1).positions();
        let is_free = |x: u16| {
            x >= screen.x
                && x + length <= screen.right()
                && margin(x).all(|it| it == at || !taken.contains(&it))
                && (x..x + length).all(|x| !"█▀▄".contains(buffer[(x, at.y)].symbol()))
        };
        if let Some((x, text)) = [right, left].into_iter().flatten().find(|(x, _)| is_free(*x)) {
            buffer.set_string(x, at.y, text, Style::new().fg(buffer[at].fg).italic());
            taken.extend(margin(x));
        }
    }
}

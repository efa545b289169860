//! The map: views, cells, walls and entities, in that order.

use aoi_core::{Point, World};
use aoi_formats::is_in_wall;
use ratatui::buffer::Buffer;
use ratatui::style::{Color, Style};
use ratatui::widgets::Widget;
use ratatui::widgets::canvas::{Canvas, Points};

use super::focus::{Focus, Mark};
use super::outline::{dots, outline};
use crate::app::App;

/// By how full a character is, against the fullest.
pub const DENSITY: [&str; 4] = [".", ":", "*", "#"];

/// More outlines of watchers than this would bury the map.
const MAX_OTHER_VIEWS: usize = 6;
/// Finding borrowed eyes means reading every entity.
const EYES_UP_TO: usize = 5_000;

/// Returns whether it shows density instead of single entities.
pub fn draw(app: &App, focus: &Focus, buffer: &mut Buffer) -> bool {
    if app.camera.screen.is_empty() {
        return false;
    }
    draw_views(app, focus, buffer);
    draw_ground(app, buffer);
    let is_dense = draw_crowd(app, buffer);

    let project = app.camera.projection();
    for (id, mark) in focus.marks().chain(app.observer.map(|id| (id, Mark::Observer))) {
        if let Some(at) = app.position(Some(id)).and_then(&project) {
            buffer[at].set_symbol(mark.look().0).set_style(mark.look().1);
        }
    }
    if let Some(at) = app.position(app.target).and_then(project) {
        buffer[at].set_style(Style::new().reversed());
    }
    is_dense
}

/// Those whose eyes `observer` sees through.
fn borrowed_eyes(world: &World, observer: u64) -> Vec<u64> {
    let Some(me) = world.get(observer).filter(|_| world.len() <= EYES_UP_TO) else {
        return Vec::new();
    };
    let is_ally = |id| {
        me.rules().group_sight()
            && me.group().is_some()
            && world.get(id).is_some_and(|it| it.group() == me.group())
    };
    let lends = |id| id == observer || is_ally(id);
    world
        .ids()
        .filter(|&id| {
            id != observer
                && (lends(id) || world.get(id).and_then(|it| it.owner()).is_some_and(lends))
        })
        .collect()
}

/// A view's edge is a solid line, and a band's is dotted.
fn draw_views(app: &App, focus: &Focus, buffer: &mut Buffer) {
    let (world, corners @ [low, high], dot) =
        (app.world(), app.camera.corners(), app.camera.character()[0] / 2.0);
    let watchers = Some(&focus.watchers[..])
        .filter(|all| !focus.is_mutual && all.len() <= MAX_OTHER_VIEWS)
        .unwrap_or_default();
    let others = watchers.iter().copied().chain(app.target).map(|id| (id, [Color::Red; 2]));
    let eyes =
        app.observer.into_iter().flat_map(|id| borrowed_eyes(world, id).into_iter().chain([id]));
    let views: Vec<_> = others.chain(eyes.map(|id| (id, [Color::Green, Color::Yellow]))).collect();

    let canvas = Canvas::default().x_bounds([low[0], high[0]]).y_bounds([-high[1], -low[1]]).paint(
        |context| {
            for &(id, colours) in &views {
                let Some((eye, view)) = world.seen(id).zip(world.get(id).and_then(|it| it.view()))
                else {
                    continue;
                };
                for (staying, spacing) in [(true, 3.0 * dot), (false, 0.7 * dot)] {
                    let line = outline(&view, &eye, world.config().cell(), staying);
                    let coords: Vec<_> =
                        dots(&line, corners, spacing).into_iter().map(|[x, y]| (x, -y)).collect();
                    context.draw(&Points { coords: &coords, color: colours[usize::from(staying)] });
                }
            }
        },
    );
    canvas.render(app.camera.screen, buffer);
}

/// The walls, and a cross at each corner of a cell if they are far enough apart to tell.
fn draw_ground(app: &App, buffer: &mut Buffer) {
    let (world, [width, height]) = (app.world(), app.camera.character().map(|size| size as f32));
    let cell = world.config().cell();
    let shows_cells = cell.w() >= 3.0 * width && cell.h() >= 1.5 * height;
    for at in app.camera.screen.positions() {
        let Point { x, y } = app.camera.point_at(at);
        let crosses = |middle: f32, size: f32, cell: f32| {
            ((middle - size / 2.0) / cell).ceil() != ((middle + size / 2.0) / cell).ceil()
        };
        let is_wall = |y: f32| is_in_wall(world, Point::new(x, y));
        // Half blocks make the tiles square.
        let symbol = match [y - height / 4.0, y + height / 4.0].map(is_wall) {
            [true, true] => "█",
            [true, false] => "▀",
            [false, true] => "▄",
            _ if shows_cells
                && crosses(x, width, cell.w())
                && crosses(y, height, cell.h())
                && buffer[at].symbol() == " " =>
            {
                "+"
            }
            _ => continue,
        };
        buffer[at].set_symbol(symbol).set_fg(Color::DarkGray);
    }
}

/// Everyone, as unseen or as density. Returns which.
fn draw_crowd(app: &App, buffer: &mut Buffer) -> bool {
    let (screen, project) = (app.camera.screen, app.camera.projection());
    let mut counts = vec![0_u32; screen.area() as usize];
    for at in app.world().all_seen().filter_map(|seen| project(seen.position)) {
        counts[usize::from(at.y - screen.y) * usize::from(screen.width)
            + usize::from(at.x - screen.x)] += 1;
    }
    let (most, total) = (counts.iter().copied().max().unwrap_or(0), counts.iter().sum::<u32>());
    let is_dense = total > screen.area() / 3 || (most > 8 && total > 100);
    for (at, &count) in screen.positions().zip(&counts).filter(|(_, count)| **count > 0) {
        let level = (f64::from(count).ln() / f64::from(most.max(4) + 1).ln() * DENSITY.len() as f64)
            as usize;
        let (symbol, style) = Mark::Unseen.look();
        // Density would bury the views, so it gives way to them.
        if !is_dense || !buffer[at].symbol().starts_with(|dots| ('⠁'..='⣿').contains(&dots)) {
            buffer[at].set_symbol(if is_dense { DENSITY[level] } else { symbol }).set_style(style);
        }
    }
    is_dense
}

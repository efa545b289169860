//! The map: shadows, views, walls, cells, entities and labels, each over those before.

use std::collections::HashSet;

use aoi_core::{Point, Seen, Shape, View, World};
use aoi_formats::is_in_wall;
use ratatui::buffer::Buffer;
use ratatui::layout::Position;
use ratatui::style::Style;
use ratatui::widgets::Widget;
use ratatui::widgets::canvas::{Canvas, Points};

use super::focus::Focus;
use super::labels;
use super::legend::{DENSITY, Legend, Mark};
use super::outline::{Outline, dots, outline};
use super::shadows::{Eye, is_in_shadow};
use crate::app::App;

/// More outlines of watchers than this would bury the map.
const MAX_OTHER_VIEWS: usize = 6;
/// Finding borrowed eyes means reading every entity.
const EYES_UP_TO: usize = 5_000;

struct Map<'a> {
    app: &'a App,
    buffer: &'a mut Buffer,
    legend: Legend,
}

pub fn draw(app: &App, focus: &Focus, buffer: &mut Buffer) -> Legend {
    let mut map = Map { app, buffer, legend: Legend::default() };
    if app.camera.screen.is_empty() {
        return map.legend;
    }
    let with_view = |id: u64| app.world().seen(id).zip(app.view_of(id));
    let observer = app.seen_observer().map(|it| it.id);
    let eyes =
        observer.into_iter().flat_map(|id| borrowed_eyes(app.world(), id).into_iter().chain([id]));
    let eyes: Vec<_> = eyes.filter_map(with_view).collect();
    let watchers =
        Some(&focus.watchers[..]).filter(|all| !focus.is_mutual && all.len() <= MAX_OTHER_VIEWS);
    let others =
        watchers.unwrap_or_default().iter().copied().chain(app.seen_target().map(|it| it.id));
    let others: Vec<_> = others.filter_map(with_view).collect();

    map.draw_views(&eyes, &others);
    map.draw_walls(&eyes);
    for (eye, view) in
        eyes.iter().chain(&others).filter(|it| matches!(it.1.shape(), Shape::Cells { .. }))
    {
        map.draw_cells(&Outline::new(outline(view, eye, app.world().config().cell(), true)));
    }
    let mut taken = map.draw_crowd();
    let project = app.camera.projection();
    for (id, mark) in focus.marks().chain(observer.map(|id| (id, Mark::Observer))) {
        if let Some(at) = app.world().seen(id).and_then(|it| project(it.position)) {
            map.legend.put(mark, at, map.buffer);
            taken.insert(at);
        }
    }
    if let Some(at) = app.seen_target().and_then(|it| project(it.position)) {
        map.buffer[at].set_style(Style::new().reversed());
    }
    if app.labels {
        labels::draw(app, taken, map.buffer);
    }
    map.legend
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

impl Map<'_> {
    fn is_blank(&self, at: Position) -> bool {
        self.buffer[at].symbol() == " "
    }

    /// A view's edge is a solid line, and a band's is dotted.
    fn draw_views(&mut self, eyes: &[(Seen, View)], others: &[(Seen, View)]) {
        let camera = &self.app.camera;
        let (corners @ [low, high], dot) = (camera.corners(), camera.character()[0] / 2.0);
        let others = others.iter().map(|other| (other, [Mark::OtherView; 2]));
        let mut lines = Vec::new();
        for ((eye, view), [band, edge]) in
            others.chain(eyes.iter().map(|eye| (eye, [Mark::Band, Mark::View])))
        {
            let has_band = view.band() > 0.0 || view.band_angle() > 0.0;
            for (mark, staying, spacing) in
                has_band.then_some((band, true, 3.0)).into_iter().chain([(edge, false, 0.7)])
            {
                let line = outline(view, eye, self.app.world().config().cell(), staying);
                let coords: Vec<_> =
                    dots(&line, corners, spacing * dot).into_iter().map(|[x, y]| (x, -y)).collect();
                if !coords.is_empty() {
                    self.legend.add(mark);
                }
                lines.push((coords, mark.colour()));
            }
        }
        let canvas = Canvas::default().x_bounds([low[0], high[0]]).y_bounds([-high[1], -low[1]]);
        let canvas = canvas.paint(|context| {
            lines
                .iter()
                .for_each(|(coords, color)| context.draw(&Points { coords, color: *color }));
        });
        canvas.render(camera.screen, self.buffer);
    }

    fn draw_walls(&mut self, eyes: &[(Seen, View)]) {
        let (world, camera) = (self.app.world(), &self.app.camera);
        if world.wall_layout().is_none() {
            return;
        }
        let eye = |(eye, view): &(Seen, View)| Eye {
            position: eye.position,
            view: Outline::new(outline(view, eye, world.config().cell(), false)),
            is_blocked_by_walls: view.line_of_sight(),
        };
        let (eyes, quarter): (Vec<_>, _) =
            (eyes.iter().map(eye).collect(), camera.character()[1] as f32 / 4.0);
        for at in camera.screen.positions() {
            let middle = camera.point_at(at);
            // Half blocks make the tiles square.
            let (mark, symbol) = match [-quarter, quarter]
                .map(|dy| is_in_wall(world, Point::new(middle.x, middle.y + dy)))
            {
                [true, true] => (Mark::Wall, "█"),
                [true, false] => (Mark::Wall, "▀"),
                [false, true] => (Mark::Wall, "▄"),
                _ if self.is_blank(at) && is_in_shadow(world, &eyes, middle) => {
                    (Mark::Shadow, Mark::Shadow.symbol())
                }
                _ => continue,
            };
            self.legend.put_as(mark, symbol, at, self.buffer);
        }
    }

    /// A cross at each corner of a cell in `window`, if they are far enough apart to tell.
    fn draw_cells(&mut self, window: &Outline) {
        let (camera, cell) = (&self.app.camera, self.app.world().config().cell());
        let [width, height] = camera.character().map(|size| size as f32);
        if cell.w() < 3.0 * width || cell.h() < 1.5 * height {
            return;
        }
        let crosses = |middle: f32, size: f32, cell: f32| {
            ((middle - size / 2.0) / cell).ceil() != ((middle + size / 2.0) / cell).ceil()
        };
        for at in camera.screen.positions() {
            let point @ Point { x, y } = camera.point_at(at);
            if crosses(x, width, cell.w())
                && crosses(y, height, cell.h())
                && self.is_blank(at)
                && window.contains(point)
            {
                self.legend.put(Mark::Cell, at, self.buffer);
            }
        }
    }

    /// Everyone, as unseen or as density. Returns the characters that show single entities.
    fn draw_crowd(&mut self) -> HashSet<Position> {
        let (screen, project) = (self.app.camera.screen, self.app.camera.projection());
        let mut counts = vec![0_u32; screen.area() as usize];
        for at in self.app.world().all_seen().filter_map(|seen| project(seen.position)) {
            counts[usize::from(at.y - screen.y) * usize::from(screen.width)
                + usize::from(at.x - screen.x)] += 1;
        }
        let (most, total) = (counts.iter().copied().max().unwrap_or(0), counts.iter().sum::<u32>());
        let occupied = screen.positions().zip(counts).filter(|(_, count)| *count > 0);
        let is_dense = total > screen.area() / 3 || (most > 8 && total > 100);
        if !is_dense {
            let places = occupied.map(|(at, _)| at);
            return places.inspect(|&at| self.legend.put(Mark::Unseen, at, self.buffer)).collect();
        }
        for (at, count) in occupied {
            let share = f64::from(count).ln() / f64::from(most.max(4) + 1).ln();
            let level = (share * DENSITY.len() as f64) as usize;
            // Density would bury the views, so it gives way to them.
            if !self.buffer[at].symbol().starts_with(|dots| ('⠁'..='⣿').contains(&dots)) {
                self.legend.put_as(Mark::Density, &DENSITY[level..=level], at, self.buffer);
            }
        }
        HashSet::new()
    }
}

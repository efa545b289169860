//! The map: shadows, links, views, walls, cells, entities and labels, each over those before.

use std::collections::HashSet;

use aoi_core::{Point, Seen, Shape, View, World};
use aoi_formats::{FullView, is_in_wall, parent_of};
use ratatui::buffer::Buffer;
use ratatui::layout::Position;
use ratatui::style::Style;
use ratatui::widgets::Widget;
use ratatui::widgets::canvas::{Canvas, Points};

use super::focus::Focus;
use super::labels;
use super::legend::{DENSITY, Legend, Mark};
use super::outline::{Outline, Xy, dots, edges, outline};
use super::shadows::{Eye, is_in_shadow};
use crate::app::App;

/// More outlines of watchers than this would bury the map.
const MAX_OTHER_VIEWS: usize = 6;
/// Finding borrowed eyes, or all children, means reading every entity.
const READ_ALL_UP_TO: usize = 5_000;

type Viewer = (Seen, FullView);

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

    let lines = [map.links(focus)].into_iter().chain(map.slice());
    map.draw_lines(lines.chain(map.view_lines(&eyes, &others)));
    map.draw_walls(&eyes);
    for (eye, view) in
        eyes.iter().chain(&others).filter(|it| matches!(it.1.view.shape(), Shape::Cells { .. }))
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
    let Some(me) =
        world.get(observer).filter(|it| world.len() <= READ_ALL_UP_TO && !it.rules().sensor())
    else {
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
    fn view_lines(&self, eyes: &[Viewer], others: &[Viewer]) -> Vec<(Vec<Xy>, Mark)> {
        let (corners, cell) = (self.app.camera.corners(), self.app.world().config().cell());
        let [solid, dotted] = self.spacings();
        let others = others.iter().map(|other| (other, [Mark::OtherView; 2]));
        let mut lines = Vec::new();
        for ((eye, own), [band, edge]) in
            others.chain(eyes.iter().map(|eye| (eye, [Mark::Band, Mark::View])))
        {
            let (view, line) = (own.view, outline(own, eye, cell, false));
            let edge_dots = dots(edges(&line), corners, solid);
            let band_dots = match view.shape() {
                _ if view.band() == 0.0 && view.band_angle() == 0.0 => Vec::new(),
                Shape::Polygon { .. } => {
                    Outline::new(line).band_dots(view.band().into(), corners, dotted)
                }
                _ => dots(edges(&outline(own, eye, cell, true)), corners, dotted),
            };
            lines.extend([(band_dots, band), (edge_dots, edge)]);
        }
        lines
    }

    /// Where the observer's sphere cuts the target's level, since its widest circle may hold a
    /// target that it does not.
    fn slice(&self) -> Option<(Vec<Xy>, Mark)> {
        let (app, eye) = (self.app, self.app.seen_observer()?);
        let Shape::Sphere { radius, .. } = app.view_of(eye.id)?.view.shape() else { return None };
        let rise =
            Some((app.seen_target()?.z - eye.z).abs()).filter(|&it| it > 0.0 && it < radius)?;
        let circle = View::circle((radius * radius - rise * rise).sqrt());
        let line = outline(&circle.into(), &eye, app.world().config().cell(), false);
        Some((dots(edges(&line), app.camera.corners(), self.spacings()[1]), Mark::Slice))
    }

    /// From each child to its parent; in a large world, only from those in focus.
    fn links(&self, focus: &Focus) -> (Vec<Xy>, Mark) {
        let (app, world) = (self.app, self.app.world());
        let children: Vec<_> = if world.len() <= READ_ALL_UP_TO {
            world.all_seen().map(|seen| seen.id).collect()
        } else {
            let pair = [app.seen_observer(), app.seen_target()].into_iter().flatten();
            focus.marks().map(|(id, _)| id).chain(pair.map(|seen| seen.id)).collect()
        };
        let place = |id| world.seen(id).map(|it| [it.position.x, it.position.y].map(f64::from));
        let link = |child| Some([place(parent_of(world, child)?)?, place(child)?]);
        let links = children.into_iter().filter_map(link);
        (dots(links, app.camera.corners(), self.spacings()[0]), Mark::Link)
    }

    /// Between the dots of a solid line, and of a dotted one.
    fn spacings(&self) -> [f64; 2] {
        [0.7, 3.0].map(|dots| dots * (self.app.camera.character()[0] / 2.0))
    }

    fn draw_lines(&mut self, lines: impl Iterator<Item = (Vec<Xy>, Mark)>) {
        let (camera, legend) = (&self.app.camera, &mut self.legend);
        let [low, high] = camera.corners();
        let lines: Vec<(Vec<_>, _)> = (lines.filter(|(dots, _)| !dots.is_empty()))
            .inspect(|&(_, mark)| legend.add(mark))
            .map(|(dots, mark)| (dots.into_iter().map(|[x, y]| (x, -y)).collect(), mark.colour()))
            .collect();
        let canvas = Canvas::default().x_bounds([low[0], high[0]]).y_bounds([-high[1], -low[1]]);
        let canvas = canvas.paint(|context| {
            lines
                .iter()
                .for_each(|(coords, color)| context.draw(&Points { coords, color: *color }));
        });
        canvas.render(camera.screen, self.buffer);
    }

    fn draw_walls(&mut self, eyes: &[Viewer]) {
        let (world, camera) = (self.app.world(), &self.app.camera);
        if world.wall_layout().is_none() {
            return;
        }
        let eye = |(eye, own): &Viewer| Eye {
            position: eye.position,
            view: Outline::new(outline(own, eye, world.config().cell(), false)),
            is_blocked_by_walls: own.view.line_of_sight(),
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

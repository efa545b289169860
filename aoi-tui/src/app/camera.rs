//! Which part of the plane is on the screen. As in maps and on most screens, y grows downward.

use aoi_core::Point;
use ratatui::layout::{Position, Rect};

/// A character is about twice as tall as it is wide.
const ASPECT: f64 = 2.0;
const MARGIN: f64 = 1.04;
const SPANS: (f64, f64) = (1e-3, 1e8);

/// A scale at which each wall tile is two whole characters, so that nobody seems to stand in one.
#[derive(Clone, Copy)]
struct TileScale {
    tile: f64,
    /// The least and the greatest corner of the walls.
    bounds: [[f64; 2]; 2],
}

pub struct Camera {
    centre: [f64; 2],
    /// The least width and height to show.
    span: [f64; 2],
    /// It overrides `span`, until the user zooms or pans.
    tiles: Option<TileScale>,
    /// Where the map was last drawn.
    pub screen: Rect,
}

impl Default for Camera {
    fn default() -> Self {
        Self { centre: [0.0; 2], span: [100.0; 2], tiles: None, screen: Rect::new(0, 0, 50, 20) }
    }
}

impl Camera {
    pub fn centre(&self) -> Point {
        self.centre.map(|at| at as f32).into()
    }

    pub fn look_at(&mut self, at: Point) {
        self.centre = [at.x.into(), at.y.into()];
    }

    pub fn fit(&mut self, low: [f32; 2], high: [f32; 2]) {
        if low[0] <= high[0] {
            self.tiles = None;
            self.centre = [0, 1].map(|axis| f64::from(low[axis].midpoint(high[axis])));
            self.span = [0, 1].map(|axis| MARGIN * f64::from(high[axis] - low[axis]));
            if self.span[0].max(self.span[1]) < SPANS.0 {
                self.span = Self::default().span;
            }
        }
    }

    /// Zooms out as far as it takes to show `at`.
    pub fn reveal(&mut self, at: Point) {
        if self.tiles.is_some() && self.projection()(at).is_some() {
            return;
        }
        let centre = self.centre;
        self.release();
        let needed = [f64::from(at.x) - centre[0], f64::from(at.y) - centre[1]]
            .map(|it| 2.0 * MARGIN * it.abs());
        (self.centre, self.span) = (centre, [0, 1].map(|axis| self.span[axis].max(needed[axis])));
    }

    pub fn limit_span(&mut self, most: f32) {
        self.tiles = None;
        self.span = [f64::from(most).max(SPANS.0), f64::from(most) / ASPECT];
    }

    pub fn align_with_tiles(&mut self, tile: f32, corners: [Point; 2]) {
        let bounds = corners.map(|at| [at.x.into(), at.y.into()]);
        self.tiles = Some(TileScale { tile: tile.into(), bounds });
    }

    /// Leaves the tiles' scale, with the picture as it is.
    fn release(&mut self) {
        let ([low, high], spare) = (self.corners(), self.character());
        if self.tiles.take().is_some() {
            self.centre = [0, 1].map(|axis| low[axis].midpoint(high[axis]));
            self.span = [0, 1].map(|axis| high[axis] - low[axis] - spare[axis]);
        }
    }

    pub fn zoom(&mut self, factor: f64) {
        self.release();
        if (SPANS.0..SPANS.1).contains(&(self.span[0].max(self.span[1]) / factor)) {
            self.span = self.span.map(|span| span / factor);
        }
    }

    /// Moves by so many characters.
    pub fn pan(&mut self, columns: f64, rows: f64) {
        self.release();
        let ([x, y], [w, h]) = (self.centre, self.character());
        self.centre = [x + columns * w, y + rows * h].map(|at| at.clamp(-SPANS.1, SPANS.1));
    }

    /// The width and height that one character covers.
    pub fn character(&self) -> [f64; 2] {
        // One is spare, since the centre is half a character off the middle of an even count.
        let [columns, rows] =
            [self.screen.width, self.screen.height].map(|count| f64::from(count.max(2) - 1));
        let fitted = (self.span[0] / columns).max(self.span[1] / rows / ASPECT);
        let width = self.tiles.map_or(fitted, |scale| scale.tile / ASPECT);
        [width, width * ASPECT]
    }

    /// The least and the greatest corner on the screen.
    pub fn corners(&self) -> [[f64; 2]; 2] {
        let (size, count) = (self.character(), [self.screen.width, self.screen.height]);
        let low = [0, 1].map(|axis| {
            let (size, count, centre) = (size[axis], f64::from(count[axis]), self.centre[axis]);
            let Some(TileScale { bounds: [first, last], .. }) = self.tiles else {
                // The centre is in the middle of a character, so that rounding cannot make it jump.
                return centre - size * ((count / 2.0).floor() + 0.5);
            };
            // In characters from the walls' corner. It scrolls no further than they reach.
            let slack = (last[axis] - first[axis]) / size - count;
            let start = match (centre - first[axis]) / size - count / 2.0 {
                start if !(first[axis]..=last[axis]).contains(&centre) => start,
                _ if slack < 0.0 => slack / 2.0,
                start => start.clamp(0.0, slack),
            };
            first[axis] + size * start.round()
        });
        [low, [0, 1].map(|axis| low[axis] + size[axis] * f64::from(count[axis]))]
    }

    /// A function from a point to its character, if that is on the screen.
    pub fn projection(&self) -> impl Fn(Point) -> Option<Position> + use<> {
        let ([low, _], [w, h], screen) = (self.corners(), self.character(), self.screen);
        move |at| {
            let (column, row) = ((f64::from(at.x) - low[0]) / w, (f64::from(at.y) - low[1]) / h);
            let shown = (0.0..screen.width.into()).contains(&column)
                && (0.0..screen.height.into()).contains(&row);
            shown.then(|| Position::new(screen.x + column as u16, screen.y + row as u16))
        }
    }

    /// The point at the middle of a character.
    pub fn point_at(&self, at: Position) -> Point {
        let ([low, _], [w, h]) = (self.corners(), self.character());
        let along = |at: u16, from: u16| f64::from(at) - f64::from(from) + 0.5;
        Point::new(
            (low[0] + along(at.x, self.screen.x) * w) as f32,
            (low[1] + along(at.y, self.screen.y) * h) as f32,
        )
    }
}

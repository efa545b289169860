//! Which part of the plane is on the screen. As in maps and on most screens, y grows downward.

use aoi_core::Point;
use ratatui::layout::{Position, Rect};

/// A character is about twice as tall as it is wide.
const ASPECT: f64 = 2.0;
const SPANS: (f64, f64) = (1e-3, 1e8);

pub struct Camera {
    centre: [f64; 2],
    /// The least width and height to show.
    span: [f64; 2],
    /// Where the map was last drawn.
    pub screen: Rect,
}

impl Default for Camera {
    fn default() -> Self {
        Self { centre: [0.0; 2], span: [100.0; 2], screen: Rect::new(0, 0, 50, 20) }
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
            self.centre = [0, 1].map(|axis| f64::from(low[axis].midpoint(high[axis])));
            self.span = [0, 1].map(|axis| 1.04 * f64::from(high[axis] - low[axis]));
            if self.span[0].max(self.span[1]) < SPANS.0 {
                self.span = Self::default().span;
            }
        }
    }

    pub fn limit_span(&mut self, most: f32) {
        self.span = [f64::from(most).max(SPANS.0), f64::from(most) / ASPECT];
    }

    pub fn zoom(&mut self, factor: f64) {
        if (SPANS.0..SPANS.1).contains(&(self.span[0].max(self.span[1]) / factor)) {
            self.span = self.span.map(|span| span / factor);
        }
    }

    /// Moves by so many characters.
    pub fn pan(&mut self, columns: f64, rows: f64) {
        let ([x, y], [w, h]) = (self.centre, self.character());
        self.centre = [x + columns * w, y + rows * h].map(|at| at.clamp(-SPANS.1, SPANS.1));
    }

    /// The width and height that one character covers.
    pub fn character(&self) -> [f64; 2] {
        let [columns, rows] =
            [self.screen.width, self.screen.height].map(|count| f64::from(count.max(1)));
        let width = (self.span[0] / columns).max(self.span[1] / rows / ASPECT);
        [width, width * ASPECT]
    }

    /// The least and the greatest corner on the screen.
    pub fn corners(&self) -> [[f64; 2]; 2] {
        let (size, count) = (self.character(), [self.screen.width, self.screen.height]);
        // The centre is in the middle of a character, so that rounding cannot make it jump.
        let low =
            [0, 1].map(|axis| self.centre[axis] - size[axis] * (f64::from(count[axis] / 2) + 0.5));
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

//! The oracle's geometry: whether one eye sees one entity by place.

use aoi_core::{Entity, Point, Shape, View};

use crate::oracle::{Being, Stage};

impl Stage {
    pub fn sees(&self, being: &Being, target: &Entity, staying: bool, is_sensor: bool) -> bool {
        let (eye, view) = (&being.entity, being.entity.view().unwrap());
        let band = if staying { view.band() } else { 0.0 };
        let near = |limit: f32| squared_distance(eye, target) <= (limit + band) * (limit + band);
        let landmark = !is_sensor && target.seen_from().is_some_and(near);
        let level =
            view.height().is_none_or(|height| (target.z() - eye.z()).abs() <= height + band);
        let in_shape = match view.shape() {
            Shape::Sphere { radius, .. } => near(radius + target.radius()),
            Shape::Polygon { .. } => in_polygon(being, target.position(), band + target.radius()),
            _ => self.in_shape(eye, &view, target, staying),
        };
        let in_view = level && in_shape && (is_sensor || target.seen_within().is_none_or(near));
        let ends = [eye.position(), target.position()];
        let clear = || !self.walled(ends, ends) || self.peeks(eye, &view, target);
        view.shape() != Shape::None && (landmark || in_view && (!view.line_of_sight() || clear()))
    }

    fn peeks(&self, eye: &Entity, view: &View, target: &Entity) -> bool {
        let ((dx, dy), at) = (offset(eye, target), target.position());
        let length = (dx * dx + dy * dy).sqrt();
        view.peek()
            .into_iter()
            .flat_map(|peek| [1.0, -1.0].map(|side| side * (target.radius() + peek)))
            .any(|reach| {
                let shoulder = Point::new(at.x - dy / length * reach, at.y + dx / length * reach);
                let ends = [eye.position(), at];
                ends.iter().all(|&end| !self.walled([end, shoulder], ends))
            })
    }

    fn in_shape(&self, eye: &Entity, view: &View, target: &Entity, staying: bool) -> bool {
        let ((dx, dy), body) = (offset(eye, target), target.radius());
        let (band, band_angle) =
            if staying { (view.band(), view.band_angle()) } else { (0.0, 0.0) };
        match view.shape() {
            Shape::Rect { w, h, .. } => {
                (dx - view.offset().x).abs() <= w / 2.0 + band + body
                    && (dy - view.offset().y).abs() <= h / 2.0 + band + body
            }
            Shape::Circle { radius, .. } => within((dx, dy), radius + band + body),
            Shape::Cone { radius, angle, .. } => {
                let (distance, bearing) =
                    (f64::from(dx).hypot(dy.into()), f64::from(dy).atan2(dx.into()));
                let turn = (bearing.to_degrees() - f64::from(eye.facing())).rem_euclid(360.0);
                let past =
                    (turn.min(360.0 - turn) - f64::from(angle / 2.0 + band_angle)).to_radians();
                let along = (distance * past.cos()).clamp(0.0, f64::from(radius + band));
                let gap = (distance * past.cos() - along).hypot(distance * past.sin());
                within((dx, dy), radius + band + body) && (past < 1e-9 || gap <= f64::from(body))
            }
            Shape::Cells { range, .. } => {
                let near = |own: f32, other: f32, size: f32| {
                    let cell = |at: f32| (at / size).floor() as i64;
                    let cells = ((range / size).floor().max(1.0) + (band / size).ceil()) as i64;
                    (cell(other - body)..=cell(other + body))
                        .any(|it| (it - cell(own)).abs() <= cells)
                };
                let (own, other) = (eye.position(), target.position());
                near(own.x, other.x, self.cell.0) && near(own.y, other.y, self.cell.1)
            }
            _ => false,
        }
    }

    /// A position on an edge counts as a hair inside the first open tile that it touches.
    fn off_edges(&self, x: f64, y: f64) -> [f64; 2] {
        let by = |at: f64, sign: f64| if at.fract() == 0.0 { at + sign / 1_048_576.0 } else { at };
        let tries = [(1.0, 1.0), (-1.0, 1.0), (1.0, -1.0), (-1.0, -1.0)];
        let tries = tries.map(|(right, up)| [by(x, right), by(y, up)]);
        let is_wall = |at: &[f64; 2]| {
            self.walls.iter().any(|&(x, y)| at.map(f64::floor) == [x, y].map(f64::from))
        };
        tries.into_iter().find(|at| !is_wall(at)).unwrap_or(tries[0])
    }

    /// Separating axes, against every wall tile but those on which the `exempt` stand. The scripts'
    /// numbers are exact in `f64`.
    fn walled(&self, [a, b]: [Point; 2], exempt: [Point; 2]) -> bool {
        let Some(layout) = self.layout else { return false };
        let [a, b, exempt @ ..] = [a, b, exempt[0], exempt[1]].map(|at| {
            let origin = layout.origin();
            let [x, y] = [(at.x, origin.x), (at.y, origin.y)]
                .map(|(at, origin)| (f64::from(at) - f64::from(origin)) / f64::from(layout.tile()));
            self.off_edges(x, y)
        });
        self.walls.iter().any(|&(column, row)| {
            let tile = [f64::from(column), f64::from(row)];
            let overlaps = |i: usize| a[i].min(b[i]) <= tile[i] + 1.0 && a[i].max(b[i]) >= tile[i];
            let sides = [(0.0, 0.0), (0.0, 1.0), (1.0, 0.0), (1.0, 1.0)].map(|(x, y)| {
                (b[0] - a[0]) * (tile[1] + y - a[1]) - (b[1] - a[1]) * (tile[0] + x - a[0])
            });
            let apart =
                sides.iter().all(|&side| side > 0.0) || sides.iter().all(|&side| side < 0.0);
            overlaps(0)
                && overlaps(1)
                && !apart
                && exempt.iter().all(|at| tile != at.map(f64::floor))
        })
    }
}

/// It turns the polygon, by whole quarters, and casts its ray upward.
fn in_polygon(being: &Being, at: Point, margin: f32) -> bool {
    let (eye, quarters) = (being.entity.position(), (being.entity.facing() / 90.0) as i32);
    let corners = being.points.iter().map(|point| {
        let [x, y] = (0..quarters.rem_euclid(4)).fold([point.x, point.y], |[x, y], _| [-y, x]);
        [x - (at.x - eye.x), y - (at.y - eye.y)].map(f64::from)
    });
    let (mut crossings, mut gap) = (0, f64::INFINITY);
    for ([ax, ay], [bx, by]) in corners.clone().zip(corners.cycle().skip(1)) {
        let (dx, dy) = (bx - ax, by - ay);
        crossings += u32::from((ax > 0.0) != (bx > 0.0) && ay - ax / dx * dy > 0.0);
        let along = (-(ax * dx + ay * dy) / (dx * dx + dy * dy).max(1e-9)).clamp(0.0, 1.0);
        gap = gap.min((ax + along * dx).hypot(ay + along * dy));
    }
    crossings % 2 == 1 || gap <= f64::from(margin) + 1e-9
}

/// It includes z if `eye` has a sphere.
pub fn squared_distance(eye: &Entity, target: &Entity) -> f32 {
    let is_sphere = matches!(eye.view().unwrap().shape(), Shape::Sphere { .. });
    let ((dx, dy), dz) = (offset(eye, target), if is_sphere { target.z() - eye.z() } else { 0.0 });
    dx * dx + dy * dy + dz * dz
}

pub fn offset(from: &Entity, to: &Entity) -> (f32, f32) {
    (to.position().x - from.position().x, to.position().y - from.position().y)
}

pub fn within((dx, dy): (f32, f32), radius: f32) -> bool {
    dx * dx + dy * dy <= radius * radius
}

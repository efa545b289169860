//! The edges of a view and of its band, as closed lines.

use std::f64::consts::{PI, TAU};

use aoi_core::{CellSize, Point, Seen, Shape};
use aoi_formats::FullView;

const ARC_SEGMENTS: u16 = 96;

pub type Xy = [f64; 2];

/// A closed line, for asking what is inside it.
pub struct Outline {
    corners: Vec<Xy>,
    /// The least and the greatest corner of a box around it.
    bounds: [Xy; 2],
}

impl Outline {
    pub fn new(corners: Vec<Xy>) -> Self {
        let extreme = |pick: fn(f64, f64) -> f64| {
            [0, 1].map(|axis| corners.iter().map(|at| at[axis]).fold(f64::NAN, pick))
        };
        Self { bounds: [extreme(f64::min), extreme(f64::max)], corners }
    }

    pub fn contains(&self, at: Point) -> bool {
        self.encloses([at.x, at.y].map(f64::from))
    }

    /// By the even-odd rule.
    fn encloses(&self, [x, y]: Xy) -> bool {
        let [low, high] = self.bounds;
        let crossed = edges(&self.corners).filter(|[a, b]| {
            (a[1] > y) != (b[1] > y) && x < a[0] + (y - a[1]) * (b[0] - a[0]) / (b[1] - a[1])
        });
        (low[0]..=high[0]).contains(&x)
            && (low[1]..=high[1]).contains(&y)
            && crossed.count() % 2 == 1
    }

    /// Points along the outer edge of a band around it. That may be several lines, if it is concave.
    pub fn band_dots(&self, band: f64, corners: [Xy; 2], spacing: f64) -> Vec<Xy> {
        // It may wind either way and cross itself, so both sides are tried.
        let sides = [band, -band].map(|by| dots(edges(&self.offset(by)), corners, spacing));
        let is_clear = |&at: &Xy| edges(&self.corners).all(|edge| distance(at, edge) > 0.99 * band);
        sides.into_iter().flatten().filter(|at| is_clear(at) && !self.encloses(*at)).collect()
    }

    /// Each edge moved sideways, with an arc round each corner.
    fn offset(&self, by: f64) -> Vec<Xy> {
        let sides = edges(&self.corners).filter(|[from, to]| from != to);
        let sides: Vec<_> = sides.map(|[a, b]| (b, (b[1] - a[1]).atan2(b[0] - a[0]))).collect();
        let mut line = Vec::new();
        for (&([x, y], heading), (_, next)) in sides.iter().zip(sides.iter().cycle().skip(1)) {
            let turn = (next - heading + PI).rem_euclid(TAU) - PI;
            let steps = (turn.abs() / TAU * f64::from(ARC_SEGMENTS)) as u16 + 1;
            line.extend((0..=steps).map(|step| {
                let (sin, cos) = (heading + turn * f64::from(step) / f64::from(steps)).sin_cos();
                [x + by * sin, y - by * cos]
            }));
        }
        line
    }
}

/// Those of a closed line.
pub fn edges(line: &[Xy]) -> impl Iterator<Item = [Xy; 2]> + '_ {
    line.iter().zip(line.iter().cycle().skip(1)).map(|(&from, &to)| [from, to])
}

fn distance(at: Xy, [from, to]: [Xy; 2]) -> f64 {
    let [[x, y], [dx, dy]] = [at, to].map(|it| [it[0] - from[0], it[1] - from[1]]);
    let share = ((x * dx + y * dy) / (dx * dx + dy * dy).max(f64::MIN_POSITIVE)).clamp(0.0, 1.0);
    (x - share * dx).hypot(y - share * dy)
}

/// The corners of the view at `eye`, in order; of its band's outer edge if `staying`, other than
/// for a polygon. A sphere gives its widest circle.
#[deny(clippy::wildcard_enum_match_arm, reason = "a new shape needs an arm here")]
pub fn outline(
    FullView { view, points }: &FullView,
    eye: &Seen,
    cell: CellSize,
    staying: bool,
) -> Vec<Xy> {
    let [x, y] = [eye.position.x, eye.position.y].map(f64::from);
    let (band, band_angle) = if staying { (view.band(), view.band_angle()) } else { (0.0, 0.0) };
    let rect = |[left, top]: Xy, [right, bottom]: Xy| {
        vec![[left, top], [right, top], [right, bottom], [left, bottom]]
    };
    let arc = |radius: f32, angle: f32| {
        let rim = (0..=ARC_SEGMENTS).map(|step| {
            let turn = f64::from(angle) * (f64::from(step) / f64::from(ARC_SEGMENTS) - 0.5);
            let (sin, cos) = (f64::from(eye.facing) + turn).to_radians().sin_cos();
            [x + f64::from(radius + band) * cos, y + f64::from(radius + band) * sin]
        });
        rim.chain((angle < 360.0).then_some([x, y])).collect()
    };
    match view.shape() {
        Shape::Rect { w, h, .. } => {
            let corner = |side: f32| {
                [
                    x + f64::from(view.offset().x + side * (w / 2.0 + band)),
                    y + f64::from(view.offset().y + side * (h / 2.0 + band)),
                ]
            };
            rect(corner(-1.0), corner(1.0))
        }
        Shape::Circle { radius, .. } | Shape::Sphere { radius, .. } => arc(radius, 360.0),
        Shape::Cone { radius, angle, .. } => arc(radius, (angle + 2.0 * band_angle).min(360.0)),
        Shape::Cells { range, .. } => {
            cell.window(eye.position, range, band).map_or(Vec::new(), |window| {
                let corner = |at: aoi_core::Cell, past: f64| {
                    [
                        (f64::from(at.x) + past) * f64::from(cell.w()),
                        (f64::from(at.y) + past) * f64::from(cell.h()),
                    ]
                };
                rect(corner(window.min, 0.0), corner(window.max, 1.0))
            })
        }
        Shape::Polygon { .. } => {
            let (sin, cos) = f64::from(eye.facing).to_radians().sin_cos();
            let corners = points.iter().map(|at| [at.x, at.y].map(f64::from));
            corners.map(|[dx, dy]| [x + dx * cos - dy * sin, y + dx * sin + dy * cos]).collect()
        }
        Shape::None => Vec::new(),
        _ => Vec::new(),
    }
}

/// Points `spacing` apart along `edges`, as far as they lie between the two corners.
pub fn dots(edges: impl Iterator<Item = [Xy; 2]>, [low, high]: [Xy; 2], spacing: f64) -> Vec<Xy> {
    let (mut dots, mut walked) = (Vec::new(), 0.0);
    for [from, to] in edges {
        let length = (to[0] - from[0]).hypot(to[1] - from[1]);
        // Clipping first keeps a view that is far larger than the screen cheap.
        let (mut first, mut last) = (0.0_f64, length);
        for axis in 0..2 {
            let [a, b] = [low, high]
                .map(|corner| (corner[axis] - from[axis]) * length / (to[axis] - from[axis]));
            (first, last) = (first.max(a.min(b)), last.min(a.max(b)));
        }
        let mut along = ((walked + first) / spacing).ceil() * spacing - walked;
        while along < last {
            dots.push([0, 1].map(|axis| from[axis] + (to[axis] - from[axis]) * along / length));
            along += spacing;
        }
        walked += length;
    }
    dots
}

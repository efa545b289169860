//! Why one entity does or does not see another.

use super::{DecidingRule, Explanation};
use crate::geometry::{Point, larger};
use crate::kernel::{RectTest, ShapeTest};
use crate::sight::{Eye, Gate, Sets, Target, Viewer, Way, memo};
use crate::tables::When;
use crate::view::Shape;

impl Sets<'_> {
    pub fn explain(&self, observer: u32, target: u32) -> Explanation {
        let visible = self.sees(observer, target);
        let observer = Viewer::new(self.sight, observer, When::Last);
        let memo = self.list(observer.entry).memo(target).unwrap_or(0);
        let (rules, ticks) = (&observer.traits.rules, (memo & memo::COUNT) as f32);
        let rule = match observer.gate(target) {
            _ if memo & memo::LINGERING != 0 => {
                let told =
                    Explanation::measuring(DecidingRule::Lingering, (ticks, rules.linger.into()));
                return Explanation { visible, ..told };
            }
            _ if memo & memo::DWELLING != 0 && ticks <= rules.dwell.into() => {
                return Explanation::measuring(DecidingRule::Dwelling, (ticks, rules.dwell.into()));
            }
            Gate::Nobody => DecidingRule::Itself,
            _ if !self.sight.archetype(observer.entry, When::Last).observes => {
                DecidingRule::NotObserver
            }
            gate if gate.is_always() && !visible => DecidingRule::Waiting,
            Gate::Hidden => DecidingRule::Hidden,
            Gate::Shown => DecidingRule::Shown,
            Gate::Owned => DecidingRule::Owned,
            Gate::Grouped => DecidingRule::SameGroup,
            Gate::OtherLayer => DecidingRule::OtherLayer,
            Gate::Stealthy => DecidingRule::Stealth,
            Gate::Global => DecidingRule::Global,
            Gate::Family | Gate::Child if visible => DecidingRule::Family,
            Gate::Family | Gate::Child => DecidingRule::ParentUnseen,
            Gate::ByPlace => {
                return Explanation { visible, ..self.explain_place(&observer, target, visible) };
            }
        };
        Explanation { visible, ..Explanation::unseen(rule) }
    }

    fn explain_place(&self, observer: &Viewer<'_>, target: u32, visible: bool) -> Explanation {
        let rules = &observer.traits.rules;
        // The eye that came nearest to seeing it speaks for all.
        let mut best: Option<((u8, f32), Explanation)> = None;
        observer.for_each_eye(&mut |eye| {
            let mut looking = Eye::new(self.sight, eye, When::Last);
            looking.is_sensor = rules.sensor;
            let mut told = self.explain_eye(&looking, looking.target(target), visible);
            told.eye = (eye != observer.entry).then(|| self.sight.id(eye));
            let miss = match (told.rule, told.measured.zip(told.limit)) {
                (DecidingRule::InView | DecidingRule::Peek | DecidingRule::Landmark, _) => (0, 0.0),
                (DecidingRule::HeldByBand, _) => (1, 0.0),
                (
                    DecidingRule::OutOfView
                    | DecidingRule::OutOfSphere
                    | DecidingRule::OutOfPolygon,
                    Some((measured, limit)),
                ) => (3, measured - limit),
                (DecidingRule::OutOfView, None) => (4, 0.0),
                _ => (2, 0.0),
            };
            if best.as_ref().is_none_or(|(least, _)| miss < *least) {
                best = Some((miss, told));
            }
        });
        match best {
            Some(((0, _), _)) if !visible => {
                let mut counted = 0;
                self.for_each_target(observer.entry, &mut |other| {
                    counted += usize::from(observer.gate(other) == Gate::ByPlace)
                });
                match rules.max_visible.filter(|&cap| counted >= cap as usize) {
                    Some(cap) => Explanation::measuring(
                        DecidingRule::Outranked,
                        (counted as f32 + 1.0, cap as f32),
                    ),
                    None => Explanation::unseen(DecidingRule::Waiting),
                }
            }
            Some(((3.., _), told))
                if rules.sensor && self.is_seen_from_outside(observer, target) =>
            {
                Explanation { rule: DecidingRule::Sensor, ..told }
            }
            Some((_, told)) => told,
            None => Explanation::unseen(DecidingRule::OutOfView),
        }
    }

    /// Whether it would see the target outside its view, if it were no sensor.
    fn is_seen_from_outside(&self, observer: &Viewer<'_>, target: u32) -> bool {
        let eye = Eye::lent(self.sight, observer.entry, When::Last);
        let root = self.sight.root(target, When::Last);
        observer.own_gate(target, false).is_always()
            || eye.way(eye.target(root), false).is_some()
            || observer.deciding_member(root).is_some()
    }

    fn explain_eye(&self, eye: &Eye<'_>, target: Target<'_>, visible: bool) -> Explanation {
        let Target { position, z, traits } = target;
        let distance = libm::sqrtf(eye.distance_squared(position.x, position.y, z));
        let up_to = |limit: Option<f32>, staying| limit.unwrap_or(0.0) + eye.band(staying);
        let landmark =
            |staying| (distance, up_to(traits.seen_from.filter(|_| eye.sees_landmarks()), staying));
        let near = |staying| (distance, up_to(traits.seen_within(), staying));
        let rise = |staying| ((z - eye.z).abs(), up_to(eye.view.height(), staying));
        let view = |staying| match (eye.view.shape(), eye.polygon) {
            (Shape::Sphere { radius }, _) => {
                (distance, up_to(Some(radius), staying) + traits.radius)
            }
            (_, Some(polygon)) => (
                libm::sqrtf(polygon.distance_squared(position.x, position.y)),
                eye.band(staying) + traits.radius,
            ),
            _ => self.measure(eye, position, traits.radius, staying),
        };
        let in_shape = eye.shape_holds(target, false);
        let is_level = eye.is_level_with(target, false);

        let (rule, measure) = match (eye.way(target, false), eye.way(target, visible)) {
            _ if eye.is_blind() => return Explanation::unseen(DecidingRule::OutOfView),
            (Some(Way::View), _) => (DecidingRule::InView, view(false)),
            (Some(Way::Peek), _) => return Explanation::unseen(DecidingRule::Peek),
            (Some(Way::Landmark), _) => (DecidingRule::Landmark, landmark(false)),
            (_, Some(Way::Landmark)) => (DecidingRule::HeldByBand, landmark(true)),
            (_, Some(_)) if !in_shape => (DecidingRule::HeldByBand, view(true)),
            (_, Some(_)) if !is_level => (DecidingRule::HeldByBand, rise(true)),
            (_, Some(_)) => (DecidingRule::HeldByBand, near(true)),
            _ if in_shape && !is_level => (DecidingRule::OutOfHeight, rise(false)),
            _ if in_shape && !eye.is_close_enough(target, false) => {
                (DecidingRule::SeenWithin, near(false))
            }
            _ if in_shape => return Explanation::unseen(DecidingRule::Wall),
            _ => match eye.view.shape() {
                Shape::Cone { radius, angle } if distance <= radius + traits.radius => {
                    let facing = self.sight.seen(eye.entry, When::Last).facing;
                    (
                        DecidingRule::OutOfAngle,
                        (degrees_off(facing, eye.position, position), angle / 2.0),
                    )
                }
                _ if landmark(false).1 > view(false).1 => {
                    (DecidingRule::OutOfView, landmark(false))
                }
                Shape::Sphere { .. } => (DecidingRule::OutOfSphere, view(false)),
                Shape::Polygon { .. } => (DecidingRule::OutOfPolygon, view(false)),
                _ => (DecidingRule::OutOfView, view(false)),
            },
        };
        Explanation::measuring(rule, measure)
    }

    /// How far out `position` is in the view's own terms, and how far the view goes.
    fn measure(&self, eye: &Eye<'_>, position: Point, body: f32, staying: bool) -> (f32, f32) {
        let worse = |x: (f32, f32), y: (f32, f32)| if x.0 - x.1 >= y.0 - y.1 { x } else { y };
        let within = |at: Point, RectTest { centre, half }| {
            worse(
                ((at.x - centre.x).abs(), half.x + body),
                ((at.y - centre.y).abs(), half.y + body),
            )
        };
        match if staying { eye.staying } else { eye.entering } {
            ShapeTest::Rect(rect) => within(position, rect),
            ShapeTest::Offset(origin, rect) => {
                within(Point::new(position.x - origin.x, position.y - origin.y), rect)
            }
            ShapeTest::Circle(circle) | ShapeTest::Cone(circle, _) => {
                (circle.centre.distance(position), circle.radius + body)
            }
            ShapeTest::Cells { quotients, .. } => {
                let own = self.sight.cell.locate(eye.position);
                let [low, high] = [-body, body]
                    .map(|by| self.sight.cell.locate(Point::new(position.x + by, position.y + by)));
                let cells = |own: i32, low: i32, high: i32, first: f32| {
                    (
                        larger(larger(low as f32 - own as f32, own as f32 - high as f32), 0.0),
                        own as f32 - first,
                    )
                };
                worse(
                    cells(own.x, low.x, high.x, quotients.min.x),
                    cells(own.y, low.y, high.y, quotients.min.y),
                )
            }
            ShapeTest::Nothing | ShapeTest::Box(_) => (0.0, 0.0),
        }
    }
}

/// The angle between `facing` and the direction from `apex` to `point`.
fn degrees_off(facing: f32, apex: Point, point: Point) -> f32 {
    let bearing = libm::atan2f(point.y - apex.y, point.x - apex.x).to_degrees();
    libm::remainderf(bearing - libm::fmodf(facing, 360.0), 360.0).abs()
}

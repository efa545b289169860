//! Why one entity does or does not see another.

use super::{DecidingRule, Explanation, Select};
use crate::geometry::{Point, larger};
use crate::kernel::{RectTest, ShapeTest};
use crate::sight::{Eye, Gate, Viewer};
use crate::store::Sets;
use crate::tables::{PairState, When};
use crate::view::Shape;

impl Sets<'_> {
    pub fn explain(&self, observer: u32, target: u32) -> Explanation {
        let (visible, saw) = (self.sees(observer, target), |it| self.sees(observer, it));
        let observer = &Viewer { saw: Some(&saw), ..Viewer::new(self.sight, observer, When::Last) };
        let squared = observer.distance_squared(target);
        let tier = observer.traits.rules.tiers().iter().rfind(|it| it.beyond * it.beyond < squared);
        let period =
            self.sight.traits(target, When::Last).update_every.max(tier.map_or(1, |it| it.every));
        let update_every = if visible { period } else { 1 };
        Explanation { visible, update_every, ..self.explain_rule(observer, target, visible) }
    }

    fn explain_rule(&self, observer: &Viewer<'_>, target: u32, visible: bool) -> Explanation {
        // A child lingers with its root, unless it has a state of its own.
        let inherits = visible && observer.sees_families() && !observer.remembers_all();
        let ancestors = self.sight.families.ancestors(target, When::Last);
        let root = ancestors.take_while(|&it| inherits && it != observer.slot).last();
        let state = self.state_of(observer.slot, root.unwrap_or(target));
        let (rules, ticks) = (&observer.traits.rules, f32::from(state.ticks()));
        let is_detected = || {
            self.sight.traits(target, When::Last).stealth & !rules.detects != 0
                && matches!(observer.own_gate(target, rules.sensor), Gate::Global | Gate::ByPlace)
        };
        let rule = match observer.gate(target) {
            _ if state.contains(PairState::LINGERING) => {
                return Explanation::measuring(
                    DecidingRule::Lingering,
                    (ticks, rules.linger.into()),
                );
            }
            _ if !visible && (1..=rules.dwell).contains(&state.ticks()) => {
                return Explanation::measuring(DecidingRule::Dwelling, (ticks, rules.dwell.into()));
            }
            Gate::Nobody => DecidingRule::Itself,
            _ if !observer.archetype.observes => DecidingRule::NotObserver,
            gate if gate.is_always() && !visible => DecidingRule::Waiting,
            Gate::Hidden => DecidingRule::Hidden,
            Gate::Shown => DecidingRule::Shown,
            Gate::Owned => DecidingRule::Owned,
            Gate::Grouped => DecidingRule::SameGroup,
            Gate::OtherLayer => DecidingRule::OtherLayer,
            Gate::Stealthy => return self.explain_stealth(observer, target, false),
            _ if visible && is_detected() => return self.explain_stealth(observer, target, true),
            Gate::Global => DecidingRule::Global,
            Gate::Family | Gate::Child if visible => DecidingRule::Family,
            Gate::Family | Gate::Child => DecidingRule::ParentUnseen,
            Gate::ByPlace => return self.explain_place(observer, target, visible),
        };
        Explanation::unseen(rule)
    }

    fn explain_stealth(&self, observer: &Viewer<'_>, target: u32, visible: bool) -> Explanation {
        let rule = if visible { DecidingRule::Detected } else { DecidingRule::Stealth };
        let Some(near) = observer.traits.rules.detects_within.get() else {
            return Explanation::unseen(rule);
        };
        let band = if visible { observer.archetype.view.band() } else { 0.0 };
        Explanation::measuring(rule, (libm::sqrtf(observer.distance_squared(target)), near + band))
    }

    fn explain_place(&self, observer: &Viewer<'_>, target: u32, visible: bool) -> Explanation {
        let rules = &observer.traits.rules;
        // The eye that came nearest to seeing it speaks for all.
        let mut best: Option<((u8, f32), Explanation)> = None;
        let mut try_eye = |eye: u32| {
            let mut told = self.explain_eye(
                &Eye::new(self.sight, eye, When::Last),
                rules.sensor,
                target,
                visible,
            );
            told.eye = (eye != observer.slot).then(|| self.sight.id(eye));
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
        };
        try_eye(observer.slot);
        if let Some(team) = observer.team() {
            self.sight.for_each_eye_of(team, When::Last, &mut try_eye);
        }
        match best {
            Some(((0, _), _)) if !visible => {
                let mut counted = 0;
                self.for_each_selected(observer.slot, Select::Visible, &mut |others| {
                    counted +=
                        others.iter().filter(|&&it| observer.gate(it) == Gate::ByPlace).count()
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
        let root = self.sight.families.root(target, When::Last);
        observer.own_gate(target, false).is_always()
            || Eye::lent(self.sight, observer.slot, When::Last).look_at(&[root])[0] != 0
            || observer.deciding_member(root).is_some()
    }

    fn explain_eye(
        &self,
        eye: &Eye<'_>,
        for_sensor: bool,
        target: u32,
        visible: bool,
    ) -> Explanation {
        let (eye, entities) = (&Eye { is_lent: !for_sensor, ..*eye }, &self.sight.entities);
        let (position, z) = (entities.position(target, When::Last), entities.z(target, When::Last));
        let (traits, own) = (self.sight.traits(target, When::Last), &eye.archetype.view);
        let distance = libm::sqrtf(eye.distance_squared(position.x, position.y, z));
        let up_to = |limit: Option<f32>, staying| {
            limit.unwrap_or(0.0) + if staying { own.band() } else { 0.0 }
        };
        let landmark =
            |staying| (distance, up_to(traits.seen_from.get().filter(|_| !for_sensor), staying));
        let near = |staying| (distance, up_to(traits.seen_within.get(), staying));
        let rise = |staying| ((z - eye.z()).abs(), up_to(own.height(), staying));
        let view = |staying| match (own.shape(), eye.polygon()) {
            (Shape::Sphere { radius }, _) => {
                (distance, up_to(Some(radius), staying) + traits.radius)
            }
            (_, Some(polygon)) => (
                libm::sqrtf(polygon.distance_squared(position.x, position.y)),
                up_to(None, staying) + traits.radius,
            ),
            _ => self.measure(eye, position, traits.radius, staying),
        };
        let says = eye.verdicts(target);
        let [is_inside, is_within_band] = [0, 1].map(|zone| {
            says.in_shape[zone]
                && says.within_height[zone]
                && says.within_seen_within[zone]
                && says.is_clear
        });
        let (in_shape, is_level, is_held) =
            (says.in_shape[0], says.within_height[0], visible && is_within_band);

        let (rule, measure) = match () {
            _ if eye.is_blind() => return Explanation::unseen(DecidingRule::OutOfView),
            _ if is_inside && says.is_centre_clear => (DecidingRule::InView, view(false)),
            _ if is_inside => return Explanation::unseen(DecidingRule::Peek),
            _ if says.is_landmark[0] => (DecidingRule::Landmark, landmark(false)),
            _ if is_held && !in_shape => (DecidingRule::HeldByBand, view(true)),
            _ if is_held && !is_level => (DecidingRule::HeldByBand, rise(true)),
            _ if is_held => (DecidingRule::HeldByBand, near(true)),
            _ if visible && says.is_landmark[1] => (DecidingRule::HeldByBand, landmark(true)),
            _ if in_shape && !is_level => (DecidingRule::OutOfHeight, rise(false)),
            _ if in_shape && !says.within_seen_within[0] => (DecidingRule::SeenWithin, near(false)),
            _ if in_shape => return Explanation::unseen(DecidingRule::Wall),
            _ => match own.shape() {
                Shape::Cone { radius, angle } if distance <= radius + traits.radius => {
                    let facing = entities.appearance(eye.slot, When::Last).facing;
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
        match eye.outlines()[usize::from(staying)] {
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

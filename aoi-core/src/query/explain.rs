//! Why one entity does or does not see another.

use core::fmt;

use crate::geometry::{Point, larger};
use crate::kernel::{RectTest, Region, ShapeTest};
use crate::sight::{Eye, Gate, Sets, Viewer, Way, memo};
use crate::tables::When;
use crate::view::Shape;

/// The rule that decided a pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum DecidingRule {
    /// One of the two was added after the last tick.
    NotTicked,
    /// Nobody sees itself.
    Itself,
    /// The observer has no view, or is only an eye.
    NotObserver,
    /// The observer hides the target.
    Hidden,
    /// The observer shows the target.
    Shown,
    /// The observer owns the target.
    Owned,
    /// The two are in one group.
    SameGroup,
    /// The two share no layer.
    OtherLayer,
    /// The target has stealth that the observer does not detect.
    Stealth,
    /// The target is global.
    Global,
    /// The target is inside the view.
    InView,
    /// The target is a landmark within its distance.
    Landmark,
    /// The target was visible and has not passed the band.
    HeldByBand,
    /// The target is out of sight, and kept for a few ticks.
    Lingering,
    /// The target is outside the view.
    OutOfView,
    /// The target is near enough, but not within the cone's angle.
    OutOfAngle,
    /// The target is too far above or below.
    OutOfHeight,
    /// A wall lies between the two.
    Wall,
    /// The target qualifies, but the observer's cap is filled by better ranked ones.
    Outranked,
    /// The target qualifies, and waits for the observer's enter budget or for pair memory.
    Waiting,
}

impl fmt::Display for DecidingRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotTicked => "one of the two has not been ticked yet",
            Self::Itself => "nobody sees itself",
            Self::NotObserver => "the observer has no view, or is only an eye",
            Self::Hidden => "the observer hides it",
            Self::Shown => "the observer shows it",
            Self::Owned => "the observer owns it",
            Self::SameGroup => "they are in the same group",
            Self::OtherLayer => "they share no layer",
            Self::Stealth => "its stealth is not detected",
            Self::Global => "it is global",
            Self::InView => "it is inside the view",
            Self::Landmark => "it is a landmark in range",
            Self::HeldByBand => "it is held by the band",
            Self::Lingering => "it is out of sight, but lingers",
            Self::OutOfView => "it is outside the view",
            Self::OutOfAngle => "it is outside the cone's angle",
            Self::OutOfHeight => "it is too far above or below",
            Self::Wall => "a wall is in the way",
            Self::Outranked => "better ranked targets fill the cap",
            Self::Waiting => "it waits for the enter budget or for pair memory",
        })
    }
}

/// Whether an observer saw a target at the last tick, and why. It displays as a sentence.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Explanation {
    /// Whether the target is in the observer's visible set.
    pub visible: bool,
    /// The deciding rule.
    pub rule: DecidingRule,
    /// What the rule measured: a distance, along the worse axis for a rect and in cells for
    /// `cells`; degrees for an angle; ticks for lingering; a count for a cap.
    pub measured: Option<f32>,
    /// The most that the rule allows, in the same unit. For a pair that is not visible, that is the
    /// limit for entering.
    pub limit: Option<f32>,
    /// The entity through whose eye it was measured, if not the observer.
    pub eye: Option<u64>,
}

impl Explanation {
    pub(crate) fn unseen(rule: DecidingRule) -> Self {
        Self { visible: false, rule, measured: None, limit: None, eye: None }
    }

    fn measuring(rule: DecidingRule, (measured, limit): (f32, f32)) -> Self {
        Self { measured: Some(measured), limit: Some(limit), ..Self::unseen(rule) }
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.rule.fmt(f)?;
        if let (Some(measured), Some(limit)) = (self.measured, self.limit) {
            let tidy = |value: f32| libm::round(f64::from(value) * 1e4) / 1e4;
            write!(f, " ({} against a limit of {})", tidy(measured) as f32, tidy(limit) as f32)?;
        }
        Ok(())
    }
}

impl Sets<'_> {
    pub fn explain(&self, observer: u32, target: u32) -> Explanation {
        let visible = self.sees(observer, target);
        let observer = Viewer::new(self.sight, observer, When::Last);
        let rule = match observer.gate(target) {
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
            Gate::ByPlace => {
                return Explanation { visible, ..self.explain_place(&observer, target, visible) };
            }
        };
        Explanation { visible, ..Explanation::unseen(rule) }
    }

    fn explain_place(&self, observer: &Viewer<'_>, target: u32, visible: bool) -> Explanation {
        let rules = &observer.traits.rules;
        let memo = self.list(observer.entry).memo(target);
        if let Some(memo) = memo.filter(|memo| memo & memo::LINGERING != 0) {
            let ticks = (memo & memo::COUNT) as f32;
            return Explanation::measuring(DecidingRule::Lingering, (ticks, rules.linger.into()));
        }

        // The eye that came nearest to seeing it speaks for all.
        let mut best: Option<((u8, f32), Explanation)> = None;
        observer.for_each_eye(&mut |eye| {
            let mut told =
                self.explain_eye(&Eye::new(self.sight, eye, When::Last), target, visible);
            told.eye = (eye != observer.entry).then(|| self.sight.id(eye));
            let miss = match (told.rule, told.measured.zip(told.limit)) {
                (DecidingRule::InView | DecidingRule::Landmark, _) => (0, 0.0),
                (DecidingRule::HeldByBand, _) => (1, 0.0),
                (DecidingRule::OutOfView, Some((measured, limit))) => (3, measured - limit),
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
            Some((_, told)) => told,
            None => Explanation::unseen(DecidingRule::OutOfView),
        }
    }

    fn explain_eye(&self, eye: &Eye<'_>, target: u32, visible: bool) -> Explanation {
        let (position, traits) = (eye.targets().get(target), self.sight.traits(target, When::Last));
        let distance = eye.position.distance(position);
        let landmark = |staying| (distance, traits.seen_from.unwrap_or(0.0) + eye.band(staying));
        let view = |staying| self.measure(eye, position, traits.radius, staying);
        let rise =
            |staying| (eye.rise(target), eye.view.height().unwrap_or(0.0) + eye.band(staying));
        let in_plane = eye.entering.holds(position, traits.radius);

        let (rule, measure) = match (eye.way(target, false), eye.way(target, visible)) {
            _ if eye.is_blind() => return Explanation::unseen(DecidingRule::OutOfView),
            (Some(Way::View), _) => (DecidingRule::InView, view(false)),
            (Some(Way::Landmark), _) => (DecidingRule::Landmark, landmark(false)),
            (_, Some(Way::View)) if in_plane => (DecidingRule::HeldByBand, rise(true)),
            (_, Some(Way::View)) => (DecidingRule::HeldByBand, view(true)),
            (_, Some(Way::Landmark)) => (DecidingRule::HeldByBand, landmark(true)),
            _ if in_plane && eye.view.height().is_some() && rise(false).0 > rise(false).1 => {
                (DecidingRule::OutOfHeight, rise(false))
            }
            _ if in_plane => return Explanation::unseen(DecidingRule::Wall),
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

//! What [`World::explain`](crate::World::explain) answers.

use core::fmt;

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
    /// The target is seen with its family: the observer sees or is its parent, or it is the root of
    /// a family that the observer is in or always sees one of.
    Family,
    /// The target is a child, and the observer does not see its parent.
    ParentUnseen,
    /// A wall hides the target's centre, but not one of its shoulders.
    Peek,
    /// The target is outside the sphere.
    OutOfSphere,
    /// The target is outside the polygon.
    OutOfPolygon,
    /// The target is in the view, but farther off than its `seen_within`.
    SeenWithin,
    /// The target is in view, but has not been for as long as the observer dwells.
    Dwelling,
    /// Another observer would see the target, but a sensor sees only what is in its view.
    Sensor,
    /// The target has stealth, and is within the observer's `detects_within`.
    Detected,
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
            Self::Family => "it is seen with its family, by `parent`",
            Self::ParentUnseen => "its `parent` is not seen",
            Self::Peek => "a shoulder of it is clear of the wall, by `peek`",
            Self::OutOfSphere => "it is outside the sphere",
            Self::OutOfPolygon => "it is outside the polygon",
            Self::SeenWithin => "it is farther off than its `seen_within`",
            Self::Dwelling => "it has yet to dwell in the view for long enough",
            Self::Sensor => "the observer is a sensor, and it is outside the view",
            Self::Detected => "its stealth is detected, by `detects_within`",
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
    /// What the rule measured: a distance, along the worse axis for a rect, from the outline
    /// for a polygon and in cells for `cells`; degrees for an angle; ticks for lingering and dwelling; a count for a cap.
    pub measured: Option<f32>,
    /// The most that the rule allows, in the same unit. For a pair that is not visible, that is the
    /// limit for entering.
    pub limit: Option<f32>,
    /// The entity through whose eye it was measured, if not the observer.
    pub eye: Option<u64>,
    /// For a visible target: the ticks between its updates, by its `update_every` or the observer's tier.
    /// Otherwise 1.
    pub update_every: u16,
}

impl Explanation {
    pub(crate) fn unseen(rule: DecidingRule) -> Self {
        Self { visible: false, rule, measured: None, limit: None, eye: None, update_every: 1 }
    }

    pub(super) fn measuring(rule: DecidingRule, (measured, limit): (f32, f32)) -> Self {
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
        if self.update_every > 1 {
            write!(f, "; its changes are due once in {} ticks", self.update_every)?;
        }
        Ok(())
    }
}

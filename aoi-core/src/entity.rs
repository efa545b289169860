//! An entity as callers describe it, and as observers are told of it.

use crate::error::{Error, check_coordinate, check_size, require};
use crate::geometry::{Point, larger};
use crate::rules::Rules;
use crate::settings::{Size, settings};
use crate::view::View;

/// Everything about an entity that only the further rules read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Traits {
    pub owner: Option<u64>,
    pub group: Option<u64>,
    pub layers: u32,
    pub stealth: u32,
    pub radius: f32,
    pub seen_from: Size,
    pub seen_within: Size,
    pub update_every: u16,
    pub priority: i32,
    pub global: bool,
    pub watch_events: bool,
    pub rules: Rules,
}

impl Traits {
    pub const ZERO: Self = Self {
        owner: None,
        group: None,
        layers: 0,
        stealth: 0,
        radius: 0.0,
        seen_from: Size::NONE,
        seen_within: Size::NONE,
        update_every: 0,
        priority: 0,
        global: false,
        watch_events: false,
        rules: Rules::ZERO,
    };
    pub const DEFAULT: Self =
        Self { layers: 1, update_every: 1, rules: Rules::new(), ..Self::ZERO };

    /// Whether it is seen always by some: its owner, its group or all.
    pub fn has_ties(&self) -> bool {
        self.owner.or(self.group).is_some() || self.global
    }

    /// Whether some rule about targets, other than its ties, sets it apart from a bare point.
    pub fn is_unusual_target(&self) -> bool {
        let is_sized = self.radius > 0.0 || self.seen_from.is_some() || self.seen_within.is_some();
        is_sized || (self.layers, self.stealth, self.priority) != (1, 0, 0)
    }

    /// How much farther than a view's reach it can be seen.
    #[inline]
    pub fn extent(&self) -> f32 {
        larger(self.radius, self.seen_from.or_zero())
    }
}

/// A description of one entity: where it is, what it sees and how it is seen.
///
/// The world checks the numbers when it is given the entity.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Entity {
    pub(crate) position: Point,
    pub(crate) z: f32,
    pub(crate) facing: f32,
    pub(crate) tag: u32,
    /// The outer `None` asks for the world's default view.
    pub(crate) view: Option<Option<View>>,
    pub(crate) parent: Option<u64>,
    pub(crate) traits: Traits,
}

impl Entity {
    /// How far below the root of its family an entity can be.
    pub const MAX_FAMILY_DEPTH: usize = 16;

    /// An entity at (x, y), with the world's default view if it has one.
    pub const fn at(x: f32, y: f32) -> Self {
        let position = Point::new(x, y);
        let traits = Traits::DEFAULT;
        Self { position, z: 0.0, facing: 0.0, tag: 0, view: None, parent: None, traits }
    }

    /// Puts it somewhere else.
    pub fn with_position(mut self, position: impl Into<Point>) -> Self {
        self.position = position.into();
        self
    }

    settings! {
        /// Its elevation, which spheres and views with a height compare.
        with_z(z: f32), z = z;
        /// Where its cone or polygon points, in degrees: 0 is +x and 90 is +y.
        with_facing(degrees: f32), facing = facing;
        /// A number that comes back with each enter, so that a client knows what to spawn.
        with_tag(tag: u32), tag = tag;
        /// The layers it is on, as bits; 1 by default.
        with_layers(layers: u32), layers = traits.layers;
        /// The bits that an observer must detect, all of them, to see it.
        with_stealth(stealth: u32), stealth = traits.stealth;
        /// Whether it is seen from anywhere.
        with_global(global: bool), global = traits.global;
        /// The entity that always sees it, and sees through its eyes.
        with_owner(owner: Option<u64>), owner = traits.owner;
        /// Its party, whose members always see each other.
        with_group(group: Option<u64>), group = traits.group;
        /// The radius of its body, which enters a view by its edge.
        with_radius(radius: f32), radius = traits.radius;
        /// Makes it a landmark, seen within this distance whatever a view's size, height or walls.
        with_seen_from(distance: Option<f32>), seen_from = traits.seen_from as Size;
        /// It is in a view only while its centre is also within this distance of that eye.
        with_seen_within(distance: Option<f32>), seen_within = traits.seen_within as Size;
        /// Attaches it to whichever entity holds this id. It is then seen with its parent, wherever it
        /// is itself: it enters after the parent and leaves before it.
        with_parent(parent: Option<u64>), parent = parent;
        /// Its rank under an observer's limits; the highest goes first.
        with_priority(priority: i32), priority = traits.priority;
        /// Whether a tick tells when it gains its first watcher and loses its last.
        with_watch_events(wanted: bool), watch_events = traits.watch_events;
        /// Its changes are due to each watcher at most once in this many ticks; 1 by default. If the
        /// watcher has a tier for it too, the longer period holds. The last change always arrives.
        with_update_every(ticks: u16), update_every = traits.update_every;
    }

    /// Makes it an observer.
    pub const fn with_view(mut self, view: View) -> Self {
        self.view = Some(Some(view));
        self
    }

    /// Gives it no view, not even the world's default.
    pub const fn without_view(mut self) -> Self {
        self.view = Some(None);
        self
    }

    /// Its other settings as an observer.
    pub const fn with_rules(mut self, rules: Rules) -> Self {
        self.traits.rules = rules;
        self
    }

    /// Where it is in the plane.
    pub const fn position(&self) -> Point {
        self.position
    }

    /// Its view, if it names one.
    pub fn view(&self) -> Option<View> {
        self.view.flatten()
    }

    /// See [`with_rules`](Self::with_rules).
    pub const fn rules(&self) -> Rules {
        self.traits.rules
    }

    pub(crate) fn has_polygon(&self) -> bool {
        self.view().is_some_and(|view| view.is_polygon())
    }

    /// Checks that its view is a polygon, and that these can be its points.
    pub(crate) fn check_points(&self, points: &[impl Into<Point> + Copy]) -> Result<(), Error> {
        let expected = "absent unless the shape is a polygon";
        require(self.has_polygon(), "view.points", points.len() as f32, expected)?;
        View::check_points(points)
    }

    /// Checks the numbers as a world would, so that a batch can be vetted before any is staged.
    #[inline]
    pub fn check(&self) -> Result<(), Error> {
        self.position.check()?;
        check_coordinate("z", self.z)?;
        check_coordinate("facing", self.facing)?;
        check_size("radius", self.traits.radius)?;
        check_size("seen_from", self.traits.seen_from.or_zero())?;
        check_size("seen_within", self.traits.seen_within.or_zero())?;
        require(self.traits.update_every > 0, "update_every", 0.0, "at least 1")?;
        self.traits.rules.check()?;
        self.view().map_or(Ok(()), |view| view.check())
    }
}

/// An entity as of a tick: what a client needs to spawn it or move it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(default))]
#[non_exhaustive]
pub struct Seen {
    /// The caller's id for it.
    pub id: u64,
    /// Where it is in the plane.
    pub position: Point,
    /// Its elevation.
    pub z: f32,
    /// Where it faces, in degrees.
    pub facing: f32,
    /// The caller's tag.
    pub tag: u32,
}

impl Seen {
    /// For clients that rebuild one from the wire; the other fields start at 0.
    pub fn new(id: u64, position: impl Into<Point>) -> Self {
        Self { id, position: position.into(), ..Self::default() }
    }
}

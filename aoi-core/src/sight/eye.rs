//! What a view sees by place: its shape, height and walls, and the landmarks around it.

use super::Sight;
use super::line_of_sight::{self, Vantage};
use super::plain::Level;
use crate::entity::Traits;
use crate::geometry::{Bounds, Point, ordered};
use crate::index::{Found, Seek, Version, Window};
use crate::kernel::{BLOCK, Bits, Lanes, PolygonTest, Region, ShapeTest, VECTORS, lane_of};
use crate::tables::{Archetype, Positions, When, mark};
use crate::view::{Shape, View};

/// An entity or a bare point, as far as place goes.
#[derive(Clone, Copy)]
pub(crate) struct Target<'a> {
    pub position: Point,
    pub z: f32,
    pub traits: &'a Traits,
}

/// How a target is seen by place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Way {
    View,
    /// In the view, but only a shoulder is clear of walls.
    Peek,
    Landmark,
}

/// The one kernel: a view against a block.
pub(crate) trait Sees {
    const IS_PLAIN: bool;

    /// Of the `wanted` lanes, those in view, and those that are in view or else `was` visible and
    /// are within the band.
    fn test<L: Lanes>(&self, like: L, block: usize, wanted: u16, was: u16) -> [u16; 2];

    #[inline(always)]
    fn is_plain(&self) -> bool {
        Self::IS_PLAIN
    }

    /// Whether it is plain, and z does not matter.
    #[inline(always)]
    fn is_flat(&self) -> bool {
        false
    }
}

/// Any view in place, in one version.
pub(crate) struct Eye<'a> {
    sight: &'a Sight<'a>,
    pub entry: u32,
    pub when: When,
    pub position: Point,
    pub z: f32,
    pub view: &'a View,
    pub entering: ShapeTest,
    pub staying: ShapeTest,
    pub polygon: Option<PolygonTest<'a>>,
    /// A [`PlainEye`](super::PlainEye) would do.
    pub is_plain: bool,
    /// It looks for a sensor, to which landmarks and `seen_within` mean nothing.
    pub is_sensor: bool,
    /// Present if there are walls, and they block it.
    vantage: Option<Vantage>,
}

impl<'a> Eye<'a> {
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub fn new(sight: &'a Sight<'a>, entry: u32, when: When) -> Self {
        Self::of(sight, entry, sight.archetype(entry, when), when)
    }

    /// As an observer that is no sensor would look through it.
    pub fn lent(sight: &'a Sight<'a>, entry: u32, when: When) -> Self {
        Self { is_sensor: false, ..Self::new(sight, entry, when) }
    }

    /// For a caller that has the archetype at hand.
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub fn of(sight: &'a Sight<'a>, entry: u32, archetype: &'a Archetype, when: When) -> Self {
        let view = &archetype.view;
        let position = sight.blocks.at(when).get(entry);
        let facing = match view.shape() {
            Shape::Cone { .. } | Shape::Polygon { .. } => {
                sight.roster.look(sight.blocks.slot(entry), when).facing
            }
            _ => 0.0,
        };
        Self {
            sight,
            entry,
            when,
            position,
            z: sight.blocks.at(when).z(entry),
            view,
            entering: ShapeTest::of(view, position, facing, false, sight.cell),
            staying: ShapeTest::of(view, position, facing, true, sight.cell),
            polygon: match view.shape() {
                Shape::Polygon { start, .. } => {
                    Some(PolygonTest::new(sight.archetypes.points_from(start), position, facing))
                }
                _ => None,
            },
            is_plain: sight.is_plain(archetype),
            is_sensor: sight.any_sized() && sight.traits(entry, when).rules.sensor,
            vantage: (VECTORS && view.line_of_sight())
                .then(|| Vantage::new(sight.walls[when as usize], position))
                .flatten(),
        }
    }

    #[inline(always)]
    pub fn targets(&self) -> Positions<'a> {
        self.sight.blocks.at(self.when)
    }

    #[inline(always)]
    pub fn is_blind(&self) -> bool {
        matches!(self.view.shape(), Shape::None)
    }

    #[inline(always)]
    pub fn band(&self, staying: bool) -> f32 {
        if staying { self.view.band() } else { 0.0 }
    }

    /// Where its targets are: those that can enter, or also those that can stay.
    #[inline]
    pub fn window(&self, staying: bool) -> Window {
        let mut bounds = if staying { self.staying.outer() } else { self.entering.outer() };
        let band = self.band(staying);
        if self.sight.in_use.landmarks > 0 && !self.is_blind() {
            bounds = bounds.union(Bounds::around(self.position, Point::new(band, band)));
        }
        let z = Window::z_within(self.z, self.view.rise().map(|rise| rise + band));
        Window { bounds, z, seek: Seek::Bodies }
    }

    /// Gives the lanes that may be in `window`, which is its own or a part of that.
    #[inline(always)]
    pub fn search(&self, window: &Window, version: Version, found: Found<'_>) {
        let sight = self.sight;
        if VECTORS || sight.any_sized() {
            return sight.index.search(window, version, found);
        }
        // Most lanes fail a box, which integers can test. Without an FPU, adding two floats takes
        // a hundred instructions.
        let Bounds { min, max } = window.bounds;
        let (left, right, bottom, top) =
            (ordered(min.x), ordered(max.x), ordered(min.y), ordered(max.y));
        let Positions { x, y, .. } = self.targets();
        sight.index.search(window, version, &mut |items| {
            for item in &mut *items {
                let (mut lanes, mut near) = (u32::from(item.near), 0);
                while lanes != 0 {
                    let lane = lanes.trailing_zeros();
                    lanes &= lanes - 1;
                    let at = item.block() * BLOCK + lane as usize;
                    let (x, y) = (ordered(x[at]), ordered(y[at]));
                    near |= u16::from(bottom <= y && y <= top && left <= x && x <= right) << lane;
                }
                item.near = near;
            }
            found(items);
        });
    }

    pub fn target(&self, entry: u32) -> Target<'a> {
        let (at, traits) = (self.targets(), self.sight.traits(entry, self.when));
        Target { position: at.get(entry), z: at.z(entry), traits }
    }

    /// The square of the distance, which includes z for a sphere.
    #[inline(always)]
    pub fn distance_squared<L: Lanes>(&self, x: L, y: L, z: L) -> L {
        let (dx, dy) = (x - x.splat(self.position.x), y - x.splat(self.position.y));
        let (in_plane, dz) = (dx * dx + dy * dy, z - x.splat(self.z));
        if self.view.is_sphere() { in_plane + dz * dz } else { in_plane }
    }

    pub fn is_within(&self, Target { position, z, .. }: Target<'_>, distance: f32) -> bool {
        self.distance_squared(position.x, position.y, z) <= distance * distance
    }

    /// Whether the target is within its shape, whatever its height, walls and `seen_within` say.
    pub fn shape_holds(&self, target: Target<'_>, staying: bool) -> bool {
        let (Point { x, y }, body) = (target.position, target.traits.radius);
        let band = self.band(staying);
        if staying { &self.staying } else { &self.entering }.holds(target.position, body)
            && match (self.view.shape(), self.polygon) {
                (Shape::Sphere { radius }, _) => self.is_within(target, radius + band + body),
                (_, Some(polygon)) => {
                    polygon.distance_squared(x, y) <= (band + body) * (band + body)
                }
                _ => true,
            }
    }

    pub fn is_level_with(&self, target: Target<'_>, staying: bool) -> bool {
        let rise = (target.z - self.z).abs();
        self.view.height().is_none_or(|height| rise <= height + self.band(staying))
    }

    pub fn is_close_enough(&self, target: Target<'_>, staying: bool) -> bool {
        let limit = target.traits.seen_within().filter(|_| !self.is_sensor);
        limit.is_none_or(|limit| self.is_within(target, limit + self.band(staying)))
    }

    /// How it sees one target, if it does.
    pub fn way(&self, target: Target<'_>, staying: bool) -> Option<Way> {
        let is_in_view = self.shape_holds(target, staying)
            && self.is_level_with(target, staying)
            && self.is_close_enough(target, staying);
        let walls = self.sight.walls[self.when as usize];
        if is_in_view {
            if !(self.view.line_of_sight()
                && line_of_sight::is_blocked(walls, self.position, target.position))
            {
                return Some(Way::View);
            }
            if self.sees_shoulder(target) {
                return Some(Way::Peek);
            }
        }
        let seen_from = target.traits.seen_from.filter(|_| self.sees_landmarks())?;
        self.is_within(target, self.band(staying) + seen_from).then_some(Way::Landmark)
    }

    fn sees_shoulder(&self, target: Target<'_>) -> bool {
        let walls = self.sight.walls[self.when as usize];
        self.view.peek().is_some_and(|peek| {
            let reach = target.traits.radius + peek;
            line_of_sight::is_shoulder_clear(walls, self.position, target.position, reach)
        })
    }

    #[inline(always)]
    pub fn sees_landmarks(&self) -> bool {
        !self.is_blind() && !self.is_sensor
    }

    pub(super) fn test_one_by_one(&self, block: usize, wanted: u16, was: u16) -> [u16; 2] {
        let passing = |lanes: u16, staying: bool| -> u16 {
            let passes = |&target: &u32| self.way(self.target(target), staying).is_some();
            Bits::of(block, lanes).filter(passes).map(lane_of).sum()
        };
        let inside = passing(wanted, false);
        [inside, inside | passing(wanted & was & !inside, true)]
    }

    /// The lanes within its shape and height: without the band, and with it.
    #[inline(always)]
    fn in_shape<L: Lanes>(&self, like: L, block: usize, wanted: u16) -> [u16; 2] {
        let targets = self.targets();
        let bodies = (self.sight.in_use.bodies > 0).then_some(self.sight.blocks.bodies);
        let mut masks = like.filter(
            block,
            wanted,
            #[inline(always)]
            |at| {
                let mut body = None;
                if let Some(bodies) = bodies {
                    body = Some(like.load(bodies, at));
                }
                let (x, y) = (like.load(targets.x, at), like.load(targets.y, at));
                [self.entering.covers(x, y, body), self.staying.covers(x, y, body)]
            },
        );
        if let Some(polygon) = self.polygon.as_ref().filter(|_| masks[1] != 0) {
            let [inside, within_band] = like.filter(
                block,
                masks[1],
                #[inline(always)]
                |at| {
                    let mut body = like.splat(0.0);
                    if let Some(bodies) = bodies {
                        body = like.load(bodies, at);
                    }
                    let (x, y) = (like.load(targets.x, at), like.load(targets.y, at));
                    let (squared, margin) =
                        (polygon.distance_squared(x, y), like.splat(self.view.band()) + body);
                    [squared.at_most(body * body), squared.at_most(margin * margin)]
                },
            );
            masks = [masks[0] & inside, within_band];
        }
        match Level::of(targets, self.entry, self.view) {
            Some(level) => level.narrow(like, block, masks, bodies),
            None => masks,
        }
    }

    /// The landmarks within their range, plus `band`.
    #[inline(always)]
    fn landmarks<L: Lanes>(&self, like: L, block: usize, wanted: u16, band: f32) -> u16 {
        let Positions { x, y, z } = self.targets();
        like.filter(
            block,
            wanted,
            #[inline(always)]
            |at| {
                let range = like.load(self.sight.blocks.seen_from, at);
                let (x, y, z) = (like.load(x, at), like.load(y, at), like.load(z, at));
                let reach = like.splat(band) + range;
                [like.splat(0.0).at_most(range)
                    & self.distance_squared(x, y, z).at_most(reach * reach)]
            },
        )[0]
    }
}

impl Sees for Eye<'_> {
    const IS_PLAIN: bool = false;

    #[inline(always)]
    fn test<L: Lanes>(&self, like: L, block: usize, wanted: u16, was: u16) -> [u16; 2] {
        let sight = self.sight;
        if let Some(rulebook) = sight.rulebook {
            // The columns of bodies and ranges already hold the next version of those that jumped.
            let outdated =
                self.when == When::Last && wanted & sight.blocks.marks[block][mark::JUMPED] != 0;
            if !L::WIDE || outdated {
                return (rulebook.test)(self, block, wanted, was);
            }
        }
        if !L::WIDE {
            let (targets, mut inside, mut visible) = (self.targets(), 0, 0);
            for target in Bits::of(block, wanted) {
                let (Point { x, y }, lane) = (targets.get(target), lane_of(target));
                if self.entering.covers(x, y, None) {
                    inside |= lane;
                } else if was & lane != 0 && self.staying.covers(x, y, None) {
                    visible |= lane;
                }
            }
            return [inside, inside | visible];
        }
        like.apart(
            #[inline(always)]
            || self.test_wide(like, block, wanted, was),
        )
    }
}

impl Eye<'_> {
    #[inline(always)]
    fn test_wide<L: Lanes>(&self, like: L, block: usize, wanted: u16, was: u16) -> [u16; 2] {
        let sight = self.sight;
        let [mut inside, within_band] = self.in_shape(like, block, wanted);
        let mut visible = inside | was & within_band;
        // The rules that are rare get no vectors. They only matter to those in the shape.
        let mut in_doubt = 0;
        if sight.in_use.seen_within > 0 {
            in_doubt = visible & sight.blocks.marks[block][mark::GATED];
        }
        if let Some(vantage) = self.vantage.as_ref().filter(|_| visible != 0) {
            let walls = sight.walls[self.when as usize];
            let blocked = vantage.blocked(like, walls, self.targets(), block, visible);
            in_doubt |= if self.view.peek().is_some() { blocked } else { 0 };
            visible &= !blocked;
            inside &= visible;
        }
        if let Some(rulebook) = sight.rulebook.filter(|_| in_doubt != 0) {
            let tested = (rulebook.test)(self, block, in_doubt, was);
            [inside, visible] = [inside & !in_doubt | tested[0], visible & !in_doubt | tested[1]];
        }
        if sight.in_use.landmarks > 0 && self.sees_landmarks() {
            inside |= self.landmarks(like, block, wanted, 0.0);
            visible |= inside | self.landmarks(like, block, wanted & was, self.view.band());
        }
        [inside, visible]
    }
}

//! What a view sees by place: its shape, height and walls, and the landmarks around it.

use super::Sight;
use super::line_of_sight::{self, Vantage};
use crate::geometry::{Bounds, Point, ordered};
use crate::index::{Found, Seek, Version, Window};
use crate::kernel::{BLOCK, Bits, CircleTest, Lanes, Region, ShapeTest, VECTORS, lane_of};
use crate::tables::{Archetype, Positions, When, mark};
use crate::view::{Shape, View};

/// How a target is seen by place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Way {
    View,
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

    /// Whether it is plain, and has no height.
    #[inline(always)]
    fn is_flat(&self) -> bool {
        false
    }
}

/// A view for which only its shape and height matter, in a world of points.
pub(crate) struct PlainEye<'a, R> {
    x: &'a [[f32; BLOCK]],
    y: &'a [[f32; BLOCK]],
    entering: R,
    staying: R,
    level: Option<Level<'a>>,
}

impl<'a, R> PlainEye<'a, R> {
    #[inline(always)]
    pub fn new(targets: Positions<'a>, entry: u32, view: &View, entering: R, staying: R) -> Self {
        let [x, y] = targets.whole_blocks();
        Self { x, y, entering, staying, level: Level::of(targets, entry, view) }
    }
}

/// The elevations that a view with a height sees.
#[derive(Clone, Copy)]
struct Level<'a> {
    targets: &'a [f32],
    z: f32,
    /// Without the band, and with it.
    heights: [f32; 2],
}

impl<'a> Level<'a> {
    #[inline(always)]
    fn of(targets: Positions<'a>, entry: u32, view: &View) -> Option<Self> {
        let height = view.height()?;
        Some(Self {
            targets: targets.z,
            z: targets.z(entry),
            heights: [height, height + view.band()],
        })
    }

    /// Of the lanes in a view, and in its band, those that are also within its height.
    #[inline(always)]
    fn narrow<L: Lanes>(&self, like: L, block: usize, [inside, within_band]: [u16; 2]) -> [u16; 2] {
        let [level, nearly_level] = like.filter(
            block,
            inside | within_band,
            #[inline(always)]
            |at| {
                let rise = (like.load(self.targets, at) - like.splat(self.z)).abs();
                [
                    rise.at_most(like.splat(self.heights[0])),
                    rise.at_most(like.splat(self.heights[1])),
                ]
            },
        );
        [inside & level, within_band & nearly_level]
    }
}

impl<R: Region> Sees for PlainEye<'_, R> {
    const IS_PLAIN: bool = true;

    #[inline(always)]
    fn is_flat(&self) -> bool {
        self.level.is_none()
    }

    #[inline(always)]
    fn test<L: Lanes>(&self, like: L, block: usize, wanted: u16, was: u16) -> [u16; 2] {
        let (x, y) = (&self.x[block], &self.y[block]);
        let mut masks = like.filter(
            0,
            wanted,
            #[inline(always)]
            |at| {
                let (x, y) = (like.load(x, at), like.load(y, at));
                [self.entering.covers(x, y, None), self.staying.covers(x, y, None)]
            },
        );
        if let Some(level) = &self.level {
            masks = level.narrow(like, block, masks);
        }
        let [inside, within_band] = masks;
        [inside, inside | was & within_band]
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
    /// A [`PlainEye`] would do.
    pub is_plain: bool,
    /// Present if walls block it.
    vantage: Option<Vantage>,
}

/// Evaluates `$body` with `$sees` bound to the fastest [`Sees`] for an [`Eye`].
macro_rules! with_eye {
    ($eye:expr, |$sees:ident| $body:expr) => {{
        use $crate::kernel::{ShapeTest, VECTORS};
        use $crate::sight::PlainEye;
        let (eye, targets, is_plain) = ($eye, $eye.targets(), VECTORS && $eye.is_plain);
        match (&eye.entering, &eye.staying) {
            (&ShapeTest::Rect(entering), &ShapeTest::Rect(staying)) if is_plain => {
                let $sees = &PlainEye::new(targets, eye.entry, eye.view, entering, staying);
                $body
            }
            (&ShapeTest::Circle(entering), &ShapeTest::Circle(staying)) if is_plain => {
                let $sees = &PlainEye::new(targets, eye.entry, eye.view, entering, staying);
                $body
            }
            _ => {
                let $sees = eye;
                $body
            }
        }
    }};
}
pub(crate) use with_eye;

/// [`with_eye`] for the entity at `$entry`, which spares a plain view the making of an [`Eye`].
macro_rules! with_view {
    ($sight:expr, $entry:expr, $archetype:expr, $when:expr, |$sees:ident| $body:expr) => {{
        use $crate::kernel::{CircleTest, RectTest, SquareTest};
        use $crate::sight::PlainEye;
        use $crate::view::Shape;
        let (targets, view) = ($sight.blocks.at($when), &$archetype.view);
        let (centre, band) = (targets.get($entry), view.band());
        let rect = |w, h, band| RectTest::new(centre, w, h, band);
        match view.shape() {
            Shape::Rect { w, h } if $sight.is_plain($archetype) && w == h => {
                let (entering, staying) =
                    (SquareTest(rect(w, w, 0.0)), SquareTest(rect(w, w, band)));
                let $sees = &PlainEye::new(targets, $entry, view, entering, staying);
                $body
            }
            Shape::Rect { w, h } if $sight.is_plain($archetype) => {
                let $sees =
                    &PlainEye::new(targets, $entry, view, rect(w, h, 0.0), rect(w, h, band));
                $body
            }
            Shape::Circle { radius } if $sight.is_plain($archetype) => {
                let circle = |radius| CircleTest { centre, radius };
                let $sees =
                    &PlainEye::new(targets, $entry, view, circle(radius), circle(radius + band));
                $body
            }
            _ => {
                let $sees = &$crate::sight::Eye::of($sight, $entry, $archetype, $when);
                $body
            }
        }
    }};
}
pub(crate) use with_view;

impl<'a> Eye<'a> {
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub fn new(sight: &'a Sight<'a>, entry: u32, when: When) -> Self {
        Self::of(sight, entry, sight.archetype(entry, when), when)
    }

    /// For a caller that has the archetype at hand.
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub fn of(sight: &'a Sight<'a>, entry: u32, archetype: &'a Archetype, when: When) -> Self {
        let view = &archetype.view;
        let position = sight.blocks.at(when).get(entry);
        let facing = match view.shape() {
            Shape::Cone { .. } => sight.roster.look(sight.blocks.slot(entry), when).facing,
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
            is_plain: sight.is_plain(archetype),
            vantage: (VECTORS && view.line_of_sight())
                .then(|| Vantage::new(sight.walls[when as usize], position)),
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
        let z = Window::z_within(self.z, self.view.height().map(|height| height + band));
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

    pub fn rise(&self, target: u32) -> f32 {
        (self.targets().z(target) - self.z).abs()
    }

    /// How it sees one target, if it does.
    pub fn way(&self, target: u32, staying: bool) -> Option<Way> {
        let position = self.targets().get(target);
        let traits = self.sight.traits(target, self.when);
        let band = self.band(staying);
        let walls = self.sight.walls[self.when as usize];
        if if staying { &self.staying } else { &self.entering }.holds(position, traits.radius)
            && self.view.height().is_none_or(|height| self.rise(target) <= height + band)
            && !(self.view.line_of_sight()
                && line_of_sight::is_blocked(walls, self.position, position))
        {
            return Some(Way::View);
        }
        let seen_from = traits.seen_from.filter(|_| !self.is_blind())?;
        let around = CircleTest { centre: self.position, radius: band };
        around.holds(position, seen_from).then_some(Way::Landmark)
    }

    pub(super) fn test_one_by_one(&self, block: usize, wanted: u16, was: u16) -> [u16; 2] {
        let passing = |lanes: u16, staying: bool| -> u16 {
            let passes = |&target: &u32| self.way(target, staying).is_some();
            Bits::of(block, lanes).filter(passes).map(lane_of).sum()
        };
        let inside = passing(wanted, false);
        [inside, inside | passing(wanted & was & !inside, true)]
    }

    /// The lanes within its shape and height: without the band, and with it.
    #[inline(always)]
    fn in_shape<L: Lanes>(&self, like: L, block: usize, wanted: u16) -> [u16; 2] {
        let targets = self.targets();
        let masks = like.filter(
            block,
            wanted,
            #[inline(always)]
            |at| {
                let mut body = None;
                if self.sight.in_use.bodies > 0 {
                    body = Some(like.load(self.sight.blocks.bodies, at));
                }
                let (x, y) = (like.load(targets.x, at), like.load(targets.y, at));
                [self.entering.covers(x, y, body), self.staying.covers(x, y, body)]
            },
        );
        match Level::of(targets, self.entry, self.view) {
            Some(level) => level.narrow(like, block, masks),
            None => masks,
        }
    }

    /// The landmarks within their range, plus `band`, of `centre`.
    #[inline(always)]
    fn landmarks<L: Lanes>(
        &self,
        like: L,
        block: usize,
        wanted: u16,
        targets: Positions<'_>,
        around: CircleTest,
    ) -> u16 {
        like.filter(
            block,
            wanted,
            #[inline(always)]
            |at| {
                let range = like.load(self.sight.blocks.seen_from, at);
                let (x, y) = (like.load(targets.x, at), like.load(targets.y, at));
                [like.splat(0.0).at_most(range) & around.covers(x, y, Some(range))]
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
        if let Some(vantage) = self.vantage.as_ref().filter(|_| visible != 0) {
            let walls = sight.walls[self.when as usize];
            visible &= !vantage.blocked(like, walls, self.targets(), block, visible);
            inside &= visible;
        }
        if sight.in_use.landmarks > 0 && !self.is_blind() {
            let around = |radius| CircleTest { centre: self.position, radius };
            inside |= self.landmarks(like, block, wanted, self.targets(), around(0.0));
            visible |= inside
                | self.landmarks(
                    like,
                    block,
                    wanted & was,
                    self.targets(),
                    around(self.view.band()),
                );
        }
        [inside, visible]
    }
}

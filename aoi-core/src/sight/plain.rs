//! The fastest eyes: those for which a target's position is all that matters.

use super::Sees;
use crate::geometry::Point;
use crate::kernel::{BLOCK, Lanes, Region};
use crate::tables::Positions;
use crate::view::View;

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

/// What a height or a sphere leaves of a shape in the plane.
#[derive(Clone, Copy)]
pub(super) struct Level<'a> {
    targets: Positions<'a>,
    z: f32,
    /// Present for a sphere.
    centre: Option<Point>,
    /// The height or the radius: without the band, and with it.
    limits: [f32; 2],
}

impl<'a> Level<'a> {
    #[inline(always)]
    pub fn of(targets: Positions<'a>, entry: u32, view: &View) -> Option<Self> {
        let limit = view.rise()?;
        Some(Self {
            targets,
            z: targets.z(entry),
            centre: view.is_sphere().then(|| targets.get(entry)),
            limits: [limit, limit + view.band()],
        })
    }

    /// Of the lanes in a shape, and in its band, those that also pass this.
    #[inline(always)]
    pub fn narrow<L: Lanes>(
        &self,
        like: L,
        block: usize,
        [inside, within_band]: [u16; 2],
        bodies: Option<&[f32]>,
    ) -> [u16; 2] {
        let Self { targets, z, centre, limits } = *self;
        let [level, nearly_level] = like.filter(
            block,
            inside | within_band,
            #[inline(always)]
            |at| {
                let dz = like.load(targets.z, at) - like.splat(z);
                let [mut near, mut far] = [like.splat(limits[0]), like.splat(limits[1])];
                let Some(centre) = centre else {
                    return [dz.abs().at_most(near), dz.abs().at_most(far)];
                };
                if let Some(bodies) = bodies {
                    [near, far] = [near + like.load(bodies, at), far + like.load(bodies, at)];
                }
                let dx = like.load(targets.x, at) - like.splat(centre.x);
                let dy = like.load(targets.y, at) - like.splat(centre.y);
                let squared = dx * dx + dy * dy + dz * dz;
                [squared.at_most(near * near), squared.at_most(far * far)]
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
            masks = level.narrow(like, block, masks, None);
        }
        let [inside, within_band] = masks;
        [inside, inside | was & within_band]
    }
}

/// Evaluates `$body` with `$sees` bound to the fastest [`Sees`] for an [`Eye`](super::Eye).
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

/// [`with_eye`] for the entity at `$entry`, which spares a plain view the making of an eye.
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
            Shape::Circle { radius } | Shape::Sphere { radius } if $sight.is_plain($archetype) => {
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

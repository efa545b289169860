//! Place: which candidates an eye has in its view, and which within its band.
//!
//! The outline in the plane comes first. Each further rule of place is then a step that narrows the
//! result, except that landmarks widen it. None of this depends on who saw whom before.

use super::candidates::{Candidates, Details, Places};
use super::place::Look;
use super::{Sight, Viewer};
use crate::geometry::{Bounds, Point};
use crate::kernel::{
    CircleTest, Lanes, OutlineTest, PolygonTest, RectTest, Region, SCALAR, ShapeTest, SquareTest,
    VECTORS, WORD, low_bits, with_lanes,
};
use crate::sectors::{Role, Seat};
use crate::space::{Seek, Window};
use crate::storage::Zero;
use crate::tables::{Archetype, When};
use crate::view::Shape;

/// For one word of candidates: those inside a view, and those inside it once it is grown by its band.
pub(crate) type Zones = [u64; 2];

#[inline(always)]
pub(crate) fn leave_out(zones: &mut Zones, lanes: u64) {
    *zones = [zones[0] & !lanes, zones[1] & !lanes];
}

/// A view in place, in one version.
#[derive(Clone, Copy)]
pub(crate) struct Eye<'a> {
    pub sight: &'a Sight<'a>,
    pub slot: u32,
    pub when: When,
    pub archetype: &'a Archetype,
    pub position: Point,
    /// A team looks through it, so it does not matter whether it is a sensor.
    pub is_lent: bool,
}

/// Evaluates `$body` with `$regions` bound to the eye's outline without its band and with it, as the
/// type that is quickest to test. An outline that has no such type gives `$other`.
macro_rules! with_simple_outline {
    ($eye:expr, |$regions:ident| $body:expr, $other:expr) => {{
        // Each pair is spelled out. Through `map`, the compiler can lose sight of their sharing a centre,
        // and then works out every distance twice.
        let (centre, view) = ($eye.position, &$eye.archetype.view);
        let rects = |w, h| [RectTest::new(centre, w, h, 0.0), RectTest::new(centre, w, h, view.band())];
        match view.shape() {
            _ if !(VECTORS && $eye.archetype.is_centred) => $other,
            Shape::Rect { w, h } if w == h => {
                let [inner, outer] = rects(w, w);
                let $regions = [SquareTest(inner), SquareTest(outer)];
                $body
            }
            Shape::Rect { w, h } => {
                let $regions = rects(w, h);
                $body
            }
            Shape::Circle { radius } | Shape::Sphere { radius } | Shape::Polygon { radius, .. } => {
                let $regions = [CircleTest { centre, radius }, CircleTest { centre, radius: radius + view.band() }];
                $body
            }
            _ => $other,
        }
    }};
}

impl<'a> Eye<'a> {
    #[inline(always)]
    pub fn new(sight: &'a Sight<'a>, slot: u32, when: When) -> Self {
        Viewer::new(sight, slot, when).eye()
    }

    /// In the version that the running tick makes.
    #[inline(always)]
    pub fn of_seat(sight: &'a Sight<'a>, seat: &Seat) -> Self {
        let (slot, when, archetype) = (seat.slot, When::Next, sight.archetypes.get(seat.archetype));
        let (position, is_lent) =
            (sight.entities.position(slot, when), seat.role() == Role::Lender);
        Self { sight, slot, when, archetype, position, is_lent }
    }

    /// As a team looks through it.
    pub fn lent(sight: &'a Sight<'a>, slot: u32, when: When) -> Self {
        Self { is_lent: true, ..Self::new(sight, slot, when) }
    }

    #[inline(always)]
    pub fn is_blind(&self) -> bool {
        matches!(self.archetype.view.shape(), Shape::None)
    }

    /// Landmarks and `seen_within` mean nothing to a sensor.
    #[inline(always)]
    pub fn is_sensor(&self) -> bool {
        !self.is_lent && self.sight.traits(self.slot, self.when).rules.sensor
    }

    #[inline(always)]
    pub fn z(&self) -> f32 {
        self.sight.entities.z(self.slot, self.when)
    }

    fn facing(&self) -> f32 {
        self.sight.entities.appearance(self.slot, self.when).facing
    }

    /// Its outline in the plane, without its band and with it.
    #[inline]
    pub fn outlines(&self) -> [ShapeTest; 2] {
        [self.outline(false), self.outline(true)]
    }

    #[inline]
    fn outline(&self, with_band: bool) -> ShapeTest {
        ShapeTest::of(
            &self.archetype.view,
            self.position,
            self.facing(),
            with_band,
            self.sight.cell,
        )
    }

    /// Its outline, for testing one bare point after another.
    pub fn outline_test(&self) -> OutlineTest {
        let view = &self.archetype.view;
        match view.shape() {
            Shape::Circle { radius } => {
                OutlineTest::circles(self.position, [radius, radius + view.band()])
            }
            _ => OutlineTest::Shapes(self.outlines()),
        }
    }

    pub fn polygon(&self) -> Option<PolygonTest<'a>> {
        let Shape::Polygon { start, .. } = self.archetype.view.shape() else { return None };
        Some(PolygonTest::new(
            self.sight.archetypes.points_from(start),
            self.position,
            self.facing(),
        ))
    }

    /// The square of the distance, which includes z for a sphere.
    #[inline(always)]
    pub fn distance_squared<L: Lanes>(&self, x: L, y: L, z: L) -> L {
        let (dx, dy) = (x - x.splat(self.position.x), y - x.splat(self.position.y));
        let in_plane = dx * dx + dy * dy;
        if !self.archetype.view.is_sphere() {
            return in_plane;
        }
        let dz = z - x.splat(self.z());
        in_plane + dz * dz
    }

    /// Fills `zones` with a word for each word of candidates. `RULES` is false where the world has
    /// no further rules, so that firmware is built without them.
    #[inline(always)]
    pub fn look<L: Lanes, const RULES: bool>(
        &self,
        simd: L,
        candidates: &Candidates<'_>,
        zones: &mut [Zones],
    ) {
        let is_tested = !(RULES && self.sight.in_use.bodies > 0)
            && with_simple_outline!(
                self,
                |regions| {
                    test_outline(simd, &regions, candidates, &[], zones);
                    true
                },
                false
            );
        let is_narrowed = RULES && self.is_narrowed_among(candidates);
        if is_tested && !is_narrowed {
            return;
        }
        // Copies, so that a loop over simple eyes can keep its own in registers.
        let (eye, candidates) = (*self, *candidates);
        simd.outlined(
            #[inline(always)]
            move || {
                let (eye, candidates) = (&eye, &candidates);
                if !is_tested {
                    let bodies = if RULES { candidates.details } else { &[] };
                    match eye.outlines() {
                        [ShapeTest::Rect(a), ShapeTest::Rect(b)] if VECTORS => {
                            test_outline(simd, &[a, b], candidates, bodies, zones)
                        }
                        [ShapeTest::Circle(a), ShapeTest::Circle(b)] if VECTORS => {
                            test_outline(simd, &[a, b], candidates, bodies, zones)
                        }
                        regions => test_outline(simd, &regions, candidates, bodies, zones),
                    }
                }
                if RULES && is_narrowed {
                    Look { simd, eye, candidates }.narrow(zones);
                }
            },
        );
    }

    /// False if its outline alone decides, as it does for a height when all are on the eye's floor.
    #[inline(always)]
    fn is_narrowed_among(&self, candidates: &Candidates<'_>) -> bool {
        let view = &self.archetype.view;
        let is_level = || {
            !(view.is_sphere() || view.is_polygon() || view.line_of_sight())
                && candidates.floor == Some(self.z())
        };
        self.sight.in_use.unusual > 0 || self.archetype.narrowed && !is_level()
    }

    /// The zones of a bare point, each in its lowest bit. `None` unless a simple outline decides.
    #[inline(always)]
    pub fn simple_zones_of(&self, Point { x, y }: Point) -> Option<Zones> {
        if self.archetype.narrowed {
            return None;
        }
        with_simple_outline!(
            self,
            |regions| Some([
                regions[0].covers(x, y, None).into(),
                regions[1].covers(x, y, None).into()
            ]),
            None
        )
    }

    /// [`look`](Self::look) at up to a word of entities that are not gathered yet.
    pub fn look_at(&self, slots: &[u32]) -> Zones {
        (self.sight.look_at)(self, slots)
    }

    pub(super) fn gather_and_look<const RULES: bool>(&self, slots: &[u32]) -> Zones {
        if !(VECTORS || RULES) {
            // Columns would only cost a small processor stack and time.
            let outline = self.outline_test();
            return slots.iter().take(WORD).rev().fold([0; 2], |all, &slot| {
                let [inside, within_band] =
                    outline.zones(self.sight.entities.position(slot, self.when));
                [all[0] << 1 | u64::from(inside), all[1] << 1 | u64::from(within_band)]
            });
        }
        let (used, mut places, mut zones) = (low_bits(slots.len()), [Places::ZERO], [[0; 2]]);
        let mut details =
            if RULES && self.sight.needs_details() { Some(Details::ZERO) } else { None };
        with_lanes!(self.sight.machine, |simd| {
            places[0].gather(simd, self.sight.entities.positions[self.when as usize], slots, used);
            if let Some(details) = details.as_mut().filter(|_| RULES) {
                details.gather(simd, self.sight, slots, used, self.when);
            }
            let candidates = Candidates {
                used: &[used],
                places: &places,
                details: details.as_slice(),
                floor: None,
            };
            self.look::<_, RULES>(simd, &candidates, &mut zones);
        });
        zones[0]
    }

    /// Whether a bare point is inside its view.
    pub fn has_in_view(&self, position: Point, z: f32) -> bool {
        let (mut places, mut details, mut zones) = ([Places::ZERO], [Details::ZERO], [[0; 2]]);
        (places[0].x[0], places[0].y[0], details[0].z[0]) = (position.x, position.y, z);
        let candidates = Candidates { used: &[1], places: &places, details: &details, floor: None };
        self.look::<_, true>(SCALAR, &candidates, &mut zones);
        zones[0][0] != 0
    }

    /// Where the index has all that it can see. It must not be blind.
    pub fn window(&self) -> Window {
        let bounds = Bounds::around(self.position, self.archetype.reach);
        let z = if self.sight.index.scale.has_floors() {
            Window::z_within(self.z(), self.archetype.reach_in_z())
        } else {
            Window::ANY_Z
        };
        Window { bounds, z, seek: Seek::Bodies }
    }

    /// Finds its candidates through the index, and gives them to `visit` with their zones, a word at a time.
    pub fn search(&self, visit: &mut dyn FnMut(&[u32], Zones)) {
        if self.is_blind() {
            return;
        }
        let mut page = heapless::Vec::<u32, WORD>::new();
        let mut hand_over = |slots: &[u32]| visit(slots, self.look_at(slots));
        self.sight.search(&self.window(), self.when.into(), &mut |slot| {
            if page.is_full() {
                hand_over(&page);
                page.clear();
            }
            let _ = page.push(slot);
        });
        hand_over(&page);
    }
}

/// `bodies` is empty if no candidate has one.
#[inline(always)]
pub(super) fn test_outline<L: Lanes, R: Region>(
    simd: L,
    [entering, staying]: &[R; 2],
    candidates: &Candidates<'_>,
    bodies: &[Details],
    zones: &mut [Zones],
) {
    let words = candidates.places.iter().zip(candidates.used).zip(zones);
    for (word, ((places, &used), zones)) in words.enumerate() {
        let bodies = bodies.get(word).filter(|details| details.bodies != 0);
        simd.filter_into(
            used,
            zones,
            #[inline(always)]
            |at| {
                let (x, y, mut body) = (simd.load(&places.x, at), simd.load(&places.y, at), None);
                if let Some(details) = bodies {
                    body = Some(simd.load(&details.radius, at));
                }
                [entering.covers(x, y, body), staying.covers(x, y, body)]
            },
        );
    }
}

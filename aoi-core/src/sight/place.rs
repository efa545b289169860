//! The further rules of place, each as a step over the zones that an eye's outline gave.

use super::candidates::{Candidates, Details, Places};
use super::eye::{Eye, Zones, test_outline};
use super::line_of_sight;
use crate::kernel::{Lanes, SCALAR};
use crate::storage::Zero;

/// What each rule of place says of one target by itself: for entering, and for staying.
pub(crate) struct Verdicts {
    /// The outline, with a polygon's edges and a sphere's z.
    pub in_shape: [bool; 2],
    pub within_height: [bool; 2],
    pub within_seen_within: [bool; 2],
    pub is_landmark: [bool; 2],
    /// No wall hides its centre, or else one of its shoulders.
    pub is_clear: bool,
    pub is_centre_clear: bool,
}

/// Keeps in `zones` the lanes that pass their test. The lanes outside `affected` stay as they are.
#[inline(always)]
fn narrow<L: Lanes>(
    simd: L,
    zones: &mut Zones,
    affected: u64,
    tests: impl FnMut(usize) -> [L::Mask; 2],
) {
    let wanted = (zones[0] | zones[1]) & affected;
    if wanted != 0 {
        let passed = simd.filter(wanted, tests);
        *zones = [0, 1].map(|zone| zones[zone] & (passed[zone] | !affected));
    }
}

/// The radii of the bodies from lane `at` on, if the word has any.
#[inline(always)]
fn bodies<L: Lanes>(simd: L, details: Option<&Details>, at: usize) -> L {
    match details {
        Some(details) if details.bodies != 0 => simd.load(&details.radius, at),
        _ => simd.splat(0.0),
    }
}

/// An eye with its candidates.
#[derive(Clone, Copy)]
pub(super) struct Look<'a, L> {
    pub simd: L,
    pub eye: &'a Eye<'a>,
    pub candidates: &'a Candidates<'a>,
}

impl<L: Lanes> Look<'_, L> {
    /// Every step after the outline, in their order.
    #[inline(always)]
    pub fn narrow(&self, zones: &mut [Zones]) {
        self.narrow_to_polygon(zones);
        self.narrow_in_z(zones);
        self.narrow_to_seen_within(zones);
        self.narrow_by_walls(zones);
        self.add_landmarks(zones);
    }

    /// Whether the lanes from `at` on are within each of two distances.
    #[inline(always)]
    fn within(&self, word: usize, at: usize, [near, far]: [L; 2]) -> [L::Mask; 2] {
        let (places, details) = (&self.candidates.places[word], &self.candidates.details[word]);
        let (x, y, z) =
            (near.load(&places.x, at), near.load(&places.y, at), near.load(&details.z, at));
        let squared = self.eye.distance_squared(x, y, z);
        [squared.at_most(near * near), squared.at_most(far * far)]
    }

    #[inline(always)]
    fn narrow_to_polygon(&self, zones: &mut [Zones]) {
        let Self { simd, eye, candidates } = *self;
        let Some(polygon) = eye.archetype.view.is_polygon().then(|| eye.polygon()).flatten() else {
            return;
        };
        let band = simd.splat(eye.archetype.view.band());
        for (word, (places, zones)) in candidates.places.iter().zip(zones).enumerate() {
            let wanted = zones[0] | zones[1];
            narrow(
                simd,
                zones,
                u64::MAX,
                #[inline(always)]
                |at| {
                    // Each edge takes a test, so vectors with nothing to decide are worth skipping.
                    if wanted >> at & crate::kernel::low_bits(L::WIDTH) == 0 {
                        return [simd.none(); 2];
                    }
                    let body = bodies(simd, candidates.details.get(word), at);
                    let squared = polygon
                        .distance_squared(simd.load(&places.x, at), simd.load(&places.y, at));
                    [squared.at_most(body * body), squared.at_most((band + body) * (band + body))]
                },
            );
        }
    }

    /// A height, or a sphere.
    #[inline(always)]
    fn narrow_in_z(&self, zones: &mut [Zones]) {
        let Self { simd, eye, candidates } = *self;
        let view = &eye.archetype.view;
        let Some(rise) = view.rise() else { return };
        let (near, far, z) =
            (simd.splat(rise), simd.splat(rise + view.band()), simd.splat(eye.z()));
        for (word, (details, zones)) in candidates.details.iter().zip(zones).enumerate() {
            if view.is_sphere() {
                narrow(
                    simd,
                    zones,
                    u64::MAX,
                    #[inline(always)]
                    |at| {
                        let body = bodies(simd, Some(details), at);
                        self.within(word, at, [near + body, far + body])
                    },
                );
            } else {
                narrow(
                    simd,
                    zones,
                    u64::MAX,
                    #[inline(always)]
                    |at| {
                        let apart = (simd.load(&details.z, at) - z).abs();
                        [apart.at_most(near), apart.at_most(far)]
                    },
                );
            }
        }
    }

    #[inline(always)]
    fn narrow_to_seen_within(&self, zones: &mut [Zones]) {
        let Self { simd, eye, candidates } = *self;
        let band = simd.splat(eye.archetype.view.band());
        for (word, (details, zones)) in candidates.details.iter().zip(zones).enumerate() {
            if details.small != 0 && !eye.is_sensor() {
                narrow(
                    simd,
                    zones,
                    details.small,
                    #[inline(always)]
                    |at| {
                        let limit = simd.load(&details.seen_within, at);
                        self.within(word, at, [limit, limit + band])
                    },
                );
            }
        }
    }

    #[inline(always)]
    fn add_landmarks(&self, zones: &mut [Zones]) {
        let Self { simd, eye, candidates } = *self;
        let band = simd.splat(eye.archetype.view.band());
        for (word, (details, zones)) in candidates.details.iter().zip(zones).enumerate() {
            if details.landmarks != 0 && !eye.is_blind() && !eye.is_sensor() {
                let in_range = simd.filter(
                    details.landmarks,
                    #[inline(always)]
                    |at| {
                        let range = simd.load(&details.seen_from, at);
                        self.within(word, at, [range, band + range])
                    },
                );
                *zones = [zones[0] | in_range[0], zones[1] | in_range[1]];
            }
        }
    }
}

impl Eye<'_> {
    /// Runs each step alone on one target, for an explanation.
    pub fn verdicts(&self, target: u32) -> Verdicts {
        let (mut places, mut details) = ([Places::ZERO], [Details::ZERO]);
        places[0].gather(SCALAR, self.sight.entities.positions[self.when as usize], &[target], 1);
        details[0].gather(SCALAR, self.sight, &[target], 1, self.when);
        let one = &Candidates { used: &[1], places: &places, details: &details, floor: None };
        let look = Look { simd: SCALAR, eye: self, candidates: one };
        let run = |start: u64, step: &dyn Fn(&mut [Zones])| {
            let mut zones = [[start; 2]];
            step(&mut zones);
            zones[0].map(|lanes| lanes != 0)
        };
        let is_sphere = self.archetype.view.is_sphere();
        let in_z = run(1, &|zones| look.narrow_in_z(zones));
        let in_plane = run(1, &|zones| {
            test_outline(SCALAR, &self.outlines(), one, &details, zones);
            look.narrow_to_polygon(zones);
        });
        let walls = self.sight.walls[self.when as usize];
        let position = self.sight.entities.position(target, self.when);
        Verdicts {
            in_shape: [0, 1].map(|zone| in_plane[zone] && (in_z[zone] || !is_sphere)),
            within_height: in_z.map(|passes| passes || is_sphere),
            within_seen_within: run(1, &|zones| look.narrow_to_seen_within(zones)),
            is_landmark: run(0, &|zones| look.add_landmarks(zones)),
            is_clear: run(1, &|zones| look.narrow_by_walls(zones))[0],
            is_centre_clear: !self.archetype.view.line_of_sight()
                || !line_of_sight::is_blocked(walls, self.position, position),
        }
    }
}

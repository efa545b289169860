//! Looking through an observer's eyes, for the judge.

use super::scratch::{Targets, set};
use crate::geometry::{Bounds, Point, larger};
use crate::index::{Seek, Version, Window};
use crate::kernel::{BLOCK, CircleTest, Lanes, Region, with_lanes};
use crate::sight::{Eye, Sees, Sight, Viewer, with_eye};
use crate::tables::{Item, When, mark};

/// The group whose sight was worked out last. Its items have as `near` the lanes in some view, and
/// as `visible` those within some band.
pub(super) struct Team {
    group: Option<u64>,
    items: usize,
    bounds: Bounds,
}

impl Team {
    pub const NONE: Self = Self { group: None, items: 0, bounds: Bounds::EMPTY };
}

/// Fills [`set::INSIDE`] and [`set::SEES`] by place alone.
pub(super) struct Scan<'a, 't> {
    pub sight: &'a Sight<'a>,
    pub viewer: &'a Viewer<'a>,
    pub targets: &'a mut Targets<'t>,
}

impl Scan<'_, '_> {
    pub fn own_eye(&mut self) {
        let eye = Eye::new(self.sight, self.viewer.entry, When::Next);
        self.look(&eye, &eye.window(true), 0, &|_| {});
    }

    /// Looks through every eye, and returns a box around their views. A team's sight is kept in
    /// `saved`, if that has room, for its next member.
    pub fn borrowed_eyes(&mut self, team: &mut Team, saved: &mut [Item]) -> Bounds {
        let group = self.viewer.team().filter(|_| !saved.is_empty());
        if group.is_some() && group == team.group {
            for item in &saved[..team.items] {
                let lanes = self.targets.enlist(item.block());
                [lanes[set::INSIDE], lanes[set::SEES]] = [item.near, item.visible];
            }
            return team.bounds;
        }
        let (sight, viewer, mut bounds) = (self.sight, self.viewer, Bounds::EMPTY);
        viewer.for_each_eye(&mut |entry| {
            let eye = Eye::lent(sight, entry, When::Next);
            let window = eye.window(true);
            bounds = bounds.union(window.bounds);
            self.look(&eye, &window, if group.is_some() { u16::MAX } else { 0 }, &|_| {});
        });
        if group.is_some() {
            *team = Team { group, items: 0, bounds };
            self.targets.for_each(|block, lanes| {
                saved[team.items] = Item {
                    block: block as u32,
                    near: lanes[set::INSIDE],
                    visible: lanes[set::SEES],
                };
                team.items += usize::from(lanes[set::SEES] != 0);
            });
        }
        bounds
    }

    /// [`own_eye`](Self::own_eye), less newcomers that are too far to be among the best `cap`. That
    /// spares a capped observer most of a crowd.
    pub fn nearest(&mut self, cap: usize) {
        let sight = self.sight;
        let eye = Eye::new(sight, self.viewer.entry, When::Next);
        let reach = sight.archetype(eye.entry, When::Next).reach;
        let reach = larger(reach.x, reach.y);
        with_lanes!(sight.machine, |like| with_eye!(&eye, |sees| test_seen(
            like,
            sees,
            self.targets
        )));
        let (staying, farthest) = self.rivals(eye.position, f32::INFINITY);
        // A block holds a row's square of entities, and rows do not get as fine as a dense crowd.
        let guess = sight.index.row_height() * libm::sqrtf(cap as f32 / (2 * BLOCK) as f32);
        let guess = if 4.0 * guess < reach { guess / 4.0 } else { guess };
        let mut radius =
            if staying >= cap { larger(farthest - eye.band(true), 0.0) } else { guess };

        let window = eye.window(false);
        while radius < reach && (staying >= cap || radius > 0.0) {
            let circle = CircleTest {
                centre: eye.position,
                radius: 1.001 * radius + Bounds::rounding(farthest),
            };
            let z = if sight.in_use.landmarks > 0 { Window::ANY_Z } else { window.z };
            self.look(
                &eye,
                &Window { bounds: circle.outer(), z, seek: Seek::Centres },
                0,
                &|items| {
                    with_lanes!(sight.machine, |like| keep_within(like, sight, circle, items));
                },
            );
            if staying >= cap || self.rivals(eye.position, radius).0 >= cap {
                if sight.in_use.priorities > 0 {
                    self.look(&eye, &window, 0, &|items| {
                        items.iter_mut().for_each(|item| {
                            item.near &= sight.blocks.marks[item.block()][mark::RANKED]
                        });
                    });
                }
                return;
            }
            radius *= 2.0;
        }
        self.look(&eye, &window, 0, &|_| {});
    }

    /// How many that it sees within `radius` have no priority, and how far the farthest is.
    fn rivals(&self, centre: Point, radius: f32) -> (usize, f32) {
        let (count, squared) = with_lanes!(self.sight.machine, |like| self
            .count_rivals(like, CircleTest { centre, radius }));
        (count, libm::sqrtf(squared))
    }

    #[inline(always)]
    fn count_rivals<L: Lanes>(&self, like: L, circle: CircleTest) -> (usize, f32) {
        let at = self.sight.blocks.at(When::Next);
        let (mut count, mut farthest) = (0, like.splat(0.0));
        for block in self.targets.blocks() {
            let unranked = self.targets.lanes[block][set::SEES]
                & !self.sight.blocks.marks[block][mark::RANKED];
            let rivals = self.viewer.by_place(block, unranked);
            let [within] = like.filter(
                block,
                rivals,
                #[inline(always)]
                |entry| {
                    let (x, y) = (like.load(at.x, entry), like.load(at.y, entry));
                    let (dx, dy) =
                        (x - like.splat(circle.centre.x), y - like.splat(circle.centre.y));
                    farthest = farthest.max((dx * dx + dy * dy).or_zero(rivals));
                    [circle.covers(x, y, None)]
                },
            );
            count += within.count_ones() as usize;
        }
        (count, farthest.range(u16::MAX)[1])
    }

    /// Tests the lanes in `window` that `narrow` leaves. Those in `stays` get the band even if the
    /// observer did not see them.
    fn look(&mut self, eye: &Eye<'_>, window: &Window, stays: u16, narrow: &dyn Fn(&mut [Item])) {
        let sight = self.sight;
        eye.search(window, Version::Next, &mut |items| {
            narrow(items);
            with_lanes!(sight.machine, |like| with_eye!(eye, |sees| test_items(
                like,
                sees,
                items,
                stays,
                self.targets
            )));
        });
    }
}

#[inline(always)]
fn test_items<L: Lanes>(
    like: L,
    sees: &impl Sees,
    items: &[Item],
    stays: u16,
    targets: &mut Targets<'_>,
) {
    for item in items {
        let lanes = &targets.lanes[item.block()];
        let [inside, visible] =
            sees.test(like, item.block(), item.near & !lanes[set::INSIDE], lanes[set::SAW] | stays);
        if visible != 0 {
            let lanes = targets.enlist(item.block());
            lanes[set::INSIDE] |= inside;
            lanes[set::SEES] |= visible;
        }
    }
}

#[inline(always)]
fn test_seen<L: Lanes>(like: L, sees: &impl Sees, targets: &mut Targets<'_>) {
    targets.for_each(
        #[inline(always)]
        |block, lanes| {
            [lanes[set::INSIDE], lanes[set::SEES]] =
                sees.test(like, block, lanes[set::SAW], u16::MAX)
        },
    );
}

#[inline(always)]
fn keep_within<L: Lanes>(like: L, sight: &Sight<'_>, circle: CircleTest, items: &mut [Item]) {
    let at = sight.blocks.at(When::Next);
    for item in items {
        [item.near] = like.filter(
            item.block(),
            item.near,
            #[inline(always)]
            |entry| [circle.covers(like.load(at.x, entry), like.load(at.y, entry), None)],
        );
    }
}

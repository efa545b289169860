//! Caps in a crowd.
//!
//! An observer that may see 20 of 50,000 candidates should not test them all. So the sector's
//! candidates are sorted once, and each such observer looks at a small square around itself. Once
//! that holds more visible targets than its cap, nobody outside can win a place. Only those, and the
//! targets that it saw, get lanes.

use super::alone::Given;
use super::row::Row;
use super::scratch::Columns;
use super::seating::sparse_cap;
use super::visit::Visit;
use crate::geometry::{Bounds, HEADROOM, Point, larger, ordered};
use crate::kernel::{Bits, WORD};
use crate::sectors::{Seat, SeatFlags, SectorView};
use crate::sight::{Sight, Viewer};
use crate::storage::{Column, Storage, next_capacity};
use crate::tables::{Marks, When};
use crate::tuning::{LANES_PER_LISTED_TARGET, LEAST_CAPS_IN_CROWD, LEAST_RADIUS, Stress};

/// A candidate, with what it is sorted by.
#[derive(Clone, Copy, bytemuck::Zeroable)]
pub(super) struct Spot {
    slot: u32,
    precedence: u32,
    position: Point,
    /// The least y in its strip.
    bottom: f32,
}

struct Crowd<'a> {
    /// The few whose priority is above that of `strips`. Those with a lower one are left out.
    favoured: &'a [Spot],
    /// Equally many in each strip. The strips ascend in y, and each ascends in x.
    strips: &'a [Spot],
    strip_len: usize,
    /// What the last observer needed, as a first guess for the next.
    radius: f32,
}

impl<S: Storage> Visit<'_, S> {
    /// Refreshes the seats that have a small cap, if they are many.
    pub fn capped_in_crowd(&mut self, sector: u32, columns: &mut Columns<S>) -> Option<()> {
        let (sight, view) = (self.worker.sight, self.store.sectors.table().get(sector));
        let (lanes, least) = (
            view.used.len() * WORD,
            if sight.stress.contains(Stress::LISTED) { 0 } else { LEAST_CAPS_IN_CROWD },
        );
        let cap_of = |seat: &Seat| {
            let is_wanted = seat.is_alone()
                && seat.flags & (SeatFlags::CAPPED | SeatFlags::DETECTS) == SeatFlags::CAPPED;
            let viewer = is_wanted.then(|| Viewer::new(sight, seat.slot, When::Next));
            sparse_cap(sight, &viewer.filter(|it| !it.is_picky())?.traits.rules, lanes)
        };
        let caps = || view.seats.iter().filter_map(cap_of);
        if view.seats.len() < least || caps().count() < least {
            return None;
        }
        if lanes > columns.spots.len() {
            self.worker
                .may_grow
                .then(|| columns.spots.grow(next_capacity(0, lanes + lanes / 4)).ok())??;
        }
        let mut crowd = Crowd::new(sight, view, caps().max()?, &mut columns.spots);
        self.for_each_alone(sector, |visit, home, seat| {
            let Some(cap) = cap_of(&seat) else { return };
            let viewer = Viewer::new(sight, seat.slot, When::Next);
            visit.look_at_last_set(&viewer);
            if crowd.add_nearest(&viewer, cap, &mut visit.worker.row) {
                visit.worker.row.leave_out(seat.slot);
                visit.refresh_alone(seat.slot, Given::Some(Some(home)));
            }
        });
        Some(())
    }
}

impl<'a> Crowd<'a> {
    /// For observers whose caps are at most `cap`.
    fn new(sight: &Sight<'_>, sector: SectorView<'_>, cap: usize, room: &'a mut [Spot]) -> Self {
        let slots = sector
            .slots
            .iter()
            .zip(sector.used)
            .flat_map(|(slots, &used)| Bits(used).map(|bit| slots[bit]));
        let spot_of = |slot: u32| Spot {
            slot,
            precedence: sight.precedence(slot, When::Next),
            position: sight.entities.position(slot, When::Next),
            bottom: 0.0,
        };
        let present = slots.map(spot_of).filter(|it| !it.position.x.is_nan());
        let len = present.zip(&mut *room).map(|(spot, room)| *room = spot).count();
        let place = |it: &Spot| (it.precedence, ordered(it.position.y), ordered(it.position.x));
        let z = |it: &Spot| sight.entities.z(it.slot, When::Next).to_bits();
        room[..len].sort_unstable_by(|a, b| {
            place(a)
                .cmp(&place(b))
                .then_with(|| (z(a), sight.id(a.slot)).cmp(&(z(b), sight.id(b.slot))))
        });

        // Among those on one spot that no rule tells apart, only the least ids can win.
        let (mut kept, mut alike, mut previous) = (0, 0, None);
        for index in 0..len {
            let spot = room[index];
            if previous.replace((place(&spot), z(&spot))) != previous {
                alike = 0;
            }
            let is_plain = !sight.entities.has(spot.slot, Marks::LASTING);
            alike += usize::from(is_plain);
            room[kept] = spot;
            kept += usize::from(!is_plain || alike <= cap + 2);
        }

        let common = room[..kept].get(cap).map_or(u32::MAX, |it| it.precedence);
        let end = room[..kept].partition_point(|it| it.precedence <= common);
        let start = room[..end].partition_point(|it| it.precedence < common);
        let (favoured, strips) = room[..end].split_at_mut(start);
        let strip_len = (strips.len() * (cap + 1)).isqrt().max(1);
        for strip in strips.chunks_mut(strip_len) {
            let bottom = strip[0].position.y;
            strip.iter_mut().for_each(|it| it.bottom = bottom);
            strip.sort_unstable_by_key(|it| ordered(it.position.x));
        }
        Self { favoured, strips, strip_len, radius: 1.0 }
    }

    /// Runs of spots that include all those in `bounds`.
    fn runs(&self, Bounds { min, max }: Bounds) -> impl Iterator<Item = &'a [Spot]> + use<'a> {
        let start = self.strips.partition_point(|it| it.bottom < min.y).saturating_sub(1)
            / self.strip_len
            * self.strip_len;
        let strips = self.strips[start..]
            .chunks(self.strip_len)
            .take_while(move |strip| strip[0].bottom <= max.y);
        strips.map(move |strip| {
            &strip[strip.partition_point(|it| it.position.x < min.x)
                ..strip.partition_point(|it| it.position.x <= max.x)]
        })
    }

    /// Gives lanes and zones to all that could be among the observer's best `cap`. Returns false if it
    /// sees so few of those around it that testing the whole sector is quicker.
    fn add_nearest<S: Storage>(
        &mut self,
        viewer: &Viewer<'_>,
        cap: usize,
        row: &mut Row<'_, S>,
    ) -> bool {
        let (eye, mut radius) = (viewer.eye(), self.radius);
        let square = |radius: f32| {
            Bounds::around(eye.position, Point::new(HEADROOM * radius, HEADROOM * radius))
        };
        let count_within = |radius| self.runs(square(radius)).map(<[Spot]>::len).sum::<usize>();
        while radius > LEAST_RADIUS && count_within(radius) > 8 * (cap + 2) {
            radius = larger(radius / 4.0, LEAST_RADIUS);
        }
        let mut effort = self.strips.len() / 16 + LANES_PER_LISTED_TARGET * (cap + 2) / 4;
        loop {
            let (limit, mut winners) = (HEADROOM * radius, 0);
            let mut look_at = |page: &[u32], radius: f32| {
                let own = eye.look_at(page);
                row.carry_zones(page, own);
                let is_near = |target: u32| {
                    let (Point { x, y }, z) = (
                        eye.sight.entities.position(target, When::Next),
                        eye.sight.entities.z(target, When::Next),
                    );
                    eye.distance_squared(x, y, z) <= radius * radius
                };
                winners += Bits(own[0])
                    .filter(|&bit| is_near(page[bit]) && viewer.leaves_to_place(page[bit]))
                    .count();
            };
            let count = count_within(radius);
            if count + self.favoured.len() > cap {
                let Some(left) = effort.checked_sub(count) else { return false };
                effort = left;
                let is_near = |it: &Spot| {
                    eye.distance_squared(it.position.x, it.position.y, eye.z()) <= limit * limit
                };
                in_pages(self.runs(square(radius)), is_near, |page| look_at(page, radius));
                in_pages(
                    [self.favoured].into_iter(),
                    |_| true,
                    |page| look_at(page, f32::INFINITY),
                );
            }
            if winners > cap {
                self.radius = larger(radius * 0.97, LEAST_RADIUS);
                return true;
            } else if count == self.strips.len()
                && radius > larger(eye.archetype.reach.x, eye.archetype.reach.y)
            {
                return false;
            }
            radius *= 1.4;
        }
    }
}

/// Hands over the slots of the spots that are `wanted`, up to a word at a time.
#[inline(always)]
fn in_pages<'a>(
    runs: impl Iterator<Item = &'a [Spot]>,
    wanted: impl Fn(&Spot) -> bool,
    mut visit: impl FnMut(&[u32]),
) {
    let (mut page, mut len) = ([0; WORD], 0);
    for spot in runs.flatten() {
        page[len] = spot.slot;
        len += usize::from(wanted(spot));
        if len == WORD {
            visit(&page[..core::mem::take(&mut len)]);
        }
    }
    if len > 0 {
        visit(&page[..len]);
    }
}

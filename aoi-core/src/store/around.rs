//! The reverse search: from a place to the eyes that may see it.
//!
//! Quiet ticks, the watchers of an entity and the watchers of a point all start here.

use super::{Sets, Status};
use crate::geometry::{Bounds, HEADROOM, Point};
use crate::sight::Sight;
use crate::space::{CellBox, Probe, Seek, Window};
use crate::tables::When;

/// What the search comes upon.
pub(crate) enum Found {
    /// Any of its seats may be such an eye.
    Sector(u32),
    Loose(u32),
}

impl Sets<'_> {
    /// Finds every eye that may have `probe` within its band, each once in each of its roles. `when`
    /// is the version by which loose eyes are placed.
    #[inline(always)]
    pub fn search_around(&self, probe: &Probe, when: When, mut visit: impl FnMut(Found)) {
        let index = &self.sight.index;
        for territory in self.sectors.territories(index.scale) {
            let squares = territory.squares_around(index, probe);
            self.sectors.for_each_in(territory.level, squares, CellBox::EMPTY, |it| {
                visit(Found::Sector(it))
            });
        }
        if self.has_loose {
            search_eyes(self.sight, probe, when, &mut |slot| {
                if self.status(slot).intersects(Status::LOOSE) {
                    visit(Found::Loose(slot));
                }
            });
        }
    }
}

/// The part of that search which needs no sectors. It also finds eyes that have a seat.
pub(crate) fn search_eyes(
    sight: &Sight<'_>,
    probe: &Probe,
    when: When,
    visit: &mut dyn FnMut(u32),
) {
    let extent = HEADROOM * probe.extent;
    let bounds = Bounds::around(probe.position, Point::new(extent, extent));
    let has_floor = sight.index.scale.has_floors() && !probe.is_landmark;
    let z = if has_floor { Window::z_within(probe.z, extent) } else { Window::ANY_Z };
    sight.search(&Window { bounds, z, seek: Seek::Eyes }, when.into(), visit);
}

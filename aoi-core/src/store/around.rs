//! The reverse search: from a place to the eyes that may see it.
//!
//! Quiet ticks, the watchers of an entity and the watchers of a point all start here.

use super::{Sets, Status};
use crate::geometry::{Bounds, HEADROOM, Point};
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
        let (index, Probe { position, z, extent, is_landmark }) = (&self.sight.index, *probe);
        for territory in self.sectors.territories(index.scale) {
            let squares = territory.squares_around(index, probe);
            self.sectors.for_each_in(territory.level, squares, CellBox::EMPTY, |it| {
                visit(Found::Sector(it))
            });
        }
        if self.has_loose {
            let extent = HEADROOM * extent;
            let bounds = Bounds::around(position, Point::new(extent, extent));
            let z = if is_landmark { Window::ANY_Z } else { Window::z_within(z, extent) };
            self.sight.search(&Window { bounds, z, seek: Seek::Eyes }, when.into(), &mut |slot| {
                if self.status(slot).intersects(Status::LOOSE) {
                    visit(Found::Loose(slot));
                }
            });
        }
    }
}

//! The basic rule for one viewport, without a world.

use heapless::Vec;

use crate::error::{Error, check_size};
use crate::geometry::{Point, Rect};

/// The hysteresis test: a point enters at the viewport's edge, and stays until it is `band` past it.
///
/// ```
/// use aoi_core::{Rect, is_visible};
///
/// let viewport = Rect::new(0.0, 0.0, 100.0, 100.0);
/// assert!(is_visible((105.0, 50.0), viewport, 10.0, true));
/// assert!(!is_visible((105.0, 50.0), viewport, 10.0, false));
/// ```
pub fn is_visible(point: impl Into<Point>, viewport: Rect, band: f32, was_visible: bool) -> bool {
    let point = point.into();
    viewport.contains(point) || (was_visible && viewport.contains_within(point, band))
}

/// What changed in one viewport, for sets of up to `N` ids. Every list ascends.
///
/// ```
/// use aoi_core::{Rect, InlineViewportDiff};
///
/// let viewport = Rect::new(0.0, 0.0, 100.0, 100.0);
/// let positions = [(1, (50.0, 50.0)), (2, (200.0, 50.0)), (3, (20.0, 20.0))];
/// let diff = InlineViewportDiff::<8>::new(&[1, 2], positions, viewport, 10.0)?;
/// assert_eq!(diff.enter(), [3]);
/// assert_eq!(diff.leave(), [2]);
/// assert_eq!(diff.visible(), [1, 3]);
/// # Ok::<(), aoi_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct InlineViewportDiff<const N: usize> {
    enter: Vec<u64, N>,
    leave: Vec<u64, N>,
    visible: Vec<u64, N>,
}

impl<const N: usize> InlineViewportDiff<N> {
    /// Compares the `previous` visible set, in any order, with what is visible among `positions`.
    /// An id that has no position leaves.
    pub fn new<P: Into<Point>>(
        previous: &[u64],
        positions: impl IntoIterator<Item = (u64, P)>,
        viewport: Rect,
        band: f32,
    ) -> Result<Self, Error> {
        viewport.check()?;
        check_size("band", band)?;
        let full = || Error::Full { table: "visible ids", limit: N };
        let mut before = Vec::<u64, N>::from_slice(previous).map_err(|_| full())?;
        sort_distinct(&mut before)?;

        let mut visible = Vec::<u64, N>::new();
        for (id, point) in positions {
            let point = point.into();
            point.check()?;
            if is_visible(point, viewport, band, before.binary_search(&id).is_ok()) {
                visible.push(id).map_err(|_| full())?;
            }
        }
        sort_distinct(&mut visible)?;

        let mut enter = visible.clone();
        enter.retain(|id| before.binary_search(id).is_err());
        before.retain(|id| visible.binary_search(id).is_err());
        Ok(Self { enter, leave: before, visible })
    }

    /// The ids that came into view.
    pub fn enter(&self) -> &[u64] {
        &self.enter
    }

    /// The ids that went out of view.
    pub fn leave(&self) -> &[u64] {
        &self.leave
    }

    /// The new visible set: the `previous` of the next call.
    pub fn visible(&self) -> &[u64] {
        &self.visible
    }
}

fn sort_distinct(ids: &mut [u64]) -> Result<(), Error> {
    ids.sort_unstable();
    match ids.windows(2).find(|pair| pair[0] == pair[1]) {
        Some(pair) => Err(Error::DuplicateEntity { id: pair[0] }),
        None => Ok(()),
    }
}

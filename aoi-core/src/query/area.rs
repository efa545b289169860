//! Queries by place alone, which no view or rule affects.

use crate::entity::Seen;
use crate::error::{Error, check_size};
use crate::geometry::{Bounds, CellWindow, Point, Rect};
use crate::kernel::{Region, ShapeTest};
use crate::sight::Sight;
use crate::space::{Seek, Window};
use crate::tables::When;

/// A region to list the entities of. Edges count as inside, and bodies are not considered.
#[derive(Clone, Debug, PartialEq)]
pub struct Area(Outline);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Outline {
    Rect(Rect),
    Circle(Point, f32),
    Cells(CellWindow),
}

impl Area {
    /// A rectangle.
    pub const fn rect(rect: Rect) -> Self {
        Self(Outline::Rect(rect))
    }

    /// Everything within `radius` of `centre`.
    pub fn circle(centre: impl Into<Point>, radius: f32) -> Self {
        Self(Outline::Circle(centre.into(), radius))
    }

    /// Whole cells.
    pub const fn cells(window: CellWindow) -> Self {
        Self(Outline::Cells(window))
    }
}

/// One answer to a nearest-k query.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Neighbour {
    /// Who it is.
    pub entity: Seen,
    /// How far it is, in the plane.
    pub distance: f32,
}

impl Sight<'_> {
    pub fn for_each_in(&self, area: Area, found: &mut dyn FnMut(u32)) -> Result<(), Error> {
        let shape = match area.0 {
            Outline::Rect(rect) => {
                rect.check()?;
                let (min, max) =
                    (Point::new(rect.x, rect.y), Point::new(rect.x + rect.w, rect.y + rect.h));
                ShapeTest::Box(Bounds { min, max })
            }
            Outline::Circle(origin, radius) => {
                origin.check()?;
                check_size("radius", radius)?;
                ShapeTest::circle(origin, radius)
            }
            Outline::Cells(window) => ShapeTest::cells(window, self.cell),
        };
        self.for_each_within(&shape, found);
        Ok(())
    }

    fn for_each_within(&self, shape: &ShapeTest, found: &mut dyn FnMut(u32)) {
        let window = Window { bounds: shape.outer(), z: Window::ANY_Z, seek: Seek::Centres };
        self.search(&window, When::Last.into(), &mut |slot| {
            let Point { x, y } = self.entities.position(slot, When::Last);
            if shape.covers(x, y, None) {
                found(slot);
            }
        });
    }

    /// Fills `nearest` from the front, by distance and then id, and returns how far. `entities`
    /// exist.
    pub fn nearest(&self, origin: Point, nearest: &mut [Neighbour], entities: usize) -> usize {
        let wanted = nearest.len().min(entities);
        let (nearest, mut radius) =
            (&mut nearest[..wanted], self.index.scale.cell_size[0].max(f32::MIN_POSITIVE));
        let order = |a: &Neighbour, b: &Neighbour| {
            let squared = |n: &Neighbour| origin.distance_squared(n.entity.position);
            squared(a).total_cmp(&squared(b)).then(a.entity.id.cmp(&b.entity.id))
        };
        // The circle doubles until it holds enough; by 2^26 it holds everything.
        let mut len = 0;
        while len < wanted {
            len = 0;
            self.for_each_within(&ShapeTest::circle(origin, radius), &mut |slot| {
                let candidate =
                    Neighbour { entity: self.entities.seen(slot, When::Last), distance: 0.0 };
                if len < wanted {
                    nearest[len] = candidate;
                    len += 1;
                    if len == wanted {
                        // Worst first is one way to be a heap with the worst on top.
                        nearest.sort_unstable_by(|a, b| order(b, a));
                    }
                } else if order(&candidate, &nearest[0]).is_lt() {
                    replace_top(nearest, candidate, order);
                }
            });
            radius *= 2.0;
        }
        nearest.sort_unstable_by(order);
        nearest
            .iter_mut()
            .for_each(|found| found.distance = origin.distance(found.entity.position));
        wanted
    }
}

/// Replaces the greatest item of a binary heap.
fn replace_top<T: Copy>(heap: &mut [T], item: T, order: impl Fn(&T, &T) -> core::cmp::Ordering) {
    let mut gap = 0;
    loop {
        let children = 2 * gap + 1..heap.len().min(2 * gap + 3);
        match children.max_by(|&a, &b| order(&heap[a], &heap[b])) {
            Some(child) if order(&heap[child], &item).is_gt() => {
                (heap[gap], gap) = (heap[child], child)
            }
            _ => return heap[gap] = item,
        }
    }
}

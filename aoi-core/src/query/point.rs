//! The watchers of a point: those who should be told of something that happens there.

use crate::entity::Traits;
use crate::geometry::{Bounds, Point};
use crate::index::{Seek, Version, Window};
use crate::kernel::Bits;
use crate::sight::{Eye, Sight, Target};
use crate::tables::{When, mark};

impl Sight<'_> {
    /// An observer comes once for each eye through which it has the point in view, or more.
    pub fn for_each_point_watcher(
        &self,
        position: Point,
        z: f32,
        layers: u32,
        visit: &mut dyn FnMut(u32),
    ) {
        let (when, target) = (When::Last, Target { position, z, traits: &Traits::DEFAULT });
        let mut offer = |observer: u32| {
            if self.archetype(observer, when).observes
                && self.traits(observer, when).rules.layers & layers != 0
            {
                visit(observer);
            }
        };
        let bounds = Bounds::around(position, Point::default());
        let window = Window { bounds, z: Window::z_within(z, Some(0.0)), seek: Seek::Eyes };
        self.index.search(&window, Version::Last, &mut |items| {
            for item in items {
                let eyes =
                    Bits::of(item.block(), item.near & self.blocks.marks[item.block()][mark::EYE]);
                for eye in eyes.filter(|&it| Eye::new(self, it, when).way(target, false).is_some())
                {
                    offer(eye);
                    self.for_each_borrower(eye, when, &mut |it| {
                        if it != eye {
                            offer(it)
                        }
                    });
                }
            }
        });
    }
}

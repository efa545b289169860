//! Each stretch of frames in which one entity saw another.

use std::hash::Hash;

use aoi_core::{Seen, World};
use foldhash::HashMap;

use crate::view_text::is_sphere;

/// Frames count from 0.
#[derive(Clone, Copy)]
pub struct Contact {
    pub first: usize,
    pub last: usize,
    /// In the plane, other than for an observer with a sphere.
    pub min_distance: f32,
}

/// A pair is an observer and a target, each named by an `I`.
pub struct Contacts<I> {
    open: HashMap<[I; 2], Contact>,
    ended: Vec<([I; 2], Contact)>,
    frames: usize,
}

impl<I> Default for Contacts<I> {
    fn default() -> Self {
        Self { open: HashMap::default(), ended: Vec::new(), frames: 0 }
    }
}

impl<I: Hash + Eq> Contacts<I> {
    /// For each leave, before the frame that follows it.
    pub fn end(&mut self, pair: &[I; 2]) {
        self.ended.extend(self.open.remove_entry(pair));
    }

    /// Takes the last tick of `world` as the next frame. `name` gives the name for one of the core's ids.
    pub fn add_frame(&mut self, world: &World, name: impl Fn(u64) -> I) {
        let (frame, mut eye) = (self.frames, None::<(Seen, bool)>);
        world.for_each_pair(|observer, target| {
            eye.take_if(|it| it.0.id != observer);
            let &mut (from, counts_z) = eye.get_or_insert_with(|| {
                let view = world.get_ticked(observer).and_then(|it| it.view());
                (world.seen(observer).unwrap_or_default(), view.is_some_and(is_sphere))
            });
            let flat = from.position.distance(target.position);
            let distance = if counts_z { flat.hypot(target.z - from.z) } else { flat };
            let new = Contact { first: frame, last: frame, min_distance: distance };
            let contact = self.open.entry([observer, target.id].map(&name)).or_insert(new);
            (contact.last, contact.min_distance) = (frame, contact.min_distance.min(distance));
        });
        self.frames += 1;
    }

    /// In no order.
    pub fn finish(mut self) -> Vec<([I; 2], Contact)> {
        self.ended.extend(self.open);
        self.ended
    }
}

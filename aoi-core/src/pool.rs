//! Recycling a client's scene objects as entities come and go.

use heapless::Vec;

use crate::diff::Diff;
use crate::entity::Seen;

/// How an [`InlineViewPool`] makes, shows and hides a client's objects.
pub trait PoolHooks {
    /// A sprite, a node or whatever stands for an entity.
    type Object;

    /// Makes an object for entities with this tag, or `None` if it cannot.
    fn make(&mut self, tag: u32) -> Option<Self::Object>;

    /// Shows a new or reused object as `entity`.
    fn activate(&mut self, object: &mut Self::Object, entity: &Seen);

    /// Hides an object until it is reused.
    fn park(&mut self, object: &mut Self::Object);
}

#[derive(Debug)]
struct Pooled<T> {
    id: u64,
    tag: u32,
    object: T,
}

/// Up to `N` client objects, each active for one entity or parked for reuse by the same tag.
#[derive(Debug)]
pub struct InlineViewPool<T, const N: usize> {
    /// The active objects by ascending id, then the parked ones.
    objects: Vec<Pooled<T>, N>,
    active: usize,
}

impl<T, const N: usize> Default for InlineViewPool<T, N> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T, const N: usize> InlineViewPool<T, N> {
    /// An empty pool.
    pub const fn new() -> Self {
        Self { objects: Vec::new(), active: 0 }
    }

    /// Activates a parked object with the entity's tag, or a new one, and returns it.
    ///
    /// A second enter returns the object that is already active. If `N` are active or the hooks
    /// make nothing, the entity goes without, and its leave is harmless.
    pub fn enter(
        &mut self,
        entity: &Seen,
        hooks: &mut impl PoolHooks<Object = T>,
    ) -> Option<&mut T> {
        let place = match self.find(entity.id) {
            Ok(place) => return Some(&mut self.objects[place].object),
            Err(place) => place,
        };
        let parked = self.objects[self.active..].iter().position(|spare| spare.tag == entity.tag);
        let spare = match parked {
            Some(offset) => self.active + offset,
            None if self.active == N => return None,
            None => {
                let object = hooks.make(entity.tag)?;
                // A parked object of another tag gives up its room.
                self.objects.truncate(N - 1);
                self.objects.push(Pooled { id: entity.id, tag: entity.tag, object }).ok()?;
                self.objects.len() - 1
            }
        };
        self.objects[place..=spare].rotate_right(1);
        self.active += 1;
        let pooled = &mut self.objects[place];
        pooled.id = entity.id;
        hooks.activate(&mut pooled.object, entity);
        Some(&mut pooled.object)
    }

    /// Parks the entity's object. Returns whether it had one.
    pub fn leave(&mut self, id: u64, hooks: &mut impl PoolHooks<Object = T>) -> bool {
        let Ok(place) = self.find(id) else { return false };
        hooks.park(&mut self.objects[place].object);
        self.objects[place..self.active].rotate_left(1);
        self.active -= 1;
        true
    }

    /// Applies a diff: the leaves first, so that the enters can reuse their objects.
    pub fn apply(&mut self, diff: &Diff<'_>, hooks: &mut impl PoolHooks<Object = T>) {
        for id in diff.leave() {
            self.leave(id, hooks);
        }
        for entity in diff.enter() {
            self.enter(&entity, hooks);
        }
    }

    /// The object that is active for `id`.
    pub fn get(&self, id: u64) -> Option<&T> {
        Some(&self.objects[self.find(id).ok()?].object)
    }

    /// [`get`](Self::get), to change it.
    pub fn get_mut(&mut self, id: u64) -> Option<&mut T> {
        let place = self.find(id).ok()?;
        Some(&mut self.objects[place].object)
    }

    /// The active objects, by ascending id.
    pub fn active(&self) -> impl ExactSizeIterator<Item = (u64, &T)> {
        self.objects[..self.active].iter().map(|pooled| (pooled.id, &pooled.object))
    }

    /// How many objects wait for reuse.
    pub fn parked_len(&self) -> usize {
        self.objects.len() - self.active
    }

    fn find(&self, id: u64) -> Result<usize, usize> {
        self.objects[..self.active].binary_search_by_key(&id, |pooled| pooled.id)
    }
}

//! Giving memory back, by restoring a world from its own snapshot.

use crate::error::Error;
use crate::tables::When;
use crate::world::World;

impl World {
    /// Gives back the memory that the world does not need now, as after a spike of entities. It also
    /// ends a [reservation](Self::reserve).
    ///
    /// Events, staged changes and handles are unaffected, but [indices](Self::for_each_changed) change.
    /// It takes about as long as a snapshot, and the next tick about as long as a first one. If the
    /// allocator refuses the smaller copy, the world stays as it was.
    pub fn shrink_to_fit(&mut self) -> Result<(), Error> {
        let mut new = Self::with_config(self.config().clone())?;
        new.restore(&self.snapshot())?;

        let (old, entities) = (&self.tables.entities, &mut new.tables.entities);
        for slot in 0..entities.used {
            if let Some(old_slot) =
                old.find(entities.ids[slot]).filter(|_| entities.lives[slot] != 0)
            {
                entities.lives[slot] = old.lives[old_slot as usize];
            }
        }
        entities.last_life = old.last_life;

        let events = self
            .watch_events()
            .filter_map(|it| new.tables.entities.table().find(it.id, When::Last));
        new.watch.len =
            new.watch.slots.iter_mut().zip(events).map(|(out, slot)| *out = slot).count();
        *self = new;
        Ok(())
    }
}

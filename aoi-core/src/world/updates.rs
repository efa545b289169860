//! Sending each change to those who see it.

use super::World;
use crate::entity::Seen;
use crate::query::Updates;
use crate::storage::Storage;
use crate::store::Sets;
use crate::tables::{Marks, When};

impl<S: Storage> World<S> {
    /// Visits, once each, the observers that are [due](Self::for_each_due) any update at the last
    /// tick. It is the fast way to read them all.
    ///
    /// It allocates only if one observer is due more than 4,096.
    pub fn for_each_update(&self, visit: impl FnMut(Updates<'_>)) {
        self.for_each_update_in_part(0, 1, visit);
    }

    /// [`for_each_update`](Self::for_each_update) for one of `parts` shares of the observers,
    /// counted from 0, so that threads can take one each. A share past the last is empty.
    pub fn for_each_update_in_part(
        &self,
        part: usize,
        parts: usize,
        mut visit: impl FnMut(Updates<'_>),
    ) {
        if part < parts {
            Sets::new(&self.tables.sight(), &self.store)
                .for_each_update::<S>(part, parts, &mut visit);
        }
    }

    /// Visits, once each, every entity that the last tick's [`Updates`] can name, so that it can be
    /// encoded once for all who see it. It may visit some that no observer is due.
    ///
    /// Each comes with an index below [`index_bound`](Self::index_bound), which is its own until
    /// the next tick.
    pub fn for_each_changed(&self, mut visit: impl FnMut(usize, Seen)) {
        let (sight, recency) = (self.tables.sight(), &self.store.recency);
        let show = |slot: u32| visit(slot as usize, sight.entities.seen(slot, When::Last));
        let pending = self.store.pending.iter(self.index_bound());
        let due = if sight.in_use.timers > 0 {
            Sets::new(&sight, &self.store).oldest_due(pending)
        } else {
            0
        };
        let oldest = due.max(recency.longest_period.saturating_sub(1).into());
        let oldest = if recency.is_catching_up { u32::MAX } else { oldest };
        if oldest > 0 {
            let may_be_due =
                |&slot: &u32| sight.record(slot).exists(When::Last) && sight.age(slot) <= oldest;
            sight.entities.slots().filter(may_be_due).for_each(show);
        } else {
            let marked = self.tables.entities.marked.iter(self.index_bound());
            marked.filter(|&slot| sight.entities.has(slot, Marks::CHANGED)).for_each(show);
        }
    }

    /// Visits each entity that moved or turned at the last tick, with its [index](Self::for_each_changed), whether
    /// or not an update of it is due. It serves the server's recorder, and is no part of the stable interface.
    #[doc(hidden)]
    pub fn for_each_mover(&self, mut visit: impl FnMut(usize, Seen)) {
        let entities = self.tables.entities.table();
        let marked = self.tables.entities.marked.iter(self.index_bound());
        let movers = marked.filter(|&slot| entities.has(slot, Marks::MOVED));
        movers.for_each(|slot| visit(slot as usize, entities.seen(slot, When::Last)));
    }

    /// A length that suits a table by [index](Self::for_each_changed): about the most entities that
    /// the world has held at one time.
    pub fn index_bound(&self) -> usize {
        self.tables.entities.used
    }
}

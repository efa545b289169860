//! All of a tick's updates, for sending each change to those who see it.

use alloc::vec::Vec;

use super::World;
use crate::entity::Seen;
use crate::storage::Storage;
use crate::tables::{Roster, When};

/// The entities that one observer is due an update of. There is at least one.
pub struct Updates<'a> {
    roster: &'a Roster<'a>,
    observer: u32,
    targets: &'a [u32],
}

impl Updates<'_> {
    /// Whose updates these are.
    pub fn observer(&self) -> u64 {
        self.roster.id(self.observer)
    }

    /// The entities, as of the last tick.
    pub fn targets(&self) -> impl Iterator<Item = Seen> + '_ {
        self.targets.iter().map(|&slot| self.roster.seen(slot, When::Last))
    }

    /// The same entities in the same order, each as the index that [`World::for_each_changed`]
    /// gives it.
    pub fn indices(&self) -> impl Iterator<Item = usize> + '_ {
        self.targets.iter().map(|&slot| slot as usize)
    }
}

impl<S: Storage> World<S> {
    /// Visits, once each, the observers that are [due](Self::for_each_due) any update at the last
    /// tick. It is the fast way to read them all.
    pub fn for_each_update(&self, visit: impl FnMut(Updates<'_>)) {
        self.for_each_update_in(0, 1, visit);
    }

    /// [`for_each_update`](Self::for_each_update) for one of `parts` shares of the observers,
    /// counted from 0, so that threads can take one each. A share past the last is empty.
    pub fn for_each_update_in(
        &self,
        part: usize,
        parts: usize,
        mut visit: impl FnMut(Updates<'_>),
    ) {
        let (scene, pairs) = (self.tables.scene(), self.ledger.pairs.table());
        let mut targets = Vec::new();
        scene.for_each_observer(pairs, &mut |observer| {
            if (observer as usize).checked_rem(parts) == Some(part) {
                targets.clear();
                scene.for_each_due(observer, pairs, &mut |target| targets.push(target));
                if !targets.is_empty() {
                    visit(Updates { roster: &scene.roster, observer, targets: &targets });
                }
            }
        });
    }

    /// Visits, once each, every entity that the last tick's [`Updates`] can name, so that it can be
    /// encoded once for all who see it. It may visit some that no observer is due.
    ///
    /// Each comes with an index below [`index_bound`](Self::index_bound), which is its own until
    /// the next tick.
    pub fn for_each_changed(&self, mut visit: impl FnMut(usize, Seen)) {
        let roster = self.tables.entities.roster();
        let slots = 0..self.tables.entities.used as u32;
        for slot in slots.filter(|&slot| roster.get(slot).last.exists()) {
            visit(slot as usize, roster.seen(slot, When::Last));
        }
    }

    /// A length that suits a table by [index](Self::for_each_changed): about the most entities that
    /// the world has held at one time.
    pub fn index_bound(&self) -> usize {
        self.tables.entities.used
    }
}

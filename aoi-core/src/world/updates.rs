//! Sending each change to those who see it.

use super::World;
use crate::entity::Seen;
use crate::kernel::{BLOCK, Bits};
use crate::query::Updates;
use crate::sight::Sets;
use crate::storage::Storage;
use crate::tables::{When, mark};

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
            let blocks = self.index_bound().div_ceil(BLOCK);
            let start = |part: usize| part * (blocks / parts) + part.min(blocks % parts);
            let sight = self.tables.sight();
            Sets::new(&sight, &self.ledger)
                .for_each_update::<S>(start(part)..start(part + 1), &mut visit);
        }
    }

    /// Visits, once each, every entity that the last tick's [`Updates`] can name, so that it can be
    /// encoded once for all who see it. It may visit some that no observer is due.
    ///
    /// Each comes with an index below [`index_bound`](Self::index_bound), which is its own until
    /// the next tick.
    pub fn for_each_changed(&self, mut visit: impl FnMut(usize, Seen)) {
        let sight = self.tables.sight();
        let mut show = |entry: u32| visit(entry as usize, sight.seen(entry, When::Last));
        if sight.may_delay {
            let oldest =
                self.ledger.oldest_due.max(self.ledger.longest_period.saturating_sub(1).into());
            let oldest = if self.tables.has_rescheduled { u32::MAX } else { oldest };
            let entries = 0..self.index_bound() as u32;
            entries
                .filter(|&it| sight.age(it) <= oldest && sight.blocks.at(When::Last).exists(it))
                .for_each(show);
        } else if sight.has_changes {
            for block in self.worklist.masks.blocks() {
                Bits::of(block, sight.blocks.marks[block][mark::CHANGED]).for_each(&mut show);
            }
        }
    }

    /// A length that suits a table by [index](Self::for_each_changed): about the most entities that
    /// the world has held at one time.
    pub fn index_bound(&self) -> usize {
        self.tables.entities.used
    }
}

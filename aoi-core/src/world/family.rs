//! Staging parents: no loops, and no family too deep.

use super::World;
use crate::entity::Entity;
use crate::error::Error;
use crate::storage::Storage;
use crate::tables::{Flags, Tie, When, list_links};

impl<S: Storage> World<S> {
    /// The ids that name `parent` as theirs, as staged, in no promised order.
    pub fn children(&self, parent: u64) -> impl Iterator<Item = u64> + '_ {
        let slots = self.tables.links.table().slots(Tie::ParentOf, parent, When::Next);
        slots.map(|slot| self.tables.entities.ids[slot as usize])
    }

    /// How far below the root of its family the entity was at the last tick; 0 if it was not there.
    pub fn family_depth(&self, id: u64) -> usize {
        let slot = self.tables.entities.table().find(id, When::Last);
        slot.map_or(0, |slot| self.tables.families.table().depth(slot, When::Last))
    }

    pub(crate) fn parent_of(&self, slot: u32, when: When) -> Option<u64> {
        self.tables.has_families().then(|| self.tables.links.table().parent(slot, when))?
    }

    /// Checks that `id`, which is in `slot` unless it is new, can have this parent. Returns the links
    /// that it will add.
    pub(super) fn check_parent(
        &mut self,
        id: u64,
        slot: Option<u32>,
        parent: Option<u64>,
    ) -> Result<usize, Error> {
        if slot.is_some_and(|slot| self.parent_of(slot, When::Next) == parent)
            || (parent.is_none() && !self.tables.has_families())
        {
            return Ok(0);
        }
        let (mut depth, mut above) = (0, parent);
        while let Some(ancestor) = above {
            if ancestor == id {
                return Err(Error::ParentLoop { id });
            }
            let Ok(slot) = self.slot(ancestor) else { break };
            (depth, above) = (depth + 1, self.parent_of(slot, When::Next));
        }
        if depth + self.height(id) > Entity::MAX_FAMILY_DEPTH {
            return Err(Error::FamilyTooDeep { id });
        }
        if parent.is_some() {
            self.tables.families.grow(self.tables.entities.capacity().max(1))?;
        }
        let links = parent
            .into_iter()
            .flat_map(|it| list_links(Tie::ChildOf, slot.unwrap_or(u32::MAX), it));
        Ok(links.filter(|&link| !self.tables.links.table().knows(link)).count())
    }

    /// There must be room for the links.
    pub(super) fn set_parent(&mut self, slot: u32, parent: Option<u64>) {
        let before = self.parent_of(slot, When::Next);
        if before != parent {
            self.tables.entities.enqueue(slot, Flags::REDEFINED);
            for (id, present) in [(before, false), (parent, true)] {
                let links = id.into_iter().flat_map(|id| list_links(Tie::ChildOf, slot, id));
                links.for_each(|link| self.tables.links.stage(link, present));
            }
        }
    }

    /// How far below `id` its deepest descendant is.
    fn height(&self, id: u64) -> usize {
        self.children(id).map(|child| 1 + self.height(child)).max().unwrap_or(0)
    }
}

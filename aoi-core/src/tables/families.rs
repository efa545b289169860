//! Who hangs from whom, by slot and in both versions.
//!
//! The [links](super::links) hold the ids that entities name as their parents. A tick resolves the
//! names that changed into these columns, so that walking a family looks up no id.

use bytemuck::Zeroable;

use super::entities::When;
use crate::error::Error;
use crate::storage::{Column, RulePerEntity, Storage, Zero};

/// An entity's relatives, each as its slot plus one.
#[derive(Clone, Copy, Zeroable)]
struct Kin {
    parent: u32,
    first_child: u32,
    next_sibling: u32,
}

/// The columns stay empty until some entity names a parent. Both go by slot, and then by [`When`].
pub(crate) struct Families<S: Storage> {
    kin: RulePerEntity<S, [Kin; 2]>,
    depths: RulePerEntity<S, [u8; 2]>,
}

impl<S: Storage> Families<S> {
    pub const EMPTY: Self = Self { kin: Column::EMPTY, depths: Column::EMPTY };

    #[inline(always)]
    pub fn table(&self) -> FamilyTable<'_> {
        FamilyTable { kin: &self.kin, depths: &self.depths }
    }

    pub fn is_started(&self) -> bool {
        !self.kin.is_empty()
    }

    pub fn grow(&mut self, slots: usize) -> Result<(), Error> {
        self.depths.grow(slots)?;
        self.kin.grow(slots)
    }

    /// Leaves `slot` with no relatives in the next version.
    pub fn isolate(&mut self, slot: u32) {
        self.kin[slot as usize][When::Next as usize] = Kin::ZERO;
        self.depths[slot as usize][When::Next as usize] = 0;
    }

    /// Hangs `child` from `parent` in the next version. The parent must already have its place.
    pub fn attach(&mut self, child: u32, parent: u32) {
        let next = When::Next as usize;
        let first_child = &mut self.kin[parent as usize][next].first_child;
        let next_sibling = core::mem::replace(first_child, child + 1);
        self.kin[child as usize][next] = Kin { parent: parent + 1, first_child: 0, next_sibling };
        self.depths[child as usize][next] = self.depths[parent as usize][next] + 1;
    }

    pub fn commit(&mut self, slot: u32) {
        let (kin, depths) = (&mut self.kin[slot as usize], &mut self.depths[slot as usize]);
        (kin[0], depths[0]) = (kin[1], depths[1]);
    }
}

/// The families, to read.
#[derive(Clone, Copy)]
pub(crate) struct FamilyTable<'a> {
    kin: &'a [[Kin; 2]],
    depths: &'a [[u8; 2]],
}

impl FamilyTable<'_> {
    #[inline(always)]
    fn kin(self, slot: u32, when: When) -> Kin {
        self.kin.get(slot as usize).map_or(Kin::ZERO, |kin| kin[when as usize])
    }

    /// Its parent, if that is in the world.
    #[inline(always)]
    pub fn parent(self, slot: u32, when: When) -> Option<u32> {
        self.kin(slot, when).parent.checked_sub(1)
    }

    #[inline(always)]
    pub fn has_children(self, slot: u32, when: When) -> bool {
        self.kin(slot, when).first_child != 0
    }

    /// How far it is below its root.
    #[inline(always)]
    pub fn depth(self, slot: u32, when: When) -> usize {
        self.depths.get(slot as usize).map_or(0, |depths| depths[when as usize].into())
    }

    /// Its parent, that one's parent, and so on.
    pub fn ancestors(self, slot: u32, when: When) -> impl Iterator<Item = u32> {
        core::iter::successors(self.parent(slot, when), move |&it| self.parent(it, when))
    }

    #[inline]
    pub fn root(self, slot: u32, when: When) -> u32 {
        self.ancestors(slot, when).last().unwrap_or(slot)
    }

    /// Visits its descendants, parents first, and goes below those for which `visit` says so.
    #[inline]
    pub fn descend(self, slot: u32, when: When, visit: &mut impl FnMut(u32) -> bool) {
        let mut next = self.kin(slot, when).first_child;
        while let Some(child) = next.checked_sub(1) {
            let kin = self.kin(child, when);
            if visit(child) && kin.first_child != 0 {
                self.descend(child, when, visit);
            }
            next = kin.next_sibling;
        }
    }

    /// Visits `root` and all of its descendants.
    pub fn for_each_member(self, root: u32, when: When, mut visit: impl FnMut(u32)) {
        visit(root);
        self.descend(root, when, &mut |member| {
            visit(member);
            true
        });
    }
}

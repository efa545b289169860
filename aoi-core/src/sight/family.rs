//! Families: a child is seen with its parent, so only roots are tested by place and remembered.
//!
//! The descendants are added on the way out, to diffs and to answers. Only an observer that
//! [remembers all](Viewer::remembers_all) stores them too.

use super::{Gate, Viewer};
use crate::tables::Marks;

impl Viewer<'_> {
    /// The member for whose sake it always sees the family of `root`: itself, or else the first
    /// descendant that it would always see.
    pub fn deciding_member(&self, root: u32) -> Option<u32> {
        let families = self.sight.families;
        if families.root(self.slot, self.when) == root {
            return Some(self.slot);
        }
        let mut first = None;
        families.descend(root, self.when, &mut |member| {
            let is_always =
                || self.may_be_tied_to(member) && self.own_gate(member, false).is_always();
            first = first.or_else(|| is_always().then_some(member));
            first.is_none()
        });
        first
    }

    /// The root that it always sees because of `member`, if `deciding` is the member's own gate and
    /// no other link comes first.
    #[inline]
    pub fn root_seen_for(&self, member: u32, deciding: Gate) -> Option<u32> {
        if self.traits.rules.sensor || self.own_gate(member, false) != deciding {
            return None;
        }
        let root = self.sight.families.root(member, self.when);
        let decides = if root == member {
            deciding.is_always()
        } else {
            self.own_gate(root, false) == Gate::ByPlace
                && self.deciding_member(root) == Some(member)
        };
        decides.then_some(root)
    }

    /// Whether it sees children with their parents.
    #[inline(always)]
    pub fn sees_families(&self) -> bool {
        self.sight.has_families && self.archetype.observes && !self.traits.rules.sensor
    }

    /// Whether it sees `child` when it sees the parent.
    #[inline(always)]
    pub fn admits(&self, child: u32) -> bool {
        if self.is_picky() || self.sight.entities.has(child, Marks::UNUSUAL) {
            !self.own_gate(child, false).is_never()
        } else {
            child != self.slot
        }
    }

    /// The descendants that it sees with `parent`, which it sees or is. Its own are not among those
    /// of any other.
    #[inline]
    pub fn for_each_seen_with(&self, parent: u32, mut visit: impl FnMut(u32)) {
        self.sight.families.descend(parent, self.when, &mut |child| {
            self.admits(child).then(|| visit(child)).is_some()
        });
    }
}

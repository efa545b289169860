//! Families: a child is seen with its parent, so only roots are judged and remembered.
//!
//! The descendants are added on the way out, to diffs and to answers. Only an observer with limits
//! remembers them too, since each may be owed an update.

use super::{Gate, Sets, Sight, Viewer};
use crate::kernel::{Bits, EntryList, Lanes, Words};
use crate::tables::{Item, PLAIN_CHILD, Tie, When, kin, mark};

impl Sight<'_> {
    /// The relative in one of the [`kin`] columns, if those are there and of use.
    #[inline(always)]
    fn copied(&self, column: usize, entry: u32) -> Option<Option<u32>> {
        let relative = self.blocks.kin[column].get(entry as usize)?;
        (!self.blocks.has(mark::JUMPED, entry)).then(|| relative.checked_sub(1))
    }

    /// Its parent, if that is in the world.
    #[inline]
    pub fn parent(&self, entry: u32, when: When) -> Option<u32> {
        self.copied(kin::PARENT, entry).unwrap_or_else(|| self.linked_parent(entry, when))
    }

    /// [`parent`](Self::parent) by the links alone, which are right at any time.
    pub fn linked_parent(&self, entry: u32, when: When) -> Option<u32> {
        let slot = Some(self.blocks.slot(entry)).filter(|_| self.has_families)?;
        self.find(self.links.parent(slot, when)?, when)
    }

    /// Its children by the links alone.
    pub fn linked_children(&self, entry: u32, when: When) -> impl Iterator<Item = u32> {
        let parent = Some(self.record(entry)).filter(|it| self.has_families && it.exists(when));
        let slots =
            parent.into_iter().flat_map(move |it| self.links.slots(Tie::ParentOf, it.id, when));
        slots.map(|slot| self.entry(slot))
    }

    #[inline(always)]
    fn for_each_child(&self, entry: u32, when: When, mut visit: impl FnMut(u32)) {
        let Some(mut next) = self.copied(kin::FIRST_CHILD, entry) else {
            return self.linked_children(entry, when).for_each(visit);
        };
        while let Some(child) = next {
            visit(child);
            next = self.blocks.kin[kin::NEXT_SIBLING][child as usize].checked_sub(1);
        }
    }

    /// Its parent, that one's parent, and so on.
    pub fn ancestors(&self, entry: u32, when: When) -> impl Iterator<Item = u32> {
        core::iter::successors(self.parent(entry, when), move |&it| self.parent(it, when))
    }

    pub fn root(&self, entry: u32, when: When) -> u32 {
        self.ancestors(entry, when).last().unwrap_or(entry)
    }

    /// Visits its descendants, parents first, and goes below those for which `visit` says so.
    pub fn descend(&self, entry: u32, when: When, visit: &mut impl FnMut(u32) -> bool) {
        self.for_each_child(entry, when, |child| {
            if visit(child) && self.copied(kin::FIRST_CHILD, child) != Some(None) {
                self.descend(child, when, visit);
            }
        });
    }

    /// Visits those of the visible lanes that may have children.
    #[inline(always)]
    fn for_each_parent<L: Lanes>(&self, like: L, items: &[Item], visit: &mut impl FnMut(u32)) {
        let column = self.blocks.kin[kin::FIRST_CHILD];
        for item in items {
            let mut lanes = item.visible;
            if !column.is_empty() {
                let [parents] = like.filter(
                    item.block(),
                    lanes,
                    #[inline(always)]
                    |at| [like.word(0).less(like.load_words(column, at))],
                );
                lanes &= parents | self.blocks.marks[item.block()][mark::JUMPED];
            }
            Bits::of(item.block(), lanes).for_each(&mut *visit);
        }
    }
}

impl Viewer<'_> {
    /// The member for whose sake it always sees the family of `root`: itself, or else the first
    /// descendant that it would always see.
    pub fn deciding_member(&self, root: u32) -> Option<u32> {
        if self.sight.root(self.entry, self.when) == root {
            return Some(self.entry);
        }
        let mut first = None;
        self.sight.descend(root, self.when, &mut |member| {
            first = first.or_else(|| self.own_gate(member, false).is_always().then_some(member));
            first.is_none()
        });
        first
    }

    /// The root that it always sees because of `member`, if `deciding` is the member's own gate and
    /// no other link comes first.
    pub fn root_seen_for(&self, member: u32, deciding: Gate) -> Option<u32> {
        if self.traits.rules.sensor || self.own_gate(member, false) != deciding {
            return None;
        }
        let root = self.sight.root(member, self.when);
        let decides = if root == member {
            deciding.is_always()
        } else {
            self.own_gate(root, false) == Gate::ByPlace
                && self.deciding_member(root) == Some(member)
        };
        decides.then_some(root)
    }

    /// Whether it sees children with their parents.
    pub fn sees_families(&self) -> bool {
        let archetype = self.sight.archetypes.get(self.record.archetype(self.when));
        self.sight.has_families && archetype.observes && !self.traits.rules.sensor
    }

    /// Whether it does, and leaves them out of what it remembers.
    pub fn derives_children(&self) -> bool {
        self.sees_families() && !self.sight.archetypes.get(self.record.archetype(self.when)).limited
    }

    /// Whether it sees `child` when it sees the parent.
    #[inline(always)]
    pub fn admits(&self, child: u32) -> bool {
        let blocks = &self.sight.blocks;
        let is_plain =
            blocks.ties[child as usize] == PLAIN_CHILD && !blocks.has(mark::JUMPED, child);
        if is_plain && !self.is_picky() {
            child != self.entry
        } else {
            !self.own_gate(child, false).is_never()
        }
    }

    /// The descendants that it sees with `entry`, which it sees or is. Its own are not among those
    /// of any other.
    #[inline]
    pub fn for_each_seen_with(&self, entry: u32, visit: &mut impl FnMut(u32)) {
        self.sight.descend(entry, self.when, &mut |child| {
            self.admits(child).then(|| visit(child)).is_some()
        });
    }
}

impl Sets<'_> {
    /// The children that an observer saw, if it derives them.
    #[inline(always)]
    pub fn for_each_derived<L: Lanes>(&self, like: L, observer: u32, mut visit: impl FnMut(u32)) {
        let (sight, viewer) = (self.sight, Viewer::new(self.sight, observer, When::Last));
        if !viewer.derives_children() {
            return;
        }
        let mut below = |root: u32| viewer.for_each_seen_with(root, &mut visit);
        below(observer);
        self.for_each_other(observer, |root, _| below(root));
        match self.cache.row(observer) {
            Some((_, items)) => sight.for_each_parent(like, items, &mut below),
            None => self.for_each_plain(observer, &mut |items| {
                sight.for_each_parent(0.0, items, &mut below)
            }),
        }
    }
}

pub(super) fn add_descendants(
    sight: &Sight<'_>,
    observer: u32,
    when: When,
    list: &mut EntryList<'_>,
) {
    let viewer = Viewer::new(sight, observer, when);
    for index in 0..if viewer.derives_children() { list.len } else { 0 } {
        viewer.for_each_seen_with(list.room[index], &mut |child| list.push(child));
    }
}

/// Families are shallow, so it takes out one depth after another.
pub(super) fn sort_by_depth(sight: &Sight<'_>, mut entries: &mut [u32], when: When) {
    let mut depth = 0;
    while entries.len() > 1 {
        let mut done = 0;
        for index in 0..entries.len() {
            if sight.ancestors(entries[index], when).nth(depth).is_none() {
                entries.swap(index, done);
                done += 1;
            }
        }
        (entries, depth) = (&mut entries[done..], depth + 1);
    }
}

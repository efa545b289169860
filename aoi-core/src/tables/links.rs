//! Relations that hold whatever the distance, as an ordered set of triples.
//!
//! The set is a treap in a slice: all links from one key are neighbours, and no operation is
//! linear in the size of a group. Node `n` is in row `n - 1`, so that 0 is no node.

use super::archetypes::ArchetypeTable;
use super::chains::mix;
use super::entities::When;
use crate::error::Error;
use crate::storage::{Column, PerLink, Storage, Zero, next_capacity};

/// The most links that a heap world holds.
const MAX_LINKS: usize = 1 << 26;

/// What a link says, and so what its two numbers are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u8)]
pub(crate) enum Tie {
    /// An observer's slot, and an id that it hides.
    Hides,
    /// An observer's slot, and an id that it shows.
    Shows,
    /// An id, and the slot of an observer that shows it.
    ShownBy,
    /// An owner's id, and the slot of what it owns.
    Owns,
    /// A group, and the slot of a member that observes through the eyes of all.
    GroupBorrower,
    /// A group, and the slot of any other member that observes.
    GroupObserver,
    /// A group, and the slot of any other member.
    GroupOther,
    /// Zero, and the slot of a global entity.
    Global,
    /// A slot, and the id that it names as its parent.
    ChildOf,
    /// An id, and a slot that names it as its parent.
    ParentOf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Link {
    pub tie: Tie,
    pub from: u64,
    pub to: u64,
}

impl Link {
    pub fn new(tie: Tie, from: impl Into<u64>, to: impl Into<u64>) -> Self {
        Self { tie, from: from.into(), to: to.into() }
    }
}

/// The links that having `archetype` gives to `slot`.
pub(crate) fn links_of(
    archetypes: ArchetypeTable<'_>,
    archetype: u32,
    slot: u32,
) -> impl Iterator<Item = Link> + use<> {
    let traits = archetypes.traits(archetype);
    let membership = match (archetypes.get(archetype).observes, traits.rules.shares_sight()) {
        (true, true) => Tie::GroupBorrower,
        (true, false) => Tie::GroupObserver,
        (false, _) => Tie::GroupOther,
    };
    let origins = [
        (Tie::Owns, traits.owner),
        (membership, traits.group),
        (Tie::Global, traits.global.then_some(0)),
    ];
    origins.into_iter().filter_map(move |(tie, from)| Some(Link::new(tie, from?, slot)))
}

/// The links that stand for `id` in one of the lists of `slot`, or as its parent.
pub(crate) fn list_links(tie: Tie, slot: u32, id: u64) -> impl Iterator<Item = Link> {
    let reverse = match tie {
        Tie::Shows => Some(Link::new(Tie::ShownBy, id, slot)),
        Tie::ChildOf => Some(Link::new(Tie::ParentOf, id, slot)),
        _ => None,
    };
    [Link::new(tie, slot, id)].into_iter().chain(reverse)
}

#[derive(Clone, Copy)]
pub(crate) struct Node {
    link: Link,
    /// The lesser and the greater subtree. In a free node the first is the next free node.
    children: [u32; 2],
    /// By [`When`]. A node that is in neither version is freed.
    present: [bool; 2],
}

impl Zero for Node {
    const ZERO: Self = Self {
        link: Link { tie: Tie::Hides, from: 0, to: 0 },
        children: [0; 2],
        present: [false; 2],
    };
}

/// Where a subtree hangs: a node and a side, or the root for node 0.
type Hook = (u32, usize);

pub(crate) struct Links<S: Storage> {
    nodes: PerLink<S, Node>,
    root: u32,
    first_free: u32,
    used: u32,
    len: u32,
    /// The links of [`Tie::ChildOf`], in either version.
    pub children: u32,
}

impl<S: Storage> Links<S> {
    pub const EMPTY: Self =
        Self { nodes: Column::EMPTY, root: 0, first_free: 0, used: 0, len: 0, children: 0 };

    #[inline(always)]
    pub fn table(&self) -> LinkTable<'_> {
        LinkTable { nodes: &self.nodes, root: self.root, has_ties: self.len > 2 * self.children }
    }

    /// Makes sure that `extra` more links can be staged.
    pub fn reserve(&mut self, extra: usize) -> Result<(), Error> {
        let (needed, limit) =
            (self.len as usize + extra, PerLink::<S, Node>::FIXED_ROWS.unwrap_or(MAX_LINKS));
        if needed > limit {
            return Err(Error::Full { table: "links", limit });
        }
        if needed > self.nodes.len() {
            self.nodes.grow(next_capacity(self.nodes.len(), needed).min(limit))?;
        }
        Ok(())
    }

    /// Says whether `link` holds at the next tick. A new one needs reserved room.
    pub fn stage(&mut self, link: Link, present: bool) {
        match self.locate(link) {
            (hook, 0) if present => self.insert(link, hook),
            (_, 0) => {}
            (hook, node) => self.set(hook, node, [self.node(node).present[0], present]),
        }
    }

    /// Makes the staged state of `link` its last.
    pub fn commit(&mut self, link: Link) {
        if let (hook, node @ 1..) = self.locate(link) {
            self.set(hook, node, [self.node(node).present[1]; 2]);
        }
    }

    /// Checks the order of the tree, and that every node is in it or free.
    #[cfg(feature = "validate")]
    pub fn validate(&self) {
        let mut stack = alloc::vec![(self.root, None, None, u64::MAX)];
        let mut len = 0;
        while let Some((at, above, below, ceiling)) = stack.pop() {
            if at != 0 {
                let Node { link, children, present } = *self.node(at);
                assert!(above.is_none_or(|it| it < link) && below.is_none_or(|it| link < it));
                assert!(priority(at) <= ceiling && present == [true; 2]);
                stack.push((children[0], above, Some(link), priority(at)));
                stack.push((children[1], Some(link), below, priority(at)));
                len += 1;
            }
        }
        let next = |&node: &u32| Some(self.node(node).children[0]).filter(|&it| it != 0);
        let free = core::iter::successors(Some(self.first_free).filter(|&it| it != 0), next);
        assert_eq!((len, len + free.count()), (self.len as usize, self.used as usize));
    }

    fn node(&self, node: u32) -> &Node {
        &self.nodes[node as usize - 1]
    }

    fn hooked(&mut self, (node, side): Hook) -> &mut u32 {
        match node {
            0 => &mut self.root,
            _ => &mut self.nodes[node as usize - 1].children[side],
        }
    }

    /// The node of `link` and its hook. If there is none, where the next new node would hang.
    fn locate(&self, link: Link) -> (Hook, u32) {
        let newcomer = priority(if self.first_free == 0 { self.used + 1 } else { self.first_free });
        let (mut hook, mut opening, mut node) = ((0, 0), None, self.root);
        while node != 0 {
            if self.node(node).link == link {
                return (hook, node);
            }
            if priority(node) < newcomer {
                opening = opening.or(Some(hook));
            }
            hook = (node, usize::from(link > self.node(node).link));
            node = self.node(node).children[hook.1];
        }
        (opening.unwrap_or(hook), 0)
    }

    /// Hangs a new node at `hook`, and splits what hung there between its two sides.
    fn insert(&mut self, link: Link, hook: Hook) {
        let new = if self.first_free == 0 { self.used + 1 } else { self.first_free };
        if self.first_free == 0 {
            self.used += 1;
        } else {
            self.first_free = self.node(new).children[0];
        }
        self.nodes[new as usize - 1] = Node { link, children: [0; 2], present: [false, true] };
        self.len += 1;
        self.children += u32::from(link.tie == Tie::ChildOf);

        let mut node = core::mem::replace(self.hooked(hook), new);
        let mut ends = [(new, 0), (new, 1)];
        while node != 0 {
            let side = usize::from(self.node(node).link > link);
            *self.hooked(ends[side]) = node;
            ends[side] = (node, 1 - side);
            node = core::mem::take(self.hooked(ends[side]));
        }
    }

    /// Sets the versions that `node` is in. If none, merges its two sides in its place.
    fn set(&mut self, mut hook: Hook, node: u32, present: [bool; 2]) {
        self.nodes[node as usize - 1].present = present;
        if present != [false; 2] {
            return;
        }
        let mut sides = self.node(node).children;
        while sides[0] != 0 && sides[1] != 0 {
            let side = usize::from(priority(sides[1]) > priority(sides[0]));
            *self.hooked(hook) = sides[side];
            hook = (sides[side], 1 - side);
            sides[side] = *self.hooked(hook);
        }
        *self.hooked(hook) = sides[0] | sides[1];
        *self.hooked((node, 0)) = core::mem::replace(&mut self.first_free, node);
        self.len -= 1;
        self.children -= u32::from(self.node(node).link.tie == Tie::ChildOf);
    }
}

fn priority(node: u32) -> u64 {
    mix(node.into())
}

/// The links, to read.
#[derive(Clone, Copy)]
pub(crate) struct LinkTable<'a> {
    nodes: &'a [Node],
    root: u32,
    has_ties: bool,
}

impl<'a> LinkTable<'a> {
    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.root == 0
    }

    /// Whether there is any link other than of parents.
    #[inline(always)]
    pub fn has_ties(self) -> bool {
        self.has_ties
    }

    /// The least link from `start` on, with its tie and origin.
    fn seek(self, start: Link) -> Option<&'a Node> {
        let (mut least, mut at) = (None, self.root);
        while let Some(node) = self.nodes.get((at as usize).wrapping_sub(1)) {
            least = if node.link >= start { Some(node) } else { least };
            at = node.children[usize::from(node.link < start)];
        }
        least.filter(|node| (node.link.tie, node.link.from) == (start.tie, start.from))
    }

    /// Whether `link` is in either version.
    pub fn knows(self, link: Link) -> bool {
        self.seek(link).is_some_and(|node| node.link == link)
    }

    pub fn contains(self, link: Link, when: When) -> bool {
        self.seek(link).is_some_and(|node| node.link == link && node.present[when as usize])
    }

    /// The end of the first link past `previous`, in either version.
    pub fn after(self, tie: Tie, from: u64, previous: Option<u64>) -> Option<u64> {
        self.node_after(tie, from, previous).map(|node| node.link.to)
    }

    fn node_after(self, tie: Tie, from: u64, previous: Option<u64>) -> Option<&'a Node> {
        let to = previous.map_or(Some(0), |to| to.checked_add(1))?;
        self.seek(Link { tie, from, to })
    }

    /// The ends of all links with this tie and origin, ascending.
    pub fn ends(self, tie: Tie, from: u64, when: When) -> impl Iterator<Item = u64> + 'a {
        let next = move |node: &&Node| self.node_after(tie, from, Some(node.link.to));
        core::iter::successors(self.node_after(tie, from, None), next)
            .filter(move |node| node.present[when as usize])
            .map(|node| node.link.to)
    }

    /// [`ends`](Self::ends), for the ties that end in a slot.
    pub fn slots(self, tie: Tie, from: u64, when: When) -> impl Iterator<Item = u32> + 'a {
        self.ends(tie, from, when).map(|slot| slot as u32)
    }

    /// The id that `slot` names as its parent.
    pub fn parent(self, slot: u32, when: When) -> Option<u64> {
        self.ends(Tie::ChildOf, slot.into(), when).next()
    }

    pub fn observers(self, group: u64, when: When) -> impl Iterator<Item = u32> + 'a {
        self.slots(Tie::GroupBorrower, group, when).chain(self.slots(
            Tie::GroupObserver,
            group,
            when,
        ))
    }

    pub fn members(self, group: u64, when: When) -> impl Iterator<Item = u32> + 'a {
        self.observers(group, when).chain(self.slots(Tie::GroupOther, group, when))
    }
}

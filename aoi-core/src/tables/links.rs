//! Relations that hold whatever the distance, as an ordered set of triples.
//!
//! Links are hashed by their tie and origin into buckets, and each bucket is a treap. So most trees
//! are tiny, all links from one origin are neighbours, and no operation is linear in the size of a
//! group. Node `n` is in row `n - 1`, so that 0 is no node.

use bytemuck::Zeroable;

use super::archetypes::ArchetypeTable;
use super::chains::{bucket, mix};
use super::entities::When;
use crate::error::Error;
use crate::storage::{Column, PerLink, Storage, Zero, next_capacity};

/// The most links that a heap world holds.
const MAX_LINKS: usize = 1 << 26;

/// What a link says, and so what its two numbers are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Zeroable)]
#[repr(u8)]
pub(crate) enum Tie {
    /// An observer's slot, and an id that it hides.
    Hides,
    /// An observer's slot, and an id that it shows.
    Shows,
    /// An id, and the slot of an observer that shows it.
    ShownBy,
    /// An owner's id, and the slot of an entity with a view that it owns.
    OwnsEye,
    /// An owner's id, and the slot of anything else that it owns.
    OwnsOther,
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

const TIES: usize = Tie::ParentOf as usize + 1;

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
        (
            if archetypes.get(archetype).has_view { Tie::OwnsEye } else { Tie::OwnsOther },
            traits.owner,
        ),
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

#[derive(Clone, Copy, Zeroable)]
pub(crate) struct Node {
    // The fields of its link, which pack more tightly apart.
    from: u64,
    to: u64,
    tie: Tie,
    /// By [`When`]. A node that is in neither version is freed.
    present: [bool; 2],
    /// The lesser and the greater subtree.
    children: [u32; 2],
    /// The next node of its tree in order, or the next free node.
    next: u32,
}

impl Node {
    #[inline(always)]
    fn link(&self) -> Link {
        Link { tie: self.tie, from: self.from, to: self.to }
    }
}

/// Where a subtree hangs.
#[derive(Clone, Copy)]
enum Hook {
    Bucket(usize),
    /// A node, and a side of it.
    Child(u32, usize),
}

pub(crate) struct Links<S: Storage> {
    nodes: PerLink<S, Node>,
    roots: PerLink<S, u32>,
    first_free: u32,
    used: u32,
    len: u32,
    /// By tie: the links in either version.
    counts: [u32; TIES],
}

impl<S: Storage> Links<S> {
    pub const EMPTY: Self = Self {
        nodes: Column::EMPTY,
        roots: Column::EMPTY,
        first_free: 0,
        used: 0,
        len: 0,
        counts: [0; TIES],
    };

    #[inline(always)]
    pub fn table(&self) -> LinkTable<'_> {
        LinkTable { nodes: &self.nodes, roots: &self.roots, counts: &self.counts, len: self.len }
    }

    /// Makes sure that `extra` more links can be staged.
    pub fn reserve(&mut self, extra: usize) -> Result<(), Error> {
        let (needed, limit) =
            (self.len as usize + extra, PerLink::<S, Node>::FIXED_ROWS.unwrap_or(MAX_LINKS));
        if needed > limit {
            return Err(Error::Full { table: "links", limit });
        }
        if needed > self.roots.len() {
            let capacity = next_capacity(self.roots.len(), needed + needed / 2).min(limit);
            self.nodes.grow(capacity)?;
            self.roots.grow(capacity)?;
            self.roots.fill(0);
            for node in 1..=self.used {
                if self.node(node).present != [false; 2] {
                    self.hang(node);
                }
            }
        }
        Ok(())
    }

    /// Says whether `link` holds at the next tick. A new one needs reserved room.
    pub fn stage(&mut self, link: Link, present: bool) {
        match self.locate(link) {
            (_, 0) if present => self.insert(link),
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
        let mut stack: alloc::vec::Vec<_> =
            self.roots.iter().map(|&root| (root, 0, 0, u64::MAX)).collect();
        let mut len = 0;
        while let Some((at, lesser, greater, ceiling)) = stack.pop() {
            if at == 0 {
                assert!(lesser == 0 || self.node(lesser).next == greater);
                continue;
            }
            let (node, link_of) = (self.node(at), |it| self.node(it).link());
            assert!(lesser == 0 || link_of(lesser) < node.link());
            assert!(greater == 0 || node.link() < link_of(greater));
            assert!(priority(at) <= ceiling && node.present == [true; 2]);
            stack.push((node.children[0], lesser, at, priority(at)));
            stack.push((node.children[1], at, greater, priority(at)));
            len += 1;
        }
        let next = |&node: &u32| Some(self.node(node).next).filter(|&it| it != 0);
        let free = core::iter::successors(Some(self.first_free).filter(|&it| it != 0), next);
        assert_eq!((len, len + free.count()), (self.len as usize, self.used as usize));
    }

    fn node(&self, node: u32) -> &Node {
        &self.nodes[node as usize - 1]
    }

    fn hooked(&mut self, hook: Hook) -> &mut u32 {
        match hook {
            Hook::Bucket(bucket) => &mut self.roots[bucket],
            Hook::Child(node, side) => &mut self.nodes[node as usize - 1].children[side],
        }
    }

    /// Walks down toward `link`, and returns the first node that `stops` with its hook.
    fn descend(&self, link: Link, stops: impl Fn(u32) -> bool) -> (Hook, u32) {
        let bucket = self.table().bucket(link);
        let mut found = (Hook::Bucket(bucket), self.roots.get(bucket).copied().unwrap_or(0));
        while found.1 != 0 && !stops(found.1) {
            let side = usize::from(link > self.node(found.1).link());
            found = (Hook::Child(found.1, side), self.node(found.1).children[side]);
        }
        found
    }

    /// The node of `link`, or zero, and its hook.
    fn locate(&self, link: Link) -> (Hook, u32) {
        self.descend(link, |node| self.node(node).link() == link)
    }

    fn insert(&mut self, Link { tie, from, to }: Link) {
        let new = if self.first_free == 0 { self.used + 1 } else { self.first_free };
        if self.first_free == 0 {
            self.used += 1;
        } else {
            self.first_free = self.node(new).next;
        }
        self.nodes[new as usize - 1] = Node { tie, from, to, present: [false, true], ..Node::ZERO };
        self.len += 1;
        self.counts[tie as usize] += 1;
        self.hang(new);
    }

    /// Puts a node into its tree, and splits what hung in its place between its two sides.
    fn hang(&mut self, new: u32) {
        let link = self.node(new).link();
        let [before, after] = self.table().neighbours(link);
        self.set_next(before, new);
        self.set_next(new, after);
        self.nodes[new as usize - 1].children = [0; 2];

        let (hook, mut node) = self.descend(link, |node| priority(node) < priority(new));
        *self.hooked(hook) = new;
        let mut ends = [Hook::Child(new, 0), Hook::Child(new, 1)];
        while node != 0 {
            let side = usize::from(self.node(node).link() > link);
            *self.hooked(ends[side]) = node;
            ends[side] = Hook::Child(node, 1 - side);
            node = core::mem::take(self.hooked(ends[side]));
        }
    }

    fn set_next(&mut self, node: u32, next: u32) {
        if node != 0 {
            self.nodes[node as usize - 1].next = next;
        }
    }

    /// Sets the versions that `node` is in. If none, merges its two sides in its place.
    fn set(&mut self, mut hook: Hook, node: u32, present: [bool; 2]) {
        self.nodes[node as usize - 1].present = present;
        if present != [false; 2] {
            return;
        }
        let removed = *self.node(node);
        self.set_next(self.table().neighbours(removed.link())[0], removed.next);
        let mut sides = removed.children;
        while sides[0] != 0 && sides[1] != 0 {
            let side = usize::from(priority(sides[1]) > priority(sides[0]));
            *self.hooked(hook) = sides[side];
            hook = Hook::Child(sides[side], 1 - side);
            sides[side] = *self.hooked(hook);
        }
        *self.hooked(hook) = sides[0] | sides[1];
        self.nodes[node as usize - 1].next = core::mem::replace(&mut self.first_free, node);
        self.len -= 1;
        self.counts[removed.tie as usize] -= 1;
    }
}

fn priority(node: u32) -> u64 {
    mix(node.into())
}

/// The links, to read.
#[derive(Clone, Copy)]
pub(crate) struct LinkTable<'a> {
    nodes: &'a [Node],
    roots: &'a [u32],
    counts: &'a [u32; TIES],
    len: u32,
}

impl<'a> LinkTable<'a> {
    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    /// Whether there is any link with this tie, in either version.
    #[inline(always)]
    pub fn has(self, tie: Tie) -> bool {
        self.counts[tie as usize] > 0
    }

    #[inline(always)]
    pub fn has_only(self, tie: Tie) -> bool {
        self.counts[tie as usize] == self.len
    }

    #[inline(always)]
    fn bucket(self, Link { tie, from, .. }: Link) -> usize {
        bucket(from ^ (tie as u64) << 59, self.roots.len())
    }

    #[inline(always)]
    fn get(self, node: u32) -> Option<&'a Node> {
        self.nodes.get((node as usize).wrapping_sub(1))
    }

    /// In the tree of `link`: the greatest node below it, and the least from it on.
    #[inline]
    fn neighbours(self, link: Link) -> [u32; 2] {
        let (mut found, mut at) = ([0; 2], self.roots[self.bucket(link)]);
        while let Some(node) = self.get(at) {
            let is_below = node.link() < link;
            found[usize::from(!is_below)] = at;
            at = node.children[usize::from(is_below)];
        }
        found
    }

    /// The nodes from `start` on that have its tie and origin.
    #[inline(always)]
    fn run(self, start: Link) -> impl Iterator<Item = &'a Node> {
        let mut at = if self.has(start.tie) { self.neighbours(start)[1] } else { 0 };
        core::iter::from_fn(move || {
            let node = self.get(at).filter(|it| (it.tie, it.from) == (start.tie, start.from))?;
            at = node.next;
            Some(node)
        })
    }

    /// Whether `link` is in either version.
    pub fn knows(self, link: Link) -> bool {
        self.run(link).next().is_some_and(|node| node.to == link.to)
    }

    pub fn contains(self, link: Link, when: When) -> bool {
        self.run(link).next().is_some_and(|node| node.to == link.to && node.present[when as usize])
    }

    /// The end of the first link past `previous`, in either version.
    #[inline]
    pub fn after(self, tie: Tie, from: u64, previous: Option<u64>) -> Option<u64> {
        let to = previous.map_or(Some(0), |to| to.checked_add(1))?;
        self.run(Link { tie, from, to }).next().map(|node| node.to)
    }

    /// The ends of all links with this tie and origin, ascending.
    #[inline(always)]
    pub fn ends(self, tie: Tie, from: u64, when: When) -> impl Iterator<Item = u64> + 'a {
        let nodes = self.run(Link { tie, from, to: 0 });
        nodes.filter(move |node| node.present[when as usize]).map(|node| node.to)
    }

    /// [`ends`](Self::ends), for the ties that end in a slot.
    #[inline(always)]
    pub fn slots(self, tie: Tie, from: u64, when: When) -> impl Iterator<Item = u32> + 'a {
        self.ends(tie, from, when).map(|slot| slot as u32)
    }

    /// The id that `slot` names as its parent.
    pub fn parent(self, slot: u32, when: When) -> Option<u64> {
        self.ends(Tie::ChildOf, slot.into(), when).next()
    }

    #[inline(always)]
    pub fn owned(self, owner: u64, when: When) -> impl Iterator<Item = u32> + 'a {
        self.slots(Tie::OwnsEye, owner, when).chain(self.slots(Tie::OwnsOther, owner, when))
    }

    #[inline(always)]
    pub fn observers(self, group: u64, when: When) -> impl Iterator<Item = u32> + 'a {
        self.slots(Tie::GroupBorrower, group, when).chain(self.slots(
            Tie::GroupObserver,
            group,
            when,
        ))
    }

    #[inline(always)]
    pub fn members(self, group: u64, when: When) -> impl Iterator<Item = u32> + 'a {
        self.observers(group, when).chain(self.slots(Tie::GroupOther, group, when))
    }
}

//! What a tick hands out.

use core::fmt;

use crate::entity::Seen;
use crate::sight::Sight;
use crate::tables::When;

/// How one observer's visible set changed at a tick. Apply the changes of parent first, then the
/// leaves, and then the enters.
///
/// A parent enters before its child, and leaves after it: each list goes by depth in the family.
/// Otherwise the order is repeatable, but is no promise between releases.
pub struct Diff<'a> {
    pub(crate) sight: &'a Sight<'a>,
    pub(crate) observer: u32,
    pub(crate) leave: &'a [u32],
    pub(crate) enter: &'a [u32],
    pub(crate) reparented: &'a [u32],
}

impl Diff<'_> {
    /// Whose diff this is.
    #[inline]
    pub fn observer(&self) -> u64 {
        self.sight.id(self.observer)
    }

    /// The ids that it no longer sees.
    #[inline]
    pub fn leave(&self) -> impl ExactSizeIterator<Item = u64> + '_ {
        self.sight.entities.all_seen(self.leave, When::Last).map(|seen| seen.id)
    }

    /// Those of [`leave`](Self::leave) that were removed from the world, in its order.
    #[inline]
    pub fn gone(&self) -> impl Iterator<Item = u64> + '_ {
        self.leaves().filter(|leave| leave.gone).map(|leave| leave.id)
    }

    /// [`leave`](Self::leave), each with its depth in its family and whether it is [`gone`](Self::gone).
    #[inline]
    pub fn leaves(&self) -> impl ExactSizeIterator<Item = Leave> + '_ {
        let Sight { entities, families, .. } = *self.sight;
        self.leave.iter().map(move |&slot| Leave {
            id: entities.id(slot),
            gone: entities.position(slot, When::Next).x.is_nan(),
            depth: families.depth(slot, When::Last),
        })
    }

    /// The entities that it now sees and did not before.
    #[inline]
    pub fn enter(&self) -> impl ExactSizeIterator<Item = Seen> + '_ {
        self.sight.entities.all_seen(self.enter, When::Next)
    }

    /// [`enter`](Self::enter), each with its depth in its family.
    #[inline]
    pub fn enters(&self) -> impl ExactSizeIterator<Item = Enter> + '_ {
        let depths = self.enter.iter().map(|&slot| self.sight.families.depth(slot, When::Next));
        self.enter().zip(depths).map(|(entity, depth)| Enter { entity, depth })
    }

    /// The entities that stay visible, and whose parent changed, was removed, or was removed and added
    /// again. A client that despawns whole trees detaches these before it applies the leaves.
    ///
    /// A diff can have these alone. A sensor gets none, as families do not apply to it.
    pub fn parents(&self) -> impl ExactSizeIterator<Item = ParentChange> + '_ {
        self.reparented.iter().map(|&slot| {
            let parent = self.sight.families.parent(slot, When::Next);
            ParentChange { id: self.sight.id(slot), parent: parent.map(|it| self.sight.id(it)) }
        })
    }
}

impl fmt::Debug for Diff<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: leave ", self.observer())?;
        f.debug_list().entries(self.leave()).finish()?;
        f.write_str(", enter ")?;
        f.debug_list().entries(self.enter().map(|seen| seen.id)).finish()?;
        if !self.reparented.is_empty() {
            f.write_str(", parents ")?;
            f.debug_map().entries(self.parents().map(|it| (it.id, it.parent))).finish()?;
        }
        Ok(())
    }
}

/// An entity that left an observer's view.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Leave {
    /// The caller's id for it.
    pub id: u64,
    /// Whether it was removed from the world, rather than only lost from sight.
    pub gone: bool,
    /// How far below the root of its family it was before this tick.
    pub depth: usize,
}

/// An entity that entered an observer's view.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Enter {
    /// What a client needs to spawn it.
    pub entity: Seen,
    /// How far below the root of its family it is.
    pub depth: usize,
}

/// An entity that an observer goes on seeing, under another parent or under none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ParentChange {
    /// The caller's id for it.
    pub id: u64,
    /// Its parent, if that is in the world. The observer then sees the parent, or is the parent.
    pub parent: Option<u64>,
}

/// What one tick did.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(default))]
#[non_exhaustive]
pub struct TickStats {
    /// The number of this tick; the first is 1.
    pub tick: u64,
    /// The entities in the world.
    pub entities: usize,
    /// Those that were added, removed or changed.
    pub changed: usize,
    /// The observers that got a diff.
    pub diffs: usize,
    /// The enters in all diffs.
    pub enters: u64,
    /// The leaves in all diffs.
    pub leaves: u64,
    /// The pairs that the world remembers: those in a band, and whole sets where rules need them.
    pub stored_pairs: usize,
    /// The leaves that came early because pair memory ran out.
    pub early_leaves: u64,
    /// The enters that were put off because pair memory ran out.
    pub deferred_enters: u64,
}

/// An entity that [asked for it](crate::Entity::with_watch_events) gained its first watcher or
/// lost its last.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct WatchEvent {
    /// The entity.
    pub id: u64,
    /// Whether anyone sees it now.
    pub watched: bool,
}

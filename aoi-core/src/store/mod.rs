//! All that is remembered of who saw whom.
//!
//! An observer's visible set has up to three parts:
//!
//! - Its **row** in a sector has the state of each of the sector's candidates.
//! - Its **list** has the states of the other targets, such as one that lingers far away. If it has no
//!   row, the list has all that cannot be derived: the pairs that the band holds, or else its whole set.
//! - The rest is **derived** when asked for: the targets that it always sees, the children of those
//!   that it sees, and, if it has no row, the targets inside its view.
//!
//! `max_pairs` counts the pairs that the lists would hold if there were no rows. So whether an eye has
//! a seat never changes an event.

mod around;
mod sets;

pub(crate) use around::{Found, search_eyes};
pub(crate) use sets::Sets;

use crate::error::Error;
use crate::geometry::{Bounds, larger, smaller};
use crate::sectors::{Role, SeatFlags, Sectors};
use crate::sight::{Sight, Viewer};
use crate::storage::{Column, PerEntity, RulePerEntity, Storage, Zero};
use crate::tables::{PairState, Pairs, SlotList, When};

bitflags::bitflags! {
    /// What the store notes about each eye.
    #[derive(Clone, Copy, Debug)]
    pub(crate) struct Status: u8 {
        /// It observes, and has no seat for that.
        const LOOSE_OBSERVER = 1;
        /// A team looks through it, and it has no seat for that.
        const LOOSE_LENDER = 1 << 1;
        const LOOSE = Self::LOOSE_OBSERVER.bits() | Self::LOOSE_LENDER.bits();
        /// The running tick must refresh it, if it is a loose observer.
        const DIRTY = 1 << 2;
        /// The running tick may change whom it always sees.
        const RELINKED = 1 << 3;
        /// The next tick must refresh it even if nothing changes.
        const PENDING = 1 << 4;
        /// It was owed an update that no pair could remember, so all that it sees is due.
        const CATCHING_UP = 1 << 5;
    }
}

impl Status {
    pub fn loose_as(role: Role) -> Self {
        [Self::LOOSE_OBSERVER, Self::LOOSE_LENDER][role as usize]
    }
}

/// How far back a reader of updates must look. Ticks are given by their low bits.
#[derive(Clone, Copy, bytemuck::Zeroable)]
pub(crate) struct Recency {
    /// The latest tick that refreshed every observer, and so dated no sector.
    pub busy_at: u32,
    /// The latest tick that changed a global entity or its family.
    pub global_changed_at: u32,
    /// The longest period that any tier has had.
    pub longest_period: u16,
    /// Some observer is due all that it sees.
    pub is_catching_up: bool,
}

pub(crate) struct PairStore<S: Storage> {
    pub lists: Pairs<S>,
    pub sectors: Sectors<S>,
    /// By slot: the bits of its [`Status`].
    status: PerEntity<S, u8>,
    /// The eyes that are loose in some role.
    pub loose: u32,
    /// The observers that are [pending](Status::PENDING).
    pub pending: SlotList<S>,
    /// By slot: zero unless it lingers in some observer's list. Otherwise the exponent of an `f32` that is
    /// more than the distance by which it is outside any such observer's view.
    pub lingers_within: RulePerEntity<S, u8>,
    pub recency: Recency,
    /// While the pairs stay below this, the caller was promised that ticks do not allocate.
    reserved_below: u32,
}

impl<S: Storage> PairStore<S> {
    pub const EMPTY: Self = Self {
        lists: Pairs::EMPTY,
        sectors: Sectors::EMPTY,
        status: Column::EMPTY,
        loose: 0,
        pending: SlotList::EMPTY,
        lingers_within: Column::EMPTY,
        recency: Recency::ZERO,
        reserved_below: 0,
    };

    /// The pairs that count toward `max_pairs`.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.lists.len() + if S::HAS_SPARE { self.sectors.totals.pairs } else { 0 }
    }

    pub fn grow(&mut self, slots: usize) -> Result<(), Error> {
        self.reserved_below = 0;
        self.status.grow(slots)?;
        self.pending.grow(slots)?;
        self.lists.grow_slots(slots)?;
        self.sectors.grow_homes(Role::Observer, slots)
    }

    pub fn grow_rule_columns(&mut self, slots: usize) -> Result<(), Error> {
        self.lingers_within.grow(slots)?;
        self.sectors.grow_homes(Role::Lender, slots)
    }

    #[cfg(feature = "alloc")]
    pub fn reserve(&mut self, slots: usize, pairs: usize, list_words: usize) -> Result<(), Error> {
        use crate::tuning::{SECTOR_WORDS_PER_SLOT, SLOTS_PER_RESERVED_SECTOR};
        self.lists.reserve(list_words)?;
        self.sectors
            .reserve(slots / SLOTS_PER_RESERVED_SECTOR + 16, slots * SECTOR_WORDS_PER_SLOT)?;
        self.reserved_below = pairs as u32 + 1;
        Ok(())
    }

    /// Whether a tick must not allocate.
    #[inline]
    pub fn is_reserved(&self) -> bool {
        self.len() < self.reserved_below as usize
    }

    #[inline(always)]
    pub fn status(&self, slot: u32) -> Status {
        Status::from_bits_retain(self.status[slot as usize])
    }

    #[inline(always)]
    pub fn set_status(&mut self, slot: u32, status: Status, value: bool) {
        let (before, mut after) = (self.status(slot), self.status(slot));
        after.set(status, value);
        self.status[slot as usize] = after.bits();
        self.loose = self.loose + u32::from(after.intersects(Status::LOOSE))
            - u32::from(before.intersects(Status::LOOSE));
    }

    /// See [`Sets::derives_view`].
    #[inline(always)]
    pub fn derives_view(&self, sight: &Sight<'_>, observer: u32) -> bool {
        sight.archetype(observer, When::Last).observes
            && !(S::HAS_SPARE && self.sectors.table().home(Role::Observer, observer).is_some())
            && !(S::HAS_RULES && sight.remembers_whole_set(observer, When::Last))
    }

    /// Has the running tick refresh an observer, wherever it is.
    #[inline]
    pub fn mark_dirty(&mut self, observer: u32, mut flags: SeatFlags) {
        if flags.contains(SeatFlags::RELINKED) {
            flags |= SeatFlags::ALONE;
            self.set_status(observer, Status::RELINKED, true);
        }
        if self.status(observer).contains(Status::LOOSE_OBSERVER) {
            self.set_status(observer, Status::DIRTY, true);
        } else if S::HAS_SPARE
            && let Some(home) = self.sectors.table().home(Role::Observer, observer)
        {
            self.sectors.flag_seat(home, flags);
        }
    }

    /// Has the next tick refresh an observer.
    #[inline]
    pub fn mark_pending(&mut self, observer: u32) {
        if !self.status(observer).contains(Status::PENDING) {
            self.set_status(observer, Status::PENDING, true);
            self.pending.push(observer);
        }
    }

    /// Tells the search for watchers about the targets that linger in an observer's new list.
    #[inline]
    pub fn note_lingering(&mut self, viewer: &Viewer<'_>) {
        let (eye, reach) = (viewer.eye(), viewer.archetype.reach);
        for (target, state) in self.lists.table().list(viewer.slot).noted() {
            if state.contains(PairState::LINGERING) {
                let distance =
                    eye.position.axis_distance(eye.sight.entities.position(target, eye.when));
                let outside = larger(
                    distance - smaller(reach.x, reach.y),
                    Bounds::rounding(reach.x + reach.y),
                );
                let noted = &mut self.lingers_within[target as usize];
                *noted = ((outside.to_bits() >> 23) as u8 + 2).max(*noted);
            }
        }
    }
}

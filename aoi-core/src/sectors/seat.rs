//! An eye's place in a sector.

use crate::geometry::{HEADROOM, Point};
use crate::space::Probe;
use crate::storage::Zero;

/// An entity has at most one seat in each role.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// It has a visible set. The seat is in its team's sector if it borrows eyes.
    Observer,
    /// A team looks through it. Its two rows have the lanes in its view, and those in its band.
    Lender,
}

/// Where a seat is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Home {
    pub sector: u32,
    pub seat: u32,
}

/// An optional [`Home`] whose `None` is all zero.
#[derive(Clone, Copy)]
pub(super) struct StoredHome([u32; 2]);

impl Zero for StoredHome {
    const ZERO: Self = Self([0; 2]);
}

impl StoredHome {
    #[inline(always)]
    pub fn new(home: Option<Home>) -> Self {
        home.map_or(Self::ZERO, |it| Self([it.sector + 1, it.seat]))
    }

    #[inline(always)]
    pub fn get(self) -> Option<Home> {
        Some(Home { sector: self.0[0].checked_sub(1)?, seat: self.0[1] })
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(crate) struct SeatFlags: u32 {
        /// The running tick must refresh it.
        const DIRTY = 1;
        /// Its eye has gone elsewhere. The seat stays until the end of the tick.
        const VACATED = 1 << 1;
        /// It is new, and its row is empty.
        const ARRIVED = 1 << 2;
        /// The running tick may change whom it always sees.
        const RELINKED = 1 << 3;
        const LENDER = 1 << 4;
        /// Its observer has rules that can overrule place for any target, or that rank or delay.
        const RULED = 1 << 5;
        /// Some of its pairs are in its list, and not in its row.
        const HAS_LIST = 1 << 6;
        /// Its whole set counts as pairs, and not only the part in the band.
        const WHOLE = 1 << 7;
        /// Every change of a target in view matters to it, as it has a cap or a budget.
        const RANKS = 1 << 8;
        /// Its updates are not simply the changes of this tick among its row.
        const SCHEDULED = 1 << 9;
        /// The running tick has refreshed it ahead of its sector's other seats.
        const REFRESHED = 1 << 10;
    }
}

/// It is stored as eight words, since sectors keep all they have in one column of words.
#[derive(Clone, Copy)]
pub(crate) struct Seat {
    pub slot: u32,
    pub flags: SeatFlags,
    /// The eye's own lane, which it must not see. Past every lane in a team's sector.
    pub own_lane: u32,
    pub archetype: u32,
    /// The pairs that its rows stand for, which count toward `max_pairs`.
    pub pairs: u32,
    /// Where the eye was when it was last refreshed.
    pub position: Point,
    /// No point that is farther than this along an axis matters to it.
    pub range: f32,
}

pub(super) type StoredSeat = [u32; 8];

impl Seat {
    #[inline(always)]
    pub(super) fn load(
        &[slot, flags, own_lane, archetype, pairs, x, y, range]: &StoredSeat,
    ) -> Self {
        let [x, y, range] = [x, y, range].map(f32::from_bits);
        let flags = SeatFlags::from_bits_retain(flags);
        Self { slot, flags, own_lane, archetype, pairs, position: Point::new(x, y), range }
    }

    #[inline(always)]
    pub(super) fn store(self) -> StoredSeat {
        let Self { slot, flags, own_lane, archetype, pairs, position, range } = self;
        let [x, y, range] = [position.x, position.y, range].map(f32::to_bits);
        [slot, flags.bits(), own_lane, archetype, pairs, x, y, range]
    }

    #[inline(always)]
    pub fn role(&self) -> Role {
        if self.flags.contains(SeatFlags::LENDER) { Role::Lender } else { Role::Observer }
    }

    /// False only if `probe` cannot matter to it.
    #[inline(always)]
    pub fn has_in_range(&self, probe: &Probe) -> bool {
        let range = self.range + HEADROOM * probe.extent;
        ((probe.position.x - self.position.x).abs() <= range)
            & ((probe.position.y - self.position.y).abs() <= range)
    }

    /// Whether it is to be refreshed. In a busy tick every seat is, unless it is vacated.
    #[inline(always)]
    pub fn is_dirty(&self, is_busy: bool) -> bool {
        (is_busy | self.flags.intersects(SeatFlags::DIRTY | SeatFlags::REFRESHED))
            & !self.flags.contains(SeatFlags::VACATED)
    }
}

//! An eye's place in a sector.

use bytemuck::{Pod, Zeroable};

use crate::geometry::{HEADROOM, Point};
use crate::space::Probe;

/// An entity has at most one seat in each role.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// It has a visible set. The seat is in its team's sector if it borrows eyes.
    Observer,
    /// A team looks through it. Its two planes have the lanes in its view, and those in its band.
    Lender,
}

/// Where a seat is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Home {
    pub sector: u32,
    pub seat: u32,
}

/// An optional [`Home`] whose `None` is all zero.
#[derive(Clone, Copy, Zeroable)]
pub(super) struct StoredHome([u32; 2]);

impl StoredHome {
    #[inline(always)]
    pub fn new(home: Option<Home>) -> Self {
        Self(home.map_or([0; 2], |it| [it.sector + 1, it.seat]))
    }

    #[inline(always)]
    pub fn get(self) -> Option<Home> {
        Some(Home { sector: self.0[0].checked_sub(1)?, seat: self.0[1] })
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
    #[repr(transparent)]
    pub(crate) struct SeatFlags: u16 {
        /// The running tick must refresh it. Once that is done: the next must, even if nothing changes.
        const DIRTY = 1;
        /// The running tick must refresh it alone. For a lender: it must tell the lender's teams.
        const ALONE = 1 << 1;
        /// Its eye has gone elsewhere. The seat stays until the end of the tick.
        const VACATED = 1 << 2;
        /// It is new, and its row is empty.
        const ARRIVED = 1 << 3;
        /// The running tick may change whom it always sees.
        const RELINKED = 1 << 4;
        /// Some of its pairs are in its list, and not in its row.
        const HAS_LIST = 1 << 5;
        /// Some of its pairs have a state.
        const NOTED = 1 << 6;
        const LENDER = 1 << 7;
        /// Its whole set counts as pairs, and not only the part in the band.
        const WHOLE = 1 << 8;
        /// Its observer has rules that can overrule place for any target.
        const PICKY = 1 << 9;
        /// It lingers, dwells or has a budget.
        const TIMED = 1 << 10;
        /// It has `max_enters` or `max_visible`.
        const CAPPED = 1 << 11;
        /// It has a budget, so it is due only what its pairs' states say.
        const BUDGETED = 1 << 12;
        /// It has `detects_within`.
        const DETECTS = 1 << 13;
        /// Every change of a target in view matters to a seat that has either of these.
        const RANKS = Self::CAPPED.bits() | Self::BUDGETED.bits();
        /// The flags that follow from its eye's role and rules.
        const KIND = Self::LENDER.bits() | Self::WHOLE.bits() | Self::PICKY.bits() | Self::TIMED.bits()
            | Self::RANKS.bits() | Self::DETECTS.bits();
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Seat {
    pub slot: u32,
    pub flags: SeatFlags,
    /// In 65,536ths of `range`: a bare point that moves within this much along each axis makes no difference.
    pub core: u16,
    /// The eye's own lane, which it must not see. [`NO_LANE`](Self::NO_LANE) until its first refresh
    /// finds that, and always for a lender and in a team's sector.
    pub own_lane: u32,
    pub archetype: u32,
    /// The pairs that its row stands for, which count toward `max_pairs`.
    pub pairs: u32,
    /// Where the eye was when it was last refreshed.
    pub position: Point,
    /// No point that is farther than this along an axis matters to it.
    pub range: f32,
}

impl Seat {
    pub const NO_LANE: u32 = u32::MAX;

    #[inline(always)]
    pub fn role(&self) -> Role {
        if self.flags.contains(SeatFlags::LENDER) { Role::Lender } else { Role::Observer }
    }

    /// How far a position is from it, along the axis on which that is farther.
    #[inline(always)]
    pub fn distance(&self, position: Point) -> f32 {
        position.axis_distance(self.position)
    }

    /// False only if `probe` cannot matter to it.
    #[inline(always)]
    pub fn has_in_range(&self, probe: &Probe) -> bool {
        self.distance(probe.position) <= self.range + HEADROOM * probe.extent
    }

    /// Whether all within `spread` of a position is in its [`core`](Self::core).
    #[inline(always)]
    pub fn has_in_core(&self, position: Point, spread: f32) -> bool {
        self.distance(position) + spread < self.range * (f32::from(self.core) / 65_536.0)
    }

    /// Whether the running tick must refresh it. A busy tick must, unless it is vacated.
    #[inline(always)]
    pub fn is_dirty(&self, is_busy: bool) -> bool {
        (is_busy | self.flags.contains(SeatFlags::DIRTY)) & !self.flags.contains(SeatFlags::VACATED)
    }

    /// Whether it is an observer's, and new at this tick.
    #[inline(always)]
    pub fn is_arriving(&self) -> bool {
        self.flags & (SeatFlags::ARRIVED | SeatFlags::VACATED | SeatFlags::LENDER)
            == SeatFlags::ARRIVED
    }

    #[inline(always)]
    pub fn is_alone(&self) -> bool {
        self.flags & (SeatFlags::ALONE | SeatFlags::VACATED) == SeatFlags::ALONE
    }
}

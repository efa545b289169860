//! An observer's settings other than geometry.

use crate::error::{Error, check_size, require};
use crate::settings::{Size, settings};

/// From some distance on, changes are due only every few ticks.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Tier {
    /// The tier applies to targets farther away than this.
    pub beyond: f32,
    /// The ticks between two updates.
    pub every: u16,
}

/// How an observer filters, limits and schedules what it sees.
///
/// They are kept apart from the [`View`](crate::View), so that zooming never undoes one. The two
/// lists of ids are set on the world: [`set_hidden`](crate::World::set_hidden) and
/// [`set_shown`](crate::World::set_shown).
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Rules {
    pub(crate) layers: u32,
    pub(crate) detects: u32,
    pub(crate) detects_within: Size,
    pub(crate) max_enters: Option<u32>,
    pub(crate) max_visible: Option<u32>,
    pub(crate) max_updates: Option<u32>,
    tiers: [Tier; Self::MAX_TIERS],
    tier_count: u8,
    pub(crate) linger: u16,
    pub(crate) dwell: u16,
    pub(crate) sensor: bool,
    pub(crate) group_sight: bool,
    pub(crate) diffs: bool,
}

impl Default for Rules {
    fn default() -> Self {
        Self::new()
    }
}

impl Rules {
    /// How many distance tiers an observer can have.
    pub const MAX_TIERS: usize = 4;

    pub(crate) const ZERO: Self = Self {
        layers: 0,
        detects: 0,
        detects_within: Size::NONE,
        max_enters: None,
        max_visible: None,
        max_updates: None,
        tiers: [Tier { beyond: 0.0, every: 0 }; Self::MAX_TIERS],
        tier_count: 0,
        linger: 0,
        dwell: 0,
        sensor: false,
        group_sight: false,
        diffs: false,
    };

    /// The defaults: layer 1, and no limits.
    pub const fn new() -> Self {
        Self { layers: 1, diffs: true, ..Self::ZERO }
    }

    settings! {
        /// Sees only targets whose layers share a bit with these; 1 by default.
        with_layers(layers: u32), layers = layers;
        /// Sees through these bits of stealth.
        with_detects(stealth: u32), detects = detects;
        /// Sees through any stealth of a target whose centre is within this distance of its own
        /// position, plus the band for one that it sees already.
        with_detects_within(distance: Option<f32>), detects_within = detects_within as Size;
        /// Also sees through the eyes of its group's members, and of what they own.
        with_group_sight(shared: bool), group_sight = group_sight;
        /// With `false` the entity is only an eye: it lends its view, and sees nothing itself.
        with_diffs(diffs: bool), diffs = diffs;
        /// Keeps a target that is no longer seen by place for up to this many ticks.
        with_linger(ticks: u16), linger = linger;
        /// Admits a newcomer by place only once it has also been in view at this many ticks in a row
        /// before. It has no band until then.
        with_dwell(ticks: u16), dwell = dwell;
        /// Makes it a trigger zone, which reports only what is really in its view. Nothing is always
        /// seen, and landmarks, borrowed eyes, `seen_within` and families do not count.
        with_sensor(sensor: bool), sensor = sensor;
        /// Admits only this many newcomers by place in a tick, the best ranked first.
        with_max_enters(limit: Option<u32>), max_enters = max_enters;
        /// Keeps only this many of those seen by place, the best ranked.
        with_max_visible(limit: Option<u32>), max_visible = max_visible;
        /// Makes only this many updates due in a tick. The best ranked go first, and none starves.
        with_max_updates(limit: Option<u32>), max_updates = max_updates;
    }

    /// Adds a tier: changes of targets farther than `beyond` are due once in `every` ticks.
    /// Add up to [`MAX_TIERS`](Self::MAX_TIERS), the nearest first.
    pub const fn with_tier(mut self, beyond: f32, every: u16) -> Self {
        if (self.tier_count as usize) < Self::MAX_TIERS {
            self.tiers[self.tier_count as usize] = Tier { beyond, every };
        }
        // One too many is counted, so that `check` can refuse it.
        self.tier_count = self.tier_count.saturating_add(1);
        self
    }

    /// See [`with_tier`](Self::with_tier).
    #[inline]
    pub fn tiers(&self) -> &[Tier] {
        &self.tiers[..usize::from(self.tier_count).min(Self::MAX_TIERS)]
    }

    /// Whether it looks through the eyes of its group.
    pub(crate) fn shares_sight(&self) -> bool {
        self.group_sight && !self.sensor
    }

    /// The period of the slowest tier; 1 if there is none.
    pub(crate) fn longest_period(&self) -> u16 {
        self.tiers().iter().map(|tier| tier.every).max().unwrap_or(1)
    }

    /// Whether it remembers even its children and those that it always sees, rather than deriving them. Under a
    /// budget each may be owed an update, and detection has a band of its own.
    #[inline(always)]
    pub(crate) fn remembers_all(&self) -> bool {
        self.max_updates.is_some() || self.detects_within.is_some()
    }

    /// Whether its pairs can have a state.
    #[inline]
    pub(crate) fn counts_ticks(&self) -> bool {
        self.linger > 0 || self.dwell > 0 || self.max_updates.is_some()
    }

    /// Whether an update can be due later than the tick of its change.
    pub(crate) fn delays_updates(&self) -> bool {
        self.tier_count > 0 || self.max_updates.is_some() || self.linger > 0
    }

    #[inline]
    pub(crate) fn check(&self) -> Result<(), Error> {
        let few = usize::from(self.tier_count) <= Self::MAX_TIERS;
        require(few, "rules.tiers", self.tier_count.into(), "at most 4 in number")?;
        check_size("rules.detects_within", self.detects_within.or_zero())?;
        let mut nearer = -1.0;
        for &Tier { beyond, every } in self.tiers() {
            check_size("rules.tiers.beyond", beyond)?;
            require(beyond > nearer, "rules.tiers.beyond", beyond, "past the tier before it")?;
            require(every > 0, "rules.tiers.every", 0.0, "at least 1")?;
            nearer = beyond;
        }
        require(self.max_updates != Some(0), "rules.max_updates", 0.0, "at least 1")
    }
}

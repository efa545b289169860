//! Memory that means nothing between ticks.

use super::crowd::Spot;
use super::in_place::{Batch, Worker};
use super::output::{Output, Sinks};
use super::rank::Ranked;
use super::row::{BIT_ROWS, NOTE_ROWS, Row};
use crate::error::Error;
use crate::kernel::{Slots, WORD};
use crate::sectors::{SectorFlags, SectorView};
use crate::sight::{Candidates, Details, Places, Sight, Zones};
use crate::storage::{BitColumn, Column, PerEntity, RulePerEntity, Spare, Storage, next_capacity};
use crate::tuning::BATCH_WORDS;

pub(crate) struct Scratch<S: Storage> {
    /// Room for the leaves and the enters of a diff, or for any other two lists of slots.
    pub lists: [PerEntity<S, u32>; 2],
    /// By lane.
    pub(super) slots: PerEntity<S, u32>,
    /// By slot, and never more than a lane can be. Until the eyes are refreshed, it lists marked entities.
    pub(super) lane_of: PerEntity<S, u32>,
    bits: BitColumn<S>,
    keys: RulePerEntity<S, u32>,
    ranked: RulePerEntity<S, Ranked>,
    columns: Columns<S>,
    /// For a batch of seats.
    flipped: Spare<S, u64>,
    counts: Spare<S, u32>,
    zones: Spare<S, Zones>,
}

impl<S: Storage> Scratch<S> {
    pub const EMPTY: Self = Self {
        lists: [Column::EMPTY; 2],
        slots: Column::EMPTY,
        lane_of: Column::EMPTY,
        bits: Column::EMPTY,
        keys: Column::EMPTY,
        ranked: Column::EMPTY,
        columns: Columns::EMPTY,
        flipped: Column::EMPTY,
        counts: Column::EMPTY,
        zones: Column::EMPTY,
    };

    /// A sector's lanes may all be free, and then every entity may take a private one.
    fn lanes(slots: usize) -> usize {
        2 * (slots + 2 * WORD).next_multiple_of(WORD)
    }

    /// The words of a batch of rows.
    fn batch(slots: usize) -> usize {
        (Self::lanes(slots) / WORD).max(BATCH_WORDS.min(2 * slots)) + 1
    }

    pub fn grow(&mut self, slots: usize) -> Result<(), Error> {
        let (lanes, batch) = (Self::lanes(slots), Self::batch(slots));
        self.lists.iter_mut().try_for_each(|list| list.grow(slots))?;
        self.lane_of.grow(slots)?;
        self.bits.grow(BIT_ROWS[0] * lanes / WORD)?;
        self.zones.grow(batch)?;
        // Vectors read and write past the end of these two.
        self.counts.grow(batch + WORD)?;
        self.flipped.grow(batch + 8)?;
        // The rows of bits are as long as this says, so it grows last.
        self.slots.grow(lanes)
    }

    pub fn grow_rule_columns(&mut self, slots: usize) -> Result<(), Error> {
        self.bits.grow(BIT_ROWS[1] * Self::lanes(slots) / WORD + NOTE_ROWS * Self::batch(slots))?;
        self.keys.grow(slots)?;
        self.ranked.grow(slots)
    }

    /// Makes another thread's scratch fit a world.
    #[cfg(feature = "parallel")]
    pub(super) fn grow_for(&mut self, sight: &Sight<'_>) -> Result<(), Error> {
        let slots = sight.entities.ids.len().max(self.lane_of.len());
        if sight.has_rules {
            self.grow_rule_columns(slots)?;
        }
        self.grow(slots)
    }

    /// Lends itself out. The worker starts as for a quiet tick that may not allocate.
    pub(super) fn worker<'a>(
        &'a mut self,
        sight: &'a Sight<'a>,
        sinks: Sinks<'a>,
    ) -> (Worker<'a, S>, &'a mut Columns<S>) {
        let Self { lists, slots, lane_of, bits, keys, ranked, flipped, counts, zones, .. } = self;
        let [leave, enter] = lists.each_mut().map(|list| Slots::new(list));
        let worker = Worker {
            sight,
            row: Row::new(sight, [slots, lane_of, keys], bits, ranked, zones.len()),
            output: Output { sight, sinks, leave, enter, reparented: 0 },
            batch: Batch { zones, flips: flipped, counts },
            is_busy: false,
            may_grow: false,
            allowance: 0,
            gained: 0,
            wanted: SectorFlags::empty(),
        };
        (worker, &mut self.columns)
    }

    /// Makes room for the columns of all but the largest sectors.
    #[cfg(feature = "alloc")]
    pub fn reserve(&mut self, slots: usize, has_rules: bool) -> Result<(), Error> {
        let lanes = slots.min(crate::tuning::RESERVED_LANES + slots / 16);
        self.columns.grow(lanes.div_ceil(WORD) + 1, has_rules)
    }
}

/// Where a sector's candidates are gathered.
pub(super) struct Columns<S: Storage> {
    places: Spare<S, Places>,
    details: Spare<S, Details>,
    /// Empty unless some sector was a [crowd](super::crowd).
    pub spots: Spare<S, Spot>,
}

impl<S: Storage> Columns<S> {
    pub const EMPTY: Self =
        Self { places: Column::EMPTY, details: Column::EMPTY, spots: Column::EMPTY };

    fn grow(&mut self, words: usize, with_details: bool) -> Result<(), Error> {
        self.details.grow(if with_details { words } else { 0 })?;
        self.places.grow(words)
    }

    /// Gathers nothing if there is no room, and it may not or cannot grow.
    #[inline(always)]
    pub fn gather<'a>(
        &'a mut self,
        sight: &Sight<'_>,
        sector: SectorView<'_>,
        may_grow: bool,
    ) -> Option<Candidates<'a>> {
        let words = sector.used.len();
        let detailed = if sight.needs_details() { words } else { 0 };
        if words > self.places.len() || detailed > self.details.len() {
            may_grow
                .then(|| self.grow(next_capacity(0, words + words / 4), detailed > 0).ok())??;
        }
        let (places, details) = (&mut self.places[..words], &mut self.details[..detailed]);
        Some(Candidates::gather(sight, sector, places, details))
    }
}

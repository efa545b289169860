//! Visible sets at the last tick, from rows, lists and the rules.

use super::{PairStore, Recency, Status};
use crate::kernel::{Bits, WORD, lanes_of};
use crate::sectors::plane::{DUE, LINGERING, VISIBLE};
use crate::sectors::{Role, SeatFlags, Seated, SectorTable};
use crate::sight::{Eye, Gate, Sight, Viewer};
use crate::storage::Storage;
use crate::tables::{PairState, PairTable, When};

/// What is remembered of who saw whom, to read.
#[derive(Clone, Copy)]
pub(crate) struct Sets<'a> {
    pub sight: &'a Sight<'a>,
    pub lists: PairTable<'a>,
    pub sectors: SectorTable<'a>,
    status: &'a [u8],
    pub lingers_within: &'a [u8],
    pub has_loose: bool,
    pub recency: &'a Recency,
}

impl<'a> Sets<'a> {
    #[inline(always)]
    pub fn new<S: Storage>(sight: &'a Sight<'a>, store: &'a PairStore<S>) -> Self {
        Self {
            sight,
            lists: store.lists.table(),
            sectors: store.sectors.table(),
            status: &store.status,
            lingers_within: &store.lingers_within,
            has_loose: store.loose > 0,
            recency: &store.recency,
        }
    }

    #[inline(always)]
    pub fn status(&self, slot: u32) -> Status {
        Status::from_bits_retain(self.status[slot as usize])
    }

    /// Whether the targets inside its view are in neither a row nor its list.
    #[inline(always)]
    pub fn derives_view(&self, observer: u32) -> bool {
        self.sectors.home(Role::Observer, observer).is_none()
            && self.sight.archetype(observer, When::Last).observes
            && !self.sight.remembers_whole_set(observer, When::Last)
    }

    /// Visits the pairs that its list leaves out and that no link derives. For up to a word of slots at a time,
    /// it gives those that are visible, due and lingering.
    pub fn for_each_unlisted(&self, observer: u32, visit: &mut dyn FnMut(&[u32], [u64; 3])) {
        if let Some(Seated { sector, seat }) = self.sectors.seated(observer) {
            for (word, slots) in sector.slots.iter().enumerate() {
                visit(
                    slots,
                    [VISIBLE, DUE, LINGERING].map(|plane| sector.row(seat).word(plane, word)),
                );
            }
        } else if self.derives_view(observer) {
            let viewer = Viewer::new(self.sight, observer, When::Last);
            viewer.eye().search(&mut |slots, [inside, _]| {
                visit(slots, [viewer.left_to_place(slots, inside), 0, 0])
            });
        }
    }

    /// The age of the oldest change that some pair's state makes due, whether a target's or its family's.
    pub fn oldest_due(&self, pending: impl Iterator<Item = u32>) -> u32 {
        let (sight, mut oldest) = (self.sight, 0);
        let mut note = |target| {
            sight
                .families
                .for_each_member(target, When::Last, |it| oldest = oldest.max(sight.age(it)))
        };
        // Pairs that have a state are refreshed at every tick.
        let is_fresh = |&it: &u32| self.sectors.rows[it as usize].changed_at == sight.tick as u32;
        for sector in self.sectors.open().filter(is_fresh).map(|it| self.sectors.get(it)) {
            let noted = || {
                (0..sector.seats.len())
                    .filter(|&it| sector.seats[it].flags.contains(SeatFlags::NOTED))
            };
            for (word, slots) in
                sector.slots.iter().enumerate().filter(|_| sector.rows.count > LINGERING)
            {
                let due = noted().fold(0, |due, seat| due | sector.row(seat).word(DUE, word));
                Bits(due).for_each(|bit| note(slots[bit]));
            }
        }
        let listed = pending.flat_map(|observer| self.lists.list(observer).noted());
        listed
            .filter(|(_, state)| state.contains(PairState::DUE))
            .for_each(|(target, _)| note(target));
        oldest
    }

    pub fn sees(&self, observer: u32, target: u32) -> bool {
        let viewer = Viewer::new(self.sight, observer, When::Last);
        if !viewer.archetype.observes {
            return false;
        }
        match viewer.gate(target) {
            Gate::ByPlace => self.holds(observer, target),
            gate if gate.is_never() => false,
            _ if viewer.remembers_all() => self.holds(observer, target),
            Gate::Child => {
                let parent = self.sight.families.parent(target, When::Last);
                parent.is_some_and(|parent| parent == observer || self.sees(observer, parent))
            }
            _ => true,
        }
    }

    /// [`sees`](Self::sees), for a target that no gate decides about.
    fn holds(&self, observer: u32, target: u32) -> bool {
        self.state_of(observer, target).contains(PairState::VISIBLE)
            || self.derives_view(observer)
                && Eye::new(self.sight, observer, When::Last).look_at(&[target])[0] != 0
    }

    /// What its list or its row has for the pair.
    pub fn state_of(&self, observer: u32, target: u32) -> PairState {
        let in_row = || {
            let Seated { sector, seat } = self.sectors.seated(observer)?;
            let row = sector.row(seat);
            // During a tick, a row may still have lanes that the sector has freed.
            let lane = sector.lane_of(self.sight.machine, target, |word| {
                row.word(VISIBLE, word) | row.noted(word)
            })?;
            Some(row.state(lane))
        };
        self.lists.list(observer).state(target).or_else(in_row).unwrap_or(PairState::empty())
    }

    /// How many pairs of the observer count toward `max_pairs`.
    pub fn remembered_count(&self, observer: u32) -> usize {
        let in_rows =
            self.sectors.seated(observer).map_or(0, |it| it.sector.seats[it.seat].pairs as usize);
        in_rows + self.lists.list(observer).len()
    }

    /// Those pairs, which its list would hold if it had no row.
    pub fn for_each_remembered(&self, observer: u32, visit: &mut dyn FnMut(u32, PairState)) {
        if let Some(Seated { sector, seat }) = self.sectors.seated(observer) {
            let eye = Eye::new(self.sight, observer, When::Last);
            let is_whole = self.sight.remembers_whole_set(observer, When::Last);
            let row = sector.row(seat);
            for (word, slots) in sector.slots.iter().enumerate() {
                let lanes = row.word(VISIBLE, word) | row.noted(word);
                let inside = if is_whole || lanes == 0 { 0 } else { eye.look_at(slots)[0] };
                lanes_of(word, lanes & !inside)
                    .for_each(|lane| visit(slots[lane % WORD], row.state(lane)));
            }
        }
        self.lists.list(observer).all().for_each(|(target, state)| visit(target, state));
    }

    /// Checks that each open sector lists what it should, and that every count adds up.
    #[cfg(feature = "validate")]
    pub fn validate(&self, stored_pairs: usize) {
        use alloc::collections::BTreeSet;
        let (sight, mut counted) = (self.sight, 0);
        let present =
            || sight.entities.slots().filter(|&slot| sight.record(slot).exists(When::Last));
        for number in self.sectors.open() {
            let (sector, key) = (self.sectors.get(number), self.sectors.rows[number as usize].key);
            let lanes = sector
                .slots
                .iter()
                .zip(sector.used)
                .flat_map(|(slots, &used)| Bits(used).map(|it| slots[it]));
            let listed: BTreeSet<_> = lanes.collect();
            assert_eq!(listed.len(), crate::kernel::count_bits(sector.used));
            if key.team().is_none() {
                let territory = crate::sectors::Territory::new(sight.index.scale, key.level());
                let lists = |&it: &u32| territory.lists(key, &sight.probe(it, When::Last));
                assert_eq!(
                    present().filter(lists).collect::<BTreeSet<_>>(),
                    listed,
                    "{key:?} {:?}",
                    sight.index.scale
                );
            }
            for (index, seat) in sector.seats.iter().enumerate() {
                let home = self
                    .sectors
                    .home(seat.role(), seat.slot)
                    .map(|it| (it.sector, it.seat as usize));
                assert!(home == Some((number, index)) && !seat.is_alone());
                let row = sector.row(index);
                for word in 0..sector.width {
                    let used = sector.used.get(word).unwrap_or(&0);
                    assert_eq!((row.word(VISIBLE, word) | row.noted(word)) & !used, 0);
                    assert!(
                        row.noted(word) == 0
                            || seat.flags.intersects(SeatFlags::NOTED | SeatFlags::LENDER)
                    );
                }
            }
        }
        for slot in sight.entities.slots() {
            let (is_loose, is_seated) = (
                self.status(slot).contains(Status::LOOSE_OBSERVER),
                self.sectors.seated(slot).is_some(),
            );
            assert_eq!(
                u8::from(is_loose) + u8::from(is_seated),
                u8::from(sight.archetype(slot, When::Last).observes)
            );
            let before = counted;
            self.for_each_remembered(slot, &mut |_, _| counted += 1);
            assert_eq!(counted - before, self.remembered_count(slot));
        }
        assert_eq!(counted, stored_pairs);
    }
}

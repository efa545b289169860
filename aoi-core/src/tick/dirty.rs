//! From a tick's changes to the eyes that they may concern.
//!
//! Marking too many only costs time. So when the search for them would cost more than refreshing
//! every eye, the tick is *busy*, and does that instead.

use super::Scratch;
use super::changes::{list_marked, prefetched};
use crate::geometry::{Point, larger};
use crate::kernel::{Slots, WORD, lanes_of};
use crate::sectors::{Home, Key, Role, SeatFlags, SectorFlags, Team};
use crate::sight::{Eye, Sight, Tables};
use crate::space::Probe;
use crate::storage::{Storage, Zero};
use crate::store::{Found, PairStore, Sets, Status, search_eyes};
use crate::tables::{Flags, Marks, PairState, Tie, WallEdits, When};
use crate::tuning::{Stress, cost};

/// Returns whether the tick is busy.
pub(super) fn mark<S: Storage>(
    tables: &Tables<S>,
    sight: &Sight<'_>,
    store: &mut PairStore<S>,
    scratch: &mut Scratch<S>,
    changed: usize,
) -> bool {
    let totals = if S::HAS_SPARE { store.sectors.totals } else { Zero::ZERO };
    let observers = store.loose as usize * cost::LOOSE_EYE;
    let all = observers
        + totals.words * cost::GATHER
        + totals.row_words * cost::TEST
        + totals.seats * cost::EYE;
    let seats_around = totals.row_words.saturating_mul(WORD) / sight.entities.records.len().max(1);
    let each = cost::SEARCH
        + cost::CHECK * seats_around
        + if store.loose > 0 { 3 * cost::LOOSE_EYE } else { 0 };
    let budget = if sight.stress.contains(Stress::QUIET) {
        Some(usize::MAX)
    } else {
        all.checked_sub(changed.saturating_mul(each))
    };

    let Scratch { slots: sectors, lists: [eyes, room], .. } = scratch;
    let mut dirty = Dirty { sight, store, sectors, eyes, budget };
    dirty.by_pending();
    if tables.has_rules() {
        dirty.by_links(tables.entities.queue());
        dirty.by_walls(tables.walls.edits);
    }
    if dirty.budget.is_some() {
        let changed = list_marked(tables, Marks::CHANGED | Marks::MOVED | Marks::REDEFINED, room);
        prefetched(changed, sight.entities.records).for_each(|slot| dirty.by_change(slot));
    }
    let is_busy = dirty.budget.is_none();
    if is_busy {
        store.recency.busy_at = sight.tick as u32;
    }
    is_busy
}

/// Has every member of a team refreshed.
pub(super) fn mark_team<S: Storage>(sight: &Sight<'_>, store: &mut PairStore<S>, team: Team) {
    if let Some(sector) = store.sectors.table().find(Key::of_team(team)) {
        store.sectors.flag(sector, SectorFlags::RESIGHTED);
    }
    if store.loose > 0 {
        sight.for_each_member_of(team, When::Next, |member| {
            store.mark_dirty(member, SeatFlags::empty())
        });
    }
}

struct Dirty<'a, S: Storage> {
    sight: &'a Sight<'a>,
    store: &'a mut PairStore<S>,
    /// Room for the sectors and the loose eyes that one search finds.
    sectors: &'a mut [u32],
    eyes: &'a mut [u32],
    /// What is left of the cost of refreshing all. `None` once the tick is busy.
    budget: Option<usize>,
}

/// A change, as the eyes around it see it.
struct Change {
    /// By [`When`]. An absent version is in nobody's range.
    ends: [Probe; 2],
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// A bare point changed. It matters to an eye whose edge it crosses, and to one that ranks.
    Point,
    /// A member of its family changed. That matters only to a budget.
    Relative,
    /// It matters to every eye that has it in range.
    Any,
    /// It matters to every eye that walls can block.
    Walls,
}

impl<S: Storage> Dirty<'_, S> {
    /// Observers that linger, dwell or owe updates are refreshed at every tick. Those that were refreshed in
    /// place have left their seats dirty for that.
    fn by_pending(&mut self) {
        let store = &mut *self.store;
        store.recency.is_catching_up = false;
        let mut pending = Slots::new(self.eyes);
        let listed = store.pending.iter(self.sight.entities.records.len());
        listed
            .filter(|&it| store.status(it).contains(Status::PENDING))
            .for_each(|it| pending.push(it));
        store.pending.clear();
        for &observer in pending.as_slice() {
            store.set_status(observer, Status::PENDING | Status::CATCHING_UP, false);
            if self.budget.is_some() {
                store.mark_dirty(observer, SeatFlags::empty());
            }
            // Each of them notes its lingering targets anew.
            for (target, state) in
                store.lists.table().list(observer).noted().filter(|_| S::HAS_RULES)
            {
                if state.contains(PairState::LINGERING) {
                    store.lingers_within[target as usize] = 0;
                }
            }
        }
    }

    /// Marks those that come to see a redefined entity always, or stop doing so, and the teams that
    /// gain or lose an eye.
    fn by_links(&mut self, queue: &[u32]) {
        let (sight, mut is_global) = (self.sight, false);
        for &slot in queue
            .iter()
            .filter(|&&slot| !sight.links.is_empty() && sight.record(slot).is_redefined())
        {
            let is_relinked = is_relinked(sight, slot);
            for when in When::BOTH.into_iter().filter(|&when| sight.record(slot).exists(when)) {
                is_global |= sight.traits(slot, when).global;
                if is_relinked {
                    sight.for_each_tied_to(slot, when, |observer, _| {
                        self.store.mark_dirty(observer, SeatFlags::RELINKED)
                    });
                }
                let owns_eyes =
                    || sight.links.slots(Tie::OwnsEye, sight.id(slot), when).next().is_some();
                if self.budget.is_some() && (sight.archetype(slot, when).has_view || owns_eyes()) {
                    sight.for_each_team_of(slot, when, |team| mark_team(sight, self.store, team));
                }
            }
        }
        if is_global {
            sight
                .entities
                .slots()
                .for_each(|slot| self.store.mark_dirty(slot, SeatFlags::RELINKED));
        }
        let changes_global = |global| {
            let mut changes = false;
            let root = sight.families.root(global, When::Next);
            sight.families.for_each_member(root, When::Next, |it| {
                changes |= sight.entities.has(it, Marks::CHANGED)
            });
            changes
        };
        if is_global || sight.links.slots(Tie::Global, 0, When::Next).any(changes_global) {
            self.store.recency.global_changed_at = sight.tick as u32;
            self.budget = self.budget.filter(|_| sight.in_use.budgets == 0);
        }
    }

    fn by_walls(&mut self, edits: WallEdits) {
        match edits {
            WallEdits::None => {}
            WallEdits::Some { area, .. }
                if self.sight.in_use.bodies | self.sight.in_use.peeks == 0 =>
            {
                let middle =
                    Point::new((area.min.x + area.max.x) / 2.0, (area.min.y + area.max.y) / 2.0);
                let extent = larger(middle.axis_distance(area.min), middle.axis_distance(area.max));
                let probe = Probe { position: middle, z: 0.0, extent, is_landmark: true };
                self.around(&probe, 0.0, &Change { ends: [probe; 2], kind: Kind::Walls });
            }
            // The line to a body's centre or to a shoulder can end outside the view.
            WallEdits::Some { .. } | WallEdits::All => self.budget = None,
        }
    }

    #[inline]
    fn by_change(&mut self, slot: u32) {
        let sight = self.sight;
        if self.budget.is_none() {
            return;
        }
        let ends = [sight.probe(slot, When::Last), sight.probe(slot, When::Next)];
        let is_point = !sight.entities.has(slot, Marks::REDEFINED | Marks::UNUSUAL);
        let change = Change { ends, kind: if is_point { Kind::Point } else { Kind::Any } };
        // Within one cell, both ends have the same sectors around them.
        if sight.entities.has(slot, Marks::REFILED) || self.store.loose > 0 {
            ends.iter().filter(|it| it.exists()).for_each(|probe| self.around(probe, 0.0, &change));
        } else {
            self.around(&ends[1], ends[0].position.axis_distance(ends[1].position), &change);
        }
        if sight.archetype(slot, When::Next).has_view {
            self.by_own_change(slot);
        }
        if S::HAS_RULES && !sight.links.is_empty() && sight.entities.has(slot, Marks::CHANGED) {
            self.by_ties(slot);
        }
    }

    /// An eye that moves or turns is dirty in both of its roles.
    fn by_own_change(&mut self, eye: u32) {
        let (sight, store) = (self.sight, &mut *self.store);
        if !(S::HAS_RULES && sight.record(eye).borrows(When::Next))
            || sight.in_use.caps | sight.in_use.budgets != 0
        {
            store.mark_dirty(eye, SeatFlags::empty());
        } else if let Some(home) = store.sectors.table().home(Role::Observer, eye) {
            // Its tiers go by where it is.
            store.sectors.header_mut(home.sector).changed_at = sight.tick as u32;
        }
        if S::HAS_SPARE
            && let Some(home) = store.sectors.table().home(Role::Lender, eye)
        {
            store.sectors.flag_seat(home, SeatFlags::empty());
        } else if S::HAS_RULES && store.status(eye).contains(Status::LOOSE_LENDER) {
            sight.for_each_team_of(eye, When::Next, |team| mark_team(sight, store, team));
        }
    }

    /// Those that see a changed entity with its family, or always, are due an update of it.
    fn by_ties(&mut self, slot: u32) {
        let (sight, root) = (self.sight, self.sight.families.root(slot, When::Next));
        if root != slot {
            let probe = sight.probe(root, When::Next);
            self.around(&probe, 0.0, &Change { ends: [probe; 2], kind: Kind::Relative });
        }
        sight.families.for_each_member(root, When::Next, |member| {
            sight.for_each_tied_to(member, When::Next, |observer, _| {
                self.budget = self.budget.and_then(|left| left.checked_sub(cost::EYE));
                if sight.traits(observer, When::Next).rules.max_updates.is_some() {
                    self.store.mark_dirty(observer, SeatFlags::empty());
                } else if let Some(home) = self.store.sectors.table().home(Role::Observer, observer)
                {
                    self.store.sectors.header_mut(home.sector).changed_at = sight.tick as u32;
                }
            });
        });
    }

    /// Marks the eyes around `probe` to which `change` matters, and dates the sectors that are in range.
    /// The change is within `spread` of the probe.
    #[inline]
    fn around(&mut self, probe: &Probe, spread: f32, change: &Change) {
        let (sight, store) = (self.sight, &mut *self.store);
        let (mut sectors, mut eyes) = (Slots::new(self.sectors), Slots::new(self.eyes));
        if S::HAS_SPARE {
            Sets::new(sight, store).search_around(probe, When::Next, |found| match found {
                Found::Sector(sector) => sectors.push(sector),
                Found::Loose(eye) => eyes.push(eye),
            });
        } else {
            search_eyes(sight, probe, When::Next, &mut |eye| eyes.push(eye));
        }
        if S::HAS_SPARE {
            // A priority can outrank targets that are far nearer, so then no seat is out of range.
            let ignores_range = sight.in_use.priorities > 0 && sight.in_use.caps > 0;
            let extent = if ignores_range { f32::INFINITY } else { probe.extent + spread };
            for &sector in sectors.as_slice() {
                around_in_sector(sight, store, sector, &Probe { extent, ..*probe }, change);
            }
        }
        for &eye in eyes.as_slice() {
            if change.matters_to(&Eye::new(sight, eye, When::Next), true) {
                store.mark_dirty(eye, SeatFlags::empty());
                if S::HAS_RULES && store.status(eye).contains(Status::LOOSE_LENDER) {
                    sight.for_each_team_of(eye, When::Next, |team| mark_team(sight, store, team));
                }
            }
        }
    }
}

#[inline(always)]
fn around_in_sector<S: Storage>(
    sight: &Sight<'_>,
    store: &mut PairStore<S>,
    sector: u32,
    probe: &Probe,
    change: &Change,
) {
    let step = change.ends[0].position.axis_distance(change.ends[1].position);
    let spread = if change.kind == Kind::Point { step } else { f32::INFINITY };
    for first in (0..store.sectors.table().get(sector).seats.len()).step_by(WORD) {
        let (mut in_range, mut near_edge) = (false, 0);
        for (bit, seat) in
            store.sectors.table().get(sector).seats[first..].iter().take(WORD).enumerate()
        {
            in_range |= seat.has_in_range(probe);
            near_edge |=
                u64::from(seat.has_in_range(probe) & !seat.has_in_core(probe.position, spread))
                    << bit;
        }
        if in_range {
            store.sectors.header_mut(sector).changed_at = sight.tick as u32;
        }
        for index in lanes_of(first / WORD, near_edge) {
            let seat = store.sectors.table().get(sector).seats[index];
            let mut ranks = seat.flags.intersects(SeatFlags::RANKS);
            if seat.role() == Role::Lender {
                ranks = sight.in_use.caps | sight.in_use.budgets != 0;
                sight.for_each_team_of(seat.slot, When::Next, |team| {
                    if let Some(team) = store.sectors.table().find(Key::of_team(team)) {
                        store.sectors.header_mut(team).changed_at = sight.tick as u32;
                    }
                });
            }
            // An eye that has moved from its seat's position is dirty anyway.
            let eye = Eye { position: seat.position, ..Eye::of_seat(sight, &seat) };
            if !seat.flags.intersects(SeatFlags::DIRTY | SeatFlags::VACATED)
                && change.matters_to(&eye, ranks)
            {
                store.sectors.flag_seat(Home { sector, seat: index as u32 }, SeatFlags::empty());
            }
        }
    }
}

impl Change {
    #[inline(always)]
    fn matters_to(&self, eye: &Eye<'_>, ranks: bool) -> bool {
        match self.kind {
            Kind::Any => true,
            Kind::Walls => eye.archetype.view.line_of_sight(),
            Kind::Relative => ranks,
            Kind::Point => {
                let (before, after) = (
                    eye.simple_zones_of(self.ends[0].position),
                    eye.simple_zones_of(self.ends[1].position),
                );
                // Nobody enters by coming into the band, but a team's members have their own history.
                let only_nears = (before, after) == (Some([0, 0]), Some([0, 1])) && !eye.is_lent;
                ranks || before.is_none() || before != after && !only_nears
            }
        }
    }
}

/// Whether the tick may change who always sees a redefined entity, or who is seen with it.
fn is_relinked(sight: &Sight<'_>, slot: u32) -> bool {
    let record = sight.record(slot);
    let [last, next] = When::BOTH.map(|when| {
        let traits = sight.traits(slot, when);
        (traits.owner, traits.group, record.exists(when))
    });
    last != next || record.flags.intersects(Flags::REGROUPED)
}

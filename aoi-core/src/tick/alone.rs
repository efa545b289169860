//! Refreshing one observer in scratch, where its row can take in any target.
//!
//! Its pairs are recalled from wherever they are, go through the pipeline as a sheet of one row, and are
//! then remembered.

use super::recall::Aside;
use super::row::Row;
use super::seating::new_seat;
use super::sheet::{Sheet, band};
use super::visit::Visit;
use crate::kernel::WORD;
use crate::sectors::plane::{LINGERING, OWED, VISIBLE};
use crate::sectors::{Home, Role, Seat, SeatFlags};
use crate::sight::{Candidates, Viewer};
use crate::storage::Storage;
use crate::store::{Sets, Status};
use crate::tables::When;
use crate::tuning::FEW_REDEFINED;

/// Which lanes the row has, when an observer's turn comes. It also has their zones.
#[derive(Clone, Copy)]
pub(super) enum Given<'a> {
    /// Those of the sector in which it has this seat, as far as they are gathered.
    Sector(Home, &'a Candidates<'a>),
    /// Some that may matter to it. It may have a seat.
    Some(Option<Home>),
    /// It is loose, and has [looked around](super::row::Row::look_around) in both versions.
    Surroundings,
}

impl<'a, S: Storage> Visit<'a, S> {
    /// Takes one observer from its zones to its diff.
    pub fn refresh_alone(&mut self, observer: u32, given: Given<'_>) {
        let sight = self.worker.sight;
        let (before, viewer) =
            (&Viewer::new(sight, observer, When::Last), &Viewer::new(sight, observer, When::Next));
        let (home, candidates) = match given {
            Given::Sector(home, candidates) => (Some(home), Some(candidates)),
            Given::Some(home) => (home, None),
            Given::Surroundings => (None, None),
        };
        self.worker.row.share();
        // A new observer under an old id tells of the old one's leaves in its own first diff.
        if !viewer.record.exists(When::Last)
            && let Some(old) = sight.entities.find(sight.id(observer), When::Last)
        {
            self.leave_all(old);
        }
        let aside = self.aside_of(viewer);
        self.store.set_status(observer, Status::DIRTY | Status::RELINKED, false);
        let row = &mut self.worker.row;
        row.begin(S::HAS_RULES && viewer.traits.rules.counts_ticks());
        row.recall(self.store, before, given, aside);
        let home = home.filter(|_| S::HAS_SPARE);
        let mut seat = home.map(|home| *self.store.sectors.seat_mut(home));
        if S::HAS_RULES && sight.has_rules {
            let (store, seat) =
                (&*self.store, seat.get_or_insert_with(|| new_seat(viewer, Role::Observer)));
            let saw = |target| Sets::new(sight, store).sees(observer, target);
            let viewer = &Viewer { saw: Some(&saw), ..*viewer };
            row.apply_rules(
                [before, viewer],
                aside,
                seat,
                candidates.unwrap_or(&Candidates::default()),
            );
        } else {
            row.apply_band();
        }
        self.remember(viewer, home, seat);
        let is_all = matches!(aside, Some(Aside::All));
        if aside.is_some() && !viewer.remembers_all() {
            self.derive_children(viewer, is_all);
        }

        let (row, output) = (&self.worker.row, &mut self.worker.output);
        output.add_flips(row);
        if S::HAS_RULES && sight.has_families {
            output.add_families(observer, !is_all);
            output.add_changes_of_parent(row, viewer);
        }
        output.emit(observer);
    }

    /// Adds the children of the roots that were redefined, or of all.
    fn derive_children(&mut self, viewer: &Viewer<'_>, is_all: bool) {
        let row = &mut self.worker.row;
        if viewer.sees_families() {
            row.add_children(viewer, is_all);
        }
        // A target that is back from lingering is due an update. If it is now seen whatever its place, no
        // pair remembers that.
        let is_back = |word: usize| {
            row.notes.lingered[word] & row.aside[word] & !row.planes.word(LINGERING, word) != 0
        };
        if viewer.traits.rules.linger > 0 && (0..row.words()).any(is_back) {
            self.store.set_status(viewer.slot, Status::CATCHING_UP, true);
            self.store.recency.is_catching_up = true;
            self.store.mark_pending(viewer.slot);
        }
    }

    /// Starts the row with just the targets that an observer will recall, and fills in their zones.
    pub fn look_at_last_set(&mut self, viewer: &Viewer<'_>) {
        let (before, aside) =
            (Viewer::new(viewer.sight, viewer.slot, When::Last), self.aside_of(viewer));
        let row = &mut self.worker.row;
        row.clear();
        row.begin(false);
        row.recall(self.store, &before, Given::Some(None), aside);
        let pages = row.slots[..row.len].chunks(WORD);
        row.zones
            .iter_mut()
            .zip(pages)
            .for_each(|(zones, slots)| *zones = viewer.eye().look_at(slots));
    }

    /// `None` if no target that it sees whatever the place can enter or leave.
    #[inline(always)]
    fn aside_of(&self, viewer: &Viewer<'_>) -> Option<Aside<'a>> {
        let few = Some(self.queue).filter(|queue| queue.len() <= FEW_REDEFINED);
        match () {
            () if !S::HAS_RULES || viewer.sight.links.is_empty() => None,
            () if viewer.record.is_redefined() || viewer.remembers_all() => Some(Aside::All),
            () if self.store.status(viewer.slot).contains(Status::RELINKED) => {
                Some(Aside::Relinked(few))
            }
            () => viewer.sight.has_families.then_some(Aside::Unlinked),
        }
    }

    /// Gives a last diff to those that no longer observe.
    pub fn dismiss(&mut self) {
        let sight = self.worker.sight;
        let observes = |slot, when| sight.archetype(slot, when).observes;
        let has_heir = |slot| {
            sight
                .entities
                .find(sight.id(slot), When::Next)
                .is_some_and(|it| observes(it, When::Next))
        };
        for &slot in self.queue {
            if observes(slot, When::Last) && !observes(slot, When::Next) && !has_heir(slot) {
                self.worker.row.clear();
                self.leave_all(slot);
                if S::HAS_RULES && sight.has_families {
                    self.worker.output.add_families(slot, false);
                }
                self.worker.output.emit(slot);
            }
        }
    }

    /// Adds all that an observer saw to the leaves of the next diff, and forgets it.
    #[inline(never)]
    fn leave_all(&mut self, observer: u32) {
        let (sight, row) = (self.worker.sight, &mut self.worker.row);
        let aside = Some(Aside::All).filter(|_| S::HAS_RULES && sight.has_rules);
        let before = &Viewer::new(sight, observer, When::Last);
        row.begin(false);
        row.recall(self.store, before, Given::Some(None), aside);
        for word in 0..row.words() {
            row.saw[word] = core::mem::take(&mut row.planes.words[word]);
        }
        self.worker.output.add_flips(row);
        self.forget_pairs(observer);
    }
}

impl<S: Storage> Row<'_, S> {
    fn apply_band(&mut self) {
        band(&self.zones[..self.words()], self.planes.words, self.saw);
    }

    /// The whole pipeline. It leaves in `seat` what it has to say about that.
    fn apply_rules(
        &mut self,
        [before, viewer]: [&Viewer<'_>; 2],
        aside: Option<Aside<'_>>,
        seat: &mut Seat,
        candidates: &Candidates<'_>,
    ) {
        if let Some(aside) = aside {
            aside.for_each_always(viewer, |root| _ = self.set_aside(root));
        }
        self.apply_band();
        seat.flags = (seat.flags - SeatFlags::DIRTY - SeatFlags::NOTED) | SeatFlags::ALONE;
        let (words, rules) = (self.words(), &before.traits.rules);
        self.notes.barred[..words].copy_from_slice(&self.aside[..words]);
        Sheet { has_seen: viewer.saw, ..self.sheet(seat, candidates) }.decide();
        self.planes
            .words
            .iter_mut()
            .zip(&self.aside[..words])
            .for_each(|(sees, aside)| *sees |= aside);
        if viewer.remembers_all() && viewer.sees_families() {
            self.add_children(viewer, true);
        }
        // Tiers and lingering keep no account of what they put off.
        if seat.flags.contains(SeatFlags::BUDGETED)
            && rules.max_updates.is_none()
            && rules.delays_updates()
        {
            for word in 0..self.words() {
                self.planes.get_mut(OWED)[word] |= self.saw[word] & self.planes.word(VISIBLE, word);
            }
        }
        self.sheet(seat, candidates).account();
        // No search finds a child or a global entity for it, or a target for a team's member, when one comes near.
        // Nor does one tell it when a target that it sees from afar loses its lane.
        let has_aside = || self.aside[..self.words()].iter().any(|&lanes| lanes != 0);
        if seat.flags.contains(SeatFlags::DETECTS)
            && aside.is_some()
            && (self.sight.in_use.unusual > 0 || has_aside())
        {
            seat.flags |= SeatFlags::DIRTY;
        }
    }
}

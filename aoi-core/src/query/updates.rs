//! All of a tick's updates, for sending each change to those who see it.

use core::fmt;
use core::ops::Range;

use super::Select;
use super::targets::{Collector, Hints};
use crate::entity::Seen;
use crate::kernel::{Lanes, Slots, WORD, Words, all_if, count_bits, has_bit, lanes_of, with_lanes};
use crate::sectors::plane::{DUE, LINGERING};
use crate::sectors::{Role, SeatFlags, Seated, SectorFlags, SectorView};
use crate::sight::{Sight, Viewer, for_each_marks};
use crate::storage::{Column, PerEntity, Storage};
use crate::store::{Sets, Status};
use crate::tables::{Marks, Tie, When};
use crate::tuning::{HINTED_WORDS, UPDATES_PAGE};

/// The entities that one observer is due an update of. There is at least one.
pub struct Updates<'a> {
    sight: &'a Sight<'a>,
    observer: u32,
    targets: &'a [u32],
}

impl Updates<'_> {
    /// Whose updates these are.
    #[inline]
    pub fn observer(&self) -> u64 {
        self.sight.id(self.observer)
    }

    /// The entities, as of the last tick.
    #[inline]
    pub fn targets(&self) -> impl ExactSizeIterator<Item = Seen> + '_ {
        self.sight.entities.all_seen(self.targets, When::Last)
    }

    /// The same entities in the same order, each as the index that
    /// [`World::for_each_changed`](crate::World::for_each_changed) gives it.
    #[inline]
    pub fn indices(&self) -> impl ExactSizeIterator<Item = usize> + '_ {
        self.targets.iter().map(|&slot| slot as usize)
    }
}

impl fmt::Debug for Updates<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: ", self.observer())?;
        f.debug_list().entries(self.targets().map(|seen| seen.id)).finish()
    }
}

type Visitor<'a> = &'a mut dyn FnMut(Updates<'_>);

impl Sets<'_> {
    /// Visits the updates of one of `parts` shares of the observers.
    pub fn for_each_update<S: Storage>(&self, part: usize, parts: usize, visit: Visitor<'_>) {
        let (sight, slots) = (self.sight, self.sight.entities.records.len());
        // Inline this has room for every entity. On the heap it starts empty.
        let mut all: PerEntity<S, u32> = Column::EMPTY;
        let too_many = &mut |observer, visit: Visitor<'_>| {
            // Without memory for one list, the updates come in several.
            let mut page = [0; WORD];
            let room = if all.grow(slots).is_ok() { &mut *all } else { &mut page };
            self.for_each_selected_in(
                room,
                [observer].into_iter(),
                Select::Due,
                &mut |observer, targets| {
                    visit(Updates { sight, observer, targets });
                },
            );
        };
        let loose = share(if self.has_loose { slots } else { 0 }, part, parts);
        let loose = loose.filter(|&slot| self.status(slot).contains(Status::LOOSE_OBSERVER));
        if !S::HAS_SPARE {
            return loose.for_each(|observer| too_many(observer, visit));
        }
        let Page(page) = &mut Page([0; _]);
        let mut reader =
            Reader { collector: Collector::new(self, Select::Due, page), visit, too_many };
        reader.sectors(share(self.sectors.rows.len(), part, parts));
        loose.for_each(|observer| reader.observer(observer, None, None));
    }
}

/// Room for one observer's updates. A vector that is stored across two pages of memory is slow, so the
/// part that every observer uses starts a page.
#[repr(align(4096))]
struct Page([u32; UPDATES_PAGE + WORD]);

fn share(len: usize, part: usize, parts: usize) -> Range<u32> {
    let start = |part: usize| (part * (len / parts) + part.min(len % parts)) as u32;
    start(part)..start(part + 1)
}

struct Reader<'a, 'v> {
    collector: Collector<'a>,
    visit: Visitor<'v>,
    /// Takes over for an observer whose updates do not fit in the collector's list.
    too_many: &'v mut dyn FnMut(u32, Visitor<'_>),
}

impl Reader<'_, '_> {
    fn sectors(&mut self, sectors: Range<u32>) {
        let sets = self.collector.sets;
        let recency = sets.recency;
        let is_all = recency.is_catching_up
            || sets.is_recent(recency.busy_at)
            || sets.is_recent(recency.global_changed_at);
        let mut wanted = sectors.filter(|&sector| {
            let header = &sets.sectors.rows[sector as usize];
            header.flags.contains(SectorFlags::OPEN)
                && (is_all || sets.is_recent(header.changed_at))
        });
        let (mut next, mut hints) = (wanted.next(), [[0; HINTED_WORDS]; 2]);
        while let Some(sector) = core::mem::replace(&mut next, wanted.next()) {
            next.into_iter().for_each(|next| sets.sectors.prefetch(next));
            with_lanes!(sets.sight.machine, |simd| self.sector(
                simd,
                sets.sectors.get(sector),
                &mut hints
            ));
        }
    }

    #[inline(always)]
    fn sector<L: Lanes>(
        &mut self,
        simd: L,
        sector: SectorView<'_>,
        room: &mut [[u64; HINTED_WORDS]; 2],
    ) {
        let (sets, sight) = (self.collector.sets, self.collector.sets.sight);
        if sector.seats.iter().all(|seat| seat.role() == Role::Lender) {
            return;
        }
        let hints = find_hints(simd, sets, sector, room);
        // Then most observers' updates are just `sees & changed`.
        let is_plain =
            sets.recency.longest_period <= 1 && !sight.has_families && !sets.recency.is_catching_up;
        let changed = hints.filter(|_| is_plain).map(|it| it.recent);
        let with_globals = sets.is_recent(sets.recency.global_changed_at);
        let is_linked =
            !sight.links.is_empty() && (with_globals || !sight.links.has_only(Tie::Global));
        let few = changed.and_then(few_lanes);
        for (index, seat) in sector.seats.iter().enumerate() {
            let Some(changed) =
                changed.filter(|_| !seat.flags.intersects(SeatFlags::HAS_LIST | SeatFlags::LENDER))
            else {
                if seat.role() == Role::Observer {
                    self.observer(seat.slot, Some(Seated { sector, seat: index }), hints);
                }
                continue;
            };
            let mut list = Slots::new(self.collector.list.room);
            let remembers_all = seat.flags.intersects(SeatFlags::BUDGETED | SeatFlags::DETECTS);
            let fits =
                add_row(simd, Seated { sector, seat: index }, changed, few.as_deref(), &mut list)
                    && (!is_linked
                        || remembers_all
                        || add_linked(sight, seat.slot, with_globals, &mut list));
            if !fits {
                (self.too_many)(seat.slot, self.visit);
            } else if list.len > 0 {
                (self.visit)(Updates { sight, observer: seat.slot, targets: list.as_slice() });
            }
        }
    }

    #[inline]
    fn observer(&mut self, observer: u32, seated: Option<Seated<'_>>, hints: Option<Hints<'_>>) {
        let mut fits = true;
        self.collector.collect(observer, seated, hints, &mut |_| fits = false);
        let Collector { sets, list, .. } = &self.collector;
        if !fits {
            (self.too_many)(observer, self.visit);
        } else if list.len > 0 {
            (self.visit)(Updates { sight: sets.sight, observer, targets: list.as_slice() });
        }
    }
}

/// The `changed` lanes as a list, if trying each is quicker than going through a row's words.
#[inline(always)]
fn few_lanes(changed: &[u64]) -> Option<heapless::Vec<u16, WORD>> {
    let lanes = changed.iter().enumerate().flat_map(|(word, &lanes)| lanes_of(word, lanes));
    (count_bits(changed) < WORD.min(2 * changed.len())).then(|| lanes.map(|it| it as u16).collect())
}

/// Starts `list` with the targets in a row that are due, and returns whether they fitted.
#[inline(always)]
fn add_row<L: Lanes>(
    simd: L,
    Seated { sector, seat }: Seated<'_>,
    changed: &[u64],
    few: Option<&[u16]>,
    list: &mut Slots<'_>,
) -> bool {
    let (row, flags, mut fits) = (sector.row(seat), sector.seats[seat].flags, true);
    let words = sector.slots.iter().zip(row.words).zip(changed);
    if flags.contains(SeatFlags::NOTED) {
        let unbudgeted = all_if(!flags.contains(SeatFlags::BUDGETED));
        for (((slots, visible), changed), (due, lingering)) in
            words.zip(row.get(DUE).iter().zip(row.get(LINGERING)))
        {
            fits &= add(simd, list, slots, visible & !lingering & changed & unbudgeted | due);
        }
    } else if flags.contains(SeatFlags::BUDGETED) {
        // All that a budget lets through has a state, and this row has none.
    } else if let Some(few) = few.filter(|_| sector.rows.count > 0) {
        for lane in few.iter().map(|&lane| usize::from(lane)) {
            list.room[list.len] = sector.slots.as_flattened()[lane];
            list.len += usize::from(has_bit(row.words, lane));
        }
    } else {
        for ((slots, visible), changed) in words {
            fits &= add(simd, list, slots, visible & changed);
        }
    }
    fits
}

#[inline(always)]
fn add<L: Lanes>(simd: L, list: &mut Slots<'_>, slots: &[u32; WORD], lanes: u64) -> bool {
    let Some(out) = list.room[list.len..].first_chunk_mut() else { return false };
    list.len += simd.select(slots, lanes, out);
    true
}

/// Adds the changed targets that an observer always sees. Returns whether they fitted.
#[inline(never)]
fn add_linked(sight: &Sight<'_>, observer: u32, with_globals: bool, list: &mut Slots<'_>) -> bool {
    let mut fits = true;
    Viewer::new(sight, observer, When::Last).for_each_linked(
        with_globals,
        |it| sight.entities.has(it, Marks::CHANGED),
        |target| {
            fits &= list.len < list.room.len();
            if fits {
                list.push(target);
            }
        },
    );
    fits
}

/// `None` if the sector is too large for `room`.
#[inline(always)]
fn find_hints<'r, L: Lanes>(
    simd: L,
    sets: &Sets<'_>,
    sector: SectorView<'_>,
    [recent, parents]: &'r mut [[u64; HINTED_WORDS]; 2],
) -> Option<Hints<'r>> {
    let (sight, words, period) = (sets.sight, sector.used.len(), sets.recency.longest_period);
    let (recent, parents) = (recent.get_mut(..words)?, &mut parents[..words]);
    let with_marks = if period <= 1 || sight.has_families { words } else { 0 };
    for_each_marks(
        sight,
        &sector.slots[..with_marks],
        #[inline(always)]
        |word, marks| {
            recent[word] = simd.flagged(marks, Marks::CHANGED.bits());
            parents[word] = simd.flagged(marks, Marks::PARENT.bits());
        },
    );
    for (word, slots) in sector.slots.iter().enumerate() {
        if period > 1 {
            let mut dates = [0; WORD];
            dates
                .iter_mut()
                .zip(slots)
                .for_each(|(date, &slot)| *date = sight.entities.changed_at[slot as usize]);
            [recent[word]] = simd.filter(
                u64::MAX,
                #[inline(always)]
                |at| {
                    [simd
                        .word(sight.tick as u32)
                        .minus(simd.load_words(&dates, at))
                        .less(simd.word(period.into()))]
                },
            );
        }
    }
    Some(Hints { recent, parents })
}

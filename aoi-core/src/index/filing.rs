//! Bringing the index up to the next tick: in place where possible, else by a counting sort.

use super::classes::{CLASSES, Classifier, admit};
use super::grid::Grid;
use super::{Bits, Shelf, Shelves};
use crate::geometry::{Bounds, Point, larger, smaller};
use crate::kernel::BLOCK;
use crate::tables::{Flags, KindTable, Record, State, When};

/// Rows are as tall as a square that holds this many entities. The best height depends on the
/// density alone: wider views make both more rows and longer runs.
const ENTITIES_PER_SQUARE: f32 = 5.0;
/// The slack, as a share of the row height. More means fewer rebuilds and longer runs.
const SLACK: f32 = 0.16;

/// While sorting, the top bits of an entry's slot say which position it lacks.
const NO_LAST: u32 = 1 << 31;
const NO_NEXT: u32 = 1 << 30;

/// What filing needs to know about the world as a whole.
#[derive(Clone, Copy)]
pub(crate) struct Survey {
    /// Slots from here on were never used.
    pub used: usize,
    pub entities: usize,
    /// The typical reach of a view, or some length on the world's scale if it has none.
    pub reach: f32,
    pub observers: usize,
    pub has_views: bool,
}

impl Survey {
    /// A rebuild costs by the entity and drift by the observer, so with few observers it pays to
    /// let entities drift farther.
    fn patience(&self) -> f32 {
        (self.entities / self.observers.max(1)).isqrt().clamp(1, 3) as f32
    }
}

pub(crate) struct Filing<'a> {
    pub(super) x: [&'a mut [f32]; 2],
    pub(super) y: [&'a mut [f32]; 2],
    pub(super) slots: &'a mut [u32],
    pub(super) places: &'a mut [u32],
    pub(super) bodies: &'a mut [f32],
    pub(super) seen_from: &'a mut [f32],
    pub(super) reaches: &'a mut [f32],
    pub(super) buckets: &'a mut [u32],
    pub(super) shelves: &'a mut Shelves,
    pub(super) records: &'a mut [Record],
    pub(super) kinds: KindTable<'a>,
}

/// One rebuild of one set of shelves.
struct Sort<'m> {
    /// `None` is every slot, into the settled set. A list goes into the recent set.
    members: Option<&'m [u32]>,
    survey: Survey,
    /// A longer step is filed as halves.
    max_step: f32,
}

/// One entry to be.
#[derive(Clone, Copy)]
struct Piece {
    /// The version that it is filed by.
    state: State,
    lacks: u32,
}

impl Sort<'_> {
    fn first_shelf(&self) -> usize {
        if self.members.is_some() { CLASSES } else { 0 }
    }

    fn classifier<'a>(&self, kinds: KindTable<'a>) -> Classifier<'a> {
        Classifier::new(kinds, self.survey.reach, self.first_shelf())
    }

    #[inline(always)]
    fn slots(&self) -> impl Iterator<Item = usize> {
        let len = self.members.map_or(self.survey.used, <[u32]>::len);
        (0..len).map(|index| self.members.map_or(index, |members| members[index] as usize))
    }

    /// The half with the next position comes last, so that its place ends up pointing at it.
    #[inline(always)]
    fn pieces(&self, record: &Record, mut file: impl FnMut(Piece)) {
        let whole = !record.flags.contains(Flags::RESTYLED) && record.step() <= self.max_step;
        if !whole && record.last.exists() {
            file(Piece { state: record.last, lacks: NO_NEXT });
        }
        if record.next.exists() {
            file(Piece { state: record.next, lacks: if whole { 0 } else { NO_LAST } });
        }
    }
}

impl Filing<'_> {
    /// Gives every changed entity in `queue` an entry with its next position. `spare` has room
    /// for every slot.
    pub fn update(&mut self, queue: &[u32], survey: Survey, spare: &mut [u32]) {
        let recent = self.shelves.entries - self.shelves.settled_entries;
        // The recent set costs every scan a little, and itself a rebuild each time that it grows.
        // When many observers are about to scan, that little is more than a full rebuild costs.
        let scans = survey.observers.min(3 * queue.len());
        let allowance = (survey.used / 2).saturating_sub(self.shelves.debt + 6 * scans);
        let most = allowance.min(survey.used / 16).saturating_sub(recent);
        let evicted = self.move_in_place(queue, spare, most);
        let overdue =
            recent > survey.used / 16 || (allowance == 0 && recent + self.shelves.debt > 0);
        if evicted == 0 && !overdue {
            return;
        }

        let max_step = self.max_step(queue, survey.reach);
        let room = self.slots.len() - self.shelves.settled_entries;
        if evicted > most || overdue || 2 * (evicted + recent) > room {
            self.sort(&Sort { members: None, survey, max_step });
            self.shelves.debt = self.shelves.entries - survey.entities;
        } else {
            let count = self.withdraw(spare, evicted);
            self.sort(&Sort { members: Some(&spare[..count]), survey, max_step });
            self.shelves.debt += count;
        }
    }

    /// Writes the moves that stay within the slack, lists the others in `evicted` and counts them.
    /// Gives up past `most`, since all will be filed anew.
    fn move_in_place(&mut self, queue: &[u32], evicted: &mut [u32], most: usize) -> usize {
        let mut count = 0;
        for &slot in queue {
            let record = &mut self.records[slot as usize];
            if !record.flags.intersects(Flags::CHANGED) {
                continue;
            }
            let shelf = &mut self.shelves.all[usize::from(record.shelf)];
            // Rounded up, so that many tiny steps are never lost.
            let notch = shelf.slack / 255.0;
            let odometer = f32::from(record.odometer) + record.step() / notch + 1.001;
            if odometer < 256.0 && !record.flags.contains(Flags::RESTYLED) {
                record.odometer = odometer as u8;
                if odometer * notch > shelf.drift {
                    shelf.drift = odometer * notch;
                }
                let entry = self.places[slot as usize] as usize;
                self.x[When::Next as usize][entry] = record.next.position.x;
                self.y[When::Next as usize][entry] = record.next.position.y;
            } else {
                evicted[count] = slot;
                count += 1;
                if count > most {
                    break;
                }
            }
        }
        count
    }

    /// The longest step that is worth widening every scan for, from a sample of the movers.
    fn max_step(&self, queue: &[u32], reach: f32) -> f32 {
        let sample = queue.iter().step_by(queue.len() / 64 + 1);
        let steps = sample.map(|&slot| self.records[slot as usize].step());
        let mean =
            steps.clone().filter(|&step| step <= reach).sum::<f32>() / steps.count().max(1) as f32;
        smaller(larger(4.0 * mean, reach / 8.0), reach)
    }

    /// Blanks the entries of the first `evicted` of `members`, adds the rest of the recent set to
    /// them, and returns their number.
    fn withdraw(&mut self, members: &mut [u32], evicted: usize) -> usize {
        for &slot in &members[..evicted] {
            let record = &self.records[slot as usize];
            if record.last.exists() {
                for column in self.x.iter_mut().chain(&mut self.y) {
                    column[self.places[slot as usize] as usize] = f32::NAN;
                }
            }
        }
        let mut count = evicted;
        for entry in self.shelves.settled_entries..self.shelves.entries {
            if !self.x[When::Last as usize][entry].is_nan() {
                members[count] = self.slots[entry];
                count += 1;
            }
        }
        count
    }

    fn sort(&mut self, sort: &Sort<'_>) {
        let first_shelf = sort.first_shelf();
        let (first_entry, first_bucket, room) = match sort.members {
            // An eighth of the buckets is kept for the recent set.
            None => (0, 0, self.buckets.len() - self.buckets.len() / 8),
            Some(_) => {
                let taken = self.shelves.settled_buckets;
                (self.shelves.settled_entries, taken, self.buckets.len() - taken)
            }
        };
        let total = self.measure(sort, first_entry);
        let room = room.min(3 * total);

        // Each count shows how dense the shelves really are, which corrects the next guess.
        let mut past_bucket = first_bucket;
        for attempt in 1..=4 {
            past_bucket = self.lay_out(sort, first_bucket, room, total);
            self.buckets[first_bucket..past_bucket].fill(0);
            self.count(sort);
            if self.fit_rows(sort) || attempt == 4 {
                break;
            }
        }
        self.scatter(sort);
        self.fill(first_entry..first_entry + total);
        self.list_reaches(sort);

        let shelves = &mut self.shelves;
        (shelves.entries, shelves.fresh_from) = (first_entry + total, first_entry);
        if first_shelf == 0 {
            (shelves.settled_entries, shelves.settled_buckets) = (total, past_bucket);
        }
    }

    /// The shelves of the set being sorted that have entries.
    fn stocked(&self, sort: &Sort<'_>) -> Bits {
        Bits(self.shelves.stocked >> sort.first_shelf() << sort.first_shelf())
    }

    /// Gives each shelf its range of entries and its extremes, and returns the total.
    fn measure(&mut self, sort: &Sort<'_>, first_entry: usize) -> usize {
        let first_shelf = sort.first_shelf();
        for (shelf, number) in self.shelves.all.iter_mut().zip(0..).skip(first_shelf) {
            let (bounds, grid) = (Bounds::EMPTY, shelf.grid);
            let (core, least_reach) = (f32::INFINITY, f32::INFINITY);
            *shelf = Shelf { bounds, core, least_reach, round: true, number, grid, ..Shelf::EMPTY };
        }
        let mut classifier = sort.classifier(self.kinds);
        for slot in sort.slots() {
            let record = &self.records[slot];
            sort.pieces(record, |Piece { state, lacks }| {
                let (shelf, another_kind) = classifier.shelf(state.kind, record.flags);
                let shelf = &mut self.shelves.all[shelf];
                shelf.end += 1;
                shelf.bounds = shelf.bounds.union(Bounds::at(state.position));
                if lacks != 0 {
                    shelf.has_halves = true;
                } else if record.step() > shelf.drift {
                    shelf.drift = record.step();
                }
                if another_kind {
                    admit(shelf, self.kinds, state.kind);
                }
            });
        }

        self.shelves.stocked &= (1 << first_shelf) - 1;
        self.shelves.with_landmarks &= self.shelves.stocked;
        let mut past = first_entry as u32;
        for index in first_shelf..first_shelf + CLASSES {
            let shelf = &mut self.shelves.all[index];
            self.shelves.stocked |= u32::from(shelf.end > 0) << index;
            self.shelves.with_landmarks |= u32::from(shelf.has_landmarks) << index;
            (shelf.start, shelf.end) = (past, past + shelf.end);
            past = shelf.end;
        }
        past as usize - first_entry
    }

    /// Shares `room` buckets among the shelves, and returns the first that is left over.
    fn lay_out(
        &mut self,
        sort: &Sort<'_>,
        first_bucket: usize,
        room: usize,
        total: usize,
    ) -> usize {
        let mut bucket = first_bucket as u32;
        for index in self.stocked(sort) {
            let shelf = &mut self.shelves.all[index];
            let len = shelf.entries().len();
            let share = (room as u64 * len as u64 / total as u64) as u32;
            let (lowest, highest) = row_height_limits(shelf, sort.survey);
            if len <= BLOCK || share < 4 {
                (shelf.grid, shelf.slack) = (Grid::NONE, highest);
                continue;
            }
            let guess =
                if shelf.grid.row_height > 0.0 { shelf.grid.row_height } else { highest / 3.0 };
            let row_height = smaller(larger(guess, lowest), highest);
            shelf.grid = Grid::new(shelf.bounds, row_height, bucket, share - 1);
            shelf.slack = shelf.grid.row_height * SLACK * sort.survey.patience();
            bucket += shelf.grid.words();
        }
        bucket as usize
    }

    fn count(&mut self, sort: &Sort<'_>) {
        let mut classifier = sort.classifier(self.kinds);
        for slot in sort.slots() {
            let record = &self.records[slot];
            sort.pieces(record, |Piece { state, .. }| {
                let shelf = &self.shelves.all[classifier.shelf(state.kind, record.flags).0];
                if shelf.grid.buckets > 0 {
                    *shelf.grid.enter(self.buckets, state.position) += 1;
                }
            });
        }
    }

    /// Turns the counts into the end of each bucket, and notes the row height that they call for.
    /// Returns whether all shelves were near enough to theirs.
    fn fit_rows(&mut self, sort: &Sort<'_>) -> bool {
        let mut fits = true;
        for index in self.stocked(sort) {
            let shelf = &mut self.shelves.all[index];
            let (grid, len) = (shelf.grid, shelf.entries().len() as f32);
            if grid.buckets == 0 {
                continue;
            }
            let (mut end, mut squares) = (shelf.start, 0_u64);
            for count in &mut self.buckets[grid.first_bucket as usize..][..=grid.buckets as usize] {
                squares += u64::from(*count) * u64::from(*count);
                end += *count;
                *count = end;
            }
            // The density as an entity meets it, which empty space does not dilute.
            let strangers = if grid.wraps() { len / grid.buckets as f32 } else { 0.0 };
            let cellmates = larger(squares as f32 / len - 1.0 - strangers, 0.01);
            let density = cellmates * grid.cells_per_area();
            let (lowest, highest) = row_height_limits(shelf, sort.survey);
            let ideal =
                smaller(larger(libm::sqrtf(ENTITIES_PER_SQUARE / density), lowest), highest);
            fits &= (0.6..1.6).contains(&(ideal / grid.row_height));
            shelf.grid.row_height = ideal;
            shelf.crowded = ideal < sort.survey.reach / 5.0;
        }
        fits
    }

    /// Deals each entry's slot into its bucket from the back, which leaves the bucket's start.
    fn scatter(&mut self, sort: &Sort<'_>) {
        let mut classifier = sort.classifier(self.kinds);
        let mut dealt = [0; 2 * CLASSES];
        for slot in sort.slots() {
            let record = &mut self.records[slot];
            let mut number = record.shelf;
            sort.pieces(record, |Piece { state, lacks }| {
                let index = classifier.shelf(state.kind, record.flags).0;
                let shelf = &self.shelves.all[index];
                let entry = if shelf.grid.buckets > 0 {
                    let end = shelf.grid.enter(self.buckets, state.position);
                    *end -= 1;
                    *end
                } else {
                    dealt[index] += 1;
                    shelf.end - dealt[index]
                };
                self.slots[entry as usize] = slot as u32 | lacks;
                (number, self.places[slot]) = (index as u8, entry);
            });
            (record.shelf, record.odometer) = (number, 0);
        }
    }

    /// Fills the other columns from the slots. Gathering once beats scattering into each.
    fn fill(&mut self, entries: core::ops::Range<usize>) {
        for entry in entries {
            let (slot, lacks) = (self.slots[entry] & !(NO_LAST | NO_NEXT), self.slots[entry]);
            let record = &self.records[slot as usize];
            let last = if lacks & NO_LAST == 0 { &record.last } else { &State::ABSENT };
            let next = if lacks & NO_NEXT == 0 { &record.next } else { &State::ABSENT };
            self.slots[entry] = slot;
            for (when, Point { x, y }) in [last.position, next.position].into_iter().enumerate() {
                (self.x[when][entry], self.y[when][entry]) = (x, y);
            }
            if let Some(seen_from) = self.seen_from.get_mut(entry) {
                let traits =
                    self.kinds.traits(if lacks & NO_NEXT == 0 { next.kind } else { last.kind });
                *seen_from = traits.seen_from.unwrap_or(f32::NAN);
                self.bodies[entry] = traits.radius;
            }
        }
    }

    fn list_reaches(&mut self, sort: &Sort<'_>) {
        for index in self.stocked(sort) {
            let shelf = &mut self.shelves.all[index];
            shelf.lists_reaches = shelf.least_reach < shelf.reach && !self.reaches.is_empty();
            for entry in shelf.entries().filter(|_| shelf.lists_reaches) {
                let kind = self.records[self.slots[entry] as usize].next.kind;
                self.reaches[entry] = self.kinds.get(kind).signed_reach();
            }
        }
    }
}

/// Rows much lower than a view only multiply its runs, and rows taller than it lengthen them.
fn row_height_limits(shelf: &Shelf, survey: Survey) -> (f32, f32) {
    let scanned_from = larger(larger(shelf.body, shelf.seen_from), survey.reach);
    let highest =
        if survey.has_views { 2.0 * scanned_from } else { crate::MAX_COORDINATE / 1024.0 };
    (scanned_from / 6.0, larger(highest, scanned_from))
}

//! From the lanes that flipped to the diffs that the caller gets.

use core::cmp::Reverse;

use super::in_place::Batch;
use super::row::Row;
use crate::diff::{Diff, TickStats};
use crate::kernel::{Bits, Lanes, SCALAR, Slots, WORD, lanes_of, prefetch, with_lanes};
use crate::sectors::SectorView;
use crate::sight::{Sight, Viewer};
use crate::storage::Storage;
use crate::tables::{Marks, When};
use crate::tuning::{CACHED_SLOTS, FEW_FLIPS};

pub(crate) struct Sinks<'a> {
    pub stats: &'a mut TickStats,
    pub visit: &'a mut dyn FnMut(Diff<'_>),
    /// While there is one, diffs go here instead; see [`parallel`](super::parallel).
    #[cfg(feature = "parallel")]
    pub journal: Option<alloc::vec::Vec<u32>>,
}

/// The diff that is being put together.
pub(super) struct Output<'a> {
    pub sight: &'a Sight<'a>,
    pub sinks: Sinks<'a>,
    pub leave: Slots<'a>,
    /// The enters, and after them the last `reparented`, which stay visible and change their parent.
    pub enter: Slots<'a>,
    pub reparented: usize,
}

impl Output<'_> {
    /// Adds the targets that left or entered the scratch row.
    pub fn add_flips<S: Storage>(&mut self, row: &Row<'_, S>) {
        let (saw, sees) = (&row.saw[..row.words()], &*row.planes.words);
        if S::HAS_SPARE {
            with_lanes!(self.sight.machine, |simd| self.add_flips_with(simd, row.slots, saw, sees));
        } else {
            // Rows of private lanes are short, and each size of inline world has its own copy of this code.
            self.add_flips_with(SCALAR, row.slots, saw, sees);
        }
    }

    #[inline(always)]
    fn add_flips_with<L: Lanes>(&mut self, simd: L, slots: &[u32], saw: &[u64], sees: &[u64]) {
        let lists = &mut [self.leave.reborrow(), Slots::new(self.enter.room)];
        for (word, (saw, &sees)) in saw.iter().zip(sees).enumerate() {
            let is_dense = L::WIDTH > 1 && (saw ^ sees).count_ones() > 2 * FEW_FLIPS;
            list_flips(simd, lists, &slots[word * WORD..], [saw ^ sees, sees], is_dense);
        }
        (self.leave.len, self.enter.len) = (lists[0].len, lists[1].len);
    }

    /// Hands out the diffs of a batch of rows from seat `first` on, in which `flipped` words have flips.
    pub fn hand_out_rows(
        &mut self,
        sector: SectorView<'_>,
        first: usize,
        batch: &Batch<'_>,
        flipped: usize,
    ) {
        if flipped > 0 {
            let words = &batch.counts[..flipped];
            with_lanes!(self.sight.machine, |simd| self.hand_out_words(
                simd,
                sector,
                first,
                words,
                batch.flips
            ));
        }
    }

    #[inline(always)]
    fn hand_out_words<L: Lanes>(
        &mut self,
        simd: L,
        sector: SectorView<'_>,
        first: usize,
        words: &[u32],
        flips: &[u64],
    ) {
        let (sight, slots, width) = (self.sight, sector.slots, sector.width);
        let (seats, rows) = (&sector.seats[first..], sector.row(first).words);
        // Multiplying is quicker than dividing, and as exact for numbers of this size.
        let inverse = (1 << 44) / width.max(1) as u64 + 1;
        let place = |word: u32| {
            let seat = ((u64::from(word) * inverse) >> 44) as usize;
            (seat, word as usize - seat * width)
        };
        let is_dense = words.iter().take(8).map(|&it| flips[it as usize].count_ones()).sum::<u32>()
            > 8 * FEW_FLIPS;
        if sight.entities.ids.len() > CACHED_SLOTS {
            // Every caller reads the targets' ids, and would wait for one after another.
            let first_of =
                |it: u32| slots[place(it).1][flips[it as usize].trailing_zeros() as usize % WORD];
            words.iter().for_each(|&it| prefetch(sight.entities.ids, first_of(it)));
        }
        let lists = &mut [Slots::new(self.leave.room), Slots::new(self.enter.room)];
        for (index, &number) in words.iter().enumerate() {
            let (seat, word) = place(number);
            list_flips(
                simd,
                lists,
                &slots[word],
                [flips[number as usize], rows[number as usize]],
                is_dense,
            );
            if words.get(index + 1).is_none_or(|&next| next as usize >= (seat + 1) * width) {
                let ([leave, enter], observer) = (&mut *lists, seats[seat].slot);
                if sight.has_families {
                    (leave.len, enter.len) =
                        with_families(sight, observer, [leave.reborrow(), enter.reborrow()], true);
                }
                let (leave, enter) = (leave.as_slice(), enter.as_slice());
                self.sinks.hand_out(Diff { sight, observer, leave, enter, reparented: &[] });
                (lists[0].len, lists[1].len) = (0, 0);
            }
        }
    }

    /// See [`with_families`].
    pub fn add_families(&mut self, observer: u32, adds_children: bool) {
        let lists = [self.leave.reborrow(), self.enter.reborrow()];
        (self.leave.len, self.enter.len) =
            with_families(self.sight, observer, lists, adds_children);
    }

    pub fn add_changes_of_parent<S: Storage>(&mut self, row: &Row<'_, S>, viewer: &Viewer<'_>) {
        let (families, enters) = (self.sight.families, self.enter.len);
        for word in 0..if viewer.sees_families() { row.words() } else { 0 } {
            let kept =
                lanes_of(word, row.saw[word] & row.planes.words[word] & row.marked[word].redefined);
            let is_reparented =
                |&it: &u32| families.parent(it, When::Last) != families.parent(it, When::Next);
            kept.map(|lane| row.slots[lane])
                .filter(is_reparented)
                .for_each(|it| self.enter.push(it));
        }
        self.reparented = self.enter.len - enters;
    }

    /// Hands out the diff, unless it is empty, and starts the next.
    #[inline(always)]
    pub fn emit(&mut self, observer: u32) {
        let lens = [self.leave.len, self.enter.len, self.reparented];
        (self.leave.len, self.enter.len, self.reparented) = (0, 0, 0);
        if lens[0] + lens[1] > 0 {
            let (enter, reparented) = self.enter.room[..lens[1]].split_at(lens[1] - lens[2]);
            self.sinks.hand_out(Diff {
                sight: self.sight,
                observer,
                leave: &self.leave.room[..lens[0]],
                enter,
                reparented,
            });
        }
    }
}

/// Orders the leaves and the enters by depth, so that a parent enters before its child and leaves after it.
/// If it `adds_children`, it first adds those of the families that stay as they are. Returns the new lengths.
#[inline(never)]
fn with_families(
    sight: &Sight<'_>,
    observer: u32,
    mut lists: [Slots<'_>; 2],
    adds_children: bool,
) -> (usize, usize) {
    for (list, when) in lists.iter_mut().zip(When::BOTH) {
        let viewer = Viewer::new(sight, observer, when);
        for index in 0..if adds_children && viewer.sees_families() { list.len } else { 0 } {
            let root = list.room[index];
            if sight.entities.has(root, Marks::PARENT)
                && !sight.entities.has(root, Marks::REDEFINED)
            {
                viewer.for_each_seen_with(root, |child| list.push(child));
            }
        }
    }
    let [leave, enter] = lists.map(|list| &mut list.room[..list.len]);
    leave.sort_unstable_by_key(|&it| Reverse(sight.families.depth(it, When::Last)));
    enter.sort_unstable_by_key(|&it| sight.families.depth(it, When::Next));
    (leave.len(), enter.len())
}

/// Adds the `flipped` lanes of one word to the leaves or the enters. Vectors are quicker if it `is_dense`.
#[inline(always)]
fn list_flips<L: Lanes>(
    simd: L,
    [leave, enter]: &mut [Slots<'_>; 2],
    slots: &[u32],
    [flipped, sees]: [u64; 2],
    is_dense: bool,
) {
    if is_dense {
        leave.push_chosen(simd, slots, flipped & !sees);
        return enter.push_chosen(simd, slots, flipped & sees);
    }
    for bit in Bits(flipped) {
        // Each target goes to both lists, and stays in one.
        (leave.room[leave.len], enter.room[enter.len]) = (slots[bit], slots[bit]);
        let is_enter = (sees >> bit & 1) as usize;
        (leave.len, enter.len) = (leave.len + 1 - is_enter, enter.len + is_enter);
    }
}

impl<'a> Sinks<'a> {
    pub fn new(stats: &'a mut TickStats, visit: &'a mut dyn FnMut(Diff<'_>)) -> Self {
        Self {
            stats,
            visit,
            #[cfg(feature = "parallel")]
            journal: None,
        }
    }

    #[inline(always)]
    pub fn hand_out(&mut self, diff: Diff<'_>) {
        #[cfg(feature = "parallel")]
        if let Some(journal) = &mut self.journal {
            journal.extend([diff.observer, diff.leave.len() as u32, diff.enter.len() as u32]);
            journal.extend_from_slice(diff.leave);
            return journal.extend_from_slice(diff.enter);
        }
        self.stats.diffs += 1;
        self.stats.leaves += diff.leave.len() as u64;
        self.stats.enters += diff.enter.len() as u64;
        (self.visit)(diff);
    }
}

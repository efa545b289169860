//! The diff of an observer that stores its whole set: one with walls, borrowed eyes or limits.

use core::cmp::Ordering;

use super::Scene;
use super::judge::{Gate, Viewer};
use super::sweep::{Extent, Search};
use super::{Outcome, Scratch};
use crate::geometry::larger;
use crate::kernel::Figure;
use crate::storage::Zero;
use crate::tables::{Flags, PairTable, When};

/// What is remembered beside each target of a whole set.
pub(super) mod memo {
    /// The target is kept only by `linger`.
    pub const LINGERING: u32 = 1 << 31;
    /// An update of the target is due at this tick.
    pub const DUE: u32 = 1 << 30;
    /// The target has changed since its last update.
    pub const OWED: u32 = 1 << 29;
    /// Not stored: the target was not visible at the last tick.
    pub const NEW: u32 = 1 << 28;
    /// Not stored: the target is always seen, so no limit counts it.
    pub const EXEMPT: u32 = 1 << 27;
    /// The ticks for which it has lingered, or else for which its update has waited.
    pub const COUNT: u32 = EXEMPT - 1;
}

const SAW: u8 = 1;
const PASSES: u8 = 2;

/// A target in the running.
#[derive(Clone, Copy)]
pub(crate) struct Ranked {
    /// The lesser goes first.
    pub(super) key: u64,
    pub(super) slot: u32,
    pub(super) memo: u32,
}

impl Zero for Ranked {
    const ZERO: Self = Self { key: 0, slot: 0, memo: 0 };
}

impl Scene<'_> {
    pub(super) fn refresh_whole(
        &self,
        slot: u32,
        pairs: PairTable<'_>,
        scratch: &mut Scratch<'_>,
    ) -> Outcome {
        let observer = self.viewer(slot, When::Next);
        let rules = &observer.traits.rules;
        let (count, by_place) = self.gather_candidates(&observer, pairs, scratch);
        let Scratch { keep, leave, enter, marks, memos, ranked } = scratch;
        let ranks = rules.max_enters.or(rules.max_visible).is_some();

        let (mut len, mut exempt) = (0, 0);
        for index in 0..count {
            let Ranked { slot: target, memo: before, .. } = ranked[index];
            let passes = core::mem::take(&mut marks[target as usize]) & PASSES != 0;
            let Some(memo) = self.next_memo(&observer, target, before, passes) else {
                leave.push(target);
                continue;
            };
            let key = if ranks { self.rank(&observer, target, memo) } else { 0 };
            ranked[len] = Ranked { key, slot: target, memo };
            exempt += usize::from(memo & memo::EXEMPT != 0);
            len += 1;
        }

        // The newcomers by place are last, and none of them was dropped above.
        let first_newcomer = len - by_place;
        len = first_newcomer + self.select(&mut ranked[first_newcomer..len], 0, rules.max_enters);
        let kept = self.select(&mut ranked[..len], exempt, rules.max_visible);
        let pushed_out = ranked[kept..len].iter().filter(|item| item.memo & memo::NEW == 0);
        pushed_out.for_each(|item| leave.push(item.slot));
        let visible = &mut ranked[..kept];
        if let Some(budget) = rules.max_updates {
            self.spend_budget(&observer, visible, budget as usize);
        }

        // Should pair memory run out, the tail is put off: so the exempt enter before the others.
        for (mask, wanted) in [
            (memo::NEW, 0),
            (memo::NEW | memo::EXEMPT, memo::NEW | memo::EXEMPT),
            (memo::NEW | memo::EXEMPT, memo::NEW),
        ] {
            for item in visible.iter().filter(|item| item.memo & mask == wanted) {
                memos[keep.len] = item.memo & !(memo::NEW | memo::EXEMPT);
                keep.push(item.slot);
                if wanted != 0 {
                    enter.push(item.slot);
                }
            }
        }

        let borrows = observer.record.flags.contains(Flags::BORROWS);
        let may_stray = |item: &&Ranked| {
            item.memo & memo::EXEMPT == 0 && (borrows || item.memo & memo::LINGERING != 0)
        };
        let distance = |item: &Ranked| {
            observer.record.next.position.axis_distance(self.roster.get(item.slot).next.position)
        };
        Outcome {
            whole: true,
            // With no memo and no diff, the same input would give the same set again.
            pending: memos[..keep.len].iter().any(|&memo| memo != 0)
                || (ranks && enter.len + leave.len > 0),
            predecessor: None,
            stray: visible.iter().filter(may_stray).map(distance).fold(0.0, larger),
        }
    }

    /// Lists those it saw, then the newcomers that it always sees, then those by place, and marks
    /// all that pass by place. Returns the total, and the number of the last sort.
    fn gather_candidates(
        &self,
        observer: &Viewer<'_>,
        pairs: PairTable<'_>,
        scratch: &mut Scratch<'_>,
    ) -> (usize, usize) {
        let (slot, Scratch { marks, ranked, .. }) = (observer.slot, scratch);
        let mut count = 0;
        let mut add =
            |ranked: &mut [Ranked], marks: &mut [u8], target: u32, memo: u32, mark: u8| {
                if marks[target as usize] == 0 {
                    ranked[count] = Ranked { key: 0, slot: target, memo };
                    count += 1;
                }
                marks[target as usize] |= mark;
                count
            };

        let mut others = 0;
        if self.stores_all(observer.record, When::Last) {
            pairs
                .list(slot)
                .items()
                .for_each(|(target, memo)| others = add(ranked, marks, target, memo, SAW));
        } else {
            self.for_each_visible(slot, pairs, &mut |hits| {
                hits.iter().for_each(|&target| others = add(ranked, marks, target, 0, SAW));
            });
        }
        let saw = others;
        self.for_each_linked(observer, &mut |target| {
            others = add(ranked, marks, target, memo::NEW, PASSES)
        });

        let (mut total, horizon) = (others, self.horizon(observer, &ranked[..saw], marks));
        self.for_each_eye(observer, &mut |eye| {
            let mut consider = |hits: &mut [u32]| {
                for &mut target in hits {
                    let mark = marks[target as usize];
                    if mark & PASSES == 0
                        && self.gate(observer, target) == Gate::ByPlace
                        && self.place(eye, target, mark == SAW).is_some()
                    {
                        total = add(ranked, marks, target, memo::NEW, PASSES);
                    }
                }
            };
            let in_view = Search { extent: Extent::Body, ..Search::new(eye.staying, When::Next) };
            let landmarks = Search::landmarks(eye.position, eye.band(true), When::Next);
            match horizon {
                Some(nearer) => self.find(Search::new(nearer, When::Next), &mut consider),
                None => {
                    [in_view, landmarks].into_iter().for_each(|it| self.find(it, &mut consider))
                }
            }
        });
        (total, total - others)
    }

    /// If those who stay fill the cap, the circle outside which no newcomer can outrank them. That
    /// spares a capped observer most of a crowd. Marks those of `saw` that pass by place.
    fn horizon(&self, observer: &Viewer<'_>, saw: &[Ranked], marks: &mut [u8]) -> Option<Figure> {
        let cap = observer.traits.rules.max_visible? as usize;
        if saw.len() < cap || observer.record.flags.contains(Flags::BORROWS) {
            return None;
        }
        let eye = self.eye(observer.slot, When::Next);
        let (mut staying, mut lowest, mut farthest) = (0, i32::MAX, 0.0);
        for &Ranked { slot: target, .. } in saw {
            if self.gate(observer, target) == Gate::ByPlace
                && self.place(&eye, target, true).is_some()
            {
                let record = self.roster.get(target);
                marks[target as usize] |= PASSES;
                staying += 1;
                lowest = lowest.min(self.traits(record, When::Next).priority);
                farthest = larger(farthest, eye.position.distance_squared(record.next.position));
            }
        }
        let radius = larger(libm::sqrtf(farthest) * 1.001 - eye.band(true), 0.0);
        let unrivalled = self.entries.shelves().all(|shelf| shelf.priority <= lowest);
        (staying >= cap && unrivalled).then_some(Figure::circle(eye.position, radius))
    }

    /// The memo with which `target` stays in the running, if it does.
    #[inline(always)]
    fn next_memo(
        &self,
        observer: &Viewer<'_>,
        target: u32,
        before: u32,
        passes: bool,
    ) -> Option<u32> {
        let (gate, rules) = (self.gate(observer, target), &observer.traits.rules);
        let lingered = before & memo::LINGERING != 0;
        let owed = if rules.max_updates.is_some() { before & memo::OWED } else { 0 };
        if gate.is_always() || (gate == Gate::ByPlace && passes) {
            let carried = match (lingered, rules.max_updates) {
                // Whatever it did while out of sight must now arrive.
                (true, None) => memo::DUE,
                (false, Some(_)) => owed | before & memo::COUNT,
                _ => owed,
            };
            return Some(
                carried | before & memo::NEW | if gate.is_always() { memo::EXEMPT } else { 0 },
            );
        }
        let ticks = 1 + if lingered { before & memo::COUNT } else { 0 };
        (gate == Gate::ByPlace && ticks <= rules.linger.into())
            .then_some(memo::LINGERING | owed | ticks)
    }

    /// Priority, highest first; then distance, less the band for one that was visible.
    pub(super) fn rank(&self, observer: &Viewer<'_>, target: u32, memo: u32) -> u64 {
        let record = self.roster.get(target);
        let priority = (self.traits(record, When::Next).priority ^ i32::MAX) as u32;
        let band = self.kinds.get(observer.record.next.kind).view.band();
        let bonus = if memo & memo::NEW == 0 { band } else { 0.0 };
        let distance = observer.record.next.position.distance(record.next.position) - bonus;
        let bits = distance.to_bits();
        let ascending = if distance < 0.0 { !bits } else { bits | 1 << 31 };
        u64::from(priority) << 32 | u64::from(ascending)
    }

    /// By key; then the visible first; then by id.
    #[inline]
    pub(super) fn compare(&self, a: &Ranked, b: &Ranked) -> Ordering {
        let tie_break = |item: &Ranked| (item.memo & memo::NEW, self.roster.id(item.slot));
        a.key.cmp(&b.key).then_with(|| tie_break(a).cmp(&tie_break(b)))
    }

    /// Moves the `exempt` and the best `limit` of the others to the front, and counts them.
    fn select(&self, items: &mut [Ranked], exempt: usize, limit: Option<u32>) -> usize {
        let kept = limit.map_or(usize::MAX, |limit| exempt.saturating_add(limit as usize));
        if kept < items.len() {
            let counted = |item: &Ranked| item.memo & memo::EXEMPT == 0;
            items.select_nth_unstable_by(kept, |a, b| {
                counted(a).cmp(&counted(b)).then_with(|| self.compare(a, b))
            });
        }
        kept.min(items.len())
    }
}

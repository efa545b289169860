//! The diff of an observer that stores only its band. This is the hot path.
//!
//! 1. Gather into `keep` those it saw that may not be sure any more, and into `enter` those that
//!    may have become sure. For a steady observer that is its held list, plus the few lanes that
//!    differ between its last view and its next. For any other it is both sets in full.
//! 2. Sort out `keep`: those past the band leave, and those in it are the new held list. Those that
//!    are sure were visible all along, so they are struck from `enter`.
//!
//! Between a steady observer and an ordinary target, no rule can change its mind within a tick.
//! So lanes decide such pairs, and only [special](Scene::is_special) targets are judged one by one.

use super::Scene;
use super::judge::{Gate, Zone};
use super::refresh::{Plan, Scratch};
use super::sweep::{Extent, Sweep, retain};
use crate::geometry::Bounds;
use crate::index::Bits;
use crate::kernel::{FLAG, Figure, Job, Lanes, form};
use crate::tables::{Flags, Kind, List, Record, When};

struct Lean<'a, 's> {
    scene: &'a Scene<'a>,
    plan: &'a Plan<'a>,
    slot: u32,
    record: &'a Record,
    kind: &'a Kind,
    steady: bool,
    /// It looks for changes itself, rather than only in its notes.
    scans: bool,
    scratch: &'a mut Scratch<'s>,
    /// Some slots are marked.
    marked: bool,
}

impl Scene<'_> {
    #[inline(always)]
    pub(super) fn refresh_lean(
        &self,
        slot: u32,
        held: List<'_>,
        plan: &Plan<'_>,
        scratch: &mut Scratch<'_>,
    ) {
        let record = self.roster.get(slot);
        let kind = self.kinds.get(record.next.kind);
        // Lanes know nothing of height, and after a jump the two views have little in common.
        let steady = !(plan.afresh
            | record.flags.contains(Flags::RESTYLED)
            | kind.view.height().is_some()
            | (record.step() > kind.reach));
        if steady {
            held.copy_to(scratch.keep.room);
            scratch.keep.len = held.len;
        } else {
            self.gather_all(slot, held, scratch);
        }
        let scans = steady & (plan.dense | record.flags.contains(Flags::UPDATED));
        let mut job =
            Lean { scene: self, plan, slot, record, kind, steady, scans, scratch, marked: false };
        self.machine.run(form::of(&kind.view), &mut job);
    }

    #[inline(never)]
    fn gather_all(&self, slot: u32, held: List<'_>, scratch: &mut Scratch<'_>) {
        self.for_each_visible(slot, held, &mut |hits| scratch.keep.append(hits));
        self.for_each_sure(slot, When::Next, &mut |hits| scratch.enter.append(hits));
    }

    /// Whether the next tick may change a rule about `target`, or it has a range of its own.
    #[inline(always)]
    fn is_special(&self, target: u32) -> bool {
        self.ruled && self.roster.get(target).flags.intersects(Flags::RESTYLED | Flags::LANDMARK)
    }
}

impl Job for Lean<'_, '_> {
    #[inline(always)]
    fn run<L: Lanes, const FORM: u8>(&mut self, like: L) {
        let entering = self.figure::<FORM>(When::Next, false);
        if self.scans {
            self.gather_flips(like, self.figure::<FORM>(When::Last, false), entering);
        }
        let mut decided = 0;
        if self.scene.ruled | self.record.flags.contains(Flags::NOTED) {
            decided = self.apply_notes_and_rules();
        }
        self.sort_out(like, decided, entering, self.figure::<FORM>(When::Next, true));
        if self.marked {
            self.strike_marked();
        }
    }
}

impl Lean<'_, '_> {
    #[inline(always)]
    fn figure<const FORM: u8>(&self, when: When, staying: bool) -> Figure {
        let state = self.record.state(when);
        Figure::of(&self.kind.view, state.position, state.facing, staying, self.scene.cell)
            .assume::<FORM>()
    }

    /// Gathers the entries that are in one of the two views and not in the other.
    #[inline(always)]
    fn gather_flips<L: Lanes>(&mut self, like: L, last: Figure, next: Figure) {
        let (scene, window, mut buffer) =
            (self.scene, last.outer().union(next.outer()), L::buffer());
        for shelf in scene.entries.shelves() {
            let (sizes, largest) = scene.sizes(shelf, Extent::Body);
            let skips_middle = shelf.crowded && !shelf.has_halves;
            let hole =
                if skips_middle { last.inner().intersection(next.inner()) } else { Bounds::EMPTY };
            let runs = shelf.runs(scene.entries.buckets, window.grown(largest), hole);
            let figures = [(last, When::Last), (next, When::Next)];
            let mut sweep = Sweep { figures, sizes, except: None, runs, rest: 0..0 };
            while let flips @ [_, ..] = sweep.next(like, &scene.entries, buffer.as_mut()) {
                let flips = if scene.ruled { self.vet(flips) } else { flips };
                let Scratch { keep, enter, .. } = self.scratch;
                for &flip in &*flips {
                    if flip & FLAG == 0 { &mut *keep } else { &mut *enter }.push(flip & !FLAG);
                }
            }
        }
        if scene.entries.landmark_shelves() != 0 {
            self.gather_landmark_flips(like, &mut buffer);
        }
    }

    #[inline(always)]
    fn gather_landmark_flips<L: Lanes>(&mut self, like: L, buffer: &mut L::Buffer) {
        let (scene, record) = (self.scene, self.record);
        let spot =
            |when| (Figure::Circle { origin: record.state(when).position, radius: 0.0 }, when);
        let figures = [spot(When::Last), spot(When::Next)];
        for shelf in scene.entries.shelves_among(scene.entries.landmark_shelves()) {
            let (sizes, largest) = scene.sizes(shelf, Extent::Landmark);
            let window = figures[0].0.outer().union(figures[1].0.outer()).grown(largest);
            let runs = shelf.runs(scene.entries.buckets, window, Bounds::EMPTY);
            let mut sweep = Sweep { figures, sizes, except: None, runs, rest: 0..0 };
            while let flips @ [_, ..] = sweep.next(like, &scene.entries, buffer.as_mut()) {
                flips.iter().for_each(|flip| self.gather_if_flipped(flip & !FLAG));
            }
        }
    }

    /// Keeps the flips that the rules leave to place, and gathers the special ones itself.
    #[inline(never)]
    fn vet<'f>(&mut self, flips: &'f mut [u32]) -> &'f mut [u32] {
        let (scene, viewer) = (self.scene, self.scene.viewer(self.slot, When::Next));
        retain(flips, |flip| {
            let target = flip & !FLAG;
            if scene.is_special(target) {
                self.gather_if_flipped(target);
                return false;
            }
            scene.is_plain(self.record, target) || scene.gate(&viewer, target) == Gate::ByPlace
        })
    }

    /// Gathers `target`, once, if the rules make it sure in just one of the versions.
    #[inline(never)]
    fn gather_if_flipped(&mut self, target: u32) {
        let (scene, Scratch { keep, enter, marks, .. }) = (self.scene, &mut *self.scratch);
        let [was, is] = When::BOTH.map(|when| scene.zone(self.slot, target, when) == Zone::Sure);
        if was != is && core::mem::replace(&mut marks[target as usize], 1) == 0 {
            if was { keep } else { enter }.push(target);
            self.marked = true;
        }
    }

    /// Finishes step 1 from the notes, and does step 2 for the pairs that lanes cannot decide.
    /// Returns how many of those are held; they are now first in `keep`.
    #[inline(never)]
    fn apply_notes_and_rules(&mut self) -> usize {
        let (scene, slot, Plan { notes, notes_for_all, .. }) = (self.scene, self.slot, *self.plan);
        if self.steady && (self.record.flags.contains(Flags::NOTED) || !notes_for_all.is_empty()) {
            let own = notes[notes.partition_point(|note| note[0] < slot)..].iter();
            for &[_, target] in own.take_while(|note| note[0] == slot).chain(notes_for_all) {
                self.gather_if_flipped(target);
            }
        }
        let Scratch { keep, leave, enter, marks, .. } = self.scratch;
        if core::mem::take(&mut self.marked) {
            keep.as_slice()
                .iter()
                .chain(enter.as_slice())
                .for_each(|&slot| marks[slot as usize] = 0);
        }

        let (mut decided, mut index) = (0, 0);
        while scene.ruled && index < keep.len {
            let target = keep.room[index];
            if !(scene.is_special(target) || !self.steady && !scene.is_plain(self.record, target)) {
                index += 1;
                continue;
            }
            match scene.zone(slot, target, When::Next) {
                Zone::Sure => (marks[target as usize], self.marked) = (1, true),
                Zone::Out => leave.push(target),
                Zone::Band => {
                    keep.room.swap(decided, index);
                    (decided, index) = (decided + 1, index + 1);
                    continue;
                }
            }
            keep.len -= 1;
            keep.room[index] = keep.room[keep.len];
        }
        decided
    }

    /// Step 2, for all of `keep` past the first `decided`. Marks those that are sure.
    #[inline(always)]
    fn sort_out<L: Lanes>(&mut self, like: L, decided: usize, entering: Figure, staying: Figure) {
        let (scene, Scratch { keep, leave, marks, .. }) = (self.scene, &mut *self.scratch);
        let (mut start, end) = (decided, core::mem::replace(&mut keep.len, decided));
        while start < end {
            // Lanes past the end repeat the last target.
            let (group, live) = (&keep.room[start..end], like.first(end - start, 0));
            let mut slots = [0; 8];
            for lane in 0..L::WIDTH {
                slots[lane] = group[lane.min(group.len() - 1)];
            }
            let state = |lane: usize| &scene.roster.get(slots[lane]).next;
            let x = like.gather(|lane| state(lane).position.x);
            let y = like.gather(|lane| state(lane).position.y);
            let mut body = None;
            if scene.bodied {
                body = Some(like.gather(|lane| scene.kinds.get(state(lane).kind).body));
            }
            let (sure, near) = (entering.covers(x, y, body), staying.covers(x, y, body));

            for lane in Bits(L::bits(live & sure)) {
                (marks[slots[lane] as usize], self.marked) = (1, true);
            }
            // What this overwrites in `keep` has been read.
            keep.append_lanes(like, &slots, live & near & !sure);
            leave.append_lanes(like, &slots, live & !(near | sure));
            start += L::WIDTH;
        }
    }

    /// Every marked slot is in `enter`, so this also clears all marks.
    #[inline(never)]
    fn strike_marked(&mut self) {
        let Scratch { enter, marks, .. } = self.scratch;
        let unmarked = |target: u32| core::mem::take(&mut marks[target as usize]) == 0;
        enter.len = retain(&mut enter.room[..enter.len], unmarked).len();
    }
}

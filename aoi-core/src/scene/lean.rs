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

use core::marker::PhantomData;

use super::Scene;
use super::judge::{Gate, Zone};
use super::sweep::{Catch, Extent, Sweep, retain};
use super::{Plan, Scratch};
use crate::index::Bits;
use crate::kernel::{Disc, FLAG, Figure, Form, Job, Lanes, Oblong, Outline, Region, VECTORS};
use crate::tables::{Flags, Kind, PairTable, Record, When};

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
        pairs: PairTable<'_>,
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
            let held = pairs.list(slot);
            held.copy_to(scratch.keep.room);
            scratch.keep.len = held.len;
        } else {
            self.gather_all(slot, pairs, scratch);
        }
        let scans = steady & (plan.dense | record.flags.contains(Flags::UPDATED));
        let mut job =
            Lean { scene: self, plan, slot, record, kind, steady, scans, scratch, marked: false };
        match kind.form {
            Form::Oblong if VECTORS => self.machine.run(&mut As(&mut job, PhantomData::<Oblong>)),
            Form::Disc if VECTORS => self.machine.run(&mut As(&mut job, PhantomData::<Disc>)),
            _ => self.machine.run(&mut As(&mut job, PhantomData::<Figure>)),
        }
    }

    #[inline(never)]
    fn gather_all(&self, slot: u32, pairs: PairTable<'_>, scratch: &mut Scratch<'_>) {
        self.for_each_visible(slot, pairs, &mut |hits| scratch.keep.append(hits));
        self.for_each_sure(slot, When::Next, &mut |hits| scratch.enter.append(hits));
    }

    /// Whether the next tick may change a rule about `target`, or it has a range of its own.
    #[inline(always)]
    fn is_special(&self, target: u32) -> bool {
        self.is_ruled()
            && self.roster.get(target).flags.intersects(Flags::RESTYLED | Flags::LANDMARK)
    }
}

/// The job, for a view of outline `O`.
struct As<'j, 'a, 's, O>(&'j mut Lean<'a, 's>, PhantomData<O>);

impl<O: Outline> Job for As<'_, '_, '_, O> {
    #[inline(always)]
    fn run<L: Lanes>(&mut self, like: L) {
        let lean = &mut *self.0;
        if lean.scans {
            lean.gather_flips::<L, O>(like);
        }
        let mut decided = 0;
        if lean.scene.is_ruled() | lean.record.flags.contains(Flags::NOTED) {
            decided = lean.apply_notes_and_rules();
        }
        lean.sort_out(
            like,
            decided,
            [lean.view::<O>(When::Next, false), lean.view(When::Next, true)],
        );
        if lean.marked {
            lean.strike_marked();
        }
    }
}

impl Lean<'_, '_> {
    #[inline(always)]
    fn view<O: Outline>(&self, when: When, staying: bool) -> O {
        let facing = self.scene.roster.look(self.slot, when).facing;
        O::of(&self.kind.view, self.record.state(when).position, facing, staying, self.scene.cell)
    }

    /// Gathers the entries that are in one of the two views and not in the other.
    #[inline(always)]
    fn gather_flips<L: Lanes, O: Outline>(&mut self, like: L) {
        let (scene, mut catch) = (self.scene, Catch::new());
        for shelf in scene.entries.shelves() {
            let [first, second] = When::BOTH.map(|when| (self.view::<O>(when, false), when));
            let (sizes, largest) = scene.sizes(shelf, Extent::Body);
            let window = first.0.outer().union(second.0.outer()).grown(largest);
            let runs = if shelf.crowded && !shelf.has_halves {
                shelf.runs_around(
                    scene.entries.buckets,
                    window,
                    first.0.inner().intersection(second.0.inner()),
                )
            } else {
                shelf.runs(scene.entries.buckets, window)
            };
            let sweep = Sweep { first, second, sizes, except: None };
            sweep.run(like, &scene.entries, runs, &mut catch, &mut |flips| self.gather(flips));
        }
        self.gather(catch.take());

        for shelf in scene.entries.shelves_among(scene.entries.landmark_shelves()) {
            let spot =
                |when| (Disc { centre: self.record.state(when).position, radius: 0.0 }, when);
            let ([first, second], (sizes, largest)) =
                (When::BOTH.map(spot), scene.sizes(shelf, Extent::Landmark));
            let runs = shelf.runs(
                scene.entries.buckets,
                first.0.outer().union(second.0.outer()).grown(largest),
            );
            let sweep = Sweep { first, second, sizes, except: None };
            sweep.scan(like, &scene.entries, runs, &mut catch, &mut |flips| self.gather(flips));
            self.gather(catch.take());
        }
    }

    #[inline(always)]
    fn gather(&mut self, flips: &mut [u32]) {
        let flips =
            if self.scene.is_ruled() && !flips.is_empty() { self.vet(flips) } else { flips };
        let Scratch { keep, enter, .. } = self.scratch;
        for &flip in &*flips {
            if flip & FLAG == 0 { &mut *keep } else { &mut *enter }.push(flip & !FLAG);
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
        while scene.is_ruled() && index < keep.len {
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
    fn sort_out<L: Lanes>(
        &mut self,
        like: L,
        decided: usize,
        [entering, staying]: [impl Region; 2],
    ) {
        let (scene, Scratch { keep, leave, marks, .. }) = (self.scene, &mut *self.scratch);
        let (mut start, end) = (decided, core::mem::replace(&mut keep.len, decided));
        let (entries, xs) = (&scene.entries, scene.entries.x[When::Next as usize]);
        let ys = &entries.y[When::Next as usize][..xs.len()];
        while start < end {
            let live = like.first(end - start, 0);
            let (slots, words) = keep.lanes(like, start, live, self.slot);
            let mut places = [0; 8];
            for lane in 0..L::WIDTH {
                places[lane] = entries.places[slots[lane] as usize] as usize;
            }
            let (x, y) =
                (like.gather(|lane| xs[places[lane]]), like.gather(|lane| ys[places[lane]]));
            let mut body = None;
            if scene.bodied {
                body = Some(like.gather(|lane| entries.bodies[places[lane]]));
            }
            let (sure, near) = (entering.covers(x, y, body), staying.covers(x, y, body));

            for lane in Bits(L::bits(live & sure)) {
                (marks[slots[lane] as usize], self.marked) = (1, true);
            }
            // What this overwrites in `keep` has been read.
            keep.append_lanes(like, words, live & near & !sure);
            leave.append_lanes(like, words, live & !(near | sure));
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

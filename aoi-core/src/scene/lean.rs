//! The diff of an observer that stores only its band. This is the hot path.
//!
//! 1. Gather into `keep` those it saw that may not be sure any more, and into `enter` those that
//!    may have become sure. For a steady observer that is its held list, plus the few lanes that
//!    differ between its last view and its next. For any other it is both sets in full.
//! 2. Sort out `keep`: those past the band leave, and those in it are the new held list. Those that
//!    are sure were visible all along, so they are struck from `enter`.

use super::Scene;
use super::judge::{Eye, Zone};
use super::refresh::{Plan, Scratch};
use super::sweep::{Extent, Sweep, low_bits};
use crate::geometry::Bounds;
use crate::index::Bits;
use crate::kernel::{Figure, Job, Lanes, Unit};
use crate::tables::{Flags, List, Record, When};

/// How much of step 1 is left to the vector code.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Gather {
    Nothing,
    Notes,
    NotesAndFlips,
}

struct Lean<'a, 's> {
    scene: &'a Scene<'a>,
    plan: &'a Plan<'a>,
    slot: u32,
    record: &'a Record,
    gather: Gather,
    scratch: &'a mut Scratch<'s>,
    /// Some gathered slots are marked.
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
        let unsteady = plan.afresh
            | record.flags.contains(Flags::RESTYLED)
            | kind.view.height().is_some()
            | (record.step() > kind.reach);
        let gather = if unsteady {
            self.gather_all(slot, held, scratch);
            Gather::Nothing
        } else {
            held.copy_to(scratch.keep.room);
            scratch.keep.len = held.len;
            let scans = plan.dense || record.flags.contains(Flags::UPDATED);
            if scans { Gather::NotesAndFlips } else { Gather::Notes }
        };
        self.machine.run(Lean { scene: self, plan, slot, record, gather, scratch, marked: false });
    }

    fn gather_all(&self, slot: u32, held: List<'_>, scratch: &mut Scratch<'_>) {
        let other = |&target: &u32| target != slot;
        self.for_each_visible(slot, held, &mut |hits| scratch.keep.extend(hits.filter(other)));
        let observer = self.observer(slot, When::Next);
        self.for_each_sure(&observer, &mut |hits| scratch.enter.extend(hits.filter(other)));
    }
}

impl Job for Lean<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn run<B: Lanes, G: Lanes>(mut self, unit: Unit<B, G>) {
        let eye = self.scene.eye(self.slot, When::Next);
        if self.gather == Gather::NotesAndFlips {
            self.gather_flips(unit.block, &eye);
        }
        if self.record.flags.contains(Flags::NOTED) || !self.plan.notes_for_all.is_empty() {
            self.gather_notes();
        }
        if self.marked {
            let Scratch { keep, enter, marks, .. } = self.scratch;
            keep.as_slice()
                .iter()
                .chain(enter.as_slice())
                .for_each(|&slot| marks[slot as usize] = 0);
        }
        if self.sort_out(unit.group, &eye) {
            self.strike_marked();
        }
    }
}

impl Lean<'_, '_> {
    /// Gathers the entries that are in one of the two views and not in the other.
    #[inline(always)]
    fn gather_flips<L: Lanes>(&mut self, like: L, eye: &Eye<'_>) {
        let (scene, last) = (self.scene, &self.record.last);
        let before = Figure::of(eye.view, last.position, last.facing, false, scene.cell);
        let window = before.outer().union(eye.entering.outer());
        for shelf in scene.entries.shelves() {
            let (sizes, largest) = scene.sizes(shelf, Extent::Body);
            let skips_middle = shelf.crowded && !shelf.has_halves;
            let hole = if skips_middle {
                Some(before.inner().intersection(eye.entering.inner()))
            } else {
                None
            };
            let figures = [&before, &eye.entering];
            let sweep = Sweep { shelf, figures, sizes, window: window.grown(largest), hole };
            self.gather_from(like, &sweep);

            if shelf.has_landmarks {
                let spots = [last.position, eye.position]
                    .map(|origin| Figure::Circle { origin, radius: 0.0 });
                let (sizes, largest) = scene.sizes(shelf, Extent::Landmark);
                let window = Bounds::union(spots[0].outer(), spots[1].outer()).grown(largest);
                let sweep =
                    Sweep { shelf, figures: [&spots[0], &spots[1]], sizes, window, hole: None };
                self.gather_from(like, &sweep);
            }
        }
    }

    #[inline(always)]
    fn gather_from<L: Lanes>(&mut self, like: L, sweep: &Sweep<'_>) {
        let scene = self.scene;
        sweep.run(
            like,
            &scene.entries,
            #[inline(always)]
            |slots, [last, next]| {
                for lane in Bits(last ^ next) {
                    let Scratch { keep, enter, .. } = self.scratch;
                    if scene.is_plain(self.record, slots[lane]) {
                        if next >> lane & 1 == 0 { keep } else { enter }.push(slots[lane]);
                    } else {
                        self.gather_if_flipped(slots[lane]);
                    }
                }
            },
        );
    }

    #[inline(never)]
    fn gather_notes(&mut self) {
        if self.gather == Gather::Nothing {
            return;
        }
        let (slot, notes) = (self.slot, self.plan.notes);
        let first = notes.partition_point(|note| note[0] < slot);
        let own = notes[first..].iter().take_while(|note| note[0] == slot);
        for &[_, target] in own.chain(self.plan.notes_for_all) {
            // A scan has already had the last word on a plain pair.
            if self.gather == Gather::Notes || !self.scene.is_plain(self.record, target) {
                self.gather_if_flipped(target);
            }
        }
    }

    /// Gathers `target`, once, if the rules make it sure in just one of the versions.
    #[inline(never)]
    fn gather_if_flipped(&mut self, target: u32) {
        let (scene, Scratch { keep, enter, marks, .. }) = (self.scene, &mut *self.scratch);
        let is_sure = |when| scene.is_sure(&scene.observer(self.slot, when), target);
        let (was, is) = (is_sure(When::Last), is_sure(When::Next));
        if was != is && core::mem::replace(&mut marks[target as usize], 1) == 0 {
            if was { keep } else { enter }.push(target);
            self.marked = true;
        }
    }

    /// Step 2. Marks those that are sure, and returns whether there are any.
    #[inline(always)]
    fn sort_out<L: Lanes>(&mut self, like: L, eye: &Eye<'_>) -> bool {
        let (scene, Scratch { keep, leave, marks, .. }) = (self.scene, &mut *self.scratch);
        let mut any_sure = 0;
        // From the back, so that what is swapped into a gap has been looked at.
        let mut end = keep.len;
        while end > 0 {
            let start = (end - 1) / L::WIDTH * L::WIDTH;
            let group = &keep.room[start..end];
            let position =
                |lane: usize| scene.roster.get(group[lane.min(group.len() - 1)]).next.position;
            let (x, y) =
                (like.gather(|lane| position(lane).x), like.gather(|lane| position(lane).y));
            let mut zones = [eye.entering.covers(x, y, None), eye.staying.covers(x, y, None)];
            if scene.ruled {
                zones = overrule(scene, self.slot, group, zones);
            }
            let [sure, near] = zones;
            let mut going = (sure | !near) & low_bits(group.len());
            any_sure |= sure & going;
            while going != 0 {
                let lane = going.ilog2();
                going ^= 1 << lane;
                keep.len -= 1;
                let last = keep.room[keep.len];
                let target = core::mem::replace(&mut keep.room[start + lane as usize], last);
                if sure >> lane & 1 == 0 {
                    leave.push(target);
                } else {
                    marks[target as usize] = 1;
                }
            }
            end = start;
        }
        any_sure != 0
    }

    /// Every marked slot is in `enter`, so this also clears all marks.
    #[inline(never)]
    fn strike_marked(&mut self) {
        let Scratch { enter, marks, .. } = self.scratch;
        let mut kept = 0;
        for index in 0..enter.len {
            let target = enter.room[index];
            enter.room[kept] = target;
            kept += usize::from(core::mem::take(&mut marks[target as usize]) == 0);
        }
        enter.len = kept;
    }
}

/// Corrects the lanes of `[sure, near]` whose pair the view's figure does not decide alone.
#[inline(never)]
fn overrule(
    scene: &Scene<'_>,
    slot: u32,
    group: &[u32],
    [mut sure, mut near]: [u32; 2],
) -> [u32; 2] {
    let observer = scene.observer(slot, When::Next);
    for (lane, &target) in group.iter().enumerate() {
        if !scene.is_plain(observer.record, target) {
            let zone = scene.zone(&observer, target);
            sure = sure & !(1 << lane) | u32::from(zone == Zone::Sure) << lane;
            near = near & !(1 << lane) | u32::from(zone != Zone::Out) << lane;
        }
    }
    [sure, near]
}

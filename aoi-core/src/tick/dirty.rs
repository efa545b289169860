//! From a tick's changes to the observers that they may concern.
//!
//! Marking too many only costs time. So when the search for them would cost more than refreshing
//! all, it stops and marks all.

use super::changes::Changes;
use super::{Work, work};
use crate::entity::Traits;
use crate::geometry::{Bounds, Point};
use crate::index::{Seek, Version, Window};
use crate::kernel::{Bits, VECTORS, block_of, lane_of, with_lanes};
use crate::sight::{Onlookers, Sight};
use crate::tables::{Flags, Record, Tie, WallEdits, When, mark};
use crate::tuning::{FEW_RELINKED, cost};

pub(super) struct Dirty<'a, 'w> {
    sight: &'a Sight<'a>,
    work: &'a mut Work<'w>,
    blocks: usize,
    observers: usize,
    /// What is left of the cost of refreshing all.
    budget: usize,
    pub is_all: bool,
}

impl<'a, 'w> Dirty<'a, 'w> {
    pub fn new(
        sight: &'a Sight<'a>,
        work: &'a mut Work<'w>,
        blocks: usize,
        observers: usize,
    ) -> Self {
        // Without rows, and for those whom the judge refreshes, it is about as dear as listing.
        let each = if cfg!(feature = "alloc") && sight.links.is_empty() {
            cost::RETEST
        } else {
            cost::RELIST
        };
        Self {
            sight,
            work,
            blocks,
            observers,
            budget: each.saturating_mul(observers) + blocks,
            is_all: false,
        }
    }

    /// Puts every observer in `set`.
    pub fn all(&mut self, set: usize) {
        self.work.enlist_all(self.blocks);
        for (lanes, marks) in self.work.lanes.iter_mut().zip(self.sight.blocks.marks) {
            lanes[set] = marks[mark::OBSERVER];
        }
        self.is_all = true;
    }

    /// Leaves to the judge those that come to see an entity always, or stop doing so, and those that
    /// saw a family that changes. Returns the roots whose links changed, if they are few.
    /// `was_short` says that some enters may have been put off.
    pub fn by_links(
        &mut self,
        queue: &[u32],
        was_short: bool,
    ) -> Option<heapless::Vec<u32, FEW_RELINKED>> {
        let sight = self.sight;
        let changed = queue.iter().map(|&slot| sight.roster.get(slot));
        let changed = changed.filter(|record| is_relinked(sight, record));
        let is_root = |entry: u32, when| sight.parent(entry, when).is_none();
        let mut relinked = heapless::Vec::<u32, FEW_RELINKED>::new();
        let mut everyone = false;
        for &Record { entry, .. } in changed.clone() {
            everyone |= When::BOTH.into_iter().any(|when| sight.traits(entry, when).global);
            if When::BOTH.into_iter().any(|when| is_root(entry, when))
                && relinked.push(entry).is_err()
            {
                self.all(work::JUDGE);
                return None;
            }
        }
        for record in changed.filter(|_| !everyone) {
            When::BOTH.into_iter().for_each(|when| self.tied_to(record, when));
            let entry = record.entry;
            if record.flags.intersects(Flags::REGROUPED)
                && is_root(entry, When::Last)
                && let Some(window) = eyes_window(sight, entry, When::Last, [0.0; 2])
            {
                self.around(&window, Version::Last, work::JUDGE, &|block, eyes| {
                    concerned(sight, entry, [When::Last; 2], block, eyes)
                });
            }
        }
        if everyone {
            self.all(work::JUDGE);
        }
        Some(relinked).filter(|_| !was_short)
    }

    /// Leaves to the judge its owner, its group and those that show it.
    fn tied_to(&mut self, record: &Record, when: When) {
        let Sight { roster, links, archetypes, .. } = *self.sight;
        let traits = archetypes.traits(record.archetype(when));
        let owner = traits.owner.and_then(|id| roster.find(id, When::Next));
        let group = traits.group.into_iter().flat_map(|it| links.observers(it, When::Next));
        let showing = links.slots(Tie::ShownBy, record.id, When::Next);
        for slot in owner.into_iter().chain(group).chain(showing) {
            self.work.insert(work::JUDGE, self.sight.entry(slot));
        }
    }

    /// Marks those who look through an eye that changed, or one near a change.
    pub fn by_place(&mut self, changes: Changes, walls: WallEdits) {
        let sight = self.sight;
        let changed_blocks = self.work.len();
        match walls {
            _ if self.is_all || self.observers == 0 => return,
            _ if changes.any * cost::SEARCH > self.budget => return self.all(work::DIRTY),
            WallEdits::None => {}
            WallEdits::Some { area, .. } if sight.in_use.bodies | sight.in_use.peeks == 0 => {
                let window = Window { bounds: area, z: Window::ANY_Z, seek: Seek::Eyes };
                self.around(&window, Version::Next, work::DIRTY, &|_, eyes| eyes);
            }
            // The line to a body's centre or to a shoulder can end outside the view.
            WallEdits::Some { .. } | WallEdits::All => return self.all(work::DIRTY),
        }
        for position in 0..changed_blocks {
            let block = self.work.block(position);
            let marks = &sight.blocks.marks[block];
            for entry in Bits::of(block, marks[mark::CHANGED] | marks[mark::JUMPED]) {
                self.by_change(entry);
                if self.budget == 0 {
                    return self.all(work::DIRTY);
                }
            }
        }
    }

    fn by_change(&mut self, entry: u32) {
        let sight = self.sight;
        if sight.blocks.has(mark::JUMPED, entry) {
            for when in When::BOTH {
                if let Some(window) = eyes_window(sight, entry, when, [0.0; 2]) {
                    self.around(&window, Version::Next, work::DIRTY, &|block, eyes| {
                        concerned(sight, entry, [when; 2], block, eyes)
                    });
                }
                if sight.archetype(entry, when).has_view {
                    self.borrowers(entry, when);
                }
            }
        } else if let [Some(mut window), Some(next)] =
            When::BOTH.map(|when| eyes_window(sight, entry, when, [0.0; 2]))
        {
            window.bounds = window.bounds.union(next.bounds);
            window.z = [window.z[0].min(next.z[0]), window.z[1].max(next.z[1])];
            self.around(&window, Version::Next, work::DIRTY, &|block, eyes| {
                concerned(sight, entry, When::BOTH, block, eyes)
            });
        }
        self.eyes(work::DIRTY, block_of(entry), lane_of(entry));
    }

    /// Puts in `set` the eyes that reach `window`, and that `narrow` leaves of their block.
    fn around(
        &mut self,
        window: &Window,
        version: Version,
        set: usize,
        narrow: &dyn Fn(usize, u16) -> u16,
    ) {
        let sight = self.sight;
        self.budget = self.budget.saturating_sub(cost::SEARCH);
        sight.index.search(window, version, &mut |items| {
            self.budget = self.budget.saturating_sub(cost::TEST * items.len());
            for item in &mut *items {
                item.near &= sight.blocks.marks[item.block()][mark::EYE];
            }
            When::BOTH.into_iter().for_each(|when| Onlookers::prefetch(sight, items, when));
            for item in items.iter().filter(|item| item.near != 0) {
                self.eyes(set, item.block(), narrow(item.block(), item.near));
            }
        });
    }

    #[inline]
    fn eyes(&mut self, set: usize, block: usize, lanes: u16) {
        let eyes = lanes & self.sight.blocks.marks[block][mark::EYE];
        if eyes != 0 {
            self.work.enlist(block)[set] |= eyes;
            let linked = eyes & self.sight.blocks.marks[block][mark::GATED];
            Bits::of(block, linked).for_each(|eye| self.borrowers(eye, When::Next));
        }
    }

    fn borrowers(&mut self, eye: u32, when: When) {
        let (sight, work) = (self.sight, &mut *self.work);
        sight.for_each_borrower(eye, when, &mut |borrower| {
            self.budget = self.budget.saturating_sub(cost::TEST);
            work.insert(work::DIRTY, borrower);
        });
    }
}

/// Whether the tick may change who always sees it, or who is seen with it.
fn is_relinked(sight: &Sight<'_>, record: &Record) -> bool {
    if !record.archetype_changed() {
        return false;
    }
    let [last, next] = When::BOTH.map(|when| {
        let traits = sight.archetypes.traits(record.archetype(when));
        let shown =
            record.exists(when) && sight.links.after(Tie::ShownBy, record.id, None).is_some();
        (traits.owner, traits.group, traits.global, shown)
    });
    // Layers and stealth count against a global entity, so any change to one may matter.
    last != next || last.2 || record.flags.intersects(Flags::REGROUPED)
}

/// Those of `eyes` to which it matters that `target` went from one version to the other. If the two
/// are the same, that is all that have it in sight.
fn concerned(sight: &Sight<'_>, target: u32, versions: [When; 2], block: usize, eyes: u16) -> u16 {
    if !VECTORS {
        return eyes;
    }
    with_lanes!(sight.machine, |like| {
        let [before, after] = [
            Onlookers::of(like, sight, target, versions[0], block, eyes),
            Onlookers::of(like, sight, target, versions[1], block, eyes),
        ];
        let unknown = before.unknown | after.unknown;
        if versions[0] == versions[1] || sight.in_use.caps > 0 {
            unknown | before.within_band | after.within_band
        } else {
            unknown | (before.inside ^ after.inside) | (before.within_band ^ after.within_band)
        }
    })
}

/// What an eye must reach, to see an entity or to come within `margin` of that.
pub(super) fn eyes_window(
    sight: &Sight<'_>,
    entry: u32,
    when: When,
    margin: [f32; 2],
) -> Option<Window> {
    let (at, traits) =
        (sight.blocks.at(when), sight.any_sized().then(|| sight.traits(entry, when)));
    let extent = traits.map_or(0.0, Traits::extent);
    let half = (extent + margin[0]) * 1.001;
    let is_landmark = traits.is_some_and(|traits| traits.seen_from.is_some());
    let z = Window::z_within(at.z(entry), (!is_landmark).then_some((extent + margin[1]) * 1.001));
    at.exists(entry).then(|| Window {
        bounds: Bounds::around(at.get(entry), Point::new(half, half)),
        z,
        seek: Seek::Eyes,
    })
}

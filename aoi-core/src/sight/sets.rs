//! Visible sets at the last tick, from the cache or else from positions and the remembered pairs.

use super::{Eye, Sees, Sight, Viewer, memo, with_eye};
use crate::index::{Found, Page, Version};
use crate::kernel::{Bits, Lanes, block_of, lane_of, with_lanes};
use crate::storage::Storage;
use crate::tables::{CacheTable, Item, Ledger, List, PairTable, When};

/// What is remembered of who saw whom, to read.
#[derive(Clone, Copy)]
pub(crate) struct Sets<'a> {
    pub sight: &'a Sight<'a>,
    pub pairs: PairTable<'a>,
    pub cache: CacheTable<'a>,
    /// See [`Ledger::far`].
    pub far: &'a [u16],
    pub farthest: Option<f32>,
}

impl<'a> Sets<'a> {
    #[inline(always)]
    pub fn new<S: Storage>(sight: &'a Sight<'a>, ledger: &'a Ledger<S>) -> Self {
        Self {
            sight,
            pairs: ledger.pairs.table(),
            cache: ledger.cache.table(),
            far: &ledger.far,
            farthest: ledger.farthest(),
        }
    }

    #[inline(always)]
    pub fn list(&self, observer: u32) -> List<'a> {
        self.pairs.list(observer)
    }

    /// Whether its row or list leaves out the targets that it always sees.
    #[inline(always)]
    pub fn is_lean(&self, observer: u32) -> bool {
        let record = self.sight.record(observer);
        self.sight.archetypes.get(record.archetype(When::Last)).observes
            && !self.sight.is_whole(record, When::Last)
    }

    /// What it saw, as the `visible` lanes of items. That leaves out the targets with memos,
    /// those that a lean observer always sees, and children that it derives.
    #[inline(always)]
    pub fn for_each_plain(&self, observer: u32, found: &mut dyn FnMut(&[Item])) {
        match self.cache.row(observer) {
            Some((_, items)) => found(items),
            None => self.derive(observer, &mut |items| found(items)),
        }
    }

    fn derive(&self, observer: u32, found: Found<'_>) {
        let list = self.list(observer);
        if self.is_lean(observer) && !list.is_complete {
            self.for_each_in_view(observer, Version::Last, found);
        }
        let mut page = Page::new(found);
        list.targets.iter().for_each(|&target| page.push(Item::visible(target)));
        page.flush();
    }

    /// The targets that a lean observer saw by place with no help from the band: all of them, or
    /// only those that have jumped since.
    pub fn for_each_in_view(&self, observer: u32, among: Version, found: Found<'_>) {
        let sight = self.sight;
        let viewer = Viewer::new(sight, observer, When::Last);
        let eye = Eye::new(sight, observer, When::Last);
        eye.search(&eye.window(false), among, &mut |items| {
            with_lanes!(sight.machine, |like| with_eye!(&eye, |sees| test_items(
                like, sees, &viewer, items
            )));
            found(items);
        });
    }

    pub fn sees(&self, observer: u32, target: u32) -> bool {
        if let Some(parent) =
            self.sight.has_families.then(|| self.sight.parent(target, When::Last)).flatten()
        {
            let viewer = Viewer::new(self.sight, observer, When::Last);
            if viewer.derives_children() {
                return viewer.admits(target)
                    && (parent == observer || self.sees(observer, parent));
            }
        }
        let (block, lane) = (block_of(target), lane_of(target));
        let row = self.cache.row(observer);
        let has =
            |found: u16, item: &Item| found | if item.block() == block { item.visible } else { 0 };
        if row.is_some_and(|(_, items)| items.iter().fold(0, has) & lane != 0) {
            return true;
        }
        if row.is_some() && self.sight.rulebook.is_none() {
            return false;
        }
        if self.is_lean(observer) {
            let viewer = Viewer::new(self.sight, observer, When::Last);
            if viewer.by_place(block, lane) == 0 {
                return self.sight.rulebook.is_some() && viewer.gate(target).is_always();
            }
            if row.is_none()
                && Eye::new(self.sight, observer, When::Last).test(0.0, block, lane, 0)[0] != 0
            {
                return true;
            }
        }
        let list = self.list(observer);
        list.targets.contains(&target)
            || list.memo(target).is_some_and(|it| it & memo::DWELLING == 0)
    }

    /// Everything that it saw, each once and one by one.
    pub fn for_each_target(&self, observer: u32, visit: &mut dyn FnMut(u32)) {
        self.for_each_plain(observer, &mut |items| {
            items
                .iter()
                .for_each(|item| Bits::of(item.block(), item.visible).for_each(&mut *visit));
        });
        self.for_each_other(observer, |target, _| visit(target));
        if let Some(rulebook) = self.sight.rulebook.filter(|_| self.sight.has_families) {
            (rulebook.for_each_derived)(self, observer, visit);
        }
    }

    /// The pairs that its list would have, each with its memo or zero.
    pub fn for_each_remembered(&self, observer: u32, visit: &mut dyn FnMut(u32, u32)) {
        let (list, eye) = (self.list(observer), Eye::new(self.sight, observer, When::Last));
        for item in self.cache.row(observer).map_or(&[][..], |(_, items)| items) {
            let inside = if self.is_lean(observer) {
                eye.test(0.0, item.block(), item.visible, 0)[0]
            } else {
                0
            };
            Bits::of(item.block(), item.visible & !inside).for_each(|target| visit(target, 0));
        }
        let plain = list.targets.iter().map(|&target| [target, 0]);
        plain.chain(list.memos()).for_each(|[target, memo]| visit(target, memo));
    }

    /// The targets with memos and those that a lean observer always sees, each with its memo or zero.
    #[inline(always)]
    pub fn for_each_other(&self, observer: u32, mut visit: impl FnMut(u32, u32)) {
        if self.sight.has_rules {
            let seen = self.list(observer).memos().filter(|[_, memo]| memo & memo::DWELLING == 0);
            seen.for_each(|[target, memo]| visit(target, memo));
            if !self.sight.links.is_empty() && self.is_lean(observer) {
                Viewer::new(self.sight, observer, When::Last)
                    .for_each_linked(&mut |target| visit(target, 0));
            }
        }
    }
}

#[inline(always)]
fn test_items<L: Lanes>(like: L, eye: &impl Sees, viewer: &Viewer<'_>, items: &mut [Item]) {
    for item in items {
        item.visible = viewer.by_place(item.block(), eye.test(like, item.block(), item.near, 0)[0]);
    }
}

//! Questions about the last tick.

#[cfg(feature = "alloc")]
use alloc::vec::Vec;

use super::World;
use crate::diff::WatchEvent;
use crate::entity::Seen;
use crate::error::Error;
use crate::geometry::Point;
use crate::scene::{Area, DecidingRule, Explanation, Neighbour};
use crate::storage::Storage;
use crate::tables::{Flags, When};

impl<S: Storage> World<S> {
    /// Visits what `observer` saw at the last tick; nothing if it was not there.
    #[inline]
    pub fn for_each_visible(&self, observer: u64, mut visit: impl FnMut(Seen)) {
        let Some(slot) = self.ticked(observer) else { return };
        let (scene, pairs) = (self.tables.scene(), self.ledger.pairs.table());
        pairs.prefetch_list(slot);
        scene.for_each_visible(slot, pairs, &mut |hits| scene.roster.show(hits, &mut visit));
    }

    /// Visits every observer's id with each entity that it saw at the last tick, one observer after
    /// another. That is faster than asking for each set by id, since neighbours come together.
    pub fn for_each_pair(&self, mut visit: impl FnMut(u64, Seen)) {
        let (scene, pairs) = (self.tables.scene(), self.ledger.pairs.table());
        scene.for_each_observer(pairs, &mut |slot| {
            let observer = scene.roster.id(slot);
            scene.for_each_visible(slot, pairs, &mut |hits| {
                scene.roster.show(hits, |seen| visit(observer, seen))
            });
        });
    }

    /// Visits the observers that saw `target` at the last tick.
    #[inline]
    pub fn for_each_watcher(&self, target: u64, mut visit: impl FnMut(u64)) {
        let Some(slot) = self.ticked(target) else { return };
        let scene = self.tables.scene();
        scene.for_each_watcher(slot, self.ledger.pairs.table(), self.ledger.strays, &mut |hits| {
            hits.iter().for_each(|&observer| visit(scene.roster.id(observer)));
        });
    }

    /// Visits those that `observer` sees and that moved or turned at the last tick.
    ///
    /// One that moved into view is both here and in the diff. One that lingers is not here.
    pub fn for_each_moved(&self, observer: u64, mut visit: impl FnMut(Seen)) {
        let Some(slot) = self.ticked(observer) else { return };
        let (scene, pairs) = (self.tables.scene(), self.ledger.pairs.table());
        scene.for_each_moved(slot, pairs, &mut |target| {
            visit(scene.roster.seen(target, When::Last))
        });
    }

    /// Visits those that `observer` sees and is due an update of at the last tick.
    ///
    /// A change is a move, a turn, a new tag or a [`touch`](Self::touch). The observer's
    /// [tiers](crate::Rules::with_tier) and [budget](crate::Rules::with_max_updates) can put one
    /// off, but the last always arrives if this is called after every tick. One that moved into
    /// view is both here and in the diff.
    pub fn for_each_due(&self, observer: u64, mut visit: impl FnMut(Seen)) {
        let Some(slot) = self.ticked(observer) else { return };
        let (scene, pairs) = (self.tables.scene(), self.ledger.pairs.table());
        scene.for_each_due(slot, pairs, &mut |target| visit(scene.roster.seen(target, When::Last)));
    }

    /// Visits the entities whose centres were in `area` at the last tick.
    pub fn for_each_in(&self, area: Area, mut visit: impl FnMut(Seen)) -> Result<(), Error> {
        let scene = self.tables.scene();
        scene.for_each_in(area, &mut |hits| scene.roster.show(hits, &mut visit))
    }

    /// Fills `buffer` with the entities that were nearest to `point` at the last tick, by distance
    /// and then id, and returns the filled part.
    pub fn nearest<'b>(
        &self,
        point: impl Into<Point>,
        buffer: &'b mut [Neighbour],
    ) -> Result<&'b [Neighbour], Error> {
        let point = point.into();
        point.check()?;
        let len =
            self.tables.scene().nearest(point, buffer, self.census.committed, self.survey().reach);
        Ok(&buffer[..len])
    }

    /// The entity that had this id at the last tick, as it was then.
    pub fn seen(&self, id: u64) -> Option<Seen> {
        Some(self.tables.entities.roster().seen(self.ticked(id)?, When::Last))
    }

    /// All entities of the last tick, as they were then, in no promised order.
    pub fn all_seen(&self) -> impl Iterator<Item = Seen> + '_ {
        let roster = self.tables.entities.roster();
        let slots = 0..self.tables.entities.used as u32;
        slots
            .filter(move |&slot| roster.get(slot).last.exists())
            .map(move |slot| roster.seen(slot, When::Last))
    }

    /// Whether `observer` saw `target` at the last tick.
    pub fn sees(&self, observer: u64, target: u64) -> bool {
        let slots = self.ticked(observer).zip(self.ticked(target));
        slots.is_some_and(|(slot, target)| {
            self.tables.scene().sees(slot, target, self.ledger.pairs.table())
        })
    }

    /// Whether `observer` saw `target` at the last tick, and the rule that decided.
    pub fn explain(&self, observer: u64, target: u64) -> Result<Explanation, Error> {
        let known =
            |id| self.ticked(id).map_or_else(|| self.slot(id).map(|_| None), |slot| Ok(Some(slot)));
        Ok(match known(observer)?.zip(known(target)?) {
            Some((slot, target)) => {
                self.tables.scene().explain(slot, target, self.ledger.pairs.table())
            }
            None => Explanation::unseen(DecidingRule::NotTicked),
        })
    }

    /// The entities that gained their first watcher or lost their last at the last tick, among
    /// those that [asked](crate::Entity::with_watch_events). A removed entity gets no event.
    pub fn watch_events(&self) -> impl ExactSizeIterator<Item = WatchEvent> + '_ {
        self.ledger.watch[..self.ledger.watch_len].iter().map(|&slot| {
            let roster = self.tables.entities.roster();
            WatchEvent {
                id: roster.id(slot),
                watched: roster.get(slot).flags.contains(Flags::WATCHED),
            }
        })
    }

    /// The ids that `observer` saw at the last tick, ascending.
    #[cfg(feature = "alloc")]
    pub fn visible(&self, observer: u64) -> Vec<u64> {
        let mut ids = Vec::new();
        self.for_each_visible(observer, |seen| ids.push(seen.id));
        ids.sort_unstable();
        ids
    }

    /// The observers that saw `target` at the last tick, ascending.
    #[cfg(feature = "alloc")]
    pub fn watchers(&self, target: u64) -> Vec<u64> {
        let mut ids = Vec::new();
        self.for_each_watcher(target, |id| ids.push(id));
        ids.sort_unstable();
        ids
    }

    #[inline(always)]
    pub(super) fn ticked(&self, id: u64) -> Option<u32> {
        self.tables.entities.roster().find(id, When::Last)
    }
}

//! Questions about the last tick.

#[cfg(feature = "alloc")]
use alloc::vec::Vec;

use super::World;
use crate::diff::WatchEvent;
use crate::entity::{Entity, Seen};
use crate::error::{Error, check_coordinate};
use crate::geometry::Point;
use crate::query::{Area, DecidingRule, Explanation, Neighbour, Select};
use crate::sectors::Role;
use crate::space::Probe;
use crate::storage::Storage;
use crate::store::{Sets, Status};
use crate::tables::{Flags, When};
use crate::tuning::QUERY_PAGE;

impl<S: Storage> World<S> {
    /// Visits what `observer` saw at the last tick; nothing if it was not there.
    #[inline]
    pub fn for_each_visible(&self, observer: u64, visit: impl FnMut(Seen)) {
        self.for_each_selected(observer, Select::Visible, visit);
    }

    /// Visits every observer's id with each entity that it saw at the last tick, one observer after
    /// another. That is faster than asking for each set by id, since neighbours come together.
    pub fn for_each_pair(&self, mut visit: impl FnMut(u64, Seen)) {
        let sight = self.tables.sight();
        let sets = Sets::new(&sight, &self.store);
        let seats = sets.sectors.open().flat_map(|sector| sets.sectors.get(sector).seats);
        let seated = seats.filter(|seat| seat.role() == Role::Observer).map(|seat| seat.slot);
        let loose = sight.entities.slots().take(if sets.has_loose { usize::MAX } else { 0 });
        let observers =
            seated.chain(loose.filter(|&slot| sets.status(slot).contains(Status::LOOSE_OBSERVER)));
        sets.for_each_selected_in(
            &mut [0; QUERY_PAGE],
            observers,
            Select::Visible,
            &mut |observer, targets| {
                let id = sight.id(observer);
                sight.entities.all_seen(targets, When::Last).for_each(|seen| visit(id, seen));
            },
        );
    }

    /// Visits the observers that saw `target` at the last tick.
    #[inline]
    pub fn for_each_watcher(&self, target: u64, mut visit: impl FnMut(u64)) {
        let Some(target) = self.ticked(target) else { return };
        let sight = self.tables.sight();
        Sets::new(&sight, &self.store)
            .for_each_watcher(target, &mut |observer| visit(sight.id(observer)));
    }

    /// Visits the observers that had a point on these `layers` in view at the last tick, with no
    /// band: those who should be told of an explosion there. Walls and height count; limits do not.
    pub fn for_each_point_watcher(
        &self,
        point: impl Into<Point>,
        z: f32,
        layers: u32,
        mut visit: impl FnMut(u64),
    ) -> Result<(), Error> {
        let (point, sight) = (point.into(), self.tables.sight());
        point.check().and(check_coordinate("z", z))?;
        Sets::new(&sight, &self.store).for_each_point_watcher(
            &Probe::point(point, z),
            layers,
            &mut |observer| visit(sight.id(observer)),
        );
        Ok(())
    }

    /// Visits those that `observer` sees and that moved or turned at the last tick.
    ///
    /// One that moved into view is both here and in the diff. One that lingers is not here.
    pub fn for_each_moved(&self, observer: u64, visit: impl FnMut(Seen)) {
        self.for_each_selected(observer, Select::Moved, visit);
    }

    /// Visits those that `observer` sees and is due an update of at the last tick.
    ///
    /// A change is a move, a turn, a new tag or a [`touch`](Self::touch). The observer's
    /// [tiers](crate::Rules::with_tier) and [budget](crate::Rules::with_max_updates) can put one
    /// off, but the last always arrives if this is called after every tick. One that moved into
    /// view is both here and in the diff.
    pub fn for_each_due(&self, observer: u64, visit: impl FnMut(Seen)) {
        self.for_each_selected(observer, Select::Due, visit);
    }

    /// Visits the entities whose centres were in `area` at the last tick.
    pub fn for_each_in(&self, area: Area, mut visit: impl FnMut(Seen)) -> Result<(), Error> {
        let sight = self.tables.sight();
        sight.for_each_in(area, &mut |slot| visit(sight.entities.seen(slot, When::Last)))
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
        let len = self.tables.sight().nearest(point, buffer, self.census.committed);
        Ok(&buffer[..len])
    }

    /// The entity that had this id at the last tick, as it was then.
    pub fn seen(&self, id: u64) -> Option<Seen> {
        Some(self.tables.entities.table().seen(self.ticked(id)?, When::Last))
    }

    /// [`get`](Self::get), as of the last tick.
    pub fn get_ticked(&self, id: u64) -> Option<Entity> {
        Some(self.describe(self.ticked(id)?, When::Last))
    }

    /// All entities of the last tick, as they were then, in no promised order.
    pub fn all_seen(&self) -> impl Iterator<Item = Seen> + '_ {
        let entities = self.tables.entities.table();
        let present =
            entities.slots().filter(move |&slot| entities.record(slot).exists(When::Last));
        present.map(move |slot| entities.seen(slot, When::Last))
    }

    /// Whether `observer` saw `target` at the last tick.
    pub fn sees(&self, observer: u64, target: u64) -> bool {
        let slots = self.ticked(observer).zip(self.ticked(target));
        slots.is_some_and(|(observer, target)| {
            Sets::new(&self.tables.sight(), &self.store).sees(observer, target)
        })
    }

    /// Whether `observer` saw `target` at the last tick, and the rule that decided.
    pub fn explain(&self, observer: u64, target: u64) -> Result<Explanation, Error> {
        let known =
            |id| self.ticked(id).map_or_else(|| self.slot(id).map(|_| None), |slot| Ok(Some(slot)));
        Ok(match known(observer)?.zip(known(target)?) {
            Some((observer, target)) => {
                Sets::new(&self.tables.sight(), &self.store).explain(observer, target)
            }
            None => Explanation::unseen(DecidingRule::NotTicked),
        })
    }

    /// The entities that gained their first watcher or lost their last at the last tick, among
    /// those that [asked](crate::Entity::with_watch_events). A removed entity gets no event.
    pub fn watch_events(&self) -> impl ExactSizeIterator<Item = WatchEvent> + '_ {
        self.watch.slots[..self.watch.len].iter().map(|&slot| {
            let entities = self.tables.entities.table();
            WatchEvent {
                id: entities.id(slot),
                watched: entities.record(slot).flags.contains(Flags::WATCHED),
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

    /// The [watchers of a point](Self::for_each_point_watcher), ascending.
    #[cfg(feature = "alloc")]
    pub fn point_watchers(
        &self,
        point: impl Into<Point>,
        z: f32,
        layers: u32,
    ) -> Result<Vec<u64>, Error> {
        let mut ids = Vec::new();
        self.for_each_point_watcher(point, z, layers, |id| ids.push(id))?;
        ids.sort_unstable();
        Ok(ids)
    }

    #[inline(always)]
    fn for_each_selected(&self, observer: u64, select: Select, mut visit: impl FnMut(Seen)) {
        let Some(observer) = self.ticked(observer) else { return };
        let sight = self.tables.sight();
        Sets::new(&sight, &self.store).for_each_selected(observer, select, &mut |targets| {
            sight.entities.all_seen(targets, When::Last).for_each(&mut visit);
        });
    }

    /// The slot of the entity that had this id at the last tick.
    #[inline(always)]
    fn ticked(&self, id: u64) -> Option<u32> {
        self.tables.entities.table().find(id, When::Last)
    }
}

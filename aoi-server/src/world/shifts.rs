//! What a tick changed of who may know what, where no diff shows it.

use aoi_core::World;
use aoi_formats::{Id, Names};

use super::data::DataTable;

/// What decides how much is told of an entity, and to it.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Standing {
    parent: Option<u64>,
    owner: Option<u64>,
    is_sensor: bool,
}

impl Standing {
    pub fn of(entity: aoi_core::Entity) -> Self {
        Self { parent: entity.parent(), owner: entity.owner(), is_sensor: entity.rules().sensor() }
    }

    pub fn ticked(core: &World, number: u64) -> Option<Self> {
        core.get_ticked(number).map(Self::of)
    }
}

/// One that is to be told of an entity's `private`, since that has changed, or it has gained or lost the entity.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Confidant {
    pub observer: Id,
    pub entity: Id,
    /// Whether it was entitled to the value before the tick.
    pub had_it: bool,
}

/// Each list ascends.
#[derive(Default)]
pub(super) struct Shifts {
    /// The entities that stopped naming a parent.
    detached: Vec<Id>,
    /// Those that became sensors, or stopped being so.
    switched: Vec<Id>,
    confidants: Vec<Confidant>,
}

impl Shifts {
    /// Of the tick that has just run. `before` has all whose standing or `private` it may have changed.
    pub fn new(
        before: Vec<(u64, Option<Standing>)>,
        (core, names): (&World, &Names),
        private: &DataTable,
    ) -> Self {
        let mut shifts = Self::default();
        for (number, before) in before {
            let (id, now) = (names.id(number), Standing::ticked(core, number));
            let [had_parent, has_parent] = [before, now].map(|it| it.and_then(|it| it.parent));
            if had_parent.is_some() && has_parent.is_none() {
                shifts.detached.push(id.clone());
            }
            if before.zip(now).is_some_and(|(before, now)| before.is_sensor != now.is_sensor) {
                shifts.switched.push(id.clone());
            }
            let [former_owner, owner] =
                [before, now].map(|it| it?.owner.filter(|&owner| owner != number));
            let mut tell = |observer: Option<u64>, had_it| {
                let confidant =
                    |it| Confidant { observer: names.id(it), entity: id.clone(), had_it };
                shifts.confidants.extend(observer.map(confidant));
            };
            let has_changed = private.has_changed(number);
            tell(has_changed.then_some(number), true);
            if owner == former_owner {
                tell(owner.filter(|_| has_changed), true);
            } else if has_changed || private.ticked(number).is_some() {
                tell(former_owner, true);
                tell(owner, false);
            }
        }
        shifts.detached.sort_unstable();
        shifts.switched.sort_unstable();
        shifts.confidants.sort_unstable();
        shifts
    }

    pub fn len(&self) -> usize {
        self.detached.len() + self.switched.len() + 2 * self.confidants.len()
    }

    pub fn has_detached(&self, id: &Id) -> bool {
        self.detached.binary_search(id).is_ok()
    }

    pub fn has_switched(&self, id: &Id) -> bool {
        self.switched.binary_search(id).is_ok()
    }

    pub fn confided_to<'a>(&'a self, observer: &'a Id) -> impl Iterator<Item = &'a Confidant> {
        let first = self.confidants.partition_point(|it| it.observer < *observer);
        self.confidants[first..].iter().take_while(move |it| it.observer == *observer)
    }
}

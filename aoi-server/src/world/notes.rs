//! What the commands since the last tick have done besides moves, noted for the next step of a world's past.

use aoi_core::{Entity, World};
use aoi_formats::EntitySpec;
use aoi_formats::past::{Edits, WallEdit};
use foldhash::HashMap;

const MOST_WALL_EDITS: usize = 10_000;

#[derive(Default)]
pub(super) struct Notes {
    /// Whether they hold all since the last tick. Otherwise nothing is noted, and the next tick needs an image.
    is_complete: bool,
    /// The first number that a text id got since the last tick.
    first_name: u64,
    edits: Edits,
    /// The entities that may have other fields, and whether that is certain without comparing them.
    restated: HashMap<u64, bool>,
}

/// The notes of one tick.
pub(super) struct Noted {
    pub first_name: u64,
    /// With the removals and the walls.
    pub edits: Edits,
    /// The entities that are new or have other fields.
    pub restated: Vec<u64>,
}

impl Notes {
    /// For the tick after one that was recorded.
    pub fn start(first_name: u64) -> Self {
        Self { is_complete: true, first_name, ..Self::default() }
    }

    /// Notes that `change` is about to be staged. Comparing two entities misses their lists, points and time to live,
    /// so `is_beyond_compare` tells whether the entity has had any that this may change.
    pub fn change(
        &mut self,
        number: u64,
        change: &EntitySpec,
        is_whole: bool,
        is_beyond_compare: bool,
    ) {
        if self.is_complete
            && (is_whole || is_beyond_compare || !change.only_places() || change.parent.is_some())
        {
            let has_lists =
                !change.points().is_empty() || change.lists().iter().any(|it| !it.is_empty());
            *self.restated.entry(number).or_default() |= has_lists || is_beyond_compare;
        }
    }

    /// Notes that an entity that the last tick had is removed. It may be added again before the next.
    pub fn removal(&mut self, number: u64) {
        if self.is_complete {
            self.edits.remove.insert(number);
            self.restated.insert(number, true);
        }
    }

    /// Notes that an entity is removed before any tick had it.
    pub fn withdrawal(&mut self, number: u64) {
        self.restated.remove(&number);
    }

    /// Finds who was added and removed, for a world that is changed by a trace and not by commands.
    pub fn arrivals_and_removals(&mut self, core: &World) {
        if self.is_complete {
            core.all_seen().filter(|it| !core.contains(it.id)).for_each(|it| self.removal(it.id));
            self.restated
                .extend(core.ids().filter(|&it| core.seen(it).is_none()).map(|it| (it, true)));
        }
    }

    pub fn walls(&mut self, edit: impl FnOnce() -> WallEdit) {
        if self.edits.walls.len() >= MOST_WALL_EDITS {
            // A world that is edited and never ticked must not grow.
            *self = Self::default();
        }
        if self.is_complete {
            let edit = edit();
            if matches!(edit, WallEdit::All(_)) {
                self.edits.walls.clear();
            }
            self.edits.walls.push(edit);
        }
    }

    /// Comes before a tick, while staged and ticked entities can still be compared. `None` if notes are missing.
    pub fn take(&mut self, core: &World) -> Option<Noted> {
        let Self { is_complete, first_name, edits, restated } = std::mem::take(self);
        let differs = |&(number, is_certain): &(u64, bool)| {
            core.get(number).is_some_and(|next| {
                let moved = |last: Entity| {
                    last.with_position(next.position()).with_z(next.z()).with_facing(next.facing())
                };
                is_certain || core.get_ticked(number).map(moved) != Some(next)
            })
        };
        let restated = restated.into_iter().filter(differs).map(|(number, _)| number).collect();
        is_complete.then_some(Noted { first_name, edits, restated })
    }
}

use super::codec::{Writer, encode_state};
use super::step;
use crate::entity::Entity;
use crate::storage::Storage;
use crate::store::{Sets, Status};
use crate::tables::{Flags, Marks, Tie, WallEdits, When};
use crate::world::World;

impl<S: Storage> World<S> {
    /// The whole world as bytes: its settings, the last tick with its bands, and what is staged.
    /// Every later release can [`restore`](Self::restore) them.
    #[cfg(feature = "alloc")]
    pub fn snapshot(&self) -> alloc::vec::Vec<u8> {
        let mut bytes = alloc::vec::Vec::new();
        self.write_snapshot(|part| bytes.extend_from_slice(part));
        bytes
    }

    /// Hands a snapshot to `sink` a few bytes at a time, and allocates nothing.
    pub fn write_snapshot(&self, mut sink: impl FnMut(&[u8])) {
        let mut saver = Saver { world: self, out: Writer::begin(&mut sink), style: 0 };
        saver.script();
        saver.out.finish();
    }
}

struct Saver<'a, S: Storage> {
    world: &'a World<S>,
    out: Writer<'a>,
    /// The archetype that the last `STYLE` described.
    style: u32,
}

impl<S: Storage> Saver<'_, S> {
    fn script(&mut self) {
        let (config, entities) = (self.world.config(), self.world.tables.entities.table());
        let slots = entities.slots();
        let ticked = slots.clone().filter(|&slot| entities.record(slot).exists(When::Last));
        // The limit on entities counts them after the staged removals, so it comes last.
        self.out.put((step::CONFIGURE, config.clone().with_max_entities(crate::MAX_ENTITIES)));
        ticked.clone().for_each(|slot| self.entity(slot, When::Last));
        ticked.clone().for_each(|slot| self.parent(slot, When::Last));
        self.walls(When::Last);
        self.out.put((step::COMMIT, self.world.last_tick()));
        let sight = self.world.tables.sight();
        ticked.clone().for_each(|slot| self.history(Sets::new(&sight, &self.world.store), slot));
        for slot in ticked.clone().filter(|&slot| entities.record(slot).flags.contains(Flags::HELD))
        {
            self.out.put((step::HOLD, entities.id(slot)));
        }

        for slot in ticked.filter(|&slot| !entities.record(slot).exists(When::Next)) {
            self.out.put((step::REMOVE, entities.id(slot)));
        }
        let staged = slots.filter(|&slot| {
            let record = entities.record(slot);
            let [last, next] = When::BOTH.map(|when| entities.seen(slot, when));
            record.exists(When::Next)
                && (last != next || record.flags.intersects(Flags::REDEFINED | Flags::TOUCHED))
        });
        // Old parents go before any new entity or parent comes, so no loop or long chain arises.
        for existed in [true, false] {
            let these =
                staged.clone().filter(|&slot| entities.record(slot).exists(When::Last) == existed);
            these.for_each(|slot| self.entity(slot, When::Next));
        }
        staged.for_each(|slot| self.parent(slot, When::Next));
        if !matches!(self.world.tables.walls.edits, WallEdits::None) {
            self.walls(When::Next);
        }
        self.out.put((step::CONFIGURE, config.clone(), step::END));
    }

    fn entity(&mut self, slot: u32, when: When) {
        let tables = &self.world.tables;
        let (record, id) =
            (tables.entities.table().record(slot), tables.entities.ids[slot as usize]);
        let entity @ Entity { position, z, facing, tag, .. } = self.world.describe(slot, when);
        if core::mem::replace(&mut self.style, record.archetype(when)) != self.style {
            self.out.put((step::STYLE, entity.view(), entity.traits));
            let points = tables.archetypes.table().points(self.style);
            if !points.is_empty() {
                self.out.put(points.len() as u16);
                points.iter().for_each(|&point| self.out.put(point));
            }
        }
        self.out.put((step::INSERT, id, (position, z, facing, tag)));
        if when == When::Next && record.flags.contains(Flags::TOUCHED) {
            self.out.put((step::TOUCH, id));
        }
        if record.flags.contains(Flags::LISTS) {
            self.out.put((step::UNLIST, id));
            for (tie, step) in [(Tie::Hides, step::HIDE), (Tie::Shows, step::SHOW)] {
                let ids = tables.links.table().ends(tie, slot.into(), when);
                ids.for_each(|listed| self.out.put((step, id, listed)));
            }
        }
    }

    fn parent(&mut self, slot: u32, when: When) {
        if let Some(parent) = self.world.parent_of(slot, when) {
            self.out.put((step::PARENT, self.world.tables.entities.ids[slot as usize], parent));
        }
    }

    fn walls(&mut self, when: When) {
        let map = self.world.tables.walls.map(when);
        // Only walls that were never set have no tile size.
        if map.layout.tile() > 0.0 {
            self.out.put((step::WALLS, *map.layout));
            map.words().iter().for_each(|&word| self.out.put(word));
        }
    }

    fn history(&mut self, sets: Sets<'_>, slot: u32) {
        let sight = sets.sight;
        let (record, id) = (sight.record(slot), sight.id(slot));
        let [rescheduled, retimed, watched] = [Flags::RESCHEDULED, Flags::RETIMED, Flags::WATCHED]
            .map(|flag| record.flags.contains(flag));
        let rescheduled = rescheduled || sets.status(slot).contains(Status::CATCHING_UP);
        if record.longest_period > 0 {
            self.out.put((
                step::HISTORY,
                id,
                u32::from(record.longest_period),
                (false, retimed, false),
            ));
            self.out.put((false, 0_u32));
        }
        let moved = sight.entities.has(slot, Marks::MOVED);
        self.out.put((step::HISTORY, id, sight.age(slot), (moved, rescheduled, watched)));
        let whole = sight.remembers_whole_set(slot, When::Last);
        self.out.put((whole, sets.remembered_count(slot) as u32));
        sets.for_each_remembered(slot, &mut |target, state| {
            self.out.put(sight.id(target));
            if whole {
                self.out.put(encode_state(state));
            }
        });
    }
}

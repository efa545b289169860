use super::codec::Writer;
use super::step;
use crate::entity::Entity;
use crate::storage::Storage;
use crate::tables::{Flags, Tie, WallEdits, When};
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
    /// The kind that the last `STYLE` described.
    style: u32,
}

impl<S: Storage> Saver<'_, S> {
    fn script(&mut self) {
        let (config, entities) = (self.world.config(), &self.world.tables.entities);
        let roster = entities.roster();
        let ticked = (0..entities.used as u32).filter(|&slot| roster.get(slot).last.exists());
        // The limit on entities counts them after the staged removals, so it comes last.
        self.out.put((step::CONFIGURE, config.clone().with_max_entities(crate::MAX_ENTITIES)));
        ticked.clone().for_each(|slot| self.entity(slot, When::Last));
        self.walls(When::Last);
        self.out.put((step::COMMIT, self.world.last_tick()));
        ticked.for_each(|slot| self.history(slot));

        for &slot in entities.queue() {
            let record = roster.get(slot);
            if record.last.exists() && !record.next.exists() {
                self.out.put((step::REMOVE, roster.id(slot)));
            }
        }
        for &slot in entities.queue().iter().filter(|&&slot| roster.get(slot).next.exists()) {
            self.entity(slot, When::Next);
        }
        if !matches!(self.world.tables.walls.edits, WallEdits::None) {
            self.walls(When::Next);
        }
        self.out.put((step::CONFIGURE, config.clone(), step::END));
    }

    fn entity(&mut self, slot: u32, when: When) {
        let tables = &self.world.tables;
        let (record, id) = (tables.entities.roster().get(slot), tables.entities.roster().id(slot));
        let entity @ Entity { position, z, facing, tag, .. } = self.world.describe(slot, when);
        if core::mem::replace(&mut self.style, record.state(when).kind) != self.style {
            self.out.put((step::STYLE, entity.view(), entity.traits));
        }
        self.out.put((step::INSERT, id, (position, z, facing, tag)));
        if when == When::Next && record.flags.contains(Flags::UPDATED) {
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

    fn walls(&mut self, when: When) {
        let map = self.world.tables.walls.map(when);
        // Only walls that were never set have no tile size.
        if map.layout.tile() > 0.0 {
            self.out.put((step::WALLS, *map.layout));
            map.words().iter().for_each(|&word| self.out.put(word));
        }
    }

    fn history(&mut self, slot: u32) {
        let (roster, list) =
            (self.world.tables.entities.roster(), self.world.ledger.pairs.table().list(slot));
        let record = roster.get(slot);
        let age = (self.world.last_tick() as u32).wrapping_sub(record.changed_at);
        let [moved, rescheduled, watched] = [Flags::MOVED, Flags::RESCHEDULED, Flags::WATCHED]
            .map(|flag| record.flags.contains(flag));
        self.out.put((step::HISTORY, roster.id(slot), age, (moved, rescheduled, watched)));
        self.out.put((list.whole, list.len as u32));
        for (target, memo) in list.items() {
            self.out.put(roster.id(target));
            if list.whole {
                self.out.put(memo);
            }
        }
    }
}

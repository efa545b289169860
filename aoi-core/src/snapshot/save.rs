use super::codec::Writer;
use super::{STORED_LINGERING, step};
use crate::entity::Entity;
use crate::sight::{Sets, Tables, memo};
use crate::storage::Storage;
use crate::tables::{Flags, Record, Tie, WallEdits, When, mark};
use crate::view::View;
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
        let mut saver =
            Saver { world: self, out: Writer::begin(&mut sink, self.needs_extension()), style: 0 };
        saver.script();
        saver.out.finish();
    }

    /// Unless it does, release 1 can read the snapshot too.
    fn needs_extension(&self) -> bool {
        let Tables { archetypes, links, config, .. } = &self.tables;
        let is_new = |view: View| view.is_sphere() || view.is_polygon() || view.peek().is_some();
        let has_new_rule = |(key, _)| {
            let (view, traits) = (archetypes.table().get(key).view, archetypes.table().traits(key));
            is_new(view) || traits.has_seen_within || traits.rules.dwell > 0 || traits.rules.sensor
        };
        links.children > 0
            || config.default_view().is_some_and(is_new)
            || archetypes.iter().any(has_new_rule)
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
        let (config, entities) = (self.world.config(), &self.world.tables.entities);
        let roster = entities.roster();
        let slots = 0..entities.used as u32;
        let ticked = slots.clone().filter(|&slot| roster.get(slot).exists(When::Last));
        // The limit on entities counts them after the staged removals, so it comes last.
        self.out.put((step::CONFIGURE, config.clone().with_max_entities(crate::MAX_ENTITIES)));
        ticked.clone().for_each(|slot| self.entity(slot, When::Last));
        ticked.clone().for_each(|slot| self.parent(slot, When::Last));
        self.walls(When::Last);
        self.out.put((step::COMMIT, self.world.last_tick()));
        let sight = self.world.tables.sight();
        ticked.clone().for_each(|slot| self.history(Sets::new(&sight, &self.world.ledger), slot));

        for record in ticked.map(|slot| roster.get(slot)).filter(|it| !it.exists(When::Next)) {
            self.out.put((step::REMOVE, record.id));
        }
        let staged = slots.filter(|&slot| {
            let record = roster.get(slot);
            let [last, next] = When::BOTH.map(|when| sight.seen(record.entry, when));
            record.exists(When::Next)
                && (last != next
                    || record.flags.intersects(Flags::ARCHETYPE_CHANGED | Flags::TOUCHED))
        });
        // Old parents go before any new entity or parent comes, so no loop or long chain arises.
        for existed in [true, false] {
            let these =
                staged.clone().filter(|&slot| roster.get(slot).exists(When::Last) == existed);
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
        let record @ &Record { id, .. } = tables.entities.roster().get(slot);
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
            self.out.put((step::PARENT, self.world.tables.entities.roster().get(slot).id, parent));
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
        let record @ &Record { id, entry, flags, .. } = sight.roster.get(slot);
        let [rescheduled, retimed, watched] =
            [Flags::RESCHEDULED, Flags::RETIMED, Flags::WATCHED].map(|flag| flags.contains(flag));
        if record.longest_period > 0 {
            self.out.put((
                step::HISTORY,
                id,
                u32::from(record.longest_period),
                (false, retimed, false),
            ));
            self.out.put((false, 0_u32));
        }
        let moved = sight.has_changes && sight.blocks.has(mark::MOVED, entry);
        self.out.put((step::HISTORY, id, sight.age(entry), (moved, rescheduled, watched)));
        let whole = sight.is_whole(record, When::Last);
        let len =
            sets.list(entry).len() as u32 + sets.cache.row(entry).map_or(0, |(row, _)| row.pairs);
        self.out.put((whole, len));
        sets.for_each_remembered(entry, &mut |target, memo| {
            self.out.put(sight.id(target));
            if whole {
                let lingering = if memo & memo::LINGERING != 0 { STORED_LINGERING } else { 0 };
                self.out.put(memo & !memo::LINGERING | lingering);
            }
        });
    }
}

use super::codec::{Reader, damaged};
use super::step;
use crate::config::Config;
use crate::entity::Entity;
use crate::error::Error;
use crate::geometry::larger;
use crate::storage::Storage;
use crate::tables::{Flags, Tie, WallLayout, When};
use crate::world::World;

impl<S: Storage> World<S> {
    /// Turns a new world into the one that a [snapshot](Self::write_snapshot) was taken of, on any
    /// storage. The same calls then give the same events. On an error the world stays empty.
    pub fn restore(&mut self, snapshot: &[u8]) -> Result<(), Error> {
        if self.last_tick() > 0 || !self.is_empty() || self.wall_layout().is_some() {
            return Err(Error::NotNew);
        }
        let config = self.config().clone();
        self.play(Reader::open(snapshot)?).inspect_err(|_| *self = Self::empty(config))
    }

    fn play(&mut self, mut script: Reader<'_>) -> Result<(), Error> {
        let (mut style, mut committed) = (Entity::at(0.0, 0.0).without_view(), false);
        // History is judged against the last tick alone, so it must come before any staging.
        let mut expects_history = false;
        loop {
            let step = script.get()?;
            expects_history &= step == step::HISTORY;
            match step {
                step::END => return script.finish(),
                step::STYLE => (style.view, style.traits) = (Some(script.get()?), script.get()?),
                step::INSERT => {
                    let (id, (position, z, facing, tag)) = script.get()?;
                    self.insert(id, Entity { position, z, facing, tag, ..style })?;
                }
                step::REMOVE => self.remove(script.get()?)?,
                step::TOUCH => self.touch(script.get()?)?,
                step::UNLIST => {
                    let id = script.get()?;
                    self.set_hidden(id, &[])?;
                    self.set_shown(id, &[])?;
                }
                step::HIDE | step::SHOW => {
                    let tie = if step == step::HIDE { Tie::Hides } else { Tie::Shows };
                    let (observer, id) = script.get()?;
                    let slot = self.make_room_in_list(observer, tie, &[id])?;
                    self.extend_list(slot, tie, &[id]);
                }
                step::WALLS => self.play_walls(&mut script)?,
                step::CONFIGURE => {
                    self.configure(script.get::<Config>()?.with_simd(self.config().simd()))?
                }
                step::COMMIT if !committed => {
                    self.commit_quietly(script.get()?)?;
                    (committed, expects_history) = (true, true);
                }
                step::HISTORY if expects_history => self.play_history(&mut script)?,
                _ => return Err(damaged("a step is unknown or out of place")),
            }
        }
    }

    fn play_walls(&mut self, script: &mut Reader<'_>) -> Result<(), Error> {
        let layout: WallLayout = script.get()?;
        layout.check()?;
        let columns = layout.columns() as usize;
        let bits = script.bytes((columns * layout.rows() as usize).div_ceil(32) * 4)?;
        self.set_walls(layout, |column, row| {
            let bit = row as usize * columns + column as usize;
            bits[bit / 8] >> (bit % 8) & 1 != 0
        })
    }

    fn commit_quietly(&mut self, tick: u64) -> Result<(), Error> {
        if tick > u64::MAX / 2 {
            return Err(damaged("its tick number is out of range"));
        }
        self.tables.tick = tick;
        self.prepare();
        self.commit();
        self.ledger.watch_len = 0;
        // A whole set may have lingerers or a backlog, so the next tick looks at each.
        for slot in 0..self.tables.entities.used as u32 {
            let scene = self.tables.scene();
            if scene.stores_all(scene.roster.get(slot), When::Last) {
                self.tables.entities.enqueue(slot, Flags::empty());
            }
        }
        Ok(())
    }

    fn play_history(&mut self, script: &mut Reader<'_>) -> Result<(), Error> {
        let (id, age, (moved, rescheduled, watched), whole, len): (_, u32, _, bool, u32) =
            script.get()?;
        let slot = self.slot(id)?;
        let record = &mut self.tables.entities.records[slot as usize];
        record.changed_at = (self.tables.tick as u32).wrapping_sub(age);
        record.flags.set(Flags::MOVED, moved);
        record.flags.set(Flags::WATCHED, watched);
        if rescheduled {
            self.tables.entities.enqueue(slot, Flags::RESCHEDULED);
        }

        let (scene, mut scratch) = (self.tables.scene(), self.bench.scratch());
        for _ in 0..len {
            let target = scene.roster.find(script.get()?, When::Last);
            let memo = if whole { script.get()? } else { 0 };
            let target = target
                .filter(|&target| scene.may_remember(slot, target, whole.then_some(memo)))
                .filter(|&target| core::mem::replace(&mut scratch.marks[target as usize], 1) == 0)
                .ok_or(damaged("it remembers a pair that cannot be"))?;
            if whole {
                scratch.memos[scratch.keep.len] = memo;
                let [from, to] = [slot, target].map(|slot| scene.roster.get(slot).last.position);
                self.ledger.strays = [larger(self.ledger.strays[0], from.axis_distance(to)); 2];
            }
            scratch.keep.push(target);
        }
        scratch.keep.as_slice().iter().for_each(|&target| scratch.marks[target as usize] = 0);

        let (targets, limit) = (scratch.keep.source(), self.tables.config.max_pairs());
        if self.ledger.pairs.put(slot, targets, whole.then_some(&*scratch.memos), limit)
            < targets.len
        {
            return Err(Error::Full { table: "pairs", limit: self.ledger.pairs.len() });
        }
        Ok(())
    }
}

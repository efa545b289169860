use super::codec::{Reader, damaged};
use super::{STORED_LINGERING, step};
use crate::config::Config;
use crate::entity::Entity;
use crate::error::Error;
use crate::geometry::Point;
use crate::kernel::{Bits, block_of, lane_of};
use crate::sight::{Eye, Sees, Sight, Viewer, memo};
use crate::storage::Storage;
use crate::tables::{Flags, Pairs, Points, Tie, WallLayout, When, mark};
use crate::tick::{Scratch, prepare, work};
use crate::view::View;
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
        let (mut expects_history, mut previous, mut points) = (false, None, &[][..]);
        loop {
            let step = script.get()?;
            expects_history &= step == step::HISTORY;
            match step {
                step::END => return script.finish(),
                step::STYLE => {
                    (style.view, style.traits) = (Some(script.get()?), script.get()?);
                    if style.view().is_some_and(|view| view.is_polygon()) {
                        points = read_points(&mut script)?;
                    }
                }
                step::INSERT => {
                    let (id, (position, z, facing, tag)) = script.get()?;
                    let points = Points::Given(points.len(), &|index| point_from(points[index]));
                    self.insert_from(
                        id,
                        Entity { position, z, facing, tag, ..style },
                        Some(points),
                    )?;
                }
                step::PARENT => {
                    let (id, parent) = script.get()?;
                    self.update(id, |entity| entity.with_parent(Some(parent)))?;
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
                step::HISTORY if expects_history => {
                    previous = Some(self.play_history(&mut script, previous)?)
                }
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
        prepare(
            &mut self.tables,
            &mut self.ledger,
            &mut self.worklist,
            &mut self.scratch,
            self.census.observers,
        );
        self.worklist
            .masks
            .open()
            .for_each(|_, lanes| [lanes[work::DIRTY], lanes[work::JUDGE]] = [0; 2]);
        self.commit();
        self.watch.len = 0;
        Ok(())
    }

    /// Returns the entity's slot. `previous` is that of the step before.
    fn play_history(
        &mut self,
        script: &mut Reader<'_>,
        previous: Option<u32>,
    ) -> Result<u32, Error> {
        let (id, age, (moved, rescheduled, watched), whole, len): (_, u32, _, bool, u32) =
            script.get()?;
        let slot = self.slot(id)?;
        let Self { tables, ledger, worklist, .. } = self;
        let record = &mut tables.entities.records[slot as usize];
        let (entry, tick) = (record.entry, tables.tick as u32);
        let changed_at = core::mem::replace(
            &mut tables.blocks.changed_at[entry as usize],
            tick.wrapping_sub(age),
        );
        if previous == Some(slot) {
            record.longest_period = tick.wrapping_sub(changed_at) as u16;
            record.flags.set(Flags::RETIMED, record.flags.contains(Flags::RESCHEDULED));
            ledger.longest_period = ledger.longest_period.max(record.longest_period);
        }
        record.flags.set(Flags::WATCHED, watched);
        record.flags.set(Flags::RESCHEDULED, rescheduled);
        if rescheduled {
            tables.entities.enqueue(slot, Flags::empty());
            tables.has_rescheduled = true;
        }
        tables.blocks.set_mark(mark::CHANGED, entry, age == 0);
        tables.blocks.set_mark(mark::MOVED, entry, age == 0 && moved);
        if age == 0 {
            worklist.stage(entry);
        }
        if tables.sight().is_whole(&tables.entities.records[slot as usize], When::Last) {
            // It may have lingerers, a backlog or enters that were put off.
            worklist.masks.open().insert(work::DIRTY, entry);
            (worklist.has_work, ledger.was_short, ledger.oldest_due) = (true, true, u32::MAX);
        }
        self.play_pairs(script, slot, whole, len).map(|()| slot)
    }

    fn play_pairs(
        &mut self,
        script: &mut Reader<'_>,
        slot: u32,
        whole: bool,
        len: u32,
    ) -> Result<(), Error> {
        const KNOWN: usize = 1;
        const SEEN: usize = 2;
        let (sight, ledger) = (&self.tables.sight(), &mut self.ledger);
        let Scratch { lists: [targets, _], noted, targets: known, .. } = &mut self.scratch;
        let (observer, mut known) = (sight.entry(slot), known.open());
        let (mut plain, mut memos, mut farthest) = (0, 0, 0.0_f32);
        for _ in 0..len {
            let target = sight.find(script.get()?, When::Last);
            let stored: Option<u32> = whole.then(|| script.get()).transpose()?;
            let target = target
                .filter(|&target| {
                    may_remember(sight, observer, target, stored) && !known.contains(KNOWN, target)
                })
                .ok_or(damaged("it remembers a pair that cannot be"))?;
            known.insert(KNOWN, target);
            if stored.is_none_or(|stored| stored & memo::DWELLING == 0) {
                known.insert(SEEN, target);
            }
            let at = sight.blocks.at(When::Last);
            farthest = farthest.max(at.get(observer).axis_distance(at.get(target)));
            match stored.unwrap_or(0) {
                0 => (targets[plain], plain) = (target, plain + 1),
                stored => {
                    let lingering =
                        if stored & STORED_LINGERING != 0 { memo::LINGERING } else { 0 };
                    noted[memos] = [target, stored & !STORED_LINGERING | lingering];
                    memos += 1;
                }
            }
        }
        let seen = known.blocks().flat_map(|block| Bits::of(block, known.lanes[block][SEEN]));
        let mut parents = seen.filter_map(|target| sight.parent(target, When::Last));
        if Viewer::new(sight, observer, When::Last).sees_families()
            && parents.any(|parent| parent != observer && !known.contains(SEEN, parent))
        {
            return Err(damaged("it remembers a child without its parent"));
        }
        drop(parents);
        known.drain(|_, _| {});

        ledger.forget(observer);
        let words = Pairs::<S>::words(1, plain, memos);
        if ledger.len() + plain + memos > self.tables.config.max_pairs()
            || ledger.pairs.make_room(words) < words
        {
            return Err(Error::Full { table: "pairs", limit: ledger.len() });
        }
        ledger.pairs.put(observer, &targets[..plain], &noted[..memos]);
        ledger.set_far(observer, (whole && len > 0).then_some(1.001 * farthest));
        Ok(())
    }
}

/// The points of a polygon, checked but left where they are.
fn read_points<'a>(script: &mut Reader<'a>) -> Result<&'a [[[u8; 4]; 2]], Error> {
    let len = usize::from(script.get::<u16>()?);
    let points = script.bytes(8 * len)?.as_chunks().0.as_chunks().0;
    points.iter().try_for_each(|&bytes| View::check_point(point_from(bytes))).map(|()| points)
}

fn point_from(bytes: [[u8; 4]; 2]) -> Point {
    bytes.map(f32::from_le_bytes).into()
}

/// Whether the last tick could have stored this pair; with a memo, as part of a whole set.
fn may_remember(sight: &Sight<'_>, observer: u32, target: u32, stored: Option<u32>) -> bool {
    let (viewer, block, lane) =
        (Viewer::new(sight, observer, When::Last), block_of(target), lane_of(target));
    let fits = match (stored, sight.is_whole(viewer.record, When::Last)) {
        (Some(stored), true) => {
            let flags = if stored & memo::DWELLING != 0 && viewer.traits.rules.dwell > 0 {
                memo::DWELLING
            } else {
                STORED_LINGERING | memo::DUE | memo::OWED
            };
            stored & !(flags | memo::COUNT) == 0
                && !(viewer.derives_children() && sight.parent(target, When::Last).is_some())
        }
        (None, false) => {
            Eye::new(sight, observer, When::Last).test(
                0.0,
                block,
                viewer.by_place(block, lane),
                lane,
            ) == [0, lane]
        }
        _ => false,
    };
    fits && observer != target && sight.archetype(observer, When::Last).observes
}

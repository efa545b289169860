use super::codec::{Reader, damaged};
use super::step;
use crate::config::Config;
use crate::entity::Entity;
use crate::error::Error;
use crate::geometry::Point;
use crate::storage::Storage;
use crate::tables::{Flags, Points, Tie, WallLayout};
use crate::tick::loosen_all;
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
        self.play(Reader::open(snapshot)?).inspect_err(|_| {
            // Handles that the world gave out before stay stale.
            let last_life = self.tables.entities.last_life;
            *self = Self::empty(config);
            self.tables.entities.last_life = last_life;
        })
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
                step::HOLD => {
                    let id = script.get()?;
                    if self.get_ticked(id).is_none_or(|it| it.update_every() == 1) {
                        return Err(damaged("it holds a change that cannot wait"));
                    }
                    self.tables.entities.enqueue(self.slot(id)?, Flags::HELD);
                }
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
        self.begin_tick().find_and_file_changes();
        self.commit();
        self.tables.entities.clear_marks();
        self.watch.len = 0;
        loosen_all(&self.tables.sight(), &mut self.store);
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

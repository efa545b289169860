//! The world behind Python's `World`. Ids are below 2^63, so that numpy's usual integers hold them.

use std::sync::{Mutex, TryLockError};

use anyhow::{Context, Result, ensure};
use aoi_bindings::{Changes, Events, Settings, describe, ids_in, nearest, stage};
use aoi_core::{Area, Rect, WallLayout, World};
use aoi_formats::{EntitySpec, Id};
use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use pythonize::pythonize;

use crate::errors::{parse, raise};
use crate::lists::{self, Ids, Rows};

const BUSY: &str = "another thread is using this world";

struct State {
    world: World,
    changes: Changes,
    events: Events,
}

/// It holds nothing once it is closed.
#[pyclass(frozen, module = "aoi_engine._native")]
pub struct Engine(Mutex<Option<Box<State>>>);

type IdArray<'py> = PyReadonlyArray1<'py, i64>;

fn unsigned<'a>(ids: &'a IdArray<'_>) -> Result<&'a [u64]> {
    let ids = ids.as_slice()?;
    ensure!(ids.iter().fold(0, |any, id| any | id) >= 0, "an id must be from 0 to 2**63 - 1");
    Ok(bytemuck::cast_slice(ids))
}

impl Engine {
    fn of(world: World) -> Self {
        let state = State { world, changes: Changes::default(), events: Events::default() };
        Self(Mutex::new(Some(Box::new(state))))
    }

    fn with<T>(&self, work: impl FnOnce(&mut State) -> Result<T>) -> PyResult<T> {
        let mut state = self.0.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => PyRuntimeError::new_err(BUSY),
            TryLockError::Poisoned(_) => PyRuntimeError::new_err("a bug has broken this world"),
        })?;
        let state = state.as_mut().ok_or_else(|| PyValueError::new_err("this world is closed"))?;
        work(state).map_err(raise)
    }

    fn ask<'py>(
        &self,
        py: Python<'py>,
        ask: impl FnOnce(&World) -> Result<Vec<u64>>,
    ) -> PyResult<Ids<'py>> {
        self.with(|it| ask(&it.world)).map(|ids| lists::ids(py, ids))
    }

    fn list_pairs<'py>(
        &self,
        py: Python<'py>,
        read: fn(&mut Events, &World),
    ) -> PyResult<Rows<'py>> {
        self.with(|State { world, events, .. }| {
            py.detach(|| read(events, world));
            lists::rows(py, events.pairs.items()?.iter().copied())
        })
    }
}

fn tick_fields<'py>(
    py: Python<'py>,
    world: &World,
    events: &Events,
) -> Result<Bound<'py, PyTuple>> {
    let [enters, leaves] =
        [&events.enters, &events.leaves].map(|it| lists::rows(py, it.items()?.iter().copied()));
    let mut gone = lists::gather(events.leaves.items()?.iter().map(|_| false))?;
    events.gone.items()?.iter().for_each(|&at| gone[at as usize] = true);
    // numpy reads all ones as -1.
    let parent = |&[observer, id, has_parent, parent]: &[u64; 4]| {
        [observer, id, if has_parent == 1 { parent } else { u64::MAX }]
    };
    let parents = lists::rows(py, events.parents.items()?.iter().map(parent))?;
    let [watched, unwatched] = [true, false].map(|wanted| {
        lists::ids(
            py,
            world.watch_events().filter(|it| it.watched == wanted).map(|it| it.id).collect(),
        )
    });
    let fields =
        (world.last_tick(), enters?, leaves?, gone.into_pyarray(py), parents, watched, unwatched);
    Ok(fields.into_pyobject(py)?)
}

#[pymethods]
impl Engine {
    #[new]
    fn new(settings: &Bound<'_, PyAny>) -> PyResult<Self> {
        parse::<Settings>(settings)?.world().map(Self::of).map_err(raise)
    }

    #[staticmethod]
    fn restore(snapshot: &[u8]) -> PyResult<Self> {
        let mut world = World::new();
        world.restore(snapshot).map_err(raise)?;
        if world.ids().chain(world.all_seen().map(|it| it.id)).any(|id| id > i64::MAX as u64) {
            return Err(PyValueError::new_err("the snapshot has an id above 2**63 - 1"));
        }
        Ok(Self::of(world))
    }

    fn snapshot(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        self.with(|State { world, .. }| Ok(py.detach(|| world.snapshot())))
    }

    fn close(&self) -> PyResult<()> {
        match self.0.try_lock() {
            Err(TryLockError::WouldBlock) => return Err(PyRuntimeError::new_err(BUSY)),
            Ok(mut state) => *state = None,
            Err(TryLockError::Poisoned(state)) => *state.into_inner() = None,
        }
        Ok(())
    }

    /// `fields` has one item for all, or one for each id. With `places` it inserts, and otherwise it updates.
    fn stage(
        &self,
        ids: IdArray<'_>,
        places: Option<PyReadonlyArray2<'_, f32>>,
        fields: Vec<Bound<'_, PyAny>>,
    ) -> PyResult<()> {
        let fields = fields.iter().map(parse).collect::<PyResult<Vec<EntitySpec>>>()?;
        let places = places.as_ref().map(PyReadonlyArray2::as_array);
        let spec = |((row, &id), fields): ((usize, &u64), &EntitySpec)| {
            let at = |axis| places.and_then(|it| it.get([row, axis]).copied());
            let (x, y, z) = (at(0).or(fields.x), at(1).or(fields.y), at(2).map(Some).or(fields.z));
            EntitySpec { id: Some(Id::Number(id)), x, y, z, ..fields.clone() }
        };
        self.with(|it| {
            let specs = unsigned(&ids)?.iter().enumerate().zip(fields.iter().cycle()).map(spec);
            stage(&mut it.world, specs, places.is_some())
        })
    }

    #[pyo3(name = "move")]
    fn move_all(&self, ids: IdArray<'_>, places: PyReadonlyArray2<'_, f32>) -> PyResult<()> {
        self.with(|State { world, changes, .. }| {
            let (ids, numbers) = (unsigned(&ids)?, places.as_slice()?);
            Ok(match places.shape()[1] {
                2 => changes.move_2d(world, ids, numbers.as_chunks().0),
                _ => changes.move_3d(world, ids, numbers.as_chunks().0),
            }?)
        })
    }

    fn turn(&self, ids: IdArray<'_>, degrees: PyReadonlyArray1<'_, f32>) -> PyResult<()> {
        self.with(|it| Ok(it.changes.turn(&mut it.world, unsigned(&ids)?, degrees.as_slice()?)?))
    }

    fn touch(&self, ids: IdArray<'_>) -> PyResult<()> {
        self.with(|it| Ok(it.changes.touch(&mut it.world, unsigned(&ids)?)?))
    }

    fn remove(&self, ids: IdArray<'_>) -> PyResult<()> {
        self.with(|it| Ok(it.changes.remove(&mut it.world, unsigned(&ids)?)?))
    }

    fn set_walls(
        &self,
        tiles: PyReadonlyArray2<'_, bool>,
        tile: f32,
        x: f32,
        y: f32,
    ) -> PyResult<()> {
        self.with(|it| {
            let tiles = tiles.as_array();
            let layout =
                WallLayout::new(tiles.ncols().try_into()?, tiles.nrows().try_into()?, tile);
            let is_wall = |column, row| tiles[[row as usize, column as usize]];
            Ok(it.world.set_walls(layout.with_origin(x, y), is_wall)?)
        })
    }

    fn set_wall(&self, column: u32, row: u32, is_wall: bool) -> PyResult<()> {
        self.with(|it| Ok(it.world.set_wall(column, row, is_wall)?))
    }

    /// The fields of Python's `Tick`, in their order.
    fn tick<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        self.with(|State { world, events, .. }| {
            py.detach(|| events.tick(world));
            tick_fields(py, world, events).context(Events::UNTOLD)
        })
    }

    fn updates<'py>(&self, py: Python<'py>) -> PyResult<Rows<'py>> {
        self.list_pairs(py, Events::read_updates)
    }

    fn pairs<'py>(&self, py: Python<'py>) -> PyResult<Rows<'py>> {
        self.list_pairs(py, Events::read_visible)
    }

    fn __len__(&self) -> PyResult<usize> {
        self.with(|it| Ok(it.world.len()))
    }

    fn get<'py>(&self, py: Python<'py>, id: u64) -> PyResult<Bound<'py, PyAny>> {
        self.with(|it| Ok(pythonize(py, &describe(&it.world, id))?))
    }

    fn ids<'py>(&self, py: Python<'py>) -> PyResult<Ids<'py>> {
        self.ask(py, |world| Ok(world.ids().collect()))
    }

    fn sees(&self, observer: u64, target: u64) -> PyResult<bool> {
        self.with(|it| Ok(it.world.sees(observer, target)))
    }

    /// The fields of Python's `Explanation`, in their order.
    fn explain<'py>(
        &self,
        py: Python<'py>,
        observer: u64,
        target: u64,
    ) -> PyResult<Bound<'py, PyAny>> {
        self.with(|it| {
            let why = it.world.explain(observer, target)?;
            let fields = (why.visible, why.rule, why.to_string(), why.measured, why.limit, why.eye);
            Ok(pythonize(py, &fields)?)
        })
    }

    fn visible<'py>(&self, py: Python<'py>, observer: u64) -> PyResult<Ids<'py>> {
        self.ask(py, |world| Ok(world.visible(observer)))
    }

    fn watchers<'py>(&self, py: Python<'py>, target: u64) -> PyResult<Ids<'py>> {
        self.ask(py, |world| Ok(world.watchers(target)))
    }

    fn point_watchers<'py>(
        &self,
        py: Python<'py>,
        x: f32,
        y: f32,
        z: f32,
        layers: u32,
    ) -> PyResult<Ids<'py>> {
        self.ask(py, |world| Ok(world.point_watchers((x, y), z, layers)?))
    }

    fn in_circle<'py>(&self, py: Python<'py>, x: f32, y: f32, radius: f32) -> PyResult<Ids<'py>> {
        self.ask(py, |world| Ok(ids_in(world, Area::circle((x, y), radius))?))
    }

    fn in_rect<'py>(&self, py: Python<'py>, x: f32, y: f32, w: f32, h: f32) -> PyResult<Ids<'py>> {
        self.ask(py, |world| Ok(ids_in(world, Area::rect(Rect::new(x, y, w, h)))?))
    }

    fn nearest<'py>(&self, py: Python<'py>, x: f32, y: f32, count: usize) -> PyResult<Ids<'py>> {
        self.ask(py, |world| Ok(nearest(world, (x, y), count)?))
    }
}

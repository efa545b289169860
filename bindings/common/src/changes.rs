//! Moving, turning, touching and removing many entities. All are checked before any is staged.

use std::fmt;

use aoi_core::{Entity, Error, Handle, MAX_COORDINATE, World};

/// The first item of a list that was refused, counted from 0.
#[derive(Debug)]
pub struct ItemError {
    pub item: usize,
    pub cause: Error,
}

impl fmt::Display for ItemError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "item {}", self.item)
    }
}

impl std::error::Error for ItemError {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(&self.cause)
    }
}

type Outcome = Result<(), ItemError>;

fn each<T>(
    items: impl IntoIterator<Item = T>,
    mut work: impl FnMut(T) -> Result<(), Error>,
) -> Outcome {
    (0..).zip(items).try_for_each(|(item, it)| work(it).map_err(|cause| ItemError { item, cause }))
}

/// A pass with no branch is vectorised, so the core is asked only for the cause of a refusal.
fn check_places<const N: usize>(places: &[[f32; N]], entity: fn([f32; N]) -> Entity) -> Outcome {
    let is_out = |at: &f32| u32::from(!(..=MAX_COORDINATE).contains(&at.abs()));
    if places.as_flattened().iter().map(is_out).fold(0, |any, is_out| any | is_out) == 0 {
        return Ok(());
    }
    each(places, |&place| entity(place).check())
}

/// Keeps its memory from call to call. In each call, the two lists must be as long as each other.
#[derive(Default)]
pub struct Changes {
    handles: Vec<Handle>,
}

impl Changes {
    /// Leaves in `handles` one for each id.
    fn require(&mut self, world: &mut World, ids: &[u64]) -> Outcome {
        self.handles.clear();
        self.handles.extend(world.handles(ids.iter().copied()).map_while(|handle| handle));
        let item = self.handles.len();
        // Touching an id that does not exist only gives the core's error for it.
        ids.get(item)
            .map_or(Ok(()), |&id| world.touch(id).map_err(|cause| ItemError { item, cause }))
    }

    pub fn move_2d(&mut self, world: &mut World, ids: &[u64], places: &[[f32; 2]]) -> Outcome {
        check_places(places, |[x, y]| Entity::at(x, y))?;
        self.require(world, ids)?;
        let moves = self.handles.iter().zip(places).map(|(&handle, &[x, y])| (handle, (x, y)));
        world.move_many(moves).expect("the handles are fresh, and the places are checked");
        Ok(())
    }

    pub fn move_3d(&mut self, world: &mut World, ids: &[u64], places: &[[f32; 3]]) -> Outcome {
        check_places(places, |[x, y, z]| Entity::at(x, y).with_z(z))?;
        self.require(world, ids)?;
        let mut move_one = |item: usize| {
            let [x, y, z] = places[item];
            world.move_to_3d(ids[item], (x, y), z).map_err(|cause| ItemError { item, cause })
        };
        // A world's first height needs memory, so one such move goes first, while nothing is staged.
        let first = places.iter().position(|place| place[2] != 0.0);
        first.into_iter().chain(0..ids.len()).try_for_each(&mut move_one)
    }

    pub fn turn(&mut self, world: &mut World, ids: &[u64], degrees: &[f32]) -> Outcome {
        each(degrees, |&facing| Entity::at(0.0, 0.0).with_facing(facing).check())?;
        self.require(world, ids)?;
        each(ids.iter().zip(degrees), |(&id, &facing)| world.turn_to(id, facing))
    }

    pub fn touch(&mut self, world: &mut World, ids: &[u64]) -> Outcome {
        self.require(world, ids)?;
        each(ids, |&id| world.touch(id))
    }

    /// An id may be listed twice.
    pub fn remove(&mut self, world: &mut World, ids: &[u64]) -> Outcome {
        self.require(world, ids).map(|()| ids.iter().for_each(|&id| _ = world.remove(id)))
    }
}

//! Judging players' moves, by their tickets and by the walls.

use aoi_formats::Id;

use super::moves::{Move, Pace, Place, Refused};
use super::state::WorldState;
use super::walls::touches_wall;
use crate::error::{Error, Result};

/// The moves of one player that have passed since the last tick.
struct Route {
    start: Place,
    end: Place,
    length: f32,
}

impl WorldState {
    fn place_of(&self, number: u64) -> Option<Place> {
        self.core.get(number).map(|it| Place::new(it.position(), it.z()))
    }

    /// For how many ticks it must rest until it has saved up a whole `max_step` again.
    fn debt_of(&self, number: u64) -> f64 {
        self.rested_at.get(&number).map_or(0.0, |at| (at - self.core.last_tick() as f64).max(0.0))
    }

    fn is_blocked(&self, from: Place, to: Place) -> bool {
        self.stored.solid_walls && touches_wall(&self.core, from.point(), to.point())
    }

    /// Gives the length of the route with `to` as its end. That is a straight line, unless a wall is in the way.
    fn extend(&self, number: u64, route: &Route, to: &Move) -> Result<f32> {
        let place = to.place(route.end);
        let length = match () {
            () if !self.is_blocked(route.start, place) => route.start.distance(place),
            () if !self.is_blocked(route.end, place) => route.length + route.end.distance(place),
            () => return Err(Error::forbidden("the move's path touches a wall")),
        };
        let Pace { max_step: Some(max_step), max_speed } = to.pace else { return Ok(length) };
        let saved = max_step - max_speed.map_or(0.0, |it| it * self.debt_of(number) as f32);
        let limit = match max_speed {
            _ if !to.is_within(length, max_step) => format!("`max_step` is {max_step}"),
            Some(speed) if !to.is_within(length, saved.max(0.0)) => {
                format!("with a `max_speed` of {speed} it has saved up {saved}")
            }
            _ => return Ok(length),
        };
        Err(Error::forbidden(format!(
            "the move is {length} from where the last tick left it, and {limit}"
        )))
    }

    /// Refuses at once a move that the tick is sure to refuse. `earlier` is its sender's last that passed this.
    pub fn check_move(&self, id: &Id, to: &Move, earlier: Option<Move>) -> Result<(), Refused> {
        let number = self.names.find(id).filter(|_| self.is_living(id, to.mark));
        let Some((number, start)) = number.and_then(|it| Some((it, self.place_of(it)?))) else {
            return Err(to.refused(Error::no_such_entity(id), None));
        };
        let route = Route { start, end: earlier.map_or(start, |it| it.place(start)), length: 0.0 };
        self.extend(number, &route, to).map(drop).map_err(|cause| to.refused(cause, Some(start)))
    }

    /// Judges a player's moves since the last tick in turn, and gives the last that passes.
    ///
    /// A write that has moved the entity meanwhile overrides them all, and the tick's diff tells the player so.
    pub(super) fn judge(&mut self, id: &Id, moves: &[Move]) -> Option<Move> {
        let number = self.names.find(id)?;
        let start = self.place_of(number)?;
        if self.core.seen(number).is_some_and(|it| Place::new(it.position, it.z) != start) {
            return None;
        }
        let mut route = Route { start, end: start, length: 0.0 };
        let (mut passed, mut refused) = (None, None);
        for to in moves.iter().filter(|to| self.is_living(id, to.mark)) {
            match self.extend(number, &route, to) {
                Ok(length) => {
                    (route.end, route.length) = (to.place(route.end), length);
                    passed = Some(to.after(passed));
                }
                Err(cause) => refused = Some((to, cause)),
            }
        }
        if let Some((to, cause)) = refused {
            self.inbox.refuse(id.clone(), to.refused(cause, Some(route.end)));
        }
        if let Some(speed) = passed?.pace.max_speed {
            let debt = self.debt_of(number) + f64::from(route.length) / f64::from(speed);
            self.rested_at.insert(number, self.core.last_tick() as f64 + debt);
        }
        passed
    }
}

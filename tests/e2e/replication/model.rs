//! What each player should hold and hear at each tick, by the rules over all pairs.

use std::collections::BTreeMap;

use serde_json::{Value, json};

/// The ids below this are observers.
pub const PLAYERS: u8 = 9;

#[derive(Clone, PartialEq)]
pub struct Body {
    pub at: [i32; 2],
    pub data: Value,
    pub is_hidden: bool,
    /// Tells it from others that have had its id.
    pub birth: u32,
}

pub struct Event {
    /// As its receivers get it.
    pub item: Value,
    pub origin: Origin,
    pub range: Option<i32>,
}

pub enum Origin {
    /// An id, and the birth of whoever had it.
    Entity(u8, Option<u32>),
    Point([i32; 2]),
}

#[derive(Default)]
pub struct Tick {
    pub bodies: BTreeMap<u8, Body>,
    pub pairs: Vec<(u8, u8)>,
    pub heard: BTreeMap<u8, Vec<Value>>,
}

pub struct Model {
    pub has_text_ids: bool,
    pub staged: BTreeMap<u8, Body>,
    pub events: Vec<Event>,
    /// By number, from 0.
    pub ticks: Vec<Tick>,
}

fn is_within(from: [i32; 2], to: [i32; 2], distance: i32) -> bool {
    (to[0] - from[0]).pow(2) + (to[1] - from[1]).pow(2) <= distance * distance
}

impl Model {
    pub fn id(&self, number: u8) -> Value {
        if self.has_text_ids { json!(format!("é{number}")) } else { json!(number) }
    }

    pub fn last(&self) -> &Tick {
        self.ticks.last().unwrap()
    }

    pub fn emit_from(&mut self, id: u8, data: Value, range: Option<i32>) -> Value {
        let item = json!({"from": self.id(id), "data": data});
        let origin = Origin::Entity(id, self.staged.get(&id).map(|body| body.birth));
        self.events.push(Event { item: item.clone(), origin, range });
        item
    }

    pub fn tick(&mut self) {
        let events = std::mem::take(&mut self.events);
        let (last, mut next) =
            (self.last(), Tick { bodies: self.staged.clone(), ..Tick::default() });
        let is_same =
            |id, body: &Body| last.bodies.get(&id).is_some_and(|it| it.birth == body.birth);
        for (&id, observer) in self.staged.range(..PLAYERS) {
            for (&other, target) in self.staged.iter().filter(|it| *it.0 != id && !it.1.is_hidden) {
                let stays = last.pairs.contains(&(id, other))
                    && is_same(id, observer)
                    && is_same(other, target);
                if is_within(observer.at, target.at, if stays { 12 } else { 10 }) {
                    next.pairs.push((id, other));
                }
            }
        }
        for (Event { item, origin, range }, id) in
            events.iter().flat_map(|event| (0..PLAYERS).map(move |id| (event, id)))
        {
            let ends = match *origin {
                Origin::Point(at) => next
                    .bodies
                    .get(&id)
                    .map(|it| (at, it.at))
                    .filter(|it| is_within(it.0, it.1, 10)),
                Origin::Entity(from, birth) => {
                    let lives = (next.bodies.get(&from))
                        .is_some_and(|it| birth.is_none_or(|own| own == it.birth));
                    let Tick { bodies, pairs, .. } = if lives { &next } else { last };
                    let ends = bodies.get(&from).zip(bodies.get(&id)).map(|it| (it.0.at, it.1.at));
                    ends.filter(|_| from == id || pairs.contains(&(id, from)))
                }
            };
            if ends.is_some_and(|(from, to)| range.is_none_or(|range| is_within(from, to, range))) {
                next.heard.entry(id).or_default().push(item.clone());
            }
        }
        self.ticks.push(next);
    }

    /// The position and data of the observer and of all that it sees, by the JSON of their ids.
    pub fn picture(&self, tick: usize, observer: u8) -> BTreeMap<String, [Value; 3]> {
        let Tick { bodies, pairs, .. } = &self.ticks[tick];
        let held =
            bodies.iter().filter(|it| *it.0 == observer || pairs.contains(&(observer, *it.0)));
        let values = |Body { at: [x, y], data, .. }: &Body| {
            [json!(f64::from(*x)), json!(f64::from(*y)), data.clone()]
        };
        held.map(|(&id, body)| (self.id(id).to_string(), values(body))).collect()
    }
}

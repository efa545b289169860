//! What each player should hold and hear at each tick, by the rules over all pairs.

use std::collections::BTreeMap;
use std::iter::successors;

use serde_json::{Value, json};

/// The ids below this are observers.
pub const PLAYERS: u8 = 9;

#[derive(Clone, PartialEq)]
pub struct Body {
    pub at: [i32; 2],
    pub data: Value,
    pub private: Value,
    /// Only one that is neither hidden nor a child has one.
    pub owner: Option<u8>,
    /// That of its last move.
    pub seq: Option<u32>,
    pub is_hidden: bool,
    pub parent: Option<u8>,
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
    /// The one that it is for, with its birth.
    Logic(u8, Option<u32>),
}

#[derive(Default)]
pub struct Tick {
    pub bodies: BTreeMap<u8, Body>,
    /// By observer and target: for how many ticks the target has lingered.
    pub pairs: BTreeMap<(u8, u8), u8>,
    pub heard: BTreeMap<u8, Vec<Value>>,
    pub inputs: Vec<Value>,
}

pub struct Model {
    pub has_text_ids: bool,
    pub staged: BTreeMap<u8, Body>,
    pub events: Vec<Event>,
    pub inputs: Vec<Value>,
    /// By number, from 0.
    pub ticks: Vec<Tick>,
}

/// For how many ticks a player keeps a target that is out of sight.
pub fn linger_of(player: u8) -> u8 {
    if player.is_multiple_of(2) { 0 } else { 4 }
}

impl Tick {
    pub fn parent_of(&self, number: u8) -> Option<u8> {
        self.bodies.get(&number)?.parent.filter(|parent| self.bodies.contains_key(parent))
    }

    /// Whether the observer may be told where the target is.
    pub fn has_in_sight(&self, observer: u8, target: u8) -> bool {
        observer == target || self.pairs.get(&(observer, target)) == Some(&0)
    }
}

/// RFC 7396.
pub fn merge(target: &mut Value, patch: &Value) {
    let Some(fields) = patch.as_object() else { return *target = patch.clone() };
    if !target.is_object() {
        *target = json!({});
    }
    for (name, value) in fields {
        match value {
            Value::Null => drop(target.as_object_mut().unwrap().remove(name)),
            value => merge(&mut target[name], value),
        }
    }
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
        let inputs = std::mem::take(&mut self.inputs);
        let (last, mut next) =
            (self.last(), Tick { bodies: self.staged.clone(), inputs, ..Tick::default() });
        let is_same =
            |id, body: &Body| last.bodies.get(&id).is_some_and(|it| it.birth == body.birth);
        for (&id, observer) in self.staged.range(..PLAYERS) {
            let root = successors(Some(id), |&it| next.parent_of(it)).last().unwrap();
            // A parent has a higher number than its child, and so is decided first.
            for (&other, target) in self.staged.iter().rev().filter(|it| *it.0 != id) {
                let before = last.pairs.get(&(id, other)).copied();
                let before = before.filter(|_| is_same(id, observer) && is_same(other, target));
                let reach = if before.is_some() { 12 } else { 10 };
                let lingered = match next.parent_of(other) {
                    _ if target.is_hidden => None,
                    _ if target.owner == Some(id) => Some(0),
                    Some(parent) if parent == id => Some(0),
                    Some(parent) => next.pairs.get(&(id, parent)).copied(),
                    None if other == root || is_within(observer.at, target.at, reach) => Some(0),
                    None => before.map(|it| it + 1).filter(|&it| it <= linger_of(id)),
                };
                next.pairs.extend(lingered.map(|ticks| ((id, other), ticks)));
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
                Origin::Logic(to, birth) => next
                    .bodies
                    .get(&id)
                    .filter(|it| to == id && birth.is_none_or(|own| own == it.birth))
                    .map(|it| (it.at, it.at)),
                Origin::Entity(from, birth) => {
                    let lives = (next.bodies.get(&from))
                        .is_some_and(|it| birth.is_none_or(|own| own == it.birth));
                    let Tick { bodies, pairs, .. } = if lives { &next } else { last };
                    let ends = bodies.get(&from).zip(bodies.get(&id)).map(|it| (it.0.at, it.1.at));
                    let is_replaced = next.bodies.get(&id).is_some_and(|it| !is_same(id, it));
                    ends.filter(|_| from == id || pairs.contains_key(&(id, from)))
                        .filter(|_| lives || !is_replaced)
                }
            };
            if ends.is_some_and(|(from, to)| range.is_none_or(|range| is_within(from, to, range))) {
                next.heard.entry(id).or_default().push(item.clone());
            }
        }
        self.ticks.push(next);
    }

    pub fn number_of(&self, id: &Value) -> u8 {
        id.to_string().trim_matches(['"', 'é']).parse().unwrap()
    }
}

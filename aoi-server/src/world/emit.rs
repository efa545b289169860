//! One-off events, such as chat or a shot, from when they are staged until their tick.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use aoi_core::{Entity, Point, World};
use aoi_formats::{Data, Id, IdKind, Names};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use super::data::check_data;
use super::lives::Lives;
use crate::error::{Error, Result};

/// What the events that wait for one tick may weigh.
pub const MAX_STAGED_EVENT_BYTES: usize = 32 << 20;
/// What an event weighs besides its data.
const EVENT_BYTES: usize = 128;

pub(super) fn weight_of(data: &Data) -> usize {
    EVENT_BYTES + data.json().len()
}

/// A one-off event. It needs `from`, or `to`, or else `x` and `y`.
#[skip_serializing_none]
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[schema(example = json!({"from": 1, "data": {"say": "hello"}}))]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct Emit {
    /// It goes to this entity, and to those that see it after the tick. If the tick removes the
    /// entity, it goes to those that saw it.
    pub from: Option<Id>,
    /// It goes to these observers alone.
    pub to: Option<Vec<Id>>,
    /// It goes to the watchers of this point.
    pub x: Option<f32>,
    pub y: Option<f32>,
    pub z: Option<f32>,
    /// The layers that the point is on, as bits; 1 by default.
    pub layers: Option<u32>,
    /// Keeps only the observers within this distance, in the plane.
    pub range: Option<f32>,
    /// Any JSON up to 16 KiB.
    #[schema(value_type = Value)]
    pub data: Data,
    /// Only the server sets it.
    #[schema(ignore)]
    by: Option<Author>,
}

#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum Author {
    Player,
}

aoi_formats::objects!(Emit);

/// A one-off event, as its receivers get it.
#[skip_serializing_none]
#[derive(Serialize, ToSchema)]
pub struct Emitted {
    from: Option<Id>,
    x: Option<f32>,
    y: Option<f32>,
    z: Option<f32>,
    /// Set if a player sent it, and not the game's logic.
    #[schema(inline)]
    by: Option<Author>,
    #[schema(value_type = Value, required)]
    data: Option<Data>,
}

impl Emit {
    pub fn by_player(id: Id, data: Data) -> Self {
        let (from, by) = (Some(id), Some(Author::Player));
        Self { from, to: None, x: None, y: None, z: None, layers: None, range: None, data, by }
    }

    pub fn check(&self, ids: IdKind) -> Result<()> {
        let Self { from, to, x, y, z, layers, range, data, by } = self;
        let is_placed = (x, y, z, layers) != (&None, &None, &None, &None);
        match (from, to, self.point()) {
            _ if by.is_some() => Err(Error::invalid("`by` is set only by the server")),
            (None, Some(to), _) if !is_placed && range.is_none() => {
                to.iter().try_for_each(|id| ids.check(id)).map_err(Error::invalid)
            }
            (_, Some(_), _) => Err(Error::invalid("`to` goes with `data` alone")),
            (Some(from), ..) if !is_placed => ids.check(from).map_err(Error::invalid),
            (Some(_), ..) => {
                Err(Error::invalid("`x`, `y`, `z` and `layers` do not go with `from`"))
            }
            (.., Some(point)) => point.check().map_err(Error::invalid),
            _ => Err(Error::invalid("an event needs `from`, or `to`, or else `x` and `y`")),
        }?;
        if let Some(range) = range.filter(|it| !(0.0..=aoi_core::MAX_COORDINATE).contains(it)) {
            return Err(Error::invalid(format!("`range` must be from 0 to 2^24, not {range}")));
        }
        check_data(data)
    }

    /// Where it happens, as an entity that could be seen there.
    pub(super) fn point(&self) -> Option<Entity> {
        let point = Entity::at(self.x?, self.y?).with_z(self.z.unwrap_or(0.0));
        Some(point.with_layers(self.layers.unwrap_or(1)))
    }

    pub(super) fn reaches(&self, origin: Point, observer: Point) -> bool {
        let (dx, dy) = (observer.x - origin.x, observer.y - origin.y);
        self.range.is_none_or(|range| dx * dx + dy * dy <= range * range)
    }

    pub(super) fn weight(&self) -> usize {
        weight_of(&self.data) + size_of::<Id>() * self.to.as_ref().map_or(0, Vec::len)
    }

    /// All that its receivers get, but for the data.
    pub(super) fn origin(&self) -> Emitted {
        Emitted {
            from: self.from.clone(),
            x: self.x,
            y: self.y,
            z: self.z,
            by: self.by,
            data: None,
        }
    }
}

/// An entity and those that see it.
#[derive(Clone)]
pub(super) struct Audience {
    pub origin: Point,
    pub hearers: Arc<[(u64, Point)]>,
}

pub(super) fn audience_of(core: &World, number: u64) -> Audience {
    let placed = |number| core.seen(number).map(|seen| (number, seen.position));
    let mut hearers = Vec::from_iter(placed(number));
    let origin = hearers.first().map(|own| own.1).unwrap_or_default();
    core.for_each_watcher(number, |watcher| hearers.extend(placed(watcher)));
    Audience { origin, hearers: hearers.into() }
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct StagedEvents {
    items: Vec<Emit>,
    /// For each entity removed since the first of them, how many there were by then. Those are not
    /// from an entity that takes over its id.
    removed: BTreeMap<u64, usize>,
}

/// An event of the last tick.
pub(super) struct TickEvent {
    pub emit: Emit,
    /// If it names its receivers, or the tick removed its sender, whom the core then no longer knows.
    pub audience: Option<Audience>,
}

impl StagedEvents {
    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    pub fn items(&self) -> &[Emit] {
        &self.items
    }

    pub fn extend(&mut self, items: &[Emit]) {
        self.items.extend_from_slice(items);
    }

    pub fn note_removal(&mut self, number: u64) {
        if !self.items.is_empty() {
            self.removed.insert(number, self.items.len());
        }
    }

    /// To be called just before the tick.
    pub fn take(&mut self, core: &World, names: &Names, lives: &Lives) -> Vec<TickEvent> {
        let Self { items, removed } = std::mem::take(self);
        let mut audiences = HashMap::new();
        // An entity that has taken over the id of a hearer was not there to hear.
        let is_replaced = |number| lives.has_ended(number) && core.contains(number);
        let former = |number| {
            let Audience { origin, hearers } = audience_of(core, number);
            let hearers = hearers.iter().copied().filter(|it| !is_replaced(it.0)).collect();
            Audience { origin, hearers }
        };
        let event = |(index, mut emit): (usize, Emit)| {
            let is_gone = |number: &u64| {
                !core.contains(*number) || removed.get(number).is_some_and(|&count| index < count)
            };
            let gone = emit.from.as_ref().and_then(|id| names.find(id)).filter(is_gone);
            let mut audience = gone
                .map(|number| audiences.entry(number).or_insert_with(|| former(number)).clone());
            if let Some(to) = emit.to.take() {
                let numbers = to.iter().filter_map(|id| names.find(id)).filter(|it| !is_gone(it));
                let origin = Point::default();
                let hearers = BTreeSet::from_iter(numbers).into_iter().map(|it| (it, origin));
                audience = Some(Audience { origin, hearers: hearers.collect() });
            }
            TickEvent { emit, audience }
        };
        items.into_iter().enumerate().map(event).collect()
    }
}

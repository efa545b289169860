//! Questions about the last tick.

use aoi_core::{Area, Cell, CellWindow, DecidingRule, Neighbour, Point, Rect, World};
use aoi_formats::Id;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::{IntoParams, ToSchema};

use super::extract::{At, EntityPath, In, With, WorldPath};
use super::json;
use super::page::Page;
use crate::problem::{Outcome, Problem};
use crate::room::{Entry, Room};

const MAX_NEAREST: usize = 100_000;
/// A page of visible sets ends early once it holds this many ids.
const IDS_PER_PAGE: usize = 1_000_000;

#[derive(Serialize, ToSchema)]
struct Ids {
    tick: u64,
    /// Ascending.
    ids: Vec<Id>,
}

#[derive(Serialize, ToSchema)]
struct Entries {
    tick: u64,
    entities: Vec<Entry>,
}

#[derive(Serialize, ToSchema)]
pub struct VisibleSet {
    pub observer: Id,
    pub ids: Vec<Id>,
}

#[derive(Serialize, ToSchema)]
struct VisibleSets {
    /// Pages of different ticks do not fit together.
    tick: u64,
    visible: Vec<VisibleSet>,
    /// The `after` for the next page; `null` on the last.
    next: Option<Id>,
}

#[skip_serializing_none]
#[derive(Serialize, ToSchema)]
struct Why {
    tick: u64,
    visible: bool,
    /// The deciding rule, as a sentence.
    reason: String,
    /// The deciding rule, as a name such as `in_view`, `held_by_band` or `wall`.
    #[schema(value_type = String)]
    rule: DecidingRule,
    /// What the rule measured, and the most that it allows.
    measured: Option<f32>,
    limit: Option<f32>,
    /// The entity through whose eye it was measured, if not the observer.
    eye: Option<Id>,
}

async fn ids(In(world): In, path: EntityPath, list: fn(&World, u64) -> Vec<u64>) -> Outcome {
    let answer = move |room: &Room| {
        let numbers = list(&room.world, room.known(&room.parse_id(&path.id)?)?);
        json(Ids { tick: room.world.last_tick(), ids: room.sorted_ids(numbers) })
    };
    world.ask(answer).await
}

/// What an observer sees
#[utoipa::path(get, path = "/v1/worlds/{world}/entities/{id}/visible", tag = "sight", params(EntityPath), responses((status = OK, description = "Empty for an entity not yet ticked", body = Ids)))]
pub async fn visible(world: In, At(path): At<EntityPath>) -> Outcome {
    ids(world, path, World::visible).await
}

/// Who sees an entity
#[utoipa::path(get, path = "/v1/worlds/{world}/entities/{id}/watchers", tag = "sight", params(EntityPath), responses((status = OK, description = "Empty for an entity not yet ticked", body = Ids)))]
pub async fn watchers(world: In, At(path): At<EntityPath>) -> Outcome {
    ids(world, path, World::watchers).await
}

/// The visible entities whose changes an observer is due at the last tick
#[utoipa::path(get, path = "/v1/worlds/{world}/entities/{id}/due", tag = "sight", params(EntityPath), responses((status = OK, description = "By id", body = Entries)))]
pub async fn due(In(world): In, At(path): At<EntityPath>) -> Outcome {
    let answer = move |room: &Room| {
        let observer = room.known(&room.parse_id(&path.id)?)?;
        json(Entries {
            tick: room.world.last_tick(),
            entities: room.entries(|visit| room.world.for_each_due(observer, visit)),
        })
    };
    world.ask(answer).await
}

/// Whether an observer sees a target, and why
#[utoipa::path(
    get, path = "/v1/worlds/{world}/entities/{id}/sees/{target}", tag = "sight", params(EntityPath, ("target" = String, Path, example = "2")),
    responses((status = OK, description = "The deciding rule", body = Why))
)]
pub async fn sees(
    In(world): In,
    At((_, observer, target)): At<(String, String, String)>,
) -> Outcome {
    let answer = move |room: &Room| {
        let [observer, target] = [observer, target].map(|text| room.known(&room.parse_id(&text)?));
        let why = room.world.explain(observer?, target?).map_err(Problem::unknown)?;
        let (tick, reason, eye) =
            (room.world.last_tick(), why.to_string(), why.eye.map(|eye| room.names.id(eye)));
        json(Why {
            tick,
            visible: why.visible,
            reason,
            rule: why.rule,
            measured: why.measured,
            limit: why.limit,
            eye,
        })
    };
    world.ask(answer).await
}

/// The sets of `observers`, stopping after the one that takes them past `limit` ids.
pub fn visible_sets(room: &Room, observers: Vec<(Id, u64)>, limit: usize) -> Vec<VisibleSet> {
    let mut count = 0;
    let sets = observers.into_iter().map_while(|(observer, number)| {
        let ids = (count <= limit).then(|| room.sorted_ids(room.world.visible(number)))?;
        count += ids.len();
        Some(VisibleSet { observer, ids })
    });
    sets.collect()
}

/// Page through every observer's visible set
#[utoipa::path(get, path = "/v1/worlds/{world}/visible", tag = "sight", params(WorldPath, Page), responses((status = OK, description = "A page, by observer", body = VisibleSets)))]
pub async fn all_visible(In(world): In, With(page): With<Page>) -> Outcome {
    let answer = move |room: &Room| {
        let (observers, more) = page.of(room, room.observers())?;
        let (wanted, visible) = (observers.len(), visible_sets(room, observers, IDS_PER_PAGE));
        let next = visible
            .last()
            .filter(|_| more || visible.len() < wanted)
            .map(|set| set.observer.clone());
        json(VisibleSets { tick: room.world.last_tick(), visible, next })
    };
    world.survey(answer).await
}

/// Give exactly one.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct Place {
    /// `x,y,w,h`, from the least corner.
    rect: Option<String>,
    /// `x,y,radius`
    #[param(example = "0,0,10")]
    circle: Option<String>,
    /// `x0,y0,x1,y1`: two corner cells.
    cells: Option<String>,
    /// `x,y,k`
    nearest: Option<String>,
}

fn numbers<T: std::str::FromStr, const N: usize>(text: &str, usage: &str) -> Outcome<[T; N]> {
    let all: Option<Vec<T>> = text.split(',').map(|part| part.trim().parse().ok()).collect();
    all.and_then(|all| all.try_into().ok())
        .ok_or_else(|| Problem::malformed(format!("expected {usage}")))
}

fn nearest(room: &Room, text: &str) -> Outcome<Vec<Entry>> {
    let [x, y, k]: [f32; 3] = numbers(text, "nearest=x,y,k")?;
    if k.fract() != 0.0 || !(0.0..=MAX_NEAREST as f32).contains(&k) {
        return Err(Problem::bad_value(format!(
            "`k` must be a whole number from 0 to {MAX_NEAREST}, not {k}"
        )));
    }
    let mut buffer = vec![Neighbour::default(); k as usize];
    let found = room.world.nearest((x, y), &mut buffer).map_err(Problem::bad_value)?;
    Ok(found.iter().map(|it| room.entry(it.entity).at_distance(it.distance)).collect())
}

fn find(room: &Room, place: Place) -> Outcome<Vec<Entry>> {
    let area = match (place.rect, place.circle, place.cells, place.nearest) {
        (Some(text), None, None, None) => {
            numbers(&text, "rect=x,y,w,h").map(|[x, y, w, h]| Area::rect(Rect::new(x, y, w, h)))
        }
        (None, Some(text), None, None) => numbers(&text, "circle=x,y,radius")
            .map(|[x, y, radius]| Area::circle(Point::new(x, y), radius)),
        (None, None, Some(text), None) => numbers(&text, "cells=x0,y0,x1,y1 in whole numbers")
            .map(|[a, b, c, d]| Area::cells(CellWindow::new(Cell::new(a, b), Cell::new(c, d)))),
        (None, None, None, Some(text)) => return nearest(room, &text),
        _ => Err(Problem::malformed(
            "give one of rect=x,y,w,h, circle=x,y,radius, cells=x0,y0,x1,y1 and nearest=x,y,k",
        )),
    }?;
    let mut checked = Ok(());
    let entries = room.entries(|visit| checked = room.world.for_each_in(area, visit));
    checked.map(|()| entries).map_err(Problem::bad_value)
}

/// The entities in an area, or nearest to a point
#[utoipa::path(get, path = "/v1/worlds/{world}/query", tag = "sight", params(WorldPath, Place), responses((status = OK, description = "By id; for `nearest`, by distance", body = Entries)))]
pub async fn query(In(world): In, With(place): With<Place>) -> Outcome {
    world
        .survey(|room| json(Entries { tick: room.world.last_tick(), entities: find(room, place)? }))
        .await
}

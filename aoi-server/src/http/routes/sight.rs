//! Who saw whom at the last tick.

use aoi_core::{DecidingRule, World};
use aoi_formats::Id;
use axum::response::Response;
use serde::Serialize;
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use super::paging::Page;
use crate::error::{Error, Result};
use crate::http::extract::{EntityPath, Named, Path, Query, WorldPath};
use crate::http::reply::json;
use crate::world::{Entry, WorldState};

/// A page of visible sets ends early once it holds this many ids.
const IDS_PER_PAGE: usize = 1_000_000;

#[derive(Serialize, ToSchema)]
pub struct Ids {
    pub tick: u64,
    /// Ascending.
    pub ids: Vec<Id>,
}

#[derive(Serialize, ToSchema)]
pub struct Entries {
    pub tick: u64,
    pub entities: Vec<Entry>,
}

#[derive(Serialize, ToSchema)]
pub struct VisibleSet {
    pub observer: Id,
    /// Ascending. On a socket, parents come first: by depth, and then by id.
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

async fn ids(
    Named(world): Named,
    path: EntityPath,
    list: fn(&World, u64) -> Vec<u64>,
) -> Result<Response> {
    let answer = move |state: &WorldState| {
        let numbers = list(&state.core, state.known(&state.parse_id(&path.id)?)?);
        json(Ids { tick: state.core.last_tick(), ids: state.sorted_ids(numbers) })
    };
    world.read(answer).await
}

/// What an observer sees
#[utoipa::path(get, path = "/v1/worlds/{world}/entities/{id}/visible", tag = "sight", params(EntityPath), responses((status = OK, description = "Empty for an entity not yet ticked", body = Ids)))]
pub async fn visible(world: Named, Path(path): Path<EntityPath>) -> Result<Response> {
    ids(world, path, World::visible).await
}

/// Who sees an entity
#[utoipa::path(get, path = "/v1/worlds/{world}/entities/{id}/watchers", tag = "sight", params(EntityPath), responses((status = OK, description = "Empty for an entity not yet ticked", body = Ids)))]
pub async fn watchers(world: Named, Path(path): Path<EntityPath>) -> Result<Response> {
    ids(world, path, World::watchers).await
}

/// The visible entities whose changes an observer is due at the last tick
#[utoipa::path(get, path = "/v1/worlds/{world}/entities/{id}/due", tag = "sight", params(EntityPath), responses((status = OK, description = "By id", body = Entries)))]
pub async fn due(Named(world): Named, Path(path): Path<EntityPath>) -> Result<Response> {
    let answer = move |state: &WorldState| {
        let observer = state.known(&state.parse_id(&path.id)?)?;
        json(Entries {
            tick: state.core.last_tick(),
            entities: state.entries(|visit| state.core.for_each_due(observer, visit)),
        })
    };
    world.read(answer).await
}

/// Whether an observer sees a target, and why
#[utoipa::path(
    get, path = "/v1/worlds/{world}/entities/{id}/sees/{target}", tag = "sight", params(EntityPath, ("target" = String, Path, example = "2")),
    responses((status = OK, description = "The deciding rule", body = Why))
)]
pub async fn sees(
    Named(world): Named,
    Path((_, observer, target)): Path<(String, String, String)>,
) -> Result<Response> {
    let answer = move |state: &WorldState| {
        let [observer, target] =
            [observer, target].map(|text| state.known(&state.parse_id(&text)?));
        let why = state.core.explain(observer?, target?).map_err(Error::not_found)?;
        json(Why {
            tick: state.core.last_tick(),
            visible: why.visible,
            reason: why.to_string(),
            rule: why.rule,
            measured: why.measured,
            limit: why.limit,
            eye: why.eye.map(|eye| state.names.id(eye)),
        })
    };
    world.read(answer).await
}

/// The sets of `observers`, stopping after the one that takes them past `limit` ids.
pub fn visible_sets(
    state: &WorldState,
    observers: Vec<(Id, u64)>,
    limit: usize,
    sort: fn(&WorldState, &mut [u64]),
) -> Vec<VisibleSet> {
    let mut count = 0;
    let sets = observers.into_iter().map_while(|(observer, number)| {
        let mut numbers = (count <= limit).then(|| state.core.visible(number))?;
        count += numbers.len();
        sort(state, &mut numbers);
        let ids = numbers.into_iter().map(|number| state.names.id(number)).collect();
        Some(VisibleSet { observer, ids })
    });
    sets.collect()
}

/// Page through every observer's visible set
#[utoipa::path(get, path = "/v1/worlds/{world}/visible", tag = "sight", params(WorldPath, Page), responses((status = OK, description = "A page, by observer", body = VisibleSets)))]
pub async fn all_visible(Named(world): Named, Query(page): Query<Page>) -> Result<Response> {
    let answer = move |state: &WorldState| {
        let (observers, more) = page.of(state, state.observers())?;
        let wanted = observers.len();
        let visible = visible_sets(state, observers, IDS_PER_PAGE, WorldState::sort_by_id);
        let next = visible
            .last()
            .filter(|_| more || visible.len() < wanted)
            .map(|set| set.observer.clone());
        json(VisibleSets { tick: state.core.last_tick(), visible, next })
    };
    world.scan(answer).await
}

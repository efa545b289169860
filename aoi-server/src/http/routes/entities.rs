//! Single entities, as staged.

use std::sync::Arc;

use aoi_formats::{EntitySpec, Id};
use axum::http::StatusCode;
use axum::response::Response;
use serde::Serialize;
use utoipa::ToSchema;

use super::paging::Page;
use crate::error::{Error, Result};
use crate::host::HostedWorld;
use crate::http::body::Body;
use crate::http::extract::{EntityPath, Named, Path, Query, WorldPath};
use crate::http::reply::{created_if, json};
use crate::world::{Batch, Command, Condition, Receipt, WorldState, Write};

#[derive(Serialize, ToSchema)]
struct Entities {
    /// By id.
    entities: Vec<EntitySpec>,
    /// The `after` for the next page; `null` on the last.
    next: Option<Id>,
}

/// Gives `entity` the path's id, and returns that.
fn identify(world: &HostedWorld, path: &EntityPath, entity: &mut EntitySpec) -> Result<Id> {
    let id = world.parse_id(&path.id)?;
    match entity.id.replace(id.clone()) {
        Some(other) if other != id => Err(Error::invalid(format!(
            "`id` is {} in the body and {id} in the path",
            serde_json::json!(other)
        ))),
        _ => Ok(id),
    }
}

/// Changes one entity, and answers with it.
async fn write_entity(world: &Arc<HostedWorld>, id: Id, write: Write) -> Result<Response> {
    let describe = move |state: &WorldState, receipt: Receipt| {
        created_if(receipt.added, json(state.describe(state.staged(&id)?)))
    };
    world.write(write, describe).await.map_err(|mut error| {
        // The caller sent no list.
        error.detail = error.detail.replacen("upsert[0], ", "", 1);
        error
    })
}

/// A page ends once it has this much `data`, so that no reply is a large part of the outbox.
const MAX_PAGE_DATA_BYTES: usize = 32 << 20;

/// Page through the entities
#[utoipa::path(get, path = "/v1/worlds/{world}/entities", tag = "entities", params(WorldPath, Page), responses((status = OK, description = "A page", body = Entities)))]
pub async fn list_entities(Named(world): Named, Query(page): Query<Page>) -> Result<Response> {
    let list = move |state: &WorldState| {
        let (mut items, mut more) = page.of(state, state.core.ids())?;
        let mut bytes = 0;
        let has_room = |entity: &EntitySpec| {
            let data =
                entity.data.iter().chain(&entity.private).flatten().map(|data| data.json().len());
            let total = bytes + data.sum::<usize>();
            std::mem::replace(&mut bytes, total) < MAX_PAGE_DATA_BYTES
        };
        let entities = items.iter().filter_map(|&(_, number)| state.describe(number));
        let entities: Vec<_> = entities.take_while(has_room).collect();
        more |= entities.len() < items.len();
        items.truncate(entities.len());
        json(Entities { entities, next: items.last().filter(|_| more).map(|(id, _)| id.clone()) })
    };
    world.scan(list).await
}

/// Add an entity, or replace its fields
///
/// A replaced entity keeps its identity: its watchers get no event for it.
#[utoipa::path(
    put, path = "/v1/worlds/{world}/entities/{id}", tag = "entities", params(EntityPath), request_body = EntitySpec,
    responses((status = OK, description = "Replaced", body = EntitySpec), (status = CREATED, description = "Added", body = EntitySpec))
)]
pub async fn put_entity(
    Named(world): Named,
    Path(path): Path<EntityPath>,
    mut body: Body,
) -> Result<Response> {
    let mut entity: EntitySpec = body.json().await?;
    entity
        .position()
        .ok_or_else(|| Error::invalid("PUT needs `x` and `y`; PATCH changes only what it names"))?;
    let id = identify(&world, &path, &mut entity)?;
    write_entity(&world, id, Command::Replace(entity).into()).await
}

/// Change some of an entity's fields
#[utoipa::path(
    patch, path = "/v1/worlds/{world}/entities/{id}", tag = "entities", params(EntityPath), request_body = Option<EntitySpec>,
    responses((status = OK, description = "Changed", body = EntitySpec))
)]
pub async fn patch_entity(
    Named(world): Named,
    Path(path): Path<EntityPath>,
    mut body: Body,
) -> Result<Response> {
    let mut entity: EntitySpec = body.json().await?;
    let id = identify(&world, &path, &mut entity)?;
    let batch = Batch { upsert: vec![entity], ..Batch::default() };
    let write = Command::Batch { batch, tick: false }.when(Condition::Exists(id.clone()));
    write_entity(&world, id, write).await
}

/// Read an entity
///
/// Fields that are at their defaults are left out.
#[utoipa::path(get, path = "/v1/worlds/{world}/entities/{id}", tag = "entities", params(EntityPath), responses((status = OK, description = "The entity", body = EntitySpec)))]
pub async fn get_entity(Named(world): Named, Path(path): Path<EntityPath>) -> Result<Response> {
    world.read(move |state| json(state.describe(state.staged(&state.parse_id(&path.id)?)?))).await
}

/// Remove an entity
#[utoipa::path(delete, path = "/v1/worlds/{world}/entities/{id}", tag = "entities", params(EntityPath), responses((status = NO_CONTENT, description = "Staged")))]
pub async fn delete_entity(
    Named(world): Named,
    Path(path): Path<EntityPath>,
) -> Result<StatusCode> {
    let id = world.parse_id(&path.id)?;
    let batch = Batch { remove: vec![id.clone()], ..Batch::default() };
    let write = Command::Batch { batch, tick: false }.when(Condition::Exists(id));
    world.write(write, |_, _| Ok(StatusCode::NO_CONTENT)).await
}

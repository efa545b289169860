//! Single entities, as staged.

use aoi_formats::{EntitySpec, Id};
use axum::http::StatusCode;
use serde::Serialize;
use utoipa::ToSchema;

use super::extract::{At, Body, EntityPath, In, With, WorldPath};
use super::page::Page;
use super::{created_if, json};
use crate::app::App;
use crate::problem::{Outcome, Problem};
use crate::room::{Batch, Command, Room};

#[derive(Serialize, ToSchema)]
struct Entities {
    /// By id.
    entities: Vec<EntitySpec>,
    /// The `after` for the next page; `null` on the last.
    next: Option<Id>,
}

/// Gives `entity` the path's id, and returns that.
fn identify(room: &Room, path: &EntityPath, entity: &mut EntitySpec) -> Outcome<Id> {
    let id = room.parse_id(&path.id)?;
    match entity.id.replace(id.clone()) {
        Some(other) if other != id => Err(Problem::bad_value(format!(
            "`id` is {} in the body and {id} in the path",
            serde_json::json!(other)
        ))),
        _ => Ok(id),
    }
}

/// Runs a command about one entity, which needs no index in a refusal.
fn execute_for(id: &Id, command: Command, room: &mut Room, app: &App) -> Outcome {
    room.execute(command, app).map_err(|mut problem| {
        problem.detail = problem.detail.replacen("upsert[0], ", "", 1);
        problem
    })?;
    json(room.describe(room.staged(id)?))
}

/// Page through the entities
#[utoipa::path(get, path = "/v1/worlds/{world}/entities", tag = "entities", params(WorldPath, Page), responses((status = OK, description = "A page", body = Entities)))]
pub async fn list_entities(In(world): In, With(page): With<Page>) -> Outcome {
    let list = move |room: &Room| {
        let (items, more) = page.of(room, room.world.ids())?;
        let entities = items.iter().filter_map(|&(_, number)| room.describe(number)).collect();
        json(Entities { entities, next: items.last().filter(|_| more).map(|(id, _)| id.clone()) })
    };
    world.survey(list).await
}

/// Add an entity, or replace its fields
///
/// A replaced entity keeps its identity: its watchers get no event for it.
#[utoipa::path(
    put, path = "/v1/worlds/{world}/entities/{id}", tag = "entities", params(EntityPath), request_body = EntitySpec,
    responses((status = OK, description = "Replaced", body = EntitySpec), (status = CREATED, description = "Added", body = EntitySpec))
)]
pub async fn put_entity(In(world): In, At(path): At<EntityPath>, body: Body) -> Outcome {
    let mut entity: EntitySpec = body.json().await?;
    entity.position().ok_or_else(|| {
        Problem::bad_value("PUT needs `x` and `y`; PATCH changes only what it names")
    })?;
    let put = move |room: &mut Room, app: &App| {
        let id = identify(room, &path, &mut entity)?;
        created_if(room.staged(&id).is_err(), execute_for(&id, Command::Replace(entity), room, app))
    };
    world.change(put).await
}

/// Change some of an entity's fields
#[utoipa::path(
    patch, path = "/v1/worlds/{world}/entities/{id}", tag = "entities", params(EntityPath), request_body = Option<EntitySpec>,
    responses((status = OK, description = "Changed", body = EntitySpec))
)]
pub async fn patch_entity(In(world): In, At(path): At<EntityPath>, body: Body) -> Outcome {
    let mut entity: EntitySpec = body.json().await?;
    let patch = move |room: &mut Room, app: &App| {
        let id = identify(room, &path, &mut entity)?;
        room.staged(&id)?;
        execute_for(
            &id,
            Command::Batch {
                batch: Batch { upsert: vec![entity], ..Batch::default() },
                tick: false,
            },
            room,
            app,
        )
    };
    world.change(patch).await
}

/// Read an entity
///
/// Fields that are at their defaults are left out.
#[utoipa::path(get, path = "/v1/worlds/{world}/entities/{id}", tag = "entities", params(EntityPath), responses((status = OK, description = "The entity", body = EntitySpec)))]
pub async fn get_entity(In(world): In, At(path): At<EntityPath>) -> Outcome {
    world.ask(move |room| json(room.describe(room.staged(&room.parse_id(&path.id)?)?))).await
}

/// Remove an entity
#[utoipa::path(delete, path = "/v1/worlds/{world}/entities/{id}", tag = "entities", params(EntityPath), responses((status = NO_CONTENT, description = "Staged")))]
pub async fn delete_entity(In(world): In, At(path): At<EntityPath>) -> Outcome<StatusCode> {
    let delete = move |room: &mut Room, app: &App| {
        let id = room.parse_id(&path.id)?;
        room.staged(&id)?;
        room.execute(
            Command::Batch { batch: Batch { remove: vec![id], ..Batch::default() }, tick: false },
            app,
        )
    };
    world.change(delete).await.map(|()| StatusCode::NO_CONTENT)
}

//! Making, reading and deleting worlds.

use std::sync::Arc;

use aoi_core::TickStats;
use aoi_formats::{CellSpec, IdKind, Image, ViewSpec};
use axum::Extension;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use serde::Serialize;
use utoipa::ToSchema;

use super::extract::{At, Body, In, WorldPath};
use super::{created_if, json};
use crate::app::{App, Charter, blocking};
use crate::handle::Pulse;
use crate::problem::{Outcome, Problem};
use crate::room::{Command, Room, Settings};

#[derive(Serialize, ToSchema)]
struct WorldSummary {
    name: String,
    #[serde(flatten)]
    pulse: Pulse,
}

#[derive(Serialize, ToSchema)]
struct Worlds {
    /// By name.
    worlds: Vec<WorldSummary>,
}

#[derive(Serialize, ToSchema)]
struct World {
    #[serde(flatten)]
    summary: WorldSummary,
    /// Differs from that of any earlier world of this name.
    epoch: u32,
    cell: CellSpec,
    default_view: Option<ViewSpec>,
    ids: IdKind,
    max_entities: usize,
    /// Counts from the last tick: `tick`, `entities`, `changed`, `diffs`, `enters`, `leaves`,
    /// `stored_pairs`, `early_leaves` and `deferred_enters`.
    #[schema(value_type = std::collections::BTreeMap<String, u64>)]
    stats: TickStats,
    /// How long the last tick took.
    tick_ms: f64,
}

fn describe(room: &Room) -> Outcome {
    let config = room.world.config();
    json(World {
        summary: WorldSummary { name: room.name.clone(), pulse: room.pulse() },
        epoch: room.epoch(),
        cell: CellSpec { w: config.cell().w(), h: config.cell().h() },
        default_view: config.default_view().map(Into::into),
        ids: room.names.kind(),
        max_entities: config.max_entities(),
        stats: room.stats.clone(),
        tick_ms: room.tick_time.as_secs_f64() * 1e3,
    })
}

/// List the worlds
#[utoipa::path(get, path = "/v1/worlds", tag = "worlds", responses((status = OK, description = "All worlds", body = Worlds)))]
pub async fn list_worlds(State(app): State<Arc<App>>) -> Outcome {
    let worlds = app
        .all()
        .into_iter()
        .filter(|world| world.is_current())
        .map(|world| WorldSummary { name: world.name.clone(), pulse: *world.pulse.borrow() });
    json(Worlds { worlds: worlds.collect() })
}

/// Make a world, or change its settings
///
/// Settings that are left out stay as they are, so this never wipes a world.
#[utoipa::path(
    put, path = "/v1/worlds/{world}", tag = "worlds", params(WorldPath), request_body = Option<Settings>,
    responses((status = OK, description = "Changed", body = World), (status = CREATED, description = "Made", body = World))
)]
pub async fn put_world(
    State(app): State<Arc<App>>,
    At(path): At<WorldPath>,
    charter: Option<Extension<Charter>>,
    body: Body,
) -> Outcome {
    let settings: Settings = body.json().await?;
    let (created, world, settings) = blocking(move || {
        Ok((
            app.found(&path.world, &settings, charter.map(|it| it.0))?,
            app.find(&path.world)?,
            settings,
        ))
    })
    .await?;
    let reply = world.change(move |room, app| {
        if !created {
            room.execute(Command::Configure(settings), app)?;
        }
        describe(room)
    });
    created_if(created, reply.await)
}

/// Read a world's settings and counts
#[utoipa::path(get, path = "/v1/worlds/{world}", tag = "worlds", params(WorldPath), responses((status = OK, description = "The world", body = World)))]
pub async fn get_world(In(world): In) -> Outcome {
    world.ask(describe).await
}

/// Delete a world, and close its streams
#[utoipa::path(delete, path = "/v1/worlds/{world}", tag = "worlds", params(WorldPath), responses((status = NO_CONTENT, description = "Deleted")))]
pub async fn delete_world(In(world): In) -> Outcome<StatusCode> {
    world.change(Room::delete).await.map(|()| StatusCode::NO_CONTENT)
}

/// Download a whole world
///
/// A line of JSON, and then the snapshot that `aoi_core::World::restore` takes. `aoi-tui` shows a
/// running world from it.
#[utoipa::path(
    get, path = "/v1/worlds/{world}/image", tag = "worlds", params(WorldPath),
    responses((status = OK, description = "The image", content_type = "application/octet-stream"))
)]
pub async fn get_image(In(world): In) -> Outcome {
    let write = |room: &Room| {
        Image::write(room.names.clone(), room.epoch(), &room.world).map_err(Problem::internal)
    };
    Ok(([(header::CONTENT_TYPE, "application/octet-stream")], world.survey(write).await?)
        .into_response())
}

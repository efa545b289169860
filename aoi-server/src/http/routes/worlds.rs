//! Making, reading and deleting worlds.

use std::sync::Arc;

use aoi_core::TickStats;
use aoi_formats::{CellSpec, FullView, IdKind, ViewSpec};
use axum::Extension;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;

use crate::error::{Error, Result};
use crate::host::{Status, blocking};
use crate::http::app::App;
use crate::http::body::Body;
use crate::http::extract::{Named, Path, WorldPath};
use crate::http::reply::{created_if, json};
use crate::registry::CreatePermit;
use crate::world::{Command, Settings, WorldState};

#[derive(Serialize, ToSchema)]
struct WorldSummary {
    name: String,
    #[serde(flatten)]
    status: Status,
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
    precision: Option<f64>,
    /// A server of release 2 leaves it out.
    #[schema(required = false)]
    solid_walls: bool,
    /// Counts from the last tick: `tick`, `entities`, `changed`, `diffs`, `enters`, `leaves`,
    /// `stored_pairs`, `early_leaves` and `deferred_enters`.
    #[schema(value_type = std::collections::BTreeMap<String, u64>)]
    stats: TickStats,
    /// How long the last tick took.
    tick_ms: f64,
}

#[derive(ToSchema)]
#[schema(value_type = String, format = Binary)]
#[expect(dead_code, reason = "it is here for its schema")]
struct ImageBytes(Vec<u8>);

fn describe(state: &WorldState) -> Result<Response> {
    let config = state.core.config();
    json(World {
        summary: WorldSummary { name: state.name.clone(), status: Status::of(state) },
        epoch: state.epoch(),
        cell: CellSpec { w: config.cell().w(), h: config.cell().h() },
        default_view: config.default_view().map(|view| FullView::from(view).into()),
        ids: state.names.kind(),
        max_entities: config.max_entities(),
        precision: state.precision(),
        solid_walls: state.has_solid_walls(),
        stats: state.stats.clone(),
        tick_ms: state.tick_time.as_secs_f64() * 1e3,
    })
}

/// List the worlds
#[utoipa::path(get, path = "/v1/worlds", tag = "worlds", responses((status = OK, description = "All worlds", body = Worlds)))]
pub async fn list_worlds(State(app): State<Arc<App>>) -> Result<Response> {
    let worlds = app
        .registry
        .all()
        .into_iter()
        .filter(|world| world.is_current())
        .map(|world| WorldSummary { name: world.name.clone(), status: world.status() });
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
    Path(path): Path<WorldPath>,
    permit: Option<Extension<CreatePermit>>,
    mut body: Body,
) -> Result<Response> {
    let settings: Settings = body.json().await?;
    let create = move || {
        let make = |limits: &_| WorldState::empty(&path.world, &settings, limits);
        let created = app.registry.create(&path.world, permit.map(|it| it.0), make)?;
        Ok((created, app.registry.find(&path.world)?, settings))
    };
    let (created, world, settings) = blocking(create).await?;
    if created {
        return created_if(true, world.read(describe).await);
    }
    world.write(Command::Configure(settings).into(), |state, _| describe(state)).await
}

/// Read a world's settings and counts
#[utoipa::path(get, path = "/v1/worlds/{world}", tag = "worlds", params(WorldPath), responses((status = OK, description = "The world", body = World)))]
pub async fn get_world(Named(world): Named) -> Result<Response> {
    world.read(describe).await
}

/// Delete a world, and close its streams
#[utoipa::path(delete, path = "/v1/worlds/{world}", tag = "worlds", params(WorldPath), responses((status = NO_CONTENT, description = "Deleted")))]
pub async fn delete_world(Named(world): Named) -> Result<StatusCode> {
    world.delete().await.map(|()| StatusCode::NO_CONTENT)
}

/// Download a whole world
///
/// A line of JSON, and then the snapshot that `aoi_core::World::restore` takes. `aoi-tui` opens it.
#[utoipa::path(
    get, path = "/v1/worlds/{world}/image", tag = "worlds", params(WorldPath),
    responses((status = OK, description = "The image", content_type = "application/octet-stream"))
)]
pub async fn get_image(Named(world): Named) -> Result<Response> {
    let image = world.scan(WorldState::image).await?;
    Ok(([(header::CONTENT_TYPE, "application/octet-stream")], image).into_response())
}

/// Make a world from an image
///
/// It goes on from the image's tick, with an epoch and tickets of its own. 409 if the name is taken.
#[utoipa::path(
    put, path = "/v1/worlds/{world}/image", tag = "worlds", params(WorldPath),
    request_body(description = "What `GET` gave", content = inline(ImageBytes), content_type = "application/octet-stream"),
    responses((status = CREATED, description = "Made", body = World))
)]
pub async fn put_image(
    State(app): State<Arc<App>>,
    Path(WorldPath { world: name }): Path<WorldPath>,
    permit: Option<Extension<CreatePermit>>,
    body: Body,
) -> Result<Response> {
    let create = move || {
        let body = body;
        let make = |limits: &_| WorldState::from_image(&name, &body.bytes, limits);
        if !app.registry.create(&name, permit.map(|it| it.0), make)? {
            return Err(Error::conflict(format!("there is a world {name:?} already")));
        }
        app.registry.find(&name)
    };
    created_if(true, blocking(create).await?.read(describe).await)
}

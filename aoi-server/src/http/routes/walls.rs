//! A world's wall bitmap.

use aoi_formats::WallsSpec;
use axum::http::StatusCode;
use axum::response::Response;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::error::Result;
use crate::http::body::{BatchBody, Body};
use crate::http::extract::{Named, WorldPath};
use crate::http::reply::json;
use crate::world::{Command, Tile};

#[derive(Serialize, Deserialize, ToSchema)]
#[schema(example = json!({"tiles": [{"column": 2, "row": 0, "wall": false}]}))]
#[serde(remote = "Self", deny_unknown_fields)]
struct Tiles {
    tiles: Vec<Tile>,
}

aoi_formats::objects!(Tiles);

async fn stage(Named(world): Named, command: Command) -> Result<StatusCode> {
    world.write(command.into(), |_, _| Ok(StatusCode::NO_CONTENT)).await
}

/// Replace the walls
///
/// The body may also be a Moving AI `.map` file as it is, for tiles of side 1 from (0, 0).
#[utoipa::path(
    put, path = "/v1/worlds/{world}/walls", tag = "walls", params(WorldPath), request_body = WallsSpec,
    responses((status = NO_CONTENT, description = "Staged"))
)]
pub async fn put_walls(world: Named, mut body: Body) -> Result<StatusCode> {
    let walls = match str::from_utf8(&body.bytes) {
        Ok(text) if text.trim_start_matches('\u{feff}').starts_with("type ") => {
            WallsSpec { map: Some(text.into()), ..WallsSpec::default() }
        }
        _ => body.json().await?,
    };
    stage(world, Command::Walls(walls)).await
}

/// Open or close single tiles, as doors do
#[utoipa::path(
    patch, path = "/v1/worlds/{world}/walls", tag = "walls", params(WorldPath), request_body = Tiles,
    responses((status = NO_CONTENT, description = "Staged"))
)]
pub async fn patch_walls(world: Named, BatchBody(mut body): BatchBody) -> Result<StatusCode> {
    stage(world, Command::Tiles(body.json::<Tiles>().await?.tiles)).await
}

/// Read the walls, as staged
#[utoipa::path(get, path = "/v1/worlds/{world}/walls", tag = "walls", params(WorldPath), responses((status = OK, description = "The walls", body = WallsSpec)))]
pub async fn get_walls(Named(world): Named) -> Result<Response> {
    world.scan(|state| json(WallsSpec::describe(&state.core))).await
}

/// Remove the walls
#[utoipa::path(delete, path = "/v1/worlds/{world}/walls", tag = "walls", params(WorldPath), responses((status = NO_CONTENT, description = "Staged")))]
pub async fn delete_walls(world: Named) -> Result<StatusCode> {
    stage(world, Command::Walls(WallsSpec { rows: Some(Vec::new()), ..WallsSpec::default() })).await
}

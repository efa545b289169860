//! The HTTP API. Each handler's comment and types are its OpenAPI description.

mod binary;
mod document;
mod entities;
mod extract;
mod operations;
mod page;
mod sight;
mod socket;
mod stream;
mod ticks;
mod walls;
mod worlds;

use std::sync::Arc;
use std::time::Duration;

use axum::http::{HeaderName, Method, StatusCode, header};
use axum::response::IntoResponse;
use axum::{Json, Router, middleware};
use serde::Serialize;
use tower_http::cors::{AllowOrigin, CorsLayer};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use utoipa_swagger_ui::{Config, SwaggerUi};

use crate::access;
use crate::app::App;
use crate::problem::{Outcome, Problem};

#[cfg(feature = "cluster")]
pub use extract::{At, Body, WorldPath};

pub fn router(app: &Arc<App>) -> Router {
    let (router, api) = OpenApiRouter::with_openapi(document::outline())
        .routes(routes!(worlds::list_worlds))
        .routes(routes!(worlds::put_world, worlds::get_world, worlds::delete_world))
        .routes(routes!(worlds::get_image))
        .routes(routes!(
            walls::put_walls,
            walls::patch_walls,
            walls::get_walls,
            walls::delete_walls
        ))
        .routes(routes!(entities::list_entities))
        .routes(routes!(
            entities::put_entity,
            entities::patch_entity,
            entities::get_entity,
            entities::delete_entity
        ))
        .routes(routes!(ticks::batch))
        .routes(routes!(ticks::tick))
        .routes(routes!(ticks::diffs))
        .routes(routes!(sight::visible))
        .routes(routes!(sight::watchers))
        .routes(routes!(sight::due))
        .routes(routes!(sight::sees))
        .routes(routes!(sight::all_visible))
        .routes(routes!(sight::query))
        .routes(routes!(stream::stream))
        .routes(routes!(stream::ticket))
        .routes(routes!(socket::socket))
        .routes(routes!(operations::healthz))
        .routes(routes!(operations::metrics))
        .split_for_parts();
    let docs = SwaggerUi::new("/docs").url("/openapi.json", document::complete(api));
    let router = router
        .merge(docs.config(Config::default().validator_url("none").use_base_layout()))
        .fallback(async || Problem::unknown("there is no such route; /docs lists them"))
        .method_not_allowed_fallback(async || {
            Problem::new(StatusCode::METHOD_NOT_ALLOWED, "this route does not take that method")
        });
    let router = (app.cluster.iter())
        .fold(router, |router, cluster| cluster.relay(app, router))
        .layer(middleware::from_fn_with_state(app.clone(), access::guard))
        .layer(middleware::map_request(crate::drain::drain_unread))
        .with_state(app.clone());
    match &app.options.access.allow_origin[..] {
        [] => router,
        origins => router.layer(cors(origins)),
    }
}

fn cors(origins: &[String]) -> CorsLayer {
    CorsLayer::new()
        .allow_origin(AllowOrigin::list(origins.iter().filter_map(|origin| origin.parse().ok())))
        .allow_methods([Method::GET, Method::PUT, Method::PATCH, Method::POST, Method::DELETE])
        .allow_headers([
            header::AUTHORIZATION,
            header::CONTENT_TYPE,
            HeaderName::from_static(stream::LAST_EVENT_ID),
        ])
        .max_age(Duration::from_secs(600))
}

/// Serialises now, so that a large reply is written by the thread that made it.
fn json(value: impl Serialize) -> Outcome {
    Ok(Json(value).into_response())
}

fn created_if(created: bool, reply: Outcome) -> Outcome {
    Ok((if created { StatusCode::CREATED } else { StatusCode::OK }, reply?).into_response())
}

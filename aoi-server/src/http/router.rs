//! The routes, with the layers that every request passes through.

use std::sync::Arc;
use std::time::Duration;

use axum::http::{HeaderName, Method, header};
use axum::{Router, middleware};
use tower_http::cors::{AllowOrigin, CorsLayer};

use super::app::App;
use super::drain::drain_unread;
use super::guard::guard;
use super::reply::through_outbox;
use super::routes::{self, LAST_EVENT_ID};
use crate::error::{Error, ErrorKind};

/// `inner_layer` goes between the guard and the routes.
pub fn router(
    app: &Arc<App>,
    inner_layer: impl FnOnce(Router<Arc<App>>) -> Router<Arc<App>>,
) -> Router {
    let (routes, declarations) = routes::all();
    let routes = routes
        .fallback(async || Error::not_found("there is no such route; /docs lists them"))
        .method_not_allowed_fallback(async || {
            Error::new(ErrorKind::WrongMethod, "this route does not take that method")
        })
        .layer(middleware::map_response_with_state(app.clone(), through_outbox));
    let router = inner_layer(routes)
        .layer(middleware::from_fn_with_state((app.clone(), Arc::new(declarations)), guard))
        .layer(middleware::map_request(drain_unread))
        .with_state(app.clone());
    match &app.access.allow_origin[..] {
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
            HeaderName::from_static(LAST_EVENT_ID),
        ])
        .max_age(Duration::from_secs(600))
}

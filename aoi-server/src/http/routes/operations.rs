//! What an operator's tools ask for.

use std::sync::Arc;

use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};

use crate::error::{Error, Result};
use crate::http::app::App;

/// Whether the server is up
#[utoipa::path(get, path = "/healthz", tag = "operation", security(), responses((status = OK, description = "It is", body = String)))]
pub async fn healthz() -> &'static str {
    "ok\n"
}

/// Metrics for Prometheus
#[utoipa::path(get, path = "/metrics", tag = "operation", responses((status = OK, description = "Prometheus text", body = String)))]
pub async fn metrics(State(app): State<Arc<App>>, headers: HeaderMap) -> Result<Response> {
    let metrics = &app.host.metrics;
    metrics.worlds.set(app.registry.all().len() as i64);
    metrics.entities.set(app.registry.entities() as i64);
    metrics.streams.set(app.open_streams() as i64);
    let accepted =
        headers.get(header::ACCEPT).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let (content_type, body) =
        metrics.encode(accepted.contains("openmetrics")).map_err(Error::internal)?;
    Ok(([(header::CONTENT_TYPE, content_type)], body).into_response())
}

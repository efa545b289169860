//! What an operator's tools ask for.

use std::sync::Arc;

use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};

use crate::error::{Error, Result};
use crate::http::app::App;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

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
    let content_type = if accepted.contains("openmetrics") {
        OPEN_METRICS
    } else {
        "text/plain; version=0.0.4; charset=utf-8"
    };
    Ok(([(header::CONTENT_TYPE, content_type)], metrics.text().map_err(Error::internal)?)
        .into_response())
}

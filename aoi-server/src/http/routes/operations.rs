//! What an operator's tools ask for.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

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

/// Whether the server can serve worlds
///
/// It cannot while its store refuses ticks. Nor can a node of a cluster while it lacks NATS or its lease, or once it has begun to leave.
#[utoipa::path(get, path = "/readyz", tag = "operation", security(), responses((status = OK, description = "It can", body = String)))]
pub async fn readyz(State(app): State<Arc<App>>) -> Result<&'static str> {
    if !app.host.is_ready.load(Relaxed) {
        return Err(Error::unavailable("this node has no lease from NATS"));
    }
    match app.registry.all().iter().all(|world| world.check_ticking().is_ok()) {
        true => Ok("ready\n"),
        false => Err(Error::unavailable("a world is frozen, since its store refuses ticks")),
    }
}

/// Metrics for Prometheus
#[utoipa::path(get, path = "/metrics", tag = "operation", responses((status = OK, description = "Prometheus text", body = String)))]
pub async fn metrics(State(app): State<Arc<App>>, headers: HeaderMap) -> Result<Response> {
    let metrics = &app.host.metrics;
    metrics.worlds.set(app.registry.all().len() as i64);
    metrics.entities.set(app.registry.entities() as i64);
    metrics.streams.set(app.open_streams() as i64);
    metrics.past_bytes.set(app.host.past_memory.bytes() as i64);
    metrics.outgoing_bytes.set(app.host.outbox.used() as i64);
    let accepted =
        headers.get(header::ACCEPT).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let (content_type, body) =
        metrics.encode(accepted.contains("openmetrics")).map_err(Error::internal)?;
    Ok(([(header::CONTENT_TYPE, content_type)], body).into_response())
}

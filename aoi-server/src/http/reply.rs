//! Writing a reply.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde::Serialize;

use crate::error::Result;
use crate::host::blocking;

/// A reply with up to this many events is encoded in place.
const SMALL_REPLY: usize = 20_000;

/// Serialises now, so that a large reply is written by the thread that made it.
pub fn json(value: impl Serialize) -> Result<Response> {
    Ok(Json(value).into_response())
}

pub fn created_if(created: bool, reply: Result<Response>) -> Result<Response> {
    Ok((if created { StatusCode::CREATED } else { StatusCode::OK }, reply?).into_response())
}

/// Runs `encode` on a thread of its own if it has many `events` to write.
pub async fn encode_events<T: Send + 'static>(
    events: usize,
    encode: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    if events <= SMALL_REPLY { encode() } else { blocking(encode).await }
}

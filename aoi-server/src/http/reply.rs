//! Writing a reply.

use std::sync::Arc;

use axum::Json;
use axum::body::{Body, HttpBody, to_bytes};
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use serde::Serialize;

use super::app::App;
use crate::error::{Error, Result};
use crate::host::blocking;
use crate::outbox::{Delivery, Outbox, PIECE_BYTES};

/// A reply with up to this many events is encoded in place.
const SMALL_REPLY: usize = 20_000;

/// Serialises now, so that a large reply is written by the thread that made it.
pub fn json(value: impl Serialize) -> Result<Response> {
    Ok(Json(value).into_response())
}

pub fn created_if(created: bool, reply: Result<Response>) -> Result<Response> {
    Ok((if created { StatusCode::CREATED } else { StatusCode::OK }, reply?).into_response())
}

/// If `encode` has many `events` to write, it waits for room in the outbox and gets a thread of its own.
pub async fn encode_events<T: Send + 'static>(
    outbox: &Outbox,
    events: usize,
    encode: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    if events <= SMALL_REPLY {
        return encode();
    }
    loop {
        outbox.wait_for_room().await;
        if let Some(_turn) = outbox.turn().await {
            return blocking(encode).await;
        }
    }
}

/// Makes a large reply count in the outbox until it has been sent.
pub async fn through_outbox(State(app): State<Arc<App>>, response: Response) -> Result<Response> {
    let Some(len) = response.body().size_hint().exact().filter(|&len| len > PIECE_BYTES as u64)
    else {
        return Ok(response);
    };
    let (mut parts, body) = response.into_parts();
    let bytes = to_bytes(body, usize::MAX).await.map_err(Error::internal)?;
    let pieces = Delivery::new(&[], app.host.outbox.pack(Vec::from(bytes).into()), &[]);
    parts.headers.insert(header::CONTENT_LENGTH, len.into());
    Ok(Response::from_parts(parts, Body::from_stream(stream::iter(pieces))))
}

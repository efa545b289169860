//! One observer's server-sent events.

use std::sync::Arc;

use axum::Extension;
use axum::extract::State;
use axum::http::{HeaderMap, HeaderName, StatusCode, header};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::stream::{self, StreamExt};
use serde::Deserialize;
use utoipa::IntoParams;

use super::admission::{Listener, News, Request, id_of};
use super::parameters::parse_since;
use crate::error::Result;
use crate::http::access::Role;
use crate::http::app::App;
use crate::http::event_id::EventId;
use crate::http::extract::{EntityPath, Path, Query};
use crate::limits::KEEP_ALIVE;
use crate::outbox::Delivery;
use crate::registry::LocalCopy;
use crate::world::{ClientState, Event, EventData, Format};

pub const LAST_EVENT_ID: &str = "last-event-id";

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct StreamQuery {
    /// In place of a token.
    ticket: Option<String>,
    /// Resume after this event id or tick. A `Last-Event-ID` header overrides it.
    since: Option<String>,
}

struct Reader {
    listener: Listener,
    /// The last that the client has.
    id: Option<EventId>,
    /// The event that is being sent.
    pieces: Option<Delivery>,
}

impl Reader {
    async fn next(mut self) -> Option<(Result<Bytes>, Self)> {
        loop {
            if let Some(piece) = self.pieces.as_mut().and_then(Iterator::next) {
                return Some((piece, self));
            }
            if self.pieces.take().is_some() && self.id?.client == ClientState::Closed {
                return None;
            }
            match tokio::time::timeout(KEEP_ALIVE, self.listener.next()).await {
                Ok(Ok(News::Event(event))) => self.write(event),
                Ok(Ok(News::Refusal(_) | News::Replaced)) => {}
                Ok(Err(_)) => return None,
                Err(_) => return Some((Ok(self.keep_alive()), self)),
            }
        }
    }

    /// `axum::response::sse` would copy each event whole, where this shares its `data`.
    fn write(&mut self, event: Event) {
        let id = self.id.insert(EventId { extension: self.listener.extension(), ..id_of(&event) });
        let head = format!("event: {}\nid: {id}\ndata: {{", event.name);
        self.listener.world.host.metrics.sent_bytes.inc_by((head.len() + event.body.len()) as u64);
        self.pieces = Some(Delivery::new(head.as_bytes(), event.body, b"\n\n"));
    }

    /// Clients report no event for either: a comment, or an id with no data.
    fn keep_alive(&self) -> Bytes {
        let Some((extension, id)) = self.listener.extension().zip(self.id) else {
            return Bytes::from_static(b":\n\n");
        };
        format!("id: {}\n\n", EventId { extension: Some(extension), ..id }).into()
    }
}

/// Follow one observer
///
/// The events are `snapshot`, `diff`, `redirect` and `closed`.
#[utoipa::path(
    get, path = "/v1/worlds/{world}/entities/{id}/stream", tag = "streams", params(EntityPath, StreamQuery),
    responses(
        (status = OK, description = "Server-sent events; the schema is that of each one's data", content_type = "text/event-stream", body = EventData),
        (status = NO_CONTENT, description = "The client has had `closed`, and need not come back")
    )
)]
pub async fn stream(
    State(app): State<Arc<App>>,
    Extension(role): Extension<Role>,
    copy: Option<Extension<LocalCopy>>,
    Path(path): Path<EntityPath>,
    Query(StreamQuery { ticket, since }): Query<StreamQuery>,
    headers: HeaderMap,
) -> Result<Response> {
    let resumed = headers.get(LAST_EVENT_ID).map(|id| id.to_str().ok().and_then(EventId::parse));
    let id = resumed.unwrap_or(since.as_deref().map(parse_since).transpose()?);
    let request = Request { path, copy, role, ticket, id, format: Format::Json, is_socket: false };
    let Some(listener) = Listener::admit(&app, request).await? else {
        // A browser reconnects after every end of a stream, until it gets this.
        return Ok(StatusCode::NO_CONTENT.into_response());
    };

    let reader = Reader { listener, id, pieces: None };
    let events = stream::unfold(reader, Reader::next)
        .take_until(app.host.shutdown.clone().cancelled_owned());
    let headers = [
        (header::CONTENT_TYPE, "text/event-stream"),
        (header::CACHE_CONTROL, "no-store"),
        (HeaderName::from_static("x-accel-buffering"), "no"),
    ];
    Ok((headers, axum::body::Body::from_stream(events)).into_response())
}

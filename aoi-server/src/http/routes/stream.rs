//! One observer's server-sent events.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use aoi_formats::Id;
use axum::Extension;
use axum::extract::State;
use axum::http::{HeaderMap, HeaderName, StatusCode, header};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::stream::{self, StreamExt};
use serde::Deserialize;
use tokio::sync::OwnedSemaphorePermit;
use utoipa::IntoParams;

use super::parameters::parse_since;
use crate::error::Result;
use crate::host::{HostedWorld, Subscription};
use crate::http::access::Role;
use crate::http::app::App;
use crate::http::event_id::EventId;
use crate::http::extract::{EntityPath, Path, Query};
use crate::http::ticket::{TicketKey, ValidTicket, unix_seconds};
use crate::world::{ClientState, Event, EventData, WorldState};

pub const LAST_EVENT_ID: &str = "last-event-id";
/// Shorter than the time after which proxies drop a silent connection.
pub const KEEP_ALIVE: Duration = Duration::from_secs(15);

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
    world: Arc<HostedWorld>,
    observer: Id,
    subscription: Subscription,
    ticket: Option<ValidTicket>,
    /// The last that the client has.
    id: Option<EventId>,
    is_closed: bool,
    _permit: OwnedSemaphorePermit,
}

impl Reader {
    async fn next(mut self) -> Option<(Result<Bytes, Infallible>, Self)> {
        while !self.is_closed {
            let text = match tokio::time::timeout(KEEP_ALIVE, self.subscription.next()).await {
                Ok(Some(event)) => self.write(event),
                Ok(None) => {
                    let again = self.world.subscribe(self.observer.clone(), None, |_| Ok(()));
                    self.subscription = again.await.ok()?.0;
                    continue;
                }
                Err(_) => self.keep_alive(),
            };
            return Some((Ok(text), self));
        }
        None
    }

    fn write(&mut self, Event { name, json, cursor, client }: Event) -> Bytes {
        let extension = self.ticket.as_ref().map(|ticket| ticket.extend(unix_seconds()));
        let id = self.id.insert(EventId { cursor, client, extension });
        self.is_closed = client == ClientState::Closed;
        [format!("event: {name}\nid: {id}\ndata: ").as_bytes(), &json, b"\n\n"].concat().into()
    }

    /// Clients report no event for either: a comment, or an id with no data.
    fn keep_alive(&self) -> Bytes {
        let Some((ticket, id)) = self.ticket.as_ref().zip(self.id) else {
            return Bytes::from_static(b":\n\n");
        };
        let id = EventId { extension: Some(ticket.extend(unix_seconds())), ..id };
        format!("id: {id}\n\n").into()
    }
}

/// Follow one observer
///
/// The events are `snapshot`, `diff` and `closed`.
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
    Path(path): Path<EntityPath>,
    Query(StreamQuery { ticket, since }): Query<StreamQuery>,
    headers: HeaderMap,
) -> Result<Response> {
    // The holder of a bad ticket learns nothing, not even which worlds there are.
    let has_ticket = ticket.is_some();
    let hide_cause = move |error| if has_ticket { TicketKey::refusal() } else { error };
    if !has_ticket {
        role.require(Role::Reader)?;
    }
    let world = app.registry.find(&path.world).map_err(hide_cause)?;
    let resumed = headers.get(LAST_EVENT_ID).map(|id| id.to_str().ok().and_then(EventId::parse));
    let id = resumed.unwrap_or(since.as_deref().map(parse_since).transpose()?);

    let observer = world.parse_id(&path.id).map_err(hide_cause)?;
    let admit = {
        let (app, observer) = (app.clone(), observer.clone());
        move |state: &WorldState| {
            let key = TicketKey::new(&app.access, state.secret());
            let extension = id.and_then(|id| id.extension);
            let check = |ticket: String| key.check(&ticket, &observer, extension, unix_seconds());
            let ticket = ticket.map(check).transpose()?;
            match (state.known(&observer), id.map(|id| id.client)) {
                (Err(unknown), None) => Err(unknown),
                (Err(_), Some(ClientState::Closed)) => Ok(None),
                // One that resumes is owed its last diff and `closed`, even if the entity is gone.
                _ => Ok(Some((ticket, app.admit_stream()?))),
            }
        }
    };
    let cursor = id.filter(|id| id.client != ClientState::Partial).map(|id| id.cursor);
    let (subscription, admitted) = world.subscribe(observer.clone(), cursor, admit).await?;
    let Some((ticket, _permit)) = admitted else {
        // A browser reconnects after every end of a stream, until it gets this.
        return Ok(StatusCode::NO_CONTENT.into_response());
    };

    let reader = Reader { world, observer, subscription, ticket, id, is_closed: false, _permit };
    let events = stream::unfold(reader, Reader::next)
        .take_until(app.host.shutdown.clone().cancelled_owned());
    let headers = [
        (header::CONTENT_TYPE, "text/event-stream"),
        (header::CACHE_CONTROL, "no-store"),
        (HeaderName::from_static("x-accel-buffering"), "no"),
    ];
    Ok((headers, axum::body::Body::from_stream(events)).into_response())
}

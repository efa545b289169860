//! One observer's server-sent events, and the tickets that open them.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use aoi_formats::Id;
use axum::Extension;
use axum::extract::State;
use axum::http::{HeaderMap, HeaderName, header};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::stream::{self, StreamExt};
use serde::{Deserialize, Serialize};
use tokio::sync::OwnedSemaphorePermit;
use utoipa::{IntoParams, ToSchema};

use super::ticks::parse_cursor;
use crate::error::{Error, Result};
use crate::host::{HostedWorld, Subscription};
use crate::http::access::Role;
use crate::http::app::App;
use crate::http::body::Body;
use crate::http::extract::{EntityPath, Named, Path, Query};
use crate::http::reply::json;
use crate::http::ticket::{TicketKey, unix_seconds};
use crate::world::{Cursor, Event, EventKind, WorldState};

pub const LAST_EVENT_ID: &str = "last-event-id";
/// Shorter than the time after which proxies drop a silent connection.
pub const KEEP_ALIVE: Duration = Duration::from_secs(15);
/// A comment, which clients ignore.
const PING: Bytes = Bytes::from_static(b":\n\n");
const MAX_TICKET_SECONDS: u64 = 86_400;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct Opening {
    /// In place of a token.
    ticket: Option<String>,
    /// Resume after this event id or tick. A `Last-Event-ID` header overrides it.
    since: Option<String>,
}

struct Reader {
    world: Arc<HostedWorld>,
    observer: Id,
    subscription: Subscription,
    is_closed: bool,
    _permit: OwnedSemaphorePermit,
}

impl Reader {
    async fn next(mut self) -> Option<(Result<Bytes, Infallible>, Self)> {
        while !self.is_closed {
            match tokio::time::timeout(KEEP_ALIVE, self.subscription.next()).await {
                Ok(Some(Event { kind, cursor, json })) => {
                    self.is_closed = kind == EventKind::Closed;
                    let head = format!("event: {}\nid: {cursor}\ndata: ", kind.name());
                    return Some((Ok([head.as_bytes(), &json, b"\n\n"].concat().into()), self));
                }
                Ok(None) => {
                    let observer = self.observer.clone();
                    self.subscription =
                        self.world.subscribe(observer, None, |_| Ok(())).await.ok()?.0;
                }
                Err(_) => return Some((Ok(PING), self)),
            }
        }
        None
    }
}

/// Follow one observer
///
/// - `snapshot` replaces all that the client holds: `{"tick","entities":[Entry],"observer":Entry}`
/// - `diff`: `{"tick","leave":[Id],"gone":[Id],"enter":[Entry],"moved":[Entry],"observer":Entry}`
/// - `closed` is last, when the id no longer exists: `{"tick"}`
#[utoipa::path(
    get, path = "/v1/worlds/{world}/entities/{id}/stream", tag = "streams", params(EntityPath, Opening),
    responses((status = OK, description = "Server-sent events", content_type = "text/event-stream"))
)]
pub async fn stream(
    State(app): State<Arc<App>>,
    Extension(role): Extension<Role>,
    Path(path): Path<EntityPath>,
    Query(Opening { ticket, since }): Query<Opening>,
    headers: HeaderMap,
) -> Result<Response> {
    // The holder of a bad ticket learns nothing, not even which worlds there are.
    let has_ticket = ticket.is_some();
    let hide_cause = move |error| if has_ticket { TicketKey::refusal() } else { error };
    if !has_ticket {
        role.require(Role::Reader)?;
    }
    let world = app.registry.find(&path.world).map_err(hide_cause)?;
    let resumed = headers.get(LAST_EVENT_ID).map(|id| id.to_str().ok().and_then(Cursor::parse));
    let cursor = resumed.unwrap_or(since.as_deref().map(parse_cursor).transpose()?);

    let observer = world.parse_id(&path.id).map_err(hide_cause)?;
    let admit = {
        let (app, observer) = (app.clone(), observer.clone());
        move |state: &WorldState| {
            if let Some(ticket) = ticket {
                TicketKey::new(&app.access, state.secret()).check(&ticket, &observer)?;
            }
            // One that resumes is owed its last diff and `closed`, even if the entity is gone.
            if cursor.is_none() {
                state.known(&observer)?;
            }
            app.admit_stream()
        }
    };
    let (subscription, _permit) = world.subscribe(observer.clone(), cursor, admit).await?;
    let reader = Reader { world, observer, subscription, is_closed: false, _permit };
    let events = stream::unfold(reader, Reader::next)
        .take_until(app.host.shutdown.clone().cancelled_owned());
    let headers = [
        (header::CONTENT_TYPE, "text/event-stream"),
        (header::CACHE_CONTROL, "no-store"),
        (HeaderName::from_static("x-accel-buffering"), "no"),
    ];
    Ok((headers, axum::body::Body::from_stream(events)).into_response())
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
struct TicketRequest {
    /// For how long it opens the stream; 60 by default.
    #[schema(minimum = 1, maximum = 86_400)]
    seconds: Option<u64>,
}

aoi_formats::objects!(TicketRequest);

#[derive(Serialize, ToSchema)]
struct Ticket {
    ticket: String,
    /// In seconds since 1970.
    expires: u64,
}

/// Get a ticket that opens this observer's stream and nothing else
///
/// A stream that is open when its ticket expires stays open.
#[utoipa::path(
    post, path = "/v1/worlds/{world}/entities/{id}/ticket", tag = "streams", params(EntityPath), request_body = Option<TicketRequest>,
    responses((status = OK, description = "For `?ticket=`", body = Ticket))
)]
pub async fn ticket(
    State(app): State<Arc<App>>,
    Named(world): Named,
    Path(path): Path<EntityPath>,
    body: Body,
) -> Result<Response> {
    let seconds = body.json::<TicketRequest>().await?.seconds.unwrap_or(60);
    if !(1..=MAX_TICKET_SECONDS).contains(&seconds) {
        return Err(Error::invalid(format!(
            "`seconds` must be from 1 to {MAX_TICKET_SECONDS}, not {seconds}"
        )));
    }
    let issue = move |state: &WorldState| {
        let (observer, expires) = (state.parse_id(&path.id)?, unix_seconds() + seconds);
        state.staged(&observer)?;
        json(Ticket {
            ticket: TicketKey::new(&app.access, state.secret()).issue(&observer, expires),
            expires,
        })
    };
    world.read(issue).await
}

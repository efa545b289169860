//! One observer's server-sent events, and the tickets that open them.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use aoi_formats::Id;
use axum::Extension;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, HeaderName, header};
use axum::response::IntoResponse;
use futures_util::stream::{self, StreamExt};
use serde::{Deserialize, Serialize};
use tokio::sync::OwnedSemaphorePermit;
use utoipa::{IntoParams, ToSchema};

use super::extract::{At, Body, EntityPath, In, With};
use super::json;
use super::ticks::parse_cursor;
use crate::access::{Role, TicketOffice, unix_seconds};
use crate::app::App;
use crate::handle::Handle;
use crate::problem::{Outcome, Problem};
use crate::room::{Cursor, Room, Subscription};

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
    world: Arc<Handle>,
    observer: Id,
    subscription: Subscription,
    _permit: OwnedSemaphorePermit,
}

impl Reader {
    async fn next(mut self) -> Option<(Result<Bytes, Infallible>, Self)> {
        loop {
            match tokio::time::timeout(KEEP_ALIVE, self.subscription.next()).await {
                Ok(Some(event)) => return (!event.is_empty()).then_some((Ok(event), self)),
                Ok(None) => {
                    let observer = self.observer.clone();
                    self.subscription =
                        self.world.ask(|room| Ok(room.subscribe(observer, None))).await.ok()?;
                }
                Err(_) => return Some((Ok(PING), self)),
            }
        }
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
    At(path): At<EntityPath>,
    With(Opening { ticket, since }): With<Opening>,
    headers: HeaderMap,
) -> Outcome {
    // The holder of a bad ticket learns nothing, not even which worlds there are.
    let has_ticket = ticket.is_some();
    let veil = move |problem| if has_ticket { TicketOffice::refusal() } else { problem };
    if !has_ticket {
        role.require(Role::Reader)?;
    }
    let world = app.find(&path.world).map_err(veil)?;
    let resumed = headers.get(LAST_EVENT_ID).map(|id| id.to_str().ok().and_then(Cursor::parse));
    let cursor = resumed.unwrap_or(since.as_deref().map(parse_cursor).transpose()?);

    let (shared, handle) = (app.clone(), world.clone());
    let open = move |room: &Room| {
        let observer = room.parse_id(&path.id).map_err(veil)?;
        ticket.map_or(Ok(()), |ticket| {
            TicketOffice::new(&shared.options, room.secret()).check(&ticket, &observer)
        })?;
        // One that resumes is owed its last diff and `closed`, even if the entity is gone.
        if cursor.is_none() {
            room.known(&observer)?;
        }
        let permit = shared.admit_stream()?;
        Ok(Reader {
            world: handle,
            subscription: room.subscribe(observer.clone(), cursor),
            observer,
            _permit: permit,
        })
    };
    let events = stream::unfold(world.ask(open).await?, Reader::next)
        .take_until(app.shutdown.clone().cancelled_owned());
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
pub async fn ticket(In(world): In, At(path): At<EntityPath>, body: Body) -> Outcome {
    let seconds = body.json::<TicketRequest>().await?.seconds.unwrap_or(60);
    if !(1..=MAX_TICKET_SECONDS).contains(&seconds) {
        return Err(Problem::bad_value(format!(
            "`seconds` must be from 1 to {MAX_TICKET_SECONDS}, not {seconds}"
        )));
    }
    let app = world.app.clone();
    let issue = move |room: &Room| {
        let (observer, expires) = (room.parse_id(&path.id)?, unix_seconds() + seconds);
        room.staged(&observer)?;
        json(Ticket {
            ticket: TicketOffice::new(&app.options, room.secret()).issue(&observer, expires),
            expires,
        })
    };
    world.ask(issue).await
}

//! Handing out tickets, and voiding them.

use std::sync::Arc;

use aoi_formats::Id;
use axum::extract::State;
use axum::http::{StatusCode, Uri};
use axum::response::Response;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::error::{Error, Result};
use crate::host::{Action, Grant};
use crate::http::app::App;
use crate::http::body::Body;
use crate::http::extract::{EntityPath, Named, Path, Query};
use crate::http::reply::json;
use crate::http::ticket::{TicketKey, unix_seconds};
use crate::world::{Command, Condition, Pace, WorldState};

const MAX_TICKET_SECONDS: u64 = 86_400;
/// Less would not hold a message with one move.
const LEAST_BUDGET: u32 = 32;
const MAX_URL_BYTES: usize = 2_048;

#[derive(Serialize, Deserialize, ToSchema)]
#[schema(example = json!({"may": ["move", "emit"], "max_step": 40}))]
#[serde(remote = "Self", deny_unknown_fields)]
struct TicketRequest {
    /// For how long it opens the stream or the socket; 60 by default.
    #[schema(minimum = 1, maximum = 86_400)]
    seconds: Option<u64>,
    /// What its holder may send on the socket; nothing by default.
    may: Option<Vec<Action>>,
    /// The farthest that its holder may move in a tick. `move` needs it.
    #[schema(inline)]
    max_step: Option<MaxStep>,
    /// The farthest that its holder may move in a tick on average. `max_step` is then the most that it can save up.
    max_speed: Option<f32>,
    /// A budget for each tick's message. Moves wait if they do not fit; all else always goes.
    #[schema(minimum = 32)]
    max_bytes: Option<u32>,
}

impl TicketRequest {
    fn grant(&self) -> Result<Grant> {
        let Self { may, max_step, max_speed, max_bytes, seconds: _ } = self;
        let may = Action::ALL.map(|action| may.iter().flatten().any(|&it| it == action));
        let distance =
            if let Some(MaxStep::Distance(Distance(step))) = max_step { Some(*step) } else { None };
        let fault = match (distance, *max_speed, *max_bytes) {
            (Some(step), ..) if !(0.0..f32::INFINITY).contains(&step) => {
                format!("`max_step` must be finite and not negative, not {step}")
            }
            _ if max_step.is_none() && may[Action::Move as usize] => {
                "`move` needs `max_step`: the farthest that the player may go in a tick, or \"unlimited\"".into()
            }
            (_, Some(speed), _) if !(speed > 0.0 && speed.is_finite()) => {
                format!("`max_speed` must be finite and more than 0, not {speed}")
            }
            (None, Some(_), _) => {
                "`max_speed` needs a number as `max_step`: the most that the player can save up".into()
            }
            (.., Some(bytes @ ..LEAST_BUDGET)) => {
                format!("`max_bytes` must be at least {LEAST_BUDGET}, not {bytes}")
            }
            (max_step, max_speed, max_bytes) => {
                return Ok(Grant { may, pace: Pace { max_step, max_speed }, max_bytes, mark: None });
            }
        };
        Err(Error::invalid(fault))
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(untagged, expecting = "expected a number or \"unlimited\"")]
enum MaxStep {
    Distance(#[schema(inline)] Distance),
    Word(#[schema(inline)] Unlimited),
}

#[derive(Serialize, Deserialize, ToSchema)]
#[schema(minimum = 0)]
struct Distance(f32);

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum Unlimited {
    Unlimited,
}

aoi_formats::objects!(TicketRequest);

#[derive(Serialize, ToSchema)]
struct Ticket {
    ticket: String,
    /// In seconds since 1970.
    expires: u64,
}

/// Get a ticket that opens this observer's stream or socket, and nothing else
///
/// It is void once the entity has been removed, even if the id comes back. A stream that is open when its ticket expires stays open, and can be resumed for five minutes
/// after it breaks.
#[utoipa::path(
    post, path = "/v1/worlds/{world}/entities/{id}/ticket", tag = "streams", params(EntityPath), request_body = Option<TicketRequest>,
    responses((status = OK, description = "For `?ticket=`", body = Ticket))
)]
pub async fn ticket(
    State(app): State<Arc<App>>,
    Named(world): Named,
    Path(path): Path<EntityPath>,
    mut body: Body,
) -> Result<Response> {
    let request: TicketRequest = body.json().await?;
    let (grant, seconds) = (request.grant()?, request.seconds.unwrap_or(60));
    if !(1..=MAX_TICKET_SECONDS).contains(&seconds) {
        return Err(Error::invalid(format!(
            "`seconds` must be from 1 to {MAX_TICKET_SECONDS}, not {seconds}"
        )));
    }
    let id = world.parse_id(&path.id)?;
    let find = |id: Id| {
        move |state: &WorldState| Ok(state.life(&id).map(|life| (life.mark, state.secret())))
    };
    // Only an entity's first ticket needs a write.
    let mut found = world.read(find(id.clone())).await?;
    if found.is_none() {
        let mark = getrandom::u64().map_err(Error::internal)?;
        let write = Command::Mark { id: id.clone(), mark }.when(Condition::Exists(id.clone()));
        let find = find(id.clone());
        found = world.write(write, move |state, _| find(state)).await?;
    }
    let (mark, secret) = found.ok_or_else(|| Error::no_such_entity(&id))?;
    let (grant, expires) = (Grant { mark: Some(mark), ..grant }, unix_seconds() + seconds);
    json(Ticket { ticket: TicketKey::new(&app.access, secret).issue(&id, expires, grant), expires })
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct Redirect {
    /// A `ws:`, `wss:`, `http:` or `https:` URL at which the clients are first told to join.
    #[param(example = "ws://localhost:7070/v1/worlds/cellar/entities/1/socket")]
    redirect: Option<String>,
}

/// Close an entity's streams and sockets, and void its tickets
///
/// The entity stays, and can be given new tickets.
#[utoipa::path(
    delete, path = "/v1/worlds/{world}/entities/{id}/sessions", tag = "streams", params(EntityPath, Redirect),
    responses((status = NO_CONTENT, description = "Closed"))
)]
pub async fn close_sessions(
    Named(world): Named,
    Path(path): Path<EntityPath>,
    Query(Redirect { redirect }): Query<Redirect>,
) -> Result<StatusCode> {
    let is_url = |text: &String| {
        let is_web = |url: Uri| matches!(url.scheme_str(), Some("ws" | "wss" | "http" | "https"));
        text.len() <= MAX_URL_BYTES && text.parse().is_ok_and(is_web)
    };
    if !redirect.iter().all(is_url) {
        return Err(Error::invalid(format!(
            "`redirect` must be a ws:, wss:, http: or https: URL of up to {MAX_URL_BYTES} bytes"
        )));
    }
    let id = world.parse_id(&path.id)?;
    let write = Command::Dismiss { id: id.clone(), redirect }.when(Condition::Exists(id));
    world.write(write, |_, _| Ok(StatusCode::NO_CONTENT)).await
}

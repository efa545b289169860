//! Handing out tickets.

use std::sync::Arc;

use aoi_formats::Id;
use axum::extract::State;
use axum::response::Response;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::player_messages::Action;
use crate::error::{Error, Result};
use crate::host::Grant;
use crate::http::app::App;
use crate::http::body::Body;
use crate::http::extract::{EntityPath, Named, Path};
use crate::http::reply::json;
use crate::http::ticket::{TicketKey, unix_seconds};
use crate::world::{Command, Condition, WorldState};

const MAX_TICKET_SECONDS: u64 = 86_400;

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
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(untagged, expecting = "expected a number or \"unlimited\"")]
enum MaxStep {
    Distance(f32),
    Word(#[schema(inline)] Unlimited),
}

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
    let TicketRequest { seconds, may, max_step } = body.json().await?;
    let may = |action| may.iter().flatten().any(|&it| it == action);
    let max_step = match max_step {
        Some(MaxStep::Distance(step)) if !(0.0..f32::INFINITY).contains(&step) => {
            return Err(Error::invalid(format!(
                "`max_step` must be finite and not negative, not {step}"
            )));
        }
        None if may(Action::Move) => {
            return Err(Error::invalid(
                "`move` needs `max_step`: the farthest that the player may go in a tick, or \"unlimited\"",
            ));
        }
        Some(MaxStep::Distance(step)) => Some(step),
        Some(MaxStep::Word(_)) | None => None,
    };
    let grant =
        Grant { may_move: may(Action::Move), may_emit: may(Action::Emit), max_step, mark: None };
    let seconds = seconds.unwrap_or(60);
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

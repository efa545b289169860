//! Handing out tickets.

use std::sync::Arc;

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
use crate::world::WorldState;

const MAX_TICKET_SECONDS: u64 = 86_400;

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
struct TicketRequest {
    /// For how long it opens the stream or the socket; 60 by default.
    #[schema(minimum = 1, maximum = 86_400)]
    seconds: Option<u64>,
    /// What its holder may send on the socket; nothing by default.
    may: Option<Vec<Action>>,
    /// The farthest that its holder may move in a tick.
    #[schema(minimum = 0)]
    max_step: Option<f32>,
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
/// A stream that is open when its ticket expires stays open, and can be resumed for five minutes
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
    if let Some(step) = max_step.filter(|step| !(0.0..f32::INFINITY).contains(step)) {
        return Err(Error::invalid(format!(
            "`max_step` must be finite and not negative, not {step}"
        )));
    }
    let may = |action| may.iter().flatten().any(|&it| it == action);
    let grant = Grant { may_move: may(Action::Move), may_emit: may(Action::Emit), max_step };
    let seconds = seconds.unwrap_or(60);
    if !(1..=MAX_TICKET_SECONDS).contains(&seconds) {
        return Err(Error::invalid(format!(
            "`seconds` must be from 1 to {MAX_TICKET_SECONDS}, not {seconds}"
        )));
    }
    let issue = move |state: &WorldState| {
        let (observer, expires) = (state.parse_id(&path.id)?, unix_seconds() + seconds);
        state.staged(&observer)?;
        json(Ticket {
            ticket: TicketKey::new(&app.access, state.secret()).issue(&observer, expires, grant),
            expires,
        })
    };
    world.read(issue).await
}

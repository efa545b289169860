//! Handing out tickets.

use std::sync::Arc;

use axum::extract::State;
use axum::response::Response;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::error::{Error, Result};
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

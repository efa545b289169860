//! A world's recent past.

use std::time::Duration;

use axum::http::header;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use utoipa::IntoParams;

use super::parameters::parse_since;
use crate::error::Result;
use crate::http::extract::{Named, Query, WorldPath};

/// Shorter than the time for which a shutdown lets requests finish.
const LONGEST_WAIT: Duration = Duration::from_secs(1);

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct PastQuery {
    /// The last tick that you have, as `TICK@EPOCH`.
    #[param(example = "1")]
    since: Option<String>,
    /// If the ticks after `since` are not kept, start at the present, and not at the oldest tick that is.
    #[serde(default)]
    recent: bool,
    /// If there is no tick after `since` yet, wait up to a second for one.
    #[serde(default)]
    wait: bool,
}

/// Read a world's recent past
///
/// `aoi-tui` replays it, and the manual gives its layout. A reply ends after about 4 MiB, so go on with `since`.
#[utoipa::path(
    get, path = "/v1/worlds/{world}/past", tag = "worlds", params(WorldPath, PastQuery),
    responses((status = OK, description = "A record for each tick", content_type = "application/octet-stream"))
)]
pub async fn past(
    Named(world): Named,
    Query(PastQuery { since, recent, wait }): Query<PastQuery>,
) -> Result<Response> {
    let since = since.as_deref().map(parse_since).transpose()?.map(|it| it.cursor);
    if let Some(since) = since.filter(|it| wait && it.epoch.is_none_or(|it| it == world.epoch)) {
        let mut status = world.watch();
        drop(tokio::time::timeout(LONGEST_WAIT, status.wait_for(|it| it.tick != since.tick)).await);
    }
    let bytes = world.scan(move |state| state.past(since, recent)).await?;
    Ok(([(header::CONTENT_TYPE, "application/octet-stream")], bytes).into_response())
}

//! Batches, ticks, and the diffs of past ticks.

use axum::response::Response;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::parameters::{parse_observers, parse_since};
use crate::error::{Error, Result};
use crate::host::Status;
use crate::http::body::BatchBody;
use crate::http::extract::{Named, Query, WorldPath};
use crate::http::reply::{encode_events, json};
use crate::world::{Batch, Command, Condition, TickReply, WorldState};

/// Stage removals, upserts, updates and events
///
/// All are staged, or none.
#[utoipa::path(post, path = "/v1/worlds/{world}/batch", tag = "ticks", params(WorldPath), request_body = Option<Batch>, responses((status = OK, description = "Staged", body = Status)))]
pub async fn batch(Named(world): Named, BatchBody(mut body): BatchBody) -> Result<Response> {
    let batch: Batch = body.json().await?;
    if batch.tick.is_some() {
        return Err(Error::invalid("`tick` belongs in a request to /tick"));
    }
    let write = Command::Batch { batch, tick: false }.into();
    json(world.write(write, |state, _| Ok(Status::of(state))).await?)
}

/// Stage a batch, tick, and get the diffs
#[utoipa::path(post, path = "/v1/worlds/{world}/tick", tag = "ticks", params(WorldPath), request_body = Option<Batch>, responses((status = OK, description = "Committed", body = TickReply)))]
pub async fn tick(Named(world): Named, BatchBody(mut body): BatchBody) -> Result<Response> {
    let batch: Batch = body.json().await?;
    let condition = Condition::CallerTicks(batch.tick);
    let write = Command::Batch { batch, tick: true }.when(condition);
    let frame = world.write(write, |state, receipt| Ok(state.history.frame(receipt.tick))).await?;
    encode_events(&world.host.outbox, frame.size(), move || json(frame.reply(None))).await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct Since {
    /// The last tick that the caller has; as `TICK@EPOCH`, it must also be of the same world.
    #[param(example = "0")]
    since: String,
    /// Only these observers, with commas between them.
    observers: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Ticks<'a> {
    /// The last tick.
    tick: u64,
    /// Each tick after `since`. Absent with `resync`.
    #[serde(skip_serializing_if = "Option::is_none")]
    ticks: Option<Vec<TickReply<'a>>>,
    /// The diffs are no longer all known. Read the visible sets afresh.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    resync: bool,
}

/// Poll for the diffs since a tick
#[utoipa::path(get, path = "/v1/worlds/{world}/diffs", tag = "ticks", params(WorldPath, Since), responses((status = OK, description = "The ticks since", body = Ticks)))]
pub async fn diffs(
    Named(world): Named,
    Query(Since { since, observers }): Query<Since>,
) -> Result<Response> {
    let cursor = parse_since(&since)?.cursor;
    let find = move |state: &WorldState| {
        Ok((
            state.core.last_tick(),
            state.frames_after(cursor),
            parse_observers(state, observers.as_deref())?,
        ))
    };
    let (last, frames, chosen) = world.read(find).await?;
    encode_events(
        &world.host.outbox,
        frames.iter().flatten().map(|frame| frame.size()).sum(),
        move || {
            let ticks = frames
                .as_ref()
                .map(|frames| frames.iter().map(|frame| frame.reply(chosen.as_deref())).collect());
            json(Ticks { tick: last, resync: ticks.is_none(), ticks })
        },
    )
    .await
}

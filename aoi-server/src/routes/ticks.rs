//! Batches, ticks, and the diffs of past ticks.

use aoi_formats::Id;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::extract::{Body, In, With, WorldPath};
use super::json;
use crate::app::blocking;
use crate::handle::Pulse;
use crate::problem::{Outcome, Problem};
use crate::room::{Batch, Command, Cursor, Room, TickReply};

/// A reply with up to this many events is written in place.
const SMALL_REPLY: usize = 20_000;

/// Runs `write` on a thread of its own if it has many `events` to write.
pub async fn write_reply<T: Send + 'static>(
    events: usize,
    write: impl FnOnce() -> Outcome<T> + Send + 'static,
) -> Outcome<T> {
    if events <= SMALL_REPLY { write() } else { blocking(write).await }
}

/// Stage removals and upserts
///
/// All are staged, or none.
#[utoipa::path(post, path = "/v1/worlds/{world}/batch", tag = "ticks", params(WorldPath), request_body = Option<Batch>, responses((status = OK, description = "Staged", body = Pulse)))]
pub async fn batch(In(world): In, body: Body) -> Outcome {
    let batch: Batch = body.json().await?;
    if batch.tick.is_some() {
        return Err(Problem::bad_value("`tick` belongs in a request to /tick"));
    }
    json(
        world
            .change(|room, app| {
                room.execute(Command::Batch { batch, tick: false }, app).map(|()| room.pulse())
            })
            .await?,
    )
}

/// Stage a batch, tick, and get the diffs
#[utoipa::path(post, path = "/v1/worlds/{world}/tick", tag = "ticks", params(WorldPath), request_body = Option<Batch>, responses((status = OK, description = "Committed", body = TickReply)))]
pub async fn tick(In(world): In, body: Body) -> Outcome {
    let batch: Batch = body.json().await?;
    let frame = world
        .change(|room, app| {
            room.tick_for_caller(batch.tick, Command::Batch { batch, tick: true }, app)
        })
        .await?;
    write_reply(frame.size(), move || json(frame.reply(None))).await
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

pub fn parse_cursor(text: &str) -> Outcome<Cursor> {
    Cursor::parse(text).ok_or_else(|| Problem::malformed("`since` must be a tick, or TICK@EPOCH"))
}

/// Ascending, and each once.
pub fn parse_observers(room: &Room, list: Option<&str>) -> Outcome<Option<Vec<Id>>> {
    let parse = |list: &str| {
        list.split_terminator(',')
            .map(|text| room.parse_id(text))
            .collect::<Outcome<std::collections::BTreeSet<_>>>()
    };
    Ok(list.map(parse).transpose()?.map(Vec::from_iter))
}

/// Poll for the diffs since a tick
#[utoipa::path(get, path = "/v1/worlds/{world}/diffs", tag = "ticks", params(WorldPath, Since), responses((status = OK, description = "The ticks since", body = Ticks)))]
pub async fn diffs(In(world): In, With(Since { since, observers }): With<Since>) -> Outcome {
    let cursor = parse_cursor(&since)?;
    let find = move |room: &Room| {
        Ok((
            room.world.last_tick(),
            room.frames_after(cursor),
            parse_observers(room, observers.as_deref())?,
        ))
    };
    let (last, frames, chosen) = world.ask(find).await?;
    write_reply(frames.iter().flatten().map(|frame| frame.size()).sum(), move || {
        let ticks = frames
            .as_ref()
            .map(|frames| frames.iter().map(|frame| frame.reply(chosen.as_deref())).collect());
        json(Ticks { tick: last, resync: ticks.is_none(), ticks })
    })
    .await
}

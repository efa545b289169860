//! A world's WebSocket, which takes batches and ticks, and tells of every tick.

use std::sync::Arc;

use aoi_formats::{Id, IdKind, MoveMessage};
use axum::Extension;
use axum::extract::State;
use axum::extract::ws::{Message, close_code};
use axum::response::Response;
use serde::Deserialize;
use utoipa::IntoParams;

use super::feed::{Diffs, Feed};
use super::messages::{Incoming, Outgoing, RequestType};
use super::parameters::{parse_observers, parse_since};
use super::stream::KEEP_ALIVE;
use super::websocket::{Ending, SHUTDOWN, Socket, Upgrade, ending_for, require_upgrade, text};
use crate::error::{Error, Result};
use crate::host::{GatewayFeed, HostedWorld};
use crate::http::access::Role;
use crate::http::app::App;
use crate::http::body::BatchBody;
use crate::http::extract::{Named, Query, WorldPath};
use crate::world::{Batch, Command, Condition, Format};

/// A socket that may only listen has little to say, so it is given little memory to say it in.
const LISTENER_MESSAGE_BYTES: usize = 64 << 10;
const TOO_LARGE: &str =
    "a message is larger than --max-body-bytes, or than 64 KiB with a token for reading";

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct SocketQuery {
    /// Only these observers, with commas between them.
    observers: Option<String>,
    /// Resume after this tick, or `TICK@EPOCH`.
    since: Option<String>,
    /// Of snapshots, diffs and frames.
    #[param(inline)]
    format: Option<Format>,
    /// Sends whole frames in place of diffs, for a gateway. It starts with only `observers`.
    frames: Option<bool>,
}

struct Session {
    socket: Socket,
    app: Arc<App>,
    world: Arc<HostedWorld>,
    role: Role,
    feed: Feed,
}

/// Open a WebSocket for batches, ticks and diffs
///
/// A client sends the schema `SocketRequest`, and gets `SocketMessage`. The server's manual gives
/// the binary forms.
#[utoipa::path(get, path = "/v1/worlds/{world}/socket", tag = "streams", params(WorldPath, SocketQuery), responses((status = SWITCHING_PROTOCOLS, description = "A WebSocket")))]
pub async fn socket(
    State(app): State<Arc<App>>,
    Named(world): Named,
    Extension(role): Extension<Role>,
    Query(query): Query<SocketQuery>,
    upgrade: Upgrade,
) -> Result<Response> {
    let upgrade = require_upgrade(upgrade)?;
    let feed = open_feed(world.clone(), query).await?;
    let permit = app.admit_stream()?;
    let task = app.host.tasks.token();
    let limit = match role {
        Role::Writer => app.host.limits.max_body_bytes,
        Role::Reader | Role::Anonymous => LISTENER_MESSAGE_BYTES,
    };
    let upgrade = upgrade.max_message_size(limit).max_frame_size(limit).read_buffer_size(32 << 10);
    Ok(upgrade.on_upgrade(async move |inner| {
        let socket = Socket { inner, idle: app.host.limits.idle() };
        let mut session = Session { socket, app, world, role, feed };
        let outcome = session.run().await;
        session.socket.close(outcome, &session.world).await;
        drop((permit, task));
    }))
}

async fn open_feed(world: Arc<HostedWorld>, query: SocketQuery) -> Result<Feed> {
    let SocketQuery { observers, since, format, frames } = query;
    let format = format.unwrap_or_default();
    let cursor = since.as_deref().map(parse_since).transpose()?.map(|id| id.cursor);
    let observers = world.read(move |state| parse_observers(state, observers.as_deref())).await?;
    if frames == Some(true) {
        if cursor.is_some() {
            return Err(Error::invalid("frames start with snapshots, so they take no `since`"));
        }
        let frames = GatewayFeed::open(world, observers.unwrap_or_default(), format);
        return frames.await.map(Feed::Frames);
    }
    if world.ids == IdKind::String && format == Format::Binary {
        return Err(Error::conflict("the binary form needs a world with integer ids"));
    }
    let (status, observers) = (world.watch(), observers.map(Arc::from));
    Ok(Feed::Diffs(Diffs { world, status, format, observers, cursor }))
}

impl Session {
    async fn run(&mut self) -> Result<Ending> {
        let host = self.world.host.clone();
        self.feed.flush(&mut self.socket).await?;
        loop {
            let message = tokio::select! {
                () = host.shutdown.cancelled() => return Ok(SHUTDOWN),
                news = self.feed.wait() => {
                    self.feed.send(news, &mut self.socket).await?;
                    continue;
                }
                message = tokio::time::timeout(KEEP_ALIVE, self.socket.inner.recv()) => message,
            };
            match message {
                Err(_) => self.socket.send(Message::Ping(Default::default())).await?,
                Ok(None | Some(Ok(Message::Close(_)))) => return Ok((close_code::NORMAL, "")),
                Ok(Some(Err(error))) => return Ok(ending_for(error, TOO_LARGE)),
                Ok(Some(Ok(Message::Ping(_) | Message::Pong(_)))) => {}
                Ok(Some(Ok(message))) => {
                    let answer = match self.handle(message).await {
                        Ok(tick) => text(&Outgoing::Ack { tick }),
                        Err(error) => text(&Outgoing::Error(error.into())),
                    };
                    // The news of a tick comes before its acknowledgement.
                    let flushed = self.feed.flush(&mut self.socket).await;
                    self.socket.send(answer?).await?;
                    flushed?;
                }
            }
        }
    }

    /// Returns the tick to acknowledge.
    async fn handle(&mut self, message: Message) -> Result<u64> {
        let may_write = self.role.require(Role::Writer);
        if let Message::Binary(bytes) = &message {
            may_write?;
            let MoveMessage { ticks, tick, items } =
                MoveMessage::read(bytes).map_err(Error::malformed)?;
            let command = Command::Move { moves: bytes.slice_ref(items), tick: ticks };
            return self.write(command, tick).await;
        }
        let BatchBody(mut body) = BatchBody::from_message(message.into_data(), &self.app).await?;
        let Incoming { r#type, remove, upsert, update, emit, tick, add, drop } =
            body.json().await?;
        let batch = Batch { remove, upsert, update, emit, tick: None };
        match r#type {
            RequestType::Observe if batch.len() == 0 && tick.is_none() => {
                self.observe(drop, add).await
            }
            RequestType::Observe => Err(Error::invalid("`observe` takes only `add` and `drop`")),
            _ if add.len() + drop.len() > 0 => {
                Err(Error::invalid("`add` and `drop` belong in a message of the type `observe`"))
            }
            RequestType::Batch | RequestType::Tick => {
                may_write?;
                let ticks = matches!(r#type, RequestType::Tick);
                self.write(Command::Batch { batch, tick: ticks }, tick).await
            }
        }
    }

    async fn observe(&mut self, drop: Vec<Id>, add: Vec<Id>) -> Result<u64> {
        let ids = self.world.ids;
        drop.iter().chain(&add).try_for_each(|id| ids.check(id)).map_err(Error::invalid)?;
        self.feed.observe(drop, add, &mut self.socket).await?;
        Ok(self.world.status().tick)
    }

    /// `number` is the one that the command's tick is to have.
    async fn write(&mut self, command: Command, number: Option<u64>) -> Result<u64> {
        let condition = match (command.ticks(), number) {
            (true, _) => Condition::CallerTicks(number),
            (false, None) => Condition::None,
            (false, Some(_)) => {
                return Err(Error::invalid("`tick` belongs in a message of the type `tick`"));
            }
        };
        self.world.write(command.when(condition), |_, receipt| Ok(receipt.tick)).await
    }
}

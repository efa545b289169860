//! A world's WebSocket, which takes batches and ticks, and tells of every tick.

use std::sync::Arc;
use std::time::Duration;

use aoi_formats::{Id, IdKind, MoveMessage};
use axum::Extension;
use axum::extract::State;
use axum::response::Response;
use serde::Deserialize;
use utoipa::IntoParams;

use super::feed::{Diffs, Feed};
use super::messages::{Incoming, Outgoing, RequestType};
use super::parameters::{parse_observers, parse_since};
use super::websocket::{Conversation, Ending, Message, Socket, Upgrade};
use crate::error::{Error, Result};
use crate::host::{GatewayFeed, HostedWorld};
use crate::http::access::Role;
use crate::http::app::App;
use crate::http::body::BatchBody;
use crate::http::extract::{Named, Query, WorldPath};
use crate::world::{Batch, Command, Condition, Event, Format};

/// A socket that may only listen has little to say, so it is given little memory to say it in.
const LISTENER_MESSAGE_BYTES: usize = 64 << 10;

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

struct WorldConversation {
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
    let feed = open_feed(world.clone(), query).await?;
    let permit = app.admit_stream()?;
    let limit = match role {
        Role::Writer => app.host.limits.max_body_bytes,
        Role::Reader | Role::Anonymous => LISTENER_MESSAGE_BYTES,
    };
    upgrade.accept(world.clone(), limit, async move |socket| {
        socket.serve(WorldConversation { app, world, role, feed }).await;
        drop(permit);
    })
}

async fn open_feed(world: Arc<HostedWorld>, query: SocketQuery) -> Result<Feed> {
    let SocketQuery { observers, since, format, frames } = query;
    let format = format.unwrap_or_default();
    if format == Format::Compact {
        return Err(Error::invalid("the compact form is for a player's socket"));
    }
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

impl Conversation for WorldConversation {
    type News = Result<Option<Event>>;
    const TOO_LARGE: &str =
        "a message is larger than --max-body-bytes, or than 64 KiB with a token for reading";

    async fn begin(&mut self, socket: &mut Socket) -> Result<()> {
        self.feed.flush(socket).await
    }

    async fn wait(&mut self) -> Self::News {
        self.feed.wait().await
    }

    async fn tell(&mut self, news: Self::News, socket: &mut Socket) -> Result<Option<Ending>> {
        self.feed.send(news?, socket).await.map(|()| None)
    }

    async fn answer(&mut self, message: Message, socket: &mut Socket) -> Result<Duration> {
        if message.is_text() || message.is_binary() {
            let answer = match self.handle(message, socket).await {
                Ok(tick) => Outgoing::Ack { tick },
                Err(error) => Outgoing::Error(socket.refusal(error)),
            };
            // The news of a tick comes before its acknowledgement.
            let flushed = self.feed.flush(socket).await;
            socket.say(&answer).await?;
            flushed?;
        }
        Ok(Duration::ZERO)
    }
}

impl WorldConversation {
    /// Returns the tick to acknowledge.
    async fn handle(&mut self, message: Message, socket: &mut Socket) -> Result<u64> {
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
        let batch = Batch { remove, upsert, update, emit, tick };
        match r#type {
            RequestType::Observe if batch.len() == 0 && tick.is_none() => {
                self.observe(drop, add, socket).await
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

    async fn observe(&mut self, drop: Vec<Id>, add: Vec<Id>, socket: &mut Socket) -> Result<u64> {
        let ids = self.world.ids;
        drop.iter().chain(&add).try_for_each(|id| ids.check(id)).map_err(Error::invalid)?;
        self.feed.observe(drop, add, socket).await?;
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

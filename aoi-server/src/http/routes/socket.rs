//! A WebSocket that takes batches and ticks, and gives the diffs of every tick.
//!
//! It keeps no queue: it reads the world's history from where it left off, and starts over with a
//! snapshot if that is forgotten.

use std::sync::Arc;
use std::time::Duration;

use aoi_formats::{Id, IdKind, MoveMessage};
use axum::Extension;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::ws::{CloseFrame, Message, WebSocket, close_code};
use axum::extract::{State, WebSocketUpgrade};
use axum::response::Response;
use serde::Deserialize;
use utoipa::IntoParams;

use super::messages::{Format, Incoming, Outgoing, RequestType};
use super::parameters::{parse_observers, parse_since};
use super::sight::visible_sets;
use super::stream::KEEP_ALIVE;
use crate::error::{Error, Result};
use crate::host::{HostedWorld, Phase, Status};
use crate::http::access::Role;
use crate::http::app::App;
use crate::http::body::BatchBody;
use crate::http::extract::{Named, Query, WorldPath};
use crate::http::problem::status_of;
use crate::http::reply::encode_events;
use crate::world::{Batch, Command, Condition, Cursor, WorldState};

/// A socket that may only listen has nothing to say, so it is not given memory to say it in.
const LISTENER_MESSAGE_BYTES: usize = 64 << 10;
/// How long a client gets to answer the frame that closes its socket.
const CLOSING_TIME: Duration = Duration::from_secs(1);

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct SocketQuery {
    /// Only these observers, with commas between them.
    observers: Option<String>,
    /// Resume after this tick, or `TICK@EPOCH`.
    since: Option<String>,
    /// Of snapshots and diffs.
    #[param(inline)]
    format: Option<Format>,
}

struct Session {
    socket: WebSocket,
    app: Arc<App>,
    world: Arc<HostedWorld>,
    role: Role,
    format: Format,
    observers: Option<Arc<[Id]>>,
    /// The last tick sent.
    cursor: Option<Cursor>,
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
    Query(SocketQuery { observers, since, format }): Query<SocketQuery>,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Result<Response> {
    let upgrade = upgrade.map_err(|rejection| {
        Error::malformed(format!("this route is a WebSocket: {}", rejection.body_text()))
    })?;
    let format = format.unwrap_or_default();
    let cursor = since.as_deref().map(parse_since).transpose()?.map(|id| id.cursor);
    let choose = move |state: &WorldState| match state.names.kind() {
        IdKind::String if format == Format::Binary => {
            Err(Error::conflict("the binary form needs a world with integer ids"))
        }
        _ => parse_observers(state, observers.as_deref()),
    };
    let observers = world.read(choose).await?.map(Arc::from);
    let permit = app.admit_stream()?;
    let task = app.host.tasks.token();
    let limit = match role {
        Role::Writer => app.host.limits.max_body_bytes,
        Role::Reader | Role::Anonymous => LISTENER_MESSAGE_BYTES,
    };
    let upgrade = upgrade.max_message_size(limit).max_frame_size(limit).read_buffer_size(32 << 10);
    Ok(upgrade.on_upgrade(async move |socket| {
        let mut session = Session { socket, app, world, role, format, observers, cursor };
        let (code, reason) =
            session.run().await.unwrap_or((close_code::ERROR, "the connection failed"));
        session.close(CloseFrame { code, reason: reason.into() }).await;
        drop((permit, task));
    }))
}

fn reason_for(error: axum::Error) -> (u16, &'static str) {
    match error.into_inner().downcast_ref() {
        Some(tungstenite::Error::Capacity(_)) => (
            close_code::SIZE,
            "a message is larger than --max-body-bytes, or than 64 KiB with a token for reading",
        ),
        _ => (close_code::POLICY, "a message is malformed"),
    }
}

impl Session {
    /// Returns why it ends.
    async fn run(&mut self) -> Result<(u16, &'static str)> {
        let host = self.world.host.clone();
        let mut status = self.world.watch();
        loop {
            if let Err(error) = self.catch_up().await {
                return match status.borrow().phase {
                    Phase::Deleted => Ok((close_code::NORMAL, "the world was deleted")),
                    _ if error.is_moved() => {
                        Ok((close_code::RESTART, "the world has moved; connect again"))
                    }
                    _ => Err(error),
                };
            }
            let sent = self.cursor.map_or(0, |cursor| cursor.tick);
            let news = async {
                drop(
                    status
                        .wait_for(|now: &Status| now.tick > sent || now.phase != Phase::Serving)
                        .await,
                )
            };
            let message = tokio::select! {
                () = host.shutdown.cancelled() => return Ok((close_code::AWAY, "the server is shutting down")),
                () = news => continue,
                message = tokio::time::timeout(KEEP_ALIVE, self.socket.recv()) => message,
            };
            match message {
                Err(_) => self.send(Message::Ping(Default::default())).await?,
                Ok(None | Some(Ok(Message::Close(_)))) => return Ok((close_code::NORMAL, "")),
                Ok(Some(Err(error))) => return Ok(reason_for(error)),
                Ok(Some(Ok(Message::Ping(_) | Message::Pong(_)))) => {}
                Ok(Some(Ok(message))) => {
                    let answer = match self.handle(message).await {
                        Ok(tick) => Outgoing::Ack { tick },
                        Err(error) if error.is_moved() => {
                            Outgoing::Error { status: 503, detail: error.detail }
                        }
                        Err(Error { kind, detail }) => {
                            Outgoing::Error { status: status_of(kind).as_u16(), detail }
                        }
                    };
                    // The diffs of a tick come before its acknowledgement.
                    let _ = self.catch_up().await;
                    self.send(answer.encode(self.format)?).await?;
                }
            }
        }
    }

    /// Returns the tick to acknowledge.
    async fn handle(&mut self, message: Message) -> Result<u64> {
        self.role.require(Role::Writer)?;
        if let Message::Binary(bytes) = &message {
            let MoveMessage { ticks, tick, items } =
                MoveMessage::read(bytes).map_err(Error::malformed)?;
            let command = Command::Move { moves: bytes.slice_ref(items), tick: ticks };
            return self.write(command, tick).await;
        }
        let BatchBody(mut body) = BatchBody::from_message(message.into_data(), &self.app).await?;
        let Incoming { r#type, remove, upsert, tick } = body.json().await?;
        let batch = Batch { remove, upsert, tick: None };
        self.write(Command::Batch { batch, tick: matches!(r#type, RequestType::Tick) }, tick).await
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

    /// Sends the ticks that the reader lacks, or else a snapshot.
    async fn catch_up(&mut self) -> Result<()> {
        let (cursor, format) = (self.cursor, self.format);
        let Some(frames) = self
            .world
            .read(move |state| Ok(cursor.and_then(|cursor| state.frames_after(cursor))))
            .await?
        else {
            self.world.host.metrics.lagging_readers.inc_by(cursor.is_some().into());
            return self.start_over().await;
        };
        for frame in frames {
            let (tick, observers) = (frame.tick, self.observers.clone());
            let message = encode_events(frame.size(), move || {
                Outgoing::Diffs(frame.reply(observers.as_deref())).encode(format)
            });
            self.send(message.await?).await?;
            self.cursor = Some(Cursor { tick, epoch: None });
        }
        Ok(())
    }

    async fn start_over(&mut self) -> Result<()> {
        let (chosen, format, limit) =
            (self.observers.clone(), self.format, self.world.host.limits.max_tick_events);
        let take = move |state: &WorldState| {
            let mut observers: Vec<_> = match chosen {
                Some(ids) => {
                    ids.iter().filter_map(|id| Some((id.clone(), state.known(id).ok()?))).collect()
                }
                None => state.observers().map(|number| (state.names.id(number), number)).collect(),
            };
            observers.sort_unstable();
            let (tick, visible) = (state.core.last_tick(), visible_sets(state, observers, limit));
            let fits = visible.iter().map(|set| set.ids.len()).sum::<usize>() <= limit;
            Ok((
                tick,
                if fits {
                    Outgoing::Snapshot { tick, epoch: state.epoch(), visible }
                } else {
                    Outgoing::Resync { tick }
                },
            ))
        };
        let (tick, snapshot) = self.world.scan(take).await?;
        self.cursor = Some(Cursor { tick, epoch: None });
        self.send(encode_events(usize::MAX, move || snapshot.encode(format)).await?).await
    }

    /// Each side sends a close frame. If the client's came first, reading on sends the answer.
    async fn close(&mut self, frame: CloseFrame) {
        let _ = self.send(Message::Close(Some(frame))).await;
        let read_on = async { while let Some(Ok(_)) = self.socket.recv().await {} };
        let _ = tokio::time::timeout(CLOSING_TIME, read_on).await;
    }

    /// A reader that takes nothing for the idle time is given up on.
    async fn send(&mut self, message: Message) -> Result<()> {
        let sent =
            tokio::time::timeout(self.world.host.limits.idle(), self.socket.send(message)).await;
        sent.map_err(Error::malformed)?.map_err(Error::malformed)
    }
}

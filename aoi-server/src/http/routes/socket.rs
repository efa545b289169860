//! A WebSocket that takes batches and ticks, and gives the diffs of every tick.
//!
//! It keeps no queue: it reads the world's history from where it left off, and starts over with a
//! snapshot if that is forgotten.

use std::sync::Arc;

use aoi_formats::{EntitySpec, Id, IdKind, MoveMessage};
use axum::Extension;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::ws::{CloseFrame, Message, WebSocket, close_code};
use axum::extract::{State, WebSocketUpgrade};
use axum::response::Response;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::binary;
use super::sight::{VisibleSet, visible_sets};
use super::stream::KEEP_ALIVE;
use super::ticks::{parse_cursor, parse_observers};
use crate::error::{Error, Result};
use crate::host::{Fate, HostedWorld, Status};
use crate::http::access::Role;
use crate::http::app::App;
use crate::http::body::parse_json;
use crate::http::extract::{Named, Query, WorldPath};
use crate::http::problem::status_of;
use crate::http::reply::encode_events;
use crate::world::{Batch, Command, Condition, Cursor, TickReply, WorldState};

#[derive(Clone, Copy, Default, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum Format {
    #[default]
    Json,
    Binary,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct Opening {
    /// Only these observers, with commas between them.
    observers: Option<String>,
    /// Resume after this tick, or `TICK@EPOCH`.
    since: Option<String>,
    /// Of snapshots and diffs.
    #[param(inline)]
    format: Option<Format>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Verb {
    Batch,
    Tick,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
struct Incoming {
    r#type: Verb,
    #[serde(default)]
    remove: Vec<Id>,
    #[serde(default)]
    upsert: Vec<EntitySpec>,
    tick: Option<u64>,
}

aoi_formats::objects!(Incoming);

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Outgoing<'a> {
    Snapshot {
        tick: u64,
        epoch: u32,
        visible: Vec<VisibleSet>,
    },
    Diffs(TickReply<'a>),
    /// In place of a snapshot that would pass the limit.
    Resync {
        tick: u64,
    },
    Ack {
        tick: u64,
    },
    Error {
        status: u16,
        detail: String,
    },
}

impl Outgoing<'_> {
    fn encode(&self, format: Format) -> Result<Message> {
        Ok(match (format, self) {
            (Format::Binary, Self::Snapshot { tick, epoch, visible }) => {
                Message::binary(binary::snapshot(*tick, *epoch, visible))
            }
            (Format::Binary, Self::Diffs(reply)) => Message::binary(binary::diffs(
                reply.tick,
                reply.diffs.as_deref().unwrap_or_default(),
            )),
            _ => Message::text(serde_json::to_string(self).map_err(Error::internal)?),
        })
    }
}

struct Session {
    socket: WebSocket,
    world: Arc<HostedWorld>,
    role: Role,
    format: Format,
    observers: Option<Arc<[Id]>>,
    /// The last tick sent.
    cursor: Option<Cursor>,
}

/// Open a WebSocket for batches, ticks and diffs
///
/// The server's manual gives the messages.
#[utoipa::path(get, path = "/v1/worlds/{world}/socket", tag = "streams", params(WorldPath, Opening), responses((status = SWITCHING_PROTOCOLS, description = "A WebSocket")))]
pub async fn socket(
    State(app): State<Arc<App>>,
    Named(world): Named,
    Extension(role): Extension<Role>,
    Query(Opening { observers, since, format }): Query<Opening>,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Result<Response> {
    let upgrade = upgrade.map_err(|rejection| {
        Error::malformed(format!("this route is a WebSocket: {}", rejection.body_text()))
    })?;
    let (format, cursor) =
        (format.unwrap_or_default(), since.as_deref().map(parse_cursor).transpose()?);
    let choose = move |state: &WorldState| match state.names.kind() {
        IdKind::String if format == Format::Binary => {
            Err(Error::conflict("the binary form needs a world with integer ids"))
        }
        _ => parse_observers(state, observers.as_deref()),
    };
    let observers = world.read(choose).await?.map(Arc::from);
    let permit = app.admit_stream()?;
    let task = app.host.tasks.token();
    let limit = app.host.limits.max_body_bytes;
    let upgrade = upgrade.max_message_size(limit).max_frame_size(limit).read_buffer_size(32 << 10);
    Ok(upgrade.on_upgrade(async move |socket| {
        let mut session = Session { socket, world, role, format, observers, cursor };
        let (code, reason) =
            session.run().await.unwrap_or((close_code::ERROR, "the connection failed"));
        let _ =
            session.send(Message::Close(Some(CloseFrame { code, reason: reason.into() }))).await;
        drop((permit, task));
    }))
}

impl Session {
    /// Returns why it ends.
    async fn run(&mut self) -> Result<(u16, &'static str)> {
        let host = self.world.host.clone();
        let mut status = self.world.watch();
        loop {
            if let Err(error) = self.catch_up().await {
                return match status.borrow().fate {
                    Fate::Deleted => Ok((close_code::NORMAL, "the world was deleted")),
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
                        .wait_for(|now: &Status| now.tick > sent || now.fate != Fate::Alive)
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
                Ok(Some(Err(_))) => {
                    return Ok((
                        close_code::POLICY,
                        "a message is malformed, or larger than --max-body-bytes",
                    ));
                }
                Ok(Some(Ok(Message::Ping(_) | Message::Pong(_)))) => {}
                Ok(Some(Ok(message))) => {
                    let answer = match self.obey(message).await {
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
    async fn obey(&mut self, message: Message) -> Result<u64> {
        self.role.require(Role::Writer)?;
        let (command, number) = if let Message::Binary(bytes) = &message {
            let MoveMessage { ticks, tick, items } =
                MoveMessage::read(bytes).map_err(Error::malformed)?;
            (Command::Move { moves: bytes.slice_ref(items), tick: ticks }, tick)
        } else {
            let Incoming { r#type, remove, upsert, tick } = parse_json(message.into_data()).await?;
            (
                Command::Batch {
                    batch: Batch { remove, upsert, tick: None },
                    tick: matches!(r#type, Verb::Tick),
                },
                tick,
            )
        };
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

    /// A reader that takes nothing for the idle time is given up on.
    async fn send(&mut self, message: Message) -> Result<()> {
        let sent =
            tokio::time::timeout(self.world.host.limits.idle(), self.socket.send(message)).await;
        sent.map_err(Error::malformed)?.map_err(Error::malformed)
    }
}

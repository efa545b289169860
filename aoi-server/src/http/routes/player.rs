//! A player's WebSocket: its observer's events one way, and its own moves and events the other.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use axum::extract::State;
use axum::extract::ws::{Message, close_code};
use axum::response::Response;
use serde::Deserialize;
use tokio::time::{Instant, sleep_until};
use utoipa::IntoParams;

use super::admission::{Listener, Request, id_of};
use super::parameters::parse_since;
use super::player_messages::{Input, PlayerMessage};
use super::stream::KEEP_ALIVE;
use super::websocket::{
    Ending, SHUTDOWN, Socket, Upgrade, ending_for, message_of, require_upgrade, text,
};
use crate::error::{Error, ErrorKind, Result};
use crate::host::Player;
use crate::http::access::Role;
use crate::http::app::App;
use crate::http::extract::{EntityPath, Path, Query};
use crate::http::rate::RateLimit;
use crate::registry::LocalCopy;
use crate::world::{ClientState, Event, EventBody, Format};

/// Room for the largest `data`, with some white space.
const MAX_MESSAGE_BYTES: usize = 20 << 10;
/// A message counts against the rate once for each of these that it begins.
const BYTES_PER_MESSAGE: usize = 256;
/// How long a socket that has passed its rate is left unread.
const PAUSE: Duration = Duration::from_millis(100);
/// Each player has one, and it is cleared for each read.
const READ_BUFFER_BYTES: usize = 512;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct PlayerQuery {
    /// In place of a token.
    ticket: Option<String>,
    /// Resume after this event id or tick.
    since: Option<String>,
    /// Of snapshots and diffs.
    #[param(inline)]
    format: Option<Format>,
    /// Asks for what resuming needs: an `id` in each JSON event, and `alive` messages.
    resume: Option<bool>,
}

struct Session {
    socket: Socket,
    listener: Listener,
    player: Player,
    rate: RateLimit,
    sends_ids: bool,
}

/// Open a player's WebSocket
///
/// It follows one observer, and acts for that entity alone. A client sends the schema
/// `PlayerRequest`, and gets `PlayerMessage`. The manual gives the binary forms.
#[utoipa::path(get, path = "/v1/worlds/{world}/entities/{id}/socket", tag = "streams", params(EntityPath, PlayerQuery), responses((status = SWITCHING_PROTOCOLS, description = "A WebSocket")))]
pub async fn player_socket(
    State(app): State<Arc<App>>,
    Extension(role): Extension<Role>,
    copy: Option<Extension<LocalCopy>>,
    Path(path): Path<EntityPath>,
    Query(PlayerQuery { ticket, since, format, resume }): Query<PlayerQuery>,
    upgrade: Upgrade,
) -> Result<Response> {
    let id = since.as_deref().map(parse_since).transpose()?;
    let missing = Error::no_such_entity(&path.id);
    let request = Request { path, copy, role, ticket, id, format: format.unwrap_or_default() };
    let listener = Listener::admit(&app, request).await?.ok_or(missing)?;
    let upgrade = require_upgrade(upgrade)?
        .max_message_size(MAX_MESSAGE_BYTES)
        .max_frame_size(MAX_MESSAGE_BYTES)
        .read_buffer_size(READ_BUFFER_BYTES);

    let (task, limits) = (app.host.tasks.token(), &app.host.limits);
    let (idle, rate) = (limits.idle(), RateLimit::new(limits.max_player_rate));
    let player = Player::new(listener.world.clone(), listener.observer.clone(), listener.grant);
    Ok(upgrade.on_upgrade(async move |inner| {
        let socket = Socket { inner, idle };
        let mut session =
            Session { socket, listener, player, rate, sends_ids: resume == Some(true) };
        let outcome = session.run().await;
        drop(session.player);
        session.socket.close(outcome, &session.listener.world).await;
        drop(task);
    }))
}

impl Session {
    async fn run(&mut self) -> Result<Ending> {
        // A token of its own, since every poll locks it.
        let mut shutdown = pin!(self.listener.world.host.shutdown.child_token().cancelled_owned());
        let ping_period = KEEP_ALIVE.min(self.socket.idle / 2);
        let mut heard = Instant::now();
        let mut ping = pin!(sleep_until(heard + ping_period));
        let mut pause = pin!(sleep_until(heard));
        let mut is_paused = false;
        self.say_alive().await?;
        loop {
            tokio::select! {
                                        () = &mut shutdown => return Ok(SHUTDOWN),
                            () = &mut pause, if is_paused => is_paused = false,
                            message = self.socket.inner.recv(), if !is_paused => {
                                heard = Instant::now();
                                let message = match message {
                                    None | Some(Ok(Message::Close(_))) => return Ok((close_code::NORMAL, "")),
                                    Some(Err(error)) => return Ok(ending_for(error, "a message is larger than 20 KiB")),
                                    Some(Ok(message)) => message,
                                };
                                if let Err(error) = self.handle(&message, heard).await {
                                    is_paused = error.kind == ErrorKind::TooMany;
                                    pause.as_mut().reset(heard + PAUSE);
                                    let refusal = text(&PlayerMessage::Error(error.into()))?;
            self.socket.send(refusal).await?;
                                }
                            }
                            () = &mut ping => {
                                // A dead client would otherwise keep its entity alive.
                                if heard.elapsed() > self.socket.idle {
                                    return Ok((close_code::POLICY, "no answer to pings for --idle-seconds"));
                                }
                                ping.as_mut().reset(Instant::now() + ping_period);
                                self.socket.send(Message::Ping(Default::default())).await?;
                                self.say_alive().await?;
                            }
                            event = self.listener.subscription.next() => match event {
                                Some(event) if event.client == ClientState::Closed => {
                                    self.forward(event).await?;
                                    return Ok((close_code::NORMAL, "the entity no longer exists"));
                                }
                                Some(event) => self.forward(event).await?,
                                None => Box::pin(self.listener.restart()).await?,
                            },
                        }
        }
    }

    async fn handle(&mut self, message: &Message, now: Instant) -> Result<()> {
        let bytes = match message {
            Message::Text(text) => text.len(),
            Message::Binary(bytes) => bytes.len(),
            Message::Ping(_) | Message::Pong(_) | Message::Close(_) => 0,
        };
        if !self.rate.admit(bytes.div_ceil(BYTES_PER_MESSAGE).max(1), now) {
            let limit = self.listener.world.host.limits.max_player_rate;
            let detail = format!("the limit is {limit} messages a second (--max-player-rate)");
            return Err(Error::new(ErrorKind::TooMany, detail));
        }
        if matches!(message, Message::Ping(_) | Message::Pong(_)) {
            return Ok(());
        }
        match Input::read(message)? {
            Input::Move(to) => self.player.move_to(to).await,
            Input::Emit(data) => self.player.emit(data),
        }
    }

    async fn forward(&mut self, event: Event) -> Result<()> {
        self.player.told = event.observer;
        let has_id = self.sends_ids && matches!(event.body, EventBody::Json(_));
        let id = has_id.then(|| format!("\"id\":\"{}\",", id_of(&event)));
        self.socket.send(message_of(event, &id.unwrap_or_default())).await
    }

    /// A page is not told of pings, so it needs a message to know that the connection lives.
    async fn say_alive(&mut self) -> Result<()> {
        if !self.sends_ids {
            return Ok(());
        }
        let extension = self.listener.extension().map(|it| it.to_string());
        let alive = text(&PlayerMessage::Alive { extension })?;
        self.socket.send(alive).await
    }
}

//! A player's WebSocket: its observer's events one way, and its own messages the other.

use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use axum::extract::State;
use axum::response::Response;
use serde::Deserialize;
use utoipa::IntoParams;

use super::admission::{self, Listener, News, VOID, id_of};
use super::parameters::parse_since;
use super::player_messages::{PlayerMessage, Request};
use super::websocket::{CloseCode, Conversation, Ending, Message, Socket, Upgrade};
use crate::error::{Error, ErrorKind, Result};
use crate::host::Player;
use crate::http::access::Role;
use crate::http::app::App;
use crate::http::extract::{EntityPath, Path, Query};
use crate::outbox::PIECE_BYTES;
use crate::registry::LocalCopy;
use crate::world::{ClientState, Format, Refused};

/// Room for the largest `data`, with some white space.
const MAX_MESSAGE_BYTES: usize = 20 << 10;
/// A message counts against the rate once for each of these that it begins.
const BYTES_PER_MESSAGE: usize = 256;
/// How long a socket that has passed its rate is left unread.
const PAUSE: Duration = Duration::from_millis(100);
/// A client that is closed with this must not come back by itself, or two of them would take turns.
const REPLACED: Ending = (CloseCode::Library(4000), "another socket now acts for this entity");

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

struct PlayerConversation {
    app: Arc<App>,
    listener: Listener,
    player: Player,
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
    let gone = match ticket {
        Some(_) => Error::unauthenticated(VOID),
        None => Error::no_such_entity(&path.id),
    };
    // A plain request learns why a socket would be refused, and must replace no socket.
    let (format, is_socket) = (format.unwrap_or_default(), upgrade.is_wanted());
    let request = admission::Request { path, copy, role, ticket, id, format, is_socket };
    let listener = Listener::admit(&app, request).await?.ok_or(gone)?;
    upgrade.accept(listener.world.clone(), MAX_MESSAGE_BYTES, async move |socket| {
        let Listener { world, sender, grant, .. } = &listener;
        let (player, sends_ids) =
            (Player::new(world.clone(), sender.id.clone(), *grant), resume == Some(true));
        socket.serve(PlayerConversation { app, listener, player, sends_ids }).await;
    })
}

impl Conversation for PlayerConversation {
    type News = Result<News>;
    const TOO_LARGE: &str = "a message is larger than 20 KiB";

    async fn begin(&mut self, socket: &mut Socket) -> Result<()> {
        self.say_alive(None, socket).await?;
        match self.listener.world.check_ticking() {
            Ok(()) => Ok(()),
            Err(cause) => refuse(cause.into(), socket).await,
        }
    }

    async fn wait(&mut self) -> Result<News> {
        self.listener.next().await
    }

    async fn tell(&mut self, news: Result<News>, socket: &mut Socket) -> Result<Option<Ending>> {
        let event = match news? {
            News::Replaced => return Ok(Some(REPLACED)),
            News::Refusal(refused) => return refuse(refused, socket).await.map(|()| None),
            News::Event(event) => event,
        };
        if event.body.len() > PIECE_BYTES {
            self.say_alive(Some(event.body.len()), socket).await?;
        }
        self.player.told = event.observer;
        let is_last = event.client == ClientState::Closed;
        let has_id = self.sends_ids && event.format == Format::Json;
        let id = has_id.then(|| format!("\"id\":\"{}\",", id_of(&event)));
        socket.send_event(event, &id.unwrap_or_default()).await?;
        Ok(is_last.then_some((
            CloseCode::Normal,
            "the entity no longer exists, or its sessions were closed",
        )))
    }

    async fn answer(&mut self, message: Message, socket: &mut Socket) -> Result<Duration> {
        let Err(refused) = self.take(&message).await else { return Ok(Duration::ZERO) };
        let pause = if refused.cause.kind == ErrorKind::TooMany { PAUSE } else { Duration::ZERO };
        refuse(refused, socket).await.map(|()| pause)
    }

    async fn break_silence(&mut self, socket: &mut Socket) -> Result<()> {
        self.say_alive(None, socket).await
    }
}

async fn refuse(refused: Refused, socket: &mut Socket) -> Result<()> {
    socket.say(&PlayerMessage::Error(socket.refusal(refused))).await
}

impl PlayerConversation {
    async fn take(&mut self, message: &Message) -> Result<(), Refused> {
        let admitted = self.admit(message);
        if message.is_ping() || message.is_pong() {
            return Ok(admitted?);
        }
        // Even one that is past the rate is read, so that its sender learns which was refused.
        let request =
            Request::read(message).map_err(|fault| admitted.clone().err().unwrap_or(fault))?;
        let (seq, place) = (request.seq(), self.player.place());
        match (request, admitted) {
            (Request::Move(to), Ok(())) => self.player.move_to(to).await,
            (Request::Move(to), Err(cause)) => Err(to.refused(cause, place)),
            (Request::Say(words), admitted) => {
                let said = admitted.and_then(|()| self.player.say(words));
                said.map_err(|cause| Refused { cause, seq, at: None })
            }
        }
    }

    fn admit(&self, message: &Message) -> Result<()> {
        let weight = message.len().div_ceil(BYTES_PER_MESSAGE);
        if !self.app.message_rate.admit(&self.listener.sender, weight) {
            let limit = self.app.host.limits.max_player_rate;
            let detail = format!("the limit is {limit} messages a second (--max-player-rate)");
            return Err(Error::new(ErrorKind::TooMany, detail));
        }
        match self.listener.session.is_over() {
            true => Err(Error::conflict("this socket no longer acts for its entity")),
            false => Ok(()),
        }
    }

    /// A page is not told of pings, nor of a message until all of it is there. So it needs a message to know
    /// that the connection lives.
    async fn say_alive(&mut self, next_bytes: Option<usize>, socket: &mut Socket) -> Result<()> {
        if !self.sends_ids {
            return Ok(());
        }
        let extension = self.listener.extension().map(|it| it.to_string());
        socket.say(&PlayerMessage::Alive { extension, next_bytes }).await
    }
}

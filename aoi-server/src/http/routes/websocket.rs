//! What a world's socket and a player's have in common: the handshake, the loop and the close.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::response::Response;
use futures_util::{SinkExt, StreamExt};
use hyper::upgrade::{OnUpgrade, Upgraded};
use hyper_util::rt::TokioIo;
use serde::Serialize;
use serde_with::skip_serializing_none;
use tokio::time::{Instant, sleep_until, timeout};
use tokio_tungstenite::WebSocketStream;
pub use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::server::create_response_with_body;
use tokio_tungstenite::tungstenite::protocol::frame::Frame;
pub use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use tokio_tungstenite::tungstenite::protocol::frame::coding::{Data, OpCode};
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{self};
use utoipa::ToSchema;

use crate::error::{Error, ErrorKind, Result};
use crate::host::{HostedWorld, Phase};
use crate::http::problem::status_of;
use crate::limits::KEEP_ALIVE;
use crate::outbox::{Delivery, Parcel};
use crate::world::{Event, Format, Refused};

/// How long a client gets to answer the frame that closes its socket.
const CLOSING_TIME: Duration = Duration::from_secs(1);
/// Shorter than the time after which proxies drop a silent connection.
const PING_PERIOD: Duration = Duration::from_secs(15);

/// A close code, and its reason.
pub type Ending = (CloseCode, &'static str);

/// Answers a message that was refused, and changed nothing.
#[skip_serializing_none]
#[derive(Serialize, ToSchema)]
pub struct Refusal {
    status: u16,
    detail: String,
    /// That of the player's message, if it had one.
    seq: Option<u64>,
    /// For a player's move: where the entity really is.
    x: Option<f32>,
    y: Option<f32>,
    z: Option<f32>,
}

/// A request's wish to become a WebSocket. The route decides when to refuse one that has none.
pub struct Upgrade(Result<(Response, OnUpgrade)>);

impl<S: Send + Sync> FromRequestParts<S> for Upgrade {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let refusal = |cause| Error::malformed(format!("this route is a WebSocket: {cause}"));
        let request = axum::http::Request::from_parts(parts.clone(), ());
        let response = create_response_with_body(&request, Body::empty);
        Ok(Self(response.map_err(|error| refusal(error.to_string())).and_then(|response| {
            let upgrade = parts.extensions.remove::<OnUpgrade>();
            Ok((response, upgrade.ok_or_else(|| refusal("it cannot be upgraded".into()))?))
        })))
    }
}

impl Upgrade {
    pub fn is_wanted(&self) -> bool {
        self.0.is_ok()
    }

    /// Answers the handshake, and has `serve` take over. A longer message than `limit` ends the socket.
    pub fn accept<F: Future<Output = ()> + Send>(
        self,
        world: Arc<HostedWorld>,
        limit: usize,
        serve: impl FnOnce(Socket) -> F + Send + 'static,
    ) -> Result<Response> {
        let (response, upgrade) = self.0?;
        // The buffer for reading is cleared for each read, and every socket has one.
        let config = WebSocketConfig::default()
            .max_message_size(Some(limit))
            .max_frame_size(Some(limit))
            .read_buffer_size((limit / 64).clamp(512, 32 << 10));
        world.host.tasks.clone().spawn(async move {
            let Ok(io) = upgrade.await.map(TokioIo::new) else { return };
            let inner = WebSocketStream::from_raw_socket(io, Role::Server, Some(config)).await;
            serve(Socket { inner, world, sent_at: Instant::now() }).await;
        });
        Ok(response)
    }
}

/// What one kind of socket says, and how it answers.
pub trait Conversation {
    type News;
    /// Why the socket closes after a message that is too large.
    const TOO_LARGE: &str;

    async fn begin(&mut self, socket: &mut Socket) -> Result<()>;
    /// Waits for something to [`tell`](Self::tell). It may be cancelled.
    async fn wait(&mut self) -> Self::News;
    async fn tell(&mut self, news: Self::News, socket: &mut Socket) -> Result<Option<Ending>>;
    /// Returns for how long the socket is then left unread.
    async fn answer(&mut self, message: Message, socket: &mut Socket) -> Result<Duration>;
    /// Is called when nothing has been sent for [`KEEP_ALIVE`].
    async fn break_silence(&mut self, _: &mut Socket) -> Result<()> {
        Ok(())
    }
}

pub struct Socket {
    inner: WebSocketStream<TokioIo<Upgraded>>,
    world: Arc<HostedWorld>,
    sent_at: Instant,
}

impl Socket {
    pub async fn serve(mut self, mut conversation: impl Conversation) {
        let outcome = self.converse(&mut conversation).await;
        drop(conversation);
        self.close(outcome).await;
    }

    async fn converse<C: Conversation>(&mut self, conversation: &mut C) -> Result<Ending> {
        // A token of its own, since every poll locks it.
        let mut shutdown = pin!(self.world.host.shutdown.child_token().cancelled_owned());
        let (idle, start) = (self.world.host.limits.idle(), Instant::now());
        let ping_period = PING_PERIOD.min(idle / 2);
        let (mut pause, mut is_paused) = (pin!(sleep_until(start)), false);
        let mut check = pin!(sleep_until(start + KEEP_ALIVE.min(ping_period)));
        let (mut pinged_at, mut unanswered_since) = (start, None::<Instant>);
        conversation.begin(self).await?;
        loop {
            tokio::select! {
                // Reading comes before the check, since an answer may have come during a long send.
                biased;
                () = &mut shutdown => return Ok((CloseCode::Away, "the server is shutting down")),
                () = &mut pause, if is_paused => is_paused = false,
                message = self.inner.next(), if !is_paused => {
                    unanswered_since = None;
                    let rest = match message {
                        None | Some(Ok(Message::Close(_))) => return Ok((CloseCode::Normal, "")),
                        Some(Ok(message)) => conversation.answer(message, self).await?,
                        Some(Err(tungstenite::Error::Capacity(_))) => {
                            return Ok((CloseCode::Size, C::TOO_LARGE));
                        }
                        Some(Err(_)) => return Ok((CloseCode::Policy, "a message is malformed")),
                    };
                    if !rest.is_zero() {
                        pause.as_mut().reset(Instant::now() + rest);
                        is_paused = true;
                    }
                }
                () = &mut check => {
                    if unanswered_since.is_some_and(|since| since.elapsed() >= idle) {
                        return Ok((CloseCode::Policy, "no answer to pings for --idle-seconds"));
                    }
                    if self.sent_at.elapsed() >= KEEP_ALIVE / 2 {
                        conversation.break_silence(self).await?;
                    }
                    if pinged_at.elapsed() >= ping_period {
                        pinged_at = Instant::now();
                        unanswered_since.get_or_insert(pinged_at);
                        self.write(Message::Ping(Default::default())).await?;
                    }
                    check.as_mut().reset(Instant::now() + KEEP_ALIVE.min(ping_period));
                }
                news = conversation.wait() => {
                    if let Some(ending) = conversation.tell(news, self).await? {
                        return Ok(ending);
                    }
                }
            }
        }
    }

    /// Counts a refusal that is about to be sent.
    pub fn refusal(&self, refused: impl Into<Refused>) -> Refusal {
        let Refused { cause, seq, at } = refused.into();
        let status = if cause.is_moved() { 503 } else { status_of(cause.kind).as_u16() };
        self.world.host.metrics.record_refusal(status);
        let (x, y, z) =
            (at.map(|it| it.x), at.map(|it| it.y), at.map(|it| it.z).filter(|&z| z != 0.0));
        Refusal { status, detail: cause.detail, seq, x, y, z }
    }

    /// For a short message.
    pub async fn say(&mut self, message: &impl Serialize) -> Result<()> {
        let text = serde_json::to_string(message).map_err(Error::internal)?;
        self.sent_at = Instant::now();
        self.world.host.metrics.sent_bytes.inc_by(text.len() as u64);
        self.write(Message::text(text)).await
    }

    /// In JSON, the event gets its `type`, and then `more` fields, each with a comma after it.
    pub async fn send_event(&mut self, event: Event, more: &str) -> Result<()> {
        let head = match event.format {
            Format::Json => ["{\"type\":\"", event.name, "\",", more].concat(),
            Format::Binary | Format::Compact => String::new(),
        };
        self.send(event.format, head.as_bytes(), event.body).await
    }

    /// A large message goes in fragments. The socket's buffer would otherwise grow to its size, for good.
    pub async fn send(&mut self, format: Format, head: &[u8], parcel: Parcel) -> Result<()> {
        self.world.host.metrics.sent_bytes.inc_by((head.len() + parcel.len()) as u64);
        let mut pieces = Delivery::new(head, parcel, &[]);
        let mut kind = if format == Format::Json { Data::Text } else { Data::Binary };
        while let Some(piece) = pieces.next() {
            let kind = OpCode::Data(std::mem::replace(&mut kind, Data::Continue));
            self.write(Message::Frame(Frame::message(piece?, kind, pieces.is_done()))).await?;
        }
        self.sent_at = Instant::now();
        Ok(())
    }

    /// A reader that takes nothing for `--idle-seconds` is given up on.
    async fn write(&mut self, message: Message) -> Result<()> {
        let sent = timeout(self.world.host.limits.idle(), self.inner.send(message)).await;
        sent.map_err(|_| Error::stalled())?.map_err(Error::malformed)
    }

    /// Each side sends a close frame. If the client's came first, reading on sends the answer.
    async fn close(mut self, outcome: Result<Ending>) {
        let (code, reason) = match outcome {
            Ok(ending) => ending,
            Err(_) if self.world.status().phase == Phase::Deleted => {
                (CloseCode::Normal, "the world was deleted")
            }
            Err(error) if error.is_moved() => {
                (CloseCode::Restart, "the world has moved; connect again")
            }
            Err(error) if error.kind == ErrorKind::TimedOut => {
                (CloseCode::Again, "the client stopped reading; connect again")
            }
            Err(_) => (CloseCode::Error, "the connection failed"),
        };
        let _ = self.write(Message::Close(Some(CloseFrame { code, reason: reason.into() }))).await;
        let read_on = async { while let Some(Ok(_)) = self.inner.next().await {} };
        let _ = timeout(CLOSING_TIME, read_on).await;
    }
}

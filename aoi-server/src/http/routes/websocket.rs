//! What a world's socket and a player's have in common.

use std::time::Duration;

use axum::extract::WebSocketUpgrade;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::ws::{CloseFrame, Message, WebSocket, close_code};
use serde::Serialize;
use utoipa::ToSchema;

use crate::error::{Error, Result};
use crate::host::{HostedWorld, Phase};
use crate::http::problem::status_of;
use crate::world::{Event, EventBody};

/// How long a client gets to answer the frame that closes its socket.
const CLOSING_TIME: Duration = Duration::from_secs(1);

pub type Upgrade = Result<WebSocketUpgrade, WebSocketUpgradeRejection>;

/// A close code, and its reason.
pub type Ending = (u16, &'static str);

pub const SHUTDOWN: Ending = (close_code::AWAY, "the server is shutting down");

/// Answers a message that was refused, and changed nothing.
#[derive(Serialize, ToSchema)]
pub struct Refusal {
    status: u16,
    detail: String,
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let status = if error.is_moved() { 503 } else { status_of(error.kind).as_u16() };
        Self { status, detail: error.detail }
    }
}

pub fn require_upgrade(upgrade: Upgrade) -> Result<WebSocketUpgrade> {
    upgrade.map_err(|rejection| {
        Error::malformed(format!("this route is a WebSocket: {}", rejection.body_text()))
    })
}

pub fn text(message: &impl Serialize) -> Result<Message> {
    serde_json::to_string(message).map(Message::text).map_err(Error::internal)
}

/// In JSON, the event gets its `type`, and then `more` fields, each with a comma after it.
pub fn message_of(event: Event, more: &str) -> Message {
    match event.body {
        EventBody::Json(json) => {
            Message::text(["{\"type\":\"", event.name, "\",", more, &json[1..]].concat())
        }
        EventBody::Binary(bytes) => Message::binary(bytes),
    }
}

/// For a message that could not be read.
pub fn ending_for(error: axum::Error, too_large: &'static str) -> Ending {
    match error.into_inner().downcast_ref() {
        Some(tungstenite::Error::Capacity(_)) => (close_code::SIZE, too_large),
        _ => (close_code::POLICY, "a message is malformed"),
    }
}

pub struct Socket {
    pub inner: WebSocket,
    /// A reader that takes nothing for this long is given up on.
    pub idle: Duration,
}

impl Socket {
    pub async fn send(&mut self, message: Message) -> Result<()> {
        let sent = tokio::time::timeout(self.idle, self.inner.send(message)).await;
        sent.map_err(Error::malformed)?.map_err(Error::malformed)
    }

    /// Each side sends a close frame. If the client's came first, reading on sends the answer.
    pub async fn close(mut self, outcome: Result<Ending>, world: &HostedWorld) {
        let (code, reason) = match outcome {
            Ok(ending) => ending,
            Err(_) if world.status().phase == Phase::Deleted => {
                (close_code::NORMAL, "the world was deleted")
            }
            Err(error) if error.is_moved() => {
                (close_code::RESTART, "the world has moved; connect again")
            }
            Err(_) => (close_code::ERROR, "the connection failed"),
        };
        let _ = self.send(Message::Close(Some(CloseFrame { code, reason: reason.into() }))).await;
        let read_on = async { while let Some(Ok(_)) = self.inner.recv().await {} };
        let _ = tokio::time::timeout(CLOSING_TIME, read_on).await;
    }
}

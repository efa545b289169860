//! The id of a server-sent event, which holds all that is needed to resume after it.

use std::fmt;

use super::ticket::Extension;
use crate::world::{ClientState, Cursor};

/// It is written as the cursor, and then any notes, each after a dot: `7@2801553477.closed`.
#[derive(Clone, Copy)]
pub struct EventId {
    pub cursor: Cursor,
    pub client: ClientState,
    /// On a stream that a ticket opened.
    pub extension: Option<Extension>,
}

impl EventId {
    pub fn parse(text: &str) -> Option<Self> {
        let mut parts = text.split('.');
        let cursor = Cursor::parse(parts.next()?)?;
        let mut id = Self { cursor, client: ClientState::Whole, extension: None };
        for note in parts {
            match note {
                "partial" => id.client = ClientState::Partial,
                "closed" => id.client = ClientState::Closed,
                _ => id.extension = Some(Extension::parse(note)?),
            }
        }
        Some(id)
    }
}

impl fmt::Display for EventId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let note = match self.client {
            ClientState::Whole => "",
            ClientState::Partial => ".partial",
            ClientState::Closed => ".closed",
        };
        write!(f, "{}{note}", self.cursor)?;
        self.extension.map_or(Ok(()), |extension| write!(f, ".{extension}"))
    }
}

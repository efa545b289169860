//! Tickets, which open one observer's stream in place of a token.

use std::time::{SystemTime, UNIX_EPOCH};

use aoi_formats::Id;

use crate::error::{Error, Result};
use crate::options::AccessOptions;

/// Signs and checks the tickets of one world. Deleting the world or changing the token voids them.
pub struct TicketKey([u8; 32]);

pub fn unix_seconds() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}

impl TicketKey {
    pub fn new(options: &AccessOptions, world_secret: [u8; 32]) -> Self {
        let token = options.token.as_deref().unwrap_or_default();
        Self(blake3::keyed_hash(&world_secret, token.as_bytes()).into())
    }

    fn sign(&self, observer: &Id, expires: u64) -> blake3::Hash {
        blake3::keyed_hash(&self.0, format!("{expires} {}", serde_json::json!(observer)).as_bytes())
    }

    pub fn issue(&self, observer: &Id, expires: u64) -> String {
        format!("{expires}.{}", self.sign(observer, expires))
    }

    pub fn check(&self, ticket: &str, observer: &Id) -> Result<()> {
        let parts = ticket
            .split_once('.')
            .and_then(|(expires, sign)| Some((expires.parse().ok()?, sign.parse().ok()?)));
        match parts
            .filter(|&(expires, sign): &(_, blake3::Hash)| self.sign(observer, expires) == sign)
        {
            Some((expires, _)) if unix_seconds() <= expires => Ok(()),
            Some(_) => Err(Error::unauthenticated("the ticket has expired")),
            None => Err(Self::refusal()),
        }
    }

    pub fn refusal() -> Error {
        Error::unauthenticated("the ticket is not for this stream")
    }
}

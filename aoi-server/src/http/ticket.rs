//! Tickets, which open one observer's stream in place of a token.

use std::fmt;
use std::time::{SystemTime, UNIX_EPOCH};

use aoi_formats::Id;

use crate::error::{Error, Result};
use crate::options::AccessOptions;

/// How long after it broke a stream can be resumed with a ticket that has expired. It covers a
/// restart of the server.
const EXTENSION_SECONDS: u64 = 300;

/// Signs and checks the tickets of one world. Deleting the world or changing the token voids them.
pub struct TicketKey([u8; 32]);

/// A ticket that has passed its check, as the key that signs its extensions.
pub struct ValidTicket([u8; 32]);

/// A later expiry for one ticket. An open stream keeps sending new ones in its events' ids, since a
/// browser reconnects with the URL that it began with.
#[derive(Clone, Copy, PartialEq)]
pub struct Extension {
    expires: u64,
    signature: u128,
}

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

    pub fn check(
        &self,
        ticket: &str,
        observer: &Id,
        extension: Option<Extension>,
        now: u64,
    ) -> Result<ValidTicket> {
        let parse = |(expires, signature): (&str, &str)| {
            Some((expires.parse().ok()?, signature.parse::<blake3::Hash>().ok()?))
        };
        let (expires, signature) = (ticket.split_once('.').and_then(parse))
            .filter(|&(expires, signature)| self.sign(observer, expires) == signature)
            .ok_or_else(Self::refusal)?;
        // The holder knows the signature, but not what the world's key makes of it.
        let valid = ValidTicket(blake3::keyed_hash(&self.0, signature.as_bytes()).into());
        let extension = extension.filter(|&it| it == valid.extend_to(it.expires));
        if now > extension.map_or(expires, |it| it.expires.max(expires)) {
            return Err(Error::unauthenticated("the ticket has expired"));
        }
        Ok(valid)
    }

    pub fn refusal() -> Error {
        Error::unauthenticated("the ticket is not for this stream")
    }
}

impl ValidTicket {
    pub fn extend(&self, now: u64) -> Extension {
        self.extend_to(now + EXTENSION_SECONDS)
    }

    fn extend_to(&self, expires: u64) -> Extension {
        let mut signature = [0; 16];
        let mut hasher = blake3::Hasher::new_keyed(&self.0);
        hasher.update(&expires.to_le_bytes()).finalize_xof().fill(&mut signature);
        Extension { expires, signature: u128::from_le_bytes(signature) }
    }
}

impl Extension {
    pub fn parse(text: &str) -> Option<Self> {
        let (expires, signature) = text.split_once('-')?;
        let signature = u128::from_str_radix(signature, 16).ok()?;
        Some(Self { expires: expires.parse().ok()?, signature })
    }
}

impl fmt::Display for Extension {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{:x}", self.expires, self.signature)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_extension_serves_one_ticket_for_a_while() {
        let (key, observer) = (TicketKey([7; 32]), Id::Number(1));
        let [ticket, other] = [60, 61].map(|expires| key.issue(&observer, expires));
        let extension = key.check(&ticket, &observer, None, 60).unwrap().extend(1_000);
        let opens = |ticket, extension, now| key.check(ticket, &observer, extension, now).is_ok();
        assert!(!opens(&ticket, None, 61));
        assert!(opens(&ticket, Extension::parse(&extension.to_string()), 1_300));
        assert!(!opens(&ticket, Some(extension), 1_301));
        assert!(!opens(&ticket, Some(Extension { expires: 9_999, ..extension }), 1_000));
        assert!(!opens(&other, Some(extension), 1_000));
    }
}

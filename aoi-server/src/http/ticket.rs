//! Tickets, which open one observer's stream or socket in place of a token.

use std::fmt;
use std::time::{SystemTime, UNIX_EPOCH};

use aoi_formats::Id;

use crate::error::{Error, Result};
use crate::host::Grant;
use crate::options::AccessOptions;

/// How long after it broke a stream can be resumed with a ticket that has expired. It covers a
/// restart of the server.
const EXTENSION_SECONDS: u64 = 300;

/// Signs and checks the tickets of one world. Deleting the world or changing the token voids them.
pub struct TicketKey([u8; 32]);

/// A ticket that has passed its check.
pub struct ValidTicket {
    pub grant: Grant,
    /// Signs its extensions.
    key: [u8; 32],
}

/// What a ticket says, in front of its signature: its expiry, the mark of its entity, and then a note for
/// each thing that it allows, as in `1800000000.5f3a9c01d2e4b677.move.step40200000`.
struct Claims {
    expires: u64,
    grant: Grant,
}

impl Claims {
    fn parse(text: &str) -> Option<Self> {
        let mut parts = text.split('.');
        let expires = parts.next()?.parse().ok()?;
        let mark = Some(u64::from_str_radix(parts.next()?, 16).ok()?);
        let mut grant = Grant { mark, ..Grant::default() };
        for note in parts {
            match note {
                "move" => grant.may_move = true,
                "emit" => grant.may_emit = true,
                _ => {
                    let bits = u32::from_str_radix(note.strip_prefix("step")?, 16).ok()?;
                    grant.max_step = Some(f32::from_bits(bits));
                }
            }
        }
        Some(Self { expires, grant })
    }
}

impl fmt::Display for Claims {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Grant { may_move, may_emit, max_step, mark } = self.grant;
        let note = |is_set, note| if is_set { note } else { "" };
        write!(f, "{}.{:x}", self.expires, mark.unwrap_or_default())?;
        write!(f, "{}{}", note(may_move, ".move"), note(may_emit, ".emit"))?;
        max_step.map_or(Ok(()), |step| write!(f, ".step{:x}", step.to_bits()))
    }
}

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

    fn sign(&self, observer: &Id, claims: &str) -> blake3::Hash {
        blake3::keyed_hash(&self.0, format!("{claims} {}", serde_json::json!(observer)).as_bytes())
    }

    pub fn issue(&self, observer: &Id, expires: u64, grant: Grant) -> String {
        let claims = Claims { expires, grant }.to_string();
        format!("{claims}.{}", self.sign(observer, &claims))
    }

    pub fn check(
        &self,
        ticket: &str,
        observer: &Id,
        extension: Option<Extension>,
        now: u64,
    ) -> Result<ValidTicket> {
        let verify = |(claims, signature): (&str, &str)| {
            let signature = signature.parse::<blake3::Hash>().ok()?;
            (self.sign(observer, claims) == signature)
                .then_some((Claims::parse(claims)?, signature))
        };
        let (Claims { expires, grant }, signature) =
            ticket.rsplit_once('.').and_then(verify).ok_or_else(Self::refusal)?;
        // The holder knows the signature, but not what the world's key makes of it.
        let key = blake3::keyed_hash(&self.0, signature.as_bytes()).into();
        let valid = ValidTicket { grant, key };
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
        let mut hasher = blake3::Hasher::new_keyed(&self.key);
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
        let [ticket, other] = [60, 61].map(|expires| key.issue(&observer, expires, Grant::ALL));
        let extension = key.check(&ticket, &observer, None, 60).unwrap().extend(1_000);
        let opens = |ticket, extension, now| key.check(ticket, &observer, extension, now).is_ok();
        assert!(!opens(&ticket, None, 61));
        assert!(opens(&ticket, Extension::parse(&extension.to_string()), 1_300));
        assert!(!opens(&ticket, Some(extension), 1_301));
        assert!(!opens(&ticket, Some(Extension { expires: 9_999, ..extension }), 1_000));
        assert!(!opens(&other, Some(extension), 1_000));
    }
}

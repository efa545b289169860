//! Tickets, which open one observer's stream or socket in place of a token.

use std::fmt;
use std::time::{SystemTime, UNIX_EPOCH};

use aoi_formats::Id;

use crate::error::{Error, Result};
use crate::host::{Action, Grant};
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
            let number = |name| u32::from_str_radix(note.strip_prefix(name)?, 16).ok();
            grant.pace.max_step = grant.pace.max_step.or(number("step").map(f32::from_bits));
            grant.pace.max_speed = grant.pace.max_speed.or(number("speed").map(f32::from_bits));
            grant.max_bytes = grant.max_bytes.or(number("bytes"));
            Action::ALL.iter().for_each(|&it| grant.may[it as usize] |= it.name() == note);
        }
        Some(Self { expires, grant })
    }
}

impl fmt::Display for Claims {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Grant { pace, max_bytes, mark, may: _ } = self.grant;
        write!(f, "{}.{:x}", self.expires, mark.unwrap_or_default())?;
        for action in Action::ALL.into_iter().filter(|&it| self.grant.allows(it)) {
            write!(f, ".{}", action.name())?;
        }
        let [step, speed] = [pace.max_step, pace.max_speed].map(|it| it.map(f32::to_bits));
        for (name, number) in [("step", step), ("speed", speed), ("bytes", max_bytes)] {
            number.map_or(Ok(()), |number| write!(f, ".{name}{number:x}"))?;
        }
        Ok(())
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
        let [ticket, other] = [60, 61].map(|expires| key.issue(&observer, expires, Grant::all()));
        let extension = key.check(&ticket, &observer, None, 60).unwrap().extend(1_000);
        let opens = |ticket, extension, now| key.check(ticket, &observer, extension, now).is_ok();
        assert!(!opens(&ticket, None, 61));
        assert!(opens(&ticket, Extension::parse(&extension.to_string()), 1_300));
        assert!(!opens(&ticket, Some(extension), 1_301));
        assert!(!opens(&ticket, Some(Extension { expires: 9_999, ..extension }), 1_000));
        assert!(!opens(&other, Some(extension), 1_000));
    }
}

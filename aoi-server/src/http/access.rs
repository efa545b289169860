//! Who may do what: hosts, origins and tokens.

use std::net::IpAddr;

use axum::http::uri::Authority;
use axum::http::{HeaderMap, header};

use crate::error::{Error, Result};
use crate::options::AccessOptions;

/// What a request's token allows. Without a token on the server, everyone may write.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Anonymous,
    Reader,
    Writer,
}

impl Role {
    pub fn require(self, needed: Self) -> Result<()> {
        match self {
            _ if self >= needed => Ok(()),
            Self::Anonymous => Err(Error::unauthenticated(
                "this needs a valid token, as `Authorization: Bearer TOKEN`",
            )),
            _ => Err(Error::forbidden("this token is for reading only")),
        }
    }
}

/// What a route needs of its callers.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Public,
    /// As `Read`, or else a ticket. The handler checks both, since only the world knows its tickets.
    ReadOrTicket,
    Read,
    Write,
}

impl Access {
    pub fn least_role(self) -> Role {
        match self {
            Self::Public | Self::ReadOrTicket => Role::Anonymous,
            Self::Read => Role::Reader,
            Self::Write => Role::Writer,
        }
    }
}

pub fn role(options: &AccessOptions, headers: &HeaderMap) -> Role {
    let credentials =
        headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let given = credentials
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map(|(_, token)| token.trim());
    // Hashes compare in constant time.
    let is = |token: &Option<String>| {
        given
            .zip(token.as_ref())
            .is_some_and(|(a, b)| blake3::hash(a.as_bytes()) == blake3::hash(b.as_bytes()))
    };
    match options {
        access if access.token.is_none() || is(&access.token) => Role::Writer,
        access if is(&access.read_token) => Role::Reader,
        _ => Role::Anonymous,
    }
}

/// Keeps web pages out: by their origin, and on loopback by the name that they rebound to it.
pub fn check_sender(options: &AccessOptions, is_loopback: bool, headers: &HeaderMap) -> Result<()> {
    let text = |name| {
        headers
            .get(name)
            .map(|value| String::from_utf8_lossy(value.as_bytes()).to_ascii_lowercase())
    };
    let host = text(header::HOST);
    let is_ours = |host: &str| {
        host.parse::<Authority>().is_ok_and(|host| {
            let name = host.host().trim_matches(['[', ']']);
            name == "localhost"
                || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
                || options.allow_host.iter().any(|allowed| allowed.eq_ignore_ascii_case(name))
        })
    };
    if is_loopback && host.as_deref().is_some_and(|host| !is_ours(host)) {
        return Err(Error::forbidden("the `Host` header is not a loopback name; see --allow-host"));
    }
    let is_foreign = |origin: &String| {
        let is_own =
            host.is_some() && origin.split_once("://").map(|(_, host)| host) == host.as_deref();
        !is_own && !options.allow_origin.contains(origin)
    };
    if text(header::ORIGIN).as_ref().is_some_and(is_foreign) {
        return Err(Error::forbidden("the `Origin` header is not allowed; see --allow-origin"));
    }
    Ok(())
}

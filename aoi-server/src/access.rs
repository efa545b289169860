//! Who may do what: hosts, origins, tokens and tickets.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use aoi_formats::Id;
use axum::extract::{MatchedPath, Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use crate::app::App;
use crate::options::Options;
use crate::problem::{Outcome, Problem};

/// What a request's token allows. Without a token on the server, everyone may write.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Stranger,
    Reader,
    Writer,
}

impl Role {
    pub fn require(self, needed: Self) -> Outcome<()> {
        match self {
            _ if self >= needed => Ok(()),
            Self::Stranger => {
                Err(unauthorized("this needs a valid token, as `Authorization: Bearer TOKEN`"))
            }
            _ => Err(Problem::forbidden("this token is for reading only")),
        }
    }
}

fn unauthorized(detail: &str) -> Problem {
    Problem::new(StatusCode::UNAUTHORIZED, detail)
}

/// Lets a request through with its [`Role`], or refuses it.
pub async fn guard(State(app): State<Arc<App>>, mut request: Request, next: Next) -> Response {
    let route = request.extensions().get::<MatchedPath>().cloned();
    let (route, method) =
        (route.as_ref().map_or("", MatchedPath::as_str), request.method().clone());
    let role = role(&app.options, request.headers());
    let needed = match route {
        // A stream takes a ticket instead, and checks it itself.
        _ if route.ends_with("/stream") || route.starts_with("/docs") => Role::Stranger,
        "/healthz" | "/openapi.json" => Role::Stranger,
        _ if method.is_safe() => Role::Reader,
        _ => Role::Writer,
    };
    let response = match check_sender(&app.options, request.headers()).and(role.require(needed)) {
        Ok(()) => {
            request.extensions_mut().insert(role);
            next.run(request).await
        }
        Err(problem) => problem.into_response(),
    };
    // Only the route's pattern is logged, since a query may hold a ticket.
    tracing::debug!(%method, route, status = response.status().as_u16());
    app.metrics.responses.get_or_create(&[("status", response.status().as_u16())]).inc();
    response
}

fn role(options: &Options, headers: &HeaderMap) -> Role {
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
    match &options.access {
        access if access.token.is_none() || is(&access.token) => Role::Writer,
        access if is(&access.read_token) => Role::Reader,
        _ => Role::Stranger,
    }
}

/// Keeps web pages out: by their origin, and on loopback by the name that they rebound to it.
fn check_sender(options: &Options, headers: &HeaderMap) -> Outcome<()> {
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
                || options
                    .access
                    .allow_host
                    .iter()
                    .any(|allowed| allowed.eq_ignore_ascii_case(name))
        })
    };
    if options.listen.ip().is_loopback() && host.as_deref().is_some_and(|host| !is_ours(host)) {
        return Err(Problem::forbidden(
            "the `Host` header is not a loopback name; see --allow-host",
        ));
    }
    let is_foreign = |origin: &String| {
        let is_own =
            host.is_some() && origin.split_once("://").map(|(_, host)| host) == host.as_deref();
        !is_own && !options.access.allow_origin.contains(origin)
    };
    if text(header::ORIGIN).as_ref().is_some_and(is_foreign) {
        return Err(Problem::forbidden("the `Origin` header is not allowed; see --allow-origin"));
    }
    Ok(())
}

/// Signs and checks the tickets of one world. Deleting the world or changing the token voids them.
pub struct TicketOffice([u8; 32]);

pub fn unix_seconds() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}

impl TicketOffice {
    pub fn new(options: &Options, world_secret: [u8; 32]) -> Self {
        let token = options.access.token.as_deref().unwrap_or_default();
        Self(blake3::keyed_hash(&world_secret, token.as_bytes()).into())
    }

    fn seal(&self, observer: &Id, expires: u64) -> blake3::Hash {
        blake3::keyed_hash(&self.0, format!("{expires} {}", serde_json::json!(observer)).as_bytes())
    }

    pub fn issue(&self, observer: &Id, expires: u64) -> String {
        format!("{expires}.{}", self.seal(observer, expires))
    }

    pub fn check(&self, ticket: &str, observer: &Id) -> Outcome<()> {
        let parts = ticket
            .split_once('.')
            .and_then(|(expires, seal)| Some((expires.parse().ok()?, seal.parse().ok()?)));
        match parts
            .filter(|&(expires, seal): &(_, blake3::Hash)| self.seal(observer, expires) == seal)
        {
            Some((expires, _)) if unix_seconds() <= expires => Ok(()),
            Some(_) => Err(unauthorized("the ticket has expired")),
            None => Err(Self::refusal()),
        }
    }

    pub fn refusal() -> Problem {
        unauthorized("the ticket is not for this stream")
    }
}

//! Getting each request to the node that can answer it, however the worlds move meanwhile.
//!
//! An attempt that surely changed nothing ends as [`Error::moved`], and is made again.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::to_bytes;
use axum::extract::{FromRequest, FromRequestParts, MatchedPath, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderValue, Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use axum::{Router, middleware};
use futures_util::future::try_join_all;
use serde_json::{Value, json};

use super::directory::Node;
use super::forward::RELAYED;
use super::node::{Cluster, POLL};
use super::ownership::{Location, Lookup};
use crate::error::{Error, ErrorKind, Result};
use crate::http::{App, Body, Path, Role, WorldPath};
use crate::registry::{LocalCopy, check_name};

/// Names the node that answered, for a client that wants to go there directly.
const NODE: &str = "aoi-node";
/// How long a request waits for its world to have an owner. It covers the death of one.
const LONGEST_WAIT: Duration = Duration::from_secs(10);

struct Relay {
    cluster: Arc<Cluster>,
    app: Arc<App>,
    parts: Parts,
    body: Body,
    next: Next,
    /// Whether it only follows an observer, so that a copy of the world can serve it.
    listens: bool,
}

impl Cluster {
    /// Makes `router` send each request to the node that can answer it.
    pub fn relay(self: &Arc<Self>, app: &Arc<App>, router: Router<Arc<App>>) -> Router<Arc<App>> {
        router.layer(middleware::from_fn_with_state((self.clone(), app.clone()), relay))
    }
}

async fn relay(
    State((cluster, app)): State<(Arc<Cluster>, Arc<App>)>,
    request: Request,
    next: Next,
) -> Result<Response> {
    let (mut parts, body) = request.into_parts();
    let route = parts.extensions.get::<MatchedPath>().cloned();
    let (route, relayed) =
        (route.as_ref().map_or("", MatchedPath::as_str), parts.headers.contains_key(RELAYED));
    let world = Path::<WorldPath>::from_request_parts(&mut parts, &()).await.ok();
    let world = world.map(|Path(path)| path.world).filter(|name| check_name(name).is_ok());
    if world.is_none() && (route != "/v1/worlds" || parts.method != Method::GET || relayed) {
        return Ok(next.run(Request::from_parts(parts, body)).await);
    }

    let creates = matches!(route, "/v1/worlds/{world}" | "/v1/worlds/{world}/image")
        && parts.method == Method::PUT;
    let has_credential = parts.extensions.get() >= Some(&Role::Reader)
        || parts.uri.query().is_some_and(|query| query.contains("ticket="));
    let in_entity = route.strip_prefix("/v1/worlds/{world}/entities/{id}");
    let listens = matches!(in_entity, Some("/stream" | "/socket")) && has_credential && !relayed;
    let body = if parts.method.is_safe() {
        Body::empty(&app)
    } else {
        Body::from_request(Request::new(body), &app).await?
    };
    let (relay, start) = (Relay { cluster, app, parts, body, next, listens }, Instant::now());
    let mut lookup = Lookup { creates, relayed, is_retry: false };
    loop {
        let outcome = match &world {
            Some(world) => relay.deliver(world, lookup).await,
            None => relay.list_worlds().await,
        };
        match outcome {
            Err(error) if error.is_moved() && !relayed => {
                if start.elapsed() > LONGEST_WAIT || relay.app.host.shutdown.is_cancelled() {
                    return Err(Error::unavailable(error.detail));
                }
                lookup.is_retry = true;
                tokio::time::sleep((start.elapsed() / 4).min(POLL)).await;
            }
            outcome => return outcome,
        }
    }
}

impl Relay {
    async fn deliver(&self, world: &str, lookup: Lookup) -> Result<Response> {
        let mut location = self.cluster.locate(&self.app.registry, world, lookup).await?;
        if self.listens && matches!(location, Location::At(_)) {
            let copy = self.cluster.copy_of(&self.app.host, world).await;
            location = copy.map_or(location, Location::Copied);
        }
        let response = match location {
            Location::At(node) => self.forward(&node).await?,
            location => self.answer(location).await?,
        };
        if response.status() == StatusCode::MISDIRECTED_REQUEST {
            Err(Error::moved())
        } else {
            Ok(response)
        }
    }

    async fn forward(&self, node: &Node) -> Result<Response> {
        self.app.host.metrics.relayed.inc();
        self.cluster.forwarder.send(&self.app, node, &self.parts, self.body.bytes.clone()).await
    }

    async fn answer(&self, location: Location) -> Result<Response> {
        let mut request = Request::from_parts(self.parts.clone(), Default::default());
        request.extensions_mut().insert(self.body.clone());
        let mut hosted = None;
        match location {
            Location::Here(found) => hosted = Some(found),
            Location::Copied(copy) => {
                request.extensions_mut().insert(LocalCopy(copy.clone()));
                hosted = Some(copy);
            }
            Location::Vacant(permit) => drop(request.extensions_mut().insert(permit)),
            _ => {}
        }
        let mut response = self.next.clone().run(request).await;
        // A handler takes a world that has just left for one that does not exist.
        let denied = matches!(response.status(), StatusCode::NOT_FOUND | StatusCode::UNAUTHORIZED);
        if denied && hosted.is_some_and(|world| !world.is_current()) {
            return Err(Error::moved());
        }
        // The holder of a ticket learns nothing of the cluster, nor of which worlds there are.
        let has_token = self.parts.extensions.get() >= Some(&Role::Reader);
        if has_token && let Ok(address) = HeaderValue::from_str(&self.cluster.address) {
            response.headers_mut().insert(NODE, address);
        }
        Ok(response)
    }

    /// Every node's worlds in one list, which is whole or not given.
    async fn list_worlds(&self) -> Result<Response> {
        let directory = &self.cluster.directory;
        directory.refresh().await?;
        let (nodes, expected) = (directory.nodes(), directory.worlds());
        let ask = async |node| {
            let response = self.forward(node).await?;
            let status = response.status();
            let bytes =
                to_bytes(response.into_body(), usize::MAX).await.map_err(|_| Error::moved())?;
            match serde_json::from_slice::<Value>(&bytes).unwrap_or_default()["worlds"].take() {
                Value::Array(worlds) => Ok(worlds),
                _ => Err(Error::unavailable(format!(
                    "the node {} answers {status}; all need the same tokens",
                    node.lease.address
                ))),
            }
        };
        let lists = try_join_all(nodes.iter().map(ask)).await?;
        let name = |world: &Value| world["name"].as_str().unwrap_or_default().to_owned();
        let worlds: BTreeMap<_, _> =
            lists.into_iter().flatten().map(|world| (name(&world), world)).collect();
        if let Some(missing) = expected.iter().find(|&name| !worlds.contains_key(name)) {
            return Err(Error::new(
                ErrorKind::Moved,
                format!("no node is serving the world {missing}"),
            ));
        }
        Ok(axum::Json(json!({"worlds": worlds.values().collect::<Vec<_>>()})).into_response())
    }
}

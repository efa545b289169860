//! Getting each request to the node that can answer it, however the worlds move meanwhile.
//!
//! An attempt that surely changed nothing ends as [`Problem::moved`], and is made again.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::to_bytes;
use axum::extract::{FromRequest, FromRequestParts, MatchedPath, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderValue, Method, StatusCode};
use axum::middleware::Next;
use axum::response::IntoResponse;
use futures_util::future::try_join_all;
use serde_json::{Value, json};

use super::Cluster;
use super::custody::{Errand, Place};
use super::directory::Node;
use super::forward::RELAYED;
use crate::access::Role;
use crate::app::{App, check_name};
use crate::problem::{Outcome, Problem};
use crate::routes::{At, Body, WorldPath};

/// Names the node that answered, for a client that wants to go there directly.
const NODE: &str = "aoi-node";
/// How long a request waits for its world to have an owner. It covers the death of one.
const PATIENCE: Duration = Duration::from_secs(10);

struct Relay {
    cluster: Arc<Cluster>,
    app: Arc<App>,
    parts: Parts,
    body: Body,
    next: Next,
}

pub async fn relay(
    State((cluster, app)): State<(Arc<Cluster>, Arc<App>)>,
    request: Request,
    next: Next,
) -> Outcome {
    let (mut parts, body) = request.into_parts();
    let route = parts.extensions.get::<MatchedPath>().cloned();
    let (route, relayed) =
        (route.as_ref().map_or("", MatchedPath::as_str), parts.headers.contains_key(RELAYED));
    let world = At::<WorldPath>::from_request_parts(&mut parts, &()).await.ok();
    let world = world.map(|At(path)| path.world).filter(|name| check_name(name).is_ok());
    if world.is_none() && (route != "/v1/worlds" || parts.method != Method::GET || relayed) {
        return Ok(next.run(Request::from_parts(parts, body)).await);
    }

    let founds = route == "/v1/worlds/{world}" && parts.method == Method::PUT;
    let body = if parts.method.is_safe() {
        Body::default()
    } else {
        Body::from_request(Request::new(body), &app).await?
    };
    let (relay, start) = (Relay { cluster, app, parts, body, next }, Instant::now());
    let mut errand = Errand { founds, relayed, misled: false };
    loop {
        let outcome = match &world {
            Some(world) => relay.deliver(world, errand).await,
            None => relay.list_worlds().await,
        };
        match outcome {
            Err(problem) if problem.is_moved() && !relayed => {
                if start.elapsed() > PATIENCE || relay.app.shutdown.is_cancelled() {
                    return Err(Problem::unavailable(problem.detail));
                }
                errand.misled = true;
                tokio::time::sleep((start.elapsed() / 4).min(super::POLL)).await;
            }
            outcome => return outcome,
        }
    }
}

impl Relay {
    async fn deliver(&self, world: &str, errand: Errand) -> Outcome {
        let response = match self.cluster.locate(&self.app, world, errand).await? {
            Place::At(node) => self.forward(&node).await?,
            place => self.answer(place).await?,
        };
        if response.status() == StatusCode::MISDIRECTED_REQUEST {
            Err(Problem::moved())
        } else {
            Ok(response)
        }
    }

    async fn forward(&self, node: &Node) -> Outcome {
        self.app.metrics.relayed.inc();
        self.cluster.forwarder.send(&self.app, node, &self.parts, self.body.bytes.clone()).await
    }

    async fn answer(&self, place: Place) -> Outcome {
        let mut request = Request::from_parts(self.parts.clone(), Default::default());
        request.extensions_mut().insert(self.body.clone());
        let mut handle = None;
        match place {
            Place::Here(found) => handle = Some(found),
            Place::Vacant(charter) => drop(request.extensions_mut().insert(charter)),
            _ => {}
        }
        let mut response = self.next.clone().run(request).await;
        // A handler takes a world that has just left for one that does not exist.
        let denied = matches!(response.status(), StatusCode::NOT_FOUND | StatusCode::UNAUTHORIZED);
        if denied && handle.is_some_and(|handle| !handle.is_current()) {
            return Err(Problem::moved());
        }
        // The holder of a ticket learns nothing of the cluster, nor of which worlds there are.
        let has_token = self.parts.extensions.get() >= Some(&Role::Reader);
        if has_token && let Ok(address) = HeaderValue::from_str(&self.cluster.address) {
            response.headers_mut().insert(NODE, address);
        }
        Ok(response)
    }

    /// Every node's worlds in one list, which is whole or not given.
    async fn list_worlds(&self) -> Outcome {
        let directory = &self.cluster.directory;
        directory.refresh().await?;
        let (nodes, expected) = (directory.nodes(), directory.worlds());
        let ask = async |node| {
            let response = self.forward(node).await?;
            let status = response.status();
            let bytes =
                to_bytes(response.into_body(), usize::MAX).await.map_err(|_| Problem::moved())?;
            match serde_json::from_slice::<Value>(&bytes).unwrap_or_default()["worlds"].take() {
                Value::Array(worlds) => Ok(worlds),
                _ => Err(Problem::unavailable(format!(
                    "the node {} answers {status}; all need the same tokens",
                    node.notice.address
                ))),
            }
        };
        let lists = try_join_all(nodes.iter().map(ask)).await?;
        let name = |world: &Value| world["name"].as_str().unwrap_or_default().to_owned();
        let worlds: BTreeMap<_, _> =
            lists.into_iter().flatten().map(|world| (name(&world), world)).collect();
        if let Some(missing) = expected.iter().find(|&name| !worlds.contains_key(name)) {
            return Err(Problem::new(
                StatusCode::MISDIRECTED_REQUEST,
                format!("no node is serving the world {missing}"),
            ));
        }
        Ok(axum::Json(json!({"worlds": worlds.values().collect::<Vec<_>>()})).into_response())
    }
}

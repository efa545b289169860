//! Passing one request on to another node, and its reply, stream or socket back.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::Request;
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::Response;
use futures_util::StreamExt;
use hyper::upgrade::OnUpgrade;
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};

use super::directory::Node;
use crate::error::{Error, ErrorKind, Result};
use crate::http::App;

/// Marks a request from another node, which is never passed on again.
pub const RELAYED: &str = "aoi-relayed";
/// A node that gives its lease back still finishes what it was doing.
const FINISHING_TIME: Duration = Duration::from_secs(1);

pub struct Forwarder(Client<HttpConnector, Body>);

/// Ends when nothing more can be expected of `node`: a paused one would keep a client waiting.
fn lost(node: &Node) -> impl Future<Output = ()> + use<> {
    let gone = node.gone.clone();
    async move {
        gone.cancelled().await;
        tokio::time::sleep(FINISHING_TIME).await;
    }
}

impl Forwarder {
    pub fn new() -> Self {
        let mut connector = HttpConnector::new();
        connector.set_nodelay(true);
        connector.set_connect_timeout(Some(Duration::from_secs(1)));
        let mut client = Client::builder(TokioExecutor::new());
        // Below the least --idle-seconds, so that the other side never closes one as it is used.
        client.pool_timer(TokioTimer::new()).pool_idle_timeout(Duration::from_millis(800));
        Self(client.build(connector))
    }

    pub async fn send(
        &self,
        app: &Arc<App>,
        node: &Node,
        parts: &Parts,
        body: Bytes,
    ) -> Result<Response> {
        let (address, path) =
            (&node.lease.address, parts.uri.path_and_query().map_or("", |it| it.as_str()));
        let request =
            Request::builder().method(&parts.method).uri(format!("http://{address}{path}"));
        let mut request = request.body(Body::from(body)).map_err(Error::internal)?;
        let (headers, upgrade) =
            (request.headers_mut(), parts.extensions.get::<OnUpgrade>().cloned());
        headers.clone_from(&parts.headers);
        // The sender was checked here, and the body read.
        for name in [
            header::HOST,
            header::ORIGIN,
            header::EXPECT,
            header::CONTENT_LENGTH,
            header::TRANSFER_ENCODING,
        ] {
            headers.remove(name);
        }
        if upgrade.is_none() {
            headers.remove(header::CONNECTION);
        }
        headers.insert(RELAYED, HeaderValue::from_static("1"));

        let reply = tokio::select! {
            reply = self.0.request(request) => reply.map_err(|error| error.is_connect()),
            () = lost(node) => Err(false),
        };
        let mut response = reply.map_err(|unsent| match unsent || parts.method.is_safe() {
            true => Error::new(ErrorKind::Moved, format!("the node {address} does not answer")),
            false => Error::unavailable(format!(
                "the node {address} stopped answering; the write may have been applied"
            )),
        })?;

        let (lost, stopping) = (lost(node), app.host.shutdown.clone());
        let end = stopping.run_until_cancelled_owned(lost);
        if let Some(near) = upgrade.filter(|_| response.status() == StatusCode::SWITCHING_PROTOCOLS)
        {
            let (far, permit) = (hyper::upgrade::on(&mut response), app.admit_stream()?);
            app.host.tasks.spawn(async move {
                tokio::select! {
                    _ = splice(near, far) => {}
                    _ = end => {}
                }
                drop(permit);
            });
            return Ok(response.map(Body::new));
        }
        response.headers_mut().remove(header::CONNECTION);
        Ok(response.map(|body| match Body::new(body) {
            body if body.size_hint().exact().is_some() => body,
            events => Body::from_stream(events.into_data_stream().take_until(end)),
        }))
    }
}

async fn splice(near: OnUpgrade, far: OnUpgrade) -> anyhow::Result<()> {
    let (mut near, mut far) = (TokioIo::new(near.await?), TokioIo::new(far.await?));
    Ok(tokio::io::copy_bidirectional(&mut near, &mut far).await.map(drop)?)
}

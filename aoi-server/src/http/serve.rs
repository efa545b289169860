//! Speaking HTTP on each connection, until the server stops.

use std::io::Write;
use std::net::SocketAddr;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use axum::Router;
use axum::http::{Request, header};
use axum::response::IntoResponse;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpSocket};

use super::connection::{Connection, Connections};
use super::signal::stop_signal;
use crate::host::Host;

/// How long requests under way get to finish at shutdown.
const GRACE: Duration = Duration::from_secs(3);
/// Bounds a request's head, and what waits in memory for a reader that has stalled.
const CONNECTION_BUFFER_BYTES: usize = 64 << 10;

/// The system's default queue is short for the crowd that comes back after a restart.
pub fn listen(address: SocketAddr) -> std::io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(4_096)
}

/// Serves until a signal comes and `before_stopping` has run.
pub async fn serve(
    listener: TcpListener,
    connections: Arc<Connections>,
    router: Router,
    host: &Arc<Host>,
    before_stopping: impl Future<Output = ()>,
) -> Result<()> {
    let stop = stop_signal()?;
    // A closed standard output is no reason not to serve.
    let _ = writeln!(std::io::stdout(), "listening on http://{}", listener.local_addr()?);
    let leave = async {
        stop.await;
        tracing::info!("shutting down");
        before_stopping.await;
    };
    tokio::select! {
        () = accept(listener, connections, router, host) => {}
        () = leave => {}
    }
    host.shutdown.cancel();
    host.tasks.close();
    let _ = tokio::time::timeout(GRACE, host.tasks.wait()).await;
    Ok(())
}

async fn accept(
    listener: TcpListener,
    connections: Arc<Connections>,
    router: Router,
    host: &Arc<Host>,
) {
    loop {
        match connections.accept(&listener).await {
            Ok(it) => drop(host.tasks.spawn(serve_connection(it, router.clone(), host.clone()))),
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

async fn serve_connection(connection: Connection, router: Router, host: Arc<Host>) {
    let slot = connection.slot.clone();
    let router = TowerToHyperService::new(router);
    let service = service_fn(|request: Request<Incoming>| async {
        // Sockets stay for long, so a crowd of them would wait in vain.
        match slot.secure(!request.headers().contains_key(header::UPGRADE)).await {
            Ok(()) => router.call(request).await,
            Err(error) => {
                let refusal = ([(header::CONNECTION, "close")], error).into_response();
                host.metrics.record_response(refusal.status().as_u16());
                Ok(refusal)
            }
        }
    });

    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new())
        .header_read_timeout(host.limits.idle())
        .max_buf_size(CONNECTION_BUFFER_BYTES);
    let io = TokioIo::new(Pin::new(connection));
    let mut serving = pin!(http.serve_connection(io, service).with_upgrades());
    if host.shutdown.run_until_cancelled(serving.as_mut()).await.is_none() {
        serving.as_mut().graceful_shutdown();
        let _ = serving.await;
    }
}

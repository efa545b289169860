//! Accepting connections within the limits, and stopping gracefully.

use std::io::Write;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::Semaphore;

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
    router: Router,
    host: &Arc<Host>,
    before_stopping: impl Future<Output = ()>,
) -> Result<()> {
    let stop = stop_signal()?;
    // Many systems allow only 1,024 files at first, far below the limit on connections.
    let _ = rlimit::increase_nofile_limit(host.limits.max_connections as u64 + 256);
    // A closed standard output is no reason not to serve.
    let _ = writeln!(std::io::stdout(), "listening on http://{}", listener.local_addr()?);
    let leave = async {
        stop.await;
        tracing::info!("shutting down");
        before_stopping.await;
    };
    tokio::select! {
        result = accept(listener, router, host) => result?,
        () = leave => {}
    }
    host.shutdown.cancel();
    host.tasks.close();
    let _ = tokio::time::timeout(GRACE, host.tasks.wait()).await;
    Ok(())
}

async fn accept(listener: TcpListener, router: Router, host: &Arc<Host>) -> Result<()> {
    let connections = Arc::new(Semaphore::new(host.limits.max_connections));
    loop {
        let permit = connections.clone().acquire_owned().await?;
        match listener.accept().await {
            Ok((socket, _)) => {
                let connection = serve_connection(socket, router.clone(), host.clone());
                host.tasks.spawn(async move { (connection.await, drop(permit)) });
            }
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

async fn serve_connection(socket: TcpStream, router: Router, host: Arc<Host>) {
    let _ = socket.set_nodelay(true);
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new())
        .header_read_timeout(host.limits.idle())
        .max_buf_size(CONNECTION_BUFFER_BYTES);
    let mut connection = pin!(
        http.serve_connection(TokioIo::new(socket), TowerToHyperService::new(router))
            .with_upgrades()
    );
    if host.shutdown.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
    }
}

#[cfg(unix)]
fn stop_signal() -> Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    // Handled, a file-size limit fails the write as a full disk does, instead of ending the process.
    let _ = signal(SignalKind::from_raw(libc::SIGXFSZ))?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}

//! Counting connections for as long as they are open, also once they have become WebSockets.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::ensure;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use crate::error::{Error, ErrorKind, Result};

/// How many connections past the limit are accepted, to wait or be refused. The rest queue in the
/// system.
const SPARE_CONNECTIONS: usize = 16;
/// The files that the server needs for itself.
const OWN_FILES: usize = 16;
/// How long a request waits for another connection to close.
const LONGEST_WAIT: Duration = Duration::from_secs(5);
/// After closing, input is discarded until it pauses this long, or for `LONGEST_DISCARD`.
const DISCARD_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_DISCARD: Duration = Duration::from_secs(5);

pub struct Connections {
    limit: usize,
    /// A permit for each connection that may be served.
    served: Arc<Semaphore>,
    /// A permit for each that may be open.
    open: Arc<Semaphore>,
}

/// A connection's place within the limit, once it has one.
pub struct Slot {
    permit: OnceLock<OwnedSemaphorePermit>,
    all: Arc<Connections>,
}

/// Pinned, it reads and writes as its stream does.
pub struct Connection {
    /// `None` only while it is dropped.
    open: Option<(TcpStream, OwnedSemaphorePermit)>,
    pub slot: Arc<Slot>,
}

impl Connections {
    /// Allows `wanted`, or as many as the system has files for if each takes `files_each`.
    pub fn new(wanted: usize, files_each: usize) -> anyhow::Result<Arc<Self>> {
        let needed = (wanted * files_each + OWN_FILES + SPARE_CONNECTIONS) as u64;
        let allowed = rlimit::increase_nofile_limit(needed).unwrap_or(needed);
        let files = allowed.min(needed) as usize;
        let spare = SPARE_CONNECTIONS.min(files / 4);
        let limit = wanted.min(files.saturating_sub(OWN_FILES + spare) / files_each);
        ensure!(limit > 0, "the system allows only {files} open files; see `ulimit -n`");
        if limit < wanted {
            tracing::info!(
                "the system allows {files} open files, so --max-connections is lowered to {limit}"
            );
        }
        let served = Arc::new(Semaphore::new(limit));
        let open = Arc::new(Semaphore::new(limit + spare));
        Ok(Arc::new(Self { limit, served, open }))
    }

    pub async fn accept(self: &Arc<Self>, listener: &TcpListener) -> anyhow::Result<Connection> {
        let open = self.open.clone().acquire_owned().await?;
        let (stream, _) = listener.accept().await?;
        let _ = stream.set_nodelay(true);
        let permit = self.served.clone().try_acquire_owned().map(OnceLock::from);
        let slot = Arc::new(Slot { permit: permit.unwrap_or_default(), all: self.clone() });
        Ok(Connection { open: Some((stream, open)), slot })
    }
}

impl Slot {
    /// Succeeds once the connection is within the limit.
    pub async fn secure(&self, may_wait: bool) -> Result<()> {
        if self.permit.get().is_none() {
            let wait = if may_wait { LONGEST_WAIT } else { Duration::ZERO };
            let Ok(Ok(permit)) = timeout(wait, self.all.served.clone().acquire_owned()).await
            else {
                let limit = self.all.limit;
                let detail = format!("the limit is {limit} open connections (--max-connections)");
                return Err(Error::new(ErrorKind::TooMany, detail));
            };
            let _ = self.permit.set(permit);
        }
        Ok(())
    }
}

impl Deref for Connection {
    type Target = TcpStream;

    fn deref(&self) -> &TcpStream {
        &self.open.as_ref().expect("it is not being dropped").0
    }
}

impl DerefMut for Connection {
    fn deref_mut(&mut self) -> &mut TcpStream {
        &mut self.open.as_mut().expect("it is not being dropped").0
    }
}

/// Closing with input unread would reset the connection, and the client could lose the last thing
/// sent to it, which says why.
impl Drop for Connection {
    fn drop(&mut self) {
        let Some((mut stream, permit)) = self.open.take() else { return };
        let discard = async move {
            let _ = stream.shutdown().await;
            let mut input = vec![0; 16 << 10];
            while let Ok(Ok(1..)) = timeout(DISCARD_PAUSE, stream.read(&mut input)).await {}
            drop((stream, permit));
        };
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(timeout(LONGEST_DISCARD, discard));
        }
    }
}

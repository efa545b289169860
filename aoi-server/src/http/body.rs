//! Reading and parsing a request's body, within the limits.

use std::sync::Arc;

use axum::body::HttpBody;
use axum::extract::{FromRequest, Request};
use bytes::Bytes;
use futures_util::StreamExt;
use serde::de::DeserializeOwned;
use tokio::sync::OwnedSemaphorePermit;

use super::app::App;
use crate::error::{Error, ErrorKind, Result};
use crate::host::blocking;

/// A body of up to this size is parsed in place, and needs no share of the memory for bodies.
const SMALL_BODY_BYTES: usize = 16 << 10;

/// A whole body, within the limits. Hold it while what was parsed from it lives.
#[derive(Clone, Default)]
pub struct Body {
    pub bytes: Bytes,
    _share: Option<Arc<OwnedSemaphorePermit>>,
}

impl FromRequest<Arc<App>> for Body {
    type Rejection = Error;

    async fn from_request(request: Request, app: &Arc<App>) -> Result<Self> {
        // A cluster reads it early, to be able to send it again.
        if let Some(body) = request.extensions().get::<Self>() {
            return Ok(body.clone());
        }
        let limits = &app.host.limits;
        let too_large = || {
            Error::too_large(format!(
                "the body is larger than the limit of {} bytes (--max-body-bytes)",
                limits.max_body_bytes
            ))
        };
        let announced = request.body().size_hint().exact().unwrap_or(limits.max_body_bytes as u64);
        if announced > limits.max_body_bytes as u64 {
            return Err(too_large());
        }
        let read = async {
            let (mut chunks, mut bytes, mut share) =
                (request.into_body().into_data_stream(), Vec::new(), None);
            while let Some(chunk) = chunks.next().await {
                let chunk = chunk
                    .map_err(|error| Error::malformed(format!("the body is cut short: {error}")))?;
                match bytes.len() + chunk.len() {
                    len if len > limits.max_body_bytes => return Err(too_large()),
                    len if len > SMALL_BODY_BYTES && share.is_none() => {
                        share =
                            app.body_bytes.clone().acquire_many_owned(announced as u32).await.ok()
                    }
                    _ => {}
                }
                bytes.extend_from_slice(&chunk);
            }
            Ok(Self { bytes: bytes.into(), _share: share.map(Arc::new) })
        };
        let too_slow = format!(
            "the body took longer than the limit of {} seconds (--idle-seconds)",
            limits.idle_seconds
        );
        tokio::time::timeout(limits.idle(), read)
            .await
            .map_err(|_| Error::new(ErrorKind::TimedOut, too_slow))?
    }
}

impl Body {
    /// No body, or `null`, is an empty object. The content type is not looked at, so a bare `curl -d` works.
    pub async fn json<T: DeserializeOwned + Send + 'static>(&self) -> Result<T> {
        parse_json(if matches!(&self.bytes[..], b"" | b"null") {
            Bytes::from_static(b"{}")
        } else {
            self.bytes.clone()
        })
        .await
    }
}

pub async fn parse_json<T: DeserializeOwned + Send + 'static>(bytes: Bytes) -> Result<T> {
    let is_small = bytes.len() <= SMALL_BODY_BYTES;
    let parse = move || {
        let text = str::from_utf8(&bytes)
            .map_err(|error| Error::malformed(format!("the body is not UTF-8: {error}")))?;
        serde_json::from_str(text).map_err(|error| locate::<T>(text, &error))
    };
    if is_small { parse() } else { blocking(parse).await }
}

/// Parses again to find the field at fault, which would slow every good request.
fn locate<T: DeserializeOwned>(text: &str, error: &serde_json::Error) -> Error {
    let again =
        serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_str(text));
    let path = again
        .err()
        .map(|error| error.path().to_string())
        .filter(|path| !matches!(&**path, "." | "?"));
    let detail = path.map_or(error.to_string(), |path| format!("{path}: {error}"));
    if error.is_data() || error.to_string().starts_with("number out of range") {
        Error::invalid(detail)
    } else {
        Error::malformed(format!("the body is not JSON: {detail}"))
    }
}

//! Reading a request's body, within the limits.

use std::sync::Arc;

use axum::body::HttpBody;
use axum::extract::{FromRequest, MatchedPath, Request};
use bytes::Bytes;
use futures_util::StreamExt;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use serde::de::DeserializeOwned;
use tokio::time::{Instant, timeout_at};

use super::app::App;
use super::list_counter::{ListCounter, WORST_GROWTH};
use super::memory::Share;
use super::parse::parse_json;
use crate::error::{Error, ErrorKind, Result};
use crate::host::blocking;

/// A body of up to this size is parsed in place, and needs no share of the memory for requests.
const SMALL_BYTES: usize = 16 << 10;
/// Up to this size, assuming the worst of a body is cheaper than counting what it holds.
const UNCOUNTED_BYTES: usize = 1 << 20;

/// A whole body. Hold it while what was parsed from it lives, since it has the memory for both.
#[derive(Clone)]
pub struct Body {
    pub bytes: Bytes,
    app: Arc<App>,
    counter: ListCounter,
    shares: Vec<Share>,
}

/// One whose lists are held to `--max-batch` as they arrive.
pub struct BatchBody(pub Body);

impl FromRequest<Arc<App>> for Body {
    type Rejection = Error;

    async fn from_request(request: Request, app: &Arc<App>) -> Result<Self> {
        Self::read(request, app, false).await
    }
}

impl FromRequest<Arc<App>> for BatchBody {
    type Rejection = Error;

    async fn from_request(request: Request, app: &Arc<App>) -> Result<Self> {
        Body::read(request, app, true).await.map(Self)
    }
}

impl BatchBody {
    /// For a socket's message.
    pub async fn from_message(bytes: Bytes, app: &Arc<App>) -> Result<Self> {
        let mut body = Body::empty(app);
        for end in (0..bytes.len()).step_by(UNCOUNTED_BYTES).chain([bytes.len()]) {
            body.count(&bytes[..end], true)?;
            tokio::task::consume_budget().await;
        }
        Ok(Self(Body { bytes, ..body }))
    }
}

impl Body {
    pub fn empty(app: &Arc<App>) -> Self {
        let counter = ListCounter::default();
        Self { bytes: Bytes::new(), app: app.clone(), counter, shares: Vec::new() }
    }

    async fn read(mut request: Request, app: &Arc<App>, is_batch: bool) -> Result<Self> {
        // A cluster reads it early, to be able to send it again.
        if let Some(mut body) = request.extensions_mut().remove::<Self>() {
            return if is_batch { body.count(&body.bytes.clone(), true) } else { Ok(()) }
                .map(|()| body);
        }
        let route = request.extensions().get::<MatchedPath>();
        let is_image = route.is_some_and(|route| route.as_str().ends_with("/image"));
        Self::empty(app).collect(request.into_body(), is_batch, is_image).await
    }

    async fn collect(
        mut self,
        body: axum::body::Body,
        is_batch: bool,
        is_image: bool,
    ) -> Result<Self> {
        let App { host, memory, .. } = &*self.app.clone();
        let (limit, flag, pool) = match is_image {
            true => (host.limits.max_image_bytes, "--max-image-bytes", &memory.image),
            false => (host.limits.max_body_bytes, "--max-body-bytes", &memory.bodies),
        };
        let too_large = || {
            Error::too_large(format!("the body is larger than the limit of {limit} bytes ({flag})"))
        };
        let too_slow = |_| {
            let detail = format!(
                "the body took longer than the limit of {} seconds (--idle-seconds)",
                host.limits.idle_seconds
            );
            Error::new(ErrorKind::TimedOut, detail)
        };
        let announced = body.size_hint().exact().unwrap_or(limit as u64);
        (announced <= limit as u64).then_some(()).ok_or_else(too_large)?;
        let (mut chunks, mut bytes) = (Limited::new(body, limit).into_data_stream(), Vec::new());
        let start = Instant::now();
        // The time that is allowed holds for each `--max-body-bytes` of an image.
        let deadline = |len: usize| {
            start
                + host.limits.idle()
                    * (1 + len.saturating_sub(1) / host.limits.max_body_bytes).min(1 << 16) as u32
        };
        while let Some(chunk) =
            timeout_at(deadline(bytes.len()), chunks.next()).await.map_err(too_slow)?
        {
            let chunk = chunk.map_err(|error| match error.is::<LengthLimitError>() {
                true => too_large(),
                false => Error::malformed(format!("the body is cut short: {error}")),
            })?;
            if bytes.len() + chunk.len() > SMALL_BYTES && self.shares.is_empty() {
                let share = pool.take(pool.bytes.min(announced as usize));
                self.shares.push(timeout_at(deadline(0), share).await.map_err(too_slow)?);
            }
            bytes.extend_from_slice(&chunk);
            if !is_image {
                self.count(&bytes, is_batch)?;
            }
        }
        Ok(Self { bytes: bytes.into(), ..self })
    }

    /// Refuses a body of which `start` is already too much.
    fn count(&mut self, start: &[u8], is_batch: bool) -> Result<()> {
        if start.len() > UNCOUNTED_BYTES {
            self.counter.catch_up(start);
        }
        if is_batch {
            self.app.host.limits.check_batch(self.counter.items)?;
        }
        let limit = self.app.memory.parsed.bytes;
        if self.counter.parsed_bytes() > limit {
            return Err(Error::too_large(format!(
                "the body's lists need more than the {} MiB that parsed requests may take; send it in parts",
                limit >> 20
            )));
        }
        Ok(())
    }

    /// No body, or `null`, is an empty object. The content type is not looked at, so that a bare
    /// `curl -d` works.
    pub async fn json<T: DeserializeOwned + Send + 'static>(&mut self) -> Result<T> {
        let parsed_bytes = match &self.bytes[..] {
            b"" | b"null" => return parse_json(b"{}"),
            small if small.len() <= SMALL_BYTES => return parse_json(small),
            uncounted if self.counter.len == 0 => WORST_GROWTH * uncounted.len(),
            _ => self.counter.parsed_bytes(),
        };
        self.shares.push(self.app.memory.parsed.take(parsed_bytes).await);
        // The copy keeps the shares until the parse has ended, even if the caller hangs up.
        let body = self.clone();
        blocking(move || {
            let body = body;
            parse_json(&body.bytes)
        })
        .await
    }
}

//! Reading on after a refusal.
//!
//! Many clients send a whole body before they look at the reply. If the server closed the
//! connection at once, they would report a broken pipe instead of the reason.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::Request;
use axum::http::header;
use futures_util::StreamExt;
use hyper::body::{Frame, SizeHint};

const LONGEST_DRAIN: Duration = Duration::from_secs(5);

/// A body whose unread rest is discarded when it is dropped.
struct Draining(Body);

pub async fn drain_unread(request: Request) -> Request {
    // One that waits to be asked for its body hears the refusal first.
    let is_sending =
        !request.body().is_end_stream() && !request.headers().contains_key(header::EXPECT);
    if is_sending { request.map(|body| Body::new(Draining(body))) } else { request }
}

impl HttpBody for Draining {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Self::Error>>> {
        Pin::new(&mut self.0).poll_frame(context)
    }

    fn size_hint(&self) -> SizeHint {
        self.0.size_hint()
    }
}

impl Drop for Draining {
    fn drop(&mut self) {
        if let (false, Ok(runtime)) =
            (self.0.is_end_stream(), tokio::runtime::Handle::try_current())
        {
            let mut rest = std::mem::take(&mut self.0).into_data_stream();
            let discard = async move { while let Some(Ok(_)) = rest.next().await {} };
            runtime.spawn(tokio::time::timeout(LONGEST_DRAIN, discard));
        }
    }
}

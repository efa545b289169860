//! The one error type, sent as RFC 9457 problem details.

use std::fmt::Display;

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;

pub const PROBLEM_JSON: &str = "application/problem+json";
/// A message may quote the request, which can be large.
const MAX_DETAIL_BYTES: usize = 1_000;

pub type Outcome<T = Response> = Result<T, Problem>;

/// Why a request was refused. Nothing of it was applied, unless the status is 503.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
pub struct Problem {
    #[schema(value_type = String)]
    r#type: &'static str,
    #[schema(value_type = String)]
    title: &'static str,
    pub status: u16,
    /// Names the field and the item at fault, or the limit.
    pub detail: String,
}

impl Problem {
    pub fn new(status: StatusCode, detail: impl Display) -> Self {
        let mut detail = format!("{detail:#}");
        detail.truncate(detail.floor_char_boundary(MAX_DETAIL_BYTES));
        Self {
            r#type: "about:blank",
            title: status.canonical_reason().unwrap_or_default(),
            status: status.as_u16(),
            detail,
        }
    }

    pub fn malformed(detail: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, detail)
    }

    pub fn forbidden(detail: impl Display) -> Self {
        Self::new(StatusCode::FORBIDDEN, detail)
    }

    pub fn unknown(detail: impl Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, detail)
    }

    pub fn conflict(detail: impl Display) -> Self {
        Self::new(StatusCode::CONFLICT, detail)
    }

    pub fn too_large(detail: impl Display) -> Self {
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, detail)
    }

    pub fn bad_value(detail: impl Display) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, detail)
    }

    pub fn not_stored(cause: impl Display) -> Self {
        Self::new(
            StatusCode::INSUFFICIENT_STORAGE,
            format!("the write could not be stored, and was not applied: {cause}"),
        )
    }

    pub fn unavailable(detail: impl Display) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, detail)
    }

    /// Nothing was done, and another node may be able to. Clients never get this one.
    pub fn moved() -> Self {
        Self::new(StatusCode::MISDIRECTED_REQUEST, "the world is between two owners")
    }

    pub fn is_moved(&self) -> bool {
        self.status == StatusCode::MISDIRECTED_REQUEST
    }

    pub fn internal(detail: impl Display) -> Self {
        tracing::error!("{detail:#}");
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, detail)
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let mut response =
            (status, [(header::CONTENT_TYPE, PROBLEM_JSON)], axum::Json(self)).into_response();
        let (name, value) = match status {
            StatusCode::UNAUTHORIZED => (header::WWW_AUTHENTICATE, "Bearer"),
            StatusCode::SERVICE_UNAVAILABLE => (header::RETRY_AFTER, "1"),
            _ => return response,
        };
        response.headers_mut().insert(name, HeaderValue::from_static(value));
        response
    }
}

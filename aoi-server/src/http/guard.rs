//! Holds every request to what its route has declared.

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::{MatchedPath, Request, State};
use axum::http::Method;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::access::{Access, check_sender, role};
use super::app::App;
use crate::error::{Error, Result};

pub struct Declaration {
    pub method: Method,
    pub access: Access,
    /// The names that its query may have.
    pub parameters: Vec<String>,
}

/// By the pattern of the path.
pub type Declarations = HashMap<String, Vec<Declaration>>;

/// Lets a request through with its role, or refuses it.
pub async fn guard(
    State((app, declarations)): State<(Arc<App>, Arc<Declarations>)>,
    mut request: Request,
    next: Next,
) -> Response {
    let route = request.extensions().get::<MatchedPath>().cloned();
    let route = route.as_ref().map_or("", MatchedPath::as_str);
    let method = request.method().clone();
    let at_path = declarations.get(route).map_or(&[][..], Vec::as_slice);
    let handled_as = if method == Method::HEAD { &Method::GET } else { &method };
    let declared = at_path.iter().find(|it| it.method == handled_as);
    let access = declared.map_or_else(|| access_to_refusal(at_path, &method), |it| it.access);

    let role = role(&app.access, request.headers());
    let sender = check_sender(&app.access, app.is_loopback, request.headers());
    let query = declared.zip(request.uri().query()).map_or(Ok(()), check_query);
    let response = match sender.and(role.require(access.least_role())).and(query) {
        Ok(()) => {
            request.extensions_mut().insert(role);
            next.run(request).await
        }
        Err(error) => error.into_response(),
    };
    // Only the route's pattern is logged, since a query may hold a ticket.
    tracing::debug!(%method, route, status = response.status().as_u16());
    app.host.metrics.record_response(response.status().as_u16());
    response
}

/// A caller who gives a parameter counts on its effect, as on that of `dry_run`.
fn check_query((Declaration { parameters, .. }, query): (&Declaration, &str)) -> Result<()> {
    let mut names = form_urlencoded::parse(query.as_bytes()).map(|(name, _)| name);
    let Some(name) = names.find(|name| !parameters.iter().any(|known| known == name)) else {
        return Ok(());
    };
    let known = if parameters.is_empty() { "none".into() } else { parameters.join(", ") };
    Err(Error::malformed(format!(
        "unknown query parameter `{name:.100}`; this route takes {known}"
    )))
}

/// Who may learn that there is no such route, or no such method at this path.
fn access_to_refusal(at_path: &[Declaration], method: &Method) -> Access {
    match at_path {
        [Declaration { access: Access::Public | Access::ReadOrTicket, .. }] => Access::Public,
        _ if method.is_safe() => Access::Read,
        _ => Access::Write,
    }
}

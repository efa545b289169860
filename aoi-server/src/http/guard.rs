//! Holds every request to what its route has declared.

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::{MatchedPath, Request, State};
use axum::http::{HeaderValue, Method, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::access::{Access, check_sender, role};
use super::app::App;

/// Past this, a warning names no more, since proxies refuse long headers.
const MAX_WARNING_CHARS: usize = 200;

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
    let response = match sender.and(role.require(access.least_role())) {
        Ok(()) => {
            request.extensions_mut().insert(role);
            let warning = declared.zip(request.uri().query()).and_then(warn_of_unknown);
            let mut response = next.run(request).await;
            response.headers_mut().extend(warning.map(|warning| (header::WARNING, warning)));
            response
        }
        Err(error) => error.into_response(),
    };
    // Only the route's pattern is logged, since a query may hold a ticket.
    tracing::debug!(%method, route, status = response.status().as_u16());
    app.host.metrics.record_response(response.status().as_u16());
    response
}

/// A route that takes no parameters has always ignored them, so it cannot begin to refuse them.
fn warn_of_unknown((declared, query): (&Declaration, &str)) -> Option<HeaderValue> {
    let unknown: Vec<_> = form_urlencoded::parse(query.as_bytes())
        .filter(|(name, _)| !declared.parameters.iter().any(|known| known == name))
        .map(|(name, _)| String::from_iter(form_urlencoded::byte_serialize(name.as_bytes())))
        .collect();
    let names = Some(unknown.join(", ")).filter(|names| !names.is_empty())?;
    format!("299 - \"unknown query parameters: {names:.MAX_WARNING_CHARS$}\"").try_into().ok()
}

/// Who may learn that there is no such route, or no such method at this path.
fn access_to_refusal(at_path: &[Declaration], method: &Method) -> Access {
    match at_path {
        [Declaration { access: Access::Public | Access::ReadOrTicket, .. }] => Access::Public,
        _ if method.is_safe() => Access::Read,
        _ => Access::Write,
    }
}

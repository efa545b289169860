//! What the OpenAPI document says about all routes at once.

use axum::http::Method;
use utoipa::OpenApi as _;
use utoipa::openapi::path::{Operation, ParameterIn};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{Content, OpenApi, Paths, Ref, RefOr, Required, ResponseBuilder, Schema};

use super::messages::{Incoming, Outgoing};
use super::player_messages::{PlayerMessage, PlayerRequest};
use crate::http::problem::{PROBLEM_JSON, Problem};

#[derive(utoipa::OpenApi)]
#[openapi(
    info(
        description = "Changes are staged, and a tick commits them and says what entered and left each observer's view."
    ),
    tags((name = "first steps", description = "Try these in order. They make what the examples below need.")),
    components(schemas(Problem, Incoming, Outgoing, PlayerRequest, PlayerMessage))
)]
struct Outline;

/// These are shown a second time, at the top of the page.
const FIRST_STEPS: [&str; 4] = ["put_world", "batch", "put_entity", "tick"];

pub fn outline() -> OpenApi {
    Outline::openapi()
}

/// Adds the token, and the errors that any route can give.
pub fn complete(mut api: OpenApi) -> OpenApi {
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    api.components.get_or_insert_default().add_security_scheme("token", bearer);
    api.security =
        Some(vec![SecurityRequirement::default(), SecurityRequirement::new("token", [""; 0])]);

    api.components.iter_mut().flat_map(|it| it.schemas.values_mut()).for_each(open_flattened_parts);

    let refusals = [
        (
            "4XX",
            "400 malformed, 401 and 403 access, 404 unknown, 408 too slow, 409 conflict or full, 413 too large, 422 a bad value, 429 too many streams or connections",
        ),
        (
            "503",
            "The cluster or the store cannot answer now: try again after `Retry-After`. A write may have been applied",
        ),
        ("507", "The write could not be stored, and was not applied"),
    ];
    for (_, _, operation) in operations(&mut api.paths) {
        simplify_optional_body(operation);
        if operation.operation_id.as_deref().is_some_and(|id| FIRST_STEPS.contains(&id)) {
            operation.tags.get_or_insert_default().push("first steps".into());
        }
        for (status, description) in refusals {
            let problem = Content::new(Some(Ref::from_schema_name("Problem")));
            let response =
                ResponseBuilder::new().description(description).content(PROBLEM_JSON, problem);
            operation.responses.responses.insert(status.into(), response.build().into());
        }
    }
    api
}

/// A flattened struct becomes one part of an `allOf`. A part that forbade unknown fields would
/// forbid those of the other parts.
fn open_flattened_parts(schema: &mut RefOr<Schema>) {
    match schema {
        RefOr::T(Schema::OneOf(choice)) => choice.items.iter_mut().for_each(open_flattened_parts),
        RefOr::T(Schema::AllOf(whole)) => whole.items.iter_mut().for_each(|part| match part {
            RefOr::T(Schema::Object(part)) => part.additional_properties = None,
            nested => open_flattened_parts(nested),
        }),
        _ => {}
    }
}

/// utoipa writes an `Option` of a body as `oneOf` it and `null`, which generators of clients
/// cannot read. That the body is not required says enough.
fn simplify_optional_body(operation: &mut Operation) {
    let Some(RefOr::T(body)) = &mut operation.request_body else { return };
    for content in body.content.values_mut() {
        let RefOr::T(content) = content else { continue };
        if let Some(RefOr::T(Schema::OneOf(choice))) = &content.schema {
            content.schema = choice.items.iter().find(|it| matches!(it, RefOr::Ref(_))).cloned();
            body.required = Some(Required::False);
        }
    }
}

pub fn query_parameters(operation: &Operation) -> Vec<String> {
    let in_query = operation.parameters.iter().flatten().filter_map(|parameter| match parameter {
        RefOr::T(it) if it.parameter_in == ParameterIn::Query => Some(it.name.clone()),
        _ => None,
    });
    in_query.collect()
}

pub fn operations(paths: &mut Paths) -> impl Iterator<Item = (&str, Method, &mut Operation)> {
    paths.paths.iter_mut().flat_map(|(path, item)| {
        let by_method = [
            (Method::GET, &mut item.get),
            (Method::PUT, &mut item.put),
            (Method::PATCH, &mut item.patch),
            (Method::POST, &mut item.post),
            (Method::DELETE, &mut item.delete),
        ];
        by_method.into_iter().filter_map(|(method, it)| Some((path.as_str(), method, it.as_mut()?)))
    })
}

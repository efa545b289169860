//! What the OpenAPI document says about all routes at once.

use utoipa::OpenApi as _;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{Content, OpenApi, Ref, ResponseBuilder};

use crate::problem::{PROBLEM_JSON, Problem};

#[derive(utoipa::OpenApi)]
#[openapi(
    info(
        description = "Changes are staged, and a tick commits them and says what entered and left each observer's view."
    ),
    components(schemas(Problem))
)]
struct Outline;

pub fn outline() -> OpenApi {
    Outline::openapi()
}

/// Adds the token, and the errors that any route can give.
pub fn complete(mut api: OpenApi) -> OpenApi {
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    api.components.get_or_insert_default().add_security_scheme("token", bearer);
    api.security =
        Some(vec![SecurityRequirement::default(), SecurityRequirement::new("token", [""; 0])]);

    let refusals = [
        (
            "4XX",
            "400 malformed, 401 and 403 access, 404 unknown, 408 too slow, 409 conflict or full, 413 too large, 422 a bad value, 429 too many streams",
        ),
        ("503", "In a cluster: try again after `Retry-After`. A write may have been applied"),
        ("507", "The write could not be stored, and was not applied"),
    ];
    for item in api.paths.paths.values_mut() {
        for operation in
            [&mut item.get, &mut item.put, &mut item.patch, &mut item.post, &mut item.delete]
                .into_iter()
                .flatten()
        {
            for (status, description) in refusals {
                let problem = Content::new(Some(Ref::from_schema_name("Problem")));
                let response =
                    ResponseBuilder::new().description(description).content(PROBLEM_JSON, problem);
                operation.responses.responses.insert(status.into(), response.build().into());
            }
        }
    }
    api
}

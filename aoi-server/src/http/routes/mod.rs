//! Every route, and who may call it. A handler's comment and types are its OpenAPI description.

mod admission;
mod binary;
mod document;
mod entities;
mod feed;
mod messages;
mod operations;
mod paging;
mod parameters;
mod past;
mod player;
mod player_messages;
mod query;
mod sight;
mod socket;
mod stream;
mod tickets;
mod ticks;
mod walls;
mod websocket;
mod worlds;

use std::sync::Arc;

use axum::Router;
use axum::http::Method;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use utoipa_swagger_ui::{Config, SwaggerUi};

pub use stream::LAST_EVENT_ID;

use super::access::Access::{Public, Read, ReadOrTicket, Write};
use super::app::App;
use super::guard::{Declaration, Declarations};

pub fn all() -> (Router<Arc<App>>, Declarations) {
    let table = [
        (Read, routes!(worlds::list_worlds)),
        (Read, routes!(worlds::get_world)),
        (Write, routes!(worlds::put_world, worlds::delete_world)),
        (Read, routes!(worlds::get_image)),
        (Write, routes!(worlds::put_image)),
        (Read, routes!(past::past)),
        (Read, routes!(walls::get_walls)),
        (Write, routes!(walls::put_walls, walls::patch_walls, walls::delete_walls)),
        (Read, routes!(entities::list_entities)),
        (Read, routes!(entities::get_entity)),
        (Write, routes!(entities::put_entity, entities::patch_entity, entities::delete_entity)),
        (Write, routes!(ticks::batch)),
        (Write, routes!(ticks::tick)),
        (Read, routes!(ticks::diffs)),
        (Read, routes!(sight::visible)),
        (Read, routes!(sight::watchers)),
        (Read, routes!(sight::due)),
        (Read, routes!(sight::sees)),
        (Read, routes!(sight::all_visible)),
        (Read, routes!(query::query)),
        (Read, routes!(query::point_watchers)),
        (ReadOrTicket, routes!(stream::stream)),
        // Each message is held to the ticket, or else to the role.
        (ReadOrTicket, routes!(player::player_socket)),
        (Write, routes!(tickets::ticket)),
        (Write, routes!(tickets::close_sessions)),
        // Each message that writes is checked by itself.
        (Read, routes!(socket::socket)),
        (Public, routes!(operations::healthz)),
        (Public, routes!(operations::readyz)),
        (Read, routes!(operations::metrics)),
    ];

    let mut router = OpenApiRouter::with_openapi(document::outline());
    let mut declarations = Declarations::new();
    for (access, (schemas, mut paths, handlers)) in table {
        for (path, method, operation) in document::operations(&mut paths) {
            let parameters = document::query_parameters(operation);
            let declaration = Declaration { method, access, parameters };
            declarations.entry(path.into()).or_default().push(declaration);
        }
        router = router.routes((schemas, paths, handlers));
    }

    let (router, api) = router.split_for_parts();
    let docs = SwaggerUi::new("/docs")
        .url("/openapi.json", document::complete(api))
        .config(Config::default().validator_url("none").use_base_layout());
    for path in ["/openapi.json", "/docs", "/docs/", "/docs/{*rest}"] {
        let public = Declaration { method: Method::GET, access: Public, parameters: Vec::new() };
        declarations.insert(path.into(), vec![public]);
    }
    (router.merge(docs), declarations)
}

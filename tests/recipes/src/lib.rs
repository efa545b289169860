//! The JSON of `docs/recipes.md`, made from that page's Rust.
//!
//! Each Rust block runs on a world that records what was staged for each tick. Those requests go to
//! a real server, which must give the same events. They and its replies follow the block.

mod recording;

use aoi_tests::Server;
use serde_json::json;

use recording::Tick;

pub const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/recipes.md");
const PAGE: &str = include_str!("../../../docs/recipes.md");

type Recipe = fn() -> Result<(), aoi_core::Error>;

const RECIPES: &[Recipe] = include!(concat!(env!("OUT_DIR"), "/recipes.rs"));

/// The page, with the right JSON after each Rust block.
pub fn page() -> String {
    let server = Server::start(&[]);
    let mut parts = PAGE.split("```rust\n");
    let mut page = parts.next().unwrap_or_default().to_owned();
    for (part, recipe) in parts.zip(RECIPES) {
        let title = page.lines().rfind(|line| line.starts_with('#')).unwrap_or_default();
        recipe().unwrap_or_else(|error| panic!("{title}: {error}"));
        let json = replay(&server, title, &recording::take());
        let (code, rest) = part.split_once("```\n").expect("every block is closed");
        let old = rest.strip_prefix("\n```jsonc\n").and_then(|it| it.split_once("```\n"));
        let rest = old.map_or(rest, |(_, rest)| rest);
        page += &format!("```rust\n{code}```\n\n```jsonc\n{json}```\n{rest}");
    }
    page
}

/// The requests as they were sent, with each tick's reply as a comment.
fn replay(server: &Server, title: &str, ticks: &[Tick]) -> String {
    assert!(!ticks.is_empty(), "{title}: a recipe must call `World::tick`");
    server.put("recipe", json!({}));
    let mut text = String::new();
    for Tick { walls, batch, reply } in ticks {
        if let Some(walls) = walls {
            server.send("PUT", "recipe/walls", walls).json();
            text += &format!("// PUT /walls\n{walls}\n// POST /tick\n");
        }
        let served = server.send("POST", "recipe/tick", batch);
        assert_eq!(&served.json(), reply, "{title}: the server and the library differ on {batch}");
        text += &format!("{batch}\n// {}\n", served.text.replace("},{", "},\n//   {"));
    }
    server.send("DELETE", "recipe", "").json();
    text
}

#[test]
fn the_json_is_that_of_the_rust() {
    let page = page();
    let stale = page.lines().zip(PAGE.lines()).find(|(new, old)| new != old);
    assert!(page == PAGE, "run `cargo xtask generate`: {stale:?}");
}

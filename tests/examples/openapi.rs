//! Saves the OpenAPI document that the server serves: `cargo xtask generate`.

fn main() -> std::io::Result<()> {
    let path = std::env::args().nth(1).expect("the file to write is given");
    std::fs::write(path, format!("{:#}\n", aoi_tests::Server::start(&[]).get("/openapi.json")))
}

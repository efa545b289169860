//! Renews the JSON of the recipes: `cargo xtask generate`.

fn main() -> std::io::Result<()> {
    std::fs::write(aoi_recipes::PATH, aoi_recipes::page())
}

//! Makes each Rust block of the page a function, whose `World` records its ticks.

use std::path::Path;
use std::{env, fs, io};

const PAGE: &str = "../../docs/recipes.md";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={PAGE}");
    let page = fs::read_to_string(PAGE)?;
    let mut list = String::from("&[\n");
    for rest in page.split("```rust\n").skip(1) {
        let (code, _) = rest.split_once("```").expect("every block is closed");
        list += &format!("|| {{\n{}}},\n", code.replace("aoi_core::", "crate::recording::"));
    }
    let folder = env::var_os("OUT_DIR").expect("cargo sets it");
    fs::write(Path::new(&folder).join("recipes.rs"), list + "]")
}

//! Gives the linker the board's memory: a micro:bit's for a Cortex-M0, or else an MPS2's.

use std::{env, fs};

fn main() {
    let [target, out] = ["TARGET", "OUT_DIR"].map(|name| env::var(name).expect("cargo sets it"));
    if target.starts_with("thumb") {
        let ram = if target.starts_with("thumbv6m") { "16K" } else { "256K" };
        let memory = format!(
            "MEMORY {{ FLASH : ORIGIN = 0, LENGTH = 256K\nRAM : ORIGIN = 0x20000000, LENGTH = {ram} }}"
        );
        fs::write(format!("{out}/memory.x"), memory).expect("OUT_DIR is writable");
        println!("cargo::rustc-link-search={out}\ncargo::rustc-link-arg-bins=-Tlink.x");
    }
}

//! The C interface, which is also the wasm module's. `docs/c.md` is its manual.
//!
//! Each module uses only those to its left: `status`, `pointers`, `structs` and `items`, `world`,
//! and then the calls.
//!
//! # Safety
//!
//! Every function asks the same of its caller: each pointer is null or valid for its stated count,
//! and one world is used by one thread at a time. `pointers` is where pointers become references.

#![expect(unsafe_code, reason = "this crate is a foreign boundary")]

mod cells;
mod changes;
mod explain;
mod insert;
mod items;
#[cfg(test)]
mod out_of_memory;
mod pointers;
mod queries;
mod settings;
mod staged;
mod status;
mod structs;
mod ticks;
mod updates;
#[cfg(target_family = "wasm")]
mod wasm;
mod world;

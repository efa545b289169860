//! The C interface, which is also the wasm module's. `docs/c.md` is its manual.
//!
//! # Safety
//!
//! Every function asks the same of its caller: each pointer is null or valid for its stated count,
//! and one world is used by one thread at a time. `boundary` is where pointers become references.

#![expect(unsafe_code, reason = "this crate is a foreign boundary")]

mod boundary;
mod entities;
mod explain;
mod queries;
mod ticks;
mod types;
#[cfg(target_family = "wasm")]
mod wasm;
mod world;

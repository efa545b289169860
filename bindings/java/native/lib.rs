//! The native methods of `aoi.engine.Native`. Java's `World` is their only caller.

#![expect(unsafe_code, reason = "a world and a direct buffer reach native code as addresses")]

mod calls;
mod guard;

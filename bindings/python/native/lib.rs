//! `aoi_engine._native`. The package's Python turns users' arrays and keywords into what this takes.

mod contacts;
mod engine;
mod errors;
mod lists;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use super::{contacts::contacts, engine::Engine};
}

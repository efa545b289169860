//! Failures as Python's usual exceptions.

use aoi_bindings::cause_of;
use aoi_core::Error;
use pyo3::exceptions::{PyKeyError, PyMemoryError, PyRuntimeError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pythonize::Depythonizer;
use serde::de::DeserializeOwned;

pub fn raise(failure: impl Into<anyhow::Error>) -> PyErr {
    let failure = match failure.into().downcast::<PyErr>() {
        Ok(error) => return error,
        Err(failure) => failure,
    };
    let message = format!("{failure:#}");
    match cause_of(&failure) {
        Some(Error::UnknownEntity { .. }) => PyKeyError::new_err(message),
        Some(Error::Full { .. }) => PyRuntimeError::new_err(message),
        Some(Error::OutOfMemory) => PyMemoryError::new_err(message),
        _ => PyValueError::new_err(message),
    }
}

/// Reads keywords, and names the one that is unknown or of the wrong type.
pub fn parse<T: DeserializeOwned>(fields: &Bound<'_, PyAny>) -> PyResult<T> {
    serde_path_to_error::deserialize(&mut Depythonizer::from_object(fields))
        .map_err(|error| PyTypeError::new_err(error.to_string()))
}

//! Parsing JSON, with errors that name the field at fault.

use serde::de::{DeserializeOwned, IgnoredAny};

use crate::error::{Error, Result};

pub fn parse_json<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let text = str::from_utf8(bytes)
        .map_err(|error| Error::malformed(format!("the body is not UTF-8: {error}")))?;
    serde_json::from_str(text).map_err(|error| explain::<T>(text, &error))
}

/// Parses again to find the field at fault, which would slow every good request.
fn explain<T: DeserializeOwned>(text: &str, error: &serde_json::Error) -> Error {
    let again =
        serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_str(text));
    let path = again
        .err()
        .map(|error| error.path().to_string())
        .filter(|path| !matches!(&**path, "." | "?"));
    let detail = path.map_or(error.to_string(), |path| format!("{path}: {error}"));
    // serde_json blames the syntax for a number that is too large, and for a name that is no string.
    if error.is_data() || serde_json::from_str::<IgnoredAny>(text).is_ok() {
        Error::invalid(detail.replacen("expected value", "expected a name in quotes", 1))
    } else {
        Error::malformed(format!("the body is not JSON: {detail}"))
    }
}

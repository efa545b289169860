//! Reading a request's path and query, with our own error for every refusal.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use utoipa::IntoParams;

use super::app::App;
use crate::error::{Error, Result};
use crate::host::HostedWorld;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub struct WorldPath {
    /// Up to 128 of the letters, digits and `-_.:@`.
    #[param(example = "arena")]
    pub world: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub struct EntityPath {
    #[param(example = "arena")]
    pub world: String,
    #[param(example = "1")]
    pub id: String,
}

/// The parameters in the path.
pub struct Path<T>(pub T);

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Path<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let path = axum::extract::Path::from_request_parts(parts, state).await;
        path.map(|path| Self(path.0)).map_err(|rejection| Error::malformed(rejection.body_text()))
    }
}

/// The parameters in the query.
pub struct Query<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let query = axum::extract::Query::try_from_uri(&parts.uri);
        query
            .map(|query| Self(query.0))
            .map_err(|rejection| Error::malformed(rejection.body_text()))
    }
}

/// The world that the path names.
pub struct Named(pub Arc<HostedWorld>);

impl FromRequestParts<Arc<App>> for Named {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        let Path(WorldPath { world }) = Path::from_request_parts(parts, app).await?;
        app.registry.find(&world).map(Self)
    }
}

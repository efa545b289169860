//! What stands in for the cluster in a build without it.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;

use crate::host::TickSink;
use crate::http::App;
use crate::options::ClusterOptions;
use crate::registry::Registry;

pub enum Cluster {}

impl Cluster {
    pub async fn connect(_: &ClusterOptions, _: SocketAddr) -> anyhow::Result<Arc<Self>> {
        anyhow::bail!("--nats needs a build with the feature `cluster`, which is a default one")
    }

    pub fn start(&self, _: &Arc<Registry>) {}

    pub fn relay(&self, _: &Arc<App>, _: Router<Arc<App>>) -> Router<Arc<App>> {
        match *self {}
    }

    pub fn tick_sink(&self) -> Option<Arc<dyn TickSink>> {
        match *self {}
    }

    pub async fn leave(&self, _: &Arc<Registry>) {}
}

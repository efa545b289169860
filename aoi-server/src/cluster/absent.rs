//! What stands in for the cluster in a build without it.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;

use crate::app::App;
use crate::options::ClusterOptions;
use crate::room::{Frame, Room};

pub enum Cluster {}

impl Cluster {
    pub async fn connect(_: &ClusterOptions, _: SocketAddr) -> anyhow::Result<Arc<Self>> {
        anyhow::bail!("--nats needs a build with the feature `cluster`, which is a default one")
    }

    pub fn take_part(&self, _: &Arc<App>) {}

    pub fn relay(&self, _: &Arc<App>, _: Router<Arc<App>>) -> Router<Arc<App>> {
        match *self {}
    }

    pub fn announce(&self, _: &App, _: &Room, _: &Arc<Frame>) {}

    pub async fn leave(&self, _: &Arc<App>) {}
}

//! Passing notices for players between nodes, since a player's socket may be on any of them.

use std::sync::Arc;

use futures_util::StreamExt;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use super::node::Cluster;
use crate::host::Broadcast;
use crate::registry::Registry;

/// Past this many that wait for NATS, notices reach only the players on their own node.
const BACKLOG: usize = 100_000;

/// A message on `NAME.notices`. A later format gets another subject.
#[derive(Serialize, Deserialize)]
struct Envelope {
    from: String,
    broadcast: Broadcast,
}

impl Cluster {
    /// Goes on for as long as it is polled.
    pub(super) async fn exchange_notices(self: Arc<Self>, registry: Arc<Registry>) {
        let (client, subject) = (&self.nats.client, format!("{}.notices", self.nats.name));
        let (sender, mut outgoing) = mpsc::channel(BACKLOG);
        let _ = registry.host.broadcasts.set(sender);
        let Ok(mut incoming) = client.subscribe(subject.clone()).await else { return };
        let send = async {
            while let Some(broadcast) = outgoing.recv().await {
                let envelope = Envelope { from: self.address.clone(), broadcast };
                let bytes = serde_json::to_vec(&envelope).expect("notices are plain data");
                // One that came late could close a socket that has opened since.
                let _ = self.nats.call(client.publish(subject.clone(), bytes.into())).await;
            }
        };
        let receive = async {
            while let Some(message) = incoming.next().await {
                let envelope = serde_json::from_slice::<Envelope>(&message.payload).ok();
                let Some(envelope) = envelope.filter(|it| it.from != self.address) else {
                    continue;
                };
                let Broadcast { world, epoch, notice } = envelope.broadcast;
                let here = registry.find(&world).into_iter().chain(self.copies.world(&world));
                here.filter(|it| it.epoch == epoch).for_each(|it| it.sessions.tell(notice.clone()));
            }
        };
        tokio::join!(send, receive);
    }
}

//! Publishing each tick's diffs on plain NATS subjects, without ever delaying a tick.

use std::sync::Arc;

use aoi_formats::Id;
use serde::Serialize;
use serde_json::json;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

use super::nats::{Nats, escape};
use crate::error::Result;
use crate::host::TickSink;
use crate::world::{DiffView, Frame, WorldState};

/// How many events may wait to be published. A tick counts as some more than it has.
const BACKLOG: u32 = 4_000_000;
const TICK_WEIGHT: usize = 40;

pub struct Publisher {
    nats: Arc<Nats>,
    queue: mpsc::UnboundedSender<QueuedTick>,
    backlog: Arc<Semaphore>,
}

struct QueuedTick {
    world: String,
    epoch: u32,
    frame: Arc<Frame>,
    _share: OwnedSemaphorePermit,
}

#[derive(Serialize)]
struct TickedDiff<'a> {
    tick: u64,
    #[serde(flatten)]
    diff: &'a DiffView<'a>,
}

impl Publisher {
    pub fn spawn(nats: Arc<Nats>) -> Self {
        let ((queue, mut waiting), connection) =
            (mpsc::unbounded_channel::<QueuedTick>(), nats.clone());
        tokio::spawn(async move {
            while let Some(tick) = waiting.recv().await {
                // A tick that fails has no closing message, which is how its readers know.
                let _ = tick.publish(&connection).await;
            }
        });
        Self { nats, queue, backlog: Arc::new(Semaphore::new(BACKLOG as usize)) }
    }

    pub async fn flush(&self) {
        let _ = self.backlog.acquire_many(BACKLOG).await;
        let _ = self.nats.call(self.nats.client.flush()).await;
    }
}

impl TickSink for Publisher {
    fn offer(&self, state: &WorldState, frame: &Arc<Frame>) -> bool {
        let weight = (frame.size() + TICK_WEIGHT).min(BACKLOG as usize) as u32;
        self.backlog.clone().try_acquire_many_owned(weight).is_ok_and(|share| {
            let (world, frame) = (escape(&state.name), frame.clone());
            self.queue
                .send(QueuedTick { world, epoch: state.epoch(), frame, _share: share })
                .is_ok()
        })
    }
}

impl QueuedTick {
    async fn publish(&self, nats: &Nats) -> Result<()> {
        let (Self { world, epoch, .. }, reply) = (self, self.frame.reply(None));
        let send = async |subject: String, bytes: Vec<u8>| {
            nats.call(nats.client.publish(subject, bytes.into()))
                .await?
                .map_err(super::nats::unreachable)
        };
        let (tick, diffs) = (reply.tick, reply.diffs.unwrap_or_default());
        for diff in &diffs {
            let bytes = serde_json::to_vec(&TickedDiff { tick, diff }).ok();
            let bytes = bytes
                .filter(|bytes| bytes.len() <= nats.client.max_payload())
                .unwrap_or_else(|| {
                    json!({"tick": tick, "observer": diff.observer, "resync": true})
                        .to_string()
                        .into()
                });
            let observer = match diff.observer {
                Id::Number(number) => number.to_string(),
                Id::Text(text) => escape(text),
            };
            send(format!("{}.diffs.{world}.{observer}", nats.name), bytes).await?;
        }
        let closing =
            json!({"tick": tick, "epoch": epoch, "diffs": diffs.len(), "resync": reply.resync});
        send(format!("{}.ticks.{world}", nats.name), closing.to_string().into()).await
    }
}

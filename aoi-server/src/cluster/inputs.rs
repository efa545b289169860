//! Passing the messages of a copy's players on to the world's owner.

use std::sync::Arc;
use std::time::{Duration, Instant};

use aoi_formats::Id;
use async_nats::RequestErrorKind;
use foldhash::HashMap;
use futures_util::StreamExt;
use serde::{Deserialize, Serialize};
use tokio::time::{sleep, timeout};

use super::directory::Owner;
use super::nats::escape;
use super::node::Cluster;
use crate::error::Error;
use crate::host::HostedWorld;
use crate::registry::Registry;
use crate::world::{Mail, PRESENCE, Said};

/// In a world whose ticks are rarer than this, or cannot be foreseen, inputs go as they come.
const LEAST_HZ: f64 = 2.0;
const SOON: Duration = Duration::from_millis(20);
/// How far into a tick its batch goes: late, for fresh moves, but in time for the next.
const PHASE: f64 = 0.6;
const TAKEN: &[u8] = b"taken";

/// A message on `NAME.players.ADDRESS`. A later format gets another subject.
#[derive(Serialize, Deserialize)]
struct Envelope {
    world: String,
    epoch: u32,
    inputs: Mail,
}

fn may_be_lost() -> Error {
    Error::unavailable(
        "the world changed its node, and your last events and inputs may have been lost",
    )
}

async fn wait_for_turn(copy: &HostedWorld) {
    let now = copy.status();
    if now.tick_hz < LEAST_HZ {
        return sleep(SOON).await;
    }
    let period = Duration::from_secs_f64(1.0 / now.tick_hz);
    drop(timeout(period, copy.watch().wait_for(|next| next.tick > now.tick)).await);
    sleep(period.mul_f64(PHASE)).await;
}

impl Cluster {
    fn inputs_subject(&self, address: &str) -> String {
        format!("{}.players.{}", self.nats.name, escape(address))
    }

    /// Goes on for as long as it is polled.
    pub(super) async fn send_inputs(&self, copy: &HostedWorld) {
        let (mut present, mut sent) = (Vec::new(), Instant::now());
        // By player whose words the owner may still hold: that owner, the tick by which they are stored, and what
        // stands in for them if they are lost.
        let mut in_flight = HashMap::<Id, (String, u64, Option<Said>)>::default();
        loop {
            wait_for_turn(copy).await;
            copy.pass_on_refusals();
            // Between two owners, they wait here.
            let Owner::Alive(owner) = self.directory.owner(&copy.name) else { continue };
            let tick = copy.status().tick;
            in_flight.retain(|_, (_, stored_by, _)| *stored_by > tick);
            let mut losses = Mail::default();
            for (id, (.., loss)) in in_flight.extract_if(|_, (holder, ..)| *holder != owner.id) {
                copy.inbox.refuse(id, may_be_lost());
                losses.said.extend(loss);
            }
            copy.inbox.put_back(losses);
            let inputs = copy.inbox.take();
            let is_due = !present.is_empty() && sent.elapsed() > PRESENCE / 6;
            if inputs.has_messages() || inputs.present != present || is_due {
                (present, sent) = (inputs.present.clone(), Instant::now());
                for said in &inputs.said {
                    let loss = said.loss().or_else(|| in_flight.remove(&said.from)?.2);
                    in_flight.insert(said.from.clone(), (owner.id.clone(), tick + 2, loss));
                }
                self.deliver(copy, &owner.lease.address, inputs).await;
            }
        }
    }

    async fn deliver(&self, copy: &HostedWorld, address: &str, inputs: Mail) {
        let (client, mut parts) = (&self.nats.client, vec![inputs]);
        let mut undelivered = Mail::default();
        while let Some(inputs) = parts.pop() {
            let mut envelope = Envelope { world: copy.name.clone(), epoch: copy.epoch, inputs };
            let bytes = serde_json::to_vec(&envelope).expect("inputs are plain data");
            if bytes.len() > client.max_payload() {
                parts.extend(envelope.inputs.halves().into_iter().flatten().rev());
                continue;
            }
            // Once a part has failed, the rest wait with it, and so keep their order.
            if !undelivered.has_messages() && self.nats.check_connection().is_ok() {
                let request = client.request(self.inputs_subject(address), bytes.into());
                match self.nats.call(request).await {
                    Ok(Ok(reply)) if reply.payload == TAKEN => continue,
                    Ok(Ok(_)) => {}
                    Ok(Err(error)) if error.kind() == RequestErrorKind::NoResponders => {}
                    // It may have arrived, and neither an event nor an input must come twice.
                    _ => {
                        let said = &mut envelope.inputs.said;
                        said.iter()
                            .for_each(|it| copy.inbox.refuse(it.from.clone(), may_be_lost()));
                        *said = said.iter().filter_map(Said::loss).collect();
                    }
                }
            }
            undelivered.append(envelope.inputs);
        }
        copy.inbox.put_back(undelivered);
    }

    pub(super) async fn receive_inputs(self: Arc<Self>, registry: Arc<Registry>) {
        let client = &self.nats.client;
        let Ok(mut messages) = client.subscribe(self.inputs_subject(&self.address)).await else {
            return;
        };
        while let Some(message) = messages.next().await {
            let take = |Envelope { world, epoch, inputs }| {
                let world =
                    registry.find(&world).ok().filter(|it| it.is_current() && it.epoch == epoch)?;
                world.inbox.receive(inputs, world.ids);
                world.pass_on_refusals();
                Some(())
            };
            let taken = serde_json::from_slice(&message.payload).ok().and_then(take);
            if let Some(reply) = message.reply {
                let _ = client.publish(reply, taken.map_or(&[][..], |_| TAKEN).into()).await;
            }
        }
    }
}

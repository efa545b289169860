//! A copy of a world that another node owns. It applies that node's commands, and has no clock.

use std::sync::Arc;

use super::hosted::HostedWorld;
use super::shared::{Host, blocking};
use super::status::{Phase, Status};
use crate::error::{Error, Result};
use crate::store::Stored;
use crate::world::WorldState;

impl HostedWorld {
    pub fn copy(state: WorldState, host: Arc<Host>) -> Arc<Self> {
        Self::new(state, host, |_| {})
    }

    /// Takes one write of the owner's, as its [`Log`](crate::store::Log) was given it.
    pub async fn follow(self: &Arc<Self>, first: u64, mut records: Vec<Vec<u8>>) -> Result<()> {
        let (copy, mut state) = (self.clone(), self.state.clone().write_owned().await);
        self.check_current()?;
        blocking(move || {
            if first == 0 {
                let commands = records.split_off(records.len().min(1));
                copy.compare(&mut state, Stored::from_records(records))?;
                records = commands;
            }
            for command in records {
                let before = state.core.last_tick();
                copy.heed(&state.replay(&command, &copy.host.limits).map_err(Error::internal)?);
                let tick = state.core.last_tick();
                if tick > before {
                    copy.streams.advance(&state, &state.history.frame(tick), &copy.host);
                }
            }
            copy.status.send_replace(Status::of(&state));
            Ok(())
        })
        .await
    }

    /// Holds the copy to the owner's image, which is missing if the world was deleted.
    fn compare(&self, state: &mut WorldState, image: Option<Stored>) -> Result<()> {
        let load = |image| WorldState::load(&self.name, image, &self.host.limits);
        let truth = image.map(load).transpose().map_err(Error::internal)?;
        let truth = truth.map(|truth| truth.stored_in(state.log()));
        let Some(mut truth) = truth.filter(|truth| truth.epoch() == self.epoch) else {
            self.streams.close(state);
            self.end(Phase::Deleted);
            return Err(Error::no_such_world(&self.name));
        };
        if truth.digest() != state.digest() {
            tracing::warn!(
                "the copy of {} differs from its owner's image, and is reloaded",
                self.name
            );
            self.host.metrics.reloaded_copies.inc();
            truth.inbox = state.inbox.clone();
            *state = truth;
            // Their connections stay open, and go on with a snapshot.
            self.streams.cut_off();
        }
        Ok(())
    }
}

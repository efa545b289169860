//! The clock of a world that ticks by itself.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::time::{Instant, sleep, sleep_until};

use super::hosted::HostedWorld;
use super::shared::blocking;
use super::status::{Phase, Status};
use crate::world::{Command, Condition};

const RETRY: Duration = Duration::from_secs(1);

impl HostedWorld {
    async fn wait_until_frozen_for(&self, time: Duration) {
        drop(self.frozen.subscribe().wait_for(Option::is_some).await);
        sleep(time).await;
    }

    async fn try_to_thaw(&self) {
        let mut state = self.state.clone().write_owned().await;
        if self.is_current() && blocking(move || state.save()).await.is_ok() {
            self.thaw();
        }
    }

    /// Ticks the world at whatever rate it is set to, for as long as it is here.
    pub(super) async fn run_clock(self: Arc<Self>) {
        let mut status = self.watch();
        let mut last = Instant::now();
        loop {
            let Status { tick_hz, phase, .. } = *status.borrow();
            if phase != Phase::Serving {
                return;
            }
            let period = Duration::try_from_secs_f64(1.0 / tick_hz).unwrap_or_default();
            tokio::select! {
                () = status.wait_for(|now| now.tick_hz != tick_hz || now.phase != phase).map(drop) => {
                    last = Instant::now();
                    continue;
                }
                () = sleep_until(last + period), if tick_hz > 0.0 => last += period,
                // Its caller may have been turned away by `/readyz`, so no tick would show that the store works.
                () = self.wait_until_frozen_for(RETRY), if tick_hz == 0.0 => {
                    self.try_to_thaw().await;
                    continue;
                }
            }
            // A tick that could not be stored is counted, and the next one tries again.
            let _ = self.write(Command::tick().when(Condition::ClockTicks), |_, _| Ok(())).await;
            if Instant::now() > last + period {
                self.host.metrics.overruns.inc();
                // The next tick comes at once, and no burst makes up for the rest.
                last = Instant::now() - period;
            }
        }
    }
}

//! Running the engines of one load in turns, so that the machine's moods hit them alike.

use std::time::Instant;

use serde::Serialize;

use crate::engine::{Digest, Engine};
use crate::heap::Memory;
use crate::herd::Herd;
use crate::load::{Against, Load, Motion};
use crate::ours::Ours;
use crate::peers::{PEERS, Peer};
use crate::walls::Tiles;

pub const OURS: &str = "aoi-core";
const TICKS_PER_TURN: usize = 10;

/// One engine's result on one load.
#[derive(Serialize)]
pub struct Row {
    pub load: &'static str,
    pub engine: &'static str,
    pub threads: usize,
    pub median_ms: f64,
    pub p99_ms: f64,
    pub enters: u64,
    pub leaves: u64,
    pub mean_ms: f64,
    pub peak_bytes: u64,
}

struct Runner {
    name: &'static str,
    threads: usize,
    herd: Herd,
    engine: Box<dyn Engine>,
    digest: Digest,
    millis: Vec<f64>,
    memory: Memory,
}

impl Runner {
    fn new(
        load: Load,
        name: &'static str,
        threads: usize,
        new: impl FnOnce(&Herd) -> Box<dyn Engine>,
    ) -> Self {
        let (herd, mut memory) = (Herd::new(load), Memory::default());
        let engine = memory.track(|| new(&herd));
        Self { name, threads, herd, engine, digest: Digest::default(), millis: Vec::new(), memory }
    }

    fn ours(load: Load, threads: usize, tiles: &Tiles) -> Self {
        Self::new(load, OURS, threads, |herd| {
            Box::new(Ours::new(herd, threads, tiles).expect("the load is valid"))
        })
    }

    /// The peer with whichever of its settings is fastest in a short trial.
    fn peer(load: Load, peer: &Peer) -> Self {
        let with = |setting| Self::new(load, peer.name, 1, |herd| (peer.new)(herd, setting));
        let trial = |setting| {
            let mut runner = with(setting);
            runner.run(if load.is_huge() { 2 } else { 8 });
            runner.millis.into_iter().fold(f64::INFINITY, f64::min)
        };
        let times = peer
            .settings
            .iter()
            .map(|&setting| (if peer.settings.len() > 1 { trial(setting) } else { 0.0 }, setting));
        with(times.min_by(|a, b| a.0.total_cmp(&b.0)).expect("a setting").1)
    }

    fn run(&mut self, ticks: usize) {
        for _ in 0..ticks {
            self.herd.advance();
            let elapsed = self.memory.track(|| {
                let start = Instant::now();
                self.engine.tick(&self.herd, &mut self.digest);
                start.elapsed()
            });
            self.millis.push(elapsed.as_secs_f64() * 1e3);
        }
    }

    fn into_row(self) -> Row {
        let (skip, stride) = match self.herd.load.motion {
            Motion::Removal => (0, 2),
            Motion::Spawn => (1, 2),
            _ => (0, 1),
        };
        let mut millis: Vec<_> = self.millis.into_iter().skip(skip).step_by(stride).collect();
        millis.sort_by(f64::total_cmp);
        Row {
            load: self.herd.load.name,
            engine: self.name,
            threads: self.threads,
            median_ms: millis[millis.len() / 2],
            p99_ms: millis[(millis.len() * 99).div_ceil(100) - 1],
            enters: self.digest.enters,
            leaves: self.digest.leaves,
            mean_ms: millis.iter().sum::<f64>() / millis.len() as f64,
            peak_bytes: self.memory.peak as u64,
        }
    }
}

/// The first row is `aoi-core` on one thread. `peers` names those to run; empty is all.
pub fn race(
    load: Load,
    peers: &[String],
    ticks: Option<usize>,
    tiles: &Tiles,
) -> Result<Vec<Row>, String> {
    let mut runners = vec![Runner::ours(load, 1, tiles)];
    match load.against {
        Against::Load(other) => runners.push(Runner::ours(*other, 1, tiles)),
        Against::Peers(_) => {
            let wanted = |name: &str| peers.is_empty() || peers.iter().any(|peer| peer == name);
            if load.name == "large" && wanted("parallel") {
                runners.push(Runner::ours(load, 2, tiles));
            }
            runners.extend(
                PEERS.iter().filter(|peer| wanted(peer.name)).map(|peer| Runner::peer(load, peer)),
            );
        }
    }

    let (warm_up, usual) = if load.is_huge() { (10, 10) } else { (50, 100) };
    for runner in &mut runners {
        runner.run(warm_up);
        (runner.digest.enters, runner.digest.leaves, runner.millis) = (0, 0, Vec::new());
    }
    for _ in 0..ticks.unwrap_or(usual).div_ceil(TICKS_PER_TURN).max(1) {
        runners.iter_mut().for_each(|runner| runner.run(TICKS_PER_TURN));
        let differs = |runner: &&Runner| {
            runner.herd.load.name == load.name && runner.digest != runners[0].digest
        };
        if let Some(Runner { name, digest, .. }) = runners.iter().find(differs) {
            return Err(format!(
                "on {}, {name} gave {digest:?} and {OURS} {:?}",
                load.name, runners[0].digest
            ));
        }
    }
    Ok(runners.into_iter().map(Runner::into_row).collect())
}

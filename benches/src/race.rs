//! Running the engines of one load in turns, so that the machine's noise hits them alike.

use std::time::{Duration, Instant};

use serde::Serialize;

use crate::engine::{Digest, Engine};
use crate::heap::Memory;
use crate::herd::Herd;
use crate::load::{Against, Load, Motion};
use crate::ours::Ours;
use crate::peers::{PEERS, PEERS_IN_SPACE, Peer};
use crate::walls::Tiles;

pub const OURS: &str = "aoi-core";
const TICKS_PER_TURN: usize = 10;
/// The peers' settings are tried on at most so many entities, for so many ticks.
const TRIAL_ENTITIES: usize = 25_000;
const TRIAL_TICKS: usize = 4;
/// A load with no peers takes fewer ticks if its warm-up, or its timing, would last longer.
const TIME_LIMIT: Duration = Duration::from_millis(600);

/// Which peers run beside `aoi-core`.
#[derive(Clone, Copy)]
pub enum Field<'a> {
    All,
    Named(&'a [String]),
    /// The crate and the other peer that were fastest in the trial.
    Fastest,
}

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
    /// After the last tick.
    pub held_bytes: u64,
    pub ticks: usize,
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
        let herd = Herd::new(load);
        let mut memory = Memory::default();
        let mut engine = memory.track(|| new(&herd));
        // The first tick fills the sets, and is not counted.
        memory.track(|| engine.tick(&herd, &mut Digest::default()));
        Self { name, threads, herd, engine, digest: Digest::default(), millis: Vec::new(), memory }
    }

    fn ours(load: Load, threads: usize, tiles: &Tiles) -> Self {
        Self::new(load, OURS, threads, |herd| {
            Box::new(Ours::new(herd, threads, tiles).expect("the load is valid"))
        })
    }

    fn peer(load: Load, peer: &Peer, setting: f32) -> Self {
        Self::new(load, peer.name, 1, |herd| (peer.new)(herd, setting))
    }

    /// Gives the milliseconds that it took.
    fn tick(&mut self, digest: &mut Digest) -> f64 {
        self.herd.advance();
        let elapsed = self.memory.track(|| {
            let start = Instant::now();
            self.engine.tick(&self.herd, digest);
            start.elapsed()
        });
        self.engine.outbox().audit(digest);
        elapsed.as_secs_f64() * 1e3
    }

    /// Times `ticks` ticks, or fewer if the deadline passes, but at least one.
    fn run(&mut self, ticks: usize, deadline: Option<Instant>) {
        let mut digest = self.digest;
        for _ in 0..ticks {
            // The world is empty after `new`, and after each round of a `Removal`.
            if self.herd.load.motion == Motion::Removal {
                self.tick(&mut Digest::default());
            }
            let millis = self.tick(&mut digest);
            self.millis.push(millis);
            if self.herd.load.motion == Motion::Spawn {
                self.tick(&mut Digest::default());
            }
            if deadline.is_some_and(|deadline| Instant::now() > deadline) {
                break;
            }
        }
        self.digest = digest;
    }

    fn into_row(self) -> Row {
        let mut millis = self.millis;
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
            held_bytes: self.memory.held as u64,
            ticks: millis.len(),
        }
    }
}

/// The chosen peers, each with the setting that is fastest in a short trial.
fn peers(load: Load, field: Field<'_>) -> Vec<Runner> {
    let trial = |peer: &'static Peer, setting: f32| {
        let mut runner = Runner::peer(load.sample(TRIAL_ENTITIES), peer, setting);
        runner.run(TRIAL_TICKS, None);
        (runner.millis.into_iter().fold(f64::INFINITY, f64::min), peer, setting)
    };
    let is_wanted = |peer: &&Peer| match field {
        Field::Named(names) => names.iter().any(|name| name == peer.name),
        Field::All | Field::Fastest => true,
    };
    let peers = if load.is_in_space() { PEERS_IN_SPACE } else { PEERS };
    let mut results: Vec<_> = (peers.iter().filter(is_wanted))
        .flat_map(|peer| peer.settings.iter().map(move |&setting| trial(peer, setting)))
        .collect();
    results.sort_by(|a, b| a.0.total_cmp(&b.0));

    let mut chosen: Vec<(&Peer, f32)> = Vec::new();
    for (_, peer, setting) in results {
        let is_beaten = chosen.iter().any(|(faster, _)| match field {
            Field::Fastest => faster.is_crate == peer.is_crate,
            Field::All | Field::Named(_) => faster.name == peer.name,
        });
        chosen.extend((!is_beaten).then_some((peer, setting)));
    }
    chosen.into_iter().map(|(peer, setting)| Runner::peer(load, peer, setting)).collect()
}

/// The first row is `aoi-core` on one thread.
pub fn race(
    load: Load,
    field: Field<'_>,
    ticks: Option<usize>,
    tiles: &Tiles,
) -> Result<Vec<Row>, String> {
    let mut runners = vec![Runner::ours(load, 1, tiles)];
    match load.against {
        Against::Nothing | Against::Scaling(_) => {}
        Against::Load(other) => runners.push(Runner::ours(*other, 1, tiles)),
        Against::TwoThreads => runners.push(Runner::ours(load, 2, tiles)),
        Against::Peers => runners.extend(peers(load, field)),
    }

    // Peers must play the same ticks, to be compared.
    let is_limited =
        ticks.is_none() && !matches!(load.against, Against::Peers | Against::TwoThreads);
    let deadline = || is_limited.then(|| Instant::now() + TIME_LIMIT);
    let (warm_up, usual) = match load.observers {
        1_000_000.. => (4, 10),
        100_000.. => (20, 40),
        _ => (30, 100),
    };
    for runner in &mut runners {
        runner.run(warm_up, deadline());
        runner.digest = Digest::default();
        runner.millis.clear();
    }

    let end = deadline();
    for _ in 0..ticks.unwrap_or(usual).div_ceil(TICKS_PER_TURN).max(1) {
        // Each turn has its own limit, so that a slow load leaves time for the one that it varies.
        runners.iter_mut().for_each(|runner| runner.run(TICKS_PER_TURN, deadline()));
        let differs = |runner: &&Runner| {
            runner.herd.load.name == load.name && runner.digest != runners[0].digest
        };
        if let Some(Runner { name, digest, .. }) = runners.iter().find(differs) {
            return Err(format!(
                "on {}, {name} gave {digest:?} and {OURS} {:?}",
                load.name, runners[0].digest
            ));
        }
        if end.is_some_and(|end| Instant::now() > end) {
            break;
        }
    }
    Ok(runners.into_iter().map(Runner::into_row).collect())
}

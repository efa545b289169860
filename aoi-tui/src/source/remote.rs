//! A world on a running server. A thread fetches whole images of it, so that every question is
//! answered here by the same code as for a local source.

use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use aoi_core::World;
use aoi_formats::{Id, Image, Names};
use serde::Deserialize;
use serde::de::IgnoredAny;
use ureq::Agent;

use crate::activity::{Activity, Sample};

const POLL: Duration = Duration::from_millis(100);
const RETRY: Duration = Duration::from_millis(500);
const MAX_REPLY_BYTES: u64 = 2 << 30;
/// A busier world's diffs are not fetched, which leaves the log and the flicker count empty.
const MAX_EVENTS_PER_TICK: u64 = 50_000;

#[derive(Deserialize)]
struct Status {
    tick: u64,
    epoch: u32,
    tick_ms: f64,
    stats: Counts,
}

#[derive(Deserialize)]
struct Counts {
    enters: u64,
    leaves: u64,
}

#[derive(Deserialize)]
struct Ticks {
    #[serde(default)]
    ticks: Vec<Tick>,
}

#[derive(Deserialize)]
struct Tick {
    tick: u64,
    diffs: Vec<Diff>,
}

#[derive(Deserialize)]
struct Diff {
    observer: Id,
    leave: Vec<Id>,
    enter: Vec<Id>,
}

struct Update {
    status: Status,
    ticks: Vec<Tick>,
    world: Box<World>,
    names: Names,
}

pub struct Remote {
    pub name: String,
    pub world: Box<World>,
    pub names: Names,
    /// Why the server cannot be reached.
    pub failure: Option<String>,
    epoch: u32,
    /// It has no room, so the thread idles while nobody takes its updates.
    updates: Receiver<Result<Option<Update>>>,
}

struct Client {
    agent: Agent,
    url: String,
    token: Option<String>,
    /// The tick and epoch of the last image.
    have: Option<(u64, u32)>,
}

impl Remote {
    /// The first fetch must work, so that a wrong URL or token is reported at once.
    pub fn attach(url: &str, token: Option<String>) -> Result<Self> {
        let url = url.trim_end_matches('/');
        ensure!(
            url.starts_with("http://"),
            "only http:// is spoken; reach an https server through a tunnel"
        );
        let (_, name) = url
            .split_once("/v1/worlds/")
            .context("a world's URL is http://HOST:PORT/v1/worlds/NAME")?;
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .timeout_connect(Some(Duration::from_secs(3)));
        let agent = config
            .timeout_global(Some(Duration::from_secs(30)))
            .max_redirects(0)
            .proxy(None)
            .build()
            .into();
        let mut client = Client { agent, url: url.into(), token, have: None };
        let Update { world, names, status, .. } = client
            .fetch()
            .with_context(|| format!("cannot attach to {name}"))?
            .context("no image came")?;
        let (sender, updates) = mpsc::sync_channel(0);
        thread::spawn(move || client.follow(&sender));
        Ok(Self { name: name.into(), world, names, failure: None, epoch: status.epoch, updates })
    }

    /// Takes what the thread has fetched, and returns whether anything changed.
    pub fn update(&mut self, activity: &mut Activity, observer: Option<u64>) -> bool {
        let Ok(updates) = self.updates.try_recv() else { return false };
        let failure = updates.as_ref().err().map(|error| format!("{error:#}"));
        let changed = std::mem::replace(&mut self.failure, failure) != self.failure;
        let Ok(Some(Update { status, ticks, world, names })) = updates else { return changed };
        if std::mem::replace(&mut self.epoch, status.epoch) != status.epoch {
            *activity = Activity::default();
        }
        let (chosen, millis) = (observer.map(|id| names.id(id)), status.tick_ms);
        if ticks.is_empty() {
            activity.sample(Sample {
                millis,
                enters: status.stats.enters,
                leaves: status.stats.leaves,
                flickers: 0,
            });
        }
        for Tick { tick, diffs } in ticks {
            let mut sample = Sample { millis, ..Sample::default() };
            for Diff { observer, leave, enter } in diffs {
                let [left, entered] =
                    [&leave, &enter].map(|ids| ids.iter().filter_map(|id| names.find(id)));
                sample.flickers += activity.flicker.count(
                    tick,
                    names.find(&observer).unwrap_or(u64::MAX),
                    left,
                    entered,
                );
                (sample.leaves, sample.enters) =
                    (sample.leaves + leave.len() as u64, sample.enters + enter.len() as u64);
                for (enters, target) in leave
                    .into_iter()
                    .map(|id| (false, id))
                    .chain(enter.into_iter().map(|id| (true, id)))
                {
                    if chosen.as_ref().is_some_and(|id| *id == observer || *id == target) {
                        activity.log(&tick.to_string(), observer.clone(), enters, target);
                    }
                }
            }
            activity.sample(sample);
        }
        (self.world, self.names) = (world, names);
        true
    }
}

impl Client {
    fn get(&self, path: &str) -> Result<Vec<u8>> {
        let mut request = self.agent.get(format!("{}{path}", self.url));
        if let Some(token) = &self.token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        let mut response = request.call()?;
        let body = response.body_mut().with_config().limit(MAX_REPLY_BYTES).read_to_vec()?;
        if !response.status().is_success() {
            let problem = serde_json::from_slice::<serde_json::Value>(&body).unwrap_or_default();
            let hint = if response.status() == 401 { "; see --token" } else { "" };
            bail!(
                "{}: {}{hint}",
                response.status(),
                problem["detail"].as_str().unwrap_or("no detail")
            );
        }
        Ok(body)
    }

    /// `None` if the world has not ticked.
    fn fetch(&mut self) -> Result<Option<Update>> {
        let status: Status =
            serde_json::from_slice(&self.get("")?).context("that is no world of an aoi-server")?;
        if self.have == Some((status.tick, status.epoch)) {
            return Ok(None);
        }
        let (image, world) = Image::<IgnoredAny>::read(&self.get("/image")?)?;
        let mut ticks = Vec::new();
        if let Some((tick, epoch)) =
            self.have.filter(|_| status.stats.enters + status.stats.leaves <= MAX_EVENTS_PER_TICK)
        {
            ticks = serde_json::from_slice::<Ticks>(
                &self.get(&format!("/diffs?since={tick}@{epoch}"))?,
            )?
            .ticks;
            ticks.retain(|it| it.tick <= world.last_tick());
        }
        self.have = Some((world.last_tick(), status.epoch));
        Ok(Some(Update { status, ticks, world: Box::new(world), names: image.names }))
    }

    fn follow(mut self, sender: &SyncSender<Result<Option<Update>>>) {
        loop {
            let start = Instant::now();
            let updates = self.fetch();
            // A large world is asked less often, so that watching it takes little of the server.
            let pause = if updates.is_ok() { POLL.max(3 * start.elapsed()) } else { RETRY };
            if sender.send(updates).is_err() {
                return;
            }
            thread::sleep(pause);
        }
    }
}

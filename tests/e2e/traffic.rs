//! Clients that write to a cluster and follow it without a break, and the model that they must match.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use aoi_tests::{Events, Server, eventually};
use fastrand::Rng;
use serde_json::{Value, json};
use ureq::Agent;

use crate::view;

const WORLDS: usize = 6;
const WALKERS: u64 = 25;

/// One for each node.
const FOLLOWERS: usize = 3;

type Places = BTreeMap<u64, [i32; 2]>;
type Pairs = BTreeSet<(u64, u64)>;

/// What the acknowledged writes add up to, by the basic rule over all pairs.
#[derive(Default)]
struct Model {
    places: Places,
    /// What observer 0 saw, by tick, from the first.
    pictures: Vec<Places>,
    /// By tick, from the first.
    pairs: Vec<Pairs>,
}

impl Model {
    fn tick(&mut self) {
        let (before, mut pairs) = (self.pairs.last().cloned().unwrap_or_default(), Pairs::new());
        for (&id, from) in self.places.range(..WALKERS) {
            for (&target, to) in self.places.iter().filter(|&(&target, _)| target != id) {
                let squared = (to[0] - from[0]).pow(2) + (to[1] - from[1]).pow(2);
                if squared <= 100 || (squared <= 144 && before.contains(&(id, target))) {
                    pairs.insert((id, target));
                }
            }
        }
        self.pictures
            .push(pairs.range(..(1, 0)).map(|pair| (pair.1, self.places[&pair.1])).collect());
        self.pairs.push(pairs);
    }
}

#[derive(Default)]
pub struct Game {
    pub name: String,
    model: Mutex<Model>,
    pub acknowledged: AtomicUsize,
    last_refusal: Mutex<String>,
    /// What each follower of observer 0 held after each event.
    followed: [Mutex<Vec<(usize, Places)>>; FOLLOWERS],
}

#[derive(Default)]
pub struct Traffic {
    pub games: [Game; WORLDS],
    /// Where clients go, whether or not anything is there.
    addresses: Mutex<Vec<String>>,
    pub retries: AtomicUsize,
    over: AtomicBool,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap()
}

fn place(entity: &Value) -> (u64, [i32; 2]) {
    (entity["id"].as_u64().unwrap(), ["x", "y"].map(|axis| entity[axis].as_f64().unwrap() as i32))
}

fn numbers(list: &Value) -> impl Iterator<Item = u64> + '_ {
    list.as_array().unwrap().iter().map(|id| id.as_u64().unwrap())
}

impl Traffic {
    /// Runs `story` among clients that try any node, and give each attempt `patience`.
    pub fn during(
        first: &Server,
        patience: Duration,
        addresses: &[&str],
        story: impl FnOnce(&Self),
    ) {
        let mut traffic = Self::default();
        traffic.send_to(addresses);
        for (number, game) in traffic.games.iter_mut().enumerate() {
            game.name = format!("w{number}");
            first.put(&game.name, json!({}));
        }
        let agent: Agent = Agent::config_builder()
            .http_status_as_error(false)
            .proxy(None)
            .timeout_global(Some(patience))
            .build()
            .into();
        std::thread::scope(|scope| {
            for (seed, game) in (0..).zip(&traffic.games) {
                let (traffic, agent) = (&traffic, &agent);
                scope.spawn(move || traffic.write(game, agent, Rng::with_seed(seed)));
                for index in 0..FOLLOWERS {
                    scope.spawn(move || traffic.follow(game, index, agent));
                }
            }
            let outcome =
                std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| story(&traffic)));
            traffic.over.store(true, SeqCst);
            outcome.unwrap();
        });
    }

    pub fn send_to(&self, addresses: &[&str]) {
        *lock(&self.addresses) = addresses.iter().map(|&address| address.into()).collect();
    }

    fn url(&self, game: &Game, node: usize, path: &str) -> String {
        let addresses = lock(&self.addresses);
        format!("http://{}/v1/worlds/{}/{path}", addresses[node % addresses.len()], game.name)
    }

    /// Each tick moves some walkers, and leaves a milestone that no later write would restore.
    fn write(&self, game: &Game, agent: &Agent, mut rng: Rng) {
        let mut told = Pairs::new();
        for tick in 1.. {
            let (mut model, mut upsert) = (lock(&game.model), Vec::new());
            for id in
                (0..WALKERS).filter(|id| tick == 1 || (id + tick) % 3 == 0).chain([WALKERS + tick])
            {
                let place = model
                    .places
                    .entry(id)
                    .or_insert([rng.i32(0..30), if id < WALKERS { 15 } else { 99 }]);
                if id < WALKERS {
                    *place = place.map(|at| (at + rng.i32(-2..=2)).clamp(0, 30));
                }
                upsert.push(json!({"id": id, "x": place[0], "y": place[1], "view": (id < WALKERS).then(view)}));
            }
            let body = json!({"tick": tick, "upsert": upsert}).to_string();
            let reply: Value = loop {
                let reply = agent.post(self.url(game, fastrand::usize(..), "tick")).send(&body);
                match reply.and_then(|mut reply| {
                    Ok((reply.status().as_u16(), reply.body_mut().read_to_string()?))
                }) {
                    _ if self.over.load(SeqCst) => return,
                    Ok((200, text)) => break serde_json::from_str(&text).unwrap(),
                    Ok((status, text)) => {
                        assert!(matches!(status, 503 | 507), "{text}");
                        *lock(&game.last_refusal) = text;
                    }
                    Err(_) => {}
                }
                self.retries.fetch_add(1, SeqCst);
                std::thread::sleep(Duration::from_millis(50));
            };
            for diff in reply["diffs"].as_array().unwrap() {
                let observer = diff["observer"].as_u64().unwrap();
                assert!(numbers(&diff["leave"]).all(|id| told.remove(&(observer, id))));
                assert!(numbers(&diff["enter"]).all(|id| told.insert((observer, id))));
            }
            model.tick();
            assert_eq!(Some(&told), model.pairs.last());
            game.acknowledged.store(model.pairs.len(), SeqCst);
            drop(model);
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    fn follow(&self, game: &Game, index: usize, agent: &Agent) {
        let (mut events, mut node) = (Events::new(std::io::empty()), index);
        while !self.over.load(SeqCst) {
            let request = agent
                .get(self.url(game, node, "entities/0/stream"))
                .header("last-event-id", &events.last_id);
            let opened =
                if game.acknowledged.load(SeqCst) > 0 { request.call().ok() } else { None };
            // It keeps to its node for as long as that answers.
            node += usize::from(opened.is_none() && game.acknowledged.load(SeqCst) > 0);
            if let Some(reply) = opened.filter(|reply| reply.status() == 200) {
                let mut resumed = Events::new(reply.into_body().into_reader());
                (resumed.held, resumed.last_id) = (events.held, events.last_id);
                events = resumed;
                while let Some((name, data)) = events.next().filter(|_| !self.over.load(SeqCst)) {
                    assert_ne!(name, "closed");
                    let tick = data["tick"].as_u64().unwrap() as usize;
                    lock(&game.followed[index])
                        .push((tick, events.held.values().map(place).collect()));
                }
            }
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    /// Waits for every world to take writes again, and compares all with the model through `node`.
    pub fn check(&self, node: &Server, after: &str) {
        let (start, goals) =
            (Instant::now(), self.games.each_ref().map(|game| game.acknowledged.load(SeqCst) + 3));
        for (game, goal) in self.games.iter().zip(goals) {
            let resumed = eventually(|| (game.acknowledged.load(SeqCst) >= goal).then_some(()));
            assert!(resumed.is_some(), "{after}: {}", lock(&game.last_refusal));
        }
        println!("{after}: all worlds took writes after {:.1?}", start.elapsed());
        for (game, goal) in self.games.iter().zip(goals) {
            for followed in &game.followed {
                eventually(|| lock(followed).last().filter(|(tick, _)| *tick >= goal).map(drop))
                    .expect(after);
            }
            let model = lock(&game.model);
            let read = |path| {
                let reply =
                    || Some(node.send("GET", &format!("{}/{path}?limit=100000", game.name), ""));
                eventually(|| reply().filter(|reply| reply.status != 503)).unwrap().json()
            };
            let (entities, visible) = (read("entities"), read("visible"));
            assert_eq!(
                entities["entities"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(place)
                    .collect::<BTreeMap<_, _>>(),
                model.places
            );
            let sets = visible["visible"].as_array().unwrap().iter();
            let pairs = sets.flat_map(|set| {
                numbers(&set["ids"]).map(|id| (set["observer"].as_u64().unwrap(), id))
            });
            assert_eq!(
                (&visible["tick"], Some(&pairs.collect())),
                (&json!(model.pairs.len()), model.pairs.last())
            );
            for followed in &game.followed {
                for (tick, held) in lock(followed).iter() {
                    assert_eq!(&model.pictures[tick - 1], held, "{after}: tick {tick}");
                }
            }
        }
    }
}

//! Clients that join, stall, break and resume at random, while the server is killed now and then.
//! `AOI_SEEDS=100` runs longer.

mod client;
mod logic;
mod model;

use std::collections::BTreeSet;
use std::ops::Range;
use std::time::{Duration, Instant};

use client::{Client, Kind, PRECISION};
use fastrand::Rng;
use logic::Logic;
use model::{Body, Event, Model, Origin, PLAYERS, Tick, linger_of, merge};

use super::sockets::send;
use super::*;

const ENTITIES: u8 = 30;
const SIDE: i32 = 28;
const ROUNDS: usize = 240;
/// In these rounds the data is large, and the first client stalls until it is cut off.
const FLOOD: Range<usize> = 100..200;

struct Game {
    rng: Rng,
    server: Server,
    flags: [String; 2],
    model: Model,
    clients: Vec<Client>,
    logic: Logic,
    /// Makes each value and each birth unique.
    serial: u32,
}

impl Game {
    fn next_serial(&mut self) -> u32 {
        self.serial += 1;
        self.serial
    }

    fn spot(&mut self) -> [i32; 2] {
        [self.rng.i32(0..SIDE), self.rng.i32(0..SIDE)]
    }

    fn spawn(&mut self, number: u8) -> Value {
        let (at, birth) = (self.spot(), self.next_serial());
        let data = json!(self.rng.bool().then_some(birth));
        let private = json!({"born": birth, "bag": {}});
        let rules = (number < PLAYERS).then(|| json!({"linger": linger_of(number)}));
        let view = (number < PLAYERS).then(view);
        let entity = json!({"id": self.model.id(number), "x": at[0], "y": at[1], "view": view, "data": data, "private": private, "rules": rules});
        self.model.staged.insert(
            number,
            Body {
                at,
                data,
                private,
                owner: None,
                seq: None,
                is_hidden: false,
                parent: None,
                birth,
            },
        );
        entity
    }

    /// Changes the data, and perhaps hides the entity or gives it a parent at the same time. It may not exist.
    fn change(&mut self, number: u8, padding: usize) -> Value {
        let value =
            json!({"n": self.next_serial(), "pad": (self.serial % 10).to_string().repeat(padding)});
        let data = json!((padding > 0 || self.rng.u8(..5) > 0).then_some(value));
        let is_hidden = self.rng.u8(..6) == 0;
        // Parents have higher numbers, so there is no loop. Some do not exist.
        let parent = (self.rng.u8(..3) == 0).then(|| number + self.rng.u8(2..10));
        let may_be_owned = number >= PLAYERS && !is_hidden && parent.is_none();
        let owner = (may_be_owned && self.rng.bool()).then(|| number % 3 + 3 * self.rng.u8(..2));
        let [parent_id, owner_id] = [parent, owner].map(|it| it.map(|it| self.model.id(it)));
        let mut change = json!({"id": self.model.id(number), "parent": parent_id, "owner": owner_id, "stealth": u8::from(is_hidden)});
        let item = ["a", "b"][self.rng.usize(..2)];
        let patch = json!({"bag": {item: self.rng.bool().then_some(self.serial)}});
        let [is_patch, has_private] = [padding == 0 && self.rng.bool(), self.rng.bool()];
        change[if is_patch { "data_patch" } else { "data" }] =
            if is_patch { patch.clone() } else { data.clone() };
        if has_private {
            change["private_patch"] = patch.clone();
        }
        if let Some(body) = self.model.staged.get_mut(&number) {
            (body.is_hidden, body.parent, body.owner) = (is_hidden, parent, owner);
            if is_patch {
                merge(&mut body.data, &patch)
            } else {
                body.data = data
            }
            if has_private {
                merge(&mut body.private, &patch);
            }
        }
        change
    }

    /// Staged before the clients' turn, so that a new client could learn of it too early.
    fn stage(&mut self, numbers: Vec<u8>, padding: usize) {
        let update = Vec::from_iter(numbers.into_iter().map(|number| self.change(number, padding)));
        let (from, data) = (self.rng.u8(..ENTITIES), json!(self.next_serial()));
        let (to, verdict) = (self.rng.u8(..PLAYERS), json!({"data": self.next_serial()}));
        let emit = [
            self.model.emit_from(from, data, None),
            json!({"to": [self.model.id(to)], "data": verdict["data"]}),
        ];
        let origin = Origin::Logic(to, self.model.staged.get(&to).map(|it| it.birth));
        self.model.events.push(Event { item: verdict, origin, range: None });
        self.server.post("w/batch", json!({"update": update, "emit": emit}));
    }

    fn play(&mut self, index: usize, round: usize, may_send: bool) {
        let (to, words) = (self.spot(), json!(self.next_serial()));
        let seq = self.serial;
        let Self { rng, server, model, clients, .. } = self;
        let client = &mut clients[index];
        match rng.u8(..40) {
            _ if client.stalled_until > round => return,
            0 | 1 => client.socket = None,
            2 if !FLOOD.contains(&round) => client.stalled_until = round + rng.usize(..20),
            3..10 if client.socket.is_none() && model.staged.contains_key(&client.number) => {
                client.connect(server, model);
            }
            10..25 if may_send && client.kind != Kind::Gateway && !client.is_ending => {
                let Some(socket) = &mut client.socket else { return };
                send(socket, json!({"type": "move", "x": to[0], "y": to[1], "seq": seq}));
                send(socket, json!({"type": "input", "seq": seq, "data": words}));
                send(socket, json!({"type": "emit", "data": words}));
                // Its refusal shows that those before it have been taken.
                send(socket, json!({"type": "move"}));
                while client.read(model, true).unwrap() != "error" {}
                let body = model.staged.get_mut(&client.number).unwrap();
                (body.at, body.seq) = (to, Some(seq));
                model
                    .inputs
                    .push(json!({"from": model.id(client.number), "seq": seq, "data": words}));
                model.emit_from(client.number, words, None);
                model.events.last_mut().unwrap().item["by"] = json!("player");
            }
            _ => {}
        }
        while client.read(model, false).is_some() {}
    }

    /// `mortal` are those that it may remove.
    fn tick_body(&mut self, mortal: Range<u8>) -> Value {
        let dying = (self.rng.u8(..3) == 0).then(|| self.rng.u8(mortal));
        dying.iter().for_each(|number| drop(self.model.staged.remove(number)));
        let mut missing =
            Vec::from_iter((0..ENTITIES).filter(|it| !self.model.staged.contains_key(it)));
        missing.retain(|_| self.rng.u8(..3) == 0);
        let upsert = Vec::from_iter(missing.into_iter().map(|number| self.spawn(number)));

        let mut update = Vec::new();
        for _ in 0..6 {
            let (number, step) =
                (self.rng.u8(..ENTITIES), [self.rng.i32(-2..=2), self.rng.i32(-2..=2)]);
            let at = self.model.staged.get_mut(&number).map_or([0, 0], |body| {
                body.at = [0, 1].map(|axis| (body.at[axis] + step[axis]).clamp(0, SIDE));
                body.at
            });
            update.push(json!({"id": self.model.id(number), "x": at[0], "y": at[1]}));
        }

        let (at, range) = (self.spot(), self.rng.bool().then(|| self.rng.i32(0..12)));
        let item =
            json!({"x": f64::from(at[0]), "y": f64::from(at[1]), "data": self.next_serial()});
        self.model.events.push(Event { item: item.clone(), origin: Origin::Point(at), range });
        let (from, data) = (dying.unwrap_or(self.rng.u8(..ENTITIES)), json!(self.next_serial()));
        let mut emit = [item, self.model.emit_from(from, data, range)];
        emit.iter_mut().for_each(|event| event["range"] = json!(range));
        let remove = Vec::from_iter(dying.map(|number| self.model.id(number)));
        json!({"remove": remove, "upsert": upsert, "update": update, "emit": emit})
    }

    fn tick(&mut self, mut body: Value, is_killed: bool) {
        body["tick"] = json!(self.model.ticks.len());
        self.model.tick();
        if is_killed {
            let (server, delay) = (&self.server, Duration::from_micros(self.rng.u64(..8_000)));
            std::thread::scope(|scope| {
                scope.spawn(|| {
                    std::thread::sleep(delay);
                    aoi_tests::signal("KILL", server.process.id());
                });
                let _ = server.try_send("POST", "w/tick", &[], &body.to_string());
            });
            self.server.process.wait().unwrap();
            self.server = Server::start(&[&self.flags[0], &self.flags[1]]);
            self.logic.socket = None;
        }
        self.server.post("w/tick", body);
        for client in &mut self.clients {
            client.is_ending |= is_killed || client.is_void(&self.model);
        }
    }

    fn round(&mut self, round: usize) {
        let floods = FLOOD.contains(&round);
        if round == FLOOD.start {
            self.gather();
            self.clients.iter_mut().for_each(|it| it.stalled_until = 0);
            self.clients[0].stalled_until = FLOOD.end;
        }
        if round == FLOOD.end {
            assert!(self.server.metric("aoi_lagging_readers_total") > 0.0);
        }
        let lags = floods && self.server.metric("aoi_lagging_readers_total") > 0.0;
        let (count, padding) = if floods && !lags { (30, 16_000) } else { (3, 0) };
        let numbers = Vec::from_iter((0..count).map(|_| self.rng.u8(..ENTITIES)));
        self.stage(numbers, padding);
        // What players have sent since the last tick dies with the server.
        let is_killed = round % 30 == 29 && !floods;
        (0..self.clients.len()).for_each(|index| self.play(index, round, !is_killed));
        let mut body = self.tick_body(u8::from(floods)..ENTITIES);
        if floods {
            // In the middle, it sees the most.
            self.model.staged.get_mut(&0).unwrap().at = [SIDE / 2; 2];
            let middle = json!({"id": self.model.id(0), "x": SIDE / 2, "y": SIDE / 2});
            body["update"].as_array_mut().unwrap().push(middle);
        }
        self.tick(body, is_killed);
        match self.rng.u8(..12) {
            0 => self.logic.catch_up(&self.server, &self.model),
            1..4 => self.logic.socket = None,
            _ => {}
        }
    }

    /// Once nothing has moved for a while, no move waits any longer.
    fn come_to_rest(&mut self) {
        (0..ENTITIES).for_each(|_| self.tick(json!({}), false));
        self.gather();
        self.logic.catch_up(&self.server, &self.model);
        for client in &mut self.clients {
            client.is_exact = true;
            client.check_picture(self.model.last(), "the end");
        }
    }

    /// Has every player exist, connect, and read up to the last tick.
    fn gather(&mut self) {
        let missing = Vec::from_iter((0..PLAYERS).filter(|it| !self.model.staged.contains_key(it)));
        let upsert = Vec::from_iter(missing.into_iter().map(|number| self.spawn(number)));
        let emit =
            Vec::from_iter((0..PLAYERS).map(|from| self.model.emit_from(from, json!(0), None)));
        self.tick(json!({"upsert": upsert, "emit": emit}), false);
        for client in &mut self.clients {
            // The server says `alive` to a client that waits in vain, so no read would time out.
            let deadline = Instant::now() + aoi_tests::PATIENCE;
            while client.tick + 1 < self.model.ticks.len() {
                assert!(Instant::now() < deadline, "{:?} {}", client.kind, client.number);
                if client.socket.is_none() {
                    client.connect(&self.server, &self.model);
                }
                assert!(client.read(&self.model, true).is_some() || client.socket.is_none());
            }
        }
    }
}

#[test]
fn every_client_holds_exactly_what_it_may_see_whatever_breaks() {
    let mut met = BTreeSet::new();
    for seed in 0..std::env::var("AOI_SEEDS").map_or(4, |seeds| seeds.parse().unwrap()) {
        println!("seed {seed}");
        let folder = tempfile::tempdir().unwrap();
        let flags =
            [format!("--data-dir={}", folder.path().display()), "--history-ticks=12".into()];
        let server = Server::start(&[&flags[0], &flags[1]]);
        let has_text_ids = seed % 2 == 1;
        server.put("w", json!({"ids": if has_text_ids { "string" } else { "integer" }}));
        server.put("w", json!({"precision": (seed % 4 < 3).then_some(PRECISION)}));
        let (staged, events, inputs, logic) = Default::default();
        let model = Model { has_text_ids, staged, events, inputs, ticks: vec![Tick::default()] };
        let client = |number: u8| match number + u8::from(number == 0) * (seed % 2) as u8 * 3 {
            0 => Client::new(number, Kind::Binary, None),
            1 => Client::new(number, Kind::Json, None),
            2 | 5 => Client::new(number, Kind::Gateway, None),
            3 | 4 => Client::new(number, Kind::Compact, None),
            6 => Client::new(number, Kind::Json, Some(300)),
            _ => Client::new(number, Kind::Compact, Some(48)),
        };
        let clients = (0..PLAYERS).map(client).collect();
        let mut game =
            Game { rng: Rng::with_seed(seed), server, flags, model, clients, logic, serial: 0 };

        game.gather();
        (0..ROUNDS).for_each(|round| game.round(round));
        game.gather();
        game.come_to_rest();
        met.extend(game.logic.has_missed.then(|| "missed inputs".into()));
        met.extend((game.logic.inputs > 0).then(|| "inputs".into()));
        met.extend(game.clients.into_iter().flat_map(|client| client.met));
    }
    for kind in [
        "snapshot first",
        "diff first",
        "snapshot later",
        "diff later",
        "closed later",
        "events",
        "replay",
        "missed",
        "parents",
        "no place",
        "a void ticket",
        "inputs",
        "missed inputs",
        "a patch of own data",
        "a patch of another's data",
        "a patch of own private",
        "a patch of another's private",
        "a move that waits in Json",
        "a move that waits in Compact",
    ] {
        assert!(met.contains(kind), "no client had {kind}");
    }
}

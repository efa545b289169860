//! A client that checks every message against the model as it arrives.

use std::collections::{BTreeMap, BTreeSet};
use std::net::TcpStream;

use aoi_tests::{CompactReader, Server, read_binary_event};
use serde_json::{Value, json};
use tungstenite::{Message, WebSocket};

use super::model::{Model, Tick, merge};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Json,
    Binary,
    Compact,
    /// It gets the frames of several observers, and looks at its own.
    Gateway,
}

pub struct Client {
    pub number: u8,
    pub kind: Kind,
    pub socket: Option<WebSocket<TcpStream>>,
    /// Whether `closed` is on its way.
    pub is_ending: bool,
    pub stalled_until: usize,
    pub tick: usize,
    /// The kinds of message that it has had first on a connection, or later.
    pub met: BTreeSet<String>,
    /// The observer too.
    held: BTreeMap<u8, Held>,
    /// That of its last connection, with the birth of the entity that it is for.
    ticket: Option<(String, u32)>,
    since: Option<String>,
    is_first: bool,
    /// Its `max_bytes`. Until `is_exact`, it may hold older places.
    pub budget: Option<usize>,
    pub is_exact: bool,
    reader: CompactReader,
}

#[derive(Debug, PartialEq)]
struct Held {
    at: [i32; 2],
    data: Value,
    private: Value,
    parent: Option<u8>,
}

/// All true places are whole numbers.
pub const PRECISION: f64 = 0.7;

fn place_of(entry: &Value) -> [i32; 2] {
    let place = ["x", "y"].map(|axis| entry[axis].as_f64().unwrap());
    assert!(place.iter().all(|it| (it - it.round()).abs() <= PRECISION / 2.0), "{entry}");
    place.map(|it| it.round() as i32)
}

fn list<'a>(message: &'a Value, name: &str) -> &'a [Value] {
    message[name].as_array().map_or(&[], Vec::as_slice)
}

/// The message that a gateway would pass on to `observer`.
fn part_of(frame: &Value, observer: &Value) -> Option<Value> {
    let lists = list(frame, "observers").iter().find(|it| it["observer"] == *observer)?;
    let entity = |id: &Value| list(frame, "entities").iter().find(|it| it["id"] == *id);
    let [enter, moved, changed] = ["enter", "moved", "changed"]
        .map(|name| Vec::from_iter(list(lists, name).iter().map(|id| entity(id).unwrap())));
    let events =
        list(lists, "events").iter().map(|it| &frame["events"][it.as_u64().unwrap() as usize]);
    let kind = match lists {
        _ if lists["closed"] == true => "closed",
        _ if lists["snapshot"] == true => "snapshot",
        _ => "diff",
    };
    let mut message = json!({
        "type": kind, "parents": lists["parents"], "tick": frame["tick"], "leave": lists["leave"], "enter": enter, "moved": moved,
        "changed": changed, "events": Vec::from_iter(events), "observer": entity(observer),
    });
    let confided = list(frame, "confided").iter().find(|it| it["observer"] == *observer);
    message["private"] = json!(confided.map(|it| &it["private"]));
    lists.get("missed").into_iter().for_each(|missed| message["missed"] = missed.clone());
    Some(message)
}

impl Client {
    /// Whether its socket is for an entity that is no more.
    pub fn is_void(&self, model: &Model) -> bool {
        let body = model.staged.get(&self.number);
        body.is_none_or(|body| self.ticket.as_ref().is_some_and(|it| it.1 != body.birth))
    }

    pub fn new(number: u8, kind: Kind, budget: Option<usize>) -> Self {
        let (met, held) = Default::default();
        let (socket, since) = (None, None);
        Self {
            number,
            kind,
            socket,
            is_ending: false,
            stalled_until: 0,
            tick: 0,
            met,
            held,
            ticket: None,
            since,
            is_first: true,
            budget,
            is_exact: budget.is_none(),
            reader: CompactReader::default(),
        }
    }

    pub fn connect(&mut self, server: &Server, model: &Model) {
        let [id, neighbour] = [self.number, self.number + 1]
            .map(|number| model.id(number).to_string().replace('"', "").replace('é', "%C3%A9"));
        let path = if self.kind == Kind::Gateway {
            format!("w/socket?frames=true&observers={id},{neighbour}")
        } else {
            let birth = model.staged[&self.number].birth;
            if let Some((old, _)) = self.ticket.take_if(|it| it.1 != birth) {
                let path = format!("w/entities/{id}/stream?ticket={old}");
                server.send("GET", &path, "").assert_problem(401, "was removed");
                self.met.insert("a void ticket".into());
                // Its last id is still sent, and must not give it the news of the entity that has gone.
                self.tick = model.ticks.len() - 1;
            }
            let grant = json!({"may": ["move", "emit", "input"], "max_step": "unlimited", "max_bytes": self.budget});
            let ticket = server.post(&format!("w/entities/{id}/ticket"), grant);
            let format = format!("{:?}", self.kind).to_lowercase();
            let since = self.since.as_ref().map_or(String::new(), |id| format!("&since={id}"));
            let ticket = ticket["ticket"].as_str().unwrap();
            self.ticket = Some((ticket.into(), birth));
            format!("w/entities/{id}/socket?resume=true&format={format}&ticket={ticket}{since}")
        };
        (self.socket, self.is_first, self.is_ending) = (Some(server.socket(&path)), true, false);
    }

    /// Takes one message, and returns its type. `None` if there is none yet, or the socket is lost.
    pub fn read(&mut self, model: &Model, waits: bool) -> Option<String> {
        let socket = self.socket.as_mut()?;
        socket.get_ref().set_nonblocking(!waits).unwrap();
        let message = socket.read();
        socket.get_ref().set_nonblocking(false).unwrap();
        let size = message.as_ref().map_or(0, Message::len);
        let mut message = match message {
            Ok(Message::Binary(bytes)) if self.kind == Kind::Compact => self.reader.read(&bytes),
            Ok(Message::Binary(bytes)) => read_binary_event(&bytes),
            Ok(Message::Text(text)) => serde_json::from_str(&text).unwrap(),
            Ok(Message::Ping(_)) => json!({"type": "ping"}),
            Err(tungstenite::Error::Io(error))
                if error.kind() == std::io::ErrorKind::WouldBlock =>
            {
                return None;
            }
            _ => {
                self.socket = None;
                return None;
            }
        };
        if message["type"] == "frame" {
            let tick = &model.ticks[message["tick"].as_u64().unwrap() as usize];
            for entry in list(&message, "entities") {
                let sees = |observer| tick.has_in_sight(observer, model.number_of(&entry["id"]));
                let is_placed = entry.get("x").is_some();
                assert!(!is_placed || sees(self.number) || sees(self.number + 1), "{message}");
                self.met.extend((!is_placed).then(|| "no place".into()));
            }
            message = part_of(&message, &model.id(self.number)).unwrap_or(message);
        }
        if let Some(budget) = self.budget.filter(|_| !list(&message, "moved").is_empty()) {
            assert!(size <= budget, "{size} bytes: {message}");
        }
        let kind = message["type"].as_str().unwrap().to_owned();
        match &*kind {
            "snapshot" | "diff" => self.apply(&message, model),
            "closed" => (self.socket, self.since, self.held) = Default::default(),
            "error" => assert_eq!(message["status"], 422),
            _ => return Some(kind),
        }
        let when = if self.is_first { "first" } else { "later" };
        self.met.insert(format!("{kind} {when}"));
        self.is_first &= kind == "error";
        Some(kind)
    }

    fn apply(&mut self, message: &Value, model: &Model) {
        let tick = message["tick"].as_u64().unwrap() as usize;
        let is_snapshot = message["type"] == "snapshot";
        let context = format!("{:?} {} at tick {tick}", self.kind, self.number);
        let (me, truth) = (self.number, &model.ticks[tick]);
        let number = |entry: &Value| model.number_of(&entry["id"]);
        let parent = |entry: &Value| {
            Some(&entry["parent"]).filter(|it| !it.is_null()).map(|it| model.number_of(it))
        };
        if let (Some((_, birth)), Some(body)) = (&self.ticket, truth.bodies.get(&me)) {
            assert_eq!(*birth, body.birth, "{context}");
        }
        if is_snapshot {
            self.held.clear();
        }
        for change in list(message, "parents") {
            // An observer that was only staged when its client connected comes with this message.
            match self.held.get_mut(&number(change)) {
                Some(held) => held.parent = None,
                None => assert_eq!(number(change), me, "{context}"),
            }
            self.met.insert("parents".into());
        }
        for id in list(message, "leave").iter().map(|id| model.number_of(id)) {
            assert!(self.held.remove(&id).is_some(), "{context}");
            // A client that despawns whole trees would lose such a child.
            let child = self.held.iter().find(|it| it.1.parent == Some(id));
            assert!(child.is_none() || !truth.bodies.contains_key(&me), "{context}: {message}");
        }
        let observer = Some(&message["observer"]).filter(|it| it.is_object());
        let new_observer = observer.filter(|_| !self.held.contains_key(&me));
        for entry in
            list(message, "entities").iter().chain(list(message, "enter")).chain(new_observer)
        {
            assert!(truth.has_in_sight(me, number(entry)), "{context}");
            let held = Held {
                at: place_of(entry),
                data: entry["data"].clone(),
                private: Value::Null,
                parent: parent(entry),
            };
            assert!(self.held.insert(number(entry), held).is_none(), "{context}");
        }
        for entry in list(message, "moved").iter().chain(observer) {
            assert!(truth.has_in_sight(me, number(entry)), "{context}");
            assert_eq!(place_of(entry), truth.bodies[&number(entry)].at, "{context}");
            self.held.get_mut(&number(entry)).expect(&context).at = place_of(entry);
        }
        for (changes, name) in [("changed", "data"), ("private", "private")] {
            for change in list(message, changes) {
                let held = self.held.get_mut(&number(change)).expect(&context);
                let value = if name == "data" { &mut held.data } else { &mut held.private };
                let patch = change.get(format!("{name}_patch"));
                match patch {
                    Some(patch) => merge(value, patch),
                    None => *value = change[name].clone(),
                }
                let whose = if number(change) == me { "own" } else { "another's" };
                self.met.extend(patch.map(|_| format!("a patch of {whose} {name}")));
            }
        }
        if let Some(observer) = observer.filter(|_| self.kind != Kind::Gateway) {
            assert_eq!(observer["seq"], json!(truth.bodies[&me].seq), "{context}");
        }
        for change in list(message, "parents") {
            self.held.get_mut(&number(change)).expect(&context).parent = parent(change);
        }
        if observer.is_none() {
            self.held.remove(&me);
        }
        self.check_picture(truth, &format!("{context}: {:.600}", message.to_string()));
        // A client that starts afresh is owed no earlier events.
        if self.since.is_some() || !self.is_first {
            self.check_events(message, model, &context);
        }
        (self.tick, self.since) = (tick, message["id"].as_str().map(Into::into));
    }

    /// It holds all that is in sight as it is, and of those that linger only some, at an older place.
    pub fn check_picture(&mut self, truth: &Tick, context: &str) {
        assert!(self.held.keys().all(|id| truth.bodies.contains_key(id)), "{context}");
        for (&id, body) in &truth.bodies {
            let parent = truth.parent_of(id).filter(|it| self.held.contains_key(it));
            let is_its = id == self.number || body.owner == Some(self.number);
            let private = if is_its { body.private.clone() } else { Value::Null };
            let mut expected = Held { at: body.at, data: body.data.clone(), private, parent };
            match (truth.has_in_sight(self.number, id), self.held.get(&id)) {
                (false, None) => continue,
                (false, Some(held)) => {
                    assert!(truth.pairs.contains_key(&(self.number, id)), "{id} in {context}");
                    expected.at = held.at;
                }
                (true, Some(held)) if !self.is_exact && held.at != body.at => {
                    self.met.insert(format!("a move that waits in {:?}", self.kind));
                    expected.at = held.at;
                }
                (true, _) => {}
            }
            assert!(self.held.get(&id) == Some(&expected), "{id} in {context}");
        }
    }

    /// It gets each event once and in order, or is told that it has missed some.
    fn check_events(&mut self, message: &Value, model: &Model, context: &str) {
        let ticks = &model.ticks[(self.tick + 1).min(model.ticks.len())..];
        let ticks =
            &ticks[..(message["tick"].as_u64().unwrap() as usize).saturating_sub(self.tick)];
        let mut events = list(message, "events").iter().peekable();
        for event in ticks.iter().filter_map(|it| it.heard.get(&self.number)).flatten() {
            // It need not hear from a target that it may not hold.
            let lingered = |from| {
                let states = model.ticks[self.tick..][..=ticks.len()].iter();
                states.filter_map(|it| it.pairs.get(&(self.number, from))).any(|&it| it > 0)
            };
            let is_optional = event.get("from").is_some_and(|id| lingered(model.number_of(id)));
            let is_heard = events.next_if_eq(&event).is_some();
            assert!(is_heard || is_optional || message.get("missed").is_some(), "{context}");
        }
        assert_eq!(events.next(), None, "{context}");
        let has_events = !list(message, "events").is_empty();
        self.met.extend(has_events.then(|| if self.is_first { "replay" } else { "events" }.into()));
        self.met.extend(message.get("missed").map(|_| "missed".into()));
    }
}

//! A client that checks every message against the model as it arrives.

use std::collections::{BTreeMap, BTreeSet};
use std::net::TcpStream;

use aoi_tests::{Server, read_binary_event};
use serde_json::{Value, json};
use tungstenite::{Message, WebSocket};

use super::model::Model;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Json,
    Binary,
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
    held: BTreeMap<String, [Value; 3]>,
    since: Option<String>,
    /// The first message on a connection may skip ticks, and their events.
    is_first: bool,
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
    Some(json!({
        "type": kind, "tick": frame["tick"], "leave": lists["leave"], "enter": enter, "moved": moved,
        "changed": changed, "events": Vec::from_iter(events), "observer": entity(observer),
    }))
}

impl Client {
    pub fn new(number: u8, kind: Kind) -> Self {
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
            since,
            is_first: true,
        }
    }

    pub fn connect(&mut self, server: &Server, model: &Model) {
        let [id, neighbour] = [self.number, self.number + 1]
            .map(|number| model.id(number).to_string().replace('"', "").replace('é', "%C3%A9"));
        let path = if self.kind == Kind::Gateway {
            format!("w/socket?frames=true&observers={id},{neighbour}")
        } else {
            let ticket =
                server.post(&format!("w/entities/{id}/ticket"), json!({"may": ["move", "emit"]}));
            let format = if self.kind == Kind::Json { "json" } else { "binary" };
            let since = self.since.as_ref().map_or(String::new(), |id| format!("&since={id}"));
            let ticket = ticket["ticket"].as_str().unwrap();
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
        let mut message = match message {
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
            message = part_of(&message, &model.id(self.number)).unwrap_or(message);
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
        let own_id = model.id(self.number).to_string();
        let own = self.held.remove(&own_id).filter(|_| !is_snapshot);
        if is_snapshot {
            self.held.clear();
        }
        for id in list(message, "leave") {
            assert!(self.held.remove(&id.to_string()).is_some(), "{context}");
        }
        let observer = Some(&message["observer"]).filter(|it| it.is_object());
        for entry in list(message, "entities").iter().chain(list(message, "enter")).chain(observer)
        {
            let values = ["x", "y", "data"].map(|name| entry[name].clone());
            assert!(self.held.insert(entry["id"].to_string(), values).is_none(), "{context}");
        }
        if let (Some([_, _, data]), Some(now)) = (own, self.held.get_mut(&own_id)) {
            now[2] = data;
        }
        for entry in list(message, "moved") {
            let [x, y, _] = self.held.get_mut(&entry["id"].to_string()).expect(&context);
            (*x, *y) = (entry["x"].clone(), entry["y"].clone());
        }
        for change in list(message, "changed") {
            self.held.get_mut(&change["id"].to_string()).expect(&context)[2] =
                change["data"].clone();
        }
        assert!(self.held == model.picture(tick, self.number), "{context}");

        let due = |ticks: std::ops::RangeInclusive<usize>| {
            let lists = model.ticks[ticks].iter().filter_map(|it| it.heard.get(&self.number));
            Vec::from_iter(lists.flatten().cloned())
        };
        let events = list(message, "events");
        if !is_snapshot && (!self.is_first || !events.is_empty()) {
            assert_eq!(events, due(self.tick + 1..=tick), "{context}");
        }
        if !events.is_empty() {
            self.met.insert("events".into());
        }
        (self.tick, self.since) = (tick, message["id"].as_str().map(Into::into));
    }
}

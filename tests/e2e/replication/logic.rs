//! The game's logic, which must get each input once and in order, or be told that it has missed some.

use std::net::TcpStream;

use aoi_tests::Server;
use serde_json::Value;
use tungstenite::WebSocket;

use super::model::Model;
use crate::sockets::receive;

#[derive(Default)]
pub struct Logic {
    pub socket: Option<WebSocket<TcpStream>>,
    tick: usize,
    pub has_missed: bool,
    pub inputs: usize,
}

impl Logic {
    /// Reads up to the last tick.
    pub fn catch_up(&mut self, server: &Server, model: &Model) {
        let path = format!("w/socket?observers=&since={}", self.tick);
        let socket = self.socket.get_or_insert_with(|| server.socket(&path));
        while self.tick + 1 < model.ticks.len() {
            let message = receive(socket);
            let tick = message["tick"].as_u64().unwrap() as usize;
            let owed = model.ticks[self.tick + 1..=tick].iter().flat_map(|it| &it.inputs);
            let inputs = message["inputs"].as_array().map_or(&[][..], Vec::as_slice);
            let is_told = message.get("missed") == Some(&Value::Null);
            assert!(owed.eq(inputs) || is_told, "{message}");
            (self.tick, self.inputs) = (tick, self.inputs + inputs.len());
            self.has_missed |= is_told;
        }
    }
}

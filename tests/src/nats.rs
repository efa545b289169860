//! A real `nats-server` on loopback, and just enough of a client to watch it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::Value;
use tempfile::TempDir;

use crate::{PATIENCE, Server, eventually};

pub struct Nats {
    pub address: String,
    arguments: Vec<String>,
    folder: TempDir,
    process: Option<Child>,
}

impl Nats {
    pub fn start(arguments: &[&str]) -> Self {
        let shipped = concat!(env!("CARGO_MANIFEST_DIR"), "/../deploy/nats.conf");
        Self::start_in(TempDir::new().unwrap(), &[&["-c", shipped], arguments].concat())
    }

    /// Three servers as one, named `n0` to `n2`.
    pub fn trio() -> [Self; 3] {
        // The system gives higher ports to connections, which could take one while its server is down.
        let bind = || TcpListener::bind(("127.0.0.1", fastrand::u16(10_000..32_000))).ok();
        let free = [(); 3].map(|()| eventually(bind).unwrap());
        let routes = free.map(|listener| format!("nats://{}", listener.local_addr().unwrap()));
        [0, 1, 2].map(|index| {
            let (name, all) = (format!("n{index}"), routes.join(","));
            Self::start(&[
                "-n",
                &name,
                "--cluster_name",
                "test",
                "--cluster",
                &routes[index],
                "--routes",
                &all,
            ])
        })
    }

    pub fn with_config(text: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("nats.conf");
        std::fs::write(&path, text).unwrap();
        Self::start_in(folder, &["-c", path.to_str().unwrap()])
    }

    fn start_in(folder: TempDir, arguments: &[&str]) -> Self {
        let arguments = arguments.iter().map(|&argument| argument.into()).collect();
        let mut nats = Self { address: "127.0.0.1:-1".into(), arguments, folder, process: None };
        nats.revive();
        nats
    }

    /// Of its process.
    pub fn id(&self) -> u32 {
        self.process.as_ref().expect("it is running").id()
    }

    pub fn store(&self) -> PathBuf {
        self.folder.path().join("jetstream")
    }

    /// Starts it again, with its port and its data.
    pub fn revive(&mut self) {
        let (program, folder) =
            (std::env::var_os("NATS_SERVER").unwrap_or("nats-server".into()), self.folder.path());
        let (host, port) = self.address.split_once(':').unwrap();
        let mut command = Command::new(program);
        command.args(["-js", "-a", host, "-p", port]).args(&self.arguments).stderr(Stdio::null());
        let process = command.arg("-sd").arg(folder).arg("--ports_file_dir").arg(folder).spawn();
        let id = self
            .process
            .insert(process.expect("nats-server is on the PATH, or in NATS_SERVER"))
            .id();
        let listening = || {
            let ports = std::fs::read(folder.join(format!("nats-server_{id}.ports"))).ok()?;
            let ports: Value = serde_json::from_slice(&ports).ok()?;
            Some(ports["nats"][0].as_str()?.split_once("://")?.1.to_owned())
        };
        self.address = eventually(listening).expect("nats-server starts");
    }

    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            let _ = (process.kill(), process.wait());
        }
    }

    pub fn node(&self, arguments: &[&str]) -> Server {
        Server::start(&[&["--nats", &self.address], arguments].concat())
    }

    pub fn subscribe(&self, subject: &str) -> NatsClient {
        let stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let mut client = NatsClient { stream: BufReader::new(stream) };
        client.say(&format!("CONNECT {{\"verbose\":false}}\r\nSUB {subject} 1\r\nPING"));
        while client.line() != "PONG" {}
        client
    }

    pub fn request(&self, subject: &str, payload: &str) -> Value {
        eventually(|| self.try_request(subject, payload)).expect(subject)
    }

    /// `None` if nobody answers soon, as during an election.
    pub fn try_request(&self, subject: &str, payload: &str) -> Option<Value> {
        let reply = format!("reply.{}", fastrand::u64(..));
        let mut client = self.subscribe(&reply);
        client.say(&format!("PUB {subject} {reply} {}\r\n{payload}", payload.len()));
        client.stream.get_ref().set_read_timeout(Some(Duration::from_secs(2))).unwrap();
        client.stream.fill_buf().ok()?;
        Some(client.message().1)
    }
}

impl Drop for Nats {
    fn drop(&mut self) {
        self.kill();
    }
}

pub struct NatsClient {
    stream: BufReader<TcpStream>,
}

impl NatsClient {
    pub fn publish(&mut self, subject: &str, message: &Value) {
        self.say(&format!("PUB {subject} {}\r\n{message}", message.to_string().len()));
    }

    fn say(&mut self, lines: &str) {
        write!(self.stream.get_mut(), "{lines}\r\n").unwrap();
    }

    fn line(&mut self) -> String {
        self.stream.by_ref().lines().next().unwrap().unwrap()
    }

    /// The next message's subject and JSON.
    pub fn message(&mut self) -> (String, Value) {
        loop {
            match self.line().split(' ').collect::<Vec<_>>()[..] {
                ["MSG", subject, ..] => {
                    return (subject.into(), serde_json::from_str(&self.line()).unwrap());
                }
                ["PING"] => self.say("PONG"),
                _ => {}
            }
        }
    }
}

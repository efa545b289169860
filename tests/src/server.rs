//! `aoi-server` on a free port of loopback.

use std::io::{BufRead, BufReader};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use tempfile::NamedTempFile;
use tungstenite::WebSocket;
use tungstenite::client::IntoClientRequest;
use ureq::http::{HeaderMap, Request, Response};
use ureq::{Agent, Body};

use crate::{Events, PATIENCE, binary};

pub struct Server {
    pub address: String,
    /// Sent with every request, if set.
    pub token: Option<&'static str>,
    pub process: Child,
    agent: Agent,
    log: NamedTempFile,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Reply {
    fn read(response: Response<Body>) -> Result<Self, ureq::Error> {
        let (head, mut body) = response.into_parts();
        let bytes = body.with_config().limit(1 << 30).read_to_vec()?;
        let text = String::from_utf8_lossy(&bytes).into();
        Ok(Self { status: head.status.as_u16(), headers: head.headers, text })
    }

    /// The body of a success.
    #[track_caller]
    pub fn json(&self) -> Value {
        assert!((200..300).contains(&self.status), "{self:?}");
        serde_json::from_str(&self.text).unwrap_or_default()
    }

    #[track_caller]
    pub fn assert_problem(&self, status: u16, detail: &str) {
        let problem: Value = serde_json::from_str(&self.text).unwrap_or_default();
        let is_named = problem["detail"].as_str().is_some_and(|it| it.contains(detail));
        assert!(
            self.status == status && problem["status"] == status && is_named,
            "expected {status} {detail}: {self:?}"
        );
        assert_eq!(self.headers["content-type"], "application/problem+json");
    }
}

impl Server {
    pub fn start(arguments: &[&str]) -> Self {
        Self::try_start(arguments).unwrap_or_else(|log| panic!("the server did not start: {log}"))
    }

    /// The error is what it printed.
    pub fn try_start(arguments: &[&str]) -> Result<Self, String> {
        Self::spawn(Command::new(binary("aoi-server")).args(arguments))
    }

    pub fn spawn(command: &mut Command) -> Result<Self, String> {
        let log = NamedTempFile::new().unwrap();
        let command = command
            .env("AOI_LISTEN", "127.0.0.1:0")
            .stdout(Stdio::piped())
            .stderr(log.reopen().unwrap());
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .proxy(None)
            .timeout_global(Some(5 * PATIENCE));
        let mut server = Self {
            address: String::new(),
            token: None,
            process: command.spawn().unwrap(),
            agent: config.build().into(),
            log,
        };
        let line = BufReader::new(server.process.stdout.take().unwrap()).lines().next();
        server.address = line
            .and_then(|line| Some(line.ok()?.strip_prefix("listening on http://")?.into()))
            .ok_or_else(|| {
                assert!(!server.process.wait().unwrap().success());
                server.log()
            })?;
        Ok(server)
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.log.path()).unwrap()
    }

    /// A path with no leading slash is under `/v1/worlds/`.
    pub fn url(&self, path: &str) -> String {
        format!(
            "http://{}{}{path}",
            self.address,
            if path.starts_with('/') { "" } else { "/v1/worlds/" }
        )
    }

    fn open(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> Result<Response<Body>, ureq::Error> {
        let bearer = self.token.map(|token| format!("Bearer {token}"));
        let headers =
            headers.iter().copied().chain(bearer.as_deref().map(|value| ("authorization", value)));
        let request = headers
            .fold(Request::builder().method(method).uri(self.url(path)), |it, (name, value)| {
                it.header(name, value)
            });
        if body.is_empty() {
            self.agent.run(request.body(())?)
        } else {
            self.agent.run(request.body(body)?)
        }
    }

    pub fn try_send(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: &str,
    ) -> Result<Reply, ureq::Error> {
        Reply::read(self.open(method, path, headers, body.as_bytes())?)
    }

    pub fn put_bytes(&self, path: &str, body: &[u8]) -> Reply {
        self.open("PUT", path, &[], body).and_then(Reply::read).unwrap()
    }

    pub fn send(&self, method: &str, path: &str, body: impl ToString) -> Reply {
        self.try_send(method, path, &[], &body.to_string()).unwrap()
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.send("GET", path, "").json()
    }

    pub fn bytes(&self, path: &str) -> Vec<u8> {
        self.open("GET", path, &[], b"").unwrap().into_body().read_to_vec().unwrap()
    }

    #[track_caller]
    pub fn put(&self, path: &str, body: Value) -> Value {
        self.send("PUT", path, body).json()
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: Value) -> Value {
        self.send("POST", path, body).json()
    }

    #[track_caller]
    pub fn stream(&self, path: &str, headers: &[(&str, &str)]) -> Events {
        let response = self.open("GET", path, headers, b"").unwrap();
        assert_eq!(
            (response.status().as_u16(), &response.headers()["content-type"]),
            (200, &"text/event-stream".parse().unwrap())
        );
        Events::new(response.into_body().into_reader())
    }

    pub fn socket(&self, path: &str) -> WebSocket<TcpStream> {
        let mut request = self.url(path).replacen("http", "ws", 1).into_client_request().unwrap();
        request.headers_mut().extend(self.token.map(|token| {
            (ureq::http::header::AUTHORIZATION, format!("Bearer {token}").parse().unwrap())
        }));
        let stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).and_then(|()| stream.set_nodelay(true)).unwrap();
        tungstenite::client(request, stream).unwrap().0
    }

    /// `VmRSS` is what it has now, and `VmHWM` its peak. `None` on a system that does not say.
    pub fn memory_kb(&self, kind: &str) -> Option<u64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.process.id())).ok()?;
        status.split(&format!("{kind}:")).nth(1)?.split_whitespace().next()?.parse().ok()
    }

    pub fn metric(&self, name: &str) -> f64 {
        let text = self.send("GET", "/metrics", "").text;
        text.lines()
            .find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.parse().ok())
            .expect(name)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

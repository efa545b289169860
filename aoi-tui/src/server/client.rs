//! The HTTP requests.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde::de::DeserializeOwned;
use ureq::Agent;

const MAX_REPLY_BYTES: u64 = 2 << 30;

/// The URL of a server's list of worlds, and the world's name if `url` has one.
pub fn split_url(url: &str) -> Result<(String, Option<&str>)> {
    ensure!(
        url.starts_with("http://"),
        "only http:// is spoken; reach an https server through a tunnel"
    );
    let url = url.trim_end_matches('/');
    let (server, world) = match url.split_once("/v1/worlds/") {
        Some((server, world)) => (server, Some(world)),
        None => (url.trim_end_matches("/v1/worlds").trim_end_matches("/v1"), None),
    };
    Ok((format!("{server}/v1/worlds"), world))
}

pub struct Client {
    agent: Agent,
    /// What each path is added to.
    pub url: String,
    token: Option<String>,
}

impl Client {
    pub fn new(url: String, token: Option<String>) -> Self {
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .timeout_connect(Some(Duration::from_secs(3)))
            .timeout_global(Some(Duration::from_secs(30)))
            .max_redirects(0)
            .proxy(None);
        Self { agent: config.build().into(), url, token }
    }

    pub fn bytes(&self, path: &str) -> Result<Vec<u8>> {
        let mut request = self.agent.get(format!("{}{path}", self.url));
        if let Some(token) = &self.token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        let mut response = request.call()?;
        let body = response.body_mut().with_config().limit(MAX_REPLY_BYTES).read_to_vec()?;
        if !response.status().is_success() {
            let problem = serde_json::from_slice::<serde_json::Value>(&body).unwrap_or_default();
            let detail = problem["detail"].as_str().unwrap_or("no detail");
            let hint = if response.status() == 401 { "; see --token" } else { "" };
            bail!("{}: {detail}{hint}", response.status());
        }
        Ok(body)
    }

    pub fn json<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        serde_json::from_slice(&self.bytes(path)?).context("that is no answer of an aoi-server")
    }
}

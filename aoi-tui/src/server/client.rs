//! The HTTP requests.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde::de::DeserializeOwned;
use ureq::Agent;
use ureq::tls::{Certificate, TlsConfig};

const MAX_REPLY_BYTES: u64 = 2 << 30;

/// The URL of a server's list of worlds, and the world's name if `url` has one.
pub fn split_url(url: &str) -> Result<(String, Option<&str>)> {
    ensure!(
        url.starts_with("http://") || url.starts_with("https://"),
        "a server's URL starts with http:// or https://"
    );
    let url = url.trim_end_matches('/');
    let (server, world) = match url.split_once("/v1/worlds/") {
        Some((server, world)) => (server, Some(world)),
        None => (url.trim_end_matches("/v1/worlds").trim_end_matches("/v1"), None),
    };
    Ok((format!("{server}/v1/worlds"), world))
}

#[derive(Clone)]
pub struct Client {
    agent: Agent,
    /// What each path is added to.
    pub url: String,
    token: Option<String>,
}

impl Client {
    pub fn new(url: String, token: Option<String>) -> Self {
        let roots = if url.starts_with("https") {
            rustls_native_certs::load_native_certs().certs
        } else {
            Vec::new()
        };
        #[expect(deprecated, reason = "the other provider takes five minutes of C to build")]
        let ciphers = rustls::crypto::ring::default_provider();
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(ciphers.into())
            .root_certs(roots.iter().map(|it| Certificate::from_der(it).to_owned()).into());
        let config = Agent::config_builder()
            .tls_config(tls.build())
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

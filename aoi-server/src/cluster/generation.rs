//! Knowing when NATS may have lost messages of the logs.
//!
//! A *generation* is a random number that lasts for as long as the logs can have lost nothing that was
//! acknowledged. Its mark must live and die with the servers that hold the logs, and NATS places each stream
//! by itself. So the mark is no stream, but a consumer of the logs, which NATS keeps beside them. The consumer
//! has its state in memory, and has been given one message. Once all of those servers have been restarted,
//! it has forgotten that.

use async_nats::jetstream::ErrorCode;
use async_nats::jetstream::consumer::{AckPolicy, Config, Info};
use async_nats::jetstream::response::Response;
use bytes::Bytes;
use serde_json::{Value, json};

use super::nats::{Nats, unreachable};
use crate::error::{Error, Result};

const CONSUMER: &str = "generation";
/// The key of the message that the consumer is given. No world can have this name.
const KEY: &str = "/";

impl Nats {
    /// `None` if the last one has ended.
    pub async fn generation(&self) -> Result<Option<u32>> {
        let info = self.consumer_call::<Info>("INFO", &json!({})).await?;
        let info = info.filter(|info| info.delivered.consumer_sequence > 0);
        Ok(info.and_then(|info| info.config.description?.parse().ok()))
    }

    /// Starts one if there is none. Of nodes that do so together, some fail, and try again.
    pub async fn join_generation(&self) -> Result<u32> {
        if let Some(generation) = self.generation().await? {
            return Ok(generation);
        }
        if self.last(&self.logs, KEY).await?.is_none() {
            let _ = self.append(&self.logs, KEY, 0, Bytes::from_static(b"mark")).await;
        }
        let number = getrandom::u32().map_err(Error::internal)?.to_string();
        let config = Config {
            durable_name: Some(CONSUMER.into()),
            description: Some(number),
            filter_subject: self.logs.subject(KEY),
            ack_policy: AckPolicy::None,
            memory_storage: true,
            ..Config::default()
        };
        self.consumer_call::<Value>("DELETE", &json!({})).await?;
        let request = json!({"stream_name": self.logs.name, "config": config});
        self.consumer_call::<Value>("DURABLE.CREATE", &request).await?;
        let next = format!("$JS.API.CONSUMER.MSG.NEXT.{}.{CONSUMER}", self.logs.name);
        self.call(self.client.request(next, Bytes::from_static(b"1")))
            .await?
            .map_err(unreachable)?;
        self.generation().await?.ok_or_else(|| unreachable("it has not kept the generation"))
    }

    /// `None` if there is no such consumer.
    async fn consumer_call<T: serde::de::DeserializeOwned>(
        &self,
        action: &str,
        request: &Value,
    ) -> Result<Option<T>> {
        let subject = format!("CONSUMER.{action}.{}.{CONSUMER}", self.logs.name);
        let missing = [ErrorCode::CONSUMER_NOT_FOUND, ErrorCode::STREAM_NOT_FOUND];
        match self.call(self.jetstream.request(subject, request)).await?.map_err(unreachable)? {
            Response::Ok(reply) => Ok(Some(reply)),
            Response::Err { error } if missing.contains(&error.error_code()) => Ok(None),
            Response::Err { error } => Err(unreachable(error)),
        }
    }
}

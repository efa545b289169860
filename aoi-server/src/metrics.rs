//! Prometheus metrics. They are sums over all worlds, so no caller's text becomes a label.

use std::time::Duration;

use aoi_core::TickStats;
use prometheus_client::encoding::{prometheus_text, text};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

pub struct Metrics {
    registry: Registry,
    tick_seconds: Histogram,
    enters: Counter,
    leaves: Counter,
    early_leaves: Counter,
    deferred_enters: Counter,
    pub overruns: Counter,
    pub oversized_ticks: Counter,
    pub lagging_readers: Counter,
    pub stalled_readers: Counter,
    pub outgoing_bytes: Gauge,
    pub past_bytes: Gauge,
    pub dropped_events: Counter,
    pub store_failures: Counter,
    pub relayed: Counter,
    pub worlds_taken: Counter,
    pub worlds_handed_over: Counter,
    pub copies: Gauge,
    pub reloaded_copies: Counter,
    pub unpublished_ticks: Counter,
    pub nodes: Gauge,
    responses: Family<[(&'static str, u16); 1], Counter>,
    pub worlds: Gauge,
    pub entities: Gauge,
    pub streams: Gauge,
    pub players: Gauge,
    pub sent_bytes: Counter,
    refusals: Family<[(&'static str, u16); 1], Counter>,
}

fn add<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
    let metric = M::default();
    registry.register(name, help, metric.clone());
    metric
}

impl Metrics {
    pub fn new() -> Self {
        let mut registry = Registry::with_prefix("aoi");
        let to = &mut registry;
        let tick_seconds = Histogram::new(exponential_buckets(0.000_125, 2.0, 16));
        to.register(
            "tick_seconds",
            "How long ticks take, from staging to the last stream's event",
            tick_seconds.clone(),
        );
        Self {
            tick_seconds,
            enters: add(to, "enters", "Enter events"),
            leaves: add(to, "leaves", "Leave events"),
            early_leaves: add(
                to,
                "early_leaves",
                "Leaves that came early because pair memory ran out",
            ),
            deferred_enters: add(
                to,
                "deferred_enters",
                "Enters put off because pair memory ran out",
            ),
            overruns: add(to, "tick_overruns", "Timed ticks that ended after the next was due"),
            oversized_ticks: add(to, "oversized_ticks", "Ticks with more events than the limit"),
            lagging_readers: add(
                to,
                "lagging_readers",
                "Times that a reader fell behind and was resynchronised",
            ),
            stalled_readers: add(
                to,
                "stalled_readers",
                "Queues and messages given up on, since their reader stalled while memory was short",
            ),
            outgoing_bytes: add(to, "outgoing_bytes", "The memory of all that waits to be sent"),
            past_bytes: add(to, "past_bytes", "The memory of all worlds' recent pasts"),
            dropped_events: add(
                to,
                "dropped_events",
                "Emitted events past an observer's limit for a tick",
            ),
            store_failures: add(to, "store_failures", "Writes that could not be stored"),
            relayed: add(to, "relayed_requests", "Requests passed on to another node"),
            worlds_taken: add(to, "worlds_taken", "Worlds loaded from the cluster"),
            worlds_handed_over: add(to, "worlds_handed_over", "Worlds given to a lighter node"),
            copies: add(to, "world_copies", "Copies of other nodes' worlds, for listeners"),
            reloaded_copies: add(
                to,
                "reloaded_copies",
                "Copies that differed from their owner's image",
            ),
            unpublished_ticks: add(
                to,
                "unpublished_ticks",
                "Ticks that found the backlog for NATS full",
            ),
            nodes: add(to, "cluster_nodes", "Nodes with a lease; 0 while this one has none"),
            responses: add(to, "responses", "HTTP responses by status"),
            worlds: add(to, "worlds", "Worlds"),
            entities: add(to, "entities", "Entities in all worlds"),
            streams: add(to, "streams", "Open streams and sockets"),
            players: add(to, "players", "Open sockets that may act for an entity"),
            sent_bytes: add(
                to,
                "sent_bytes",
                "The bytes of the messages sent on streams and sockets",
            ),
            refusals: add(to, "refusals", "Refusals sent on sockets, by status"),
            registry,
        }
    }

    pub fn record_tick(&self, stats: &TickStats, took: Duration) {
        self.tick_seconds.observe(took.as_secs_f64());
        self.enters.inc_by(stats.enters);
        self.leaves.inc_by(stats.leaves);
        self.early_leaves.inc_by(stats.early_leaves);
        self.deferred_enters.inc_by(stats.deferred_enters);
    }

    pub fn record_response(&self, status: u16) {
        self.responses.get_or_create(&[("status", status)]).inc();
    }

    pub fn record_refusal(&self, status: u16) {
        self.refusals.get_or_create(&[("status", status)]).inc();
    }

    /// The content type and the text, as OpenMetrics or else in the older format.
    pub fn encode(&self, open_metrics: bool) -> Result<(&'static str, String), std::fmt::Error> {
        let mut body = String::new();
        let content_type = if open_metrics {
            text::encode(&mut body, &self.registry)?;
            "application/openmetrics-text; version=1.0.0; charset=utf-8"
        } else {
            prometheus_text::encode(&mut body, &self.registry)?;
            "text/plain; version=0.0.4; charset=utf-8"
        };
        Ok((content_type, body))
    }
}

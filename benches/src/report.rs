//! Results as text: each load as it ends, and all of them as the tables of the manual.

use crate::load::{Against, Load, Variation};
use crate::peers::PEERS;
use crate::race::{OURS, Row};

/// A load, and its rows with `aoi-core` on one thread first.
pub struct Outcome {
    pub load: Load,
    pub rows: Vec<Row>,
}

impl Outcome {
    fn ours(&self) -> &Row {
        &self.rows[0]
    }

    fn fastest(&self, counts: impl Fn(&Row) -> bool) -> Option<&Row> {
        self.rows.iter().filter(|row| counts(row)).min_by(|a, b| a.mean_ms.total_cmp(&b.mean_ms))
    }

    pub fn fastest_peer(&self) -> Option<&Row> {
        self.fastest(|row| row.engine != OURS)
    }

    fn fastest_crate(&self) -> Option<&Row> {
        self.fastest(|row| PEERS.iter().any(|peer| peer.is_crate && peer.name == row.engine))
    }

    /// How many times as fast as `other` the first row is.
    pub fn speed_over(&self, other: &Row) -> f64 {
        other.mean_ms / self.ours().mean_ms
    }

    pub fn print(&self) {
        println!(
            "\n{:<34}{:>11}{:>11}{:>11}{:>10}{:>10}{:>9}",
            self.load.name, "mean ms", "median ms", "p99 ms", "peak MB", "held MB", "ratio"
        );
        for row in &self.rows {
            let name = match (row.threads, row.load == self.load.name) {
                (1, true) => row.engine.to_owned(),
                (1, false) => format!("{} on {}", row.engine, row.load),
                (threads, _) => format!("{}, {threads} threads", row.engine),
            };
            println!(
                "  {name:<32}{:>11.4}{:>11.4}{:>11.4}{:>10.1}{:>10.1} {:>8.2}",
                row.mean_ms,
                row.median_ms,
                row.p99_ms,
                megabytes(row),
                held_megabytes(row),
                self.speed_over(row)
            );
        }
        println!(
            "  {:.0} ns and {:.0} bytes an entity; {:.0} events a tick, over {} ticks",
            self.ours().mean_ms * 1e6 / self.load.entities as f64,
            self.bytes_an_entity(),
            events_a_tick(self.ours()),
            self.ours().ticks
        );
    }

    fn bytes_an_entity(&self) -> f64 {
        self.ours().peak_bytes as f64 / self.load.entities as f64
    }
}

fn megabytes(row: &Row) -> f64 {
    row.peak_bytes as f64 / 1e6
}

fn held_megabytes(row: &Row) -> f64 {
    row.held_bytes as f64 / 1e6
}

fn events_a_tick(row: &Row) -> f64 {
    (row.enters + row.leaves) as f64 / row.ticks as f64
}

/// With two or three significant digits.
fn figure(value: f64) -> String {
    match value {
        10.0.. => format!("{value:.0}"),
        1.0.. => format!("{value:.1}"),
        0.1.. => format!("{value:.2}"),
        0.01.. => format!("{value:.3}"),
        _ => format!("{value:.4}"),
    }
}

fn beside_peers(outcome: &Outcome) -> Option<String> {
    let ours = outcome.ours();
    let peer = outcome.fastest_peer()?;
    let best_crate = outcome.fastest_crate()?;
    Some(format!(
        "| `{}` | {} | {} | {} | **{}×** `{}` | {} | {}× `{}` |\n",
        ours.load,
        figure(ours.mean_ms),
        figure(ours.p99_ms),
        figure(megabytes(ours)),
        figure(outcome.speed_over(peer)),
        peer.engine,
        figure(megabytes(peer)),
        figure(outcome.speed_over(best_crate)),
        best_crate.engine
    ))
}

fn on_two_threads(outcome: &Outcome) -> Option<String> {
    let parallel = outcome.rows.iter().find(|row| row.threads == 2)?;
    Some(format!(
        "| `{}` | {} | {} | **{}×** |\n",
        parallel.load,
        figure(outcome.ours().mean_ms),
        figure(parallel.mean_ms),
        figure(1.0 / outcome.speed_over(parallel))
    ))
}

fn beside_its_base(outcome: &Outcome) -> Option<String> {
    let Against::Load(base) = outcome.load.against else { return None };
    let ours = outcome.ours();
    let memory = match outcome.load.variation {
        Variation::Spike(_) => {
            let [held, usual] = [ours, &outcome.rows[1]].map(|row| figure(held_megabytes(row)));
            format!(", and it holds {held} MB against {usual}")
        }
        _ => String::new(),
    };
    Some(format!(
        "| `{}` | {} | {} | {}× `{}`{memory} |\n",
        ours.load,
        figure(ours.mean_ms),
        figure(ours.p99_ms),
        figure(1.0 / outcome.speed_over(&outcome.rows[1])),
        base.name
    ))
}

/// The tables of `docs/performance.md` for which there are results.
pub fn tables(outcomes: &[Outcome]) -> Vec<String> {
    let tables: [(&str, String); 3] = [
        (
            "| Load | Mean ms | p99 ms | Peak MB | Over the fastest peer | Its peak MB | Over the fastest crate |",
            outcomes.iter().filter_map(beside_peers).collect(),
        ),
        (
            "| Load | Mean ms on one thread | On two | Speed on two |",
            outcomes.iter().filter_map(on_two_threads).collect(),
        ),
        (
            "| Load | Mean ms | p99 ms | Its time, against the load that it varies |",
            outcomes.iter().filter_map(beside_its_base).collect(),
        ),
    ];
    let table = |(header, rows): (&str, String)| {
        format!("{header}\n|---|{}\n{rows}", "--:|".repeat(header.matches('|').count() - 2))
    };
    tables.into_iter().filter(|(_, rows)| !rows.is_empty()).map(table).collect()
}

/// Replaces the table in `page` that has the same header as `table`.
pub fn replace_table(page: &mut String, table: &str) -> Result<(), String> {
    let header = table.lines().next().unwrap_or_default();
    let start = page.find(header).ok_or(format!("the page has no table that starts {header}"))?;
    let end = page[start..].find("\n\n").map_or(page.len(), |length| start + length + 1);
    page.replace_range(start..end, table);
    Ok(())
}

/// The README's sentence, if its load was run.
pub fn headline(outcomes: &[Outcome]) -> Option<String> {
    let find = |name| outcomes.iter().find(|outcome| outcome.load.name == name);
    let (frame, usual) = (find("mmo-due")?, find("usual")?.ours());
    Some(format!(
        "A whole frame for 2,000 players among 22,000 entities (moves in; every enter, leave and \
         update out) takes {} ms on one thread, and {} ms at the 99th percentile. That is {} times as \
         fast as the fastest peer, and {} times as fast as the fastest spatial crate. With the usual \
         rules (linger, a budget of updates, groups and owners) it takes {} ms and {} ms.",
        figure(frame.ours().mean_ms),
        figure(frame.ours().p99_ms),
        figure(frame.speed_over(frame.fastest_peer()?)),
        figure(frame.speed_over(frame.fastest_crate()?)),
        figure(usual.mean_ms),
        figure(usual.p99_ms),
    ))
}

//! Results as text.

use crate::load::{Against, Load};
use crate::peers::PEERS;
use crate::race::Row;

/// The fastest published crate among `rows`.
pub fn fastest_crate(rows: &[Row]) -> Option<&Row> {
    let is_crate = |row: &&Row| PEERS.iter().any(|peer| peer.is_crate && peer.name == row.engine);
    rows.iter().filter(is_crate).min_by(|a, b| a.median_ms.total_cmp(&b.median_ms))
}

pub fn print(load: &Load, rows: &[Row]) {
    let ours = &rows[0];
    println!(
        "\n{:<34}{:>11}{:>11}{:>11}{:>10}{:>9}",
        load.name, "median ms", "mean ms", "p99 ms", "peak MB", "ratio"
    );
    for row in rows {
        let name = match (row.threads, row.load == load.name) {
            (1, true) => row.engine.to_owned(),
            (1, false) => format!("{} on {}", row.engine, row.load),
            (threads, _) => format!("{}, {threads} threads", row.engine),
        };
        let (megabytes, ratio) = (row.peak_bytes as f64 / 1e6, row.median_ms / ours.median_ms);
        println!(
            "  {name:<32}{:>11.4}{:>11.4}{:>11.4}{megabytes:>10.1} {ratio:>8.2}",
            row.median_ms, row.mean_ms, row.p99_ms
        );
    }
    let per_entity = |value: f64| value / load.entities as f64;
    print!(
        "  {:.0} ns and {:.0} bytes an entity",
        per_entity(ours.median_ms * 1e6),
        per_entity(ours.peak_bytes as f64)
    );
    match (load.against, fastest_crate(rows)) {
        (Against::Peers(target), Some(best)) => {
            let ratio = best.median_ms / ours.median_ms;
            let verdict = if ratio >= target { "met" } else { "MISSED" };
            println!("; {ratio:.1}x the speed of {}; target {target}x {verdict}", best.engine);
        }
        (Against::Load(other), _) => {
            println!("; {:.3}x the time of {}", ours.median_ms / rows[1].median_ms, other.name)
        }
        _ => println!(),
    }
}

//! What the players of one world cost its owner, and the two nodes that serve them from copies.

use std::time::Instant;

use aoi_tests::{Nats, cpu_time};

use super::client::Client;
use super::players::{TICKS, WARM_UP_TICKS, herd, play, populate, start_clock};

/// The world has this many observers, all walking, however many of them are connected.
const PLAYERS: usize = 3_000;

/// The share of a core that each takes: the owner, the other two nodes together, and NATS.
fn measure(listeners: usize, senders: usize) -> [f64; 3] {
    let (nats, mut herd) = (Nats::start(&[]), herd(PLAYERS));
    let owner = nats.node(&[]);
    let paths = populate(&owner, &herd, senders);
    let others = [(); 2].map(|()| nats.node(&[]));
    let players = paths[..listeners].iter().zip(others.iter().cycle());
    let mut clients: Vec<_> = players.map(|(path, node)| Client::open(node, path)).collect();
    clients.push(Client::open(&owner, &paths[PLAYERS]));
    start_clock(&owner);
    play(&mut herd, &mut clients, senders, WARM_UP_TICKS);

    let times = || {
        [owner.process.id(), others[0].process.id(), others[1].process.id(), nats.id()]
            .map(|process| cpu_time(process).expect("this benchmark needs Linux's /proc"))
    };
    let ticks = || owner.metric("aoi_tick_seconds_count");
    let messages =
        |clients: &[Client]| clients[..listeners].iter().map(|it| it.messages).sum::<usize>();
    let (start, before, first_tick, first_message) =
        (Instant::now(), times(), ticks(), messages(&clients));
    play(&mut herd, &mut clients, senders, TICKS);
    let (took, after, ticks) = (start.elapsed(), times(), ticks() - first_tick);
    assert_eq!(owner.metric("aoi_streams"), 1.0, "the owner serves only the game's own socket");

    let share = |index: usize| (after[index] - before[index]).div_duration_f64(took);
    let shares = [share(0), share(1) + share(2), share(3)];
    let arrived = (messages(&clients) - first_message) as f64 / (ticks * listeners as f64);
    let [owner, others, nats, arrived] =
        [shares[0], shares[1], shares[2], arrived].map(|it| 100.0 * it);
    println!(
        "  {listeners:>9}{senders:>9}{owner:>9.1}{others:>9.1}{nats:>9.1}{ticks:>9}{arrived:>9.1}"
    );
    shares
}

pub fn run() {
    rlimit::increase_nofile_limit(2 * PLAYERS as u64).unwrap();
    println!(
        "mmo with {PLAYERS} observers at 10 Hz, and listeners on two other nodes. CPU is in % of a core."
    );
    println!("  listeners  senders    owner   others     NATS    ticks  % diffs");
    let [few, many, _] =
        [(100, 0), (PLAYERS, 0), (PLAYERS, PLAYERS)].map(|(all, senders)| measure(all, senders));
    println!("  the owner's CPU grows by {:.0}%", 100.0 * (many[0] / few[0] - 1.0));
}

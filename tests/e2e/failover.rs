//! A cluster under steady traffic, while its parts fail.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use aoi_tests::{Nats, Server, eventually, signal};
use serde_json::Value;

use crate::cluster::owner;
use crate::nats_faults::fill;
use crate::traffic::Traffic;

#[test]
#[ignore = "needs NATS"]
fn nothing_is_lost_to_a_kill_a_pause_a_restart_of_nats_or_a_full_store() {
    let mut nats = Nats::with_config("jetstream { max_file_store: 16MB }");
    let [witness, killed, paused] = [(); 3].map(|()| nats.node(&[]));
    let addresses = [&witness, &killed, &paused].map(|node| node.address.clone());
    Traffic::during(
        &witness,
        Duration::from_secs(1),
        &addresses.each_ref().map(|it| &**it),
        |traffic| {
            traffic.check(&witness, "the start");
            // It owns some worlds, and follows others.
            assert!(killed.metric("aoi_worlds") > 0.0 && killed.metric("aoi_world_copies") > 0.0);
            drop(killed);
            traffic.check(&witness, "a kill");

            let game = traffic
                .games
                .iter()
                .find(|game| owner(&witness, &game.name) == paused.address)
                .unwrap();
            let mut asked = [(); 2].map(|()| TcpStream::connect(&paused.address).unwrap());
            signal("STOP", paused.process.id());
            traffic.send_to(&[&witness.address]);
            traffic.check(&witness, "a pause");
            // These wait in its sockets, and are the first that it sees on waking.
            let fresh = game.acknowledged.load(SeqCst) as u64;
            for (socket, (method, path)) in
                asked.iter_mut().zip([("GET", "visible"), ("POST", "batch")])
            {
                write!(socket, "{method} /v1/worlds/{}/{path} HTTP/1.0\r\n\r\n", game.name)
                    .unwrap();
            }
            traffic.send_to(&[&witness.address, &paused.address]);
            signal("CONT", paused.process.id());
            for mut socket in asked {
                let mut reply = String::new();
                socket.read_to_string(&mut reply).unwrap();
                let body: Value =
                    serde_json::from_str(reply.split_once("\r\n\r\n").unwrap().1).unwrap();
                assert!(body["status"] == 503 || body["tick"].as_u64() >= Some(fresh), "{reply}");
            }
            traffic.check(&paused, "its end");

            for (outage, name) in [
                (Duration::ZERO, "a restart of NATS"),
                (Duration::from_secs(6), "an outage of NATS"),
            ] {
                nats.kill();
                for node in [&witness, &paused] {
                    let refusal = node.send("POST", &format!("{}/batch", game.name), "");
                    refusal.assert_problem(503, "NATS");
                    assert_eq!(refusal.headers["retry-after"], "1");
                }
                std::thread::sleep(outage);
                nats.revive();
                traffic.check(&witness, name);
            }

            fill(&witness);
            assert_eq!(witness.send("DELETE", "big-0", "").status, 204);
            traffic.check(&paused, "a full store");
        },
    );
}

#[test]
#[ignore = "needs NATS"]
fn a_rolling_restart_fails_no_request() {
    let nats = Nats::start(&[]);
    let (first, mut others) = (nats.node(&[]), [(); 2].map(|()| nats.node(&[])));
    Traffic::during(&first, Duration::from_secs(8), &[&first.address], |traffic| {
        for node in &mut others {
            traffic.check(&first, "a start");
            assert!(node.metric("aoi_worlds") > 0.0);
            signal("TERM", node.process.id());
            assert!(
                node.process.wait().unwrap().success() && !node.log().contains("WARN"),
                "{}",
                node.log()
            );
            *node = nats.node(&[]);
        }
        traffic.check(&others[0], "both restarts");
        assert_eq!(traffic.retries.load(SeqCst), 0);
    });
}

#[test]
#[ignore = "needs NATS"]
fn worlds_move_to_nodes_that_join_and_no_request_fails() {
    let nats = Nats::start(&[]);
    let first = nats.node(&[]);
    Traffic::during(&first, Duration::from_secs(8), &[&first.address], |traffic| {
        traffic.check(&first, "the start");
        let others = [(); 2].map(|()| nats.node(&[]));
        let nodes = [&first, &others[0], &others[1]];
        eventually(|| nodes.iter().all(|node| node.metric("aoi_worlds") == 2.0).then_some(()))
            .unwrap();
        traffic.check(&others[0], "the moves");
        let moves: f64 = nodes.iter().map(|node| node.metric("aoi_worlds_handed_over_total")).sum();
        assert!(traffic.retries.load(SeqCst) == 0 && moves <= 5.0, "{moves} moves");
    });
}

#[test]
#[ignore = "needs NATS"]
fn three_replicas_outlive_each_of_their_servers() {
    let (mut servers, nodes) = on_three_servers("3");
    Traffic::during(
        &nodes[0],
        Duration::from_secs(3),
        &[&nodes[0].address, &nodes[1].address],
        |traffic| {
            for index in 0..3 {
                traffic.check(&nodes[0], "a server's start");
                servers[index].kill();
                traffic.check(&nodes[1], "the loss of a server");
                servers[index].revive();
                wait_for_replicas(&servers[(index + 1) % 3]);
            }
        },
    );
}

/// Losing a server while another is still catching up would be losing two.
fn wait_for_replicas(nats: &Nats) {
    let subjects =
        ["aoi_logs", "KV_aoi_leases", "KV_aoi_owners"].map(|it| format!("STREAM.INFO.{it}"));
    for subject in subjects.iter().map(String::as_str).chain(["CONSUMER.INFO.aoi_logs.generation"])
    {
        let are_current = || {
            let info = nats.try_request(&format!("$JS.API.{subject}"), "")?;
            let replicas = info["cluster"]["replicas"].as_array()?;
            replicas.iter().all(|it| it["current"] == true && it["offline"] != true).then_some(())
        };
        eventually(are_current).expect(subject);
    }
}

#[test]
#[ignore = "needs NATS"]
fn one_replica_loses_nothing_to_a_restart_of_each_of_three_servers() {
    let (mut servers, nodes) = on_three_servers("1");
    let addresses = [&*nodes[0].address, &nodes[1].address];
    Traffic::during(&nodes[0], Duration::from_secs(3), &addresses, |traffic| {
        for nats in &mut servers {
            traffic.check(&nodes[0], "a restart");
            nats.kill();
            nats.revive();
        }
        traffic.check(&nodes[1], "the last restart");
    });
}

pub fn on_three_servers(replicas: &str) -> ([Nats; 3], [Server; 3]) {
    let servers = Nats::trio();
    let urls = servers.each_ref().map(|nats| &*nats.address).join(",");
    let start = || Server::try_start(&["--nats", &urls, "--nats-replicas", replicas]);
    // All at once, and before NATS has a leader.
    let nodes = std::thread::scope(|scope| {
        [(); 3].map(|()| scope.spawn(start)).map(|node| node.join().unwrap().unwrap())
    });
    (servers, nodes)
}

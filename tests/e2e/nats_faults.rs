//! A cluster on a NATS that is full, loses its store, or is particular about its clients.

use std::path::Path;
use std::process::Command;

use aoi_tests::{Nats, Server, eventually, signal};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use nkeys::KeyPair;
use serde_json::{Value, json};

use crate::cluster::{owner, pair};
use crate::{arena, place};

/// Waits for a reply other than 503.
fn answer(node: &Server, method: &str, path: &str, body: &Value) -> aoi_tests::Reply {
    let body = if body.is_null() { String::new() } else { body.to_string() };
    eventually(|| Some(node.send(method, path, &body)).filter(|reply| reply.status != 503)).unwrap()
}

/// Makes worlds with ever less in them, until even an empty one is refused. `big-0` has a megabyte.
pub fn fill(node: &Server) {
    let entity = |id| json!({"id": id, "x": 0, "y": 0, "data": "x".repeat(4_000)});
    let mut entities = 256;
    for world in (0..1_000).map(|number| format!("big-{number}")) {
        let made = node.send("PUT", &world, "");
        if made.status != 201 {
            return made.assert_problem(507, "is full");
        }
        let batch = json!({"upsert": Vec::from_iter((0..entities).map(entity))});
        let reply = node.send("POST", &format!("{world}/batch"), batch);
        if reply.status != 200 {
            reply.assert_problem(507, "is full");
            entities /= 2;
        }
    }
    panic!("the store never fills");
}

#[test]
#[ignore = "needs NATS"]
fn a_full_store_refuses_writes_and_nothing_else() {
    let account = |limits| {
        format!(
            "accounts {{ A {{ jetstream {{ {limits} }}, users: [{{user: a}}] }} }}\nno_auth_user: a"
        )
    };
    for config in [
        "jetstream { max_file_store: 4MB }".into(),
        account("max_file: 4M, max_mem: 0"),
        account("max_file: 4MB, max_bytes_required: true"),
    ] {
        println!("{config}");
        let nats = Nats::with_config(&config);
        let [near, far] = pair(&nats, &[]);
        fill(&far);
        let large = json!({"update": [{"id": 2, "data": "x".repeat(16_000)}]});
        far.send("POST", "w/tick", &large).assert_problem(507, "not applied");

        drop(near);
        let late = nats.node(&[]);
        for node in [&far, &late] {
            let visible = answer(node, "GET", "w/entities/1/visible", &Value::Null).json();
            assert_eq!(visible, json!({"tick": 1, "ids": [2]}));
        }
        assert_eq!(answer(&late, "DELETE", "big-0", &Value::Null).status, 204);
        assert_eq!(far.post("w/tick", large)["tick"], 2);
    }
}

fn copy_folder(from: &Path, to: &Path) {
    let _ = std::fs::remove_dir_all(to);
    assert!(Command::new("cp").arg("-R").args([from, to]).status().unwrap().success());
}

#[test]
#[ignore = "needs NATS"]
fn no_client_resumes_across_a_lost_tail() {
    for restarts_nodes in [false, true] {
        let (mut nats, folder) = (Nats::start(&[]), tempfile::tempdir().unwrap());
        let (mut nodes, backup) = (pair(&nats, &[]), folder.path().join("store"));
        copy_folder(&nats.store(), &backup);
        nodes[0].post("w/tick", place(3, 1.0));
        let mut events = nodes[1].stream("w/entities/1/stream", &[]);
        events.next();
        assert!(events.held.contains_key("3"));

        nats.kill();
        if restarts_nodes {
            nodes.iter().for_each(|node| signal("KILL", node.process.id()));
        }
        copy_folder(&backup, &nats.store());
        nats.revive();
        if restarts_nodes {
            nodes = [(); 2].map(|()| nats.node(&[]));
        }
        assert_eq!(answer(&nodes[0], "POST", "w/tick", &place(4, 1.0)).json()["tick"], 2);
        assert!(events.next().is_none());
        for node in &nodes {
            assert_eq!(
                answer(node, "GET", &format!("w/diffs?since={}", events.last_id), &Value::Null)
                    .json()["resync"],
                true
            );
            let mut resumed =
                node.stream("w/entities/1/stream", &[("last-event-id", &events.last_id)]);
            assert_eq!(resumed.next().unwrap().0, "snapshot");
            assert!(resumed.held.keys().eq(["2", "4"]));
        }
    }
}

#[test]
#[ignore = "needs NATS"]
fn no_client_resumes_when_only_the_server_of_the_logs_comes_back_with_an_older_store() {
    let (mut servers, nodes) = crate::failover::on_three_servers("1");
    arena(&nodes[0]);
    let info = servers[0].request("$JS.API.STREAM.INFO.aoi_logs", "");
    let nats =
        &mut servers[info["cluster"]["leader"].as_str().unwrap()[1..].parse::<usize>().unwrap()];
    let (folder, logs) = (tempfile::tempdir().unwrap(), nats.store().join("$G/streams/aoi_logs"));
    let backup = folder.path().join("logs");
    copy_folder(&logs, &backup);
    nodes[0].post("w/tick", place(3, 1.0));
    let mut events = nodes[1].stream("w/entities/1/stream", &[]);
    events.next();

    nats.kill();
    copy_folder(&backup, &logs);
    nats.revive();
    let tick = json!({"tick": 2, "upsert": place(4, 1.0)["upsert"]});
    eventually(|| (nodes[0].send("POST", "w/tick", &tick).status == 200).then_some(())).unwrap();
    let poll = format!("w/diffs?since={}", events.last_id);
    assert_eq!(answer(&nodes[2], "GET", &poll, &Value::Null).json()["resync"], true);
    assert!(events.next().is_none());
}

#[test]
#[ignore = "needs NATS"]
fn nodes_recover_from_an_empty_store_and_say_when_they_can_serve() {
    let mut nats = Nats::start(&[]);
    let nodes = pair(&nats, &[]);
    let all_say = |status| {
        let says = |node: &Server| node.send("GET", "/readyz", "").status == status;
        eventually(|| nodes.iter().all(says).then_some(())).unwrap();
    };
    all_say(200);
    nats.kill();
    all_say(503);
    assert_eq!(nodes[0].send("GET", "/healthz", "").status, 200);
    std::fs::remove_dir_all(nats.store()).unwrap();
    nats.revive();
    all_say(200);
    nodes[1].send("GET", "w", "").assert_problem(404, "no world");
    arena(&nodes[1]);
    assert_eq!(owner(&nodes[0], "w"), owner(&nodes[1], "w"));
}

#[test]
#[ignore = "needs NATS"]
fn a_log_from_release_1_is_given_a_limit() {
    let nats = Nats::start(&[]);
    let config = json!({"name": "aoi_logs", "description": "aoi-server format 1", "subjects": ["aoi.logs.>"], "discard": "new"});
    nats.request("$JS.API.STREAM.CREATE.aoi_logs", &config.to_string());
    arena(&nats.node(&[]));
    assert!(
        nats.request("$JS.API.STREAM.INFO.aoi_logs", "")["config"]["max_bytes"].as_i64() > Some(0)
    );
}

#[test]
#[ignore = "needs NATS"]
fn a_node_joins_with_tls_first_and_a_client_certificate() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).display().to_string();
    let make = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1";
    for arguments in [
        "-subj /CN=authority -keyout ca.key -out ca.pem",
        "-subj /CN=own -keyout own.key -out own.pem -CA ca.pem -CAkey ca.key \
         -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
    ] {
        let mut openssl = Command::new("openssl");
        openssl
            .args(make.split(' ').chain(arguments.split_whitespace()))
            .current_dir(folder.path());
        assert!(openssl.output().expect("openssl is installed").status.success());
    }
    let [ca, certificate, key] = ["ca.pem", "own.pem", "own.key"].map(path);
    let nats = Nats::with_config(&format!(
        "tls {{ cert_file: {certificate:?}, key_file: {key:?}, ca_file: {ca:?}, verify: true, handshake_first: true }}"
    ));
    let flags = [
        "--nats",
        &nats.address,
        "--nats-ca",
        &ca,
        "--nats-tls-first",
        "--nats-cert",
        &certificate,
        "--nats-key",
        &key,
    ];
    assert!(Server::try_start(&flags[..5]).err().unwrap().contains("cannot connect to NATS"));
    arena(&Server::start(&flags));
}

fn jwt(issuer: &KeyPair, subject: &KeyPair, mut nats: Value) -> String {
    nats["version"] = json!(2);
    let claims =
        json!({"iss": issuer.public_key(), "sub": subject.public_key(), "iat": 1, "nats": nats});
    let parts = [json!({"typ": "JWT", "alg": "ed25519-nkey"}), claims];
    let text = parts.map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    format!("{text}.{}", URL_SAFE_NO_PAD.encode(issuer.sign(text.as_bytes()).unwrap()))
}

#[test]
#[ignore = "needs NATS"]
fn a_node_joins_with_a_token_or_with_credentials() {
    let nats = Nats::start(&["--auth", "letmein"]);
    assert!(Server::try_start(&["--nats", &nats.address]).is_err());
    arena(&Server::start(&["--nats", &format!("nats://letmein@{}", nats.address)]));

    let (operator, user) = (KeyPair::new_operator(), KeyPair::new_user());
    let [system, account] = [(); 2].map(|()| KeyPair::new_account());
    let limits = json!({"subs": -1, "data": -1, "payload": -1, "conn": -1, "mem_storage": -1, "disk_storage": -1, "streams": -1, "consumer": -1});
    let nats = Nats::with_config(&format!(
        "operator: {:?}\nsystem_account: {1}\nresolver: MEMORY\nresolver_preload: {{ {1}: {2:?}, {3}: {4:?} }}",
        jwt(&operator, &operator, json!({"type": "operator"})),
        system.public_key(),
        jwt(&operator, &system, json!({"type": "account"})),
        account.public_key(),
        jwt(&operator, &account, json!({"type": "account", "limits": limits})),
    ));
    let claims = json!({"type": "user", "subs": -1, "data": -1, "payload": -1});
    let blocks =
        [("NATS USER JWT", jwt(&account, &user, claims)), ("USER NKEY SEED", user.seed().unwrap())];
    let file = tempfile::NamedTempFile::new().unwrap();
    let block =
        |(name, text)| format!("-----BEGIN {name}-----\n{text}\n------END {name}------\n\n");
    std::fs::write(&file, blocks.map(block).concat()).unwrap();
    assert!(Server::try_start(&["--nats", &nats.address]).is_err());
    arena(&nats.node(&["--nats-creds", file.path().to_str().unwrap()]));
}

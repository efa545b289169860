//! What the compact form costs, and how near it keeps a client to the truth.

use aoi_tests::CompactReader;

use super::*;

const WALKERS: usize = 100;
const TICKS: usize = 100;

/// Gives the bytes for each move, with the WebSocket's headers. Each walker turns with the chance `turning`.
fn walk(precision: Option<f64>, turning: f32, flags: &[&str]) -> f64 {
    let (server, mut rng) = (Server::start(flags), fastrand::Rng::with_seed(1));
    server.put("w", json!({"precision": precision}));
    let mut places =
        Vec::from_iter((0..=WALKERS).map(|_| [(); 3].map(|()| 900.0 * rng.f32() - 450.0)));
    let mut steps = vec![[0.0; 2]; places.len()];
    let upsert = |places: &[[f32; 3]]| {
        let entity = |(id, [x, y, z]): (usize, &[f32; 3])| json!({"id": id, "x": x, "y": y, "z": z, "tag": id, "facing": id});
        json!({"upsert": Vec::from_iter(places.iter().enumerate().map(entity))})
    };
    server.post("w/batch", upsert(&places));
    server.post(
        "w/tick",
        json!({"update": [{"id": 0, "view": {"shape": "circle", "radius": 5000}}]}),
    );
    let (mut socket, mut reader) =
        (server.socket("w/entities/0/socket?format=compact"), CompactReader::default());
    reader.read(&socket.read().unwrap().into_data());
    let mut bytes = 0;
    for tick in 0..TICKS {
        for (place, step) in places.iter_mut().zip(&mut steps) {
            if tick == 0 || rng.f32() < turning {
                let (speed, (sin, cos)) = (0.5 + 1.5 * rng.f32(), (6.3 * rng.f32()).sin_cos());
                *step = [speed * cos, speed * sin];
            }
            *place = [place[0] + step[0], place[1] + step[1], place[2]];
        }
        server.post("w/tick", upsert(&places));
        let message = socket.read().unwrap().into_data();
        bytes += message.len() + if message.len() < 126 { 2 } else { 4 };
        let diff = reader.read(&message);
        let moved = diff["moved"].as_array().unwrap();
        assert_eq!(moved.len(), WALKERS);
        for entry in moved.iter().chain([&diff["observer"]]) {
            let id = entry["id"].as_u64().unwrap() as usize;
            let most = precision.filter(|_| id > 0).unwrap_or(0.0) / 2.0;
            let errors = [0, 1, 2]
                .map(|it| entry[["x", "y", "z"][it]].as_f64().unwrap() - f64::from(places[id][it]));
            assert!(errors.iter().all(|it| it.abs() <= most), "{entry}");
            assert!(entry["tag"] == id && entry["facing"] == id as f64, "{entry}");
        }
    }
    bytes as f64 / (TICKS * WALKERS) as f64
}

#[test]
fn a_move_takes_few_bytes_and_is_never_off_by_more_than_half_the_precision() {
    let costs = [0.02, 1.0].map(|turning| walk(Some(1.0 / 32.0), turning, &[]));
    println!("bytes for a move: {costs:?}, and exact {}", walk(None, 0.02, &[]));
    assert!(costs[0] < 1.5 && costs[1] < 2.5, "{costs:?}");
    // Its steps are longer than 32 bits, and so are their codes.
    walk(Some(1e-6), 0.5, &[]);
}

#[test]
fn with_no_memory_for_a_table_messages_are_larger_and_as_right() {
    assert!(walk(Some(1.0 / 32.0), 0.02, &["--max-outgoing-bytes=12000"]) > 5.0);
}

#[test]
fn one_hit_sends_only_what_changed() {
    let server = arena_with(&[]);
    server.post(
        "w/tick",
        json!({"update": [{"id": 2, "data": {"hp": 9, "story": "x".repeat(2_000)}}]}),
    );
    let (mut socket, mut reader) =
        (server.socket("w/entities/1/socket?format=compact"), CompactReader::default());
    reader.read(&socket.read().unwrap().into_data());
    server.post("w/tick", json!({"update": [{"id": 2, "data_patch": {"hp": 8}}]}));
    let message = socket.read().unwrap().into_data();
    assert_eq!(reader.read(&message)["changed"], json!([{"id": 2, "data_patch": {"hp": 8}}]));
    assert_eq!(message.len(), 15);

    server.put("w", json!({"precision": 4}));
    server.post("w/tick", json!({}));
    assert_eq!(reader.read(&socket.read().unwrap().into_data())["enter"][0]["x"], 8.0);
}

//! Many clients that write to one stored world, each waiting for its reply.

use std::thread;
use std::time::{Duration, Instant};

use aoi_tests::Server;
use serde_json::json;

use super::Connection;

const WRITERS: usize = 16;
/// One writer and many take turns, so that both meet the same disk.
const TURNS: u32 = 6;
const TURN: Duration = Duration::from_millis(500);

/// Writes a second, over one turn. Each moves its writer's own entity.
fn rate(server: &Server, route: &str, writers: usize) -> f64 {
    let path = format!("/v1/worlds/w/{route}");
    let start = Instant::now();
    let write = |id: usize| {
        let mut connection = Connection::open(server);
        let steps = (0..).take_while(|_| start.elapsed() < TURN);
        let body = |step: usize| format!(r#"{{"upsert":[{{"id":{id},"x":{},"y":0}}]}}"#, step % 40);
        steps.map(|step| connection.ask("POST", &path, &body(step))).count()
    };
    let writes: usize = thread::scope(|scope| {
        let clients: Vec<_> = (0..writers).map(|id| scope.spawn(move || write(id))).collect();
        clients.into_iter().map(|client| client.join().unwrap()).sum()
    });
    writes as f64 / start.elapsed().as_secs_f64()
}

pub fn run() {
    let folder = tempfile::tempdir().unwrap();
    let server = Server::start(&["--data-dir", folder.path().to_str().unwrap()]);
    server.put("w", json!({"default_view": {"shape": "circle", "radius": 10, "band": 2}}));
    println!("Writes a second to one world, with --data-dir");
    for route in ["batch", "tick"] {
        let (mut one, mut many) = (0.0, 0.0);
        for _ in 0..TURNS {
            one += rate(&server, route, 1) / f64::from(TURNS);
            many += rate(&server, route, WRITERS) / f64::from(TURNS);
        }
        println!(
            "  /{route:<6}{one:>6.0} from one writer,{many:>6.0} from {WRITERS}: {:.1}x",
            many / one
        );
    }
}

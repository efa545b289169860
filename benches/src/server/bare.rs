//! The least that a server of players could do: it reads their moves, and at each tick writes each
//! a ready message. It runs as a process of its own, so that its time can be told from the clients'.

use std::hint::black_box;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Router;
use axum::body::Bytes;
use axum::extract::ws::{Message, WebSocket};
use axum::extract::{Path, State, WebSocketUpgrade};
use axum::serve::ListenerExt;
use tokio::sync::mpsc;

/// Set in the process that is to be this server.
pub const VARIABLE: &str = "AOI_BENCH_BARE_SERVER";
pub const PERIOD: Duration = Duration::from_millis(100);
static READY: [u8; 1 << 16] = [6; 1 << 16];

type Clients = Arc<Mutex<Vec<mpsc::UnboundedSender<()>>>>;

async fn talk(mut socket: WebSocket, bytes: usize, mut ticks: mpsc::UnboundedReceiver<()>) {
    loop {
        tokio::select! {
            biased;
            message = socket.recv() => match message {
                Some(Ok(message)) => drop(black_box(message)),
                _ => return,
            },
            _ = ticks.recv() => {
                if socket.send(Message::Binary(Bytes::from_static(&READY[..bytes]))).await.is_err() {
                    return;
                }
            }
        }
    }
}

/// A client names the size of its messages as its path.
#[tokio::main]
pub async fn serve() {
    let open = async |State(clients): State<Clients>, Path(bytes), upgrade: WebSocketUpgrade| {
        let (sender, ticks) = mpsc::unbounded_channel();
        clients.lock().unwrap().push(sender);
        // The buffer of aoi-server's player sockets; the default is far slower.
        upgrade.read_buffer_size(512).on_upgrade(move |socket| talk(socket, bytes, ticks))
    };
    let clients = Clients::default();
    let router =
        Router::new().route("/{bytes}", axum::routing::get(open)).with_state(clients.clone());
    tokio::spawn(async move {
        let mut clock = tokio::time::interval(PERIOD);
        clock.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        loop {
            clock.tick().await;
            clients.lock().unwrap().retain(|client| client.send(()).is_ok());
        }
    });
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    println!("listening on http://{}", listener.local_addr().unwrap());
    axum::serve(listener.tap_io(|stream| drop(stream.set_nodelay(true))), router).await.unwrap();
}

//! Runs the real binaries for the end-to-end tests, and runs the manual's Rust examples.

mod binary;
mod compact;
mod events;
mod nats;
mod screen;
mod server;

use std::path::PathBuf;
use std::process::Command;
use std::sync::Once;
use std::time::{Duration, Instant};

pub use crate::binary::read_binary_event;
pub use compact::CompactReader;
pub use events::Events;
pub use nats::{Nats, NatsClient};
pub use screen::Screen;
pub use server::{Reply, Server};

#[cfg(doctest)]
#[doc = concat!(include_str!("../../README.md"), include_str!("../../docs/library.md"), include_str!("../../docs/recipes.md"), include_str!("../../docs/firmware.md"))]
struct Manual;

/// How long a test waits for something that should happen at once, even on a crowded machine.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// The path of one of the workspace's binaries, built afresh. `AOI_BINARIES` names a folder to take
/// them from instead, such as that of an earlier release.
pub fn binary(name: &str) -> PathBuf {
    if let Some(folder) = std::env::var_os("AOI_BINARIES") {
        return PathBuf::from(folder).join(name);
    }
    static BUILD: Once = Once::new();
    BUILD.call_once(|| {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["build", "--quiet", "--workspace", "--bins"]);
        cargo.args(["bench", "java", "python"].map(|name| format!("--exclude=aoi-{name}")));
        // With an example, cargo picks the features that tests have, and builds no library again.
        cargo.arg("--example=openapi");
        cargo.args((!cfg!(debug_assertions)).then_some("--release"));
        // What cargo tells a test about its package would make build scripts run again.
        let own = ["CARGO_PKG_", "CARGO_MANIFEST_", "OUT_DIR"];
        for (key, _) in std::env::vars().filter(|(key, _)| own.iter().any(|it| key.starts_with(it)))
        {
            cargo.env_remove(key);
        }
        assert!(cargo.status().expect("cargo runs").success());
    });
    let own = std::env::current_exe().expect("this program has a path");
    own.ancestors()
        .map(|folder| folder.join(name))
        .find(|path| path.is_file())
        .expect("it was built")
}

/// Asks `probe` again and again until it has an answer.
#[track_caller]
pub fn eventually<T>(mut probe: impl FnMut() -> Option<T>) -> Option<T> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        match probe() {
            None if Instant::now() < deadline => std::thread::sleep(Duration::from_millis(10)),
            answer => return answer,
        }
    }
}

/// Of a process, in the program and in the system. `None` on a system that does not say.
pub fn cpu_time(process: u32) -> Option<Duration> {
    let stat = std::fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    let hundredths = stat.rsplit(") ").next()?.split(' ').skip(11).take(2).map(str::parse::<u64>);
    Some(Duration::from_millis(10 * hundredths.sum::<Result<u64, _>>().ok()?))
}

/// Sends a signal, by its name, to a process that the test started.
pub fn signal(name: &str, process: u32) {
    assert!(
        Command::new("sh")
            .args(["-c", &format!("kill -{name} {process}")])
            .status()
            .expect("sh runs")
            .success()
    );
}

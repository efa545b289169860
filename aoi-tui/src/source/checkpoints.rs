//! Snapshots along a trace, so that a seek plays only from the last one before its goal.
//!
//! What a band holds depends on all that came before, so a thread plays the whole trace once.

use std::sync::{Arc, Mutex, Weak};
use std::thread;

use anyhow::Result;
use aoi_formats::Playback;

/// The snapshots take about this much memory for each row. More would shorten a seek.
const BYTES_PER_ROW: usize = 2;

/// Each with the number of frames played, ascending.
type Snapshots = Mutex<Vec<(usize, Arc<[u8]>)>>;

/// The thread stops when this is dropped.
pub struct Checkpoints(Arc<Snapshots>);

impl Checkpoints {
    /// A scene gets none.
    pub fn start(playback: &Playback) -> Self {
        let snapshots = Arc::default();
        if playback.frames().is_some() {
            let (playback, shared) = (playback.clone(), Arc::downgrade(&snapshots));
            // A frame that fails here is reported when the view reaches it.
            thread::spawn(move || _ = take_all(playback, &shared));
        }
        Self(snapshots)
    }

    /// The last one with at most `played` frames played.
    pub fn before(&self, played: usize) -> Option<(usize, Arc<[u8]>)> {
        let snapshots = self.0.lock().ok()?;
        snapshots[..snapshots.partition_point(|it| it.0 <= played)].last().cloned()
    }
}

fn take_all(mut playback: Playback, shared: &Weak<Snapshots>) -> Result<()> {
    let (mut world, mut due) = (playback.start()?, 0);
    while let Some(snapshots) = shared.upgrade()
        && playback.stage(&mut world)?
    {
        world.tick(|_| {});
        // A frame with no rows is work too.
        let work = playback.rows_played() + playback.played();
        if work >= due {
            let snapshot: Arc<[u8]> = world.snapshot().into();
            due = work + snapshot.len() / BYTES_PER_ROW;
            snapshots
                .lock()
                .into_iter()
                .for_each(|mut all| all.push((playback.played(), snapshot.clone())));
        }
    }
    Ok(())
}

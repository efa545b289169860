//! When one entity gained and lost sight of another, and by which rule.

use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::sync::{Arc, Weak};
use std::thread;

use anyhow::{Result, ensure};
use aoi_formats::Id;

use crate::tick::Frames;

/// A timeline on the screen ends after this many.
const MAX_CHANGES: usize = 100_000;

#[derive(Clone, PartialEq)]
pub struct Pair {
    pub observer: Id,
    pub target: Id,
}

pub struct Change {
    /// How many frames have been played once it has happened.
    pub played: usize,
    pub frame: String,
    pub enters: bool,
    pub reason: String,
}

/// Advances by one frame, and gives the pair's changes up to it. `None` past the end.
pub fn next_changes(frames: &mut dyn Frames, pair: &Pair) -> Result<Option<Vec<Change>>> {
    let Some(ticks) = frames.advance()? else { return Ok(None) };
    let (played, mut changes) = (frames.played(), Vec::new());
    for tick in &ticks {
        for diff in tick.diffs.iter().filter(|diff| diff.observer == pair.observer) {
            for (target, enters) in diff.events().filter(|(target, _)| **target == pair.target) {
                let reason = tick.reason(diff, target, enters, frames.state());
                changes.push(Change { played, frame: tick.label(), enters, reason });
            }
        }
    }
    Ok(Some(changes))
}

/// A pair's changes over a whole source, which a thread finds.
pub struct Timeline {
    pub pair: Pair,
    /// Those found so far, the earliest first.
    pub changes: Vec<Change>,
    /// `None` once the search has ended.
    search: Option<Receiver<Result<Change>>>,
    /// The thread stops when this is dropped.
    _wanted: Arc<()>,
}

impl Timeline {
    pub fn search(mut frames: Box<dyn Frames>, pair: Pair) -> Self {
        let ((sender, receiver), wanted) = (mpsc::channel(), Arc::new(()));
        let (is_wanted, sought): (Weak<()>, _) = (Arc::downgrade(&wanted), pair.clone());
        thread::spawn(move || {
            let mut search = || {
                let mut count = 0;
                while is_wanted.strong_count() > 0
                    && let Some(changes) = next_changes(&mut *frames, &sought)?
                {
                    count += changes.len();
                    ensure!(
                        count <= MAX_CHANGES,
                        "the timeline ends after {MAX_CHANGES} changes; --why prints all"
                    );
                    changes.into_iter().for_each(|change| _ = sender.send(Ok(change)));
                }
                Ok(())
            };
            _ = search().map_err(|fault| sender.send(Err(fault)));
        });
        Self { pair, changes: Vec::new(), search: Some(receiver), _wanted: wanted }
    }

    pub fn is_searching(&self) -> bool {
        self.search.is_some()
    }

    /// Takes what has been found, and returns whether anything changed.
    pub fn update(&mut self) -> Result<bool> {
        let before = (self.changes.len(), self.is_searching());
        while let Some(search) = &self.search {
            match search.try_recv() {
                Ok(change) => self.changes.push(change?),
                Err(TryRecvError::Empty) => break,
                Err(TryRecvError::Disconnected) => self.search = None,
            }
        }
        Ok(before != (self.changes.len(), self.is_searching()))
    }
}

//! A thread that follows a world, and records it if asked to.

use std::collections::VecDeque;
use std::fs::File;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::client::Client;
use super::poller::Poller;
use crate::capture::{Capture, Changes, Sequel};
use crate::recording::Writer;
use crate::state::State;

const POLL_TO_WATCH: Duration = Duration::from_millis(100);
/// A tick is missed if the next comes before it is fetched.
const POLL_TO_RECORD: Duration = Duration::from_millis(3);
const RETRY: Duration = Duration::from_millis(500);
/// How long the end of a recording waits for the last tick.
const LAST_POLL: Duration = Duration::from_secs(2);
/// While nobody empties the inbox, it keeps this many changes and gaps.
const BACKLOG: usize = 64;

/// What the thread has to tell.
#[derive(Default)]
pub struct Inbox {
    pub state: Option<State>,
    pub changes: VecDeque<(Sequel, Changes)>,
    /// What the recording has missed.
    pub gaps: VecDeque<String>,
    pub gap_count: usize,
    pub recorded: usize,
    /// Why the server cannot be reached.
    pub failure: Option<String>,
    /// Why the recording has stopped.
    pub write_failure: Option<String>,
    is_closed: bool,
}

fn lock(inbox: &Mutex<Inbox>) -> MutexGuard<'_, Inbox> {
    inbox.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Feed {
    pub is_recording: bool,
    inbox: Arc<Mutex<Inbox>>,
    thread: JoinHandle<()>,
}

struct Follower {
    poller: Poller,
    writer: Option<Writer<File>>,
    last_tick: Option<u64>,
    inbox: Arc<Mutex<Inbox>>,
}

impl Feed {
    /// The first capture must work, so that a wrong URL or token is reported at once.
    pub fn start(client: Client, record_to: Option<&Path>) -> Result<Self> {
        let mut poller = Poller::new(client, record_to.is_some());
        let first = poller.poll()?.context("no image came")?;
        let (writer, inbox) = (record_to.map(Writer::create).transpose()?, Arc::default());
        let mut follower = Follower { poller, writer, last_tick: None, inbox: Arc::clone(&inbox) };
        follower.deliver(first);
        Ok(Self {
            is_recording: record_to.is_some(),
            inbox,
            thread: thread::spawn(|| follower.run()),
        })
    }

    pub fn inbox(&self) -> MutexGuard<'_, Inbox> {
        lock(&self.inbox)
    }

    /// Lets a recording take in the last tick, and end on a whole record.
    pub fn close(&self) {
        self.inbox().is_closed = true;
        self.thread.thread().unpark();
        let start = Instant::now();
        while self.is_recording && !self.thread.is_finished() && start.elapsed() < LAST_POLL {
            thread::sleep(POLL_TO_RECORD);
        }
    }
}

impl Follower {
    fn run(mut self) {
        loop {
            let (start, inbox) = (Instant::now(), lock(&self.inbox));
            let (is_last, is_unread) = (inbox.is_closed, inbox.state.is_some());
            drop(inbox);
            // A view that is paused costs the server nothing.
            let polled =
                if is_unread && self.writer.is_none() { Ok(None) } else { self.poller.poll() };
            lock(&self.inbox).failure = polled.as_ref().err().map(|fault| format!("{fault:#}"));
            let pause = match (&polled, &self.writer) {
                (Err(_), _) => RETRY,
                (Ok(Some(_)), Some(_)) => Duration::ZERO,
                (Ok(None), Some(_)) => POLL_TO_RECORD,
                // A large world is asked less often, so that watching it takes little of the server.
                (Ok(_), None) => POLL_TO_WATCH.max(3 * start.elapsed()),
            };
            polled.into_iter().flatten().for_each(|capture| self.deliver(capture));
            if is_last {
                return;
            }
            thread::park_timeout(pause);
        }
    }

    fn deliver(&mut self, capture: Capture) {
        let written = self.writer.as_mut().map(|writer| writer.append(&capture, Timestamp::now()));
        let (tick, mut inbox) = (capture.state.world.last_tick(), lock(&self.inbox));
        match written {
            Some(Ok(())) => {
                let gap = self
                    .last_tick
                    .replace(tick)
                    .and_then(|before| capture.sequel.gap(before, tick));
                inbox.recorded += 1;
                inbox.gap_count += usize::from(gap.is_some());
                gap.into_iter().for_each(|gap| push_bounded(&mut inbox.gaps, gap));
            }
            Some(Err(fault)) => {
                inbox.write_failure =
                    Some(format!("the recording stopped before tick {tick}: {fault:#}"));
                self.writer = None;
            }
            None => {}
        }
        push_bounded(&mut inbox.changes, (capture.sequel, capture.changes));
        inbox.state = Some(capture.state);
    }
}

fn push_bounded<T>(queue: &mut VecDeque<T>, item: T) {
    if queue.len() == BACKLOG {
        queue.pop_front();
    }
    queue.push_back(item);
}

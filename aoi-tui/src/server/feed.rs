//! A thread that follows a world, and records it if asked to.

use std::collections::VecDeque;
use std::fs::File;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::Result;
use aoi_formats::past::Record;

use super::client::Client;
use super::follower::Follower;
use crate::recording::Writer;
use crate::replay::Sequel;

/// The ticks of a fast world come several to a request.
const BETWEEN_REQUESTS: Duration = Duration::from_millis(20);
const RETRY: Duration = Duration::from_millis(500);
/// How long the end of a recording waits for the last ticks.
const CLOSING: Duration = Duration::from_secs(3);
/// A view that is further behind than this many ticks jumps to the next image. As many gaps are kept for it.
const BACKLOG: usize = 64;

/// What the thread has to tell.
#[derive(Default)]
pub struct Inbox {
    pub records: VecDeque<(Sequel, Record)>,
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
    pub client: Client,
    pub is_recording: bool,
    inbox: Arc<Mutex<Inbox>>,
    thread: JoinHandle<()>,
}

struct Fetcher {
    follower: Follower,
    writer: Option<Writer<File>>,
    last_tick: Option<u64>,
    inbox: Arc<Mutex<Inbox>>,
}

impl Feed {
    /// The first request must work, so that a wrong URL or token is reported at once, and makes no file.
    pub fn start(
        client: Client,
        record: Option<impl FnOnce() -> Result<Writer<File>>>,
    ) -> Result<Self> {
        let (is_recording, inbox) = (record.is_some(), Arc::default());
        let mut follower = Follower::new(client.clone(), !is_recording);
        let first = follower.next(false)?;
        let writer = record.map(|create| create()).transpose()?;
        let mut fetcher = Fetcher { follower, writer, last_tick: None, inbox: Arc::clone(&inbox) };
        first.into_iter().for_each(|it| fetcher.deliver(it));
        Ok(Self { client, is_recording, inbox, thread: thread::spawn(|| fetcher.run()) })
    }

    pub fn inbox(&self) -> MutexGuard<'_, Inbox> {
        lock(&self.inbox)
    }

    /// Lets a recording take in the last ticks, and end on a whole record.
    pub fn close(&self) {
        self.inbox().is_closed = true;
        self.thread.thread().unpark();
        let start = Instant::now();
        while self.is_recording && !self.thread.is_finished() && start.elapsed() < CLOSING {
            thread::sleep(BETWEEN_REQUESTS);
        }
    }
}

impl Fetcher {
    fn run(mut self) {
        loop {
            let is_last = lock(&self.inbox).is_closed;
            let fetched = self.follower.next(!is_last);
            lock(&self.inbox).failure = fetched.as_ref().err().map(|fault| format!("{fault:#}"));
            let is_behind = fetched.is_ok() && !self.follower.has_reached(u64::MAX);
            let pause = if fetched.is_ok() { BETWEEN_REQUESTS } else { RETRY };
            fetched.into_iter().flatten().for_each(|it| self.deliver(it));
            match (is_behind, is_last) {
                (true, _) => {}
                (false, true) => return,
                (false, false) => thread::park_timeout(pause),
            }
        }
    }

    fn deliver(&mut self, (mut sequel, record): (Sequel, Record)) {
        let written = self.writer.as_mut().map(|writer| writer.append(sequel, &record));
        let (tick, mut inbox) = (record.tick, lock(&self.inbox));
        match written {
            Some(Ok(())) => {
                let gap = self.last_tick.replace(tick).and_then(|before| sequel.gap(before, tick));
                inbox.recorded += 1;
                inbox.gap_count += usize::from(gap.is_some());
                let has_room = inbox.gaps.len() < BACKLOG;
                inbox.gaps.extend(gap.filter(|_| has_room));
            }
            Some(Err(fault)) => {
                inbox.write_failure =
                    Some(format!("the recording stopped before tick {tick}: {fault:#}"));
                self.writer = None;
            }
            None => {}
        }
        if !record.image.is_empty() && inbox.records.len() > BACKLOG {
            inbox.records.clear();
            sequel = Sequel::NewWorld;
        }
        inbox.records.push_back((sequel, record));
    }
}

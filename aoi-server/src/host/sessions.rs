//! The open connections of each entity: how many there are, which one may act, and what they must be told.

use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use aoi_formats::Id;
use foldhash::HashMap;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::error::{Error, ErrorKind, Result};

/// Of two sockets that open on different nodes within this time, the one with the higher number stays.
const TIE: Duration = Duration::from_secs(1);

/// Something that players must hear outside their diffs, on whichever node they are.
#[derive(Clone, Serialize, Deserialize)]
pub enum Notice {
    /// A socket that may act for this entity has opened.
    Claim { id: Id, number: u64 },
    /// A message of this entity's player was dropped.
    Refusal { id: Id, cause: Error },
    /// The world cannot tick.
    Frozen(Error),
}

/// The last thing that a session was told. Refusals that come faster than it reads are alike, so one does.
#[derive(Clone)]
pub enum Word {
    Refusal(Error),
    Replaced,
}

/// A socket polls this for every message, and a channel would cost it several cache lines each time.
struct Mailbox {
    word: Option<Word>,
    reader: Waker,
}

#[derive(Default)]
pub(super) struct Sessions(Mutex<HashMap<Id, Vec<Entry>>>);

struct Entry {
    number: u64,
    opened: Instant,
    acts: bool,
    mailbox: Arc<Mutex<Mailbox>>,
}

impl Entry {
    fn tell(&self, word: Word) {
        let mut mailbox = self.mailbox.lock();
        mailbox.word = Some(word);
        mailbox.reader.wake_by_ref();
    }
}

/// One connection's place among its entity's.
pub struct Session {
    sessions: Arc<Sessions>,
    id: Id,
    pub(super) number: u64,
    mailbox: Arc<Mutex<Mailbox>>,
}

impl Sessions {
    /// One that `acts` replaces any other that does. Those that only listen are held to `limit`.
    pub fn open(self: &Arc<Self>, id: Id, acts: bool, limit: usize) -> Result<Session> {
        let number = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64;
        let mut sessions = self.0.lock();
        let entries = sessions.entry(id.clone()).or_default();
        if !acts && entries.iter().filter(|it| !it.acts).count() >= limit {
            let detail = format!(
                "the limit is {limit} connections that listen to one entity (--max-entity-streams)"
            );
            return Err(Error::new(ErrorKind::TooMany, detail));
        }
        let number = entries.iter().fold(number, |number, it| number.max(it.number + 1));
        if acts {
            replace(entries, |_| true);
        }
        let mailbox = Arc::new(Mutex::new(Mailbox { word: None, reader: Waker::noop().clone() }));
        entries.push(Entry { number, opened: Instant::now(), acts, mailbox: mailbox.clone() });
        Ok(Session { sessions: self.clone(), id, number, mailbox })
    }

    pub fn tell(&self, notice: Notice) {
        let mut sessions = self.0.lock();
        let refuse = |entry: &Entry, cause: &Error| entry.tell(Word::Refusal(cause.clone()));
        match notice {
            Notice::Claim { id, number } => {
                let is_older = |it: &Entry| it.number < number || it.opened.elapsed() > TIE;
                sessions.get_mut(&id).into_iter().for_each(|entries| replace(entries, is_older));
            }
            Notice::Refusal { id, cause } => {
                let entries = sessions.get(&id).into_iter().flatten();
                entries.filter(|it| it.acts).for_each(|it| refuse(it, &cause));
            }
            Notice::Frozen(cause) => sessions.values().flatten().for_each(|it| refuse(it, &cause)),
        }
    }
}

fn replace(entries: &mut Vec<Entry>, is_older: impl Fn(&Entry) -> bool) {
    for entry in entries.extract_if(.., |it| it.acts && is_older(it)) {
        entry.tell(Word::Replaced);
    }
}

impl Session {
    /// It may be cancelled.
    pub async fn next_word(&mut self) -> Word {
        std::future::poll_fn(|context| {
            let mut mailbox = self.mailbox.lock();
            mailbox.reader.clone_from(context.waker());
            match mailbox.word {
                Some(Word::Replaced) => Poll::Ready(Word::Replaced),
                _ => mailbox.word.take().map_or(Poll::Pending, Poll::Ready),
            }
        })
        .await
    }

    pub fn is_replaced(&self) -> bool {
        matches!(self.mailbox.lock().word, Some(Word::Replaced))
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let mut sessions = self.sessions.0.lock();
        let Some(entries) = sessions.get_mut(&self.id) else { return };
        entries.retain(|it| it.number != self.number);
        if entries.is_empty() {
            sessions.remove(&self.id);
        }
    }
}

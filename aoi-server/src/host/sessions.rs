//! The open connections of each entity: how many there are, which one may act, and what they must be told.

use std::sync::Arc;
use std::time::{Duration, Instant};

use aoi_formats::Id;
use foldhash::HashMap;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::mailbox::Mailbox;
use crate::error::{Error, ErrorKind, Result};
use crate::world::Refused;

/// Of two sockets that open on different nodes within this time, the one with the higher number stays.
const TIE: Duration = Duration::from_secs(1);

/// Something that players must hear outside their diffs, on whichever node they are.
#[derive(Clone, Serialize, Deserialize)]
pub enum Notice {
    /// A socket that may act for this entity has opened.
    Claim { id: Id, number: u64 },
    /// A message of this entity's player was dropped.
    Refusal { id: Id, refused: Refused },
    /// The world cannot tick.
    Frozen(Error),
}

/// The last thing that a session was told. Refusals that come faster than it reads are alike, so one does.
#[derive(Clone)]
pub enum Word {
    Refusal(Refused),
    /// This and the next are final.
    Replaced,
    /// By the game, which may say where to go.
    Dismissed(Option<String>),
}

impl Word {
    fn is_final(&self) -> bool {
        !matches!(self, Self::Refusal(_))
    }
}

#[derive(Default)]
pub struct Sessions(Mutex<HashMap<Id, Vec<Entry>>>);

struct Entry {
    number: u64,
    opened: Instant,
    acts: bool,
    mailbox: Arc<Mailbox<Option<Word>>>,
}

impl Entry {
    fn tell(&self, word: Word) {
        self.mailbox.change(|last| *last = last.take().filter(Word::is_final).or(Some(word)));
    }
}

/// One connection's place among its entity's.
pub struct Session {
    sessions: Arc<Sessions>,
    id: Id,
    pub(super) number: u64,
    mailbox: Arc<Mailbox<Option<Word>>>,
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
        let mailbox = Arc::new(Mailbox::new(None));
        entries.push(Entry { number, opened: Instant::now(), acts, mailbox: mailbox.clone() });
        Ok(Session { sessions: self.clone(), id, number, mailbox })
    }

    pub fn tell(&self, notice: Notice) {
        let mut sessions = self.0.lock();
        match notice {
            Notice::Claim { id, number } => {
                let is_older = |it: &Entry| it.number < number || it.opened.elapsed() > TIE;
                sessions.get_mut(&id).into_iter().for_each(|entries| replace(entries, is_older));
            }
            Notice::Refusal { id, refused } => {
                let acting = sessions.get(&id).into_iter().flatten().filter(|it| it.acts);
                acting.for_each(|it| it.tell(Word::Refusal(refused.clone())));
            }
            Notice::Frozen(cause) => sessions
                .values()
                .flatten()
                .for_each(|it| it.tell(Word::Refusal(cause.clone().into()))),
        }
    }

    pub fn dismiss(&self, id: &Id, redirect: &Option<String>) {
        let entries = self.0.lock().remove(id).unwrap_or_default();
        entries.iter().for_each(|it| it.tell(Word::Dismissed(redirect.clone())));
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
        let take = |word: &mut Option<Word>| word.take_if(|it| !it.is_final()).or(word.clone());
        self.mailbox.wait(take).await
    }

    pub fn is_over(&self) -> bool {
        self.mailbox.with(|word| word.as_ref().is_some_and(Word::is_final))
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

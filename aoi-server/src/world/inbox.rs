//! What players have sent since the last tick. It becomes one command, which is stored with the tick.

use std::time::{Duration, Instant};

use aoi_formats::{Data, Id, IdKind};
use foldhash::HashMap;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::data::check_data;
use super::emit::{MAX_STAGED_EVENT_BYTES, weight_of};
use super::moves::{Move, Refused};
use crate::error::{Error, ErrorKind, Result};

/// How long another node's word that a player is connected holds.
pub const PRESENCE: Duration = Duration::from_millis(1_500);
/// The moves that are kept of one player for one tick. Each further one replaces the last.
const MAX_MOVES: usize = 64;

/// A player's message other than a move.
#[derive(Serialize, Deserialize)]
pub struct Said {
    pub from: Id,
    /// That of its sender's ticket.
    pub mark: Option<u64>,
    pub words: Words,
}

#[derive(Serialize, Deserialize)]
pub enum Words {
    Event(Data),
    Input(u64, Data),
    /// The `seq` of the last input that it sent before a break.
    Sent(u64),
    /// The server's own note that it may have lost inputs.
    Lost,
}

impl Said {
    /// What stands in for it if it may be lost: nothing for an event, and else a note for the logic.
    pub fn loss(&self) -> Option<Self> {
        let loss = || Self { from: self.from.clone(), mark: self.mark, words: Words::Lost };
        (!matches!(self.words, Words::Event(_))).then(loss)
    }
}

/// A socket that may act for an entity.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Presence {
    /// That of its ticket.
    pub mark: Option<u64>,
    /// Whether it keeps the entity from expiring.
    pub sustains: bool,
}

/// What an inbox held.
#[derive(Default, Serialize, Deserialize)]
pub struct Mail {
    pub present: Vec<(Id, Presence)>,
    /// Each player's come together, and in their order.
    pub moves: Vec<(Id, Move)>,
    pub said: Vec<Said>,
}

impl Mail {
    pub fn has_messages(&self) -> bool {
        self.moves.len() + self.said.len() > 0
    }

    pub fn append(&mut self, other: Self) {
        self.present.extend(other.present);
        self.moves.extend(other.moves);
        self.said.extend(other.said);
    }

    /// `None` if it is a single item.
    pub fn halves(mut self) -> Option<[Self; 2]> {
        fn share<T>(list: &mut Vec<T>, wanted: &mut usize) -> Vec<T> {
            let count = list.len().min(*wanted);
            *wanted -= count;
            list.drain(..count).collect()
        }
        let half = &mut ((self.present.len() + self.moves.len() + self.said.len()) / 2);
        (*half > 0).then(|| {
            let (present, moves) = (share(&mut self.present, half), share(&mut self.moves, half));
            [Self { present, moves, said: share(&mut self.said, half) }, self]
        })
    }
}

/// It has its own lock, so that no player waits for a tick.
#[derive(Default)]
pub struct Inbox(Mutex<Contents>);

#[derive(Default)]
struct Contents {
    players: HashMap<Id, Sender>,
    said: Vec<Said>,
    said_bytes: usize,
    /// The players who are yet to be told that a message of theirs was dropped, and why.
    refusals: HashMap<Id, Refused>,
}

#[derive(Default)]
struct Sender {
    sockets: usize,
    /// Until when it counts as having a socket on another node.
    remote_until: Option<Instant>,
    /// Of its latest socket.
    presence: Option<Presence>,
    moves: Vec<Move>,
}

impl Sender {
    fn push(&mut self, to: Move) {
        let replaced = if self.moves.len() == MAX_MOVES { self.moves.pop() } else { None };
        self.moves.push(to.after(replaced.filter(|it| it.mark == to.mark)));
    }
}

impl Contents {
    fn push(&mut self, said: Said) -> Result<()> {
        let weight = match &said.words {
            Words::Event(data) | Words::Input(_, data) => {
                check_data(data).map(|()| weight_of(data))?
            }
            Words::Sent(_) => size_of::<Said>(),
            // It takes the place of a message that had room.
            Words::Lost => 0,
        };
        if weight > 0 && self.said_bytes + weight > MAX_STAGED_EVENT_BYTES {
            let detail =
                "the players' events and inputs for the next tick have reached the limit of 32 MiB";
            return Err(Error::new(ErrorKind::TooMany, detail));
        }
        self.said_bytes += weight;
        self.said.push(said);
        Ok(())
    }

    /// For messages whose senders do not wait for an answer.
    fn push_or_refuse(&mut self, messages: impl Iterator<Item = Said>) {
        for said in messages {
            let (from, loss) = (said.from.clone(), said.loss());
            if let Err(cause) = self.push(said) {
                let is_news = self.refusals.insert(from, cause.into()).is_none();
                self.said.extend(loss.filter(|_| is_news));
            }
        }
    }
}

impl Inbox {
    /// Counts a socket that may act for `id`.
    pub fn join(&self, id: &Id, presence: Presence) {
        let mut contents = self.0.lock();
        let sender = contents.players.entry(id.clone()).or_default();
        (sender.sockets, sender.presence) = (sender.sockets + 1, Some(presence));
    }

    pub fn leave(&self, id: &Id) {
        let players = &mut self.0.lock().players;
        let Some(sender) = players.get_mut(id) else { return };
        sender.sockets -= 1;
        if sender.sockets == 0 && sender.remote_until.is_none() && sender.moves.is_empty() {
            players.remove(id);
        }
    }

    /// The move must have passed its own check.
    pub fn move_to(&self, id: &Id, to: Move) {
        self.0.lock().players.get_mut(id).into_iter().for_each(|sender| sender.push(to));
    }

    pub fn say(&self, said: Said) -> Result<()> {
        self.0.lock().push(said)
    }

    pub fn refuse(&self, id: Id, refused: impl Into<Refused>) {
        self.0.lock().refusals.insert(id, refused.into());
    }

    pub fn take_refusals(&self) -> HashMap<Id, Refused> {
        std::mem::take(&mut self.0.lock().refusals)
    }

    /// Takes what another node's players sent.
    pub fn receive(&self, Mail { present, moves, said }: Mail, ids: IdKind) {
        let (until, mut contents) = (Instant::now() + PRESENCE, self.0.lock());
        for (id, presence) in present.into_iter().filter(|it| ids.check(&it.0).is_ok()) {
            let sender = contents.players.entry(id).or_default();
            (sender.remote_until, sender.presence) = (Some(until), Some(presence));
        }
        for (id, to) in
            moves.into_iter().filter(|(id, to)| ids.check(id).is_ok() && to.check().is_ok())
        {
            contents.players.entry(id).or_default().push(to);
        }
        contents.push_or_refuse(said.into_iter().filter(|it| ids.check(&it.from).is_ok()));
    }

    /// Undoes [`take`](Self::take), in front of whatever has come since.
    pub fn put_back(&self, Mail { present: _, moves, said }: Mail) {
        let mut contents = self.0.lock();
        for (id, to) in moves.into_iter().rev() {
            let moves = &mut contents.players.entry(id).or_default().moves;
            moves.splice(..0, (moves.len() < MAX_MOVES).then_some(to));
        }
        let newer = std::mem::take(&mut contents.said);
        contents.said_bytes = 0;
        contents.push_or_refuse(said.into_iter().chain(newer));
    }

    pub(super) fn has_players(&self) -> bool {
        !self.0.lock().players.is_empty()
    }

    pub fn take(&self) -> Mail {
        let (now, mut contents) = (Instant::now(), self.0.lock());
        let mut mail = Mail { said: std::mem::take(&mut contents.said), ..Mail::default() };
        contents.said_bytes = 0;
        contents.players.retain(|id, sender| {
            let is_present = sender.sockets > 0 || sender.remote_until > Some(now);
            mail.present.extend(sender.presence.filter(|_| is_present).map(|it| (id.clone(), it)));
            mail.moves.extend(sender.moves.drain(..).map(|to| (id.clone(), to)));
            is_present
        });
        mail
    }
}

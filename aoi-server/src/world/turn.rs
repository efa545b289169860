//! The players' turn: from the inbox to the command that is stored with a tick.

use aoi_formats::{EntitySpec, Id};
use foldhash::{HashMap, HashSet};

use super::command::Turn;
use super::doings::{Doings, Input};
use super::emit::Emit;
use super::inbox::{Mail, Presence, Said, Words};
use super::moves::Move;
use super::state::WorldState;
use crate::error::Error;

impl WorldState {
    /// The core's id of an entity for which the holder of `mark` may act.
    fn acting(&self, id: &Id, mark: Option<u64>) -> Option<u64> {
        self.find_staged(id).filter(|_| self.is_living(id, mark))
    }

    /// Empties the inbox. The result needs no check: the inbox has checked the values.
    pub(super) fn take_turn(&mut self) -> Option<Turn> {
        let Mail { present, moves, said } = self.inbox.take();
        let (mut turn, mut moved) = (Turn::default(), HashSet::default());
        let (mut route, now) = (Vec::<Move>::new(), self.core.last_tick() as f64);
        self.rested_at.retain(|_, at| *at > now);
        for moves in moves.chunk_by(|a, b| a.0 == b.0) {
            let id = &moves[0].0;
            route.splice(.., moves.iter().map(|it| it.1));
            let Some(to) = self.judge(id, &route) else { continue };
            turn.seqs.extend(to.seq.map(|seq| (id.clone(), seq)));
            turn.update.push(to.update(id.clone()));
            moved.extend(self.names.find(id));
        }

        // One whose socket has come and gone since the last tick counts as connected for what it sent.
        let mut active = moved.clone();
        self.listen(said, &mut turn, &mut active);
        let mut online = HashSet::default();
        for (id, Presence { mark, sustains }) in present {
            let Some(number) = self.acting(&id, mark) else { continue };
            online.insert(number);
            if sustains && !moved.contains(&number) && self.stored.expiry.ttl(number).is_some() {
                // An update that names no field renews the time to live, as a move does.
                turn.update.push(EntitySpec { id: Some(id), ..Default::default() });
            }
        }
        self.note_connections(&online, &active, &mut turn.doings);
        (turn.update.len() + turn.emit.len() + turn.doings.len() > 0).then_some(turn)
    }

    fn listen(&self, said: Vec<Said>, turn: &mut Turn, active: &mut HashSet<u64>) {
        let mut last_inputs = HashMap::default();
        for Said { from, mark, words } in said {
            let Some(number) = self.acting(&from, mark) else { continue };
            let stored = self.stored.players.last_inputs.get(&number);
            match words {
                Words::Event(data) => turn.emit.push(Emit::by_player(from, data)),
                Words::Input(seq, data) => {
                    last_inputs.insert(number, seq);
                    turn.doings.inputs.push(Input { from, seq, data });
                }
                Words::Sent(seq) if last_inputs.get(&number).or(stored) == Some(&seq) => continue,
                Words::Sent(_) | Words::Lost => {
                    turn.doings.missed_inputs.push(from);
                    continue;
                }
            }
            active.insert(number);
        }
    }

    fn note_connections(&self, online: &HashSet<u64>, active: &HashSet<u64>, doings: &mut Doings) {
        let players = &self.stored.players;
        // The logic hears of an entity's end a tick before it hears of the next one with that id.
        let ending = HashSet::from_iter(&players.staged.disconnected);
        for &number in online.union(active).filter(|it| !players.connected.contains(it)) {
            let id = self.names.id(number);
            if !ending.contains(&id) {
                doings.disconnected.extend((!online.contains(&number)).then(|| id.clone()));
                doings.connected.push(id);
            }
        }
        let lost = players.connected.iter().filter(|it| !online.contains(it));
        doings.disconnected.extend(lost.map(|&number| self.names.id(number)));
    }

    /// Tells the players, and in time the logic, of a turn that could not be stored.
    pub(super) fn void_turn(&self, Turn { update, emit, doings, .. }: &Turn, cause: &Error) {
        let movers = update.iter().filter(|it| it.x.is_some()).flat_map(|it| &it.id);
        let losers = doings.inputs.iter().map(|it| &it.from).chain(&doings.missed_inputs);
        let senders = movers.chain(emit.iter().flat_map(|it| &it.from)).chain(losers.clone());
        senders.for_each(|id| self.inbox.refuse(id.clone(), cause.clone()));
        let loss = |id: &Id| Said { from: id.clone(), mark: None, words: Words::Lost };
        let said = HashSet::from_iter(losers).into_iter().map(loss).collect();
        self.inbox.put_back(Mail { said, ..Mail::default() });
    }

    /// The entities that have a socket that may act for them, as of the last tick.
    pub fn connected(&self) -> Vec<Id> {
        let players = &self.stored.players;
        let staged = players.connected.iter().map(|&number| self.names.id(number));
        let mut ids = Vec::from_iter(staged.chain(players.staged.disconnected.iter().cloned()));
        let newcomers = HashSet::from_iter(&players.staged.connected);
        ids.retain(|id| !newcomers.contains(id));
        ids.sort_unstable();
        ids
    }

    /// Counts those that were connected as still so, until their nodes have had time to say.
    #[cfg(feature = "cluster")]
    pub fn expect_players(&self) {
        let presence = |id| (id, Presence { mark: None, sustains: false });
        let present = self.connected().into_iter().map(presence).collect();
        self.inbox.receive(Mail { present, ..Mail::default() }, self.names.kind());
    }
}

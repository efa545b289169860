//! The compact form of a player's messages. `docs/protocol.md` gives the layout.
//!
//! Both ends keep a *table*, which gives each entity a small number and remembers its last step. The table is
//! only a cache: a message can always start a new one, and name by id those that the client holds already.

use aoi_core::Seen;
use aoi_formats::{Id, IdKind};
use foldhash::HashMap;

use super::data::Slot;
use super::encoder::Encoder;
use super::entry::Item;
use super::event::Format;
use super::steps::{Grid, Moves, Track, zigzag};
use super::update::{Change, Update};
use super::wire::bits;
use crate::outbox::Rope;

/// The first byte of a message. The first two start a new table.
const SNAPSHOT: u8 = 9;
const FIRST_DIFF: u8 = 10;
const DIFF: u8 = 11;

/// The flag of an arrival that the client holds already, and that only gets its number.
const HELD: u8 = 4;
/// The observer's number.
const OWN: u32 = 0;

#[derive(Clone, Default)]
pub(super) struct Table {
    /// By the core's id, without the observer.
    numbers: HashMap<u64, u32>,
    /// By number. It is empty until the first message.
    tracks: Vec<Track>,
    free: Vec<u32>,
    /// As the client was last told.
    observer: Option<Seen>,
    tick: u64,
    seq: Option<u64>,
}

impl Table {
    pub fn bytes(&self) -> usize {
        20 * self.numbers.capacity()
            + size_of::<Track>() * self.tracks.capacity()
            + 4 * self.free.capacity()
    }

    /// A table has left the cache since the last tick. Reading it through is quicker than missing at each move.
    fn warm_up(&self, moves: usize) {
        if self.tracks.len() < 8 * moves {
            let (numbers, tags) = (self.numbers.values(), self.tracks.iter().map(|it| &it.tag));
            std::hint::black_box(tags.chain(numbers).fold(0, |all, it| all | it));
        }
    }

    fn add(&mut self, entity: u64) -> u32 {
        let number = self.free.pop().unwrap_or(self.tracks.len() as u32);
        match self.tracks.get_mut(number as usize) {
            Some(track) => *track = Track::default(),
            None => self.tracks.push(Track::default()),
        }
        self.numbers.insert(entity, number);
        number
    }

    pub fn encode(&mut self, encoder: &mut Encoder<'_>, observer: &Id, update: &Update) -> Rope {
        let Update { leave, gone, enter, moved, changed, events, .. } = update;
        let state = encoder.state;
        let mut to = Rope::with_capacity(32 + 3 * (leave.len() + moved.len()) + 80 * enter.len());
        self.warm_up(moved.len());
        // The second byte has the flags, once they are known.
        if update.is_snapshot || self.tracks.is_empty() {
            *self = Self { tracks: vec![Track::default()], ..Self::default() };
            let kind = if update.is_snapshot { SNAPSHOT } else { FIRST_DIFF };
            to.put(&[kind, 0, u8::from(state.names.kind() == IdKind::String)]);
            to.put(&state.epoch().to_le_bytes());
            to.put(&state.precision().unwrap_or(0.0).to_le_bytes());
            to.put_short_id(observer);
        } else {
            to.put(&[DIFF, 0]);
        }
        let tick = state.core.last_tick();
        to.put_varint(tick - std::mem::replace(&mut self.tick, tick));
        let has_seq = update.seq.is_some() && update.seq != self.seq;
        if let Some(seq) = update.seq.filter(|_| has_seq) {
            to.put_varint(zigzag(seq as i64 - self.seq.replace(seq).unwrap_or(0) as i64));
        }

        to.put_section(leave, |to, id| {
            let number = state.names.find(id).and_then(|it| self.numbers.remove(&it));
            self.free.extend(number);
            to.put_reference(number, id, gone.binary_search(id).is_ok());
        });
        let (places, has_arrivals) = self.put_arrivals(&mut to, encoder, update);
        self.put_moves(&mut to, encoder, &places, moved);

        let own = update.observer.map(|it| it.id);
        // A snapshot's observer is no arrival, so its data comes as a change.
        let first = own.filter(|&it| update.is_snapshot && state.stored.data.ticked(it).is_some());
        let data = first.iter().chain(changed).map(|&it| (Slot::Data, update.change_of(it)));
        let changes =
            Vec::from_iter(data.chain(update.private.iter().map(|&it| (Slot::Private, it))));
        to.put_section(&changes, |to, &(slot, Change { entity, kind })| {
            let number =
                self.numbers.get(&entity).copied().or((own == Some(entity)).then_some(OWN));
            to.put_reference(number, &state.names.id(entity), slot == Slot::Private);
            encoder.put_item(to, Format::Compact, Item::Value(slot, kind), entity);
        });
        to.put_section(events, |to, &it| encoder.put_item(to, Format::Compact, Item::Event, it));
        let has_notes = to.put_notes(state, update);

        let flags = bits([
            has_seq,
            !leave.is_empty(),
            has_arrivals,
            !changes.is_empty(),
            !events.is_empty(),
            has_notes,
            own.is_none(),
            !update.is_whole,
        ]);
        to.set(1, flags);
        to
    }

    /// Numbers those that enter, and those that move and have no number, and marks all that move. Returns the
    /// places that come after `moved` in the list of moves, and whether there were arrivals.
    fn put_arrivals(
        &mut self,
        to: &mut Rope,
        encoder: &mut Encoder<'_>,
        update: &Update,
    ) -> (Vec<Seen>, bool) {
        let (state, mut arrivals) = (encoder.state, Vec::new());
        for (place, seen) in update.moved.iter().enumerate() {
            let number = self.numbers.get(&seen.id).copied().unwrap_or_else(|| {
                let number = self.add(seen.id);
                arrivals.push((number, seen.id, None));
                number
            });
            encoder.moves.mark(number, place);
        }
        let mut places = Vec::from_iter(update.enter.iter().filter_map(|&it| state.core.seen(it)));
        for (place, seen) in (update.moved.len()..).zip(&places) {
            let number = self.add(seen.id);
            arrivals.push((number, seen.id, Some(update.item_that_enters())));
            encoder.moves.mark(number, place);
        }
        let before = std::mem::replace(&mut self.observer, update.observer);
        if let Some(own) = update.observer.filter(|&it| Some(it) != before) {
            encoder.moves.mark(OWN, update.moved.len() + places.len());
            places.push(own);
        }
        to.put_section(&arrivals, |to, &(number, entity, item)| {
            to.put_varint(number.into());
            match item {
                Some(item) => encoder.put_item(to, Format::Compact, item, entity),
                None => {
                    to.put_short_id(&state.names.id(entity));
                    to.put(&[HELD]);
                }
            }
        });
        (places, !arrivals.is_empty())
    }

    fn put_moves(
        &mut self,
        to: &mut Rope,
        encoder: &mut Encoder<'_>,
        more: &[Seen],
        moved: &[Seen],
    ) {
        let (Moves { marks, places, bits }, mut next) = (&mut encoder.moves, 0);
        // A client compares its own place with what it sent, so that is exact.
        let grids = [encoder.state.precision(), None].map(Grid::new);
        to.put_varint((moved.len() + more.len()) as u64);
        for (word, marks) in marks.iter_mut().enumerate().take(self.tracks.len().div_ceil(64)) {
            while *marks != 0 {
                let number = 64 * word + marks.trailing_zeros() as usize;
                *marks &= *marks - 1;
                let place = places[number] as usize;
                let seen = moved.get(place).unwrap_or_else(|| &more[place - moved.len()]);
                bits.put_number((number - std::mem::replace(&mut next, number + 1)) as u64, 0);
                self.tracks[number].put_move(
                    seen,
                    grids[usize::from(number == OWN as usize)],
                    bits,
                );
            }
        }
        bits.finish(|bytes| to.put(bytes));
    }
}

impl Rope {
    /// A list that is left out if it is empty.
    fn put_section<T>(&mut self, items: &[T], mut put: impl FnMut(&mut Rope, &T)) {
        if !items.is_empty() {
            self.put_varint(items.len() as u64);
            items.iter().for_each(|item| put(self, item));
        }
    }

    /// Names an entity by its number if it has one, with a flag in the lowest bit.
    fn put_reference(&mut self, number: Option<u32>, id: &Id, flag: bool) {
        self.put_varint(number.map_or(0, |it| u64::from(it) + 1) << 1 | u64::from(flag));
        if number.is_none() {
            self.put_short_id(id);
        }
    }
}

//! A number that tells whether two copies of a world agree.

use super::entry::Item;
use super::hash::{hash, hash_json};
use super::state::WorldState;
use super::stored::StoredFields;

impl WorldState {
    /// Of the tick, the entities as staged and as ticked, and who sees whom. It is a sum, since the
    /// core's order is its own. It is compared only within one process.
    pub fn digest(&self) -> u64 {
        let core = &self.core;
        let staged = core.ids().map(|number| hash_json((number, self.describe(number))));
        let ticked = core.all_seen().map(|seen| hash_json(self.entry_of(seen.id, Item::FullEntry)));
        let StoredFields { expiry, events, lives, players, .. } = &self.stored;
        let start = hash_json((core.last_tick(), expiry, events, lives, players));
        let mut sum = staged.chain(ticked).fold(start, u64::wrapping_add);
        core.for_each_pair(|observer, seen| sum = sum.wrapping_add(hash((observer, seen.id))));
        sum
    }
}

//! Times to live. They count ticks, so that replaying a log expires the same entities, and time
//! spent down expires none.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// By id: the time to live, and the last tick that it lives through.
type Lifetimes = BTreeMap<u64, (u32, u64)>;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(from = "Lifetimes", into = "Lifetimes")]
pub(super) struct Expiry {
    lifetimes: Lifetimes,
    by_deadline: BTreeSet<(u64, u64)>,
}

impl From<Lifetimes> for Expiry {
    fn from(lifetimes: Lifetimes) -> Self {
        Self {
            by_deadline: lifetimes.iter().map(|(&id, &(_, deadline))| (deadline, id)).collect(),
            lifetimes,
        }
    }
}

impl From<Expiry> for Lifetimes {
    fn from(expiry: Expiry) -> Self {
        expiry.lifetimes
    }
}

impl Expiry {
    pub fn ttl(&self, id: u64) -> Option<u32> {
        self.lifetimes.get(&id).map(|&(ttl, _)| ttl)
    }

    /// Starts the entity's time afresh. `None` keeps its length, and `Some(None)` lets it live for ever.
    #[inline]
    pub fn renew(&mut self, id: u64, ttl: Option<Option<u32>>, last_tick: u64) {
        // Most worlds have no lifetimes, and each of their moves would pay for a hash.
        if ttl.is_none() && self.lifetimes.is_empty() {
            return;
        }
        let old = self.lifetimes.remove(&id);
        if let Some((_, deadline)) = old {
            self.by_deadline.remove(&(deadline, id));
        }
        if let Some(ttl) = ttl.unwrap_or(old.map(|(ttl, _)| ttl)) {
            let deadline = last_tick + u64::from(ttl);
            self.lifetimes.insert(id, (ttl, deadline));
            self.by_deadline.insert((deadline, id));
        }
    }

    /// An entity that must not live through the next tick.
    pub fn overdue(&self, last_tick: u64) -> Option<u64> {
        self.by_deadline.first().filter(|(deadline, _)| *deadline <= last_tick).map(|&(_, id)| id)
    }
}

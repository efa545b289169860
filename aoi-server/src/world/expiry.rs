//! Times to live. They count ticks, so that replaying a log expires the same entities, and time
//! spent down expires none.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// By id: the time to live, and the last tick that it lives through.
type Leases = BTreeMap<u64, (u32, u64)>;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(from = "Leases", into = "Leases")]
pub(super) struct Expiry {
    leases: Leases,
    by_deadline: BTreeSet<(u64, u64)>,
}

impl From<Leases> for Expiry {
    fn from(leases: Leases) -> Self {
        Self {
            by_deadline: leases.iter().map(|(&id, &(_, deadline))| (deadline, id)).collect(),
            leases,
        }
    }
}

impl From<Expiry> for Leases {
    fn from(expiry: Expiry) -> Self {
        expiry.leases
    }
}

impl Expiry {
    pub fn ttl(&self, id: u64) -> Option<u32> {
        self.leases.get(&id).map(|&(ttl, _)| ttl)
    }

    /// Starts the entity's time afresh. `None` keeps its length, and `Some(None)` ends the lease.
    #[inline]
    pub fn renew(&mut self, id: u64, ttl: Option<Option<u32>>, last_tick: u64) {
        let old = self.leases.remove(&id);
        if let Some((_, deadline)) = old {
            self.by_deadline.remove(&(deadline, id));
        }
        if let Some(ttl) = ttl.unwrap_or(old.map(|(ttl, _)| ttl)) {
            let deadline = last_tick + u64::from(ttl);
            self.leases.insert(id, (ttl, deadline));
            self.by_deadline.insert((deadline, id));
        }
    }

    /// An entity that must not live through the next tick.
    pub fn overdue(&self, last_tick: u64) -> Option<u64> {
        self.by_deadline.first().filter(|(deadline, _)| *deadline <= last_tick).map(|&(_, id)| id)
    }
}

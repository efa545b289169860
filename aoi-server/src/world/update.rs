//! What a client is told of a tick, before it is encoded. It has nothing that the client may not know.

use aoi_core::Seen;
use aoi_formats::Id;

use super::frame::NewParent;

/// Numbers are the core's ids, in the order of the callers', but `enter` has parents first, and `leave` has
/// them last.
#[derive(Default)]
pub struct Update {
    /// If so, `enter` replaces all that the client holds.
    pub(super) is_snapshot: bool,
    /// Whether the client then holds the whole visible set.
    pub(super) is_whole: bool,
    /// The observer is a sensor, so it may see a child and not the parent.
    pub(super) hides_parents: bool,
    pub(super) parents: Vec<NewParent>,
    pub(super) leave: Vec<Id>,
    pub(super) gone: Vec<Id>,
    pub(super) enter: Vec<u64>,
    pub(super) moved: Vec<u64>,
    pub(super) changed: Vec<u64>,
    /// Those of `changed` that linger, so that their place must not be told. They ascend.
    pub(super) unplaced: Vec<u64>,
    /// The serial numbers of events in the history.
    pub(super) events: Vec<u64>,
    pub(super) missed: Missed,
    /// The observer itself, if it was there at the tick.
    pub(super) observer: Option<Seen>,
    /// Whether it has a parent that it sees.
    pub(super) names_own_parent: bool,
}

/// How many events for a client were dropped.
#[derive(Clone, Copy, PartialEq)]
pub enum Missed {
    Count(u64),
    Unknown,
}

impl Default for Missed {
    fn default() -> Self {
        Self::Count(0)
    }
}

impl Missed {
    /// As JSON has it: left out, `null` or a number.
    pub(super) fn field(self) -> Option<Option<u64>> {
        match self {
            Self::Count(0) => None,
            Self::Count(count) => Some(Some(count)),
            Self::Unknown => Some(None),
        }
    }
}

impl Update {
    pub(super) fn is_empty(&self) -> bool {
        let Self { parents, leave, enter, moved, changed, events, missed, .. } = self;
        parents.len() + leave.len() + enter.len() + moved.len() + changed.len() + events.len() == 0
            && missed.field().is_none()
    }

    pub fn missed_events(&self) -> u64 {
        self.missed.field().flatten().unwrap_or(0)
    }
}

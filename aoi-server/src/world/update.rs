//! What a client is told of a tick, before it is encoded. It has nothing that the client may not know.

use aoi_core::Seen;
use aoi_formats::Id;

use super::entry::ChangeKind;
use super::frame::ParentChange;
use super::state::WorldState;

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
    pub(super) parents: Vec<ParentChange>,
    pub(super) leave: Vec<Id>,
    pub(super) gone: Vec<Id>,
    pub(super) enter: Vec<u64>,
    /// In no order.
    pub(super) moved: Vec<Seen>,
    pub(super) changed: Vec<u64>,
    /// Whether the client has had the tick before.
    pub(super) is_step: bool,
    pub(super) private: Vec<Change>,
    /// Those of `changed` that linger, so that their place must not be told. They ascend.
    pub(super) unplaced: Vec<u64>,
    /// The serial numbers of events in the history.
    pub(super) events: Vec<u64>,
    pub(super) missed: Missed,
    /// The observer itself, if it was there at the tick.
    pub(super) observer: Option<Seen>,
    /// Whether it has a parent that it sees.
    pub(super) names_own_parent: bool,
    /// That of its last move.
    pub(super) seq: Option<u64>,
    /// Whether any of those three is news.
    pub(super) has_own_news: bool,
}

/// A new `data` or `private`.
#[derive(Clone, Copy)]
pub(super) struct Change {
    pub entity: u64,
    pub kind: ChangeKind,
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
    /// Whether it says nothing of others.
    pub(super) fn is_empty(&self) -> bool {
        let Self { parents, leave, enter, moved, changed, private, events, missed, .. } = self;
        let of_entities = parents.len() + leave.len() + enter.len() + moved.len() + changed.len();
        of_entities + private.len() + events.len() == 0 && missed.field().is_none()
    }

    pub(super) fn is_news(&self) -> bool {
        self.is_snapshot || self.has_own_news || !self.is_empty()
    }

    pub(super) fn moved_by_id(&self, state: &WorldState) -> Vec<u64> {
        let mut numbers = Vec::from_iter(self.moved.iter().map(|seen| seen.id));
        state.sort_by_id(&mut numbers);
        numbers
    }

    /// For one whose `data` it tells.
    pub(super) fn change_of(&self, entity: u64) -> Change {
        Change { entity, kind: if self.is_step { ChangeKind::Step } else { ChangeKind::Whole } }
    }

    pub fn missed_events(&self) -> u64 {
        self.missed.field().flatten().unwrap_or(0)
    }
}

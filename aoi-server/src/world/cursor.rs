//! Where a reader left off, and what it has missed since.

use std::fmt;
use std::sync::Arc;

use super::frame::Frame;
use super::state::WorldState;

/// It is written `TICK@EPOCH`, or as a bare tick.
#[derive(Clone, Copy)]
pub struct Cursor {
    pub tick: u64,
    /// Of the world that it was reading, if known.
    pub epoch: Option<u32>,
}

impl Cursor {
    pub fn parse(text: &str) -> Option<Self> {
        match text.split_once('@') {
            Some((tick, epoch)) => {
                Some(Self { tick: tick.parse().ok()?, epoch: Some(epoch.parse().ok()?) })
            }
            None => Some(Self { tick: text.parse().ok()?, epoch: None }),
        }
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.tick)?;
        self.epoch.map_or(Ok(()), |epoch| write!(f, "@{epoch}"))
    }
}

impl WorldState {
    /// That of a reader that has missed nothing.
    pub fn cursor(&self) -> Cursor {
        Cursor { tick: self.core.last_tick(), epoch: Some(self.epoch()) }
    }

    /// False only if it is certain that no later tick told the game's logic of an input.
    pub fn may_have_inputs_after(&self, Cursor { tick, epoch }: Cursor) -> bool {
        !(self.history.no_input_after..=self.core.last_tick()).contains(&tick)
            || epoch.is_some_and(|epoch| epoch != self.epoch())
    }

    /// The frames after `cursor`, if it is of this world and all are kept.
    pub fn frames_after(&self, cursor: Cursor) -> Option<Vec<Arc<Frame>>> {
        self.history
            .after(cursor.tick, self.core.last_tick())
            .filter(|_| cursor.epoch.is_none_or(|epoch| epoch == self.epoch()))
    }
}

//! A world on a running server, on the screen.

use aoi_formats::Id;

use crate::activity::Activity;
use crate::capture::Sequel;
use crate::server::{Feed, Inbox};
use crate::state::State;

pub struct Remote {
    pub name: String,
    pub state: State,
    /// Why the server cannot be reached.
    pub failure: Option<String>,
    /// The last thing that went wrong with the recording.
    pub recording_fault: Option<String>,
    pub feed: Feed,
}

impl Remote {
    pub fn new(name: &str, feed: Feed) -> Self {
        Self {
            name: name.into(),
            state: State::default(),
            failure: None,
            recording_fault: None,
            feed,
        }
    }

    /// Takes what the feed has fetched, and returns whether anything changed.
    pub fn update(&mut self, activity: &mut Activity, observer: Option<&Id>) -> bool {
        let mut inbox = self.feed.inbox();
        let Inbox { state, changes, gaps, failure, write_failure, .. } = &mut *inbox;
        let (state, changes) = (state.take(), std::mem::take(changes));
        let is_new = state.is_some() || self.failure != *failure;
        self.failure.clone_from(failure);
        self.recording_fault =
            write_failure.clone().or(gaps.drain(..).next_back()).or(self.recording_fault.take());
        drop(inbox);

        state.into_iter().for_each(|state| self.state = state);
        for (sequel, changes) in changes {
            if sequel == Sequel::NewWorld {
                *activity = Activity::default();
            }
            changes.add_to(activity, observer, &self.state);
        }
        is_new
    }
}

//! Telling a world's players what they must hear outside their diffs, on this node and on the others.

use aoi_formats::Id;

use super::hosted::HostedWorld;
use super::sessions::{Notice, Session};
use crate::error::Result;
use crate::world::Command;

impl HostedWorld {
    /// One that `acts` replaces any other that does, on any node. Those that only listen are held to `limit`.
    pub fn open_session(&self, id: Id, acts: bool, limit: usize) -> Result<Session> {
        let session = self.sessions.open(id.clone(), acts, limit)?;
        if acts {
            self.host.broadcast(
                &self.name,
                self.epoch,
                Notice::Claim { id, number: session.number },
            );
        }
        Ok(session)
    }

    /// Tells the players on every node.
    pub fn announce_to_players(&self, notice: Notice) {
        self.host.broadcast(&self.name, self.epoch, notice.clone());
        self.sessions.tell(notice);
    }

    /// Tells the senders of the messages that the inbox has dropped.
    pub fn pass_on_refusals(&self) {
        for (id, refused) in self.inbox.take_refusals() {
            self.announce_to_players(Notice::Refusal { id, refused });
        }
    }

    /// For a command that has been applied. Every copy applies it too, so it needs no notice.
    pub(super) fn heed(&self, command: &Command) {
        if let Command::Dismiss { id, redirect } = command {
            self.sessions.dismiss(id, redirect);
        }
    }
}

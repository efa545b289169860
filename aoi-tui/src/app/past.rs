//! Going back in a server's world, and returning to its present.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use super::model::App;
use crate::activity::Activity;
use crate::recording::Recording;
use crate::server::download;
use crate::source::{Recorded, Remote, Source};

fn fetch(remote: &Remote) -> Result<Recording> {
    download(&remote.feed.client, &remote.name).context("cannot read the world's past")
}

impl App {
    /// Swaps a live world for its past, at the tick that is on the screen. Any other source stays.
    pub(super) fn open_past(&mut self) -> Result<()> {
        let Source::Remote(remote) = &self.source else { return Ok(()) };
        let past = fetch(remote)?;
        let here = past.find(&self.world().last_tick().to_string()).unwrap_or(past.frames() - 1);
        self.message = Some(format!(
            "This is the past, of {} ticks. End returns to the present, and S saves it.",
            past.frames()
        ));
        let mut past = Recorded::new(past)?;
        past.cursor.seek(here + 1)?;
        self.present = Some(std::mem::replace(&mut self.source, Source::Recorded(past)));
        self.paused = true;
        Ok(())
    }

    /// Returns whether a live world's past was open.
    pub fn return_to_present(&mut self) -> bool {
        let Some(present) = self.present.take() else { return false };
        (self.source, self.paused) = (present, false);
        (self.activity, self.timeline) = (Activity::default(), None);
        true
    }

    /// Into the working directory.
    pub(super) fn save_past(&mut self) -> Result<()> {
        let past = match (&self.source, &self.present) {
            (Source::Remote(remote), _) => fetch(remote)?,
            (Source::Recorded(recorded), Some(_)) => recorded.cursor.recording.clone(),
            _ => bail!("only the past of a server's world can be saved"),
        };
        let name = past.name.replace(|it: char| !it.is_alphanumeric() && it != '-', "_");
        let path = PathBuf::from(format!("{name}-{}.aoir", past.last_tick()));
        past.save(&path)?;
        self.message = Some(format!("Saved {} ticks as {}", past.frames(), path.display()));
        Ok(())
    }
}

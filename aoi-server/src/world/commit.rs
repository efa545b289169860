//! Writes from start to end: checked, stored, applied.

use aoi_formats::Image;

use super::check::{Checker, Verdict};
use super::command::{Command, Write};
use super::state::{Usage, WorldState};
use crate::error::{Error, Result};
use crate::limits::Limits;

/// What a write did.
#[derive(Clone, Copy)]
pub struct Receipt {
    /// The last tick; for a retry, the tick that it asked for.
    pub tick: u64,
    /// Whether the world has more entities than before.
    pub added: bool,
}

impl WorldState {
    /// Does what committing each write in turn would do, but stores many at once. `done` gets each
    /// one's outcome, with the world as that left it.
    pub fn commit(
        &mut self,
        mut writes: &[Write],
        limits: &Limits,
        mut done: impl FnMut(&Self, Result<Receipt>),
    ) {
        while let [first, ..] = writes {
            if self.source.is_some()
                && first.command.ticks()
                && matches!(Checker::new(self, limits).check(first), Ok(Verdict::Apply))
            {
                // The frame may take the space, or the entities, that the write counted on.
                self.play_frame();
            }
            let verdicts = self.check_group(writes, limits);
            let group;
            (group, writes) = writes.split_at(verdicts.len());

            let passed =
                group.iter().zip(&verdicts).filter(|it| matches!(it.1, Ok(Verdict::Apply)));
            let mut commands: Vec<_> = passed.map(|(write, _)| &write.command).collect();
            // The players go first, so that the callers' writes have the last word.
            let ticks = commands.iter().any(|command| command.ticks());
            let turn = ticks.then(|| self.take_turn()).flatten().map(Command::Turn);
            commands.splice(..0, &turn);
            let mut stored = if commands.is_empty() { Ok(()) } else { self.store(&commands) };
            match (&stored, &turn) {
                (Ok(()), Some(turn)) => stored = self.apply(turn, limits).map_err(Error::internal),
                (Err(failure), Some(Command::Turn(turn))) => self.void_turn(turn, failure),
                _ => {}
            }
            for (write, verdict) in group.iter().zip(verdicts) {
                let verdict = match (&stored, verdict) {
                    (Ok(()), verdict) => verdict,
                    (Err(failure), Ok(Verdict::Apply)) => Err(failure.clone()),
                    // Its verdict may rest on writes that have now failed.
                    (Err(failure), _) => match Checker::new(self, limits).check(write) {
                        Ok(Verdict::Apply) => Err(failure.clone()),
                        verdict => verdict,
                    },
                };
                let outcome = verdict.and_then(|verdict| self.finish(write, verdict, limits));
                done(self, outcome);
            }
        }
    }

    pub fn commit_one(&mut self, write: Write, limits: &Limits) -> Result<Receipt> {
        let mut outcome = None;
        self.commit(&[write], limits, |_, it| outcome = Some(it));
        outcome.expect("every write has an outcome")
    }

    /// The verdicts on as many of the first writes as can be judged before any is applied.
    fn check_group(&self, writes: &[Write], limits: &Limits) -> Vec<Result<Verdict>> {
        let mut checker = Checker::new(self, limits);
        writes
            .iter()
            .map_while(|write| (!checker.is_closed).then(|| checker.check(write)))
            .collect()
    }

    fn finish(&mut self, write: &Write, verdict: Verdict, limits: &Limits) -> Result<Receipt> {
        if let Verdict::Retry(tick) = verdict {
            return self.check_retry(tick, &write.command).map(|()| Receipt { tick, added: false });
        }
        let before = self.core.len();
        self.apply(&write.command, limits).map_err(Error::internal)?;
        Ok(Receipt { tick: self.core.last_tick(), added: self.core.len() > before })
    }

    /// Answering another command as if it were a retry would drop its changes without a word.
    fn check_retry(&self, tick: u64, command: &Command) -> Result<()> {
        let fault = match self.history.fingerprint(self.core.last_tick() - tick) {
            Some(first) if first.is_some() && first == command.fingerprint() => return Ok(()),
            Some(_) => "with another body",
            None if command.fingerprint() == Some(0) => return Ok(()),
            None => "too long ago to tell whether it had this body",
        };
        let next = self.core.last_tick() + 1;
        Err(Error::conflict(format!("tick {tick} has run {fault}; the next tick is {next}")))
    }

    /// Stores the world whole.
    pub fn save(&mut self) -> Result<()> {
        self.store(&[])
    }

    /// Removes the world from the store.
    pub fn erase(&mut self) -> Result<()> {
        self.journal.erase()
    }

    /// Whether the store may hold a write that this copy lacks. A restart could then contradict
    /// whatever is read from it.
    pub fn is_in_doubt(&self) -> bool {
        self.journal.is_in_doubt
    }

    /// Ends any doubt, by making the store hold this copy.
    pub fn resolve_doubt(&mut self) -> Result<()> {
        if self.is_in_doubt() { self.save() } else { Ok(()) }.map_err(|_| {
            Error::unavailable("the store failed during a write to this world, and still fails")
        })
    }

    fn store(&mut self, commands: &[&Command]) -> Result<()> {
        let image = || Image::write(self.names.clone(), &self.stored, &self.core);
        self.journal.append(commands, image)
    }

    fn play_frame(&mut self) {
        let Some(source) = &mut self.source else { return };
        match source.stage(&mut self.core) {
            Ok(true) if source.is_moving() => {}
            Ok(_) => self.source = None,
            Err(error) => {
                tracing::warn!("the source of {} stops: {error:#}", self.name);
                self.source = None;
            }
        }
        self.stored.keeps_names = self.source.is_some();
        self.stored.lives.retain(|number| self.core.contains(number));
        if !(self.stored.data.is_empty() && self.stored.private.is_empty()) {
            // The source may have removed entities that a caller gave data.
            self.stored.data.retain(|number| self.core.contains(number));
            self.stored.private.retain(|number| self.core.contains(number));
            self.usage = Usage::of_all(&self.core, &self.stored);
        }
        // No command records what a source does.
        self.journal.demand_image();
    }
}

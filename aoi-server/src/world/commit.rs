//! A write from start to end: checked, stored, applied.

use aoi_formats::Image;

use super::command::{Command, Condition, Write};
use super::state::WorldState;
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
    pub fn commit(&mut self, write: &Write, limits: &Limits) -> Result<Receipt> {
        let Write { command, condition } = write;
        if let Some(tick) = self.check_condition(condition)? {
            return Ok(Receipt { tick, added: false });
        }
        self.check(command, limits)?;
        if command.ticks() && self.source.is_some() {
            self.play_frame();
            // The frame may have taken the space, or the entities, that the command counted on.
            self.check(command, limits)?;
        }
        self.store([command].into_iter())?;
        let before = self.core.len();
        self.apply(command, limits).map_err(Error::internal)?;
        Ok(Receipt { tick: self.core.last_tick(), added: self.core.len() > before })
    }

    /// Returns the tick that the write retries, if it does.
    fn check_condition(&self, condition: &Condition) -> Result<Option<u64>> {
        let next = self.core.last_tick() + 1;
        match *condition {
            Condition::Exists(ref id) => self.staged(id).map(|_| None),
            Condition::ClockTicks if self.tick_hz() == 0.0 => {
                Err(Error::conflict("this world no longer ticks by itself"))
            }
            Condition::CallerTicks(_) if self.tick_hz() > 0.0 => Err(Error::conflict(
                "this world ticks by itself; set its `tick_hz` to 0 to tick it",
            )),
            Condition::CallerTicks(Some(0)) => Err(Error::invalid(format!(
                "`tick` is the number of the tick to run, and the next is {next}"
            ))),
            Condition::CallerTicks(Some(number)) if number > next => {
                Err(Error::conflict(format!("`tick` is {number}, but the next tick is {next}")))
            }
            Condition::CallerTicks(number) => Ok(number.filter(|&number| number < next)),
            Condition::None | Condition::ClockTicks => Ok(None),
        }
    }

    /// Stores a new world.
    pub fn save(&mut self) -> Result<()> {
        self.store([].into_iter())
    }

    /// Removes the world from the store.
    pub fn erase(&mut self) -> Result<()> {
        self.journal.erase()
    }

    fn store<'c>(&mut self, commands: impl Iterator<Item = &'c Command>) -> Result<()> {
        let image = || Image::write(self.names.clone(), &self.extras, &self.core);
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
        // No command records what a source does.
        self.journal.demand_image();
    }
}

//! One connection's events: what its [`Follower`] has to say, within its budget and in its format.

use aoi_formats::Id;

use super::budget::Budget;
use super::changes::Changes;
use super::compact::Table;
use super::encoder::Encoder;
use super::event::{Event, Format};
use super::follower::{Follower, Resume};
use super::frame::Frame;
use super::lives::Life;
use super::update::Update;
use crate::outbox::{Claim, Rope};

/// The most that a connection puts in front of a JSON event: its type and its id.
const JSON_HEAD_BYTES: usize = 72;

/// What a connection asks for.
#[derive(Clone)]
pub struct Terms {
    pub observer: Id,
    /// That of its ticket. With one, it follows only the entity that has it.
    pub life: Option<Life>,
    pub format: Format,
    pub max_bytes: Option<usize>,
}

pub struct Reporter {
    pub follower: Follower,
    format: Format,
    budget: Option<Budget>,
    /// These three are for the compact form.
    table: Table,
    table_memory: Claim,
    precision: Option<f64>,
}

impl Reporter {
    /// Also gives its first event, unless the client has missed nothing.
    pub fn start(
        encoder: &mut Encoder<'_>,
        Terms { observer, life, format, max_bytes }: Terms,
        resume: Option<Resume>,
    ) -> (Self, Option<Event>) {
        let (follower, update) = Follower::start(encoder.state, observer, life, resume);
        let mut reporter = Self {
            follower,
            format,
            budget: max_bytes.map(Budget::new),
            table: Table::default(),
            table_memory: encoder.outbox.claim(),
            precision: encoder.state.precision(),
        };
        let event = update.map(|mut update| {
            reporter.keep_to_budget(encoder, &mut update);
            reporter.encode(encoder, &update)
        });
        (reporter, event)
    }

    /// Its event for the tick that has just run, if there is anything to say.
    pub fn advance(
        &mut self,
        encoder: &mut Encoder<'_>,
        frame: &Frame,
        changes: &Changes,
    ) -> Option<Event> {
        let precision = std::mem::replace(&mut self.precision, encoder.state.precision());
        let starts_over = self.format == Format::Compact && precision != self.precision;
        let mut update = self.follower.advance(encoder.state, frame, changes, starts_over)?;
        self.keep_to_budget(encoder, &mut update);
        update.is_news().then(|| self.encode(encoder, &update))
    }

    fn keep_to_budget(&mut self, encoder: &mut Encoder<'_>, update: &mut Update) {
        let Self { follower, format, budget: Some(budget), table, .. } = self else { return };
        if budget.is_owing() || !update.moved.is_empty() {
            let head = if *format == Format::Json { JSON_HEAD_BYTES } else { 0 };
            budget.spend((encoder.state, follower), update, |update| {
                head + write(encoder, *format, (&mut table.clone(), follower), update).len()
            });
        }
    }

    fn encode(&mut self, encoder: &mut Encoder<'_>, update: &Update) -> Event {
        let body = write(encoder, self.format, (&mut self.table, &self.follower), update);
        if !self.table_memory.resize(self.table.bytes()) {
            // Its next message is larger for this, and as right.
            self.table = Table::default();
        }
        encoder.event_of(update, self.format, body)
    }
}

fn write(
    encoder: &mut Encoder<'_>,
    format: Format,
    (table, follower): (&mut Table, &Follower),
    update: &Update,
) -> Rope {
    match format {
        Format::Json => encoder.json_event(update),
        Format::Binary => encoder.binary_event(update),
        Format::Compact => table.encode(encoder, follower.observer(), update),
    }
}

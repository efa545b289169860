//! The command-line options that only traces take.

use super::columns::Columns;
use super::time::{DateOrder, Step};

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum AngleUnit {
    Degrees,
    Radians,
}

#[derive(Clone, Debug, Default, PartialEq, clap::Args)]
pub struct TraceOptions {
    /// A trace's columns: by position (frame,id,_,x,y) or by header name (id=agent,x=east)
    #[arg(long, value_name = "ROLES", value_parser = Columns::parse)]
    pub columns: Option<Columns>,
    /// Ignore the first N lines of a trace
    #[arg(long, value_name = "N")]
    pub skip_rows: Option<usize>,
    /// Tick at the multiples of STEP (seconds, for times), and interpolate each entity between its samples
    #[arg(long, value_name = "STEP", value_parser = Step::parse, allow_negative_numbers = true)]
    pub every: Option<Step>,
    /// Keep an entity that comes back in a trace where it was, through gaps of any length or of up to FRAMES
    #[arg(long, value_name = "FRAMES", require_equals = true, conflicts_with = "every")]
    pub keep_gaps: Option<Option<usize>>,
    /// How to read a date such as 01/02/2026 [default: the way that fits all of them]
    #[arg(long, value_name = "ORDER")]
    pub dates: Option<DateOrder>,
    /// The unit of a trace's facing [default: as the header says, or else degrees]
    #[arg(long, value_name = "UNIT")]
    pub angles: Option<AngleUnit>,
}

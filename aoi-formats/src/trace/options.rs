//! The command-line options that only traces take.

use super::columns::Columns;
use super::time::{DateOrder, Moment, Step};

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum AngleUnit {
    Degrees,
    Radians,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Decimal {
    Point,
    Comma,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Repeats {
    First,
    Last,
}

#[derive(Clone, Debug, Default, PartialEq, clap::Args)]
pub struct TraceOptions {
    /// A trace's columns: by position (frame,id,_,x,y) or by header name (id=agent,x=east)
    #[arg(long, value_name = "ROLES", value_parser = Columns::parse)]
    pub columns: Option<Columns>,
    /// Ignore the first N lines of a trace
    #[arg(long, value_name = "N")]
    pub skip_rows: Option<u32>,
    /// Tick at the multiples of STEP (seconds, for times), and interpolate each entity between its samples
    #[arg(long, value_name = "STEP", value_parser = Step::parse, allow_negative_numbers = true)]
    pub every: Option<Step>,
    /// With --every, an entity is absent between samples that are further apart than GAP [default: ten of its usual steps]
    #[arg(long, value_name = "GAP", value_parser = Step::parse, requires = "every")]
    pub max_gap: Option<Step>,
    /// Keep an entity that comes back in a trace where it was, through gaps of any length or of up to FRAMES
    #[arg(long, value_name = "FRAMES", require_equals = true, conflicts_with = "every")]
    pub keep_gaps: Option<Option<usize>>,
    /// Which of two different rows for one id and frame counts
    #[arg(long, value_name = "WHICH")]
    pub repeats: Option<Repeats>,
    /// How to read a date such as 01/02/2026 [default: the way that fits all of them]
    #[arg(long, value_name = "ORDER")]
    pub dates: Option<DateOrder>,
    /// Times of day before TIME belong to the next day
    #[arg(long, value_name = "TIME", value_parser = Moment::parse_time_of_day)]
    pub day_starts: Option<i128>,
    /// The decimal mark, where the other mark groups thousands
    #[arg(long, value_name = "MARK")]
    pub decimal: Option<Decimal>,
    /// The unit of a trace's facing [default: as the header or the values say]
    #[arg(long, value_name = "UNIT")]
    pub angles: Option<AngleUnit>,
    /// Take x and y as they are, even if they look like longitude and latitude
    #[arg(long)]
    pub flat: bool,
    /// By how much a flat map of longitudes and latitudes may stretch distances [default: 1]
    #[arg(long, value_name = "PERCENT")]
    pub max_stretch: Option<u32>,
}

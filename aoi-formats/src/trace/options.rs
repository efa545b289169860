//! The command-line options that only traces take.

use super::columns::Columns;
use super::time::{DateOrder, parse_step, time_of_day};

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
    #[arg(long, value_name = "ROLES", value_parser = Columns::parse, default_value = "", hide_default_value = true)]
    pub columns: Columns,
    /// Ignore the first N lines of a trace
    #[arg(long, value_name = "N")]
    pub skip_rows: Option<u32>,
    /// Tick at the multiples of STEP (seconds, for times), and interpolate each entity between its samples
    #[arg(long, value_name = "STEP", value_parser = parse_step, allow_negative_numbers = true)]
    pub every: Option<i128>,
    /// With --every, an entity is absent between samples that are further apart than GAP [default: ten of its usual steps]
    #[arg(long, value_name = "GAP", value_parser = parse_step, requires = "every")]
    pub max_gap: Option<i128>,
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
    #[arg(long, value_name = "TIME", value_parser = |text: &str| time_of_day(text).ok_or("expected a time such as 18:00"))]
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

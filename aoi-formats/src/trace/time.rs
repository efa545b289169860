//! A frame's value: a number, a date or a time of day.

use jiff::civil::{Date, DateTime, Time};
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};

use super::fields::{number, whole};

const BILLION: i128 = 1_000_000_000;
pub const DAY: i128 = 86_400 * BILLION;
/// Browsers, Java and macOS put one of these before `AM`.
const NO_BREAK_SPACES: [char; 2] = ['\u{a0}', '\u{202f}'];

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Form {
    Number,
    Zoned,
    Date,
    TimeOfDay,
}

impl Form {
    pub fn name(self) -> &'static str {
        match self {
            Self::Number => "a number",
            Self::Zoned => "a date with a zone",
            Self::Date => "a date without a zone",
            Self::TimeOfDay => "a time of day",
        }
    }

    /// Prints [`Moment::billionths`]. A date keeps the file's order of day and month,
    /// which may be unknown; `like` is one of the file's frames.
    pub fn print(self, billionths: i128, like: &str, order: DateOrder) -> Option<String> {
        let time = || Timestamp::from_nanosecond(billionths).ok();
        Some(match self {
            Self::Number => decimal(billionths),
            Self::Zoned => time()?.to_string(),
            Self::Date => {
                let format = match order {
                    _ if Moment::parse(like).is_some() => "%Y-%m-%dT%H:%M:%S%.f",
                    DateOrder::DayFirst => "%d/%m/%Y %H:%M:%S%.f",
                    DateOrder::MonthFirst => "%m/%d/%Y %H:%M:%S%.f",
                };
                Offset::UTC.to_datetime(time()?).strftime(format).to_string()
            }
            Self::TimeOfDay => {
                let since_midnight = SignedDuration::from_nanos(billionths.try_into().ok()?);
                Time::midnight().wrapping_add(since_midnight).to_string()
            }
        })
    }
}

pub fn decimal(billionths: i128) -> String {
    let (sign, size) = (if billionths < 0 { "-" } else { "" }, billionths.abs());
    let text = format!("{sign}{}.{:09}", size / BILLION, size % BILLION);
    text.trim_end_matches('0').trim_end_matches('.').to_owned()
}

/// From the shortest decimal form of `value`, so that 0.3 is a multiple of 0.1.
fn to_billionths(value: f64) -> Option<i128> {
    let text = value.abs().to_string();
    let (units, decimals) = text.split_once('.').unwrap_or((&text, ""));
    let tenfold: i128 = format!("{units}{decimals:0<10.10}").parse().ok()?;
    Some(tenfold.checked_add(5)? / 10 * value.signum() as i128)
}

/// A time between ticks or samples, in billionths.
pub fn parse_step(text: &str) -> Result<i128, &'static str> {
    let step = number(text.trim()).and_then(to_billionths).filter(|&step| step > 0);
    step.ok_or("expected a number of at least 0.000000001, with no unit")
}

/// A frame's value, exact enough to tell nanoseconds since 1970 apart.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Moment {
    pub form: Form,
    /// Of a second or, for a number, of its unit.
    pub billionths: i128,
    /// Of a number that is not whole. It tells apart those that have the same billionths.
    pub value: Option<f64>,
}

impl Moment {
    /// Two of them can then be subtracted.
    fn new(form: Form, billionths: i128) -> Option<Self> {
        (billionths.unsigned_abs() < 1 << 125).then_some(Self { form, billionths, value: None })
    }

    fn of_date(time: DateTime) -> Option<Self> {
        Self::new(Form::Date, Offset::UTC.to_timestamp(time).ok()?.as_nanosecond())
    }

    /// Reads a number, or ISO 8601.
    pub fn parse(text: &str) -> Option<Self> {
        if let Some(whole) = whole(text) {
            Self::new(Form::Number, whole.checked_mul(BILLION)?)
        } else if let value @ Some(number) = number(text) {
            Some(Self { value, ..Self::new(Form::Number, to_billionths(number)?)? })
        } else if let Ok(time) = text.parse::<Timestamp>() {
            Self::new(Form::Zoned, time.as_nanosecond())
        } else {
            text.parse()
                .map_or_else(|_| Self::new(Form::TimeOfDay, time_of_day(text)?), Self::of_date)
        }
    }

    /// Reads a date or a time as people and spreadsheets write it.
    pub fn parse_local(text: &str, order: DateOrder) -> Option<Self> {
        let text = text.replace(NO_BREAK_SPACES, " ");
        let text = text.trim_end_matches(" UTC").trim_end_matches(" GMT");
        let hour = text.find(':').and_then(|colon| text[..colon].rfind([' ', 'T']));
        let (date, time) = hour.map_or((text, "0:00"), |at| (&text[..at], &text[at + 1..]));
        let parts =
            Vec::from_iter(date.split([' ', ',', '.', '-', '/']).filter(|it| !it.is_empty()));
        let is_name = |part: &str| part.starts_with(char::is_alphabetic);
        let (first, second, third) = match parts[..] {
            [first, second, third] => (first, second, third),
            [weekday, first, second, third] if is_name(weekday) => (first, second, third),
            _ => return None,
        };
        let month = |name: &str| if name.len() == 3 { "%b" } else { "%B" };
        let year = if third.len() == 2 { "%y" } else { "%Y" };
        let format = match order {
            _ if is_name(first) => [month(first), "%d", year],
            _ if first.len() == 4 => {
                ["%Y", if is_name(second) { month(second) } else { "%m" }, "%d"]
            }
            _ if is_name(second) => ["%d", month(second), year],
            DateOrder::DayFirst => ["%d", "%m", year],
            DateOrder::MonthFirst => ["%m", "%d", year],
        };
        let date = Date::strptime(format.join("/"), [first, second, third].join("/")).ok()?;
        Self::new(Form::Date, Self::of_date(date.into())?.billionths + time_of_day(time)?)
    }

    pub fn is_valid(text: &str) -> bool {
        let local = |order| Self::parse_local(text, order);
        Self::parse(text)
            .or_else(|| local(DateOrder::DayFirst).or(local(DateOrder::MonthFirst)))
            .is_some()
    }
}

/// In nanoseconds since midnight.
pub fn time_of_day(text: &str) -> Option<i128> {
    let plain = text.replace(NO_BREAK_SPACES, " ").trim_end_matches(" UTC").replace(',', ".");
    let formats = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p"];
    let time = formats.into_iter().find_map(|it| Time::strptime(it, &plain).ok());
    Some(time.or_else(|| text.parse().ok())?.duration_since(Time::midnight()).as_nanos())
}

//! Putting a file's frames and ids in order, and merging the spellings of each.

use anyhow::{Result, anyhow, bail, ensure};

use super::fields::whole;
use super::options::TraceOptions;
use super::rows::Dictionary;
use super::time::{DateOrder, Form, Moment};
use crate::id::{IdKind, Names};
use crate::text::excerpt;

/// For each distinct key in ascending order, the first index that has it; and for each index, the
/// rank of its key.
fn rank<K: PartialOrd>(keys: &[K]) -> (Vec<usize>, Vec<usize>) {
    let mut order: Vec<_> = (0..keys.len()).collect();
    order.sort_by(|&a, &b| keys[a].partial_cmp(&keys[b]).expect("no key is NaN"));
    let (mut firsts, mut ranks) = (Vec::new(), vec![0; keys.len()]);
    for equals in order.chunk_by(|&a, &b| keys[a] == keys[b]) {
        equals.iter().for_each(|&index| ranks[index] = firsts.len());
        firsts.push(equals[0]);
    }
    (firsts, ranks)
}

/// The distinct frames, ascending.
pub struct Frames<'a> {
    /// Each with its first spelling.
    moments: Vec<(Moment, &'a str)>,
    /// By spelling: the frame's index.
    pub ranks: Vec<usize>,
    order: DateOrder,
}

impl<'a> Frames<'a> {
    /// Where day and month could be either way round, that must make no difference.
    pub fn read(frames: &'a Dictionary, options: &TraceOptions) -> Result<Self> {
        let read = |order| Self::read_as(frames, order);
        let has_local_dates = || frames.all.iter().any(|(text, _)| Moment::parse(text).is_none());
        if let Some(order) =
            options.dates.or_else(|| (!has_local_dates()).then_some(DateOrder::DayFirst))
        {
            return read(order).map_err(|(_, fault)| fault);
        }
        match (read(DateOrder::DayFirst), read(DateOrder::MonthFirst)) {
            (Ok(one), Ok(other)) => {
                let gaps = |frames: &Self| -> Option<Vec<i128>> {
                    Some(frames.times()?.windows(2).map(|pair| pair[1] - pair[0]).collect())
                };
                let (text, line) = &frames.all[0];
                ensure!(
                    one.ranks == other.ranks
                        && (options.every.is_none() || gaps(&one) == gaps(&other)),
                    "line {line}: {} may have the day or the month first, and that changes the result; give --dates day-first or --dates month-first",
                    excerpt(text)
                );
                Ok(one)
            }
            (Ok(frames), Err(_)) | (Err(_), Ok(frames)) => Ok(frames),
            // The reading that got further is the likelier.
            (Err(one), Err(other)) => Err(if one.0 >= other.0 { one.1 } else { other.1 }),
        }
    }

    /// A fault comes with its line.
    fn read_as(frames: &'a Dictionary, order: DateOrder) -> Result<Self, (u32, anyhow::Error)> {
        let mut moments = Vec::<Moment>::new();
        for (text, line) in &frames.all {
            let moment = parse_frame(text, order, moments.first());
            moments.push(moment.map_err(|fault| (*line, fault.context(format!("line {line}"))))?);
        }
        let (firsts, ranks) = rank(&moments);
        let moments = firsts.into_iter().map(|at| (moments[at], &*frames.all[at].0)).collect();
        Ok(Self { moments, ranks, order })
    }

    pub fn labels(&self) -> Vec<String> {
        self.moments.iter().map(|(moment, text)| moment.label(text)).collect()
    }

    /// In billionths; `None` if one is too large for that.
    pub fn times(&self) -> Option<Vec<i128>> {
        self.moments.iter().map(|(moment, text)| moment.billionths(text)).collect()
    }

    /// Two times of day in a row that lie more than twelve hours apart.
    pub fn half_day_gap(&self) -> Option<[&str; 2]> {
        const HALF_DAY: i128 = 12 * 3_600 * 1_000_000_000;
        self.moments.first().filter(|(moment, _)| moment.form == Form::TimeOfDay)?;
        let at = self.times()?.windows(2).position(|pair| pair[1] - pair[0] > HALF_DAY)?;
        Some([at, at + 1].map(|at| self.moments[at].1))
    }

    /// The label of a time between the frames.
    pub fn print(&self, billionths: i128) -> Option<String> {
        let (first, text) = self.moments.first()?;
        first.form.print(billionths, text, self.order)
    }
}

fn parse_frame(text: &str, order: DateOrder, first: Option<&Moment>) -> Result<Moment> {
    ensure!(!text.is_empty(), "frame is empty");
    let Some(moment) = Moment::parse(text).or_else(|| Moment::parse_local(text, order)) else {
        let fault = if Moment::is_valid(text) {
            "has day and month the other way round from the rest, or from --dates"
        } else {
            "is neither a number nor a date or time"
        };
        bail!("the frame {} {fault}", excerpt(text));
    };
    let form = first.unwrap_or(&moment).form;
    ensure!(
        moment.form == form,
        "the frame {} is {}, and the first is {}",
        excerpt(text),
        moment.form.name(),
        form.name()
    );
    Ok(moment)
}

/// The names, the core's id of each entity, and each spelling's entity. Whole numbers sort as
/// numbers, and before any text.
pub fn order_ids(ids: &Dictionary) -> Result<(Names, Vec<u64>, Vec<usize>)> {
    // An exponent is a number's only if it follows a decimal point: `12e3` may be hexadecimal.
    let key = |text| {
        whole(text).filter(|_| !str::contains(text, ['e', 'E']) || text.contains('.')).ok_or(text)
    };
    let keys: Vec<Result<i128, &str>> = ids.all.iter().map(|(text, _)| key(&**text)).collect();
    let (firsts, ranks) = rank(&keys);
    let as_number = |&first: &usize| u64::try_from(keys[first].ok()?).ok();
    if let Some(numbers) = firsts.iter().map(as_number).collect() {
        return Ok((Names::new(IdKind::Integer), numbers, ranks));
    }
    let mut names = Names::new(IdKind::String);
    let intern = |first: usize| {
        let text = keys[first].map_or_else(str::to_owned, |number| number.to_string());
        let id = IdKind::String
            .parse(&text)
            .map_err(|fault| anyhow!("line {}: {fault}", ids.all[first].1))?;
        Ok(names.intern(&id))
    };
    let numbers = firsts.into_iter().map(intern).collect::<Result<_>>()?;
    Ok((names, numbers, ranks))
}

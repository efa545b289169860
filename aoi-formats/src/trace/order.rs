//! Putting a file's frames, ids and rows in order, and merging the spellings of each frame and id.

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::fields::whole;
use super::layout::Layout;
use super::options::{Repeats, TraceOptions};
use super::samples::{Provenance, Sample, Trace};
use super::table::{Labels, Table};
use super::time::DateOrder::{self, DayFirst, MonthFirst};
use super::time::{DAY, Form, Moment, decimal};
use crate::id::{IdKind, Names};
use crate::text::excerpt;

const SPLIT_IT: &str =
    "--columns frame=NAME,id=NAME or, if the file has several scenes, one of them";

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
    source: &'a Labels,
    form: Form,
    order: DateOrder,
    /// In billionths.
    pub times: Vec<i128>,
    labels: Vec<String>,
    /// By spelling: the frame's index.
    ranks: Vec<usize>,
}

impl<'a> Frames<'a> {
    /// Where day and month could be either way round, that must make no difference.
    pub fn read(source: &'a Labels, options: &TraceOptions) -> Result<Self> {
        let count = |order| {
            source.texts.iter().take_while(|it| parse_frame(&it.0, order, None).is_ok()).count()
        };
        // The reading that gets further is the likelier.
        let (order, is_open) = match options.dates {
            Some(order) => (order, false),
            None if source.texts.iter().all(|it| Moment::parse(&it.0).is_some()) => {
                (DayFirst, false)
            }
            None if count(MonthFirst) > count(DayFirst) => (MonthFirst, false),
            None => (DayFirst, true),
        };
        let frames = Self::read_as(source, order, options.day_starts)?;
        let gaps = |it: &Self| Vec::from_iter(it.times.windows(2).map(|it| it[1] - it[0]));
        if let Some(Ok(other)) = is_open.then(|| Self::read_as(source, MonthFirst, None)) {
            let (text, line) = (excerpt(&source.texts[0].0), source.texts[0].1);
            ensure!(
                frames.ranks == other.ranks
                    && (options.every.is_none() || gaps(&frames) == gaps(&other)),
                "line {line}: {text} may have the day or the month first, and that changes the result; give --dates day-first or --dates month-first"
            );
        }
        let may_pass_midnight = frames.form == Form::TimeOfDay && !source.has_dates;
        let night = gaps(&frames).iter().position(|&gap| may_pass_midnight && gap > DAY / 2);
        if let Some(at) = night.filter(|_| options.day_starts.is_none()) {
            let [early, late] =
                [at, at + 1].map(|at| frames.print(frames.times[at]).unwrap_or_default());
            bail!(
                "no frame lies between {early} and {late}, so the trace may pass midnight; if so, give --day-starts {late}, and otherwise --day-starts 0:00"
            );
        }
        Ok(frames)
    }

    fn read_as(source: &'a Labels, order: DateOrder, day_starts: Option<i128>) -> Result<Self> {
        let mut moments = Vec::<Moment>::new();
        for (text, line) in &source.texts {
            let moment = parse_frame(text, order, moments.first());
            let mut moment = moment.with_context(|| format!("line {line}"))?;
            if moment.form == Form::TimeOfDay && Some(moment.billionths) < day_starts {
                moment.billionths += DAY;
            }
            moments.push(moment);
        }
        let label = |&at: &usize| match moments[at] {
            Moment { value: Some(value), .. } => value.to_string(),
            Moment { form: Form::Number, billionths, .. } => decimal(billionths),
            _ => source.texts[at].0.to_string(),
        };
        let ((firsts, ranks), form) = (rank(&moments), moments[0].form);
        let times = firsts.iter().map(|&at| moments[at].billionths).collect();
        Ok(Self { source, form, order, times, labels: firsts.iter().map(label).collect(), ranks })
    }

    /// The label of a time between the frames.
    pub fn print(&self, billionths: i128) -> Option<String> {
        self.form.print(billionths, &self.labels[0], self.order)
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
    let (own, first) = (moment.form.name(), first.unwrap_or(&moment).form.name());
    ensure!(own == first, "the frame {} is {own}, and the first is {first}", excerpt(text));
    Ok(moment)
}

/// The names, the core's id of each entity, and each spelling's entity. Whole numbers sort as
/// numbers, and before any text.
fn order_ids(ids: &Labels) -> Result<(Names, Vec<u64>, Vec<usize>)> {
    // An exponent is a number's only if it follows a decimal point: `12e3` may be hexadecimal.
    let key = |text| {
        whole(text).filter(|_| !str::contains(text, ['e', 'E']) || text.contains('.')).ok_or(text)
    };
    let keys: Vec<Result<i128, &str>> = ids.texts.iter().map(|(text, _)| key(&**text)).collect();
    let (firsts, ranks) = rank(&keys);
    let as_number = |&first: &usize| u64::try_from(keys[first].ok()?).ok();
    if let Some(numbers) = firsts.iter().map(as_number).collect() {
        return Ok((Names::new(IdKind::Integer), numbers, ranks));
    }
    let mut names = Names::new(IdKind::String);
    let intern = |first: usize| {
        let text = keys[first].map_or_else(str::to_owned, |number| number.to_string());
        let line = ids.texts[first].1;
        ensure!(!text.is_empty(), "line {line}: id is empty");
        Ok(names.intern(&IdKind::String.parse(&text).map_err(|it| anyhow!("line {line}: {it}"))?))
    };
    let numbers = firsts.into_iter().map(intern).collect::<Result<_>>()?;
    Ok((names, numbers, ranks))
}

/// Rows that repeat an id and a frame count once.
pub fn sort(table: Table, frames: &Frames<'_>, ids: &Labels, layout: &Layout<'_>) -> Result<Trace> {
    let (names, numbers, entity_of) = order_ids(ids)?;
    let sample = |row: usize| Sample {
        frame: frames.ranks[frames.source.codes[row] as usize] as u32,
        entity: entity_of[ids.codes[row] as usize] as u32,
        position: table.positions[row].map(|it| it as f32).into(),
        z: table.heights.get(row).copied().unwrap_or(0.0),
        facing: table.facings.get(row).map_or(f32::NAN, |it| (it % 360.0) as f32),
    };
    // From here on the rows are sorted, merged and unpacked in place, since a copy would set the peak of memory.
    let mut rows = Vec::from_iter((0..table.lines.len()).map(|row| (sample(row), row as u32)));
    let key = |(it, _): &(Sample, u32)| (it.frame, it.entity);
    let is_last = layout.options.repeats == Some(Repeats::Last);
    rows.sort_unstable_by_key(|it| (key(it), if is_last { !it.1 } else { it.1 }));
    let place = |(it, _): &(Sample, u32)| (it.position, it.z, it.facing.to_bits());
    let mut conflicts =
        rows.windows(2).filter(|it| key(&it[0]) == key(&it[1]) && place(&it[0]) != place(&it[1]));
    if let (Some(&[(it, first), (_, line)]), None) = (conflicts.next(), layout.options.repeats) {
        let (id, frame) =
            (names.id(numbers[it.entity as usize]), &frames.labels[it.frame as usize]);
        let [first, line] = [first, line].map(|row| table.lines[row as usize]);
        let fault =
            format!("line {line}: a second row for id {id} in frame {frame}, after line {first}");
        let is_rare = 4 * conflicts.count() < rows.len();
        let cure = if is_rare { "--repeats first or --repeats last" } else { SPLIT_IT };
        return Err(layout.ask_for_tracks(&fault, cure));
    }
    rows.dedup_by_key(|it| key(it));
    let lines =
        ids.texts.iter().zip(entity_of).map(|(it, entity)| (numbers[entity], it.1)).collect();
    let provenance = Provenance { columns: [frames.source.column, ids.column], lines };
    Ok(Trace {
        names,
        ids: numbers,
        labels: frames.labels.clone(),
        samples: rows.into_iter().map(|it| it.0).collect(),
        provenance,
    })
}

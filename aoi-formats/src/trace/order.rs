//! Putting a file's frames, ids and rows in order, and merging the spellings of each frame and id.

use anyhow::{Result, anyhow, bail, ensure};

use super::fields::whole;
use super::identity::Identity;
use super::options::{Repeats, TraceOptions};
use super::samples::{Provenance, Sample, Trace};
use super::table::{Labels, Table};
use super::time::{DAY, DateOrder, Form, Moment};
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
    source: &'a Labels,
    /// By spelling: the frame's index.
    ranks: Vec<usize>,
    order: DateOrder,
}

impl<'a> Frames<'a> {
    /// Where day and month could be either way round, that must make no difference.
    pub fn read(frames: &'a Labels, options: &TraceOptions) -> Result<Self> {
        let read = |order| Self::read_as(frames, order, options.day_starts);
        let has_local_dates = || frames.texts.iter().any(|(text, _)| Moment::parse(text).is_none());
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
                let (text, line) = &frames.texts[0];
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
    fn read_as(
        frames: &'a Labels,
        order: DateOrder,
        day_starts: Option<i128>,
    ) -> Result<Self, (u32, anyhow::Error)> {
        let mut moments = Vec::<Moment>::new();
        for (text, line) in &frames.texts {
            let moment = parse_frame(text, order, moments.first());
            moments.push(moment.map_err(|fault| (*line, fault.context(format!("line {line}"))))?);
        }
        let is_next_day =
            |it: &&mut Moment| it.form == Form::TimeOfDay && Some(it.whole) < day_starts;
        moments.iter_mut().filter(is_next_day).for_each(|it| it.whole += DAY);
        let (firsts, ranks) = rank(&moments);
        let moments =
            Vec::from_iter(firsts.into_iter().map(|at| (moments[at], &*frames.texts[at].0)));
        let is_night = |[early, late]: &[(Moment, &str); 2]| {
            early.0.form == Form::TimeOfDay && late.0.whole - early.0.whole > DAY / 2
        };
        if let Some([early, late]) = moments
            .windows(2)
            .map(|it| [it[0], it[1]])
            .find(is_night)
            .filter(|_| day_starts.is_none() && !frames.has_dates)
        {
            let start = Form::TimeOfDay.print(late.0.whole, "", order).unwrap_or_default();
            return Err((
                0,
                anyhow!(
                    "no frame lies between {} and {}, so the trace may pass midnight; if so, give --day-starts {start}, and otherwise --day-starts 0:00",
                    excerpt(early.1),
                    excerpt(late.1)
                ),
            ));
        }
        Ok(Self { moments, source: frames, ranks, order })
    }

    pub fn labels(&self) -> Vec<String> {
        self.moments.iter().map(|(moment, text)| moment.label(text)).collect()
    }

    /// In billionths; `None` if one is too large for that.
    pub fn times(&self) -> Option<Vec<i128>> {
        self.moments.iter().map(|(moment, text)| moment.billionths(text)).collect()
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
fn order_ids(ids: &Labels) -> Result<(Names, Vec<u64>, Vec<usize>)> {
    // An exponent is a number's only if it follows a decimal point: `12e3` may be hexadecimal.
    let key = |text| {
        whole(text).filter(|_| !str::contains(text, ['e', 'E']) || text.contains('.')).ok_or(text)
    };
    if let Some((_, line)) = ids.texts.iter().find(|it| it.0.is_empty()) {
        bail!("line {line}: id is empty");
    }
    let keys: Vec<Result<i128, &str>> = ids.texts.iter().map(|(text, _)| key(&**text)).collect();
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
            .map_err(|fault| anyhow!("line {}: {fault}", ids.texts[first].1))?;
        Ok(names.intern(&id))
    };
    let numbers = firsts.into_iter().map(intern).collect::<Result<_>>()?;
    Ok((names, numbers, ranks))
}

/// A counting sort by frame. Rows that repeat an id and a frame count once.
pub fn sort(
    table: Table,
    frames: &Frames<'_>,
    ids: &Labels,
    identity: &Identity<'_, '_>,
) -> Result<Trace> {
    let ((names, numbers, entity_of), labels) = (order_ids(ids)?, frames.labels());
    let frame = |row: usize| frames.ranks[frames.source.codes[row] as usize];
    let (mut ends, mut order) = (vec![0; labels.len()], vec![0; table.lines.len()]);
    (0..order.len()).for_each(|row| ends[frame(row)] += 1);
    (1..ends.len()).for_each(|at| ends[at] += ends[at - 1]);
    let mut next = ends.clone();
    for row in (0..order.len()).rev() {
        next[frame(row)] -= 1;
        order[next[frame(row)]] = row as u32;
    }

    let (mut samples, mut starts) = (Vec::<Sample>::with_capacity(order.len()), vec![0]);
    // By entity: its last sample, and that one's line.
    let (mut latest, mut conflicts) = (vec![None::<(usize, u32)>; numbers.len()], Vec::new());
    for (at, (start, end)) in next.into_iter().zip(ends).enumerate() {
        for row in order[start..end].iter().map(|&row| row as usize) {
            let (entity, line) = (entity_of[ids.codes[row] as usize], table.lines[row]);
            let sample = Sample {
                entity: entity as u32,
                position: table.positions[row].map(|it| it as f32).into(),
                z: table.heights.get(row).copied().unwrap_or(0.0),
                facing: table.facings.get(row).map_or(f32::NAN, |it| (it % 360.0) as f32),
            };
            let key = |it: Sample| (it.position, it.z, it.facing.to_bits());
            match (latest[entity].filter(|it| it.0 >= starts[at]), identity.options.repeats) {
                (None, _) => {
                    latest[entity] = Some((samples.len(), line));
                    samples.push(sample);
                }
                (Some((place, _)), Some(Repeats::Last)) => samples[place] = sample,
                (Some((place, first)), None) if key(samples[place]) != key(sample) => {
                    conflicts.push((line, first, entity, at))
                }
                _ => {}
            }
        }
        starts.push(samples.len());
    }
    if let Some(&(line, first, entity, at)) = conflicts.first() {
        let cure = match identity.search() {
            Some(option) => format!("the rows make tracks with {option}"),
            None if 4 * conflicts.len() <= order.len() => "say which counts, with --repeats first or --repeats last".into(),
            None => "name the frame's and the entity's columns with --columns or, if the file holds several scenes, split it".into(),
        };
        let (id, frame) = (names.id(numbers[entity]), &labels[at]);
        return Err(identity.layout.ask(format!(
            "line {line}: a second row for id {id} in frame {frame}, after line {first}; {cure}"
        )));
    }
    let lines =
        numbers.iter().zip(latest).map(|(&id, it)| (id, it.unwrap_or_default().1)).collect();
    let provenance =
        Provenance { frame_column: frames.source.column, id_column: ids.column, lines };
    Ok(Trace { names, ids: numbers, labels, starts, samples, provenance })
}

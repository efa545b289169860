//! `contacts`: a table of Python's is read as a trace, by the reader of the command line.

use std::collections::HashMap;
use std::fmt::Write;

use anyhow::{Context, Result};
use aoi_formats::{Contact, Contacts, Header, Playback, Rows, SourceOptions, ViewSpec, Visit};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::errors::{parse, raise};
use crate::lists;

/// A column as Python gives it: floats, or else its distinct values as texts with an index of one for each row.
#[derive(FromPyObject)]
enum Column<'py> {
    Floats(PyReadonlyArray1<'py, f64>),
    Texts(Vec<String>, PyReadonlyArray1<'py, i64>),
}

struct Table<'py> {
    header: Header,
    rows: u32,
    /// Gives the column with an index.
    column: Bound<'py, PyAny>,
}

impl Rows for Table<'_> {
    fn header(&self) -> &Header {
        &self.header
    }

    fn read(&self, columns: &[usize], visit: Visit<'_>) -> Result<()> {
        let fetch = |&at: &usize| self.column.call1((at,))?.extract::<Column<'_>>();
        let columns = columns.iter().map(fetch).collect::<PyResult<Vec<_>>>()?;
        let mut texts = vec![String::new(); columns.len()];
        for row in 0..self.rows {
            for (column, text) in columns.iter().zip(&mut texts) {
                text.clear();
                match column {
                    Column::Floats(values) => match values.get(row as usize) {
                        Some(value) if !value.is_nan() => write!(text, "{value}")?,
                        _ => {}
                    },
                    Column::Texts(values, codes) => {
                        text.extend(
                            codes
                                .get(row as usize)
                                .and_then(|&it| values.get(it as usize))
                                .map(|it| it.trim()),
                        );
                    }
                }
            }
            visit(row, &Vec::from_iter(texts.iter().map(String::as_str)))?;
        }
        Ok(())
    }
}

/// For each stretch: a row of the table with the observer's id, one with the target's, and its first and last frame.
/// A stretch that is the same both ways is given once, as mutual.
fn play(playback: &mut Playback) -> Result<Vec<([u64; 4], f32, bool)>> {
    let (mut world, mut contacts) = (playback.start()?, Contacts::default());
    while playback.stage(&mut world)? {
        world.tick(|diff| diff.leave().for_each(|id| contacts.end(&[diff.observer(), id])));
        contacts.add_frame(&world, |id| id);
    }
    // The core's ids ascend in the order in which ids print.
    let mut lines = playback.provenance().context("a table is a trace")?.lines.clone();
    lines.sort_unstable();
    let ranks: HashMap<_, _> = lines.iter().map(|it| it.0).zip(0..).collect();
    let ranked = |(pair, Contact { first, last, min_distance }): ([u64; 2], Contact)| {
        let [from, to]: [usize; 2] = pair.map(|id| ranks[&id]);
        (([from.min(to), from.max(to), first, last], from > to), min_distance)
    };
    let mut all = Vec::from_iter(contacts.finish().into_iter().map(ranked));
    all.sort_unstable_by_key(|it| it.0);
    let merged = all.chunk_by(|a, b| a.0.0 == b.0.0).map(|both| {
        let (([low, high, first, last], is_reversed), distance) = both[0];
        let [from, to] = if is_reversed { [high, low] } else { [low, high] };
        ([from, to, first, last], distance, both.len() == 2)
    });
    let mut merged = Vec::from_iter(merged);
    merged.sort_by_key(|it| it.0);
    let by_line = |([from, to, first, last], distance, is_mutual): ([usize; 4], f32, bool)| {
        ([lines[from].1.into(), lines[to].1.into(), first as u64, last as u64], distance, is_mutual)
    };
    Ok(merged.into_iter().map(by_line).collect())
}

#[derive(IntoPyObject)]
pub struct Found<'py> {
    frame_column: Option<usize>,
    id_column: Option<usize>,
    labels: Vec<String>,
    stretches: lists::Rows<'py>,
    min_distance: Bound<'py, PyArray1<f32>>,
    mutual: Bound<'py, PyArray1<bool>>,
}

/// `flags` are options of the command line.
#[pyfunction]
pub fn contacts<'py>(
    names: Vec<String>,
    rows: u32,
    column: Bound<'py, PyAny>,
    view: &Bound<'py, PyAny>,
    flags: Vec<String>,
) -> PyResult<Found<'py>> {
    let (py, view) = (view.py(), parse::<ViewSpec>(view)?.default_view().map_err(raise)?);
    let mut options = SourceOptions::from_flags(&flags).map_err(raise)?;
    options.view = Some(view);
    let table = Table { header: Header { names, ..Header::default() }, rows, column };
    let mut playback = options.table("", &table).map_err(raise)?;
    let found = py.detach(|| play(&mut playback)).map_err(raise)?;
    let provenance = playback.provenance();
    Ok(Found {
        frame_column: provenance.and_then(|it| it.columns[0]),
        id_column: provenance.and_then(|it| it.columns[1]),
        labels: playback.labels().unwrap_or_default().to_vec(),
        stretches: lists::rows(py, found.iter().map(|it| it.0)).map_err(raise)?,
        min_distance: Vec::from_iter(found.iter().map(|it| it.1)).into_pyarray(py),
        mutual: Vec::from_iter(found.iter().map(|it| it.2)).into_pyarray(py),
    })
}

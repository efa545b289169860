//! Whether the tracks that were read are plausible. A file can be valid and yet mean something else.

use std::collections::HashMap;

use aoi_core::Point;

use super::columns::Role;
use super::layout::Layout;
use super::options::TraceOptions;
use super::order::Frames;
use super::rows::{SAMPLED_ROWS, Table};
use super::samples::Trace;
use super::thousands::Thousands;
use crate::text::excerpt;
use crate::view_text::tidy;

/// How much smoother the tracks must be, with id and frame exchanged, to suggest that.
const SMOOTHER_BY: f64 = 3.0;
/// A y that changes by less than this share of z is taken for a height.
const FLAT_SHARE: f64 = 0.01;

pub struct Evidence<'a> {
    pub trace: &'a Trace,
    pub table: &'a Table,
    pub frames: &'a Frames<'a>,
    pub layout: &'a Layout,
    pub options: &'a TraceOptions,
}

impl Evidence<'_> {
    /// Each names a symptom, its likely cause and the option that mends it.
    pub fn doubts(&self) -> impl Iterator<Item = String> {
        // A wrong id or frame column causes the later symptoms too.
        let identity = (self.unread_frames())
            .or_else(|| self.row_numbers())
            .or_else(|| self.exchanged_columns())
            .or_else(|| self.own_clocks());
        let units = [self.y_is_up(), self.flat_degrees(), self.radians()];
        [self.thousands(), self.midnight(), identity].into_iter().chain(units).flatten()
    }

    fn thousands(&self) -> Option<String> {
        let Table { frames, ids, thousands, .. } = self.table;
        let (separator, others) =
            (self.layout.separator()?, [frames, ids].map(|it| Thousands::of(&it.all)));
        let (text, line) = others.iter().chain([thousands]).find_map(|it| it.suspect(separator))?;
        Some(format!(
            "{} on line {line} was read with a decimal mark, but that may group thousands; if so, save the file with no thousands separator",
            excerpt(text)
        ))
    }

    fn midnight(&self) -> Option<String> {
        let [early, late] = self.frames.half_day_gap().filter(|_| self.layout.date.is_none())?;
        Some(format!(
            "no frame lies between {} and {}, so the trace may pass midnight, and then plays out of order; give each row its day in a column called `date`",
            excerpt(early),
            excerpt(late)
        ))
    }

    fn unread_frames(&self) -> Option<String> {
        let column = self.layout.unused_frame().filter(|_| !self.layout.has(Role::Id))?;
        Some(format!(
            "each row was read as an entity of one frame, though {} may be a time; if so, give --columns frame=NAME,id=NAME",
            self.layout.mention(column)
        ))
    }

    fn row_numbers(&self) -> Option<String> {
        let (ids, rows) = (self.trace.ids.len(), self.trace.samples.len());
        let column = self.layout.places[Role::Id as usize]?;
        let cure = if self.layout.is_assumed { "_,frame,id,x,y" } else { "id=NAME" };
        (self.trace.labels.len() > 1 && rows >= 4 && 10 * ids >= 9 * rows).then(|| {
            format!(
                "hardly an id lasts two frames ({ids} ids in {rows} rows), so {} may be a row number; name the entity's column, as in --columns {cure}",
                self.layout.mention(column)
            )
        })
    }

    fn exchanged_columns(&self) -> Option<String> {
        if !self.layout.is_assumed {
            return None;
        }
        let sampled = self.trace.all().take(SAMPLED_ROWS);
        let points: Vec<_> =
            sampled.map(|(frame, it)| (it.entity as usize, frame, it.position)).collect();
        let exchanged =
            mean_step(points.iter().map(|&(entity, frame, at)| (frame, entity, at)).collect())?;
        let as_read = mean_step(points)?;
        (as_read > SMOOTHER_BY * exchanged).then(|| {
            let [exchanged, as_read] = [exchanged, as_read].map(|step| tidy(step as f32));
            format!(
                "the tracks are far smoother with id and frame exchanged (steps of {exchanged}, not {as_read}); if the id comes first, give --columns id,frame,x,y"
            )
        })
    }

    fn own_clocks(&self) -> Option<String> {
        if self.options.every.is_some() || self.options.keep_gaps.is_some() {
            return None;
        }
        #[derive(Clone, Default)]
        struct Track {
            last_frame: Option<u32>,
            steps: u32,
            gaps: u32,
        }
        let mut tracks = vec![Track::default(); self.trace.ids.len()];
        for (frame, sample) in self.trace.all() {
            let track = &mut tracks[sample.entity as usize];
            if let Some(last) = track.last_frame.replace(frame as u32) {
                track.steps += 1;
                track.gaps += u32::from(last + 1 < frame as u32);
            }
        }
        tracks.retain(|track| track.steps > 0);
        let broken = tracks.iter().filter(|track| 2 * track.gaps > track.steps).count();
        let gaps: u32 = tracks.iter().map(|track| track.gaps).sum();
        (gaps >= 3 && 2 * broken >= tracks.len()).then(|| {
            format!(
                "{broken} of {} entities vanish after most of their samples, so each may have its own sample times; give --every STEP to interpolate them at common ones",
                tracks.len()
            )
        })
    }

    fn y_is_up(&self) -> Option<String> {
        let (column, is_named_z) = self.layout.third_axis().filter(|_| self.layout.z.is_none())?;
        let is_one_frame = self.trace.labels.len() == 1;
        let (mut previous, mut along_y, mut along_z) = (HashMap::new(), 0.0, 0.0);
        for (row, &z) in self.table.rows.iter().zip(&self.table.third_axis) {
            let (track, y) = (if is_one_frame { 0 } else { row.id }, row.position[1]);
            if let Some((last_y, last_z)) = previous.insert(track, (y, z)) {
                along_y += f64::abs(y - last_y);
                along_z += f64::abs(z - last_z);
            }
        }
        let share = if is_named_z { FLAT_SHARE } else { 0.0 };
        let cure = self.layout.columns_option(&[(Role::Y, "y", column)]);
        (along_z > 0.0 && along_y <= share * along_z).then(|| {
            format!(
                "y hardly changes while {} does, so y may be the height, as in Unity, Godot and Bevy; if so, give --columns {cure}",
                self.layout.mention(column)
            )
        })
    }

    fn flat_degrees(&self) -> Option<String> {
        let rows = &self.table.rows[..self.table.rows.len().min(SAMPLED_ROWS)];
        let [x, y] = rows.first()?.position;
        let spread = rows.iter().map(|row| (row.position[0] - x).hypot(row.position[1] - y));
        let spread = spread.fold(0.0, f64::max);
        let is_on_earth = x.abs().max(y.abs()) <= 180.0 && x.abs().min(y.abs()) <= 90.0;
        let is_a_speck = spread > 0.0 && spread < 0.5 && x.hypot(y) > 200.0 * spread;
        let [_, _, Some(lon), Some(lat), _] = self.layout.places else { return None };
        let cure = self.layout.columns_option(&[(Role::X, "lon", lon), (Role::Y, "lat", lat)]);
        (self.layout.degrees.is_none() && is_on_earth && is_a_speck).then(|| {
            format!(
                "the positions lie within {spread:.4} of ({x}, {y}), so they may be degrees; if so, give them the roles lon and lat, as in --columns {cure}"
            )
        })
    }

    fn radians(&self) -> Option<String> {
        if !self.trace.has_facing || self.options.angles.or(self.layout.angle_unit()).is_some() {
            return None;
        }
        let most = self.table.rows.iter().map(|row| row.facing.abs()).fold(0.0, f32::max);
        // 2π, rounded up.
        (most > 0.0 && most <= 6.3).then(|| {
            "no facing passes 2π, so they may be radians, and were read as degrees; give --angles radians, or --angles degrees".into()
        })
    }
}

/// The mean distance from a point to the next of its track. Each is a track, a time and a place.
fn mean_step(mut points: Vec<(usize, usize, Point)>) -> Option<f64> {
    points.sort_unstable_by_key(|&(track, time, _)| (track, time));
    let steps = points.windows(2).filter(|pair| pair[0].0 == pair[1].0);
    let total: f64 = steps.clone().map(|pair| f64::from(pair[0].2.distance(pair[1].2))).sum();
    let count = steps.count();
    (count >= 4).then(|| total / count as f64)
}

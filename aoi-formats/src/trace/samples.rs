//! A trace that has been read: who is where, frame by frame.

use aoi_core::Point;

use crate::id::Names;

pub const MAX_ROWS: usize = 100_000_000;

/// Where one entity is at one frame.
#[derive(Clone, Copy, Default)]
pub struct Sample {
    /// An index into [`Trace::labels`].
    pub frame: u32,
    /// An index into [`Trace::ids`].
    pub entity: u32,
    pub position: Point,
    pub z: f32,
    /// NaN if it is not known.
    pub facing: f32,
}

pub struct Trace {
    pub names: Names,
    /// The core's id of each entity, in the order in which ids print.
    pub ids: Vec<u64>,
    /// By frame: how it prints.
    pub labels: Vec<String>,
    /// By frame, and then by entity.
    pub samples: Vec<Sample>,
    pub provenance: Provenance,
}

/// Where in its source a trace's frames and ids were found.
#[derive(Clone)]
pub struct Provenance {
    /// Of the frame and of the id.
    pub columns: [Option<usize>; 2],
    /// The core's id of each entity, with a line that has it.
    pub lines: Vec<(u64, u32)>,
}

impl Trace {
    /// How many samples come before a frame.
    pub fn start(&self, frame: usize) -> usize {
        self.samples.partition_point(|it| (it.frame as usize) < frame)
    }

    pub fn frame(&self, frame: usize) -> &[Sample] {
        &self.samples[self.start(frame)..self.start(frame + 1)]
    }

    /// Each sample after the one before it of the same entity, if there is one.
    pub fn steps(&self) -> impl Iterator<Item = (Option<&Sample>, &Sample)> {
        let mut latest = vec![None; self.ids.len()];
        self.samples.iter().map(move |it| (latest[it.entity as usize].replace(it), it))
    }
}

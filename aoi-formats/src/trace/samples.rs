//! A trace that has been read: who is where, frame by frame.

use aoi_core::Point;

use crate::id::Names;

pub const MAX_ROWS: usize = 100_000_000;

/// Where one entity is at one frame.
#[derive(Clone, Copy, Default)]
pub struct Sample {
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
    /// By frame: how it prints, and where its samples start. One more start ends the last.
    pub labels: Vec<String>,
    pub starts: Vec<usize>,
    pub samples: Vec<Sample>,
    pub provenance: Provenance,
}

/// Where in its source a trace's frames and ids were found.
#[derive(Clone)]
pub struct Provenance {
    pub frame_column: Option<usize>,
    pub id_column: Option<usize>,
    /// For each entity, in the order in which ids print: the core's id, and a line that has it.
    pub lines: Vec<(u64, u32)>,
}

impl Trace {
    pub fn frame(&self, frame: usize) -> &[Sample] {
        &self.samples[self.starts[frame]..self.starts[frame + 1]]
    }

    /// Each sample with its frame, in the frames' order.
    pub fn all(&self) -> impl Iterator<Item = (usize, &Sample)> {
        (0..self.labels.len()).flat_map(|frame| self.frame(frame).iter().map(move |it| (frame, it)))
    }
}

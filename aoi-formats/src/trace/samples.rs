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
    /// Whether the samples' facings come from the file.
    pub has_facing: bool,
}

impl Trace {
    pub fn frame(&self, frame: usize) -> &[Sample] {
        &self.samples[self.starts[frame]..self.starts[frame + 1]]
    }

    /// Each sample with its frame, in the frames' order.
    pub fn all(&self) -> impl Iterator<Item = (usize, &Sample)> {
        (0..self.labels.len()).flat_map(|frame| self.frame(frame).iter().map(move |it| (frame, it)))
    }

    /// A frame, and an entity that is in it twice.
    pub fn find_repeat(&self) -> Option<(usize, usize)> {
        let mut seen_in = vec![usize::MAX; self.ids.len()];
        let mut all = self.all().map(|(frame, sample)| (frame, sample.entity as usize));
        all.find(|&(frame, entity)| std::mem::replace(&mut seen_in[entity], frame) == frame)
    }
}

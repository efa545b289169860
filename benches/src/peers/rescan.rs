//! An engine around any spatial index: query each view, and diff with a stamp array.

use super::keep_in_spatial_order;
use super::reader::Reader;
use crate::engine::{Digest, Engine};
use crate::herd::{Herd, Sight};
use crate::outbox::Outbox;

/// In `D` dimensions.
pub trait Index<const D: usize = 2>: 'static {
    fn new(herd: &Herd, setting: f32) -> Self;
    fn update(&mut self, herd: &Herd);
    /// Visits at least all that `sight` covers with its band.
    fn near(&mut self, herd: &Herd, from: [f32; D], sight: Sight, visit: impl FnMut(u32, [f32; D]));
}

pub struct Rescan<I, const D: usize = 2> {
    index: I,
    order: Vec<u32>,
    /// By observer.
    sets: Vec<Vec<u32>>,
    /// By entity: `stamp` if the current observer saw it, and one more once it has stayed.
    stamps: Vec<u32>,
    stamp: u32,
    candidates: Vec<(u32, [f32; D])>,
    fresh: Vec<u32>,
    reader: Reader,
    ticks: u32,
}

impl<I: Index<D>, const D: usize> Rescan<I, D> {
    pub fn boxed(herd: &Herd, setting: f32) -> Box<dyn Engine> {
        Box::new(Self {
            index: I::new(herd, setting),
            order: (0..herd.sights.len() as u32).collect(),
            sets: vec![Vec::new(); herd.sights.len()],
            stamps: vec![0; herd.positions.len()],
            stamp: 0,
            candidates: vec![(0, [0.0; D]); herd.positions.len() + 1],
            fresh: Vec::new(),
            reader: Reader::new(herd),
            ticks: 0,
        })
    }
}

impl<I: Index<D>, const D: usize> Engine for Rescan<I, D> {
    fn tick(&mut self, herd: &Herd, digest: &mut Digest) {
        let Self { index, stamps, candidates, fresh, reader, .. } = self;
        index.update(herd);
        keep_in_spatial_order(&mut self.order, herd, self.ticks);
        self.ticks += 1;
        reader.begin_tick(herd);

        for &observer in &self.order {
            let (sight, set) = (herd.sights[observer as usize], &mut self.sets[observer as usize]);
            let from = herd.points()[sight.id as usize];
            self.stamp += 2;
            set.iter().for_each(|&id| stamps[id as usize] = self.stamp);

            // Filtering without a branch is faster, since the outcome is hard to predict.
            let mut count = 0;
            index.near(herd, from, sight, |id, at| {
                candidates[count] = (id, at);
                count += usize::from(sight.covers(from, at, true) & (id != sight.id));
            });
            fresh.clear();
            let mut stayed = 0;
            for &(id, at) in &candidates[..count] {
                if stamps[id as usize] == self.stamp {
                    stamps[id as usize] += 1;
                    stayed += 1;
                    fresh.push(id);
                } else if sight.covers(from, at, false) {
                    reader.enter(herd, digest, sight.id, id);
                    fresh.push(id);
                }
            }
            if stayed < set.len() {
                for &id in set.iter().filter(|&&id| stamps[id as usize] == self.stamp) {
                    reader.leave(herd, digest, sight.id, id);
                }
            }
            set.clone_from(fresh);
            reader.visible(herd, digest, sight.id, set.iter());
        }
        reader.end_tick(herd, digest);
    }

    fn outbox(&self) -> &Outbox {
        &self.reader.outbox
    }
}

/// Half the side of a box that holds the view and its band, whatever the rounding.
pub fn query_reach(sight: Sight) -> f32 {
    sight.reach + crate::herd::BAND + 0.1
}

pub fn query_box<const D: usize>(from: [f32; D], sight: Sight) -> ([f32; D], [f32; D]) {
    (from.map(|at| at - query_reach(sight)), from.map(|at| at + query_reach(sight)))
}

//! What most game servers write: a hash map of cells, and a hash set for each observer.

use rustc_hash::{FxHashMap, FxHashSet};

use super::keep_in_spatial_order;
use super::reader::Reader;
use super::rescan::query_box;
use crate::engine::{Digest, Engine};
use crate::herd::{Herd, Xy};
use crate::outbox::Outbox;

pub struct HashGrid {
    size: f32,
    cells: FxHashMap<[i32; 2], Vec<u32>>,
    filed_in: Vec<[i32; 2]>,
    order: Vec<u32>,
    sets: Vec<FxHashSet<u32>>,
    reader: Reader,
    ticks: u32,
}

fn cell_of(at: Xy, size: f32) -> [i32; 2] {
    at.map(|at| (at / size).floor() as i32)
}

impl HashGrid {
    pub fn boxed(herd: &Herd, size: f32) -> Box<dyn Engine> {
        let filed_in: Vec<_> = herd.positions.iter().map(|&at| cell_of(at, size)).collect();
        let mut cells = FxHashMap::<_, Vec<_>>::default();
        filed_in.iter().zip(0..).for_each(|(&cell, id)| cells.entry(cell).or_default().push(id));
        let (order, sets) = (
            (0..herd.sights.len() as u32).collect(),
            vec![FxHashSet::default(); herd.sights.len()],
        );
        Box::new(Self { size, cells, filed_in, order, sets, reader: Reader::new(herd), ticks: 0 })
    }

    fn refile(&mut self, id: u32, at: Xy) {
        let cell = cell_of(at, self.size);
        let old = std::mem::replace(&mut self.filed_in[id as usize], cell);
        if old != cell {
            self.cells.entry(old).or_default().retain(|&other| other != id);
            self.cells.entry(cell).or_default().push(id);
        }
    }
}

impl Engine for HashGrid {
    fn tick(&mut self, herd: &Herd, digest: &mut Digest) {
        herd.movers.iter().for_each(|&id| self.refile(id, herd.positions[id as usize]));
        keep_in_spatial_order(&mut self.order, herd, self.ticks);
        self.ticks += 1;
        let reader = &mut self.reader;
        reader.begin_tick(herd);

        for &observer in &self.order {
            let (sight, set) = (herd.sights[observer as usize], &mut self.sets[observer as usize]);
            let from = herd.positions[sight.id as usize];
            set.retain(|&id| {
                let stays = sight.covers(from, herd.positions[id as usize], true);
                if !stays {
                    reader.leave(herd, digest, sight.id, id);
                }
                stays
            });
            let (min, max) = query_box(from, sight);
            let (min, max) = (cell_of(min, self.size), cell_of(max, self.size));
            for cell in (min[1]..=max[1]).flat_map(|y| (min[0]..=max[0]).map(move |x| [x, y])) {
                for &id in self.cells.get(&cell).map_or(&[][..], Vec::as_slice) {
                    if id != sight.id
                        && sight.covers(from, herd.positions[id as usize], false)
                        && set.insert(id)
                    {
                        reader.enter(herd, digest, sight.id, id);
                    }
                }
            }
            reader.visible(herd, digest, sight.id, set.iter());
        }
        reader.end_tick(herd, digest);
    }

    fn outbox(&self) -> &Outbox {
        &self.reader.outbox
    }
}

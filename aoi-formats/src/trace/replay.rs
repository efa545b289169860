//! Staging a trace's frames in turn.

use aoi_core::{Entity, Error, Neighbour, View, World};

use super::samples::Trace;
use crate::geometry::corners;
use crate::view_text::{needs_facing, tidy};

/// A view is chosen to hold about this many, in the busiest frame.
const TYPICAL_NEIGHBOURS: usize = 6;

pub(crate) struct Replay {
    pub trace: Trace,
    /// By frame: the entities to remove before it.
    departures: Vec<Vec<u32>>,
}

impl Replay {
    /// An entity that comes back stays through gaps of up to `gap` frames.
    pub fn new(trace: Trace, gap: usize) -> Self {
        let mut departures = vec![Vec::new(); trace.labels.len() + 1];
        let mut next_seen = vec![None; trace.ids.len()];
        for frame in (0..trace.labels.len()).rev() {
            for sample in trace.frame(frame) {
                let next: Option<usize> = next_seen[sample.entity as usize].replace(frame);
                if next.is_none_or(|next| next - frame - 1 > gap) {
                    departures[frame + 1].push(sample.entity);
                }
            }
        }
        Self { trace, departures }
    }

    pub fn labels(&self) -> &[String] {
        &self.trace.labels
    }

    /// New entities get the world's default view. With `only`, all others are left out.
    pub fn stage(
        &self,
        frame: usize,
        only: Option<[u64; 2]>,
        world: &mut World,
    ) -> Result<(), Error> {
        let ids = &self.trace.ids;
        for &entity in &self.departures[frame] {
            // A server's caller may have removed it already.
            let _ = world.remove(ids[entity as usize]);
        }
        let faces_its_way = world.config().default_view().is_some_and(needs_facing);
        for sample in self.trace.frame(frame) {
            let (id, at) = (ids[sample.entity as usize], sample.position);
            if only.is_some_and(|pair| !pair.contains(&id)) {
                continue;
            }
            if world.move_to_3d(id, at, sample.z).is_err() {
                world.insert(id, Entity::at(at.x, at.y).with_z(sample.z))?;
            }
            if !sample.facing.is_nan() {
                world.turn_to(id, sample.facing)?;
            } else if faces_its_way
                && let Some(from) = world.seen(id).map(|it| it.position).filter(|&from| from != at)
            {
                world.turn_to(id, (at.y - from.y).atan2(at.x - from.x).to_degrees())?;
            }
        }
        Ok(())
    }

    /// The least and the greatest corner of all frames.
    pub fn corners(&self) -> [[f32; 2]; 2] {
        corners(self.trace.samples.iter().map(|sample| sample.position))
    }

    /// A circle that suits the data, with a band of a tenth of it.
    pub fn suggest_view(&self) -> Result<View, Error> {
        let frames = (0..self.labels().len()).map(|frame| self.trace.frame(frame));
        let busiest = frames.max_by_key(|samples| samples.len()).unwrap_or_default();
        let mut world = World::new();
        for sample in busiest {
            world.insert(sample.entity.into(), Entity::at(sample.position.x, sample.position.y))?;
        }
        world.tick(|_| {});

        let mut nearest =
            vec![Neighbour::default(); 1 + TYPICAL_NEIGHBOURS.min(busiest.len().div_ceil(3))];
        let mut reaches = Vec::new();
        // Sorted, so that the order of the rows does not matter.
        let mut entities: Vec<_> = world.ids().collect();
        entities.sort_unstable();
        for &entity in entities.iter().step_by(entities.len() / 500 + 1) {
            let at = world.seen(entity).unwrap_or_default().position;
            reaches.extend(
                world
                    .nearest(at, &mut nearest)?
                    .last()
                    .map(|it| it.distance)
                    .filter(|&it| it > 0.0),
            );
        }
        reaches.sort_by(f32::total_cmp);
        let radius = tidy(reaches.get(reaches.len() / 2).map_or(1.0, |&it| it.min(1e7)));
        Ok(View::circle(radius).with_band(tidy(radius / 10.0)))
    }
}

//! `--contacts`: each stretch of frames in which one entity saw another.

use std::io::Write;

use anyhow::Result;
use aoi_formats::{Id, is_sphere};
use rustc_hash::FxHashMap;

use super::csv::{IdField, quoted};
use crate::state::{State, sort_key};
use crate::tick::Frames;

/// Frames count from 0.
struct Contact {
    first: usize,
    last: usize,
    min_distance: f32,
}

pub fn contacts(frames: &mut dyn Frames, limit: usize, out: &mut impl Write) -> Result<()> {
    let (mut open, mut ended) = (FxHashMap::<[Id; 2], Contact>::default(), Vec::new());
    let mut labels = Vec::new();
    while frames.played() < limit
        && let Some(ticks) = frames.advance()?
    {
        for diff in ticks.iter().flat_map(|tick| &tick.diffs) {
            let pairs = diff.leave.iter().map(|target| [diff.observer.clone(), target.clone()]);
            ended.extend(pairs.filter_map(|pair| open.remove_entry(&pair)));
        }
        let frame = labels.len();
        labels.push(quoted(frames.label()));
        let State { world, names, .. } = frames.state()?;
        for observer in world.all_seen() {
            let counts_z =
                world.get_ticked(observer.id).and_then(|it| it.view()).is_some_and(is_sphere);
            world.for_each_visible(observer.id, |target| {
                let flat = observer.position.distance(target.position);
                let distance = if counts_z { flat.hypot(target.z - observer.z) } else { flat };
                let pair = [observer.id, target.id].map(|number| names.id(number));
                let contact = open.entry(pair).or_insert(Contact {
                    first: frame,
                    last: frame,
                    min_distance: distance,
                });
                contact.last = frame;
                contact.min_distance = contact.min_distance.min(distance);
            });
        }
    }

    ended.extend(open);
    ended.sort_unstable_by(|(a, one), (b, other)| {
        let by_ids =
            a.iter().map(|id| (sort_key(id), id)).cmp(b.iter().map(|id| (sort_key(id), id)));
        by_ids.then(one.first.cmp(&other.first))
    });
    writeln!(out, "observer,target,start,end,frames,min_distance")?;
    for ([observer, target], Contact { first, last, min_distance }) in &ended {
        let (observer, target, count) = (IdField(observer), IdField(target), last - first + 1);
        writeln!(
            out,
            "{observer},{target},{},{},{count},{min_distance}",
            labels[*first], labels[*last]
        )?;
    }
    Ok(())
}

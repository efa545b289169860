//! `--contacts`: each stretch of frames in which one entity saw another.

use std::io::Write;

use anyhow::Result;
use aoi_formats::{Contact, Contacts};

use super::csv::{IdField, quoted};
use crate::state::{State, sort_key};
use crate::tick::Frames;

pub fn contacts(frames: &mut dyn Frames, limit: usize, out: &mut impl Write) -> Result<()> {
    let (mut contacts, mut labels) = (Contacts::default(), Vec::new());
    while frames.played() < limit
        && let Some(ticks) = frames.advance()?
    {
        for diff in ticks.iter().flat_map(|tick| &tick.diffs) {
            diff.leave.iter().for_each(|it| contacts.end(&[diff.observer.clone(), it.clone()]));
        }
        labels.push(quoted(frames.label()));
        let State { world, names, .. } = frames.state();
        contacts.add_frame(world, |number| names.id(number));
    }

    let mut ended = contacts.finish();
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

//! Marking the entities whose two versions differ.

use super::Work;
use crate::kernel::{BLOCK, Lanes, Machine, block_of, lane_of, with_lanes};
use crate::sight::{Tables, Viewer};
use crate::storage::Storage;
use crate::tables::{Blocks, Flags, Positions, When, mark};

/// How many entities changed in each way.
#[derive(Clone, Copy, Default)]
pub(super) struct Changes {
    pub any: usize,
    pub moved: usize,
    pub jumped: usize,
    /// Those of the jumped that only walked too far from where they are filed.
    pub drifted: usize,
}

/// Whether an observer borrows eyes also depends on what it owns, so a change to a unit can be one
/// to its owner.
pub(super) fn find_borrowers<S: Storage>(tables: &mut Tables<S>) {
    for index in 0..tables.entities.queued {
        let sight = tables.sight();
        let record = sight.roster.get(tables.entities.queue[index]);
        if !record.archetype_changed() {
            continue;
        }
        let owner =
            |when| sight.find(sight.archetypes.traits(record.archetype(when)).owner?, When::Next);
        for entry in
            [Some(record.entry), owner(When::Last), owner(When::Next)].into_iter().flatten()
        {
            let sight = tables.sight();
            let viewer = Viewer::new(&sight, entry, When::Next);
            let (slot, borrows) = (viewer.slot, viewer.has_eyes_to_borrow());
            if borrows != viewer.record.borrows(When::Next) {
                tables
                    .entities
                    .enqueue(slot, Flags::ARCHETYPE_CHANGED)
                    .flags
                    .set(Flags::BORROWS, borrows);
            }
        }
    }
}

/// Sets the marks `CHANGED`, `MOVED` and `JUMPED` anew in the blocks of `work`.
pub(super) fn mark_changes<S: Storage>(tables: &mut Tables<S>, work: &Work<'_>) -> Changes {
    let Tables { blocks, entities, index, config, .. } = tables;
    let mut changes = with_lanes!(Machine::new(config.simd()), |like| mark_moves(
        like,
        blocks,
        work,
        entities.used,
        index.slack
    ));
    for &slot in entities.queue() {
        let record = &entities.records[slot as usize];
        let [last, next] = entities.looks[slot as usize];
        let [existed, exists] = When::BOTH.map(|when| record.exists(when));
        let (marks, lane) = (&mut blocks.marks[block_of(record.entry)], lane_of(record.entry));
        let counted = marks[mark::CHANGED] & lane != 0;
        let turned = last.facing != next.facing;
        if existed
            && exists
            && (turned || last.tag != next.tag || record.flags.contains(Flags::TOUCHED))
        {
            marks[mark::CHANGED] |= lane;
            marks[mark::MOVED] |= if turned { lane } else { 0 };
        }
        if record.archetype_changed() {
            changes.jumped += usize::from(marks[mark::JUMPED] & lane == 0);
            marks[mark::JUMPED] |= lane;
        }
        changes.any +=
            usize::from(!counted && (marks[mark::CHANGED] | marks[mark::JUMPED]) & lane != 0);
    }
    changes
}

#[inline(always)]
fn mark_moves<S: Storage, L: Lanes>(
    like: L,
    blocks: &mut Blocks<S>,
    work: &Work<'_>,
    used: usize,
    slack: [f32; 2],
) -> Changes {
    let Blocks { x, y, z, marks, .. } = blocks;
    let [last, next, filed] =
        [0, 1, 2].map(|version| Positions { x: &x[version], y: &y[version], z: &z[version] });
    let mut changes = Changes::default();
    for block in work.blocks() {
        let in_use = u16::MAX >> (BLOCK - (used - block * BLOCK).min(BLOCK));
        let [moved] = like.filter(
            block,
            in_use,
            #[inline(always)]
            |at| [differ(like, last, next, at)],
        );
        let [jumped] = like.filter(
            block,
            moved,
            #[inline(always)]
            |at| [apart(like, next, filed, at, slack) | apart(like, last, filed, at, slack)],
        );
        if jumped != 0 {
            let [leapt] = like.filter(
                block,
                jumped,
                #[inline(always)]
                |at| [apart(like, last, next, at, slack)],
            );
            changes.jumped += jumped.count_ones() as usize;
            changes.drifted += (jumped & !leapt).count_ones() as usize;
        }
        changes.moved += moved.count_ones() as usize;
        let marks = &mut marks[block];
        [marks[mark::CHANGED], marks[mark::MOVED], marks[mark::JUMPED]] = [moved, moved, jumped];
    }
    Changes { any: changes.moved, ..changes }
}

/// False for an entity that is absent in either version, as is [`apart`].
#[inline(always)]
fn differ<L: Lanes>(like: L, a: Positions<'_>, b: Positions<'_>, at: usize) -> L::Mask {
    let mut gap = (like.load(a.x, at) - like.load(b.x, at)).abs()
        + (like.load(a.y, at) - like.load(b.y, at)).abs();
    if !a.z.is_empty() {
        gap = gap + (like.load(a.z, at) - like.load(b.z, at)).abs();
    }
    like.splat(0.0).below(gap)
}

#[inline(always)]
fn apart<L: Lanes>(
    like: L,
    a: Positions<'_>,
    b: Positions<'_>,
    at: usize,
    slack: [f32; 2],
) -> L::Mask {
    let dx = like.load(a.x, at) - like.load(b.x, at);
    let dy = like.load(a.y, at) - like.load(b.y, at);
    let in_plane = like.splat(slack[0] * slack[0]).below(dx * dx + dy * dy);
    if a.z.is_empty() {
        return in_plane;
    }
    in_plane | like.splat(slack[1]).below((like.load(a.z, at) - like.load(b.z, at)).abs())
}

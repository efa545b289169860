//! The kernel the other way round: one target against the eyes of a block.
//!
//! A plain view is symmetric, so an eye sees a target just when that view, put at the target, would
//! see the eye.

use super::{Sees, Sight, with_view};
use crate::geometry::Bounds;
use crate::kernel::{BLOCK, Bits, Lanes, Words, prefetch};
use crate::tables::{Item, When};

/// Lanes of eyes, by where they have a target.
#[derive(Clone, Copy, Default)]
pub(crate) struct Onlookers {
    pub inside: u16,
    /// These include those that have it inside.
    pub within_band: u16,
    /// Their views are not plain, so it may be anywhere for them.
    pub unknown: u16,
}

impl Onlookers {
    /// Asks for all that [`of`](Self::of) will read of these blocks, which may lie far off.
    #[inline(always)]
    pub fn prefetch(sight: &Sight<'_>, items: &[Item], when: When) {
        let at = sight.blocks.at(when);
        for item in items {
            // Reading one place over and over costs less than a branch.
            let first = if item.near == 0 { 0 } else { item.block * BLOCK as u32 };
            prefetch(at.x, first);
            prefetch(at.y, first);
            prefetch(sight.blocks.archetypes, first);
            prefetch(sight.blocks.radii, first);
        }
    }

    #[inline(always)]
    pub fn of<L: Lanes>(
        like: L,
        sight: &Sight<'_>,
        target: u32,
        when: When,
        block: usize,
        eyes: u16,
    ) -> Self {
        let (mut found, keys) =
            (Self { unknown: eyes, ..Self::default() }, sight.blocks.archetypes);
        let mut rest = if L::WIDE && !keys.is_empty() { eyes } else { 0 };
        if rest != 0 && !sight.blocks.radii.is_empty() && !sight.any_sized() {
            let [near, inside] = by_radii(like, sight, target, when, block, eyes);
            (found, rest) =
                (Self { inside, within_band: inside, unknown: near & !inside }, near & !inside);
        }
        while let Some(first) = Bits::of(block, rest).next() {
            let key = keys[first as usize];
            let [alike] = like.filter(
                block,
                rest,
                #[inline(always)]
                |at| [like.load_words(keys, at).equals(like.word(key))],
            );
            rest &= !alike;
            let archetype = sight.archetypes.get(key);
            if !sight.is_plain(archetype) {
                continue;
            }
            let [inside, within_band] = with_view!(sight, target, archetype, when, |sees| {
                if !sees.is_plain() {
                    continue;
                }
                sees.test(like, block, alike, u16::MAX)
            });
            found.inside |= inside;
            found.within_band |= within_band;
            found.unknown &= !alike;
        }
        found
    }
}

/// The eyes that may have `target` in sight, and those that surely have it inside.
#[inline(always)]
fn by_radii<L: Lanes>(
    like: L,
    sight: &Sight<'_>,
    target: u32,
    when: When,
    block: usize,
    eyes: u16,
) -> [u16; 2] {
    let at = sight.blocks.at(when);
    let centre = at.get(target);
    like.filter(
        block,
        eyes,
        #[inline(always)]
        |entry| {
            let (dx, dy) = (
                like.load(at.x, entry) - like.splat(centre.x),
                like.load(at.y, entry) - like.splat(centre.y),
            );
            let radii = like.load_words(sight.blocks.radii, entry);
            // A window of cells is placed by rounding, which is coarse far from the origin.
            let outer = like.with_bits(radii)
                + like.splat(2.0 * Bounds::rounding(centre.x.abs() + centre.y.abs()));
            let inner = like.with_bits(radii.shifted_left(like.word(16)));
            [(dx * dx + dy * dy).at_most(outer * outer), (dx * dx + dy * dy).below(inner * inner)]
        },
    )
}

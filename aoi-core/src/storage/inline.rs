use core::marker::PhantomData;
use core::ops::{Deref, DerefMut};

use super::{Column, Layout, RuleLayout, Storage, Zero};
use crate::geometry::Point;

/// Storage in arrays inside the world itself, with no allocator.
///
/// - `ENTITIES`: entities at one time. A removed one keeps its slot until the tick.
/// - `PAIRS`: pairs held by a band; at least this many fit. A pair of an observer that stores its
///   whole set takes up to twice the room.
/// - `KINDS`: distinct combinations of view, rules and every other field but position, z, facing,
///   tag and parent. Entities that are alike share one, and a replaced one is kept until the tick.
/// - `R`: [`NoRules`] or [`WithRules`].
#[derive(Debug)]
pub struct Inline<const ENTITIES: usize, const PAIRS: usize, const KINDS: usize = 8, R = NoRules>(
    PhantomData<R>,
);

/// An inline world with only the basic rule, which spends no memory on the others.
#[derive(Debug)]
#[non_exhaustive]
pub struct NoRules;

/// An inline world with the further rules.
///
/// - `LINKS`: one for each owner, group, global flag and hidden id, and two for each shown id and
///   each parent.
/// - `WALL_WORDS`: the wall bitmap's tiles, divided by 32 and rounded up.
/// - `POINTS`: for each kind whose view is a polygon, its points and one more.
#[derive(Debug)]
#[non_exhaustive]
pub struct WithRules<const LINKS: usize = 0, const WALL_WORDS: usize = 0, const POINTS: usize = 0>;

impl<const E: usize, const P: usize, const KINDS: usize, R> Storage for Inline<E, P, KINDS, R> where
    R: RuleLayout<Self>
{
}

impl<const E: usize, const P: usize, const KINDS: usize, R> Layout for Inline<E, P, KINDS, R>
where
    R: RuleLayout<Self>,
{
    const HAS_SPARE: bool = false;
    type PerEntity<T: Zero> = Fixed<T, 1, E>;
    type PerArchetype<T: Zero> = Fixed<T, 1, KINDS>;
    type Spare<T: Zero> = Fixed<T, 1, 0>;
    type Rules = R;
    /// At worst each pair is alone in its list, behind a header of two words.
    type PairWords = Fixed<u32, 3, P>;
}

impl<const E: usize, const P: usize, const KINDS: usize> RuleLayout<Inline<E, P, KINDS, Self>>
    for NoRules
{
    const AVAILABLE: bool = false;
    type PerEntity<T: Zero> = Fixed<T, 1, 0>;
    type Bits = FixedBits<2, E>;
    type PerArchetype<T: Zero> = Fixed<T, 1, 0>;
    type PerLink<T: Zero> = Fixed<T, 1, 0>;
    type WallWords = Fixed<u32, 1, 0>;
    type Points = Fixed<Point, 1, 0>;
}

impl<
    const E: usize,
    const P: usize,
    const KINDS: usize,
    const LINKS: usize,
    const WALLS: usize,
    const POINTS: usize,
> RuleLayout<Inline<E, P, KINDS, Self>> for WithRules<LINKS, WALLS, POINTS>
{
    const AVAILABLE: bool = true;
    type PerEntity<T: Zero> = Fixed<T, 1, E>;
    type Bits = FixedBits<9, E>;
    type PerArchetype<T: Zero> = Fixed<T, 1, KINDS>;
    type PerLink<T: Zero> = Fixed<T, 1, LINKS>;
    type WallWords = Fixed<u32, 1, WALLS>;
    type Points = Fixed<Point, 1, POINTS>;
}

pub struct Fixed<T, const K: usize, const ROWS: usize>([[T; K]; ROWS]);

impl<T: Zero, const K: usize, const ROWS: usize> Column<T> for Fixed<T, K, ROWS> {
    const EMPTY: Self = Self([[T::ZERO; K]; ROWS]);
    const FIXED_ROWS: Option<usize> = Some(ROWS);
}

impl<T, const K: usize, const ROWS: usize> Deref for Fixed<T, K, ROWS> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        self.0.as_flattened()
    }
}

impl<T, const K: usize, const ROWS: usize> DerefMut for Fixed<T, K, ROWS> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        self.0.as_flattened_mut()
    }
}

/// Room for `4 * BYTES` rows of whole 64-bit words, each with a bit for every entity.
///
/// The length of an array cannot divide a generic constant, so the words are cut from `BYTES` bytes
/// for each entity. That is enough once a row has two words. Rows of one word have their own array.
#[repr(C)]
pub struct FixedBits<const BYTES: usize, const ENTITIES: usize> {
    short_rows: [[u64; 4]; BYTES],
    long_rows: [[u8; BYTES]; ENTITIES],
}

impl<const BYTES: usize, const ENTITIES: usize> Column<u64> for FixedBits<BYTES, ENTITIES> {
    const EMPTY: Self = Self { short_rows: Zero::ZERO, long_rows: Zero::ZERO };
    const FIXED_ROWS: Option<usize> = Some(4 * BYTES);
}

impl<const BYTES: usize, const ENTITIES: usize> Deref for FixedBits<BYTES, ENTITIES> {
    type Target = [u64];

    fn deref(&self) -> &[u64] {
        match ENTITIES {
            ..=64 => self.short_rows.as_flattened(),
            _ => bytemuck::pod_align_to(self.long_rows.as_flattened()).1,
        }
    }
}

impl<const BYTES: usize, const ENTITIES: usize> DerefMut for FixedBits<BYTES, ENTITIES> {
    fn deref_mut(&mut self) -> &mut [u64] {
        match ENTITIES {
            ..=64 => self.short_rows.as_flattened_mut(),
            _ => bytemuck::pod_align_to_mut(self.long_rows.as_flattened_mut()).1,
        }
    }
}

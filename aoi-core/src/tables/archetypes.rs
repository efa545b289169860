//! Distinct combinations of view and traits, shared by the entities that have them.
//!
//! Archetype 0 has no view and default traits, and takes no row. Archetype `k` is in row `k - 1`.

use bytemuck::Zeroable;

use super::chains::{Chains, mix};
use super::entities::Marks;
use crate::entity::Traits;
use crate::error::Error;
use crate::geometry::{CellSize, HEADROOM, Point, larger};
use crate::kernel::{Region, ShapeTest};
use crate::storage::{
    Column, Log, PerArchetype, PointColumn, RulePerArchetype, Storage, Zero, next_capacity, span,
};
use crate::view::{Shape, View};

/// The most points of polygons that a heap world holds.
const MAX_POINTS: usize = 1 << 26;

/// Where the points of a view come from.
#[derive(Clone, Copy)]
pub(crate) enum Points<'a> {
    /// They are those of this archetype, if it has any.
    Of(u32),
    /// Their number, and each by its index.
    Given(usize, &'a dyn Fn(usize) -> Point),
}

/// A view, and what the engine derives from it and the traits.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(target_pointer_width = "64", repr(align(64)))]
pub(crate) struct Archetype {
    pub view: View,
    /// Its view has no offset.
    pub is_centred: bool,
    pub has_view: bool,
    /// It has a visible set and gets diffs.
    pub observes: bool,
    /// The basic rule alone does not describe it.
    pub ruled: bool,
    /// It lingers, dwells, caps, detects by distance or has a budget, so a pair's fate depends on more than the pair.
    pub limited: bool,
    /// Height, a sphere, a polygon's edges or walls narrow its view's outline.
    pub narrowed: bool,
    /// The marks that its entities keep.
    pub marks: Marks,
    /// By axis, how far it sees with its band, bodies and landmarks aside.
    pub reach: Point,
    /// Holders of this archetype. In a free row: the next free row, plus one.
    holders: u32,
    hash: u32,
}

impl Zero for Archetype {
    const ZERO: Self = Self {
        view: View::none(),
        is_centred: false,
        has_view: false,
        observes: false,
        ruled: false,
        limited: false,
        narrowed: false,
        marks: Marks::empty(),
        reach: Point::new(0.0, 0.0),
        holders: 0,
        hash: 0,
    };
}

impl Zero for Traits {
    const ZERO: Self = Self::ZERO;
}

/// How many archetypes use each feature, so that a tick can skip what none does.
#[derive(Clone, Copy, Debug, PartialEq, Zeroable)]
pub(crate) struct InUse {
    /// Views with a height, and spheres.
    pub elevations: u32,
    /// Targets with the mark [`Marks::UNUSUAL`].
    pub unusual: u32,
    pub bodies: u32,
    pub peeks: u32,
    pub priorities: u32,
    /// Caps, to which any move of a target in view matters.
    pub caps: u32,
    pub budgets: u32,
    /// Observers that linger, dwell or have a budget.
    pub timers: u32,
    pub watch_events: u32,
    /// Observers with `detects_within`, and targets with `update_every`.
    pub detectors: u32,
    pub throttled: u32,
}

impl InUse {
    /// Counts an archetype in, with `sign` 1, or out, with -1.
    fn count(&mut self, Archetype { view, marks, .. }: &Archetype, traits: &Traits, sign: i32) {
        let rules = &traits.rules;
        for (count, used) in [
            (&mut self.elevations, view.rise().is_some()),
            (&mut self.unusual, marks.contains(Marks::UNUSUAL)),
            (&mut self.bodies, traits.radius > 0.0),
            (&mut self.peeks, view.peek().is_some()),
            (&mut self.priorities, traits.priority != 0),
            (&mut self.caps, rules.max_enters.or(rules.max_visible).is_some()),
            (&mut self.budgets, rules.max_updates.is_some()),
            (&mut self.timers, rules.counts_ticks()),
            (&mut self.watch_events, traits.watch_events),
            (&mut self.detectors, rules.detects_within.is_some()),
            (&mut self.throttled, traits.update_every > 1),
        ] {
            *count = count.wrapping_add_signed(sign * i32::from(used));
        }
    }
}

impl Archetype {
    /// The view as a caller gave it.
    pub fn view(&self) -> Option<View> {
        let shape =
            if self.view.is_polygon() { View::polygon().shape() } else { self.view.shape() };
        self.has_view.then_some(self.view.with_shape(shape))
    }

    /// How far it sees up and down, with its band.
    pub fn reach_in_z(&self) -> f32 {
        let unlimited = if self.has_view { f32::INFINITY } else { 0.0 };
        self.view.rise().map_or(unlimited, |rise| rise + self.view.band())
    }

    /// Whether its visible set cannot be derived from positions, so that all of it is remembered.
    #[inline(always)]
    pub fn remembers_whole_set(&self) -> bool {
        self.limited || self.view.line_of_sight()
    }

    pub fn needs_rules(view: Option<&View>, traits: &Traits) -> bool {
        *traits != Traits::DEFAULT
            || view.is_some_and(|view| {
                view.rise().or(view.peek()).is_some() || view.line_of_sight() || view.is_polygon()
            })
    }

    fn new(view: Option<View>, traits: &Traits, ruled: bool, cell: CellSize, hash: u32) -> Self {
        let (has_view, rules) = (view.is_some(), &traits.rules);
        let view = view.unwrap_or(View::none());
        let observes = has_view && rules.diffs;
        let has_limit = rules.max_enters.or(rules.max_visible).is_some();
        let limited = observes && (has_limit || rules.counts_ticks() || rules.remembers_all());
        // This stands at the low corner of a cell, from where a window of cells reaches farthest.
        let outer = ShapeTest::of(&view, Point::default(), 0.0, true, cell).outer();
        let along = |min: f32, max: f32| larger(larger(-min, max), 0.0);
        let mut marks = Marks::empty();
        marks.set(Marks::UNUSUAL, traits.is_unusual_target());
        marks.set(Marks::TIED, traits.has_ties());
        Self {
            view,
            is_centred: view.offset() == Point::ZERO,
            has_view,
            observes,
            ruled,
            limited,
            narrowed: view.rise().is_some() || view.line_of_sight() || view.is_polygon(),
            marks,
            reach: Point::new(along(outer.min.x, outer.max.x), along(outer.min.y, outer.max.y)),
            holders: 0,
            hash,
        }
    }

    fn is_free(&self) -> bool {
        !self.has_view && !self.ruled
    }
}

pub(crate) struct Archetypes<S: Storage> {
    rows: PerArchetype<S, Archetype>,
    /// Beside `rows`, as far as the last archetype that has other than default traits.
    traits: RulePerArchetype<S, Traits>,
    by_value: Chains<PerArchetype<S, u32>>,
    /// The points of each archetype whose view is a polygon.
    polygons: Log<Point, PointColumn<S>>,
    used: u32,
    first_free: u32,
    pub in_use: InUse,
}

impl<S: Storage> Archetypes<S> {
    pub const EMPTY: Self = Self {
        rows: Column::EMPTY,
        traits: Column::EMPTY,
        by_value: Chains::EMPTY,
        polygons: Log::EMPTY,
        used: 0,
        first_free: 0,
        in_use: InUse::ZERO,
    };

    #[inline(always)]
    pub fn table(&self) -> ArchetypeTable<'_> {
        ArchetypeTable { rows: &self.rows, traits: &self.traits, points: &self.polygons.items }
    }

    /// The archetypes in use, each with its holders. An entity holds one for each of its versions.
    pub fn iter(&self) -> impl Iterator<Item = (u32, u32)> + Clone {
        let rows =
            self.rows[..self.used as usize].iter().zip(1..).filter(|(row, _)| !row.is_free());
        rows.map(|(row, archetype)| (archetype, row.holders))
    }

    /// `held` gives the archetype of every version of every entity.
    #[cfg(feature = "validate")]
    pub fn validate(&self, held: impl Iterator<Item = u32>) {
        let mut holders = alloc::collections::BTreeMap::<u32, u32>::new();
        held.filter(|&it| it != 0).for_each(|it| *holders.entry(it).or_default() += 1);
        assert!(self.iter().eq(holders), "the counts of holders are wrong");
        let mut in_use = InUse::ZERO;
        for (archetype, _) in self.iter() {
            let row = self.table().get(archetype);
            assert!(
                self.by_value.table().find(row.hash.into(), |it| it + 1 == archetype).is_some()
            );
            if S::HAS_RULES {
                in_use.count(row, self.table().traits(archetype), 1);
            }
        }
        assert_eq!(in_use, self.in_use);
        let start = |(key, _)| Some((key, self.table().start_of_points(key)?));
        self.polygons.validate(self.iter().filter_map(start));
    }

    /// Finds or makes the archetype, and counts one more holder of it.
    pub fn acquire(
        &mut self,
        view: Option<View>,
        traits: &Traits,
        points: Points<'_>,
        cell: CellSize,
    ) -> Result<u32, Error> {
        let (traits, ruled) = match S::HAS_RULES {
            true => (traits, Archetype::needs_rules(view.as_ref(), traits)),
            false => (&Traits::DEFAULT, false),
        };
        if view.is_none() && !ruled {
            return Ok(0);
        }
        let (is_polygon, table) =
            (S::HAS_RULES && view.is_some_and(|it| it.is_polygon()), self.table());
        let mut hash = hash(view, ruled.then_some(traits));
        let len = if is_polygon { table.each_point(points).len() } else { 0 };
        if is_polygon {
            View::check_point_count(len)?;
            hash = table.each_point(points).fold(hash, |hash, Point { x, y }| {
                mix(u64::from(hash ^ x.to_bits()) << 32 | u64::from(y.to_bits())) as u32
            });
        }
        let is_known = |row: u32| self.is(row + 1, view, traits, points);
        let row = match self.by_value.table().find(hash.into(), is_known) {
            Some(row) => row,
            None => {
                if is_polygon {
                    self.make_room_for(len)?;
                }
                let row = self.claim(ruled)?;
                let shape = is_polygon.then(|| self.add_polygon(row + 1, points));
                let view = view.map(|view| view.with_shape(shape.unwrap_or(view.shape())));
                self.rows[row as usize] = Archetype::new(view, traits, ruled, cell, hash);
                if ruled {
                    self.traits[row as usize] = *traits;
                }
                if S::HAS_RULES {
                    self.in_use.count(&self.rows[row as usize], traits, 1);
                }
                self.by_value.insert(hash.into(), row);
                row
            }
        };
        self.retain(row + 1);
        Ok(row + 1)
    }

    /// Whether an archetype has these values.
    pub fn is(
        &self,
        archetype: u32,
        view: Option<View>,
        traits: &Traits,
        points: Points<'_>,
    ) -> bool {
        let table = self.table();
        let has_rules = || {
            let own = table.points(archetype);
            table.traits(archetype) == traits
                && (own.is_empty() || table.each_point(points).eq(own.iter().copied()))
        };
        table.get(archetype).view() == view && (!S::HAS_RULES || has_rules())
    }

    pub fn retain(&mut self, archetype: u32) {
        if let Some(row) = archetype.checked_sub(1) {
            self.rows[row as usize].holders += 1;
        }
    }

    pub fn release(&mut self, archetype: u32) {
        let Some(row) = archetype.checked_sub(1) else { return };
        let entry = &mut self.rows[row as usize];
        entry.holders -= 1;
        if entry.holders == 0 {
            if S::HAS_RULES {
                let traits =
                    if entry.ruled { &self.traits[row as usize] } else { &Traits::DEFAULT };
                self.in_use.count(entry, traits, -1);
                if let Shape::Polygon { start, .. } = entry.view.shape() {
                    self.polygons.release(start);
                }
            }
            self.by_value.remove(entry.hash.into(), row);
            *entry = Archetype {
                holders: core::mem::replace(&mut self.first_free, archetype),
                ..Archetype::ZERO
            };
        }
    }

    fn make_room_for(&mut self, points: usize) -> Result<(), Error> {
        let (needed, room) = (self.polygons.live() + 1 + points, self.polygons.items.len());
        let limit = PointColumn::<S>::FIXED_ROWS.unwrap_or(MAX_POINTS);
        match needed + needed / 4 {
            _ if needed > limit => Err(Error::Full { table: "points of polygons", limit }),
            wanted if wanted > room => {
                self.polygons.items.grow(next_capacity(room, wanted).min(limit))
            }
            _ => Ok(()),
        }
    }

    fn add_polygon(&mut self, archetype: u32, points: Points<'_>) -> Shape {
        let len = self.table().each_point(points).len();
        let start = self.polygons.push(archetype, len, |archetype, start| {
            let view = &mut self.rows[archetype as usize - 1].view;
            if let Shape::Polygon { radius, .. } = view.shape() {
                *view = view.with_shape(Shape::Polygon { radius, start });
            }
        });
        let mut farthest = 0.0;
        for index in 0..len {
            let point = self.table().point(points, index);
            self.polygons.items[start as usize + index] = point;
            farthest = larger(farthest, point.distance(Point::default()));
        }
        // Turning a point by the facing rounds.
        Shape::Polygon { radius: HEADROOM * farthest + 1e-15, start }
    }

    fn claim(&mut self, ruled: bool) -> Result<u32, Error> {
        if self.first_free == 0 && self.used as usize == self.rows.len() {
            if let Some(limit) = PerArchetype::<S, Archetype>::FIXED_ROWS {
                return Err(Error::Full { table: "kinds of view and rules", limit });
            }
            let capacity = next_capacity(self.rows.len(), self.rows.len() + 1);
            let taken = self.rows.iter().zip(0..).filter(|(archetype, _)| !archetype.is_free());
            self.by_value
                .grow(capacity, taken.map(|(archetype, row)| (archetype.hash.into(), row)))?;
            self.rows.grow(capacity)?;
        }
        if ruled {
            self.traits.grow(self.rows.len())?;
        }
        let Some(row) = self.first_free.checked_sub(1) else {
            self.used += 1;
            return Ok(self.used - 1);
        };
        self.first_free = self.rows[row as usize].holders;
        Ok(row)
    }
}

/// The archetypes, to read.
#[derive(Clone, Copy)]
pub(crate) struct ArchetypeTable<'a> {
    rows: &'a [Archetype],
    traits: &'a [Traits],
    points: &'a [Point],
}

impl<'a> ArchetypeTable<'a> {
    #[inline(always)]
    pub fn get(&self, archetype: u32) -> &'a Archetype {
        self.rows.get((archetype as usize).wrapping_sub(1)).unwrap_or(&Archetype::ZERO)
    }

    #[inline(always)]
    pub fn traits(&self, archetype: u32) -> &'a Traits {
        if self.get(archetype).ruled {
            &self.traits[archetype as usize - 1]
        } else {
            &Traits::DEFAULT
        }
    }

    /// Empty unless its view is a polygon.
    pub fn points(&self, archetype: u32) -> &'a [Point] {
        self.start_of_points(archetype).map_or(&[], |start| self.points_from(start))
    }

    #[inline]
    pub fn points_from(&self, start: u32) -> &'a [Point] {
        span(self.points, start)
    }

    fn start_of_points(&self, archetype: u32) -> Option<u32> {
        let Shape::Polygon { start, .. } = self.get(archetype).view.shape() else { return None };
        Some(start)
    }

    fn point(&self, points: Points<'_>, index: usize) -> Point {
        match points {
            Points::Of(archetype) => self.points(archetype)[index],
            Points::Given(_, point) => point(index),
        }
    }

    fn each_point(&self, points: Points<'_>) -> impl ExactSizeIterator<Item = Point> {
        let len = match points {
            Points::Of(archetype) => self.points(archetype).len(),
            Points::Given(len, _) => len,
        };
        (0..len).map(move |index| self.point(points, index))
    }
}

/// Covers every field that can take many values, so that equal hashes stay rare.
fn hash(view: Option<View>, traits: Option<&Traits>) -> u32 {
    let view = view.unwrap_or(View::none());
    let (a, b) = match view.shape() {
        Shape::None | Shape::Polygon { .. } => (0.0, 0.0),
        Shape::Rect { w, h } => (w, h),
        Shape::Circle { radius: size }
        | Shape::Sphere { radius: size }
        | Shape::Cells { range: size } => (size, 0.0),
        Shape::Cone { radius, angle } => (radius, angle),
    };
    let mut hash = 0_u32;
    let mut add = |word: u32| hash = (hash.rotate_left(13) ^ word).wrapping_mul(0x9e37_79b9);
    for size in &[a, b, view.band(), view.band_angle(), view.offset().x, view.offset().y] {
        add(size.to_bits());
    }
    if let Some(traits @ Traits { rules, .. }) = traits {
        let sizes = [
            view.height(),
            view.peek(),
            Some(traits.radius),
            traits.seen_from.get(),
            traits.seen_within.get(),
            rules.detects_within.get(),
        ];
        sizes.into_iter().for_each(|size| add(size.unwrap_or(0.0).to_bits()));
        rules.tiers().iter().for_each(|tier| add(tier.beyond.to_bits() ^ u32::from(tier.every)));
        let ticks = u32::from(rules.linger) << 16 | u32::from(rules.dwell);
        let bits = [
            traits.layers,
            traits.stealth,
            traits.priority as u32 ^ u32::from(traits.update_every) << 16,
            rules.layers,
            rules.detects,
            ticks,
        ];
        let limits =
            [rules.max_enters, rules.max_visible, rules.max_updates].map(Option::unwrap_or_default);
        let ids = [traits.owner, traits.group].map(|id| (mix(id.unwrap_or(0)) >> 32) as u32);
        bits.into_iter().chain(limits).chain(ids).for_each(add);
    }
    hash ^ hash >> 15
}

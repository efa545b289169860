//! Distinct combinations of view and traits, shared by the entities that have them.
//!
//! Kind 0 has no view and default traits, and takes no row. Kind `k` is in row `k - 1`.

use super::chains::{Chains, mix};
use crate::entity::Traits;
use crate::error::Error;
use crate::geometry::{CellSize, Point, larger, smaller};
use crate::kernel::{Figure, Form, Region, prefetch};
use crate::storage::{Column, PerKind, RulePerKind, Storage, Zero, next_capacity};
use crate::view::{Shape, View};

/// A view, and what the engine derives from it and the traits.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(target_pointer_width = "64", repr(align(64)))]
pub(crate) struct Kind {
    pub view: View,
    pub form: Form,
    pub has_view: bool,
    /// It has a visible set and gets diffs.
    pub observes: bool,
    /// The basic rule alone does not describe it.
    pub ruled: bool,
    /// Its visible set cannot be derived from positions, so all of it is stored.
    pub stores_all: bool,
    /// It sees nothing by place farther than this on either axis, bodies and landmarks aside.
    pub reach: f32,
    /// Movement within this distance on both axes changes nothing that it sees. Negative if none.
    pub core: f32,
    /// Holders of this kind. In a free row: the next free row, plus one.
    holders: u32,
    hash: u32,
}

impl Zero for Kind {
    const ZERO: Self = Self {
        view: View::none(),
        form: Form::Figure,
        has_view: false,
        observes: false,
        ruled: false,
        stores_all: false,
        reach: 0.0,
        core: 0.0,
        holders: 0,
        hash: 0,
    };
}

impl Zero for Traits {
    const ZERO: Self = Self::ZERO;
}

impl Kind {
    pub fn view(&self) -> Option<View> {
        self.has_view.then_some(self.view)
    }

    /// Its reach, negated if it has no core.
    pub fn signed_reach(&self) -> f32 {
        if self.core > 0.0 { self.reach } else { -self.reach }
    }

    pub fn needs_rules(view: Option<&View>, traits: &Traits) -> bool {
        *traits != Traits::DEFAULT
            || view.is_some_and(|view| view.height().is_some() || view.line_of_sight())
    }

    fn new(view: Option<View>, traits: &Traits, cell: CellSize, hash: u32) -> Self {
        let (has_view, rules) = (view.is_some(), &traits.rules);
        let ruled = Self::needs_rules(view.as_ref(), traits);
        let view = view.unwrap_or(View::none());
        let limited = rules.max_enters.or(rules.max_visible).or(rules.max_updates).is_some();
        let observes = has_view && rules.diffs;
        let stores_all = observes && (view.line_of_sight() || rules.linger > 0 || limited);

        let figure = |staying| Figure::of(&view, Point::default(), 0.0, staying, cell);
        let (outer, inner) = (figure(true).outer(), figure(false).inner());
        let reach = larger(larger(outer.max.x, outer.max.y), -smaller(outer.min.x, outer.min.y));
        let core = smaller(smaller(inner.max.x, inner.max.y), -larger(inner.min.x, inner.min.y));
        // The figures above stand at the low corner of a cell, which is the observer's farthest
        // from the window's high edge and nearest to its low one: the worst case of each.
        let (reach, core) = match view.shape() {
            Shape::None => (0.0, -1.0),
            _ if stores_all || view.height().is_some() => (reach, -1.0),
            _ => (reach, larger(core, -1.0)),
        };
        Self {
            view,
            form: Form::of(&view),
            has_view,
            observes,
            ruled,
            stores_all,
            reach,
            core,
            holders: 0,
            hash,
        }
    }

    fn is_free(&self) -> bool {
        !self.has_view && !self.ruled
    }
}

pub(crate) struct Kinds<S: Storage> {
    rows: PerKind<S, Kind>,
    /// Beside `rows`, as far as the last kind that has other than default traits.
    traits: RulePerKind<S, Traits>,
    by_value: Chains<PerKind<S, u32>>,
    used: usize,
    first_free: u32,
    /// How many kinds are ruled, have a body, and want watch events.
    ruled: usize,
    bodied: usize,
    watched: usize,
}

impl<S: Storage> Kinds<S> {
    pub const EMPTY: Self = Self {
        rows: Column::EMPTY,
        traits: Column::EMPTY,
        by_value: Chains::EMPTY,
        used: 0,
        first_free: 0,
        ruled: 0,
        bodied: 0,
        watched: 0,
    };

    #[inline(always)]
    pub fn table(&self) -> KindTable<'_> {
        KindTable { rows: &self.rows, traits: &self.traits }
    }

    #[inline(always)]
    pub fn any_ruled(&self) -> bool {
        self.ruled > 0
    }

    #[inline(always)]
    pub fn any_bodied(&self) -> bool {
        self.bodied > 0
    }

    #[inline(always)]
    pub fn any_watched(&self) -> bool {
        self.watched > 0
    }

    /// Finds or makes the kind, and counts one more holder of it.
    pub fn acquire(
        &mut self,
        view: Option<View>,
        traits: &Traits,
        cell: CellSize,
    ) -> Result<u32, Error> {
        let ruled = Kind::needs_rules(view.as_ref(), traits);
        if view.is_none() && !ruled {
            return Ok(0);
        }
        let (hash, table) = (hash(view, traits), self.table());
        let known = self.by_value.table().find(hash.into(), |row| table.is(row + 1, view, traits));
        let row = match known {
            Some(row) => row,
            None => {
                let row = self.claim(ruled)?;
                self.rows[row as usize] = Kind::new(view, traits, cell, hash);
                if ruled {
                    self.traits[row as usize] = *traits;
                    self.ruled += 1;
                    self.bodied += usize::from(traits.radius > 0.0);
                    self.watched += usize::from(traits.watch_events);
                }
                self.by_value.insert(hash.into(), row);
                row
            }
        };
        self.retain(row + 1);
        Ok(row + 1)
    }

    pub fn retain(&mut self, kind: u32) {
        if let Some(row) = kind.checked_sub(1) {
            self.rows[row as usize].holders += 1;
        }
    }

    pub fn release(&mut self, kind: u32) {
        let Some(row) = kind.checked_sub(1) else { return };
        let entry = &mut self.rows[row as usize];
        entry.holders -= 1;
        if entry.holders == 0 {
            if entry.ruled {
                self.ruled -= 1;
                self.bodied -= usize::from(self.traits[row as usize].radius > 0.0);
                self.watched -= usize::from(self.traits[row as usize].watch_events);
            }
            self.by_value.remove(entry.hash.into(), row);
            *entry = Kind { holders: core::mem::replace(&mut self.first_free, kind), ..Kind::ZERO };
        }
    }

    fn claim(&mut self, ruled: bool) -> Result<u32, Error> {
        if self.first_free == 0 && self.used == self.rows.len() {
            if let Some(limit) = PerKind::<S, Kind>::FIXED_ROWS {
                return Err(Error::Full { table: "kinds of view and rules", limit });
            }
            let capacity = next_capacity(self.used, self.used + 1);
            let taken = self.rows.iter().zip(0..).filter(|(kind, _)| !kind.is_free());
            self.by_value.grow(capacity, taken.map(|(kind, row)| (kind.hash.into(), row)))?;
            self.rows.grow(capacity)?;
        }
        if ruled {
            self.traits.grow(self.rows.len())?;
        }
        let Some(row) = self.first_free.checked_sub(1) else {
            self.used += 1;
            return Ok(self.used as u32 - 1);
        };
        self.first_free = self.rows[row as usize].holders;
        Ok(row)
    }
}

/// The kinds, to read.
#[derive(Clone, Copy)]
pub(crate) struct KindTable<'a> {
    rows: &'a [Kind],
    traits: &'a [Traits],
}

impl<'a> KindTable<'a> {
    #[inline(always)]
    pub fn get(&self, kind: u32) -> &'a Kind {
        self.rows.get((kind as usize).wrapping_sub(1)).unwrap_or(&Kind::ZERO)
    }

    #[inline(always)]
    pub fn prefetch(&self, kind: u32) {
        prefetch(self.rows, kind.wrapping_sub(1));
    }

    #[inline(always)]
    pub fn traits(&self, kind: u32) -> &'a Traits {
        if self.get(kind).ruled { &self.traits[kind as usize - 1] } else { &Traits::DEFAULT }
    }

    pub fn is(&self, kind: u32, view: Option<View>, traits: &Traits) -> bool {
        self.get(kind).view() == view && self.traits(kind) == traits
    }
}

/// Covers every field that can take many values, so that equal hashes stay rare.
fn hash(view: Option<View>, traits: &Traits) -> u32 {
    let (view, rules) = (view.unwrap_or(View::none()), &traits.rules);
    let (a, b) = match view.shape() {
        Shape::None => (0.0, 0.0),
        Shape::Rect { w, h } => (w, h),
        Shape::Circle { radius: size } | Shape::Cells { range: size } => (size, 0.0),
        Shape::Cone { radius, angle } => (radius, angle),
    };
    let Point { x: dx, y: dy } = view.offset();
    let (height, seen_from) = (view.height().unwrap_or(0.0), traits.seen_from.unwrap_or(0.0));
    let sizes = [a, b, view.band(), view.band_angle(), dx, dy, height, traits.radius, seen_from];
    let tiers = rules.tiers().iter().map(|tier| tier.beyond.to_bits() ^ u32::from(tier.every));
    let bits = [traits.layers, traits.stealth, traits.priority as u32, rules.layers, rules.detects];
    let limits =
        [rules.max_enters, rules.max_visible, rules.max_updates, Some(rules.linger.into())];
    let words = (sizes.map(f32::to_bits).into_iter().chain(tiers))
        .chain(bits)
        .chain(limits.map(Option::unwrap_or_default));
    let ids = mix(traits.owner.unwrap_or(0)) ^ traits.group.unwrap_or(0);
    let folded = words.fold(mix(ids), |hash, word| {
        (hash.rotate_left(26) ^ u64::from(word)).wrapping_mul(0x2545_f491_4f6c_dd1d)
    });
    (mix(folded) >> 32) as u32
}

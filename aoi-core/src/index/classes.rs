//! Which shelf an entity goes on, and what the shelf must then allow for.

use super::Shelf;
use crate::geometry::{larger, smaller};
use crate::tables::{Flags, KindTable};
use crate::view::Shape;

/// Classes: no observer; four sizes of view; the restless; three sizes of body or landmark.
pub(crate) const CLASSES: usize = 9;
/// Observers that any change anywhere may concern.
pub(crate) const RESTLESS: u8 = 5;

/// Remembers the last kind's shelf, since neighbouring slots tend to be alike.
pub(super) struct Classifier<'a> {
    kinds: KindTable<'a>,
    /// The typical reach of a view.
    reach: f32,
    first_shelf: usize,
    known: Option<((u32, bool), usize)>,
}

impl<'a> Classifier<'a> {
    pub fn new(kinds: KindTable<'a>, reach: f32, first_shelf: usize) -> Self {
        Self { kinds, reach, first_shelf, known: None }
    }

    /// The shelf for `kind`, and whether the kind differs from the one before.
    #[inline(always)]
    pub fn shelf(&mut self, kind: u32, flags: Flags) -> (usize, bool) {
        let key = (kind, flags.contains(Flags::BORROWS));
        match self.known {
            Some((known, shelf)) if known == key => (shelf, false),
            _ => {
                let shelf = self.first_shelf + self.class(kind, key.1);
                self.known = Some((key, shelf));
                (shelf, true)
            }
        }
    }

    #[inline]
    fn class(&self, kind: u32, borrows: bool) -> usize {
        let (traits, kind) = (self.kinds.traits(kind), self.kinds.get(kind));
        let above = |size: f32, steps: &[f32]| {
            steps.iter().filter(|&&step| size > step * self.reach).count()
        };
        if kind.observes && (borrows || traits.rules.max_updates.is_some()) {
            RESTLESS.into()
        } else if traits.seen_from.is_some() || traits.radius > self.reach / 4.0 {
            let extent = larger(traits.radius, traits.seen_from.unwrap_or(0.0));
            usize::from(RESTLESS) + 1 + above(extent, &[2.0, 16.0])
        } else if kind.observes {
            1 + above(kind.reach, &[2.0, 8.0, 64.0])
        } else {
            0
        }
    }
}

/// Widens the shelf's extremes to cover `kind`.
pub(super) fn admit(shelf: &mut Shelf, kinds: KindTable<'_>, kind: u32) {
    let (traits, kind) = (kinds.traits(kind), kinds.get(kind));
    shelf.priority = shelf.priority.max(traits.priority);
    shelf.body = larger(shelf.body, traits.radius);
    if let Some(seen_from) = traits.seen_from {
        (shelf.has_landmarks, shelf.seen_from) = (true, larger(shelf.seen_from, seen_from));
    }
    if kind.observes {
        shelf.has_observers = true;
        (shelf.reach, shelf.core) =
            (larger(shelf.reach, kind.reach), smaller(shelf.core, kind.core));
        shelf.least_reach = smaller(shelf.least_reach, kind.signed_reach());
        shelf.round &= matches!(kind.view.shape(), Shape::Circle { .. } | Shape::Cone { .. });
        if kind.core > 0.0 {
            let radius =
                if let Shape::Circle { radius } = kind.view.shape() { radius } else { kind.core };
            for (margin, sure) in shelf.margins.iter_mut().zip([kind.core, radius]) {
                *margin = larger(*margin, kind.reach - sure);
            }
        }
    }
}

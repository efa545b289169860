//! From a change to the observers that it concerns, so that a quiet tick need not ask them all.

use super::Scene;
use super::judge::Zone;
use super::sweep::Search;
use crate::geometry::{Bounds, Point};
use crate::index::Audience;
use crate::kernel::{Figure, Frame};
use crate::tables::{Flags, Tie, When};

/// Pairs of observer and target to look at, in bounded room.
pub(crate) struct Notes<'a> {
    pub room: &'a mut [[u32; 2]],
    /// Beyond the room, if some were dropped.
    pub len: usize,
    /// By slot: the observer stores its whole set and has a note, which is all that it needs.
    pub marks: &'a mut [u8],
}

impl Notes<'_> {
    /// In place of an observer. It sorts last.
    pub const EVERYONE: u32 = u32::MAX;

    pub fn overflowed(&self) -> bool {
        self.len > self.room.len()
    }

    fn add(&mut self, observer: u32, target: u32) {
        if let Some(note) = self.room.get_mut(self.len) {
            *note = [observer, target];
        }
        self.len += 1;
    }

    fn wake(&mut self, observer: u32) {
        if self.marks[observer as usize] == 0 {
            self.add(observer, observer);
            self.marks[observer as usize] = u8::from(!self.overflowed());
        }
    }

    pub fn clear_marks(&mut self) {
        for &[observer, _] in self.room.iter().take(self.len) {
            if let Some(mark) = self.marks.get_mut(observer as usize) {
                *mark = 0;
            }
        }
    }
}

impl Scene<'_> {
    /// Notes the restyled `target` for those that may always see it, in either version. Returns
    /// whether that is everyone.
    pub fn note_linked(&self, target: u32, notes: &mut Notes<'_>) -> bool {
        let record = self.roster.get(target);
        // A restyled observer starts afresh, and needs no notes.
        let mut note = |observer: u32| {
            if !self.roster.get(observer).flags.contains(Flags::RESTYLED) {
                notes.add(observer, target);
            }
        };
        self.links.slots(Tie::ShownBy, self.roster.id(target), When::Next).for_each(&mut note);
        let [last, next] = When::BOTH.map(|when| self.traits(record, when));
        let if_changed = |last: Option<u64>, next| {
            [last, next].into_iter().flatten().filter(move |_| last != next)
        };
        if_changed(last.owner, next.owner)
            .filter_map(|id| self.roster.find(id, When::Next))
            .for_each(&mut note);
        for group in if_changed(last.group, next.group) {
            self.links.slots(Tie::GroupObserver, group, When::Next).for_each(&mut note);
        }
        if last.global || next.global {
            notes.add(Notes::EVERYONE, target);
        }
        last.global || next.global
    }

    /// The observers that are refreshed only if something concerns them.
    fn resting(&self) -> impl Iterator<Item = Audience> {
        self.entries.audiences().filter(|audience| !audience.restless)
    }

    /// Notes the changed `target` for the unchanged observers that may see it differently by place.
    pub fn note_nearby(&self, target: u32, notes: &mut Notes<'_>) {
        let record = self.roster.get(target);
        for audience in self.resting() {
            let outer = |when| {
                let reach = (audience.reach + self.extent(target, when)) * 1.001;
                Bounds::around(record.state(when).position, Point::new(reach, reach))
            };
            let mut search = |frame: Figure| {
                self.find(Search::new(frame, When::Next).among(audience), &mut |hits| {
                    hits.iter()
                        .for_each(|&observer| self.note_if_concerned(observer, target, notes));
                });
            };
            if record.step() <= audience.reach && !record.flags.contains(Flags::RESTYLED) {
                let core = |when| {
                    Bounds::within(
                        record.state(when).position,
                        Point::new(audience.core, audience.core),
                    )
                };
                let hole = core(When::Last).intersection(core(When::Next));
                search(Figure::Frame(Frame {
                    outer: outer(When::Last).union(outer(When::Next)),
                    hole,
                }));
            } else {
                let places = When::BOTH.into_iter().filter(|&when| record.state(when).exists());
                places.for_each(|when| search(Figure::boxed(outer(when))));
            }
        }
    }

    #[inline]
    fn note_if_concerned(&self, observer: u32, target: u32, notes: &mut Notes<'_>) {
        let record = self.roster.get(observer);
        if record.flags.intersects(Flags::CHANGED) || !self.observes(record, When::Next) {
            return;
        }
        if self.stores_all(record, When::Next) {
            return notes.wake(observer);
        }
        let zones =
            (self.zone(observer, target, When::Last), self.zone(observer, target, When::Next));
        if zones.0 != zones.1 && zones != (Zone::Out, Zone::Band) {
            notes.add(observer, target);
        }
    }

    /// Wakes the observers whose sight may cross `area`, where walls change.
    pub fn note_walls(&self, area: Bounds, notes: &mut Notes<'_>) {
        let body = self.entries.shelves().map(|shelf| shelf.body).fold(0.0, f32::max);
        let magnitude = [area.min.x, area.min.y, area.max.x, area.max.y].map(f32::abs).iter().sum();
        for audience in self.resting() {
            let around =
                Figure::boxed(area.grown(audience.reach + body + Bounds::rounding(magnitude)));
            self.find(Search::new(around, When::Next).among(audience), &mut |hits| {
                let uses_walls = |&slot: &u32| {
                    self.kinds.get(self.roster.get(slot).next.kind).view.line_of_sight()
                };
                hits.iter().copied().filter(uses_walls).for_each(|observer| notes.wake(observer));
            });
        }
    }
}

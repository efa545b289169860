//! Lending the sectors of the worklist to several threads, each sector behind a lock of its own.
//!
//! A thread holds one lock at a time, so none waits for long.

use alloc::vec::Vec;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::layout::{Seated, SectorMut};
use super::seat::{Home, Role, StoredHome};
use super::table::{Holder, Sector, SectorFlags, Sectors};
use crate::kernel::prefetch_words;
use crate::storage::Storage;
use crate::tuning::PREFETCHED_WORDS;

/// A sector's header and its span.
type Part<'a> = (&'a mut Sector, &'a mut [u64]);

pub(crate) struct Shared<'a> {
    /// By sector. Only those of the worklist have their span.
    parts: Vec<Mutex<Part<'a>>>,
    worklist: &'a [u64],
    homes: &'a [StoredHome],
}

impl<S: Storage> Sectors<S> {
    /// For each dirty sector, the words in one plane of its rows.
    pub fn dirty_words(&self) -> impl Iterator<Item = usize> {
        let headers =
            self.worklist[..self.listed as usize].iter().map(|&it| &self.rows[it as u32 as usize]);
        let dirty =
            headers.filter(|it| it.flags.contains(SectorFlags::DIRTY) && it.size.planes > 0);
        dirty.map(|it| it.size.stride())
    }

    pub fn share(&mut self) -> Shared<'_> {
        let worklist = &self.worklist[..self.listed as usize];
        let start_and_number =
            |&it: &u64| u64::from(self.rows[it as u32 as usize].start) << 32 | it & 0xffff_ffff;
        let mut by_start: Vec<_> = worklist.iter().map(start_and_number).collect();
        by_start.sort_unstable();
        let mut parts: Vec<Mutex<Part<'_>>> =
            self.rows.iter_mut().map(|it| Mutex::new((it, &mut [][..]))).collect();
        let mut arena = &mut *self.arena.items;
        for entry in by_start.into_iter().rev() {
            let (_, span) =
                parts[entry as u32 as usize].get_mut().unwrap_or_else(PoisonError::into_inner);
            (arena, *span) = arena.split_at_mut((entry >> 32) as usize);
        }
        Shared { parts, worklist, homes: &self.homes[Role::Observer as usize] }
    }
}

impl<'a> Shared<'a> {
    pub fn len(&self) -> usize {
        self.worklist.len()
    }

    /// Returns the sector at some position of the worklist, and asks for the memory of the next.
    pub fn prefetch_after(&self, position: usize) -> u32 {
        let next =
            self.worklist.get(position + 1).map(|&it| self.parts[it as u32 as usize].try_lock());
        if let Some(Ok(part)) = next {
            prefetch_words(&part.1[..part.0.room.offsets()[3]], PREFETCHED_WORDS);
        }
        self.worklist[position] as u32
    }

    /// It adds to `moved` the observers whose home has changed, which the caller must pass on.
    pub fn holder<'s>(&'s self, moved: &'s mut Vec<(u32, Home)>) -> impl Holder + use<'s, 'a> {
        Locker { shared: self, held: None, moved }
    }
}

struct Locker<'s, 'a> {
    shared: &'s Shared<'a>,
    held: Option<(u32, MutexGuard<'s, Part<'a>>)>,
    moved: &'s mut Vec<(u32, Home)>,
}

impl<'a> Locker<'_, 'a> {
    fn lock(&mut self, sector: u32) -> &mut Part<'a> {
        self.held.take_if(|(held, _)| *held != sector);
        let lock = || {
            (
                sector,
                self.shared.parts[sector as usize].lock().unwrap_or_else(PoisonError::into_inner),
            )
        };
        &mut self.held.get_or_insert_with(lock).1
    }
}

impl Holder for Locker<'_, '_> {
    fn open(&mut self, sector: u32) -> (&mut Sector, SectorMut<'_>) {
        let (header, span) = self.lock(sector);
        let view = header.view_mut(span);
        (header, view)
    }

    fn last_seat(&mut self, observer: u32) -> Option<Seated<'_>> {
        let home = self.shared.homes[observer as usize].get()?;
        let (header, span) = self.lock(home.sector);
        Some(Seated { sector: header.view(span), seat: home.seat as usize })
    }

    fn move_home(&mut self, observer: u32, home: Home) {
        self.moved.push((observer, home));
    }
}

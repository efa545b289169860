//! All of a world's sectors: finding, opening and growing them.

use bytemuck::Zeroable;

use super::key::{Key, Territory};
use super::layout::{SEAT_WORDS, Seated, SectorMut, SectorView, Size};
use super::seat::{Home, Role, Seat, SeatFlags, StoredHome};
use crate::error::Error;
use crate::kernel::{Bits, WORD, low_bits, prefetch_words};
use crate::space::{CellBox, Level, Scale};
use crate::storage::{Column, Log, Spare, Storage, Zero, next_capacity};
use crate::tables::{ChainTable, Chains};
use crate::tuning::{CACHED_SLOTS, PREFETCHED_WORDS};

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Zeroable)]
    pub(crate) struct SectorFlags: u8 {
        /// It can be found by its key.
        const OPEN = 1;
        /// It is in the running tick's worklist.
        const LISTED = 1 << 1;
        /// Some seat is dirty.
        const DIRTY = 1 << 2;
        /// Some candidate has left its reach.
        const HAS_LEAVERS = 1 << 3;
        /// It has vacated seats or newly free lanes.
        const UNTIDY = 1 << 4;
        /// In a team's sector: what the team's eyes see has changed, so every seat is dirty.
        const RESIGHTED = 1 << 5;
        /// Some seat is to be refreshed [alone](SeatFlags::ALONE).
        const ALONE = 1 << 6;
    }
}

#[derive(Clone, Copy, Zeroable)]
pub(crate) struct Sector {
    pub key: Key,
    pub flags: SectorFlags,
    /// The low bits of the latest tick at which something changed for one of its seats.
    pub changed_at: u32,
    /// Where its span starts in the arena. In a free row: the next free row, plus one.
    pub(super) start: u32,
    pub(super) room: Size,
    pub(super) size: Size,
    /// No word before this one has a free lane.
    pub(super) first_gap: u32,
}

impl Sector {
    /// `span` starts where the sector does.
    #[inline(always)]
    pub fn view<'a>(&self, span: &'a [u64]) -> SectorView<'a> {
        SectorView::new(span, self.room, self.size)
    }

    #[inline(always)]
    pub fn view_mut<'a>(&self, span: &'a mut [u64]) -> SectorMut<'a> {
        SectorMut::new(span, self.room, self.size)
    }

    /// Takes note that lanes from `word` on were freed. Their slots stay until the end of the tick, for
    /// the rows that still have them. The sector must be in the worklist.
    pub fn note_free_lanes(&mut self, word: usize) {
        self.first_gap = (word as u32).min(self.first_gap);
        self.flags |= SectorFlags::UNTIDY;
    }
}

/// Sums over all sectors.
#[derive(Clone, Copy, Zeroable)]
pub(crate) struct Totals {
    /// A bit for each level that has open sectors.
    levels: u64,
    /// The seats, the words of candidates and the words of rows in one plane that there is room for.
    pub seats: usize,
    pub words: usize,
    pub row_words: usize,
    /// The pairs that rows stand for.
    pub pairs: usize,
}

pub(crate) struct Sectors<S: Storage> {
    pub(super) rows: Spare<S, Sector>,
    by_key: Chains<Spare<S, u32>>,
    /// By level: its open sectors.
    level_counts: Spare<S, u32>,
    /// A span for each sector.
    pub(super) arena: Log<u64, Spare<S, u64>>,
    /// By [`Role`], and then by slot. Those of lenders are empty until the world has rules.
    pub(super) homes: [Spare<S, StoredHome>; 2],
    /// The sectors that the running tick must visit or tidy, or else those that the next one must. Each
    /// is in the low half of a word, under the [order](Key::order) of its key.
    pub(super) worklist: Spare<S, u64>,
    pub(super) listed: u32,
    used: u32,
    first_free: u32,
    /// The most words that the arena may grow to. Zero while nothing may grow.
    pub limit: u32,
    pub totals: Totals,
}

impl<S: Storage> Sectors<S> {
    pub const EMPTY: Self = Self {
        rows: Column::EMPTY,
        by_key: Chains::EMPTY,
        level_counts: Column::EMPTY,
        arena: Log::EMPTY,
        homes: [Column::EMPTY; 2],
        worklist: Column::EMPTY,
        listed: 0,
        used: 0,
        first_free: 0,
        limit: 0,
        totals: Totals::ZERO,
    };

    pub fn grow_homes(&mut self, role: Role, slots: usize) -> Result<(), Error> {
        self.homes[role as usize].grow(slots)
    }

    #[cfg(feature = "alloc")]
    pub fn reserve(&mut self, sectors: usize, words: usize) -> Result<(), Error> {
        self.grow_rows(sectors)?;
        self.arena.items.grow(words)
    }

    #[inline(always)]
    pub fn table(&self) -> SectorTable<'_> {
        SectorTable {
            rows: &self.rows[..self.used as usize],
            by_key: self.by_key.table(),
            arena: &self.arena.items,
            homes: [&self.homes[0], &self.homes[1]],
            levels: self.totals.levels,
        }
    }

    #[inline(always)]
    pub fn header_mut(&mut self, sector: u32) -> &mut Sector {
        &mut self.rows[sector as usize]
    }

    #[inline(always)]
    pub fn get_mut(&mut self, sector: u32) -> SectorMut<'_> {
        self.open(sector).1
    }

    #[inline(always)]
    pub fn seat_mut(&mut self, Home { sector, seat }: Home) -> &mut Seat {
        let Sector { start, room, .. } = self.rows[sector as usize];
        let words = &mut self.arena.items[start as usize + room.seat_offset(seat)..];
        bytemuck::cast_mut(&mut words.as_chunks_mut::<SEAT_WORDS>().0[0])
    }

    #[inline(always)]
    pub fn set_home(&mut self, role: Role, slot: u32, home: Option<Home>) {
        if let Some(stored) = self.homes[role as usize].get_mut(slot as usize) {
            *stored = StoredHome::new(home);
        }
    }

    /// The sector at some position of the worklist.
    #[inline(always)]
    pub fn listed(&self, position: usize) -> Option<u32> {
        self.worklist[..self.listed as usize].get(position).map(|&entry| entry as u32)
    }

    /// If the tick `is_busy`, every open sector is dirty. Unless the world fits in the processor's cache, this
    /// also puts neighbours together, since they share candidates.
    pub fn finish_worklist(&mut self, is_busy: bool) {
        for sector in 0..if is_busy { self.used } else { 0 } {
            if self.rows[sector as usize].flags.contains(SectorFlags::OPEN) {
                self.flag(sector, SectorFlags::DIRTY);
            }
        }
        if self.homes[Role::Observer as usize].len() > CACHED_SLOTS {
            self.worklist[..self.listed as usize].sort_unstable();
        }
    }

    /// Sets `flags` on a sector, and puts it in the worklist.
    #[inline(always)]
    pub fn flag(&mut self, sector: u32, flags: SectorFlags) {
        let Sector { key, flags: own, .. } = &mut self.rows[sector as usize];
        if !own.contains(SectorFlags::LISTED) {
            self.worklist[self.listed as usize] = u64::from(key.order()) << 32 | u64::from(sector);
            self.listed += 1;
        }
        *own |= flags | SectorFlags::LISTED;
    }

    /// Makes a seat dirty, and sets further `flags` on it.
    #[inline]
    pub fn flag_seat(&mut self, home: Home, flags: SeatFlags) {
        self.seat_mut(home).flags |= flags | SeatFlags::DIRTY;
        self.flag(home.sector, SectorFlags::DIRTY);
    }

    pub fn vacate(&mut self, home: Home) {
        self.seat_mut(home).flags |= SeatFlags::VACATED;
        self.flag(home.sector, SectorFlags::UNTIDY);
    }

    /// Whether there is enough memory for it to be worth trying to open a sector.
    pub fn has_room(&self) -> bool {
        self.free_words() > self.arena.items.len().max(self.limit as usize) / 16
    }

    /// With a sixteenth of the arena to spare, sliding costs little for each span.
    fn free_words(&self) -> usize {
        let most = self.arena.items.len().max(self.limit as usize);
        (most - most / 16).saturating_sub(self.arena.live())
    }

    /// Opens a sector that has no seats yet.
    pub fn add(&mut self, key: Key, candidates: &[u32]) -> Option<u32> {
        if self.first_free == 0 && self.used as usize == self.rows.len() {
            let capacity = next_capacity(self.rows.len(), self.rows.len() + 1);
            (self.limit > 0).then(|| self.grow_rows(capacity).ok())??;
        }
        let sector = self.first_free.checked_sub(1).unwrap_or(self.used);
        let size = Size { words: candidates.len().div_ceil(WORD) as u32, ..Size::ZERO };
        let room = Size { seats: 2, ..size };
        let start = self.claim(sector, room)?;
        if self.first_free == 0 {
            self.used += 1;
        } else {
            self.first_free = self.rows[sector as usize].start;
        }
        self.rows[sector as usize] =
            Sector { key, flags: SectorFlags::OPEN, start, room, size, ..Sector::ZERO };
        let lanes = self.get_mut(sector);
        lanes.slots.as_flattened_mut()[..candidates.len()].copy_from_slice(candidates);
        lanes
            .used
            .iter_mut()
            .zip(candidates.chunks(WORD))
            .for_each(|(used, slots)| *used = low_bits(slots.len()));
        self.by_key.insert(key.hash(), sector);
        self.count_level(key, 1);
        self.flag(sector, SectorFlags::UNTIDY);
        Some(sector)
    }

    /// Makes a sector impossible to find. Its seats must all be vacated before the tick ends.
    pub fn retire(&mut self, sector: u32) {
        let Sector { key, flags, .. } = self.rows[sector as usize];
        if flags.contains(SectorFlags::OPEN) {
            self.by_key.remove(key.hash(), sector);
            self.count_level(key, -1);
            self.rows[sector as usize].flags -= SectorFlags::OPEN;
        }
    }

    pub(super) fn close(&mut self, sector: u32) {
        self.retire(sector);
        let Sector { start, room, .. } = self.rows[sector as usize];
        self.release(start, room);
        let start = core::mem::replace(&mut self.first_free, sector + 1);
        self.rows[sector as usize] = Sector { start, ..Sector::ZERO };
    }

    /// Lists a candidate, and returns its lane.
    #[inline]
    pub fn add_candidate(&mut self, sector: u32, slot: u32) -> Option<usize> {
        let Sector { start, size, first_gap, .. } = self.rows[sector as usize];
        let used = &self.arena.items[start as usize..][..size.words as usize];
        let word =
            (first_gap..size.words).find(|&it| used[it as usize] != u64::MAX).unwrap_or(size.words);
        if word == size.words {
            self.resize(sector, Size { words: word + 1, ..size })?;
        }
        self.rows[sector as usize].first_gap = word;
        let (sector, word) = (self.get_mut(sector), word as usize);
        let bit = sector.used[word].trailing_ones() as usize;
        sector.used[word] |= 1 << bit;
        sector.slots[word][bit] = slot;
        Some(word * WORD + bit)
    }

    /// Adds a dirty seat, which needs this many planes.
    pub fn add_seat(&mut self, sector: u32, seat: Seat, planes: usize) -> Option<Home> {
        let size = self.rows[sector as usize].size;
        self.resize(
            sector,
            Size { seats: size.seats + 1, planes: size.planes.max(planes as u32), ..size },
        )?;
        let home = Home { sector, seat: size.seats };
        *self.seat_mut(home) = seat;
        self.flag_seat(home, SeatFlags::ARRIVED | SeatFlags::ALONE);
        self.flag(sector, SectorFlags::ALONE);
        Some(home)
    }

    /// Gives the sector's rows at least this many planes. Returns false if it has no rows, or no room.
    #[inline]
    pub fn grow_planes(&mut self, sector: u32, planes: usize) -> bool {
        let (size, planes) = (self.rows[sector as usize].size, planes as u32);
        planes <= size.planes
            || size.planes > 0 && self.resize(sector, Size { planes, ..size }).is_some()
    }

    #[inline]
    fn resize(&mut self, sector: u32, size: Size) -> Option<()> {
        let room = self.rows[sector as usize].room;
        if size.words > room.words || size.seats > room.seats || size.planes > room.planes {
            let grown =
                |needed: u32, room: u32, spare| if needed > room { needed + spare } else { room };
            let words = grown(size.words, room.words, size.words / 8);
            let seats = grown(size.seats, room.seats, size.seats / 8 + 2);
            self.relocate(sector, Size { words, seats, planes: size.planes })?;
        }
        self.rows[sector as usize].size = size;
        Some(())
    }

    /// Moves a sector to a new span.
    pub(super) fn relocate(&mut self, sector: u32, room: Size) -> Option<()> {
        let start = self.claim(sector, room)?;
        let old = self.rows[sector as usize];
        // A new span always lies past the old one.
        let (before, span) = self.arena.items.split_at_mut(start as usize);
        let view = SectorView::new(&before[old.start as usize..], old.room, old.size);
        SectorMut::new(span, room, old.size).copy_from(view);
        self.release(old.start, old.room);
        self.rows[sector as usize] = Sector { start, room, ..old };
        Some(())
    }

    fn claim(&mut self, sector: u32, room: Size) -> Option<u32> {
        let len = Some(room.offsets()[3]).filter(|&len| len < self.free_words())?;
        let needed = self.arena.live() + 1 + len;
        if !self.arena.fits_at_end(len) && needed + needed / 16 > self.arena.items.len() {
            // A small arena can afford more room to grow into.
            let wanted = needed + needed / 8 + needed.min(1 << 18) / 2;
            self.arena.items.grow(wanted.min(self.limit as usize)).ok()?;
        }
        let start =
            self.arena.push(sector, len, |owner, start| self.rows[owner as usize].start = start);
        self.arena.items[start as usize..][..len].fill(0);
        self.totals.seats += room.seats as usize;
        self.totals.words += room.words as usize;
        self.totals.row_words += room.words as usize * room.seats as usize;
        Some(start)
    }

    fn release(&mut self, start: u32, room: Size) {
        self.arena.release(start);
        self.totals.seats -= room.seats as usize;
        self.totals.words -= room.words as usize;
        self.totals.row_words -= room.words as usize * room.seats as usize;
    }

    fn count_level(&mut self, key: Key, change: i32) {
        if key.team().is_none() {
            let Level(level) = key.level();
            let count = &mut self.level_counts[level as usize];
            *count = count.wrapping_add_signed(change);
            self.totals.levels =
                self.totals.levels & !(1 << level) | u64::from(*count > 0) << level;
        }
    }

    /// The rows grow last, since their number is the capacity that the rest relies on.
    fn grow_rows(&mut self, rows: usize) -> Result<(), Error> {
        self.level_counts.grow(u64::BITS as usize)?;
        self.worklist.grow(rows)?;
        let open = self.rows.iter().zip(0..).filter(|(it, _)| it.flags.contains(SectorFlags::OPEN));
        self.by_key.grow(rows, open.map(|(it, sector)| (it.key.hash(), sector)))?;
        self.rows.grow(rows)
    }
}

/// The sectors that one thread may visit, one at a time.
pub(crate) trait Holder {
    fn open(&mut self, sector: u32) -> (&mut Sector, SectorMut<'_>);
    /// The seat that an observer had at the last tick.
    fn last_seat(&mut self, observer: u32) -> Option<Seated<'_>>;
    fn move_home(&mut self, observer: u32, home: Home);
}

impl<S: Storage> Holder for Sectors<S> {
    #[inline(always)]
    fn open(&mut self, sector: u32) -> (&mut Sector, SectorMut<'_>) {
        let header = &mut self.rows[sector as usize];
        let view = header.view_mut(&mut self.arena.items[header.start as usize..]);
        (header, view)
    }

    fn last_seat(&mut self, observer: u32) -> Option<Seated<'_>> {
        self.table().seated(observer)
    }

    fn move_home(&mut self, observer: u32, home: Home) {
        self.set_home(Role::Observer, observer, Some(home));
    }
}

/// The sectors, to read.
#[derive(Clone, Copy)]
pub(crate) struct SectorTable<'a> {
    /// Those that are not open have no seats that count.
    pub rows: &'a [Sector],
    by_key: ChainTable<'a>,
    arena: &'a [u64],
    homes: [&'a [StoredHome]; 2],
    levels: u64,
}

impl<'a> SectorTable<'a> {
    #[inline(always)]
    pub fn get(&self, sector: u32) -> SectorView<'a> {
        let header = &self.rows[sector as usize];
        header.view(&self.arena[header.start as usize..])
    }

    /// Asks for the start of a sector's memory, which has its seats.
    #[inline(always)]
    pub fn prefetch(&self, sector: u32) {
        let Sector { start, room, .. } = self.rows[sector as usize];
        prefetch_words(&self.arena[start as usize..][..room.offsets()[3]], PREFETCHED_WORDS);
    }

    #[inline(always)]
    pub fn find(&self, key: Key) -> Option<u32> {
        self.by_key.find(key.hash(), |sector| self.rows[sector as usize].key == key)
    }

    /// Until a tick has refreshed an observer, this is the seat that it had at the last tick.
    #[inline(always)]
    pub fn home(&self, role: Role, slot: u32) -> Option<Home> {
        self.homes[role as usize].get(slot as usize)?.get()
    }

    #[inline(always)]
    pub fn seated(&self, observer: u32) -> Option<Seated<'a>> {
        let home = self.home(Role::Observer, observer)?;
        Some(Seated { sector: self.get(home.sector), seat: home.seat as usize })
    }

    /// The numbers of all open sectors.
    pub fn open(&self) -> impl Iterator<Item = u32> + use<'a> {
        self.rows
            .iter()
            .zip(0..)
            .filter(|(it, _)| it.flags.contains(SectorFlags::OPEN))
            .map(|it| it.1)
    }

    /// Each level that has open sectors.
    #[inline(always)]
    pub fn territories<'s>(
        &self,
        scale: &'s Scale,
    ) -> impl Iterator<Item = Territory<'s>> + use<'s> {
        Bits(self.levels).map(|level| Territory::new(scale, Level(level as u32)))
    }

    /// Visits the open sectors of `level` that are among `squares` and not among `except`.
    #[inline(always)]
    pub fn for_each_in(
        &self,
        level: Level,
        squares: CellBox,
        except: CellBox,
        mut visit: impl FnMut(u32),
    ) {
        if squares.is_larger_than(self.rows.len().max(16)) {
            let is_among = |key: Key| {
                key.level() == level
                    && squares.contains(key.square())
                    && !except.contains(key.square())
            };
            return self.open().filter(|&it| is_among(self.rows[it as usize].key)).for_each(visit);
        }
        squares.for_each(
            #[inline(always)]
            |square| {
                if !except.contains(square)
                    && let Some(sector) = self.find(Key::at(level, square))
                {
                    visit(sector);
                }
            },
        );
    }
}

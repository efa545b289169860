//! Spans of any length in one column, so that their memory has one bound and can be reserved.
//!
//! A new span goes at the end, behind a header with its owner and its length. A span that is given up
//! stays until the end is reached, and then the live ones slide to the front.

use core::cell::Cell;
use core::marker::PhantomData;

use bytemuck::Pod;

use super::Column;

const DEAD: u32 = u32::MAX;

pub(crate) struct Log<T, C> {
    /// Its user makes it grow. The more there is to spare, the less often spans slide.
    pub items: C,
    /// The items in use, dead or live.
    end: u32,
    live: u32,
    item: PhantomData<T>,
}

impl<T: Pod, C: Column<T>> Log<T, C> {
    pub const EMPTY: Self = Self { items: C::EMPTY, end: 0, live: 0, item: PhantomData };
    /// The items that a header takes.
    pub const HEADER: usize = header_len::<T>();

    /// The items of the live spans, with their headers.
    #[inline(always)]
    pub fn live(&self) -> usize {
        self.live as usize
    }

    /// Whether a span of `len` items fits without sliding the others.
    pub fn fits_at_end(&self, len: usize) -> bool {
        self.end as usize + Self::HEADER + len <= self.items.len()
    }

    /// Adds a span for which there is room, and returns its start. Its items hold anything. `moved` is
    /// told each owner's new start, if spans had to slide.
    #[inline]
    pub fn push(&mut self, owner: u32, len: usize, moved: impl FnMut(u32, u32)) -> u32 {
        if !self.fits_at_end(len) {
            self.slide(moved);
        }
        let (start, size) = (self.end + Self::HEADER as u32, (Self::HEADER + len) as u32);
        *self.header_mut(start) = [owner, len as u32];
        (self.end, self.live) = (self.end + size, self.live + size);
        start
    }

    #[inline]
    pub fn release(&mut self, start: u32) {
        self.header_mut(start)[0] = DEAD;
        self.live -= Self::HEADER as u32 + header(&self.items, start)[1];
        if self.live == 0 {
            self.end = 0;
        }
    }

    #[inline(always)]
    fn header_mut(&mut self, start: u32) -> &mut [u32; 2] {
        &mut bytemuck::cast_slice_mut(
            &mut self.items[start as usize - Self::HEADER..start as usize],
        )[0]
    }

    #[cold]
    fn slide(&mut self, mut moved: impl FnMut(u32, u32)) {
        let (end, mut from, header) = (core::mem::take(&mut self.end), 0, Self::HEADER as u32);
        while from < end {
            let [owner, len] = *self.header_mut(from + header);
            if owner != DEAD {
                // Not `copy_within`, whose `memmove` takes a kilobyte of flash.
                let items = Cell::from_mut(&mut *self.items).as_slice_of_cells();
                let span = &items[from as usize..(from + header + len) as usize];
                items[self.end as usize..]
                    .iter()
                    .zip(span)
                    .for_each(|(to, from)| to.set(from.get()));
                moved(owner, self.end + header);
                self.end += header + len;
            }
            from += header + len;
        }
    }

    /// `spans` gives the owner and the start of every live span.
    #[cfg(feature = "validate")]
    pub fn validate(&self, spans: impl Iterator<Item = (u32, u32)>) {
        let sizes = spans.map(|(owner, start)| {
            assert_eq!(header(&self.items, start)[0], owner);
            Self::HEADER + span(&self.items, start).len()
        });
        assert_eq!(sizes.sum::<usize>(), self.live());
    }
}

const fn header_len<T>() -> usize {
    size_of::<[u32; 2]>() / size_of::<T>()
}

#[inline(always)]
fn header<T: Pod>(items: &[T], start: u32) -> [u32; 2] {
    bytemuck::cast_slice(&items[start as usize - header_len::<T>()..start as usize])[0]
}

/// The span that starts at `start` among the items of a log.
#[inline(always)]
pub(crate) fn span<T: Pod>(items: &[T], start: u32) -> &[T] {
    &items[start as usize..][..header(items, start)[1] as usize]
}

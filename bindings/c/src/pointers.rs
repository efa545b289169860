//! Turning the caller's pointers into references and values.

use crate::status::{Outcome, invalid};

pub unsafe fn array<'a, T>(name: &str, items: *const T, count: usize) -> Outcome<&'a [T]> {
    match count {
        0 => Ok(&[]),
        _ if items.is_null() || !items.is_aligned() => {
            Err(invalid(format!("`{name}` is null or misaligned")))
        }
        _ if count > isize::MAX as usize / size_of::<T>() => {
            Err(invalid(format!("`{name}` cannot have {count} items")))
        }
        _ => Ok(unsafe { std::slice::from_raw_parts(items, count) }),
    }
}

/// A place for a result. It is only ever written, so it may hold anything before.
pub struct Out<T>(*mut T);

impl<T> Out<T> {
    pub unsafe fn new(place: *mut T) -> Outcome<Self> {
        if place.is_null() {
            Err(invalid("the place for the result is null"))
        } else {
            Ok(Self(place))
        }
    }

    pub fn set(self, value: T) {
        // SAFETY: `new` was promised a valid place.
        unsafe { self.0.write_unaligned(value) }
    }
}

/// Picks one of a struct's two sizes by the width of a pointer.
pub const fn size_by_target(on_32_bits: usize, on_64_bits: usize) -> usize {
    if size_of::<usize>() == 4 { on_32_bits } else { on_64_bits }
}

/// A struct that starts with its own size as a `u32`, so that it can grow at its end.
///
/// # Safety
///
/// It has no padding, any bytes are a valid value, and zero is each field's default.
pub unsafe trait Growing: Sized {
    const NAME: &str;
    /// Its size when it was first released. Programs of that time pass this, so it never changes.
    const FIRST_SIZE: usize;

    unsafe fn size_at(place: *const Self) -> Outcome<usize> {
        match (!place.is_null()).then(|| unsafe { place.cast::<u32>().read_unaligned() } as usize) {
            Some(size) if (Self::FIRST_SIZE..=4_096).contains(&size) => Ok(size),
            _ => Err(invalid(format!(
                "an {0} is null, or its `size` is not sizeof({0})",
                Self::NAME
            ))),
        }
    }

    /// How many of a caller's `size` bytes are fields that this library knows.
    fn known(size: usize) -> usize {
        size.min(size_of::<Self>())
    }

    /// Fields that the caller's header lacks are zero. Those that this library lacks must be.
    unsafe fn read(place: *const Self) -> Outcome<Self> {
        let (size, mut value) = unsafe { (Self::size_at(place)?, std::mem::zeroed::<Self>()) };
        let known = Self::known(size);
        if unsafe { array("a struct", place.cast::<u8>().add(known), size - known) }?
            .iter()
            .any(|&byte| byte != 0)
        {
            return Err(invalid(format!("an {} uses fields of a later release", Self::NAME)));
        }
        unsafe { place.cast::<u8>().copy_to((&raw mut value).cast(), known) };
        Ok(value)
    }

    /// Whether a caller whose struct has `size` bytes would miss nothing but zeros.
    fn fits_in(&self, size: usize) -> bool {
        // SAFETY: with no padding, each of its bytes is initialised.
        let bytes: &[u8] = unsafe {
            std::slice::from_raw_parts(std::ptr::from_ref(self).cast(), size_of::<Self>())
        };
        bytes.iter().skip(Self::known(size)).all(|&byte| byte == 0)
    }

    /// Fills as much as the caller's `size` says, and leaves that field as it is.
    unsafe fn write(&self, place: *mut Self) -> Outcome {
        unsafe {
            let (size, fields) = (Self::size_at(place)?, place.cast::<u8>().add(4));
            fields.write_bytes(0, size - 4);
            fields.copy_from(std::ptr::from_ref(self).cast::<u8>().add(4), Self::known(size) - 4);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::Growing;

    /// It was released with `first`, and has since gained `added`, and then `latest`.
    #[repr(C)]
    #[derive(Debug, PartialEq)]
    struct Grown {
        size: u32,
        first: u32,
        added: u32,
        latest: u32,
    }

    // SAFETY: it is a size and numbers.
    unsafe impl Growing for Grown {
        const NAME: &str = "Grown";
        const FIRST_SIZE: usize = 8;
    }

    #[test]
    fn a_struct_that_has_grown_serves_an_older_program() {
        // The older program's struct, and whatever follows it in memory.
        let mut older = [8_u32, 1, 99];
        let read = unsafe { Grown::read(older.as_ptr().cast()) };
        assert_eq!(read.ok(), Some(Grown { size: 8, first: 1, added: 0, latest: 0 }));
        let read = unsafe { Grown::read([12_u32, 1, 5, 99].as_ptr().cast()) };
        assert_eq!(read.ok(), Some(Grown { size: 12, first: 1, added: 5, latest: 0 }));

        let result = Grown { size: 16, first: 2, added: 3, latest: 4 };
        assert!(unsafe { result.write(older.as_mut_ptr().cast()) }.is_ok());
        assert_eq!(older, [8, 2, 99]);

        assert!(unsafe { Grown::read([4_u32, 1, 0].as_ptr().cast()) }.is_err());
    }
}

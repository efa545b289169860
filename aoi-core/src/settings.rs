//! One definition for each setting of a view, an observer's rules or an entity.
//!
//! The definition gives the setting's two methods, and a row in its type's table of `SETTINGS`. The bindings'
//! declarations and the live view's inspector follow from those tables, and tests use them to find a setting
//! that a frontend drops.

use core::fmt;

/// A setting of a `T`. It is no part of the stable interface.
#[derive(Debug)]
pub struct Setting<T> {
    /// Its getter's name, which JSON and C use too.
    pub name: &'static str,
    /// As Rust spells it.
    pub kind: &'static str,
    /// The lines of its comment, which must suit every language.
    pub doc: &'static [&'static str],
    /// Writes its value as JSON has it.
    pub write: fn(&T, &mut dyn fmt::Write) -> fmt::Result,
    /// Gives it a valid value other than the one that it has.
    pub vary: fn(T) -> T,
}

/// `with_tag(tag: u32), tag = path;` defines `with_tag`, which sets `self.path`, and `tag`, which reads it.
/// With `as Size`, the value is kept in that form.
macro_rules! settings {
    ($($(#[doc = $doc:literal])* $with:ident($value:ident: $type:ty), $get:ident = $($path:ident).+ $(as $form:ident)?;)*) => {
        $(
            $(#[doc = $doc])*
            pub const fn $with(mut self, $value: $type) -> Self {
                $(let $value = $crate::settings::$form::new($value);)?
                self.$($path).+ = $value;
                self
            }

            #[doc = concat!("See [`", stringify!($with), "`](Self::", stringify!($with), ").")]
            pub const fn $get(&self) -> $type {
                let $value = self.$($path).+;
                $(let $value = $crate::settings::$form::get($value);)?
                $value
            }
        )*

        #[doc(hidden)]
        pub const SETTINGS: &[$crate::Setting<Self>] = &[$($crate::Setting {
            name: stringify!($get),
            kind: stringify!($type),
            doc: &[$($doc),*],
            write: |it, out| $crate::settings::Value::write(it.$get(), out),
            vary: |it| it.$with($crate::settings::Value::vary(it.$get())),
        }),*];
    };
}
pub(crate) use settings;

/// An optional size in four bytes, of which `None` is all zero. Inline worlds hold many of these.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Size(u32);

impl Size {
    pub const NONE: Self = Self(0);

    pub const fn new(size: Option<f32>) -> Self {
        match size {
            // The one pattern of bits that would read as `None` is a NaN, and must stay one to be refused.
            Some(size) if size.is_nan() => Self(!f32::NAN.to_bits()),
            Some(size) => Self(!(size + 0.0).to_bits()),
            None => Self::NONE,
        }
    }

    #[inline(always)]
    pub const fn get(self) -> Option<f32> {
        if self.0 == 0 { None } else { Some(f32::from_bits(!self.0)) }
    }

    #[inline(always)]
    pub fn or_zero(self) -> f32 {
        self.get().unwrap_or(0.0)
    }

    #[inline(always)]
    pub const fn is_some(self) -> bool {
        self.0 != 0
    }
}

impl fmt::Debug for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.get().fmt(f)
    }
}

/// What a [`Setting`] needs of its type.
pub(crate) trait Value {
    fn write(self, out: &mut dyn fmt::Write) -> fmt::Result;
    fn vary(self) -> Self;
}

macro_rules! values {
    ($($type:ty: $vary:expr),*) => {$(
        impl Value for $type {
            fn write(self, out: &mut dyn fmt::Write) -> fmt::Result {
                write!(out, "{self}")
            }

            fn vary(self) -> Self {
                $vary(self)
            }
        }
    )*};
}

values!(u16: |it| it + 2, u32: |it| it + 2, u64: |it| it + 2, i32: |it| it - 2, f32: |it| it + 2.5, bool: |it: bool| !it);

impl<T: Value + Default> Value for Option<T> {
    fn write(self, out: &mut dyn fmt::Write) -> fmt::Result {
        match self {
            Some(value) => value.write(out),
            None => out.write_str("null"),
        }
    }

    fn vary(self) -> Self {
        Some(self.unwrap_or_default().vary())
    }
}

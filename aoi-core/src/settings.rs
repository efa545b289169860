//! One definition for the two methods that each setting has.

/// `with_tag(tag: u32), tag = path;` defines `with_tag`, which sets `self.path`, and `tag`, which reads it.
macro_rules! settings {
    ($($(#[$doc:meta])* $with:ident($value:ident: $type:ty), $get:ident = $($path:ident).+;)*) => {$(
        $(#[$doc])*
        pub const fn $with(mut self, $value: $type) -> Self {
            self.$($path).+ = $value;
            self
        }

        #[doc = concat!("See [`", stringify!($with), "`](Self::", stringify!($with), ").")]
        pub const fn $get(&self) -> $type {
            self.$($path).+
        }
    )*};
}
pub(crate) use settings;

//! The core's types as JSON and TOML spell them.

mod data;
mod entity;
mod patch;
mod rules;
mod view;
mod walls;

use aoi_core::CellSize;
use serde::{Deserialize, Deserializer, Serialize};

pub use data::Data;
pub use entity::EntitySpec;
pub use rules::RulesSpec;
pub use view::ViewSpec;
pub use walls::WallsSpec;

/// Completes the serde impls of structs derived with `#[serde(remote = "Self")]`, so that they are
/// read from objects only. Left alone, serde would also take an array of their fields in order.
#[macro_export]
macro_rules! objects {
    ($($name:ident),*) => {$(
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                Self::serialize(self, serializer)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                struct Object;

                impl<'de> serde::de::Visitor<'de> for Object {
                    type Value = $name;

                    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                        f.write_str("an object")
                    }

                    fn visit_map<A: serde::de::MapAccess<'de>>(self, map: A) -> Result<$name, A::Error> {
                        $name::deserialize(serde::de::value::MapAccessDeserializer::new(map))
                    }
                }

                deserializer.deserialize_map(Object)
            }
        }
    )*};
}

/// For a field that is `None` when absent. If `T` is an `Option`, `null` then gives `Some(None)`;
/// otherwise `null` is refused.
pub fn nullable<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    from: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(from).map(Some)
}

/// The width and height of a cell, each from 1/64 to 2^24.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = CellSize))]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct CellSpec {
    pub w: f32,
    pub h: f32,
}

objects!(CellSpec);

impl CellSpec {
    pub fn size(self) -> Result<CellSize, aoi_core::Error> {
        CellSize::new(self.w, self.h)
    }
}

/// `value`, unless it is `default` and so need not be written.
fn unless<T: PartialEq>(default: T, value: T) -> Option<T> {
    (value != default).then_some(value)
}

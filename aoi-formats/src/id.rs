//! Ids as users write them, and the numbers that stand for text ids in the core.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, de};

use crate::text::printable;

/// The longest text id, in bytes.
pub const MAX_ID_BYTES: usize = 128;

/// An unsigned 64-bit integer; in a world with string ids, a text of 1 to 128 bytes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(untagged)]
pub enum Id {
    Number(u64),
    #[cfg_attr(feature = "openapi", schema(value_type = String))]
    Text(Arc<str>),
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => printable(text).fmt(f),
        }
    }
}

impl<'de> Deserialize<'de> for Id {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either;

        impl de::Visitor<'_> for Either {
            type Value = Id;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an id: a whole number from 0 to 2^64 - 1, or a string")
            }

            fn visit_u64<E>(self, number: u64) -> Result<Id, E> {
                Ok(Id::Number(number))
            }

            fn visit_i64<E: de::Error>(self, number: i64) -> Result<Id, E> {
                number
                    .try_into()
                    .map(Id::Number)
                    .map_err(|_| E::invalid_value(de::Unexpected::Signed(number), &self))
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Id, E> {
                IdKind::String.parse(text).map_err(E::custom)
            }
        }

        deserializer.deserialize_any(Either)
    }
}

/// What a world's ids are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum IdKind {
    #[default]
    Integer,
    String,
}

impl IdKind {
    /// Reads an id from a path, a query or a prompt.
    pub fn parse(self, text: &str) -> Result<Id, String> {
        match self {
            Self::Integer => text
                .parse()
                .map(Id::Number)
                .map_err(|_| "an id must be a whole number from 0 to 2^64 - 1".into()),
            Self::String if (1..=MAX_ID_BYTES).contains(&text.len()) => Ok(Id::Text(text.into())),
            Self::String => {
                Err(format!("an id must be 1 to {MAX_ID_BYTES} bytes long, not {}", text.len()))
            }
        }
    }

    #[inline]
    pub fn check(self, id: &Id) -> Result<(), String> {
        match (self, id) {
            (Self::Integer, Id::Text(_)) => {
                Err(format!("this world's ids are integers, not strings like \"{id}\""))
            }
            (Self::String, Id::Number(_)) => {
                Err(format!("this world's ids are strings, not integers like {id}"))
            }
            _ => Ok(()),
        }
    }
}

/// The core's id for each of a world's ids. Integers stand for themselves.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(from = "Listing", into = "Listing")]
pub struct Names {
    kind: IdKind,
    numbers: HashMap<Arc<str>, u64>,
    texts: HashMap<u64, Arc<str>>,
    next: u64,
}

#[derive(Serialize, Deserialize)]
struct Listing {
    kind: IdKind,
    texts: HashMap<u64, Arc<str>>,
    next: u64,
}

impl From<Listing> for Names {
    fn from(Listing { kind, texts, next }: Listing) -> Self {
        let numbers = texts.iter().map(|(&number, text)| (text.clone(), number)).collect();
        Self { kind, numbers, texts, next }
    }
}

impl From<Names> for Listing {
    fn from(Names { kind, texts, next, .. }: Names) -> Self {
        Self { kind, texts, next }
    }
}

impl Names {
    pub fn new(kind: IdKind) -> Self {
        Self { kind, ..Self::default() }
    }

    pub fn kind(&self) -> IdKind {
        self.kind
    }

    /// How many texts have a number.
    pub fn count(&self) -> usize {
        self.texts.len()
    }

    #[inline]
    pub fn find(&self, id: &Id) -> Option<u64> {
        match id {
            Id::Number(number) => Some(*number),
            Id::Text(text) => self.numbers.get(text).copied(),
        }
    }

    /// Numbers count up from 0 in the order in which texts are first seen.
    #[inline]
    pub fn intern(&mut self, id: &Id) -> u64 {
        match id {
            Id::Number(number) => *number,
            Id::Text(text) => *self.numbers.entry(text.clone()).or_insert_with(|| {
                self.texts.insert(self.next, text.clone());
                self.next += 1;
                self.next - 1
            }),
        }
    }

    #[inline]
    pub fn id(&self, number: u64) -> Id {
        match self.kind {
            IdKind::Integer => Id::Number(number),
            IdKind::String => {
                self.texts.get(&number).map_or(Id::Number(number), |text| Id::Text(text.clone()))
            }
        }
    }

    /// The number that the next new text will get.
    pub fn next(&self) -> u64 {
        self.next
    }

    /// The texts that have a number from `first` on.
    pub fn since(&self, first: u64) -> Vec<(u64, Arc<str>)> {
        (first..self.next)
            .filter_map(|number| Some((number, self.texts.get(&number)?.clone())))
            .collect()
    }

    /// Takes over what [`since`](Self::since) gave of another table.
    pub fn learn(&mut self, number: u64, text: &Arc<str>) {
        self.texts.insert(number, text.clone());
        self.numbers.insert(text.clone(), number);
    }

    /// Whether a table from outside is one that interning could have made, with numbers below `bound`.
    pub fn is_sound(&self, bound: u64) -> bool {
        let is_valid = |(&number, text): (&u64, &Arc<str>)| {
            self.kind == IdKind::String && number < self.next && self.kind.parse(text).is_ok()
        };
        self.next < bound && self.numbers.len() == self.count() && self.texts.iter().all(is_valid)
    }

    pub fn retain(&mut self, used: impl Fn(u64) -> bool) {
        self.texts.retain(|&number, _| used(number));
        self.numbers.retain(|_, &mut number| used(number));
    }
}

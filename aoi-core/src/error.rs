//! The one error type, and the checks on numbers that produce it.

use core::fmt;

/// The largest magnitude of a coordinate or a size: 2^24, up to which `f32` holds whole numbers.
pub const MAX_COORDINATE: f32 = 16_777_216.0;

/// Why a call was refused. A refused call changes nothing, except that
/// [`move_many`](crate::World::move_many) keeps the moves before the one that it names.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Error {
    /// A number is outside its range.
    #[non_exhaustive]
    Invalid {
        /// The field's name, such as `x` or `view.radius`.
        field: &'static str,
        /// The refused value.
        value: f32,
        /// What the field takes, in words.
        expected: &'static str,
    },
    /// No entity has this id.
    #[non_exhaustive]
    UnknownEntity {
        /// The id that was asked for.
        id: u64,
    },
    /// A list of positions names this id twice.
    #[non_exhaustive]
    DuplicateEntity {
        /// The repeated id.
        id: u64,
    },
    /// A table is at its limit.
    #[non_exhaustive]
    Full {
        /// What the table holds, such as `entities`.
        table: &'static str,
        /// How many it can hold.
        limit: usize,
    },
    /// An inline world has no free slot now, but removed entities free theirs at the next tick.
    FullUntilTick,
    /// The call needs the further rules, and this inline world was declared without room for them.
    NoRoomForRules,
    /// The cell size cannot change once the world holds entities.
    CellSizeFixed,
    /// The tile is outside the wall bitmap.
    #[non_exhaustive]
    NoSuchTile {
        /// The tile's column.
        column: u32,
        /// The tile's row.
        row: u32,
    },
    /// Only a world that is empty and has never ticked can be restored into.
    NotNew,
    /// The bytes are not a whole snapshot.
    #[non_exhaustive]
    DamagedSnapshot {
        /// What is wrong with them, in words.
        cause: &'static str,
    },
    /// The snapshot's format is not one that this release knows.
    #[non_exhaustive]
    NewerSnapshot {
        /// The format's number.
        format: u32,
    },
    /// The allocator refused more memory.
    OutOfMemory,
    /// The entity would be its own ancestor.
    #[non_exhaustive]
    ParentLoop {
        /// The entity that was to be inserted or changed.
        id: u64,
    },
    /// Some entity would be more than [`MAX_FAMILY_DEPTH`](crate::Entity::MAX_FAMILY_DEPTH) below its root.
    #[non_exhaustive]
    FamilyTooDeep {
        /// The entity that was to be inserted or changed.
        id: u64,
    },
    /// A world's default view cannot be a polygon, since points belong to an entity.
    DefaultViewIsPolygon,
    /// An item of [`move_many`](crate::World::move_many) has the handle of an entity that was removed, or of another world.
    #[non_exhaustive]
    StaleHandle {
        /// The item's place among the moves, from 0.
        item: usize,
    },
    /// An item of [`move_many`](crate::World::move_many) has a coordinate that is out of range.
    #[non_exhaustive]
    InvalidMove {
        /// The item's place among the moves, from 0.
        item: usize,
        /// The entity that was to move.
        id: u64,
        /// `x` or `y`.
        field: &'static str,
        /// The refused value.
        value: f32,
    },
}

const COORDINATE: &str = "a number from -16777216 to 16777216";
/// The fields whose value is a count, and so is shown with no fraction.
const COUNTS: [&str; 6] = [
    "max_entities",
    "max_pairs",
    "rules.max_updates",
    "rules.tiers",
    "rules.tiers.every",
    "update_every",
];

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Invalid { field, value, expected }
                if COUNTS.contains(field) || *field == "view.points" && *expected != COORDINATE =>
            {
                write!(f, "`{field}` must be {expected}, not {}", *value as u64)
            }
            Self::StaleHandle { item } => {
                write!(
                    f,
                    "move {item} has the handle of an entity that was removed, or of another world"
                )
            }
            Self::InvalidMove { item, id, field, value } => {
                write!(
                    f,
                    "move {item}, of entity {id}: `{field}` must be {COORDINATE}, not {value:?}"
                )
            }
            Self::Invalid { field, value, expected } => {
                write!(f, "`{field}` must be {expected}, not {value:?}")
            }
            Self::UnknownEntity { id } => write!(f, "there is no entity {id}"),
            Self::DuplicateEntity { id } => write!(f, "entity {id} is listed twice"),
            Self::Full { table, limit } => write!(f, "full: the limit is {limit} {table}"),
            Self::FullUntilTick => {
                f.write_str("full: removed entities keep their slots until the next tick")
            }
            Self::NoRoomForRules => {
                f.write_str("this inline world has no room for rules: declare it `WithRules`")
            }
            Self::CellSizeFixed => {
                f.write_str("the cell size cannot change once the world holds entities")
            }
            Self::NoSuchTile { column, row } => {
                write!(f, "tile ({column}, {row}) is outside the wall bitmap")
            }
            Self::NotNew => f.write_str("only a new, empty world can be restored into"),
            Self::DamagedSnapshot { cause } => write!(f, "the snapshot is damaged: {cause}"),
            Self::NewerSnapshot { format } => {
                write!(f, "the snapshot has format {format}, which needs a later release")
            }
            Self::OutOfMemory => f.write_str("the allocator refused more memory"),
            Self::DefaultViewIsPolygon => {
                f.write_str("`default_view` cannot be a polygon: give each entity its points")
            }
            Self::ParentLoop { id } => {
                write!(f, "the `parent` of entity {id} would close a loop")
            }
            Self::FamilyTooDeep { id } => {
                write!(f, "entity {id} would make a chain of `parent`s more than 16 deep")
            }
        }
    }
}

impl core::error::Error for Error {}

/// Refuses `value` unless `valid`.
#[inline]
pub(crate) const fn require(
    valid: bool,
    field: &'static str,
    value: f32,
    expected: &'static str,
) -> Result<(), Error> {
    if valid { Ok(()) } else { Err(Error::Invalid { field, value, expected }) }
}

#[inline]
pub(crate) fn check_coordinate(field: &'static str, value: f32) -> Result<(), Error> {
    require(value.abs() <= MAX_COORDINATE, field, value, COORDINATE)
}

#[inline]
pub(crate) fn check_size(field: &'static str, value: f32) -> Result<(), Error> {
    require((0.0..=MAX_COORDINATE).contains(&value), field, value, "a number from 0 to 16777216")
}

/// Cells and tiles are divisors, so they have a floor that keeps their indices within `i32`.
pub(crate) const fn check_divisor(field: &'static str, value: f32) -> Result<(), Error> {
    let valid = value >= 1.0 / 64.0 && value <= MAX_COORDINATE;
    require(valid, field, value, "a number from 1/64 to 16777216")
}

pub(crate) fn check_angle(field: &'static str, value: f32) -> Result<(), Error> {
    require((0.0..=360.0).contains(&value), field, value, "from 0 to 360 degrees")
}

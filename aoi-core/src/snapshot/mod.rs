//! A world as bytes. `docs/protocol.md` gives the layout.
//!
//! A snapshot is a script. It stages the entities of the last tick, commits them without diffs,
//! supplies the history that positions cannot, and then stages what was staged. Restoring goes
//! through the ordinary calls, so it checks all that they check.

mod codec;
mod history;
mod restore;
mod save;
#[cfg(feature = "alloc")]
mod shrink;

/// What the next step of the script is.
mod step {
    pub const END: u8 = 0;
    /// The view, traits and points of the entities that follow.
    pub const STYLE: u8 = 1;
    pub const INSERT: u8 = 2;
    pub const REMOVE: u8 = 3;
    pub const TOUCH: u8 = 4;
    /// Empties an entity's hidden and shown ids.
    pub const UNLIST: u8 = 5;
    pub const HIDE: u8 = 6;
    pub const SHOW: u8 = 7;
    pub const WALLS: u8 = 8;
    pub const CONFIGURE: u8 = 9;
    /// Commits what is staged as the tick of a given number.
    pub const COMMIT: u8 = 10;
    /// An entity's age, marks and remembered pairs. If the same id has two in a row, the first has
    /// the longest period of its tiers in place of the age.
    pub const HISTORY: u8 = 11;
    /// Gives an entity its parent. An `INSERT` takes that away.
    pub const PARENT: u8 = 12;
    /// A change of an entity waits for its turn.
    pub const HOLD: u8 = 13;
}

//! Sectors: each lists its *candidates*, and has a *seat* with a *row* of bits for each of its eyes.
//!
//! A sector is a square of space, and lists everyone that an eye in it could see. A team's sector is
//! no place: it lists what the team's eyes see, and seats the observers that look through them.
//!
//! A candidate keeps its *lane* for as long as it is listed. During a tick, lanes and seats are only
//! added or flagged, so an observer that changes sector can still read its old row. Tidying up waits
//! for the end of the tick.
//!
//! Sectors only buy speed. Every call that needs memory can be refused, and an eye with no seat gets
//! the same events from the index.

mod key;
mod layout;
mod planes;
mod seat;
#[cfg(feature = "parallel")]
mod share;
mod table;
mod tidy;

pub(crate) use key::{Key, Team, Territory};
pub(crate) use layout::{Seated, SectorMut, SectorView};
pub(crate) use planes::{Planes, plane};
pub(crate) use seat::{Home, Role, Seat, SeatFlags};
#[cfg(feature = "parallel")]
pub(crate) use share::Shared;
pub(crate) use table::{Holder, Sector, SectorFlags, SectorTable, Sectors};

//! What is timed.

pub use crate::digest::Digest;
use crate::herd::Herd;
use crate::outbox::Outbox;

pub trait Engine {
    /// Takes the movers' positions, ticks, and reads every event and what else the load asks for.
    fn tick(&mut self, herd: &Herd, digest: &mut Digest);

    /// What the last tick wrote for the clients, if the load asks for bytes.
    fn outbox(&self) -> &Outbox;
}

//! The model: all that the screen shows, and what time and input do to it.

mod browser;
mod camera;
mod input;
mod model;
mod past;
mod tuning;

pub use browser::Browser;
pub use input::KEYS;
pub use model::{App, Prompt};

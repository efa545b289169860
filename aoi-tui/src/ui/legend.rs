//! The marks on the map, and the legend that names those in use.

use std::collections::BTreeSet;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::{Color, Style};

use super::words::width;

/// By how full a character is, against the fullest.
pub const DENSITY: &str = ".:*#";

/// In the legend's order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    Observer,
    Visible,
    Held,
    Unseen,
    Density,
    SeenWatcher,
    UnseenWatcher,
    View,
    Band,
    Slice,
    OtherView,
    Link,
    Wall,
    Shadow,
    Cell,
}

impl Mark {
    fn describe(self) -> (&'static str, Color, &'static str) {
        match self {
            Self::Observer => ("@", Color::Cyan, "observer"),
            Self::Visible => ("●", Color::Green, "visible"),
            Self::Held => ("○", Color::Yellow, "held by band or linger"),
            Self::Unseen => ("x", Color::Gray, "unseen"),
            Self::Density => (DENSITY, Color::Gray, "density"),
            Self::SeenWatcher => ("▲", Color::Red, "watcher"),
            Self::UnseenWatcher => ("△", Color::Red, "unseen watcher"),
            Self::View => ("⠒⠒", Color::Green, "view"),
            Self::Band => ("⠂⠂", Color::Yellow, "band"),
            Self::Slice => ("⠂⠂", Color::Cyan, "sphere at the target's z"),
            Self::OtherView => ("⠒⠒", Color::Red, "another's view"),
            Self::Link => ("⠤⠤", Color::Magenta, "to parent"),
            Self::Wall => ("█", Color::Gray, "wall"),
            Self::Shadow => ("░", Color::DarkGray, "shadow"),
            Self::Cell => ("+", Color::DarkGray, "cell corner"),
        }
    }

    pub fn symbol(self) -> &'static str {
        self.describe().0
    }

    pub fn colour(self) -> Color {
        self.describe().1
    }
}

/// The marks that are in use.
#[derive(Default)]
pub struct Legend(BTreeSet<Mark>);

impl Legend {
    pub fn add(&mut self, mark: Mark) {
        self.0.insert(mark);
    }

    pub fn put(&mut self, mark: Mark, at: Position, buffer: &mut Buffer) {
        self.put_as(mark, mark.symbol(), at, buffer);
    }

    pub fn put_as(&mut self, mark: Mark, symbol: &str, at: Position, buffer: &mut Buffer) {
        buffer[at].set_symbol(symbol).set_fg(mark.colour());
        self.add(mark);
    }

    pub fn draw(&self, area: Rect, buffer: &mut Buffer) {
        let mut at = area.as_position();
        for (symbol, colour, meaning) in self.0.iter().map(|mark| mark.describe()) {
            let length = (width(symbol) + 1 + meaning.len()) as u16;
            if at.x + length > area.right() {
                at = Position::new(area.x, at.y + 1);
            }
            if at.y >= area.bottom() || length > area.width {
                return;
            }
            buffer.set_string(at.x, at.y, symbol, colour);
            buffer.set_string(at.x + length - meaning.len() as u16, at.y, meaning, Style::new());
            at.x += length + 2;
        }
    }
}

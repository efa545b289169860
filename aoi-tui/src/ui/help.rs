//! The list of keys, over everything else.

use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::Length;
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::{Block, Clear, Padding, Paragraph, Widget};

use crate::app::KEYS;

pub fn draw(buffer: &mut Buffer) {
    let area = buffer.area.centered(Length(70), Length(KEYS.len() as u16 + 2));
    let lines =
        KEYS.map(|(keys, effect)| Line::from(vec![format!("{keys:<20}").bold(), effect.into()]));
    Clear.render(area, buffer);
    Paragraph::new(lines.to_vec())
        .block(Block::bordered().title(" Keys ").padding(Padding::horizontal(1)))
        .render(area, buffer);
}

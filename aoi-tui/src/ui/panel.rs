//! The lines between panels. Each function returns the room that is left.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Color, Stylize};
use ratatui::widgets::{Block, Borders, Widget};

fn draw(block: Block<'_>, area: Rect, buffer: &mut Buffer) -> Rect {
    let inner = block.inner(area);
    block.border_style(Color::DarkGray).render(area, buffer);
    inner
}

pub fn heading(title: &str, area: Rect, buffer: &mut Buffer) -> Rect {
    draw(Block::new().borders(Borders::TOP).title(format!("{title} ").reset().bold()), area, buffer)
}

pub fn left_border(area: Rect, buffer: &mut Buffer) -> Rect {
    draw(Block::new().borders(Borders::LEFT), area, buffer)
}

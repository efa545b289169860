//! Drawing the model. Shapes carry all meaning, and colour only repeats it.

mod bars;
mod focus;
mod help;
mod map;
mod outline;
mod side;
#[cfg(test)]
mod tests;

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::Layout;
use ratatui::style::Color;

use crate::app::App;
use focus::Focus;

/// Narrower than this, the map gets the whole screen.
const SIDE_FROM_WIDTH: u16 = 60;

pub fn draw(frame: &mut Frame<'_>, app: &mut App, colour: bool) {
    let [title, middle, legend, prompt] =
        Layout::vertical([Length(1), Fill(1), Length(1), Length(1)]).areas(frame.area());
    let side_width =
        if middle.width < SIDE_FROM_WIDTH { 0 } else { (middle.width / 3).clamp(31, 44) };
    let [map, side] = Layout::horizontal([Fill(1), Length(side_width)]).areas(middle);
    app.camera.screen = map;

    let (app, focus, buffer) = (&*app, Focus::of(app), frame.buffer_mut());
    let is_dense = map::draw(app, &focus, buffer);
    side::draw(app, &focus, side, buffer);
    bars::draw(app, is_dense, [title, legend, prompt], buffer);
    if app.help {
        help::draw(buffer);
    }
    if !colour {
        buffer
            .content
            .iter_mut()
            .for_each(|cell| _ = cell.set_fg(Color::Reset).set_bg(Color::Reset));
    }
}

//! Drawing the model. Shapes carry all meaning, and colour only repeats it.

mod bars;
mod browser;
mod focus;
mod help;
mod labels;
mod legend;
mod map;
mod outline;
mod panel;
mod shadows;
mod side;
#[cfg(test)]
mod tests;
mod words;

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::Layout;
use ratatui::style::Color;

use crate::app::App;
use focus::Focus;

/// Narrower than this, the map gets the whole screen.
const SIDE_FROM_WIDTH: u16 = 60;
/// Narrower than this, the legend gets two rows.
const ONE_ROW_LEGEND_FROM: u16 = 150;

pub fn draw(frame: &mut Frame<'_>, app: &mut App, colour: bool) {
    let legend_rows = if frame.area().width < ONE_ROW_LEGEND_FROM { 2 } else { 1 };
    let [title, middle, legend, bottom] =
        Layout::vertical([Length(1), Fill(1), Length(legend_rows), Length(1)]).areas(frame.area());
    let side_width =
        if middle.width < SIDE_FROM_WIDTH { 0 } else { side::columns(app, middle.width) };
    let [map, side] = Layout::horizontal([Fill(1), Length(side_width)]).areas(middle);
    app.camera.screen = map;

    let buffer = frame.buffer_mut();
    if let Some(list) = &mut app.browser {
        browser::draw(list, app.source.state(), middle.union(legend), buffer);
    } else {
        let focus = Focus::of(app);
        map::draw(app, &focus, buffer).draw(legend, buffer);
        side::draw(app, &focus, side, buffer);
    }
    bars::draw(app, [title, bottom], buffer);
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

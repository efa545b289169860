//! Plays the chase in a pseudo-terminal, and saves its screen as SVG.

use std::fmt::Write;

use aoi_tests::Screen;

const SIZE: (u16, u16) = (108, 30);
/// A character's width and height.
const W: f32 = 8.4;
const H: f32 = 17.0;
const PALETTE: [&str; 9] = [
    "#161b22", "#ff7b72", "#56d364", "#e3b341", "#58a6ff", "#bc8cff", "#56d4dd", "#b1bac4",
    "#6e7681",
];
const INK: &str = "#e6edf3";

fn rect(svg: &mut String, [x, y, w, h]: [f32; 4], fill: &str) -> std::fmt::Result {
    writeln!(svg, r#"<rect x="{x:.1}" y="{y:.1}" width="{w:.1}" height="{h:.1}" fill="{fill}"/>"#)
}

/// Dots, bars and lines are drawn as shapes, since few fonts line them up.
fn draw(svg: &mut String, cell: &vt100::Cell, x: f32, y: f32) -> std::fmt::Result {
    let mut ink = if let vt100::Color::Idx(index) = cell.fgcolor() {
        PALETTE[usize::from(index).min(8)]
    } else {
        INK
    };
    if cell.inverse() {
        rect(svg, [x, y, W + 0.5, H], std::mem::replace(&mut ink, PALETTE[0]))?;
    }
    match cell.contents().chars().next().unwrap_or(' ') {
        ' ' => Ok(()),
        '─' => rect(svg, [x, y + H / 2.0, W + 0.2, 1.0], ink),
        '│' => rect(svg, [x + W / 2.0, y, 1.0, H], ink),
        bar @ '▁'..='█' => {
            let height = (H - 2.0) * (bar as u32 - '▀' as u32) as f32 / 8.0;
            rect(svg, [x, y + H - height, W - 1.0, height], ink)
        }
        dots @ '⠀'..='⣿' => {
            let places = [(0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3)]
                .into_iter()
                .enumerate();
            places.filter(|(bit, _)| dots as u32 >> bit & 1 != 0).try_for_each(
                |(_, (column, row))| {
                    rect(
                        svg,
                        [
                            x + 1.0 + column as f32 * W / 2.0,
                            y + 1.0 + row as f32 * H / 4.0,
                            2.0,
                            2.0,
                        ],
                        ink,
                    )
                },
            )
        }
        letter => writeln!(
            svg,
            r#"<text x="{x:.1}" y="{:.1}" fill="{ink}">&#{};</text>"#,
            y + 13.0,
            letter as u32
        ),
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args().nth(1).ok_or("give the file to write")?;
    let mut screen = Screen::open(&[], SIZE.0, SIZE.1);
    screen.wait_for("circle:14");
    // Pause, start again, and walk a step at each tick.
    screen.press(&[" \x1b[H", &"d.".repeat(22), &"w.".repeat(9), &"a.".repeat(7), "ttt"].concat());
    screen.wait_for("Why ");
    std::thread::sleep(std::time::Duration::from_millis(300));

    let (now, [width, height]) =
        (screen.now(), [f32::from(SIZE.0) * W, f32::from(SIZE.1) * H].map(|side| side + 16.0));
    let mut svg = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width:.0} {height:.0}" font-family="monospace" font-size="14">"#
    );
    rect(&mut svg, [0.0, 0.0, width, height], PALETTE[0])?;
    for (row, column) in (0..SIZE.1).flat_map(|row| (0..SIZE.0).map(move |column| (row, column))) {
        draw(
            &mut svg,
            now.cell(row, column).ok_or("no such cell")?,
            8.0 + f32::from(column) * W,
            8.0 + f32::from(row) * H,
        )?;
    }
    Ok(std::fs::write(path, svg + "</svg>\n")?)
}

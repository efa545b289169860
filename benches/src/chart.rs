//! The speed-ups as an SVG bar chart.

use std::fmt::{Error, Write};

pub struct Bar {
    pub load: &'static str,
    pub ratio: f64,
}

const LEFT: f64 = 120.0;
const WIDTH: f64 = 520.0;
const ROW: f64 = 26.0;
const TOP: f64 = 40.0;

/// A scale of ratios, from 0.5 to 50.
fn x(ratio: f64) -> f64 {
    LEFT + WIDTH * (ratio.clamp(0.5, 50.0) / 0.5).log10() / 2.0
}

pub fn svg(bars: &[Bar]) -> Result<String, Error> {
    let bottom = TOP + ROW * bars.len() as f64;
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 680 {}" font-family="sans-serif" font-size="13"><rect width="100%" height="100%" fill="#fff"/>"##,
        bottom + 28.0
    );
    writeln!(
        svg,
        r#"<text x="{LEFT}" y="22">Speed over the fastest peer of any kind, on one thread</text>"#
    )?;
    for ratio in [1.0, 2.0, 5.0, 10.0, 20.0, 50.0] {
        let x = x(ratio);
        writeln!(
            svg,
            r##"<path d="M{x:.0} {TOP}V{bottom}" stroke="#ddd"/><text x="{x:.0}" y="{}" text-anchor="middle">{ratio}×</text>"##,
            bottom + 16.0
        )?;
    }
    for (index, &Bar { load, ratio }) in bars.iter().enumerate() {
        let (y, fill) =
            (TOP + ROW * index as f64 + 4.0, if ratio >= 1.0 { "#2a7ab0" } else { "#d9822b" });
        writeln!(
            svg,
            r#"<text x="{}" y="{}" text-anchor="end">{load}</text>"#,
            LEFT - 8.0,
            y + 14.0
        )?;
        writeln!(
            svg,
            r#"<path d="M{:.0} {y}H{:.0}v18H{0:.0}z" fill="{fill}"/>"#,
            x(1.0),
            x(ratio)
        )?;
        writeln!(
            svg,
            r#"<text x="{:.0}" y="{}">{ratio:.1}×</text>"#,
            x(ratio.max(1.0)) + 6.0,
            y + 14.0
        )?;
    }
    Ok(svg + "</svg>\n")
}

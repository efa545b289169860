//! Views as the command line writes them.

use aoi_core::{CellSize, Shape, View};

fn numbers(text: &str) -> Option<Vec<f32>> {
    text.split([':', 'x', 'X']).map(|part| part.trim().parse().ok()).collect()
}

pub(crate) fn parse_view(text: &str) -> Result<View, String> {
    let (shape, sizes) = text.split_once(':').unwrap_or_default();
    let view = match (&*shape.to_lowercase(), &numbers(sizes).unwrap_or_default()[..]) {
        ("rect", &[w, h]) => View::rect(w, h),
        ("circle", &[radius]) => View::circle(radius),
        ("sphere", &[radius]) => View::sphere(radius),
        ("cone", &[radius, angle]) => View::cone(radius, angle),
        ("cells", &[range]) => View::cells(range),
        _ => {
            return Err(
                "expected rect:WxH, circle:R, sphere:R, cone:R:DEGREES or cells:RANGE".into()
            );
        }
    };
    view.check().map(|()| view).map_err(|error| error.to_string())
}

pub fn parse_band(text: &str) -> Result<f32, String> {
    let band = text.trim().parse().map_err(|_| "expected a number")?;
    View::none().with_band(band).check().map(|()| band).map_err(|error| error.to_string())
}

pub(crate) fn parse_cell(text: &str) -> Result<CellSize, String> {
    match numbers(text).unwrap_or_default()[..] {
        [w, h] | [w @ h] => CellSize::new(w, h).map_err(|error| error.to_string()),
        _ => Err("expected WxH, such as 16x16".into()),
    }
}

/// A view's shape, as `--view` takes it.
#[deny(clippy::wildcard_enum_match_arm, reason = "a new shape needs an arm here")]
pub fn describe_view(view: &View) -> String {
    match view.shape() {
        Shape::Rect { w, h, .. } => format!("rect:{w}x{h}"),
        Shape::Circle { radius, .. } => format!("circle:{radius}"),
        Shape::Cone { radius, angle, .. } => format!("cone:{radius}:{angle}"),
        Shape::Cells { range, .. } => format!("cells:{range}"),
        Shape::Sphere { radius, .. } => format!("sphere:{radius}"),
        Shape::Polygon { .. } => "polygon".into(),
        Shape::None => "none".into(),
        unknown => format!("{unknown:?}"),
    }
}

pub fn is_sphere(view: View) -> bool {
    matches!(view.shape(), Shape::Sphere { .. })
}

/// Whether a view turns with its observer.
#[deny(clippy::wildcard_enum_match_arm, reason = "a new shape needs an arm here")]
pub(crate) fn needs_facing(view: View) -> bool {
    match view.shape() {
        Shape::Cone { .. } | Shape::Polygon { .. } => true,
        Shape::None
        | Shape::Rect { .. }
        | Shape::Circle { .. }
        | Shape::Sphere { .. }
        | Shape::Cells { .. } => false,
        _ => true,
    }
}

/// `value` to two significant digits.
pub fn tidy(value: f32) -> f32 {
    format!("{value:.1e}").parse().unwrap_or(value)
}

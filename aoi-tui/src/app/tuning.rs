//! The steps by which keys change a view.

use aoi_core::{Point, Shape, View};
use aoi_formats::{FullView, ViewOverride, tidy};

fn reshape(view: View, shape: View) -> View {
    ViewOverride { shape: Some(shape), band: None }.apply(view)
}

#[deny(clippy::wildcard_enum_match_arm, reason = "a new shape needs an arm here")]
pub fn scale(FullView { view, points }: FullView, factor: f32) -> FullView {
    let scaled = |size: f32| tidy(size * factor);
    let shape = match view.shape() {
        Shape::Rect { w, h, .. } => {
            View::rect(scaled(w), scaled(h)).with_offset(view.offset().x, view.offset().y)
        }
        Shape::Circle { radius, .. } => View::circle(scaled(radius)),
        Shape::Sphere { radius, .. } => View::sphere(scaled(radius)),
        Shape::Cone { radius, angle, .. } => {
            View::cone(scaled(radius), angle).with_band_angle(view.band_angle())
        }
        Shape::Cells { range, .. } => View::cells(scaled(range)),
        Shape::Polygon { .. } | Shape::None => view,
        _ => view,
    };
    // Rounding these would bend the polygon.
    let points = points.iter().map(|at| Point::new(at.x * factor, at.y * factor)).collect();
    FullView { view: reshape(view, shape), points }
}

pub fn next_shape(old: FullView) -> FullView {
    let reach = Some(old.reach()).filter(|&reach| reach > 0.0).unwrap_or(10.0);
    let shape = match old.view.shape() {
        Shape::Circle { .. } => View::rect(2.0 * reach, 2.0 * reach),
        Shape::Rect { .. } => View::cone(reach, 120.0),
        Shape::Cone { .. } => View::cells(reach),
        _ => View::circle(reach),
    };
    reshape(old.view, shape).into()
}

/// A step is a round number near a twentieth of the view.
pub fn shift_band(old: FullView, steps: f32) -> FullView {
    let rough = (old.reach() / 20.0).max(1e-6);
    let unit = 10_f32.powf(rough.log10().floor());
    let step = unit * [5.0, 2.0].into_iter().find(|&lead| lead * unit <= rough).unwrap_or(1.0);
    let band = ((old.view.band() / step).round() + steps).max(0.0) * step;
    FullView { view: old.view.with_band(format!("{band:.3e}").parse().unwrap_or(band)), ..old }
}

//! The steps by which keys change a view.

use aoi_core::{Shape, View};
use aoi_formats::{ViewOverride, reach, tidy};

fn reshape(view: View, shape: View) -> View {
    ViewOverride { shape: Some(shape), band: None }.apply(view)
}

#[deny(clippy::wildcard_enum_match_arm, reason = "a new shape needs an arm here")]
pub fn scale(view: View, factor: f32) -> View {
    let scaled = |size: f32| tidy(size * factor);
    let shape = match view.shape() {
        Shape::Rect { w, h, .. } => {
            View::rect(scaled(w), scaled(h)).with_offset(view.offset().x, view.offset().y)
        }
        Shape::Circle { radius, .. } => View::circle(scaled(radius)),
        Shape::Cone { radius, angle, .. } => {
            View::cone(scaled(radius), angle).with_band_angle(view.band_angle())
        }
        Shape::Cells { range, .. } => View::cells(scaled(range)),
        Shape::None => view,
        _ => view,
    };
    reshape(view, shape)
}

pub fn next_shape(view: View) -> View {
    let reach = Some(reach(&view)).filter(|&reach| reach > 0.0).unwrap_or(10.0);
    let shape = match view.shape() {
        Shape::Circle { .. } => View::rect(2.0 * reach, 2.0 * reach),
        Shape::Rect { .. } => View::cone(reach, 120.0),
        Shape::Cone { .. } => View::cells(reach),
        _ => View::circle(reach),
    };
    reshape(view, shape)
}

/// A step is a round number near a twentieth of the view.
pub fn shift_band(view: View, steps: f32) -> View {
    let rough = (reach(&view) / 20.0).max(1e-6);
    let unit = 10_f32.powf(rough.log10().floor());
    let step = unit * [5.0, 2.0].into_iter().find(|&lead| lead * unit <= rough).unwrap_or(1.0);
    let band = ((view.band() / step).round() + steps).max(0.0) * step;
    view.with_band(format!("{band:.3e}").parse().unwrap_or(band))
}

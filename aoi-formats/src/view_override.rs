//! What `--view` and `--band` do to a source's own views.

use aoi_core::View;

/// A shape and a band that replace those of every observer.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ViewOverride {
    pub shape: Option<View>,
    pub band: Option<f32>,
}

impl ViewOverride {
    pub fn apply(self, view: View) -> View {
        let reshape =
            |shape: View| shape.with_height(view.height()).with_line_of_sight(view.line_of_sight());
        self.shape.map_or(view, reshape).with_band(self.band.unwrap_or(view.band()))
    }
}

//! What `--view` and `--band` do to a source's own views.

use aoi_core::View;

use crate::view_text::is_sphere;

/// A shape and a band that replace those of every observer.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ViewOverride {
    pub shape: Option<View>,
    pub band: Option<f32>,
}

impl ViewOverride {
    pub fn apply(self, view: View) -> View {
        let reshape = |shape: View| {
            let height = view.height().filter(|_| !is_sphere(shape));
            shape
                .with_height(height)
                .with_line_of_sight(view.line_of_sight())
                .with_peek(view.peek())
        };
        self.shape.map_or(view, reshape).with_band(self.band.unwrap_or(view.band()))
    }
}

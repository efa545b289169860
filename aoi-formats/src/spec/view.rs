use anyhow::{Context, Result, bail};
use aoi_core::{Shape, View};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::unless;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = Shape))]
#[serde(rename_all = "snake_case")]
enum ShapeName {
    Rect,
    Circle,
    Cone,
    Cells,
    None,
}

/// What an observer sees by place. `rect` needs `w` and `h`, `circle` needs `radius`, `cone` needs
/// `radius` and `angle`, and `cells` needs `range`.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = View))]
#[cfg_attr(feature = "openapi", schema(example = json!({"shape": "circle", "radius": 10, "band": 2})))]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct ViewSpec {
    shape: ShapeName,
    w: Option<f32>,
    h: Option<f32>,
    /// Where a rect's centre is, from the observer.
    dx: Option<f32>,
    dy: Option<f32>,
    radius: Option<f32>,
    /// A cone's full opening, in degrees.
    angle: Option<f32>,
    range: Option<f32>,
    /// How far outside the shape a visible target stays visible.
    band: Option<f32>,
    /// The same for the sides of a cone, in degrees.
    band_angle: Option<f32>,
    /// How far above or below it sees.
    height: Option<f32>,
    /// Whether walls block it.
    line_of_sight: Option<bool>,
}

crate::objects!(ViewSpec);

impl ViewSpec {
    pub fn view(&self) -> Result<View> {
        let mut sizes = [
            ("w", self.w),
            ("h", self.h),
            ("radius", self.radius),
            ("angle", self.angle),
            ("range", self.range),
        ];
        let shape = || format!("{:?}", self.shape).to_lowercase();
        let mut take = |name: &str| {
            let size = sizes.iter_mut().find(|size| size.0 == name).and_then(|size| size.1.take());
            size.with_context(|| format!("`view.{name}` is needed for the shape `{}`", shape()))
        };
        let view = match self.shape {
            ShapeName::Rect => View::rect(take("w")?, take("h")?),
            ShapeName::Circle => View::circle(take("radius")?),
            ShapeName::Cone => View::cone(take("radius")?, take("angle")?),
            ShapeName::Cells => View::cells(take("range")?),
            ShapeName::None => View::none(),
        };
        if let Some((name, _)) = sizes.iter().find(|size| size.1.is_some()) {
            bail!("`view.{name}` does not go with the shape `{}`", shape());
        }
        let view = view
            .with_height(self.height)
            .with_band(self.band.unwrap_or(0.0))
            .with_band_angle(self.band_angle.unwrap_or(0.0))
            .with_offset(self.dx.unwrap_or(0.0), self.dy.unwrap_or(0.0))
            .with_line_of_sight(self.line_of_sight.unwrap_or(false));
        view.check()?;
        Ok(view)
    }
}

impl From<View> for ViewSpec {
    fn from(view: View) -> Self {
        let (shape, [w, h, radius, angle, range]) = match view.shape() {
            Shape::Rect { w, h, .. } => (ShapeName::Rect, [Some(w), Some(h), None, None, None]),
            Shape::Circle { radius, .. } => {
                (ShapeName::Circle, [None, None, Some(radius), None, None])
            }
            Shape::Cone { radius, angle, .. } => {
                (ShapeName::Cone, [None, None, Some(radius), Some(angle), None])
            }
            Shape::Cells { range, .. } => (ShapeName::Cells, [None, None, None, None, Some(range)]),
            _ => (ShapeName::None, [None; 5]),
        };
        let [dx, dy, band_angle] =
            [view.offset().x, view.offset().y, view.band_angle()].map(|it| unless(0.0, it));
        let (band, height, line_of_sight) =
            (Some(view.band()), view.height(), unless(false, view.line_of_sight()));
        Self { shape, w, h, dx, dy, radius, angle, range, band, band_angle, height, line_of_sight }
    }
}

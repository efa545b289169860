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
        #[rustfmt::skip]
        let Self {
            shape, w, h, radius, angle, range, dx, dy, band, band_angle, height, line_of_sight,
        } = *self;
        let mut sizes =
            [("w", w), ("h", h), ("radius", radius), ("angle", angle), ("range", range)];
        let shape_name = || format!("{shape:?}").to_lowercase();
        let mut take = |name: &str| {
            let size = sizes.iter_mut().find(|size| size.0 == name).and_then(|size| size.1.take());
            size.with_context(|| {
                format!("`view.{name}` is needed for the shape `{}`", shape_name())
            })
        };
        let view = match shape {
            ShapeName::Rect => View::rect(take("w")?, take("h")?),
            ShapeName::Circle => View::circle(take("radius")?),
            ShapeName::Cone => View::cone(take("radius")?, take("angle")?),
            ShapeName::Cells => View::cells(take("range")?),
            ShapeName::None => View::none(),
        };
        if let Some((name, _)) = sizes.iter().find(|size| size.1.is_some()) {
            bail!("`view.{name}` does not go with the shape `{}`", shape_name());
        }
        let view = view
            .with_height(height)
            .with_band(band.unwrap_or(0.0))
            .with_band_angle(band_angle.unwrap_or(0.0))
            .with_offset(dx.unwrap_or(0.0), dy.unwrap_or(0.0))
            .with_line_of_sight(line_of_sight.unwrap_or(false));
        view.check()?;
        Ok(view)
    }
}

impl From<View> for ViewSpec {
    // `Shape` is non-exhaustive, so it takes this lint to name a shape that has no arm here.
    #[deny(clippy::wildcard_enum_match_arm)]
    fn from(view: View) -> Self {
        let sizeless = Self {
            shape: ShapeName::None,
            w: None,
            h: None,
            radius: None,
            angle: None,
            range: None,
            dx: unless(0.0, view.offset().x),
            dy: unless(0.0, view.offset().y),
            band: Some(view.band()),
            band_angle: unless(0.0, view.band_angle()),
            height: view.height(),
            line_of_sight: unless(false, view.line_of_sight()),
        };
        match view.shape() {
            Shape::None => sizeless,
            Shape::Rect { w, h, .. } => {
                Self { shape: ShapeName::Rect, w: Some(w), h: Some(h), ..sizeless }
            }
            Shape::Circle { radius, .. } => {
                Self { shape: ShapeName::Circle, radius: Some(radius), ..sizeless }
            }
            Shape::Cone { radius, angle, .. } => Self {
                shape: ShapeName::Cone,
                radius: Some(radius),
                angle: Some(angle),
                ..sizeless
            },
            Shape::Cells { range, .. } => {
                Self { shape: ShapeName::Cells, range: Some(range), ..sizeless }
            }
            shape => unreachable!("{shape:?} has no JSON form"),
        }
    }
}

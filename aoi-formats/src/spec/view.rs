use anyhow::{Context, Result, bail, ensure};
use aoi_core::{Shape, View};
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_with::skip_serializing_none;

use super::unless;
use crate::full_view::FullView;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = Shape))]
#[serde(rename_all = "snake_case")]
enum ShapeName {
    Rect,
    Circle,
    Cone,
    Cells,
    Sphere,
    Polygon,
    None,
}

/// What an observer sees by place. `rect` needs `w` and `h`, `circle` and `sphere` need `radius`,
/// `cone` needs `radius` and `angle`, `cells` needs `range`, and `polygon` needs `points`.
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
    /// A polygon's 3 to 1,024 corners as `[x, y]`: from the observer, and turned by its `facing`.
    #[serde(default, deserialize_with = "pairs")]
    points: Option<Vec<[f32; 2]>>,
    /// How far outside the shape a visible target stays visible.
    band: Option<f32>,
    /// The same for the sides of a cone, in degrees.
    band_angle: Option<f32>,
    /// How far above or below it sees. Not for a sphere.
    height: Option<f32>,
    /// Whether walls block it.
    line_of_sight: Option<bool>,
    /// With `line_of_sight`, a target is also seen by a shoulder: this far beside its body.
    peek: Option<f32>,
}

crate::objects!(ViewSpec);

/// Left alone, TOML would drop a third number, and JSON would blame the syntax.
fn pairs<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Vec<[f32; 2]>>, D::Error> {
    let pair = |(index, numbers): (usize, Vec<f32>)| {
        let fault = |_| de::Error::custom(format_args!("point {index} must be [x, y]"));
        numbers.try_into().map_err(fault)
    };
    let lists = Option::<Vec<Vec<f32>>>::deserialize(from)?;
    lists.map(|lists| lists.into_iter().enumerate().map(pair).collect()).transpose()
}

impl ViewSpec {
    pub fn view(&self) -> Result<View> {
        #[rustfmt::skip]
        let Self {
            shape, w, h, radius, angle, range, dx, dy, band, band_angle, height, line_of_sight, peek,
            ref points,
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
            ShapeName::Sphere => View::sphere(take("radius")?),
            ShapeName::Polygon => {
                let needed = "`view.points` is needed for the shape `polygon`";
                View::check_points(points.as_ref().context(needed)?)?;
                View::polygon()
            }
            ShapeName::None => View::none(),
        };
        let has_spare_points = points.is_some() && shape != ShapeName::Polygon;
        let spare = sizes.iter().find(|size| size.1.is_some()).map(|size| size.0);
        if let Some(name) = spare.or(has_spare_points.then_some("points")) {
            bail!("`view.{name}` does not go with the shape `{}`", shape_name());
        }
        let view = view
            .with_height(height)
            .with_band(band.unwrap_or(0.0))
            .with_band_angle(band_angle.unwrap_or(0.0))
            .with_offset(dx.unwrap_or(0.0), dy.unwrap_or(0.0))
            .with_line_of_sight(line_of_sight.unwrap_or(false))
            .with_peek(peek);
        view.check()?;
        Ok(view)
    }

    /// As a world's default, which has no room for points.
    pub fn default_view(&self) -> Result<View> {
        ensure!(
            self.shape != ShapeName::Polygon,
            "a `polygon` cannot be the default view; give it to each entity"
        );
        self.view()
    }

    pub fn points(&self) -> &[[f32; 2]] {
        self.points.as_deref().unwrap_or_default()
    }
}

impl From<FullView> for ViewSpec {
    // `Shape` is non-exhaustive, so it takes this lint to name a shape that has no arm here.
    #[deny(clippy::wildcard_enum_match_arm)]
    fn from(FullView { view, points }: FullView) -> Self {
        let sizeless = Self {
            shape: ShapeName::None,
            w: None,
            h: None,
            radius: None,
            angle: None,
            range: None,
            points: None,
            dx: unless(0.0, view.offset().x),
            dy: unless(0.0, view.offset().y),
            band: Some(view.band()),
            band_angle: unless(0.0, view.band_angle()),
            height: view.height(),
            line_of_sight: unless(false, view.line_of_sight()),
            peek: view.peek(),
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
            Shape::Sphere { radius, .. } => {
                Self { shape: ShapeName::Sphere, radius: Some(radius), ..sizeless }
            }
            Shape::Polygon { .. } => {
                let points = Some(points.iter().map(|at| [at.x, at.y]).collect());
                Self { shape: ShapeName::Polygon, points, ..sizeless }
            }
            shape => unreachable!("{shape:?} has no JSON form"),
        }
    }
}

//! A view together with the points that the core keeps beside it.

use aoi_core::{Entity, Error, Point, Shape, View, World};

use crate::geometry::corners;

#[derive(Clone, Debug, PartialEq)]
pub struct FullView {
    pub view: View,
    /// Empty unless it is a polygon.
    pub points: Vec<Point>,
}

impl From<View> for FullView {
    fn from(view: View) -> Self {
        Self { view, points: Vec::new() }
    }
}

impl FullView {
    /// An entity's, as staged.
    pub fn of(world: &World, id: u64) -> Option<Self> {
        Some(Self { view: world.get(id)?.view()?, points: world.points(id).to_vec() })
    }

    /// How far it reaches, roughly.
    #[deny(clippy::wildcard_enum_match_arm, reason = "a new shape needs an arm here")]
    pub fn reach(&self) -> f32 {
        match self.view.shape() {
            Shape::Rect { w, h, .. } => w.min(h) / 2.0,
            Shape::Circle { radius, .. }
            | Shape::Cone { radius, .. }
            | Shape::Sphere { radius, .. } => radius,
            Shape::Cells { range, .. } => range,
            Shape::Polygon { .. } => {
                let [low, high] = corners(self.points.iter().copied());
                (high[0] - low[0]).max(high[1] - low[1]) / 2.0
            }
            Shape::None => 0.0,
            _ => 0.0,
        }
    }
}

/// With no `points`, an entity whose view stays a polygon keeps its own.
pub(crate) fn stage_with_points(
    world: &mut World,
    id: u64,
    entity: Entity,
    points: &[impl Into<Point> + Copy],
) -> Result<(), Error> {
    match points {
        [] => world.insert(id, entity),
        _ => world.insert_with_points(id, entity, points),
    }
}

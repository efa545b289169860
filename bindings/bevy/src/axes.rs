//! From Bevy's space to the world's plane and height.

use bevy::prelude::*;

/// The axis that is height. The other two are the plane of the views.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub enum Up {
    /// As in Bevy's 3D: the plane is x and z, and an observer faces its `forward()`.
    #[default]
    Y,
    /// As in Bevy's 2D: the plane is x and y, and an observer faces its `local_x()`.
    Z,
}

/// The plugin's choice, which cannot change once entities are placed.
#[derive(Resource, Deref)]
pub(crate) struct Axes(pub Up);

impl Up {
    /// The plane's x and y, and the height.
    pub(crate) fn axes(self, vector: Vec3) -> Vec3 {
        match self {
            Self::Y => vector.xzy(),
            Self::Z => vector,
        }
    }

    pub(crate) fn facing(self, rotation: Quat) -> f32 {
        let ahead = self.axes(rotation * if self == Self::Y { Vec3::NEG_Z } else { Vec3::X });
        ahead.y.atan2(ahead.x).to_degrees()
    }

    /// A polygon's corner as the world takes it, with x straight ahead.
    pub(crate) fn corner(self, local: Vec2) -> Vec2 {
        match self {
            Self::Y => local.perp(),
            Self::Z => local,
        }
    }
}

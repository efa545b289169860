//! Views, rules and entities as C structs. Zero is every field's default.

use aoi_core::{Entity, Rules, Shape, View};

use crate::pointers::{Growing, size_by_target};
use crate::status::{Outcome, invalid};

pub const AOI_SHAPE_NONE: u32 = 0;
pub const AOI_SHAPE_RECT: u32 = 1;
pub const AOI_SHAPE_CIRCLE: u32 = 2;
pub const AOI_SHAPE_CONE: u32 = 3;
pub const AOI_SHAPE_CELLS: u32 = 4;
pub const AOI_SHAPE_SPHERE: u32 = 5;
pub const AOI_SHAPE_POLYGON: u32 = 6;

pub const AOI_VIEW_HAS_HEIGHT: u32 = 1;
pub const AOI_VIEW_LINE_OF_SIGHT: u32 = 2;
pub const AOI_VIEW_HAS_PEEK: u32 = 4;

/// What an observer sees by place.
#[repr(C)]
#[derive(Default)]
pub struct AoiView {
    /// sizeof(AoiView)
    pub size: u32,
    /// AOI_VIEW_… bits.
    pub flags: u32,
    /// An AOI_SHAPE_…, which says which of the sizes count.
    pub shape: u32,
    pub w: f32,
    pub h: f32,
    pub dx: f32,
    pub dy: f32,
    pub radius: f32,
    pub angle: f32,
    pub range: f32,
    pub band: f32,
    pub band_angle: f32,
    pub height: f32,
    pub peek: f32,
    /// An x and a y for each of a polygon's `point_count` corners.
    pub points: *const f32,
    pub point_count: usize,
}

pub const AOI_RULES_HAS_LAYERS: u32 = 1;
pub const AOI_RULES_HAS_MAX_ENTERS: u32 = 2;
pub const AOI_RULES_HAS_MAX_VISIBLE: u32 = 4;
pub const AOI_RULES_HAS_MAX_UPDATES: u32 = 8;
pub const AOI_RULES_GROUP_SIGHT: u32 = 16;
/// The entity is only an eye.
pub const AOI_RULES_NO_DIFFS: u32 = 32;
/// A trigger zone, which reports only what is really in it.
pub const AOI_RULES_SENSOR: u32 = 64;
pub const AOI_RULES_HAS_DETECTS_WITHIN: u32 = 128;

/// An observer's other settings.
#[repr(C)]
#[derive(Default)]
pub struct AoiRules {
    /// sizeof(AoiRules)
    pub size: u32,
    /// AOI_RULES_… bits.
    pub flags: u32,
    pub layers: u32,
    pub detects: u32,
    pub linger: u32,
    pub max_enters: u32,
    pub max_visible: u32,
    pub max_updates: u32,
    /// The tiers, nearest first, up to the first whose `tier_every` is 0.
    pub tier_beyond: [f32; 4],
    pub tier_every: [u32; 4],
    pub hide_count: u32,
    pub show_count: u32,
    pub hide: *const u64,
    pub show: *const u64,
    pub dwell: u32,
    pub detects_within: f32,
}

pub const AOI_ENTITY_HAS_LAYERS: u32 = 1;
pub const AOI_ENTITY_HAS_OWNER: u32 = 2;
pub const AOI_ENTITY_HAS_GROUP: u32 = 4;
pub const AOI_ENTITY_HAS_SEEN_FROM: u32 = 8;
pub const AOI_ENTITY_GLOBAL: u32 = 16;
pub const AOI_ENTITY_WATCH_EVENTS: u32 = 32;
/// With a null `view`, it has none, rather than the world's default.
pub const AOI_ENTITY_NO_VIEW: u32 = 64;
pub const AOI_ENTITY_HAS_PARENT: u32 = 128;
pub const AOI_ENTITY_HAS_SEEN_WITHIN: u32 = 256;
pub const AOI_ENTITY_HAS_UPDATE_EVERY: u32 = 512;

/// One entity. A field that has a …_HAS_… bit counts only if that is set.
#[repr(C)]
#[derive(Default)]
pub struct AoiEntity {
    /// sizeof(AoiEntity)
    pub size: u32,
    /// AOI_ENTITY_… bits.
    pub flags: u32,
    pub id: u64,
    pub owner: u64,
    pub group: u64,
    pub x: f32,
    pub y: f32,
    pub z: f32,
    pub facing: f32,
    pub radius: f32,
    pub seen_from: f32,
    pub tag: u32,
    pub layers: u32,
    pub stealth: u32,
    pub priority: i32,
    /// Null for the world's default.
    pub view: *const AoiView,
    /// Null for the defaults.
    pub rules: *const AoiRules,
    pub parent: u64,
    pub seen_within: f32,
    pub update_every: u32,
}

// SAFETY: each is a size, numbers and raw pointers.
unsafe impl Growing for AoiView {
    const NAME: &str = "AoiView";
    const FIRST_SIZE: usize = 52;
}

unsafe impl Growing for AoiRules {
    const NAME: &str = "AoiRules";
    const FIRST_SIZE: usize = size_by_target(80, 88);
}

unsafe impl Growing for AoiEntity {
    const NAME: &str = "AoiEntity";
    const FIRST_SIZE: usize = size_by_target(80, 88);
}

const VIEW_BITS: [u32; 3] = [AOI_VIEW_HAS_HEIGHT, AOI_VIEW_LINE_OF_SIGHT, AOI_VIEW_HAS_PEEK];
const RULES_BITS: [u32; 8] = [
    AOI_RULES_HAS_LAYERS,
    AOI_RULES_HAS_MAX_ENTERS,
    AOI_RULES_HAS_MAX_VISIBLE,
    AOI_RULES_HAS_MAX_UPDATES,
    AOI_RULES_GROUP_SIGHT,
    AOI_RULES_NO_DIFFS,
    AOI_RULES_SENSOR,
    AOI_RULES_HAS_DETECTS_WITHIN,
];
const ENTITY_BITS: [u32; 10] = [
    AOI_ENTITY_HAS_LAYERS,
    AOI_ENTITY_HAS_OWNER,
    AOI_ENTITY_HAS_GROUP,
    AOI_ENTITY_HAS_SEEN_FROM,
    AOI_ENTITY_GLOBAL,
    AOI_ENTITY_WATCH_EVENTS,
    AOI_ENTITY_NO_VIEW,
    AOI_ENTITY_HAS_PARENT,
    AOI_ENTITY_HAS_SEEN_WITHIN,
    AOI_ENTITY_HAS_UPDATE_EVERY,
];

/// Which of `bits` are in `flags`. No other may be.
fn unpack<const N: usize>(bits: [u32; N], flags: u32) -> Outcome<[bool; N]> {
    match flags & !bits.iter().sum::<u32>() {
        0 => Ok(bits.map(|bit| flags & bit != 0)),
        unknown => Err(invalid(format!("`flags` has unknown bits: {unknown:#x}"))),
    }
}

fn pack<const N: usize>(bits: [u32; N], set: [bool; N]) -> u32 {
    bits.into_iter().zip(set).map(|(bit, set)| if set { bit } else { 0 }).sum()
}

fn ticks(name: &str, value: u32) -> Outcome<u16> {
    value.try_into().map_err(|_| invalid(format!("`{name}` must be at most 65535, not {value}")))
}

impl AoiView {
    /// All but a polygon's points.
    pub(crate) fn view(&self) -> Outcome<View> {
        let [has_height, line_of_sight, has_peek] = unpack(VIEW_BITS, self.flags)?;
        let view = match self.shape {
            AOI_SHAPE_NONE => View::none(),
            AOI_SHAPE_RECT => View::rect(self.w, self.h),
            AOI_SHAPE_CIRCLE => View::circle(self.radius),
            AOI_SHAPE_CONE => View::cone(self.radius, self.angle),
            AOI_SHAPE_CELLS => View::cells(self.range),
            AOI_SHAPE_SPHERE => View::sphere(self.radius),
            AOI_SHAPE_POLYGON => View::polygon(),
            shape => return Err(invalid(format!("`view.shape` is unknown: {shape}"))),
        };
        let view = view
            .with_band(self.band)
            .with_band_angle(self.band_angle)
            .with_offset(self.dx, self.dy)
            .with_line_of_sight(line_of_sight)
            .with_peek(has_peek.then_some(self.peek));
        Ok(view.with_height(has_height.then_some(self.height)))
    }

    // `Shape` is open, so only this lint can name the match when a shape is added.
    #[deny(clippy::wildcard_enum_match_arm)]
    pub(crate) fn of(view: View, points: &[[f32; 2]]) -> Outcome<Self> {
        let shape = match view.shape() {
            Shape::None => Self { shape: AOI_SHAPE_NONE, ..Self::default() },
            Shape::Rect { w, h, .. } => Self { shape: AOI_SHAPE_RECT, w, h, ..Self::default() },
            Shape::Circle { radius, .. } => {
                Self { shape: AOI_SHAPE_CIRCLE, radius, ..Self::default() }
            }
            Shape::Cone { radius, angle, .. } => {
                Self { shape: AOI_SHAPE_CONE, radius, angle, ..Self::default() }
            }
            Shape::Cells { range, .. } => Self { shape: AOI_SHAPE_CELLS, range, ..Self::default() },
            Shape::Sphere { radius, .. } => {
                Self { shape: AOI_SHAPE_SPHERE, radius, ..Self::default() }
            }
            Shape::Polygon { .. } => Self {
                shape: AOI_SHAPE_POLYGON,
                points: points.as_ptr().cast(),
                point_count: points.len(),
                ..Self::default()
            },
            other => return Err(invalid(format!("C has no form for the shape {other:?}"))),
        };
        Ok(Self {
            flags: pack(
                VIEW_BITS,
                [view.height().is_some(), view.line_of_sight(), view.peek().is_some()],
            ),
            dx: view.offset().x,
            dy: view.offset().y,
            band: view.band(),
            band_angle: view.band_angle(),
            height: view.height().unwrap_or(0.0),
            peek: view.peek().unwrap_or(0.0),
            ..shape
        })
    }
}

impl AoiRules {
    pub(crate) fn rules(&self) -> Outcome<Rules> {
        let [
            has_layers,
            has_max_enters,
            has_max_visible,
            has_max_updates,
            group_sight,
            no_diffs,
            sensor,
            has_detects_within,
        ] = unpack(RULES_BITS, self.flags)?;
        let mut rules = Rules::new()
            .with_layers(if has_layers { self.layers } else { 1 })
            .with_detects(self.detects)
            .with_detects_within(has_detects_within.then_some(self.detects_within))
            .with_linger(ticks("rules.linger", self.linger)?)
            .with_max_enters(has_max_enters.then_some(self.max_enters))
            .with_max_visible(has_max_visible.then_some(self.max_visible))
            .with_max_updates(has_max_updates.then_some(self.max_updates))
            .with_group_sight(group_sight)
            .with_dwell(ticks("rules.dwell", self.dwell)?)
            .with_sensor(sensor)
            .with_diffs(!no_diffs);
        for (beyond, every) in
            self.tier_beyond.into_iter().zip(self.tier_every).take_while(|tier| tier.1 > 0)
        {
            rules = rules.with_tier(beyond, ticks("rules.tier_every", every)?);
        }
        Ok(rules)
    }

    pub(crate) fn of(rules: Rules, hide: &[u64], show: &[u64]) -> Self {
        let limits = [rules.max_enters(), rules.max_visible(), rules.max_updates()];
        let ([has_enters, has_visible, has_updates], [max_enters, max_visible, max_updates]) =
            (limits.map(|it| it.is_some()), limits.map(Option::unwrap_or_default));
        Self {
            size: 0,
            flags: pack(
                RULES_BITS,
                [
                    true,
                    has_enters,
                    has_visible,
                    has_updates,
                    rules.group_sight(),
                    !rules.diffs(),
                    rules.sensor(),
                    rules.detects_within().is_some(),
                ],
            ),
            layers: rules.layers(),
            detects: rules.detects(),
            linger: rules.linger().into(),
            max_enters,
            max_visible,
            max_updates,
            tier_beyond: std::array::from_fn(|at| {
                rules.tiers().get(at).map_or(0.0, |tier| tier.beyond)
            }),
            tier_every: std::array::from_fn(|at| {
                rules.tiers().get(at).map_or(0, |tier| tier.every.into())
            }),
            hide_count: hide.len() as u32,
            show_count: show.len() as u32,
            hide: hide.as_ptr(),
            show: show.as_ptr(),
            dwell: rules.dwell().into(),
            detects_within: rules.detects_within().unwrap_or(0.0),
        }
    }
}

impl AoiEntity {
    /// All but what its pointers lead to.
    pub(crate) fn entity(&self) -> Outcome<Entity> {
        let [
            has_layers,
            has_owner,
            has_group,
            has_seen_from,
            global,
            watch_events,
            no_view,
            has_parent,
            has_seen_within,
            has_update_every,
        ] = unpack(ENTITY_BITS, self.flags)?;
        let entity = Entity::at(self.x, self.y)
            .with_z(self.z)
            .with_facing(self.facing)
            .with_tag(self.tag)
            .with_radius(self.radius)
            .with_stealth(self.stealth)
            .with_priority(self.priority)
            .with_layers(if has_layers { self.layers } else { 1 })
            .with_owner(has_owner.then_some(self.owner))
            .with_group(has_group.then_some(self.group))
            .with_seen_from(has_seen_from.then_some(self.seen_from))
            .with_parent(has_parent.then_some(self.parent))
            .with_seen_within(has_seen_within.then_some(self.seen_within))
            .with_update_every(if has_update_every {
                ticks("update_every", self.update_every)?
            } else {
                1
            })
            .with_global(global)
            .with_watch_events(watch_events);
        Ok(if no_view { entity.without_view() } else { entity })
    }

    pub(crate) fn of(id: u64, it: &Entity) -> Self {
        let (owner, group, seen_from) = (it.owner(), it.group(), it.seen_from());
        // A default must be all zero, to fit in an older program's struct.
        let update_every = Some(it.update_every()).filter(|&ticks| ticks != 1);
        Self {
            flags: pack(
                ENTITY_BITS,
                [
                    true,
                    owner.is_some(),
                    group.is_some(),
                    seen_from.is_some(),
                    it.global(),
                    it.watch_events(),
                    it.view().is_none(),
                    it.parent().is_some(),
                    it.seen_within().is_some(),
                    update_every.is_some(),
                ],
            ),
            id,
            owner: owner.unwrap_or(0),
            group: group.unwrap_or(0),
            x: it.position().x,
            y: it.position().y,
            z: it.z(),
            facing: it.facing(),
            radius: it.radius(),
            seen_from: seen_from.unwrap_or(0.0),
            tag: it.tag(),
            layers: it.layers(),
            stealth: it.stealth(),
            priority: it.priority(),
            parent: it.parent().unwrap_or(0),
            seen_within: it.seen_within().unwrap_or(0.0),
            update_every: update_every.unwrap_or(0).into(),
            ..Self::default()
        }
    }
}

#[test]
fn every_setting_of_the_core_comes_back_from_its_struct() {
    for setting in Entity::SETTINGS {
        let entity = (setting.vary)(Entity::at(1.0, 2.0).without_view());
        assert_eq!(AoiEntity::of(1, &entity).entity().ok(), Some(entity), "{}", setting.name);
    }
    for setting in Rules::SETTINGS {
        let rules = (setting.vary)(Rules::new());
        assert_eq!(AoiRules::of(rules, &[], &[]).rules().ok(), Some(rules), "{}", setting.name);
    }
    for setting in View::SETTINGS {
        let view = (setting.vary)(View::cone(1.0, 90.0));
        let back = AoiView::of(view, &[]).and_then(|it| it.view());
        assert_eq!(back.ok(), Some(view), "{}", setting.name);
    }
}

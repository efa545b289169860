use aoi_core::Rules;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::unless;
use crate::Id;

/// Changes of targets farther than `beyond` are due once in `every` ticks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = Tier))]
#[serde(remote = "Self", deny_unknown_fields)]
struct TierSpec {
    beyond: f32,
    every: u16,
}

/// An observer's settings other than geometry.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = Rules))]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct RulesSpec {
    /// Ids that it never sees.
    hide: Option<Vec<Id>>,
    /// Ids that it always sees, unless hidden.
    show: Option<Vec<Id>>,
    /// The layers that it sees, as bits; 1 by default.
    layers: Option<u32>,
    /// The bits of stealth that it sees through.
    detects: Option<u32>,
    /// It sees through any stealth within this distance.
    detects_within: Option<f32>,
    /// Whether it also sees through the eyes of its group.
    group_sight: Option<bool>,
    /// With `false` it is only an eye, and gets no diffs.
    diffs: Option<bool>,
    /// Makes it a trigger zone, which reports only what is really in its own view.
    sensor: Option<bool>,
    /// For how many ticks a newcomer must have been in sight before it enters.
    dwell: Option<u16>,
    /// For how many ticks a target that is out of sight stays.
    linger: Option<u16>,
    /// How many newcomers are admitted in a tick.
    max_enters: Option<u32>,
    /// How many targets are kept by place.
    max_visible: Option<u32>,
    /// How many updates are due in a tick.
    max_updates: Option<u32>,
    /// Up to four, the nearest first.
    tiers: Option<Vec<TierSpec>>,
}

crate::objects!(TierSpec, RulesSpec);

impl RulesSpec {
    /// The hidden ids and the shown ones.
    pub fn lists(&self) -> [&[Id]; 2] {
        [&self.hide, &self.show].map(|list| list.as_deref().unwrap_or_default())
    }

    pub(super) fn rules(&self) -> Rules {
        #[rustfmt::skip]
        let Self {
            layers, detects, group_sight, diffs, sensor, dwell, linger, max_enters, max_visible,
            max_updates, tiers, detects_within,
            hide: _, show: _,
        } = self;
        let add_tier = |rules: Rules, &TierSpec { beyond, every }| rules.with_tier(beyond, every);
        (tiers.iter().flatten().fold(Rules::new(), add_tier))
            .with_layers(layers.unwrap_or(1))
            .with_detects(detects.unwrap_or(0))
            .with_detects_within(*detects_within)
            .with_group_sight(group_sight.unwrap_or(false))
            .with_diffs(diffs.unwrap_or(true))
            .with_sensor(sensor.unwrap_or(false))
            .with_dwell(dwell.unwrap_or(0))
            .with_linger(linger.unwrap_or(0))
            .with_max_enters(*max_enters)
            .with_max_visible(*max_visible)
            .with_max_updates(*max_updates)
    }

    pub(super) fn describe(rules: Rules, hide: Vec<Id>, show: Vec<Id>) -> Self {
        let tiers =
            rules.tiers().iter().map(|tier| TierSpec { beyond: tier.beyond, every: tier.every });
        Self {
            hide: unless(Vec::new(), hide),
            show: unless(Vec::new(), show),
            layers: unless(1, rules.layers()),
            detects: unless(0, rules.detects()),
            detects_within: rules.detects_within(),
            group_sight: unless(false, rules.group_sight()),
            diffs: unless(true, rules.diffs()),
            sensor: unless(false, rules.sensor()),
            dwell: unless(0, rules.dwell()),
            linger: unless(0, rules.linger()),
            max_enters: rules.max_enters(),
            max_visible: rules.max_visible(),
            max_updates: rules.max_updates(),
            tiers: unless(Vec::new(), tiers.collect()),
        }
    }
}

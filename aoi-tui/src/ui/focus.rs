//! Where each entity stands with the chosen observer.

use aoi_core::DecidingRule;
use aoi_formats::rule_for_root;

use super::legend::Mark;
use crate::app::App;

/// Ascending ids.
#[derive(Default)]
pub struct Focus {
    pub visible: Vec<u64>,
    /// Visible only by the band, or by lingering.
    pub held: Vec<u64>,
    pub watchers: Vec<u64>,
    /// Nearly all sight is mutual, so marking the watchers that are seen would hide everything else.
    pub is_mutual: bool,
}

impl Focus {
    pub fn of(app: &App) -> Self {
        let (world, Some(observer)) = (app.world(), app.seen_observer().map(|it| it.id)) else {
            return Self::default();
        };
        let is_held = |&id: &u64| {
            let rule = rule_for_root(world, observer, id);
            matches!(rule, Some(DecidingRule::HeldByBand | DecidingRule::Lingering))
        };
        let (held, visible) = world.visible(observer).into_iter().partition(is_held);
        let view = world.get(observer).and_then(|it| it.view());
        Self {
            visible,
            held,
            watchers: world.watchers(observer),
            is_mutual: view.is_some() && view == world.config().default_view(),
        }
    }

    /// In the order of drawing.
    pub fn marks(&self) -> impl Iterator<Item = (u64, Mark)> + '_ {
        let is_seen =
            |id| self.visible.binary_search(id).is_ok() || self.held.binary_search(id).is_ok();
        let watchers = self.watchers.iter().filter_map(move |id| match is_seen(id) {
            true => (!self.is_mutual).then_some((*id, Mark::SeenWatcher)),
            false => Some((*id, Mark::UnseenWatcher)),
        });
        let seen = self.visible.iter().map(|&id| (id, Mark::Visible));
        seen.chain(self.held.iter().map(|&id| (id, Mark::Held))).chain(watchers)
    }
}

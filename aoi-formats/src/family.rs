//! Questions about families that the core does not answer.

use std::iter::successors;

use aoi_core::{DecidingRule, World};

/// As of the last tick, and only if the parent was there too.
pub fn parent_of(world: &World, id: u64) -> Option<u64> {
    world.get_ticked(id)?.parent().filter(|&parent| world.seen(parent).is_some())
}

/// The rule that decided about `target`, or about its root if it is seen with its family. A band
/// holds a whole family, and one lingers as a whole.
pub fn rule_for_root(world: &World, observer: u64, target: u64) -> Option<DecidingRule> {
    let rule = |id| Some(world.explain(observer, id).ok()?.rule);
    match rule(target)? {
        DecidingRule::Family => rule(successors(Some(target), |&id| parent_of(world, id)).last()?),
        own => Some(own),
    }
}

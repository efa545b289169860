//! Judging the families that a write would leave, before the core has any of it.

use std::collections::{HashMap, HashSet};
use std::iter::successors;

use aoi_core::Entity;
use aoi_formats::Id;

use super::state::WorldState;
use crate::error::{Error, Result};

/// The parents that writes have set or cleared.
#[derive(Default)]
pub(super) struct ParentChanges {
    parents: HashMap<Id, Option<Id>>,
    /// By parent, all that have named it. Some may have named another since.
    children: HashMap<Id, HashSet<Id>>,
}

impl ParentChanges {
    pub fn set(&mut self, child: Id, parent: Option<Id>) {
        if let Some(parent) = &parent {
            self.children.entry(parent.clone()).or_default().insert(child.clone());
        }
        self.parents.insert(child, parent);
    }

    pub fn extend(&mut self, later: Self) {
        later.parents.into_iter().for_each(|(child, parent)| self.set(child, parent));
    }
}

/// The staged families, with changes on top.
pub(super) struct Families<'a> {
    pub state: &'a WorldState,
    /// The latest first.
    pub changes: [&'a ParentChanges; 2],
}

impl Families<'_> {
    /// The id that it names, which need not exist.
    pub fn parent(&self, id: &Id) -> Option<Id> {
        let WorldState { core, names, .. } = self.state;
        let staged = || Some(names.id(core.get(names.find(id)?)?.parent()?));
        self.changes.iter().find_map(|it| it.parents.get(id).cloned()).unwrap_or_else(staged)
    }

    pub fn children(&self, id: &Id) -> Vec<Id> {
        let WorldState { core, names, .. } = self.state;
        let staged = names.find(id).into_iter().flat_map(|number| core.children(number));
        let changed = self.changes.iter().filter_map(|it| it.children.get(id)).flatten();
        let mut children: Vec<_> = staged.map(|it| names.id(it)).chain(changed.cloned()).collect();
        children.retain(|child| self.parent(child).as_ref() == Some(id));
        children.sort_unstable();
        children.dedup();
        children
    }

    /// Refuses a loop, or too deep a chain, that passes through `id`.
    pub fn check(&self, id: &Id, exists: impl Fn(&Id) -> bool) -> Result<()> {
        let upward = || successors(Some(id.clone()), |it| self.parent(it).filter(&exists));
        let too_deep = |id: &Id| {
            let most = Entity::MAX_FAMILY_DEPTH;
            Error::invalid(format!("by `parent`, {id} would be more than {most} below its root"))
        };
        let depth = upward().skip(1).take(Entity::MAX_FAMILY_DEPTH + 1).count();
        if depth > Entity::MAX_FAMILY_DEPTH {
            return Err(find_loop(upward()).unwrap_or_else(|| too_deep(id)));
        }
        let mut level = self.children(id);
        for _ in depth..Entity::MAX_FAMILY_DEPTH {
            level = level.iter().flat_map(|it| self.children(it)).collect();
        }
        level.first().map_or(Ok(()), |deepest| Err(too_deep(deepest)))
    }
}

fn find_loop(upward: impl Iterator<Item = Id>) -> Option<Error> {
    let (mut chain, mut met) = (Vec::new(), HashSet::new());
    for id in upward {
        chain.push(id.to_string());
        if !met.insert(id) {
            let chain = chain.join(" -> ");
            return Some(Error::invalid(format!("`parent` would close a loop: {chain}")));
        }
    }
    None
}

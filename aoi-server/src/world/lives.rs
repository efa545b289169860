//! Telling an entity from an earlier one that had its id, so that a ticket serves only one of them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// One entity, from when it is added until it is removed.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Life {
    /// A random number, which its tickets name.
    pub mark: u64,
    /// Its tickets learn nothing of earlier ticks, at which the id may have been another's.
    pub first_tick: u64,
}

/// By the core's id.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Lives {
    /// Only of the entities that have been given a ticket.
    marked: BTreeMap<u64, Life>,
    /// Those of the last tick that have been removed since.
    ended: BTreeSet<u64>,
}

impl Lives {
    pub fn is_empty(&self) -> bool {
        self.marked.is_empty() && self.ended.is_empty()
    }

    /// A life that has a mark already keeps it.
    pub fn mark(&mut self, number: u64, mark: u64, last_tick: u64) {
        let first_tick = last_tick + u64::from(self.has_ended(number));
        self.marked.entry(number).or_insert(Life { mark, first_tick });
    }

    pub fn end(&mut self, number: u64, was_ticked: bool) {
        self.marked.remove(&number);
        self.ended.extend(was_ticked.then_some(number));
    }

    /// Ends those that fail `exists`.
    pub fn retain(&mut self, exists: impl Fn(u64) -> bool) {
        self.marked.retain(|&number, _| exists(number));
    }

    pub fn get(&self, number: u64) -> Option<Life> {
        self.marked.get(&number).copied()
    }

    pub fn has_ended(&self, number: u64) -> bool {
        self.ended.contains(&number)
    }

    pub fn commit(&mut self) {
        self.ended.clear();
    }

    /// For a copy of the world, which none of these tickets open.
    pub fn unmarked(&self) -> Self {
        Self { marked: BTreeMap::new(), ended: self.ended.clone() }
    }
}

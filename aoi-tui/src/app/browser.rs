//! The list of entities, and its search. Time stands still while it is open.

use aoi_formats::Id;

use crate::state::{State, sort_key};

/// In a larger world only ids are searched, since each key would take too long.
pub const SEARCH_FIELDS_UP_TO: usize = 50_000;

pub struct Browser {
    pub query: String,
    /// Each id, and its text in lower case with that of its fields.
    all: Vec<(Id, String)>,
    /// Indices into `all`.
    matches: Vec<usize>,
    /// An index into `matches`.
    pub selected: usize,
    /// How many lines of the inspector are above the screen.
    pub scroll: usize,
}

impl Browser {
    pub fn new(state: &State, start_at: Option<&Id>) -> Self {
        let entry = |number: u64| {
            let id = state.names.id(number);
            let mut text = id.to_string();
            if state.world.len() <= SEARCH_FIELDS_UP_TO {
                // A position's digits would match nearly every search for an id.
                let fields = state
                    .fields(number)
                    .into_iter()
                    .filter(|(name, _)| !["id", "x", "y"].contains(&&**name));
                text.extend(
                    fields.map(|(name, value)| format!(" {name}:{value}").replace('"', "")),
                );
            }
            (id, text.to_lowercase())
        };
        let mut all: Vec<_> = state.world.all_seen().map(|seen| entry(seen.id)).collect();
        all.sort_unstable_by(|a, b| sort_key(&a.0).cmp(&sort_key(&b.0)));
        let selected = all.iter().position(|(id, _)| Some(id) == start_at).unwrap_or(0);
        Self { query: String::new(), matches: (0..all.len()).collect(), all, selected, scroll: 0 }
    }

    /// Keeps those that hold every word of the query. Those whose id does come first.
    pub fn edit_query(&mut self, edit: impl FnOnce(&mut String)) {
        edit(&mut self.query);
        let query = self.query.to_lowercase();
        let fits = |text: &str| query.split_whitespace().all(|word| text.contains(word));
        self.matches = (0..self.all.len()).filter(|&at| fits(&self.all[at].1)).collect();
        self.matches.sort_by_cached_key(|&at| {
            let id = self.all[at].0.to_string().to_lowercase();
            (id != query, !fits(&id))
        });
        (self.selected, self.scroll) = (0, 0);
    }

    pub fn move_by(&mut self, rows: isize) {
        self.selected =
            self.selected.saturating_add_signed(rows).min(self.matches.len().saturating_sub(1));
        self.scroll = 0;
    }

    pub fn total(&self) -> usize {
        self.all.len()
    }

    pub fn matches(&self) -> impl ExactSizeIterator<Item = &Id> {
        self.matches.iter().map(|&at| &self.all[at].0)
    }

    pub fn current(&self) -> Option<&Id> {
        Some(&self.all[*self.matches.get(self.selected)?].0)
    }
}

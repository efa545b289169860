//! Paging through entities by id.

use aoi_formats::Id;
use serde::Deserialize;
use utoipa::IntoParams;

use crate::error::{Error, Result};
use crate::world::WorldState;

const USUAL_PAGE: usize = 1_000;
const MAX_PAGE: usize = 100_000;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct Page {
    /// The `next` of the page before.
    after: Option<String>,
    /// The most items; 1,000 by default.
    #[param(minimum = 1, maximum = 100_000)]
    limit: Option<usize>,
}

impl Page {
    /// The page's part of `numbers`, ascending by id, and whether more follow.
    pub fn of(
        &self,
        state: &WorldState,
        numbers: impl Iterator<Item = u64>,
    ) -> Result<(Vec<(Id, u64)>, bool)> {
        let after = self.after.as_ref().map(|text| state.parse_id(text)).transpose()?;
        let limit = self.limit.unwrap_or(USUAL_PAGE);
        if !(1..=MAX_PAGE).contains(&limit) {
            return Err(Error::invalid(format!(
                "`limit` must be from 1 to {MAX_PAGE}, not {limit}"
            )));
        }
        let named = numbers.map(|number| (state.names.id(number), number));
        let mut items: Vec<_> = named.filter(|(id, _)| Some(id) > after.as_ref()).collect();
        let more = items.len() > limit;
        if more {
            items.select_nth_unstable(limit);
            items.truncate(limit);
        }
        items.sort_unstable();
        Ok((items, more))
    }
}

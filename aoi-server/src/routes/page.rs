//! Paging through entities by id.

use aoi_formats::Id;
use serde::Deserialize;
use utoipa::IntoParams;

use crate::problem::{Outcome, Problem};
use crate::room::Room;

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
        room: &Room,
        numbers: impl Iterator<Item = u64>,
    ) -> Outcome<(Vec<(Id, u64)>, bool)> {
        let (after, limit) = (
            self.after.as_ref().map(|text| room.parse_id(text)).transpose()?,
            self.limit.unwrap_or(USUAL_PAGE),
        );
        if !(1..=MAX_PAGE).contains(&limit) {
            return Err(Problem::bad_value(format!(
                "`limit` must be from 1 to {MAX_PAGE}, not {limit}"
            )));
        }
        let named = numbers.map(|number| (room.names.id(number), number));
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

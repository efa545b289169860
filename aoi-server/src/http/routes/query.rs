//! The entities in an area, or nearest to a point, and the watchers of a point.

use aoi_core::{Area, Cell, CellWindow, Neighbour, Point, Rect};
use axum::response::Response;
use serde::Deserialize;
use utoipa::IntoParams;

use super::sight::{Entries, Ids};
use crate::error::{Error, Result};
use crate::http::extract::{Named, Query, WorldPath};
use crate::http::reply::json;
use crate::world::{Entry, WorldState};

const MAX_NEAREST: usize = 100_000;

/// Give exactly one.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct AreaQuery {
    /// `x,y,w,h`, from the least corner.
    rect: Option<String>,
    /// `x,y,radius`
    #[param(example = "0,0,10")]
    circle: Option<String>,
    /// `x0,y0,x1,y1`: two corner cells.
    cells: Option<String>,
    /// `x,y,k`
    nearest: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct PointQuery {
    /// `x,y`
    #[param(example = "0,0")]
    point: String,
    /// Its elevation; 0 by default.
    z: Option<f32>,
    /// The layers that it is on, as bits; 1 by default.
    layers: Option<u32>,
}

fn numbers<T: std::str::FromStr, const N: usize>(text: &str, usage: &str) -> Result<[T; N]> {
    let all: Option<Vec<T>> = text.split(',').map(|part| part.trim().parse().ok()).collect();
    all.and_then(|all| all.try_into().ok())
        .ok_or_else(|| Error::malformed(format!("expected {usage}")))
}

fn nearest(state: &WorldState, text: &str) -> Result<Vec<Entry>> {
    let [x, y, k]: [f32; 3] = numbers(text, "nearest=x,y,k")?;
    if k.fract() != 0.0 || !(0.0..=MAX_NEAREST as f32).contains(&k) {
        return Err(Error::invalid(format!(
            "`k` must be a whole number from 0 to {MAX_NEAREST}, not {k}"
        )));
    }
    let mut buffer = vec![Neighbour::default(); k as usize];
    let found = state.core.nearest((x, y), &mut buffer).map_err(Error::invalid)?;
    Ok(found.iter().map(|it| state.entry(it.entity).at_distance(it.distance)).collect())
}

fn find(state: &WorldState, wanted: AreaQuery) -> Result<Vec<Entry>> {
    let area = match (wanted.rect, wanted.circle, wanted.cells, wanted.nearest) {
        (Some(text), None, None, None) => {
            numbers(&text, "rect=x,y,w,h").map(|[x, y, w, h]| Area::rect(Rect::new(x, y, w, h)))
        }
        (None, Some(text), None, None) => numbers(&text, "circle=x,y,radius")
            .map(|[x, y, radius]| Area::circle(Point::new(x, y), radius)),
        (None, None, Some(text), None) => numbers(&text, "cells=x0,y0,x1,y1 in whole numbers")
            .map(|[a, b, c, d]| Area::cells(CellWindow::new(Cell::new(a, b), Cell::new(c, d)))),
        (None, None, None, Some(text)) => return nearest(state, &text),
        _ => Err(Error::malformed(
            "give one of rect=x,y,w,h, circle=x,y,radius, cells=x0,y0,x1,y1 and nearest=x,y,k",
        )),
    }?;
    let mut checked = Ok(());
    let entries = state.entries(|visit| checked = state.core.for_each_in(area, visit));
    checked.map(|()| entries).map_err(Error::invalid)
}

/// The entities in an area, or nearest to a point
#[utoipa::path(get, path = "/v1/worlds/{world}/query", tag = "sight", params(WorldPath, AreaQuery), responses((status = OK, description = "By id; for `nearest`, by distance", body = Entries)))]
pub async fn query(Named(world): Named, Query(wanted): Query<AreaQuery>) -> Result<Response> {
    world
        .scan(|state| {
            json(Entries { tick: state.core.last_tick(), entities: find(state, wanted)? })
        })
        .await
}

/// The observers that have a point in view
///
/// Their own eyes and borrowed ones count, with walls and height, but with no band and no limits.
#[utoipa::path(get, path = "/v1/worlds/{world}/watchers", tag = "sight", params(WorldPath, PointQuery), responses((status = OK, description = "As of the last tick", body = Ids)))]
pub async fn point_watchers(
    Named(world): Named,
    Query(query): Query<PointQuery>,
) -> Result<Response> {
    let [x, y] = numbers(&query.point, "point=x,y")?;
    let (z, layers) = (query.z.unwrap_or(0.0), query.layers.unwrap_or(1));
    let answer = move |state: &WorldState| {
        let watchers = state.core.point_watchers((x, y), z, layers).map_err(Error::invalid)?;
        json(Ids { tick: state.core.last_tick(), ids: state.sorted_ids(watchers) })
    };
    world.scan(answer).await
}

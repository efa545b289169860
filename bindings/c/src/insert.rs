//! Inserting entities, as one batch of the core's.

use aoi_core::Batch;

use crate::pointers::{Growing, array};
use crate::status::{AoiStatus, Outcome, item};
use crate::structs::{AOI_SHAPE_POLYGON, AoiEntity, AoiRules, AoiView};
use crate::world::{AoiWorld, call};

/// Adds one entity to `batch`, with all that it points to.
unsafe fn read_into(batch: &mut Batch, place: *const AoiEntity) -> Outcome {
    unsafe {
        let given = AoiEntity::read(place)?;
        let rules =
            if given.rules.is_null() { AoiRules::default() } else { AoiRules::read(given.rules)? };
        let (mut entity, mut points) = (given.entity()?.with_rules(rules.rules()?), None);
        if !given.view.is_null() {
            let view = AoiView::read(given.view)?;
            entity = entity.with_view(view.view()?);
            if view.shape == AOI_SHAPE_POLYGON {
                points =
                    Some(array("view.points", view.points.cast::<[f32; 2]>(), view.point_count)?);
            }
        }
        match points {
            Some(points) => batch.insert_with_points(given.id, entity, points)?,
            None => batch.insert(given.id, entity)?,
        }
        batch.set_hidden(given.id, array("rules.hide", rules.hide, rules.hide_count as usize)?)?;
        Ok(batch
            .set_shown(given.id, array("rules.show", rules.show, rules.show_count as usize)?)?)
    }
}

/// Adds entities, or replaces all fields of those that exist. A replaced one keeps its watchers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aoi_insert(
    world: *mut AoiWorld,
    entities: *const AoiEntity,
    count: usize,
) -> AoiStatus {
    unsafe {
        call(world, |AoiWorld { core, .. }| {
            let stride = if count == 0 { 0 } else { AoiEntity::size_at(entities)? };
            let mut batch = Batch::new();
            for index in 0..count {
                item(index, read_into(&mut batch, entities.byte_add(index * stride)))?;
            }
            core.apply(&batch).or_else(|error| item(error.item, Err(error.cause)))
        })
    }
}

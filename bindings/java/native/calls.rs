//! One function for each method of `aoi.engine.Native`. An id is a `long` that is read as unsigned.

use anyhow::{Context, Result, anyhow, ensure};
use aoi_bindings::{Events, Settings, describe, ids_in, stage};
use aoi_core::{Area, Error, Rect, WallLayout, World};
use aoi_formats::EntitySpec;
use jni::objects::{JByteArray, JByteBuffer, JClass, JLongArray, JObject, JString, JValue};
use jni::{Env, EnvUnowned, jni_mangle, jni_sig, jni_str};
use serde::de::DeserializeOwned;

use crate::guard::{Engine, call, guard, items};

/// A direct buffer holds fewer than 2 GiB.
const MAX_WORDS: usize = (1 << 28) - 1;

/// Defines native methods on a world. Each body has JNI's environment and the engine, under the names given.
macro_rules! methods {
    ($env:ident, $engine:ident; $(fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)? $body:block)*) => {$(
        #[jni_mangle("aoi.engine.Native")]
        pub fn $name<'local>(
            env: EnvUnowned<'local>,
            _: JClass<'local>,
            address: i64,
            $($argument: $type),*
        ) $(-> $result)? {
            call(env, address, |#[allow(unused_variables)] $env, $engine| $body)
        }
    )*};
}

#[jni_mangle("aoi.engine.Native")]
pub fn open<'local>(env: EnvUnowned<'local>, _: JClass<'local>, json: JString<'local>) -> i64 {
    guard(env, |env| Ok(Engine::into_address(parse::<Settings>(env, &json)?.world()?)))
}

#[jni_mangle("aoi.engine.Native")]
pub fn restore<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'local>,
    from: JByteArray<'local>,
) -> i64 {
    guard(env, |env| {
        let mut world = World::new();
        world.restore(&env.convert_byte_array(&from)?)?;
        Ok(Engine::into_address(world))
    })
}

#[jni_mangle("aoi.engine.Native")]
pub fn close<'local>(_: EnvUnowned<'local>, _: JClass<'local>, address: i64) {
    // SAFETY: Java's `World` closes an engine once, and makes no call on it afterwards.
    drop(unsafe { Box::from_raw(address as *mut Engine) });
}

fn parse<T: DeserializeOwned>(env: &Env<'_>, json: &JString<'_>) -> Result<T> {
    let text = json.try_to_string(env)?;
    let parsed = serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(&text));
    parsed.map_err(|error| anyhow!("{error}"))
}

fn longs<'local>(env: &mut Env<'local>, ids: &[u64]) -> Result<JLongArray<'local>> {
    let array = JLongArray::new(env, ids.len())?;
    array.set_region(env, 0, bytemuck::cast_slice(ids))?;
    Ok(array)
}

/// Puts lists one after another, each after its length in words, if `to` has room. Gives the number of words.
fn hand_over(env: &Env<'_>, lists: &[&[u64]], to: &JByteBuffer<'_>) -> Result<i32> {
    let words: usize = lists.iter().map(|list| 1 + list.len()).sum();
    ensure!(words <= MAX_WORDS, Error::OutOfMemory);
    if words <= env.get_direct_buffer_capacity(to)? / size_of::<u64>() {
        // SAFETY: the buffer is the world's own, and the world's lock is held.
        let mut rest = unsafe { items::<u64>(env, to, words) }?;
        for list in lists {
            let (part, after) = rest.split_at_mut(1 + list.len());
            part[0] = list.len() as u64;
            part[1..].copy_from_slice(list);
            rest = after;
        }
    }
    Ok(words as i32)
}

/// The last list has each watch event, as an id and 1 if that is now watched.
fn hand_over_tick(env: &Env<'_>, engine: &Engine, to: &JByteBuffer<'_>) -> Result<i32> {
    let Events { parents, leaves, gone, enters, .. } = &engine.events;
    let watched =
        Vec::from_iter(engine.world.watch_events().flat_map(|it| [it.id, it.watched.into()]));
    let [leaves, enters] = [leaves.items()?, enters.items()?].map(<[_]>::as_flattened);
    hand_over(env, &[parents.items()?.as_flattened(), gone.items()?, leaves, enters, &watched], to)
}

methods! { env, engine;
    fn stage_entities(json: JString<'local>, replace: bool) {
        stage(&mut engine.world, parse::<Vec<EntitySpec>>(env, &json)?, replace)
    }

    fn move_many(ids: JByteBuffer<'local>, xy: JByteBuffer<'local>, count: i32) {
        let count = count.try_into()?;
        // SAFETY: `Moves` keeps its buffers to itself, and is for one thread at a time.
        let (ids, xy) = unsafe { (items(env, &ids, count)?, items(env, &xy, count)?) };
        Ok(engine.changes.move_2d(&mut engine.world, ids, xy)?)
    }

    fn move_to(id: i64, x: f32, y: f32) {
        Ok(engine.world.move_to(id as u64, (x, y))?)
    }

    fn move_in_height(id: i64, x: f32, y: f32, z: f32) {
        Ok(engine.world.move_to_3d(id as u64, (x, y), z)?)
    }

    fn turn_to(id: i64, degrees: f32) {
        Ok(engine.world.turn_to(id as u64, degrees)?)
    }

    fn touch(id: i64) {
        Ok(engine.world.touch(id as u64)?)
    }

    fn remove(id: i64) {
        Ok(engine.world.remove(id as u64)?)
    }

    fn set_walls(tiles: JByteArray<'local>, columns: i32, rows: i32, tile: f32, x: f32, y: f32) {
        let (tiles, [columns, rows]) = (env.convert_byte_array(&tiles)?, [columns as u32, rows as u32]);
        let is_wall = |column: u32, row: u32| tiles[(row * columns + column) as usize] != 0;
        Ok(engine.world.set_walls(WallLayout::new(columns, rows, tile).with_origin(x, y), is_wall)?)
    }

    fn set_wall(column: i32, row: i32, is_wall: bool) {
        let place = |at: i32| u32::try_from(at).context("a tile's column and row cannot be negative");
        Ok(engine.world.set_wall(place(column)?, place(row)?, is_wall)?)
    }

    fn tick(to: JByteBuffer<'local>, is_repeat: bool) -> i32 {
        if !is_repeat {
            engine.events.tick(&mut engine.world);
        }
        hand_over_tick(env, engine, &to).context(Events::UNTOLD)
    }

    fn updates(to: JByteBuffer<'local>) -> i32 {
        engine.events.read_updates(&engine.world);
        hand_over(env, &[engine.events.pairs.items()?.as_flattened()], &to)
    }

    fn last_tick() -> i64 {
        Ok(engine.world.last_tick() as i64)
    }

    fn size() -> i32 {
        Ok(engine.world.len() as i32)
    }

    fn contains(id: i64) -> bool {
        Ok(engine.world.contains(id as u64))
    }

    fn describe_entity(id: i64) -> JString<'local> {
        let Some(spec) = describe(&engine.world, id as u64) else { return Ok(JString::default()) };
        Ok(env.new_string(serde_json::to_string(&spec)?)?)
    }

    fn sees(observer: i64, target: i64) -> bool {
        Ok(engine.world.sees(observer as u64, target as u64))
    }

    fn explain(observer: i64, target: i64) -> JObject<'local> {
        let why = engine.world.explain(observer as u64, target as u64)?;
        let rule = env.new_string(serde_json::to_value(why.rule)?.as_str().unwrap_or_default())?;
        let reason = env.new_string(why.to_string())?;
        let [measured, limit] = [why.measured, why.limit].map(|it| JValue::Float(it.unwrap_or(f32::NAN)));
        let eye = JValue::Long(why.eye.map_or(observer, |eye| eye as i64));
        Ok(env.new_object(
            jni_str!("aoi/engine/Explanation"),
            jni_sig!("(ZLjava/lang/String;Ljava/lang/String;FFJ)V"),
            &[JValue::Bool(why.visible), JValue::Object(&rule), JValue::Object(&reason), measured, limit, eye],
        )?)
    }

    fn visible(observer: i64) -> JLongArray<'local> {
        longs(env, &engine.world.visible(observer as u64))
    }

    fn watchers(target: i64) -> JLongArray<'local> {
        longs(env, &engine.world.watchers(target as u64))
    }

    fn point_watchers(x: f32, y: f32, z: f32, layers: i32) -> JLongArray<'local> {
        longs(env, &engine.world.point_watchers((x, y), z, layers as u32)?)
    }

    fn in_circle(x: f32, y: f32, radius: f32) -> JLongArray<'local> {
        longs(env, &ids_in(&engine.world, Area::circle((x, y), radius))?)
    }

    fn in_rect(x: f32, y: f32, w: f32, h: f32) -> JLongArray<'local> {
        longs(env, &ids_in(&engine.world, Area::rect(Rect::new(x, y, w, h)))?)
    }

    fn nearest(x: f32, y: f32, count: i32) -> JLongArray<'local> {
        let count = count.try_into().context("`count` cannot be negative")?;
        longs(env, &aoi_bindings::nearest(&engine.world, (x, y), count)?)
    }

    fn snapshot() -> JByteArray<'local> {
        Ok(env.byte_array_from_slice(&engine.world.snapshot())?)
    }
}

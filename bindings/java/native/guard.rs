//! The guard around every native method, which turns errors and panics into Java's exceptions.

use std::any::Any;

use anyhow::{Result, ensure};
use aoi_bindings::{Changes, Events, cause_of};
use aoi_core::{Error, World};
use jni::errors::ErrorPolicy;
use jni::objects::JByteBuffer;
use jni::strings::JNIString;
use jni::sys::jlong;
use jni::{Env, EnvUnowned};

#[derive(Default)]
pub struct Engine {
    pub world: World,
    pub changes: Changes,
    pub events: Events,
    /// Whether a call has panicked, which may have left a tick half done.
    is_broken: bool,
}

impl Engine {
    pub fn into_address(world: World) -> jlong {
        Box::into_raw(Box::new(Self { world, ..Self::default() })) as jlong
    }
}

const BROKEN: &str = "a bug in the native library has broken this world, so it can only be closed";

struct Throw;

fn throw<T: Default>(env: &mut Env<'_>, class: &str, message: &str) -> jni::errors::Result<T> {
    if !env.exception_check() {
        // It gives an error even when it has thrown.
        let _ = env.throw_new(JNIString::new(class), JNIString::new(message));
    }
    Ok(T::default())
}

impl<T: Default> ErrorPolicy<T, anyhow::Error> for Throw {
    type Captures<'local: 'method, 'method> = ();

    fn on_error<'local: 'method, 'method>(
        env: &mut Env<'local>,
        (): &mut (),
        failure: anyhow::Error,
    ) -> jni::errors::Result<T> {
        let class = match cause_of(&failure) {
            Some(Error::UnknownEntity { .. }) => "java/util/NoSuchElementException",
            Some(Error::Full { .. }) => "java/lang/IllegalStateException",
            Some(Error::OutOfMemory) => "java/lang/OutOfMemoryError",
            _ => "java/lang/IllegalArgumentException",
        };
        throw(env, class, &format!("{failure:#}"))
    }

    fn on_panic<'local: 'method, 'method>(
        env: &mut Env<'local>,
        (): &mut (),
        _: Box<dyn Any + Send>,
    ) -> jni::errors::Result<T> {
        throw(env, "java/lang/IllegalStateException", BROKEN)
    }
}

pub fn guard<'local, T: Default>(
    mut env: EnvUnowned<'local>,
    work: impl FnOnce(&mut Env<'local>) -> Result<T>,
) -> T {
    env.with_env(work).resolve::<Throw>()
}

/// [`guard`] for a call on the world at `address`.
pub fn call<'local, T: Default>(
    mut env: EnvUnowned<'local>,
    address: jlong,
    work: impl FnOnce(&mut Env<'local>, &mut Engine) -> Result<T>,
) -> T {
    // SAFETY: Java's `World` passes only the address of an engine that is open, and holds its lock meanwhile.
    let engine = unsafe { &mut *(address as *mut Engine) };
    let guarded = |env: &mut Env<'local>| {
        if std::mem::replace(&mut engine.is_broken, true) {
            return Ok(throw(env, "java/lang/IllegalStateException", BROKEN)?);
        }
        let outcome = work(env, engine);
        engine.is_broken = false;
        outcome
    };
    env.with_env(guarded).resolve::<Throw>()
}

/// The first `count` items of a direct buffer.
///
/// # Safety
///
/// Nothing else may write to the buffer while the result lives.
#[expect(clippy::mut_from_ref, reason = "the memory is the buffer's, and not the reference's")]
pub unsafe fn items<'a, T: bytemuck::Pod>(
    env: &Env<'_>,
    buffer: &'a JByteBuffer<'_>,
    count: usize,
) -> Result<&'a mut [T]> {
    let (start, capacity) =
        (env.get_direct_buffer_address(buffer)?, env.get_direct_buffer_capacity(buffer)?);
    ensure!(count <= capacity / size_of::<T>(), "a buffer is too short for {count} items");
    // SAFETY: the buffer has that many bytes, and lives as long as the reference to it.
    let bytes = unsafe { std::slice::from_raw_parts_mut(start, count * size_of::<T>()) };
    Ok(bytemuck::cast_slice_mut(bytes))
}

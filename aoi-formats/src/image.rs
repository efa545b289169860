//! A server's world as bytes: how it is stored, and how the live view receives it.

use anyhow::{Context, Result, ensure};
use aoi_core::World;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::id::Names;

const FORMAT: u32 = 1;

/// A line of JSON, and then the core's snapshot. `server` is whatever else the server keeps.
#[derive(Serialize, Deserialize)]
pub struct Image<T> {
    format: u32,
    pub names: Names,
    pub server: T,
}

impl<T: Serialize> Image<T> {
    pub fn write(names: Names, server: T, world: &World) -> Result<Vec<u8>> {
        let mut bytes = serde_json::to_vec(&Self { format: FORMAT, names, server })?;
        bytes.push(b'\n');
        world.write_snapshot(|part| bytes.extend_from_slice(part));
        Ok(bytes)
    }
}

impl<T: DeserializeOwned> Image<T> {
    pub fn read(bytes: &[u8]) -> Result<(Self, World)> {
        let line =
            bytes.iter().position(|&byte| byte == b'\n').context("this is no image of a world")?;
        let image: Self =
            serde_json::from_slice(&bytes[..line]).context("this is no image of a world")?;
        ensure!(
            image.format == FORMAT,
            "the image has format {}, which needs a later release",
            image.format
        );
        let mut world = World::new();
        world.restore(&bytes[line + 1..])?;
        Ok((image, world))
    }
}

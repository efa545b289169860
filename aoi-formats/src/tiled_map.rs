//! Walls from a tile layer of a Tiled map: `.tmx`, or `.tmj` by way of it.

use std::fmt::Write;
use std::io::{self, Read};
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use aoi_core::WallLayout;
use serde_json::Value;
use tiled::{ChunkData, Layer, LayerType, Loader, Orientation, TileLayer};

use crate::map::TileMap;
use crate::text::{Lines, excerpt};

const MAX_TILED_BYTES: usize = 256 << 20;
/// With no layer named, one of these is taken.
const USUAL_LAYERS: [&str; 4] = ["walls", "wall", "collision", "collisions"];

/// Only whether a tile is set matters, so these stand in for the files that a map refers to.
const ANY_TILESET: &str =
    r#"<tileset name="" tilewidth="1" tileheight="1" tilecount="0" columns="1"/>"#;
const ANY_TEMPLATE: &str = "<template><object/></template>";

pub struct TiledWalls {
    pub tiles: TileMap,
    /// A tile's width and height.
    pub size: [f32; 2],
    /// The corner of the first tile, in tiles.
    pub corner: [f32; 2],
}

impl TiledWalls {
    /// Every tile that is set in the layer called `layer` is a wall.
    pub fn read(input: impl Read, layer: Option<&str>) -> Result<Self> {
        let mut text = Lines::new(input)?.into_text(MAX_TILED_BYTES)?;
        if text.trim_start().starts_with('{') {
            text = json_as_xml(&serde_json::from_str(&text)?)?;
        }
        // The library panics on a layer with fewer tiles than it claims, and has no way to ask.
        let hook = panic::take_hook();
        panic::set_hook(Box::new(|_| {}));
        let walls = panic::catch_unwind(AssertUnwindSafe(|| Self::from_xml(&text, layer)));
        panic::set_hook(hook);
        walls.unwrap_or_else(|_| bail!("the map is damaged: its sizes do not fit its tiles"))
    }

    fn from_xml(text: &str, wanted: Option<&str>) -> Result<Self> {
        let own_path = Path::new("./this map");
        let mut loader = Loader::with_reader(|path: &Path| -> io::Result<&[u8]> {
            let is_template = path.extension().is_some_and(|it| it == "tx" || it == "tj");
            let other = if is_template { ANY_TEMPLATE } else { ANY_TILESET };
            Ok(if path == own_path { text } else { other }.as_bytes())
        });
        let map = loader.load_tmx_map(own_path).map_err(|error| match error {
            tiled::Error::InvalidEncodingFormat { .. } => {
                anyhow!("set the map's tile layer format to CSV, or to Base64 with zlib or gzip")
            }
            error => anyhow!("this is no valid Tiled map: {error}"),
        })?;
        ensure!(
            map.orientation == Orientation::Orthogonal,
            "the map is {}, and walls need an orthogonal one",
            map.orientation
        );
        ensure!(map.tile_width > 0 && map.tile_height > 0, "the map's tiles have no size");

        let mut layers = Vec::new();
        collect(&mut map.layers(), [0.0; 2], &mut layers);
        let is_wanted = |name: &str| match wanted {
            Some(wanted) => name.eq_ignore_ascii_case(wanted),
            None => layers.len() == 1 || USUAL_LAYERS.contains(&&*name.to_lowercase()),
        };
        let found: Vec<_> = layers.iter().filter(|it| is_wanted(&it.name)).collect();
        let [PlacedLayer { tiles, offset, .. }] = found[..] else {
            let names: Vec<_> = layers.iter().map(|it| excerpt(&it.name)).collect();
            bail!(
                "{} tile layers are called {}; in a scene, name one of [{}] as in walls = {{ file = \"…\", layer = \"…\" }}",
                found.len(),
                excerpt(wanted.unwrap_or("walls")),
                names.join(", ")
            );
        };

        let ([left, top], [columns, rows]) = extent(tiles)?;
        WallLayout::new(columns, rows, 1.0).check()?;
        let is_wall =
            |column, row| tiles.get_tile(left + column as i32, top + row as i32).is_some();
        let size = [map.tile_width as f32, map.tile_height as f32];
        let corner = [left as f32 + offset[0] / size[0], top as f32 + offset[1] / size[1]];
        Ok(Self { tiles: TileMap::from_fn(columns, rows, is_wall), size, corner })
    }
}

struct PlacedLayer<'map> {
    name: String,
    tiles: TileLayer<'map>,
    /// In pixels, with the offsets of the groups that it is in.
    offset: [f32; 2],
}

fn collect<'map>(
    layers: &mut dyn Iterator<Item = Layer<'map>>,
    [x, y]: [f32; 2],
    found: &mut Vec<PlacedLayer<'map>>,
) {
    for layer in layers {
        let offset = [x + layer.offset_x, y + layer.offset_y];
        match layer.layer_type() {
            LayerType::Tiles(tiles) => {
                found.push(PlacedLayer { name: layer.name.clone(), tiles, offset })
            }
            LayerType::Group(group) => collect(&mut group.layers(), offset, found),
            LayerType::Objects(_) | LayerType::Image(_) => {}
        }
    }
}

/// A layer's first tile, and its columns and rows.
fn extent(layer: &TileLayer<'_>) -> Result<([i32; 2], [u32; 2])> {
    let chunks: Vec<[i32; 2]> = match layer {
        TileLayer::Finite(layer) => return Ok(([0, 0], [layer.width(), layer.height()])),
        TileLayer::Infinite(layer) => layer.chunks().map(|(at, _)| at.into()).collect(),
    };
    let span = |axis: usize, side: u32| {
        let places = chunks.iter().map(|chunk| chunk[axis]);
        let (low, high) = places.clone().min().zip(places.max()).context("the layer is empty")?;
        anyhow::Ok((low * side as i32, (high.abs_diff(low) + 1).saturating_mul(side)))
    };
    let ((left, columns), (top, rows)) = (span(0, ChunkData::WIDTH)?, span(1, ChunkData::HEIGHT)?);
    Ok(([left, top], [columns, rows]))
}

/// The library reads only XML, which has the same names for all that matters here.
fn json_as_xml(map: &Value) -> Result<String> {
    let sizes = attributes(map, "orientation width height tilewidth tileheight");
    let infinite = u8::from(map["infinite"] == true);
    let mut xml = format!(r#"<map version="1" infinite="{infinite}"{sizes}>"#);
    xml.push_str(r#"<tileset firstgid="1" source="any"/>"#);
    write_layers(map, &mut xml)?;
    Ok(xml + "</map>")
}

fn write_layers(parent: &Value, xml: &mut String) -> std::fmt::Result {
    for layer in parent["layers"].as_array().into_iter().flatten() {
        let head = attributes(layer, "name width height offsetx offsety");
        if layer["type"] == "group" {
            write!(xml, "<group{head}>")?;
            write_layers(layer, xml)?;
            xml.push_str("</group>");
        } else if layer["type"] == "tilelayer" {
            let encoding = if layer["encoding"] == "base64" { "base64" } else { "csv" };
            let compression = attributes(layer, "compression");
            write!(
                xml,
                r#"<layer{head}><data encoding="{encoding}"{compression}>{}"#,
                escaped(&layer["data"])
            )?;
            for chunk in layer["chunks"].as_array().into_iter().flatten() {
                let place = attributes(chunk, "x y width height");
                write!(xml, "<chunk{place}>{}</chunk>", escaped(&chunk["data"]))?;
            }
            xml.push_str("</data></layer>");
        }
    }
    Ok(())
}

fn attributes(object: &Value, keys: &str) -> String {
    let values = keys.split(' ').map(|key| (key, escaped(&object[key])));
    values
        .filter(|it| !it.1.is_empty())
        .map(|(key, value)| format!(r#" {key}="{value}""#))
        .collect()
}

/// A value as XML text. An array's items are parted by commas.
fn escaped(value: &Value) -> String {
    let text = match value {
        Value::Null => return String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string().trim_matches(['[', ']']).to_owned(),
    };
    text.replace('&', "&amp;").replace('<', "&lt;").replace('"', "&quot;")
}

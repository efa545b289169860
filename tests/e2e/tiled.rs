//! Walls from Tiled maps.

use super::*;

/// Four columns and three rows, with walls at (1, 0) and (1, 1). The second is flipped.
const TILES: [u32; 12] = [0, 5, 0, 0, 0, 0x8000_0005, 0, 0, 0, 0, 0, 0];
/// The same, with zlib and in Base64.
const PACKED: &str = "eJxjYGBgYGVABUB+AwMOAAAOGACL";

fn tmj(layers: Value) -> String {
    json!({
        "type": "map", "orientation": "orthogonal", "width": 4, "height": 3, "tilewidth": 16, "tileheight": 16,
        "infinite": layers.to_string().contains("chunks"),
        "tilesets": [{"firstgid": 1, "source": "absent.tsj"}], "layers": layers,
    })
    .to_string()
}

fn layer(name: &str, data: Value) -> Value {
    json!({"type": "tilelayer", "name": name, "width": 4, "height": 3, "data": data})
}

fn tmx(data: &str) -> String {
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<map version="1.10" orientation="orthogonal" width="4" height="3" tilewidth="16" tileheight="16">
 <tileset firstgid="1" source="absent.tsx"/>
 <objectgroup name="spawns"><object id="1" template="absent.tx" x="0" y="0"/></objectgroup>
 <layer name="Walls" width="4" height="3">{data}</layer>
</map>"#
    )
}

/// The walls that a server gives for a scene with this map, and these further keys.
fn walls(name: &str, map: &str, keys: &str) -> Result<Value, String> {
    let folder = tempfile::tempdir().unwrap();
    let scene = folder.path().join("w.toml");
    std::fs::write(folder.path().join(name), map).unwrap();
    std::fs::write(&scene, format!("walls = {{ file = '{name}'{keys} }}")).unwrap();
    Ok(Server::try_start(&[scene.to_str().unwrap()])?.get("w/walls"))
}

#[test]
fn a_flipped_tile_is_a_wall_like_any_other() {
    assert_eq!(
        walls("room.tmj", &super::inputs::input("room.tmj"), ", layer = 'walls'").unwrap(),
        json!({"x": 0.0, "y": 0.0, "tile": 16.0, "rows": ["..@..", "..@..", "....."]})
    );
}

#[test]
fn every_encoding_gives_the_same_walls() {
    let expected = json!({"x": 0.0, "y": 0.0, "tile": 16.0, "rows": [".@..", ".@..", "...."]});
    let csv = tmx(&format!(
        r#"<data encoding="csv">{}</data>"#,
        TILES.map(|it| it.to_string()).join(",")
    ));
    let mut packed = layer("walls", json!(PACKED));
    (packed["encoding"], packed["compression"]) = (json!("base64"), json!("zlib"));
    let two =
        |name| tmj(json!([layer("ground", json!([1; 12].to_vec())), layer(name, json!(TILES))]));
    for (name, map, keys) in [
        ("a.tmj", two("R&D \"rock\""), r#", layer = 'R&D "rock"'"#),
        ("a.json", two("collision"), ""),
        ("a.tmj", tmj(json!([{"type": "group", "name": "level", "layers": [packed]}])), ""),
        ("a.TMX", format!("\u{feff}{}", csv.replace('\n', "\r\n")), ", layer = 'walls'"),
        (
            "a.tmx",
            tmx(&format!(r#"<data encoding="base64" compression="zlib">{PACKED}</data>"#)),
            "",
        ),
    ] {
        assert_eq!(walls(name, &map, keys).unwrap(), expected, "{map}");
    }
}

#[test]
fn chunks_and_offsets_put_the_walls_where_tiled_draws_them() {
    let chunk = json!({"x": -16, "y": 0, "width": 4, "height": 3, "data": TILES});
    let layers = json!([{"type": "tilelayer", "name": "a", "width": 4, "height": 3, "offsety": 8, "chunks": [chunk]}]);
    let found = walls("a.tmj", &tmj(layers), ", tile = 2, x = 100").unwrap();
    assert_eq!(
        (&found["x"], &found["y"], &found["tile"]),
        (&json!(68.0), &json!(1.0), &json!(2.0))
    );
    assert_eq!(found["rows"][1], ".@..............");
}

#[test]
fn a_map_opens_by_itself() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("room.tmj");
    std::fs::write(&path, tmj(json!([layer("walls", json!(TILES))]))).unwrap();
    let server = Server::start(&[path.to_str().unwrap()]);
    assert_eq!(server.get("room/entities/1")["view"]["radius"], 240.0);
}

#[test]
fn a_map_that_cannot_be_walls_says_why() {
    let good = tmj(json!([layer("a", json!(TILES)), layer("b", json!(TILES))]));
    for (map, keys, cause) in [
        (good.clone(), "", "one of [`a`, `b`]"),
        (good.clone(), ", layer = 'c'", "0 tile layers are called `c`"),
        (good.replace("orthogonal", "isometric"), ", layer = 'a'", "is `isometric`"),
        (good.replace("\"tileheight\":16", "\"tileheight\":8"), ", layer = 'a'", "16 by 8"),
        (tmj(json!([layer("a", json!([1, 2]))])), "", "do not fit its tiles"),
        (tmx(r#"<data encoding="base64" compression="zstd">AAAA</data>"#), "", "zlib or gzip"),
        (tmx("")[..150].to_owned(), "", "no valid Tiled map"),
    ] {
        let error = walls("a.tmj", &map, keys).unwrap_err();
        assert!(error.contains(cause) && !error.contains("panicked"), "{error}");
    }
}

#[test]
fn only_what_bears_on_walls_can_stop_a_map() {
    let open = |name: &str, options: &[&str]| {
        let path = format!("{}/e2e/inputs/{name}", env!("CARGO_MANIFEST_DIR"));
        let server = Server::try_start(&[&[&*path], options].concat())?;
        Ok::<_, String>(
            server.get(&format!("{}/walls", name.split('.').next().unwrap()))["rows"].take(),
        )
    };
    for name in ["old_tileset.tmx", "tiled_map.json"] {
        assert_eq!(open(name, &[]).unwrap(), json!(["..@.", "..@.", "...."]));
    }
    assert!(open("objects_only.tmx", &[]).unwrap_err().contains("has no tile layer"));
    assert!(open("ground_only.tmx", &[]).unwrap_err().contains("[`Ground`] with --layer"));
    assert_eq!(open("ground_only.tmx", &["--layer=ground"]).unwrap()[0], "@@@@");

    let tiles = String::from_iter(
        TILES.map(|it| format!(r#"<tile gid="{it}"/>"#).replace(r#" gid="0""#, "")),
    );
    let odd = r#"<properties><property name="tint" type="color" value=""/></properties><image source="a.png"/>"#;
    let old = tmx(&format!("{odd}<data>{tiles}</data>"))
        .replace("?>", r#"?><!DOCTYPE map SYSTEM "map.dtd">"#);
    assert_eq!(walls("a.tmx", &old, "").unwrap()["rows"], json!([".@..", ".@..", "...."]));
    assert!(walls("a.tmx", &"<group>".repeat(100_000), "").unwrap_err().contains("nested"));
}

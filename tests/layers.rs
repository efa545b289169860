//! No module imports from a layer above it, so no crate has a cycle.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// A module's folder, and all of its child modules from the lowest up. Each may use only those
/// before it. Tests may use any: those in `tests.rs`, in `tests/`, or in a `mod tests { … }`.
#[rustfmt::skip]
const LAYERS: &[(&str, &str)] = &[
    ("aoi-core/src", "error settings geometry storage view rules entity config hysteresis kernel tuning tables space sectors sight store batch diff buffer tick query world snapshot grid pool"),
    ("aoi-formats/src", "completions text notes id geometry family full_view tick_rate view_text contacts view_override moves image map tiled_map spec past scene trace playback source"),
    ("aoi-formats/src/past", "places record step"),
    ("aoi-formats/src/scene", "motion walls"),
    ("aoi-formats/src/trace", "fields time columns options numbers names rows layout delimited json samples table identity order origin globe resample doubts replay"),
    ("aoi-server/src", "error limits options metrics outbox store world host registry http cluster"),
    ("aoi-server/src/cluster", "
        absent nats generation connect tables feed quota lease log_format log copies directory name_locks forward
        publisher node inputs notices balance ownership relay"),
    ("aoi-server/src/host", "
        mailbox sessions shared housekeeping status queue streams write_queue hosted notices clock copy gateway player"),
    ("aoi-server/src/http", "
        problem access memory rate app parse list_counter body drain extract reply ticket event_id guard
        routes router connection signal serve"),
    ("aoi-server/src/http/routes", "
        paging parameters sight websocket binary messages player_messages document entities
        operations past query admission stream feed socket player tickets ticks walls worlds"),
    ("aoi-server/src/outbox", "rope delivery claim"),
    ("aoi-server/src/store", "log records overlay disk data_dir"),
    ("aoi-server/src/world", "
        hash data draft lives emit doings moves walls steps shifts command inbox expiry stored heard frame history
        journal overhead notes past state referee turn cursor entry event digest changes update follower budget json wire compact_items
        encoder compact reporter gateway check image recorder apply commit open"),
    ("bindings/c/src", "status pointers structs items world cells changes insert staged explain queries settings ticks updates wasm out_of_memory"),
    ("xtask/src", "workspace tools cross digests c js bevy colyseus csharp java python compat firmware arm openapi fuzz install suites"),
    ("aoi-tui/src", "flicker state tick timeline player activity replay recording server report source app ui terminal"),
    ("aoi-tui/src/app", "browser camera tuning model past input"),
    ("aoi-tui/src/recording", "record writer file cursor"),
    ("aoi-tui/src/report", "csv notes contacts events summary server"),
    ("aoi-tui/src/server", "client follower feed"),
    ("aoi-tui/src/source", "checkpoints local recorded remote"),
    ("aoi-tui/src/ui", "words panel legend focus outline shadows labels map side browser bars help"),
];

/// A path from the crate's root, such as `["world", "state", "WorldState"]`.
type ItemPath = Vec<String>;

fn tokens(stream: TokenStream) -> Vec<TokenTree> {
    stream.into_iter().collect()
}

fn is(token: Option<&TokenTree>, text: &str) -> bool {
    token.is_some_and(|token| !matches!(token, TokenTree::Group(_)) && token.to_string() == text)
}

/// Reads the path that `rest` starts with, which ends in several if it has braces.
fn read_path(mut path: ItemPath, rest: &[TokenTree], found: &mut Vec<ItemPath>) {
    match rest {
        [TokenTree::Group(list), ..] => {
            for item in tokens(list.stream()).split(|token| is(Some(token), ",")) {
                read_path(path.clone(), item, found);
            }
        }
        [TokenTree::Ident(name), after @ ..] => {
            match &*name.to_string() {
                "crate" => path.clear(),
                "super" => drop(path.pop()),
                "self" => {}
                name => path.push(name.into()),
            }
            if is(after.first(), ":") && is(after.get(1), ":") {
                read_path(path, &after[2..], found);
            } else {
                found.push(path);
            }
        }
        _ => found.push(path),
    }
}

/// Finds every path that follows one of `keywords`, or starts with it, in the code of `module`.
fn find_paths(code: &[TokenTree], module: &[String], keywords: &[&str], found: &mut Vec<ItemPath>) {
    for (at, token) in code.iter().enumerate() {
        let before = |distance| at.checked_sub(distance).map(|at| &code[at]);
        match token {
            TokenTree::Group(_) if is(before(2), "mod") && is(before(1), "tests") => {}
            TokenTree::Group(body) => {
                let mut module = module.to_vec();
                if is(before(2), "mod") && body.delimiter() == Delimiter::Brace {
                    module.extend(before(1).map(ToString::to_string));
                }
                find_paths(&tokens(body.stream()), &module, keywords, found);
            }
            // The second `super` of `super::super` is read with the first.
            _ if is(before(1), ":") && is(before(3), "super") => {}
            _ if keywords.iter().any(|keyword| is(Some(token), keyword)) => {
                let start = at + usize::from(is(Some(token), "use"));
                read_path(module.to_vec(), &code[start..], found);
            }
            _ => {}
        }
    }
}

/// The code of each file of a crate, by its module's path.
type Sources = BTreeMap<ItemPath, Vec<TokenTree>>;

fn read_sources(path: &Path, module: ItemPath, sources: &mut Sources) {
    if !path.is_dir() {
        let text = std::fs::read_to_string(path).unwrap();
        sources.entry(module).or_default().extend(text.parse::<TokenStream>().unwrap());
        return;
    }
    for child in path.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let mut module = module.clone();
        match child.file_stem().unwrap().to_str().unwrap() {
            _ if child.is_file() && child.extension().is_none_or(|it| it != "rs") => continue,
            "tests" => continue,
            "lib" | "main" | "mod" => {}
            name => module.push(name.into()),
        }
        read_sources(&child, module, sources);
    }
}

/// What is wrong among the children of the module `parent`.
fn faults(sources: &Sources, parent: &[String], layers: &str) -> Vec<String> {
    let layers: Vec<_> = layers.split_whitespace().collect();
    let child = |path: &ItemPath| path.strip_prefix(parent)?.first().cloned();
    let rank = |name: &str| layers.iter().position(|&layer| layer == name);
    // An item that the parent re-exports belongs to the child that defines it.
    let mut exports = Vec::new();
    find_paths(&sources[parent], parent, &["use"], &mut exports);
    let rank_of_item = |name: &String| {
        let export = || exports.iter().find(|path| path.last() == Some(name));
        rank(name).or_else(|| rank(&child(export()?)?))
    };

    let mut faults = Vec::new();
    for (module, code) in sources {
        let Some(name) = child(module) else { continue };
        let Some(own) = rank(&name) else {
            faults.push(format!("{name} has no place in the table"));
            continue;
        };
        let mut used = Vec::new();
        find_paths(code, module, &["crate", "super"], &mut used);
        used.retain(|path| child(path).and_then(|name| rank_of_item(&name)) > Some(own));
        let module = module.join("::");
        faults.extend(used.iter().map(|path| format!("{module} uses {}", path.join("::"))));
    }
    let exists = |layer: &str| sources.keys().any(|it| child(it).as_deref() == Some(layer));
    faults.extend(layers.iter().filter(|it| !exists(it)).map(|it| format!("{it} is no module")));
    faults
}

#[test]
fn no_module_imports_from_above() {
    let mut all = Vec::new();
    for (folder, layers) in LAYERS {
        let (package, parent) = folder.split_once("/src").unwrap();
        let parent: ItemPath = parent.split('/').skip(1).map(Into::into).collect();
        let root = PathBuf::from_iter([env!("CARGO_MANIFEST_DIR"), "..", package, "src"]);
        let mut sources = Sources::new();
        read_sources(&root, Vec::new(), &mut sources);
        all.extend(faults(&sources, &parent, layers).iter().map(|it| format!("{folder}: {it}")));
    }
    assert!(all.is_empty(), "see the table in tests/layers.rs\n{}", all.join("\n"));
}

#[test]
fn every_way_of_importing_is_seen() {
    for (code, is_fault) in [
        ("use crate::high::Thing;", true),
        ("use crate::{low::Own, high::{self, Thing}};", true),
        ("use super::super::high::*;", true),
        ("fn f() { assert!(crate::high::holds()) }", true),
        ("use crate::Exported;", true),
        ("mod inner { use super::super::super::high::Thing; }", true),
        ("use super::high::OwnChild;", false),
        ("pub(crate) fn f() {} // crate::high", false),
        ("mod tests { use crate::high::Thing; }", false),
    ] {
        let files = [("", "pub use high::{Exported};"), ("low file", code), ("high", "")];
        let sources = files.map(|(module, code)| {
            (module.split_whitespace().map(Into::into).collect(), tokens(code.parse().unwrap()))
        });
        assert_eq!(!faults(&sources.into(), &[], "low high").is_empty(), is_fault, "{code}");
    }
}

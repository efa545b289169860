//! The core's settings as the keywords of the Python package, with their comments.

use std::fmt::Write;

use anyhow::Result;
use aoi_core::{Entity, Rules, Setting, View};

use crate::settings::NOTICE;

const HEAD: &str = r#"# ruff: noqa: E501

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, TypedDict


class Column(Protocol):
    """An array, or a column of a table, with a value for each entity."""

    def __array__(self) -> Any: ...


class Tier(TypedDict):
    """Changes of targets that are farther than `beyond` are due once in `every` ticks."""

    beyond: float
    every: int
"#;

const RULES: &str = r#""""An observer's settings other than its view."""

    hide: Sequence[int]
    """The ids that it never sees."""
    show: Sequence[int]
    """The ids that it always sees, unless it hides them."""
    tiers: Sequence[Tier]
    """Up to four, the nearest first.""""#;

const FIELDS: &str = r#""""An entity's fields."""

    view: Mapping[str, object] | None
    """Makes it an observer."""
    rules: Rules | None"#;

pub fn python() -> Result<String> {
    let mut out = format!("# Generated. {NOTICE}\n{HEAD}");
    class(&mut out, "ViewSettings", r#""""What any shape of view may have.""""#, View::SETTINGS)?;
    class(&mut out, "Rules", RULES, Rules::SETTINGS)?;
    class(&mut out, "Fields", FIELDS, Entity::SETTINGS)?;
    Ok(out)
}

fn class<T>(out: &mut String, name: &str, start: &str, settings: &[Setting<T>]) -> Result<()> {
    writeln!(out, "\n\nclass {name}(TypedDict, total=False):\n    {start}\n")?;
    for Setting { name, kind, doc, .. } in settings {
        let kind = match kind.trim_start_matches("Option<").trim_end_matches('>') {
            "bool" => "bool",
            "f32" => "float",
            _ => "int",
        };
        let mark = if *name == "global" { "_" } else { "" };
        writeln!(out, "    {name}{mark}: {kind} | Column | None")?;
        writeln!(out, r#"    """{}""""#, doc.concat().trim())?;
    }
    Ok(())
}

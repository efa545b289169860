//! The constants and structs of `aoi.h` as TypeScript, laid out as wasm32 has them.

use std::fmt::Write;

use anyhow::{Context, Result, bail, ensure};

use crate::header::{Declared, Header};

struct Field<'a> {
    name: &'a str,
    /// As TypeScript reads it. An array has its element's.
    kind: &'static str,
    at: usize,
}

/// The fields of a struct, and its size.
fn lay_out(declared: &[Declared], pointer_bytes: usize) -> Result<(Vec<Field<'_>>, usize)> {
    let mut fields = Vec::new();
    let (mut at, mut alignment) = (0_usize, 1);
    for Declared { c_type, pointers, name, length } in declared {
        let (kind, bytes) = match c_type.as_str() {
            _ if *pointers > 0 => ("pointer", pointer_bytes),
            "size_t" => ("u32", pointer_bytes),
            "uint32_t" => ("u32", 4),
            "int32_t" => ("i32", 4),
            "uint64_t" => ("u64", 8),
            "float" => ("f32", 4),
            _ => bail!("`{name}` has a type that the bindings do not know"),
        };
        // A later field in the padding would hold whatever an older program left there.
        ensure!(at.is_multiple_of(bytes), "there is padding before `{name}`");
        fields.push(Field { name, kind, at });
        at += bytes * length.unwrap_or(1);
        alignment = alignment.max(bytes);
    }
    ensure!(at.is_multiple_of(alignment), "there is padding at its end");
    Ok((fields, at))
}

pub fn typescript(header: &Header) -> Result<String> {
    let mut out = "// Generated from aoi.h by `cargo xtask generate`.\n".to_owned();

    // AOI_SHAPE_RECT becomes AOI_SHAPE.rect. The statuses have no prefix of their own.
    let constants: Vec<_> = header
        .constants
        .iter()
        .map(|(name, value)| (name.trim_start_matches("AOI_"), value))
        .collect();
    let prefix = |name: &str| name.split('_').next().unwrap_or_default().to_owned();
    let group = |name: &str| {
        let members = constants.iter().filter(|other| prefix(other.0) == prefix(name)).count();
        if members > 1 { prefix(name) } else { "STATUS".into() }
    };
    for members in constants.chunk_by(|a, b| group(a.0) == group(b.0)) {
        let group = group(members[0].0);
        writeln!(out, "\nexport const AOI_{group} = {{")?;
        for (name, value) in members {
            let name = name.trim_start_matches(&format!("{group}_")).to_lowercase();
            writeln!(out, "  {name}: {value},")?;
        }
        writeln!(out, "}} as const;")?;
    }

    for (name, body) in &header.structs {
        lay_out(body, 8).with_context(|| format!("{name}, with 64-bit pointers"))?;
        let (fields, bytes) = lay_out(body, 4).with_context(|| name.to_owned())?;
        writeln!(out, "\nexport const {name} = {{\n  bytes: {bytes},\n  at: {{")?;
        fields.iter().try_for_each(|field| writeln!(out, "    {}: {},", field.name, field.at))?;
        writeln!(out, "  }},\n  types: {{")?;
        fields
            .iter()
            .try_for_each(|field| writeln!(out, "    {}: {:?},", field.name, field.kind))?;
        writeln!(out, "  }},\n}} as const;")?;
    }
    Ok(out)
}

#[test]
fn fields_follow_each_other_and_padding_is_refused() {
    let lay = |fields: &[(&str, usize, Option<usize>)], pointer_bytes| {
        let declare = |&(c_type, pointers, length): &(&str, _, _)| Declared {
            c_type: c_type.into(),
            pointers,
            name: "a".into(),
            length,
        };
        let fields: Vec<_> = fields.iter().map(declare).collect();
        let (fields, bytes) = lay_out(&fields, pointer_bytes).ok()?;
        Some((Vec::from_iter(fields.iter().map(|it| it.at)), bytes))
    };
    let [size, text, id] = [("uint32_t", 0, None), ("char", 1, None), ("uint64_t", 0, None)];
    let fields = [size, ("float", 0, Some(3)), text, ("size_t", 0, None), id];
    assert_eq!(lay(&fields, 4), Some((vec![0, 4, 16, 20, 24], 32)));
    for fields in [&[size, text][..], &[id, size], &[("double", 0, None)]] {
        assert_eq!(lay(fields, 8), None, "{fields:?}");
    }
}

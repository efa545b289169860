//! The C header: every declaration stays as it is, except that a struct with a `size` may grow,
//! and give a meaning to a last field that is `reserved`.

use anyhow::Result;

/// Each `#define` and each top-level declaration, without comments or layout.
fn declarations(header: &str) -> Vec<String> {
    let (mut all, mut open) = (Vec::new(), String::new());
    for line in header.lines().map(|line| line.split("//").next().unwrap_or_default().trim()) {
        if line.starts_with("#define") {
            all.push(line.into());
        } else if !["#", "/*", "extern"].iter().any(|start| line.starts_with(start)) && line != "}"
        {
            open = format!("{open} {line}");
            if line.ends_with(';') && open.matches('{').count() == open.matches('}').count() {
                all.push(
                    std::mem::take(&mut open).split_whitespace().collect::<Vec<_>>().join(" "),
                );
            }
        }
    }
    all
}

pub fn breaks(earlier: &str, now: &str) -> Result<Vec<String>> {
    let now = declarations(now);
    let stays =
        |old: &String| match old.split_once('}').filter(|_| old.contains("{ uint32_t size;")) {
            Some((fields, _)) => now
                .iter()
                .any(|new| new.starts_with(fields.trim_end_matches("uint32_t reserved; "))),
            None => now.contains(old),
        };
    let lost = declarations(earlier).into_iter().filter(|old| !stays(old));
    Ok(lost.map(|old| format!("gone or changed: {old}")).collect())
}

#[test]
fn only_additions_pass() {
    let header = include_str!("../../../bindings/c/include/aoi.h");
    for (old, new, broken) in [
        ("} AoiView;", "float more;\n} AoiView;", 0),
        ("// Turns", "void aoi_more(void);\n// Spins", 0),
        ("} AoiEvent;", "float more;\n} AoiEvent;", 1),
        ("  float dx;", "  float more;\n  float dx;", 1),
        ("AOI_FULL 3", "AOI_FULL 5", 1),
        ("uint32_t k,", "size_t k,", 1),
        ("bool was_visible", "int was_visible", 1),
    ] {
        assert!(header.contains(old));
        assert_eq!(breaks(header, &header.replace(old, new)).unwrap().len(), broken, "{new}");
    }
}

//! The declarations of `aoi.h`, from which the other languages' are generated.

use anyhow::{Context, Result};

/// A field, a parameter, or a function with its result.
pub struct Declared {
    /// Without `const`, `struct` or stars.
    pub c_type: String,
    pub pointers: usize,
    pub name: String,
    /// For an array.
    pub length: Option<usize>,
}

#[derive(Default)]
pub struct Header {
    pub constants: Vec<(String, String)>,
    pub structs: Vec<(String, Vec<Declared>)>,
    pub functions: Vec<(Declared, Vec<Declared>)>,
}

/// Each `#define` and each top-level declaration, without comments or layout.
pub fn declarations(header: &str) -> Vec<String> {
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

fn declared(text: &str) -> Result<Declared> {
    let words = text.split([' ', '*', '[', ']']);
    let mut words = words.filter(|word| !["", "const", "struct"].contains(word));
    let mut next = || words.next().with_context(|| format!("`{text}` needs a type and a name"));
    Ok(Declared {
        c_type: next()?.into(),
        pointers: text.matches('*').count(),
        name: next()?.into(),
        length: next().ok().map(str::parse).transpose()?,
    })
}

fn list(text: &str, separator: char) -> Result<Vec<Declared>> {
    text.split(separator)
        .filter(|item| !["", "void"].contains(&item.trim()))
        .map(declared)
        .collect()
}

pub fn parse(text: &str) -> Result<Header> {
    let mut header = Header::default();
    for line in declarations(text) {
        let parts: Vec<_> = line.split(['{', '}', '(', ')']).collect();
        match (line.split(' ').collect::<Vec<_>>().as_slice(), parts.as_slice()) {
            (&["#define", name, value], _) => header.constants.push((name.into(), value.into())),
            (&["typedef", "struct", name, ..], [_, fields, _]) => {
                header.structs.push((name.into(), list(fields, ';')?));
            }
            (_, [function, parameters, _]) => {
                header.functions.push((declared(function)?, list(parameters, ',')?));
            }
            _ => {}
        }
    }
    Ok(header)
}

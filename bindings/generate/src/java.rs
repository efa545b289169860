//! The core's settings as the setters of the Java package, with their comments.

use std::fmt::Write;

use anyhow::{Result, bail};
use aoi_core::Setting;
use heck::ToLowerCamelCase;

use crate::settings::NOTICE;

/// The class that `of` extends.
pub fn java<T>(of: &str, settings: &[Setting<T>]) -> Result<String> {
    let mut out = format!(
        "// Generated. {NOTICE}

package aoi.engine;

import java.util.Map;

/** The settings of {{@link {of}}}. Each setter gives a copy. */
public abstract class {of}Settings extends Fields<{of}> {{
    {of}Settings(Map<String, String> values) {{
        super(values);
    }}
"
    );
    for Setting { name, kind, doc, .. } in settings {
        let (primitive, boxed, json) = match *kind {
            "bool" => ("boolean", "", "Boolean.toString(value)".into()),
            "f32" | "Option<f32>" => ("float", "Float", format!("number(\"{name}\", value)")),
            // Bits and tags use all 32, where a count must not be negative.
            "u32" => ("int", "", "Integer.toUnsignedString(value)".into()),
            "u16" | "i32" | "Option<u32>" => ("int", "Integer", "Integer.toString(value)".into()),
            "Option<u64>" => ("long", "Long", "Long.toUnsignedString(value)".to_owned()),
            _ => bail!("Java has no form for {kind}"),
        };
        let (method, mut line) = (name.to_lower_camel_case(), String::new());
        writeln!(out, "\n    /**")?;
        for word in doc.concat().split_whitespace() {
            if line.len() + word.len() > 110 {
                writeln!(out, "     *{}", std::mem::take(&mut line))?;
            }
            line.extend([" ", word]);
        }
        writeln!(
            out,
            r#"     *{line}
     */
    public {of} {method}({primitive} value) {{
        return with("{name}", {json});
    }}"#
        )?;
        if kind.starts_with("Option") {
            writeln!(
                out,
                r#"
    /** As {{@link #{method}({primitive})}}, and {{@code null}} clears it. */
    public {of} {method}({boxed} value) {{
        return value == null ? with("{name}", "null") : {method}(value.{primitive}Value());
    }}"#
            )?;
        }
    }
    Ok(out + "}\n")
}

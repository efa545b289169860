//! Fields of CSV that neither a spreadsheet nor a terminal will act on.

use std::fmt;

use aoi_formats::Id;

pub struct IdField<'a>(pub &'a Id);

impl fmt::Display for IdField<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Id::Text(_) = self.0 else { return self.0.fmt(f) };
        let text = self.0.to_string();
        let is_formula = text.starts_with(['=', '+', '-', '@']) && text.parse::<f64>().is_err();
        f.write_str(&quoted(if is_formula { format!("'{text}") } else { text }))
    }
}

/// A semicolon is quoted too, since spreadsheets in much of the world split there.
pub fn quoted(text: String) -> String {
    if text.contains([',', '"', ';']) { format!("\"{}\"", text.replace('"', "\"\"")) } else { text }
}

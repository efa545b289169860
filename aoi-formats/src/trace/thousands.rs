//! Whether a mark that is read as a decimal one groups thousands, as a spreadsheet's `1,250` may.

/// What some numbers of one kind say about their mark.
#[derive(Default)]
pub struct Thousands {
    /// The first number with a mark, and its line.
    first: Option<(Box<str>, u32)>,
    /// Whether any has three digits and no mark, as those just below a thousand would.
    has_hundreds: bool,
    is_disproved: bool,
}

impl Thousands {
    /// `texts` are each with its line.
    pub fn of(texts: &[(Box<str>, u32)]) -> Self {
        let mut thousands = Self::default();
        texts.iter().for_each(|(text, line)| thousands.add(text, *line));
        thousands
    }

    pub fn add(&mut self, text: &str, line: u32) {
        if self.is_disproved {
            return;
        }
        match text.trim_start_matches('-').as_bytes() {
            digits if digits.len() <= 3 && digits.iter().all(u8::is_ascii_digit) => {
                self.has_hundreds |= digits.len() == 3;
            }
            [b'1'..=b'9', rest @ .., b',' | b'.', a, b, c]
                if rest.len() <= 2 && rest.iter().chain([a, b, c]).all(u8::is_ascii_digit) =>
            {
                self.first.get_or_insert_with(|| (text.into(), line));
            }
            _ => self.is_disproved = true,
        }
    }

    /// A number that likely has such a mark, and its line. `separator` splits the file's rows.
    pub fn suspect(&self, separator: u8) -> Option<(&str, u32)> {
        let (text, line) = self.first.as_ref().filter(|_| !self.is_disproved)?;
        // Where commas split the fields, the decimal mark is nearly always a point.
        let is_likely = if separator == b',' { text.contains(',') } else { self.has_hundreds };
        is_likely.then_some((text, *line))
    }
}

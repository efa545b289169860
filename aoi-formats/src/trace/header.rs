//! A line that names the columns.

use super::columns::Role;
use super::fields::{comment, fields, used_width};
use super::names::Roles;

#[derive(Clone, Default)]
pub struct Header {
    pub line: String,
    pub separator: u8,
    pub names: Vec<String>,
    /// By column: all else that is said about it, such as its unit.
    pub remarks: Vec<String>,
    pub roles: Roles,
}

impl Header {
    /// `None` if `find` gives the line no x and y, however it is split.
    pub fn parse(line: &str, find: impl Fn(&[String]) -> Roles) -> Option<Self> {
        // Blanks come last here, since they may be part of a name.
        let header = [b'\t', b';', b'|', b',', b' '].into_iter().find_map(|separator| {
            let mut header = Self::split(line, separator);
            header.roles = find(&header.names);
            header.roles.has_position().then_some(header)
        })?;
        // A comment that happens to mention x and y names no id.
        (!header.is_comment() || header.roles.has(Role::Id) || header.names.len() == 2)
            .then_some(header)
    }

    pub fn split(line: &str, separator: u8) -> Self {
        let mut header = Self { line: line.to_owned(), separator, ..Self::default() };
        for name in fields(comment(line).unwrap_or(line).trim_start_matches(' '), separator) {
            if separator == b' ' && name.starts_with(['(', '[']) {
                header.remarks.last_mut().into_iter().for_each(|remark| remark.push_str(&name));
            } else {
                header.names.push(name);
                header.remarks.push(String::new());
            }
        }
        header.names.truncate(used_width(&header.names));
        header
    }

    pub fn is_comment(&self) -> bool {
        comment(&self.line).is_some()
    }

    /// Takes in a row of labels or units that follows the header.
    pub fn add_remarks(&mut self, line: &str) {
        for (remark, field) in self.remarks.iter_mut().zip(fields(line, self.separator)) {
            remark.extend([" ", &field]);
        }
    }
}

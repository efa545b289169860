//! A source of rows: a file of some kind, or a table that another language holds.

use anyhow::Result;

/// What a source says about its columns.
#[derive(Clone, Default)]
pub struct Header {
    /// One for each column. All are empty if the source names none.
    pub names: Vec<String>,
    /// By column: what the lines below the names say about it. It may be shorter than `names`.
    pub remarks: Vec<String>,
    /// Between the fields of a text file, where a space stands for any run of blanks.
    pub separator: Option<u8>,
}

impl Header {
    pub fn is_named(&self) -> bool {
        self.names.iter().any(|name| !name.is_empty())
    }
}

/// Takes a row's line, and the values that were asked for. A value that is missing is empty.
pub type Visit<'a> = &'a mut dyn FnMut(u32, &[&str]) -> Result<()>;

pub trait Rows {
    fn header(&self) -> &Header;

    /// Visits every row, with the values of `columns` in that order. The first two of them are x and y.
    /// It may be called again.
    fn read(&self, columns: &[usize], visit: Visit<'_>) -> Result<()>;
}

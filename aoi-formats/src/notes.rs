//! What a reader tells the user about a file that it did read.

#[derive(Clone, Debug, Default)]
pub struct Notes {
    /// What was assumed or changed.
    pub facts: Vec<String>,
    /// Signs that the file was misread, each with its cure.
    pub warnings: Vec<String>,
}

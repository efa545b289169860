//! What a reader tells the user about a file that it did read.

#[derive(Clone, Debug, Default)]
pub struct Notes {
    /// What was assumed or changed.
    pub facts: Vec<String>,
    /// What is wrong with a file that could be read in part.
    pub warnings: Vec<String>,
}

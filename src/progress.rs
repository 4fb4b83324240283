//! How long operations tell the user what they are doing, without printing anything themselves.

use crate::model::Warning;

/// Receives the events of an operation. Each method does nothing unless it is overridden.
pub trait Progress: Send + Sync {
    /// Something that the user should know.
    fn note(&self, _message: &str) {}

    /// A warning that must be seen even if the operation then fails.
    fn warn(&self, _warning: &Warning) {}

    /// False if the user has asked not to see warnings.
    fn shows_warnings(&self) -> bool {
        true
    }

    /// Something to show only with `--verbose`.
    fn detail(&self, _message: &str) {}

    /// A batch of downloads starts, with this many files and bytes in all.
    fn begin(&self, _files: usize, _bytes: u64) {}

    /// `position` of the `size` bytes of `file` have been downloaded.
    fn advance(&self, _file: &str, _position: u64, _size: u64) {}

    /// The batch is over, whether it went well or not.
    fn end(&self) {}
}

//! How long operations tell the user what they are doing, without printing.

pub trait Progress: Send + Sync {
    /// Something that the user should know.
    fn note(&self, _message: &str) {}
    /// Something for `--verbose`.
    fn detail(&self, _message: &str) {}
    /// A batch of downloads starts.
    fn begin(&self, _files: usize, _bytes: u64) {}
    /// `file` is done up to `position` of its `size`.
    fn advance(&self, _file: &str, _position: u64, _size: u64) {}
    /// The batch is over, whether it went well or not.
    fn end(&self) {}
}

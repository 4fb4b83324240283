//! A line of an imported file, for errors that show it.

use std::path::Path;

use crate::error::{Error, ErrorCode};
use crate::text;

pub struct SourceLine<'a> {
    pub file: &'a Path,
    /// The text of the whole file.
    pub source: &'a str,
    /// The first line is 1.
    pub number: usize,
}

impl<'a> SourceLine<'a> {
    /// The line that holds this byte of `source`.
    pub fn at_offset(file: &'a Path, source: &'a str, offset: usize) -> Self {
        Self {
            file,
            source,
            number: text::line_of(source, offset),
        }
    }

    pub fn error(&self, message: impl AsRef<str>) -> Error {
        let located = text::at_line(
            self.source,
            self.number,
            self.file.display(),
            message.as_ref(),
        );
        Error::input(ErrorCode::BadRequirements, located)
    }

    /// The folder of the file.
    pub fn folder(&self) -> &Path {
        let parent = self
            .file
            .parent()
            .filter(|folder| !folder.as_os_str().is_empty());
        parent.unwrap_or(Path::new("."))
    }
}

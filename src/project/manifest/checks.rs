//! The mistakes in a manifest that its schema cannot see, each with the line that has it.

use std::path::Path;

use super::schema::ProjectTable;
use crate::error::{Error, ErrorCode, Result};
use crate::model::{PackageName, Warning, WarningCode};
use crate::project::lock::first_marker;
use crate::{disk, text};

pub(super) struct ManifestText<'a> {
    pub path: &'a Path,
    pub source: &'a str,
}

impl ManifestText<'_> {
    /// The parser would speak of a missing comma.
    pub fn conflict_error(&self) -> Option<Error> {
        let line = first_marker(self.source)?;
        // A description may underline a heading with the same signs.
        if self.source.parse::<toml::Table>().is_ok() {
            return None;
        }
        let path = self.path.display();
        let message = format!("{path}:{line}: the manifest has git's conflict markers");
        let hint = "settle the conflict there, and then run `gpuenv resolve`, which mends the lock";
        Some(Error::input(ErrorCode::BadManifest, message).hint(hint))
    }

    pub fn check_targets(&self, table: &ProjectTable) -> Result<()> {
        for (name, target) in &table.targets {
            let header = format!("targets.{name}");
            let Some(gpus) = &target.gpus else {
                let error = self.error_at(&header, &format!("target {name} has no `gpus`"));
                return Err(error.hint("write `gpus = []` for CPU builds"));
            };
            if !gpus.is_empty() && target.platform.is_some_and(|platform| !platform.is_linux()) {
                let message = format!("target {name} has GPUs, and macOS has no CUDA");
                return Err(self.error_at(&header, &message).hint("write `gpus = []`"));
            }
        }
        Ok(())
    }

    pub fn check_index_names(&self, table: &ProjectTable) -> Result<()> {
        for name in table.indexes.keys() {
            // In a lock, `direct` stands for no index.
            if name == "direct" || name.parse::<PackageName>().is_err() {
                return Err(self.error_at(name, &format!("`{name}` cannot name an index")));
            }
        }
        Ok(())
    }

    /// A manifest is meant to be shared.
    pub fn secret_warning(&self) -> Option<Warning> {
        let number = self.source.lines().position(text::has_literal_secret)? + 1;
        let message = format!(
            "{}:{number} has a password or a token written out; write ${{VARIABLE}} in its place, or \
             use ~/.netrc",
            disk::file_name(self.path)
        );
        Some(Warning::new(WarningCode::Credentials, message))
    }

    pub fn error_at(&self, needle: &str, message: &str) -> Error {
        let mut lines = self.source.lines();
        let found =
            lines.position(|line| line.contains(needle) && !line.trim_start().starts_with('#'));
        let located = match found {
            Some(index) => text::at_line(self.source, index + 1, self.path.display(), message),
            None => format!("{}: {message}", self.path.display()),
        };
        Error::input(ErrorCode::BadManifest, located)
    }
}

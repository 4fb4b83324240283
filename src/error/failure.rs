//! The one error type that reaches the user.

use std::fmt;
use std::io;

use super::code::ErrorCode;

const DISK_FULL_HINT: &str = "free some space with `gpuenv cache prune`, \
    or point GPUENV_CACHE_DIR and GPUENV_ENV_ROOT at a larger disk";

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The broad class of an error, which decides the exit code.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// The request was valid and cannot be met, as when no solution exists.
    Refusal,
    /// Bad input or usage.
    Input,
    /// The network, the disk or the system failed.
    System,
}

#[derive(Debug, Clone)]
pub struct Error {
    pub kind: ErrorKind,
    /// A stable name for scripts, such as `no-solution`.
    pub code: ErrorCode,
    /// One line that says what failed, then any detail after a blank line.
    pub message: String,
    /// What to do next.
    pub hints: Vec<String>,
    /// The name of the file whose download failed, where a batch of them was under way.
    pub file: Option<String>,
    /// What is wrong with a malformed input, so that a caller who knows better what that input is
    /// can say so in its own message.
    pub defect: Option<String>,
}

impl Error {
    fn new(kind: ErrorKind, code: ErrorCode, message: impl Into<String>) -> Self {
        Self {
            kind,
            code,
            message: message.into(),
            hints: Vec::new(),
            file: None,
            defect: None,
        }
    }

    pub fn refusal(code: ErrorCode, message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Refusal, code, message)
    }

    pub fn input(code: ErrorCode, message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Input, code, message)
    }

    pub fn system(code: ErrorCode, message: impl Into<String>) -> Self {
        Self::new(ErrorKind::System, code, message)
    }

    pub fn usage(message: impl Into<String>) -> Self {
        Self::input(ErrorCode::Usage, message)
    }

    /// A malformed input: `not a valid WHAT: DEFECT`.
    pub fn invalid(code: ErrorCode, what: &str, defect: impl fmt::Display) -> Self {
        Self {
            defect: Some(defect.to_string()),
            ..Self::input(code, format!("not a valid {what}: {defect}"))
        }
    }

    /// Adds a line that says what to do next.
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hints.push(hint.into());
        self
    }

    /// Puts the file or step that failed before the message.
    pub fn about(mut self, subject: impl fmt::Display) -> Self {
        self.message = format!("{subject}: {}", self.message);
        self
    }

    /// Like [`Self::about`], and records the name in [`Self::file`].
    pub fn about_file(mut self, name: &str) -> Self {
        self.file = Some(name.to_owned());
        self.about(name)
    }

    /// The first line of the message.
    pub fn headline(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        if let Some(inner) = error.get_ref()
            && let Some(original) = inner.downcast_ref::<Self>()
        {
            return original.clone();
        }
        match error.kind() {
            io::ErrorKind::StorageFull
            | io::ErrorKind::QuotaExceeded
            | io::ErrorKind::FileTooLarge => {
                Self::system(ErrorCode::DiskFull, error.to_string()).hint(DISK_FULL_HINT)
            }
            _ => Self::system(ErrorCode::Io, error.to_string()),
        }
    }
}

/// Lets an implementation of `Read` return an [`Error`], which converting back recovers whole.
impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        io::Error::other(error)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_survives_being_wrapped_in_an_io_error() {
        let original = Error::refusal(ErrorCode::NoSolution, "no").hint("try this");
        let recovered = Error::from(io::Error::from(original));
        assert_eq!(recovered.kind, ErrorKind::Refusal);
        assert_eq!(recovered.code, ErrorCode::NoSolution);
        assert_eq!(recovered.hints, ["try this"]);
    }

    #[test]
    fn a_quota_counts_as_a_full_disk() {
        let code = |kind: io::ErrorKind| Error::from(io::Error::from(kind)).code;
        assert_eq!(code(io::ErrorKind::QuotaExceeded), ErrorCode::DiskFull);
        assert_eq!(code(io::ErrorKind::PermissionDenied), ErrorCode::Io);
    }

    #[test]
    fn the_headline_has_the_subject_and_none_of_the_detail() {
        let error = Error::usage("wrong\n\ndetail").about("a.toml");
        assert_eq!(error.headline(), "a.toml: wrong");
    }
}

//! The one error type that reaches the user.

use std::fmt;
use std::io;

use super::code::ErrorCode;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Whose move it is. This decides the exit code.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// The question was sound, and the answer is no.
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
}

impl Error {
    fn new(kind: ErrorKind, code: ErrorCode, message: impl Into<String>) -> Self {
        Self {
            kind,
            code,
            message: message.into(),
            hints: Vec::new(),
            file: None,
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

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hints.push(hint.into());
        self
    }

    /// Puts the file or step that failed before the message.
    pub fn about(mut self, subject: impl fmt::Display) -> Self {
        self.message = format!("{subject}: {}", self.message);
        self
    }

    /// Like [`Self::about`], and the caller can tell which file it was.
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
        if let Some(ours) = error
            .get_ref()
            .and_then(|inner| inner.downcast_ref::<Error>())
        {
            return ours.clone();
        }
        match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded | io::ErrorKind::FileTooLarge => {
                Self::system(ErrorCode::DiskFull, error.to_string()).hint(
                    "free some space with `gpuenv cache prune`, or point GPUENV_CACHE_DIR and GPUENV_ENV_ROOT at a larger disk",
                )
            }
            _ => Self::system(ErrorCode::Io, error.to_string()),
        }
    }
}

/// Lets an [`Error`] cross a `Read` boundary whole.
impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        io::Error::other(error)
    }
}

//! An error, as any command prints it.

use serde::Serialize;

use crate::error::{self, ErrorCode};
use crate::text;

/// The whole output of a command that failed.
#[derive(Serialize)]
pub struct Failure {
    error: Error,
}

impl Failure {
    pub fn new(error: &error::Error) -> Self {
        Self {
            error: Error::new(error),
        }
    }
}

#[derive(Serialize)]
pub struct Error {
    code: ErrorCode,
    message: String,
    hints: Vec<String>,
}

impl Error {
    pub fn new(error: &error::Error) -> Self {
        let hints = error.hints.iter();
        Self {
            code: error.code,
            message: text::redact_credentials(&error.message),
            hints: hints.map(|hint| text::redact_credentials(hint)).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_failure_has_a_code_a_message_and_hints() {
        let failure = Failure::new(&error::Error::usage("no").hint("try this"));
        let error = json!({ "code": "usage", "message": "no", "hints": ["try this"] });
        assert_eq!(json!(failure), json!({ "error": error }));
    }

    #[test]
    fn credentials_are_redacted_in_the_message_and_the_hints() {
        let url = "https://me:secret@example.org/simple";
        let printed = json!(Failure::new(&error::Error::usage(url).hint(url))).to_string();
        assert_eq!(printed.matches("example.org").count(), 2);
        assert!(!printed.contains("secret"));
    }
}

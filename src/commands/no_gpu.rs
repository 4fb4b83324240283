//! The error for a machine without a GPU, in the commands that have no project to name one in.

use crate::error::{Error, ErrorCode};

/// `command` is what comes before the flags.
pub(super) fn with_flags_hint(mut error: Error, command: &str) -> Error {
    if error.code == ErrorCode::NoGpu {
        error.hints = vec![
            format!(
                "name the GPU that it will run on: {command} --gpu \"RTX 3090\" --driver 570 …"
            ),
            format!("or take CPU builds: {command} --cpu …"),
        ];
    }
    error
}

//! The one error type that reaches the user, and its stable codes.

mod code;
mod failure;

pub use code::ErrorCode;
pub use failure::{Error, ErrorKind, Result};

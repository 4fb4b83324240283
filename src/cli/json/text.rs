//! The object of the commands whose result is a file's text: `export` and `completions`.

use serde::Serialize;

#[derive(Serialize)]
pub struct Text<'a> {
    pub text: &'a str,
}

//! The manifest: its errors, the commands that write it, and `pyproject.toml` in its place.

mod adding_again;
mod at_once;
mod editing;
mod errors;
mod init_beside_pyproject;
mod kept_bytes;
mod limits;
mod merging;
mod pyproject;

use crate::support::*;

/// An index with one release of each package that is named by a letter.
fn alphabet() -> Server {
    index(('a'..='z').map(|name| Wheel::new(&format!("{name} 1"))))
}

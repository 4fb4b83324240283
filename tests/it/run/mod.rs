//! `run` for scripts, with more packages, with an install first, and as Jupyter's kernel.

mod kernel;
mod scripts;
mod sync;
mod with;

use crate::support::*;

const SHOW_SIX: &str = "import six; print('six', six.__version__)";

fn server() -> Server {
    index([
        Wheel::new("six 1"),
        Wheel::new("six 2"),
        Wheel::new("plot 1").needs("six"),
    ])
}

//! What `--relax` has moved for one target.

use serde::Serialize;

use crate::model::{PackageName, PythonVersion, Version, specifiers};
use crate::resolver::Relaxation;

#[derive(Serialize)]
pub struct Relaxed<'a> {
    target: &'a str,
    /// The new Python, if it has moved.
    python: Option<PythonVersion>,
    pins: Vec<Pin<'a>>,
    breaks: Vec<String>,
    #[serde(rename = "allow-jit")]
    allow_jit: bool,
}

#[derive(Serialize)]
struct Pin<'a> {
    name: &'a PackageName,
    from: String,
    to: &'a Version,
}

impl<'a> Relaxed<'a> {
    pub fn new(relaxation: &'a Relaxation) -> Self {
        let pins = relaxation.moves.iter().map(|moved| Pin {
            name: &moved.requirement.name,
            from: specifiers(&moved.requirement).to_string(),
            to: &moved.release,
        });
        Self {
            target: &relaxation.target,
            python: relaxation.old_python.and(Some(relaxation.python)),
            pins: pins.collect(),
            breaks: relaxation.breaks.iter().map(ToString::to_string).collect(),
            allow_jit: relaxation.allows_jit,
        }
    }
}

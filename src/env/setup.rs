//! What a generation has beside its packages: its tools, and the variables that it sets.

use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::model::{Assignment, Template, Value, VariableName};
use crate::tools::{Prefix, compiler_variables};

/// Relative to the generation. No package's name starts with a dot.
pub const SETUP_FILE: &str = "gpuenv/.setup.json";

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", default)]
pub struct Setup {
    /// Where its tools are linked together.
    pub tools: Option<PathBuf>,
    /// What its nvcc is to compile for, such as `7.0;8.0`.
    pub arch_list: Option<String>,
    /// The manifest's `env`, in order.
    pub env: Vec<(VariableName, Template)>,
}

impl Setup {
    /// A generation without the file has neither tools nor variables.
    pub fn read(generation: &Path) -> io::Result<Self> {
        match fs_err::read(generation.join(SETUP_FILE)) {
            Ok(json) => Ok(serde_json::from_slice(&json).unwrap_or_default()),
            Err(error) if super::users::is_absent(&error) => Ok(Self::default()),
            Err(error) => Err(error),
        }
    }

    pub(super) fn write(&self, generation: &Path) -> io::Result<()> {
        fs_err::write(generation.join(SETUP_FILE), serde_json::to_vec(self)?)
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn prefix(&self) -> Option<Prefix> {
        Prefix::open(self.tools.as_ref()?)
    }

    pub fn has_whole_tools(&self) -> bool {
        self.tools.is_none() || self.prefix().is_some_and(|prefix| prefix.is_whole())
    }

    /// All that `run` and activation set, apart from the start of `PATH`. The manifest's come last.
    pub fn assignments(&self, prefix: Option<&Prefix>, site: &Path) -> Vec<Assignment> {
        let mut assignments = prefix.map_or(Vec::new(), |prefix| compiler_variables(prefix, site));
        if let Some(archs) = &self.arch_list {
            assignments.push(Assignment::text("TORCH_CUDA_ARCH_LIST", archs));
        }
        for (name, template) in &self.env {
            assignments.push(Assignment {
                name: name.clone(),
                value: Value::Pieces(template.pieces()),
            });
        }
        assignments
    }
}

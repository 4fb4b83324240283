//! A build's GPU code in brief, as `doctor` and `inspect` show it.

use crate::cuda::{Arch, Driver, PtxVersion, Toolkit};
use crate::model::{BuildCheck, Provenance};

/// The GPU code of all the libraries that count, taken together. The fields are keys of `--json`.
#[derive(Debug, Clone, PartialEq)]
pub struct CodeSummary {
    pub cuda: Option<Toolkit>,
    pub sass: Vec<Arch>,
    pub ptx: Vec<Arch>,
    pub ptx_version: Option<PtxVersion>,
    /// The oldest driver that runs its machine code.
    pub driver: Option<Driver>,
    pub provenance: Provenance,
}

impl From<BuildCheck<'_>> for CodeSummary {
    fn from(build: BuildCheck) -> Self {
        let code = build.summary();
        Self {
            cuda: code.toolkit,
            sass: code.sass.iter().collect(),
            ptx: code.ptx.iter().collect(),
            ptx_version: code.ptx_version,
            driver: code.toolkit.map(Driver::for_machine_code),
            provenance: build.facts.provenance,
        }
    }
}

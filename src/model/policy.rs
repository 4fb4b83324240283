//! What a project asks of a solve, beside its requirements.

use std::collections::BTreeSet;

use uv_normalize::PackageName;

use super::{ExcludeNewer, PackageSelection, Requirement, ToolSpec};
use crate::cuda::Toolkit;

/// Each field holds the manifest key of the same name.
#[derive(Debug, Clone, Default)]
pub struct Policy {
    /// Whether PyTorch comes from its nightly channel.
    pub nightly: bool,
    /// The CUDA version that frameworks must be built for.
    pub cuda: Option<Toolkit>,
    pub allow_jit: bool,
    pub prerelease: bool,
    pub exclude_newer: Option<ExcludeNewer>,
    /// The day whose releases are preferred.
    pub as_of: Option<ExcludeNewer>,
    /// Bounds on packages, which hold only if something else requires those packages.
    pub constraints: Vec<Requirement>,
    /// Requirements that replace whatever others ask of the same packages.
    pub overrides: Vec<Requirement>,
    /// Packages that are left out, whatever requires them.
    pub exclude: BTreeSet<PackageName>,
    /// Packages whose kernels never refuse them.
    pub assume_runs: BTreeSet<PackageName>,
    /// Packages that must not be built from source.
    pub no_build: PackageSelection,
    /// Packages that must be built from source.
    pub no_binary: PackageSelection,
    pub tools: Vec<ToolSpec>,
    /// Whether upstream's own wheels are offered.
    pub prebuilt: bool,
}

impl Policy {
    pub fn jit(&self) -> JitPolicy {
        if self.allow_jit {
            JitPolicy::Allow
        } else {
            JitPolicy::Deny
        }
    }
}

/// Whether to accept a build whose PTX the driver would take minutes to compile. A small build's
/// PTX is accepted either way.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum JitPolicy {
    Allow,
    Deny,
}

//! Names such as `jax` and `cupy`, which stand for whichever of several packages suits the GPU.

use serde::Deserialize;
use uv_normalize::{ExtraName, PackageName};
use uv_pep440::{Version, VersionSpecifiers};

use super::requirement_limits::deserialize_requirements;
use super::{Policy, Requirement};
use crate::cuda::Toolkit;

/// A name that means "the build for my GPU".
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Family {
    /// Whether a dependency's request means that too, or only the manifest's.
    pub transitive: bool,
    /// Whether the plain package serves a CPU target.
    pub runs_on_cpu: bool,
    /// Whether it also serves a target whose GPU nobody has named.
    #[serde(default)]
    pub needs_no_gpu: bool,
    /// A manifest that asks for one of these extras has made the choice itself.
    #[serde(default)]
    pub extras: Vec<ExtraName>,
    /// The preferred one first.
    pub members: Vec<FamilyMember>,
}

/// One way to meet a request for a family.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct FamilyMember {
    pub package: PackageName,
    /// The package's extras that bring its CUDA libraries.
    #[serde(default)]
    pub extras: Vec<ExtraName>,
    #[serde(default = "VersionSpecifiers::empty")]
    pub releases: VersionSpecifiers,
    /// The CUDA version that it is for, if that is the same in all those releases.
    pub cuda: Option<Toolkit>,
    /// The CUDA libraries that no extra brings.
    #[serde(default, deserialize_with = "deserialize_requirements")]
    pub requires: Vec<Requirement>,
    /// What to tell a user for whom it is chosen.
    pub warning: Option<String>,
    /// Whether only upstream's own wheels can provide it.
    #[serde(default)]
    pub prebuilt: bool,
    /// Whether only an old project would want it, so that doctor does not offer it.
    #[serde(default)]
    pub historic: bool,
}

impl FamilyMember {
    pub fn covers(&self, release: &Version, policy: &Policy) -> bool {
        self.releases.contains(release) && (policy.prebuilt || !self.prebuilt)
    }
}

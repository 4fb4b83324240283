//! The kinds of thing in a manifest on which a target's solution depends.

use crate::cuda::Toolkit;
use crate::model::{
    Dependency, ExcludeNewer, ExtraOrGroup, PackageName, PackageSelection, PythonRequest,
    Requirement, Sha256, ToolSpec,
};

/// One thing that a manifest asks of a target. The lock is out of date when these change.
#[derive(Debug, Clone, Copy)]
pub enum Input<'a> {
    Python(&'a PythonRequest),
    Dependency {
        /// `None` for the main dependencies.
        extra_or_group: Option<&'a ExtraOrGroup>,
        dependency: &'a Dependency,
    },
    /// Where a package comes from, if it turns out to be needed.
    Source(&'a Dependency),
    /// The state of the files that hold a local folder's metadata.
    FolderMetadata {
        name: &'a PackageName,
        fingerprint: Sha256,
    },
    Conflict(&'a [ExtraOrGroup]),
    Nightly,
    Cuda(Toolkit),
    AllowJit,
    Prebuilt,
    Tool(&'a ToolSpec),
    Prerelease,
    SameVersions,
    ExcludeNewer(ExcludeNewer),
    AsOf(ExcludeNewer),
    Constraint(&'a Requirement),
    Override(&'a Requirement),
    Exclude(&'a PackageName),
    AssumeRuns(&'a PackageName),
    NoBuild(&'a PackageSelection),
    NoBinary(&'a PackageSelection),
    /// A package that comes from one named index alone.
    IndexPackage {
        index: &'a str,
        package: &'a PackageName,
    },
}

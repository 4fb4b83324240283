//! What a source build needs from the resolver and the installer.

use std::path::Path;

use super::request::BuildRequest;
use crate::error::Result;
use crate::model::{Dependency, PackageName};
use crate::project::LockedPackage;
use crate::python::Interpreter;

/// Provides the environment in which a build backend runs.
///
/// Resolving and installing can both need a build, and a build needs both of them. This trait
/// breaks that circle: `BuildDispatch` implements it, and a test can stand in for it.
pub trait BuildContext {
    /// Chooses the packages of the environment that builds `package` on this machine.
    fn resolve(
        &self,
        package: &PackageName,
        request: &BuildRequest,
        requirements: &[Dependency],
    ) -> Result<Vec<LockedPackage>>;

    /// Makes a venv with `packages` at `folder`, which must not exist.
    fn install(
        &self,
        request: &BuildRequest,
        packages: &[LockedPackage],
        python: &Interpreter,
        folder: &Path,
    ) -> Result<()>;
}

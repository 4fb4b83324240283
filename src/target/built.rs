//! Whether the packages that were built from source for a target run on this machine.
//!
//! A build compiles kernels for the target's GPUs alone, and only its result shows whether it
//! compiles any. So the lock cannot tell, and the built libraries are asked.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::context::Context;
use crate::env::{PackageIdentity, PreparedPackage};
use crate::error::{Error, ErrorCode, Result};
use crate::model::{Glibc, Hardware, IncompatibleBuild, PackageName, UnsupportedGpu};
use crate::project::{LockedTarget, Manifest};
use crate::text::Number;
use crate::wheel::Binary;
use crate::{build, machine, settings};

const ADD_TARGET_HINT: &str =
    "add this machine as a target, and install: gpuenv detect --save NAME && gpuenv install";

/// A target, and a machine whose GPUs it does not build for.
pub struct BuiltCode<'a> {
    target: &'a LockedTarget,
    machine: Hardware,
    /// The project's folder.
    root: PathBuf,
}

/// A built package none of whose libraries with kernels runs.
pub struct UnsuitedBuild {
    name: PackageName,
    label: String,
    reason: IncompatibleBuild,
}

impl fmt::Display for UnsuitedBuild {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reason = self.reason.describe(Number::Singular);
        write!(f, "{} {} {reason}", self.name, self.label)
    }
}

/// This machine, with the GPUs that can be used.
pub fn this_machine(context: &Context) -> Result<Hardware> {
    let machine = context.machine()?;
    let mut gpus = machine.known_gpus()?;
    for UnsupportedGpu { gpu, driver, .. } in machine.unsupported_gpus() {
        if !machine.is_seen_running(gpu.capability, driver) {
            gpus.retain(|other| *other != gpu);
        }
    }
    Ok(Hardware {
        gpus,
        driver: machine.effective_driver(),
        platform: machine::platform(),
        glibc: machine.glibc.unwrap_or(Glibc::DEFAULT),
    })
}

/// Do kernels that are compiled for the target's GPUs run on all of the machine's?
pub fn builds_for(target: &LockedTarget, machine: &Hardware) -> bool {
    machine.capabilities().all(|gpu| {
        let mut own = target.gpus.iter().flatten().map(|own| own.capability);
        own.any(|own| own.major == gpu.major && own.minor <= gpu.minor)
    })
}

/// The error for a machine that no target suits. `reasons` has a line for each.
pub fn no_target(machine: &Hardware, reasons: &str) -> Error {
    let message = format!("none of the lock's targets runs on {machine}\n\n{reasons}");
    Error::refusal(ErrorCode::NoTarget, message).hint(ADD_TARGET_HINT)
}

impl<'a> BuiltCode<'a> {
    /// `None` in the usual case, that whatever is built for the target runs on this machine.
    pub fn here(context: &Context, target: &'a LockedTarget) -> Option<Self> {
        if target.gpus.as_ref().is_none_or(Vec::is_empty) {
            return None;
        }
        let machine = this_machine(context).ok()?;
        if builds_for(target, &machine) {
            return None;
        }
        let root = Manifest::locate(&context.folder)?.parent()?.to_owned();
        Some(Self {
            target,
            machine,
            root,
        })
    }

    pub fn first_unsuited_of(&self, packages: &[PreparedPackage]) -> Option<UnsuitedBuild> {
        packages.iter().find_map(|package| {
            self.unsuited(&package.identity, || {
                Some(package.contents.binaries.clone())
            })
        })
    }

    /// Of the packages in the target's environment.
    pub fn first_unsuited_installed(&self, context: &Context) -> Option<UnsuitedBuild> {
        let environments = context.environments(&self.root);
        let generation = environments.current(self.target.name.as_str())?;
        generation.state.packages.iter().find_map(|package| {
            let binaries = || Some(generation.contents(&package.identity.name)?.binaries);
            self.unsuited(&package.identity, binaries)
        })
    }

    /// Fails if there is an unsuited build.
    pub fn refuse(&self, unsuited: Option<UnsuitedBuild>) -> Result<()> {
        let Some(unsuited) = unsuited else {
            return Ok(());
        };
        let reason = format!("{}: {unsuited}", self.target.name);
        Err(no_target(&self.machine, &reason))
    }

    fn unsuited(
        &self,
        identity: &PackageIdentity,
        in_wheel: impl FnOnce() -> Option<Vec<Binary>>,
    ) -> Option<UnsuitedBuild> {
        let binaries = match self.target.get(&identity.name) {
            _ if identity.seed => return None,
            Some(locked) if locked.is_wheel() => return None,
            Some(locked) => match locked.source.as_ref().filter(|origin| origin.editable) {
                Some(origin) => binaries_in(&settings::local_path(origin, &self.root)?),
                None => in_wheel()?,
            },
            // The project itself, which is installed editable.
            None => binaries_in(&self.root),
        };
        let mut reasons = binaries.iter().filter_map(|binary| {
            let code = &binary.main.as_ref()?.code;
            let mut gpus = self.machine.capabilities();
            Some(gpus.find_map(|gpu| code.runs_on(gpu, self.machine.driver).err()))
        });
        let first = reasons.next()??;
        if reasons.any(|reason| reason.is_none()) {
            return None;
        }
        Some(UnsuitedBuild {
            name: identity.name.clone(),
            label: identity.label.clone(),
            reason: IncompatibleBuild::Code(first),
        })
    }
}

/// An editable build leaves its libraries in the source folder.
fn binaries_in(folder: &Path) -> Vec<Binary> {
    let libraries = build::libraries_in(folder);
    let binaries = libraries.iter().map(|path| Binary::read_file("", path));
    binaries.flatten().collect()
}

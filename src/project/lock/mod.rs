//! `gpuenv.lock`. It names files by index name, file name and hash, so it works unchanged behind any mirror.

mod asked;

pub use asked::{Asked, AskedEntry};

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::TargetName;
use crate::cuda::{ArchSet, Capability, Driver, GpuCode, Toolkit};
use crate::error::{Error, ErrorCode, Result};
use crate::model::{
    ExtraOrGroup, File, Glibc, Gpu, Hardware, IncompatibleBuild, IndexName, Origin, PackageName,
    Platform, PythonVersion, Sha256, Target, Version, Warning,
};
use crate::{disk, text};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lock {
    version: u32,
    pub targets: Vec<LockedTarget>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LockedTarget {
    pub name: TargetName,
    /// Where parts conflict, a target has one entry for each way to choose. These are the parts that this one lacks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub without: Vec<ExtraOrGroup>,
    /// With a patch number: that release or a later one of its minor.
    pub python: PythonVersion,
    pub platform: Platform,
    pub glibc: Glibc,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub driver: Option<Driver>,
    /// Absent when nobody said and no package cared. Empty for CPU builds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpus: Option<Vec<Gpu>>,
    pub asked: Asked,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Warning>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub packages: Vec<LockedPackage>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct LockedPackage {
    pub name: PackageName,
    pub version: Version,
    pub index: IndexName,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Origin>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// A git checkout and a folder have no file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sha256: Option<Sha256>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<u64>,
    /// The manifest asks for it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub direct: bool,
    /// A framework pins it with `==`, so its own GPU code does not decide where the target runs.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub framework_pin: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub only: Vec<ExtraOrGroup>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dependencies: Vec<PackageName>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpu: Option<LockedGpu>,
}

/// Where a build runs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LockedGpu {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cuda: Option<Toolkit>,
    /// The oldest driver that runs its machine code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub driver: Option<Driver>,
    #[serde(default, skip_serializing_if = "ArchSet::is_empty")]
    pub sass: ArchSet,
    /// Only PTX that the target may use.
    #[serde(default, skip_serializing_if = "ArchSet::is_empty")]
    pub ptx: ArchSet,
}

#[derive(Deserialize)]
struct Header {
    version: u32,
}

impl Lock {
    const VERSION: u32 = 1;

    pub fn new(targets: Vec<LockedTarget>) -> Self {
        Self {
            version: Self::VERSION,
            targets,
        }
    }

    pub fn path(root: &Path) -> PathBuf {
        root.join("gpuenv.lock")
    }

    pub fn read(root: &Path) -> Result<Option<Self>> {
        let path = Self::path(root);
        if !path.exists() {
            return Ok(None);
        }
        let source = text::read(&path, 64 << 20)?;
        let redo = "restore it from version control, or delete it and run `gpuenv resolve`";
        let lock = text::parse_toml::<Self>(&source, path.display(), ErrorCode::BadLock);
        let version = lock
            .as_ref()
            .map(|lock| lock.version)
            .ok()
            .or_else(|| Some(toml::from_str::<Header>(&source).ok()?.version));
        if let Some(version) = version.filter(|&version| version > Self::VERSION) {
            let message = format!(
                "{} has format version {version}, and this gpuenv reads up to {}",
                path.display(),
                Self::VERSION
            );
            return Err(Error::input(ErrorCode::NewerLock, message).hint("upgrade gpuenv"));
        }
        let lock = lock.map_err(|error| error.hint(redo))?;
        for package in lock.targets.iter().flat_map(|target| &target.packages) {
            if let Some(flaw) = package.flaw() {
                let line = source
                    .lines()
                    .position(|line| line.contains(&format!("name = \"{}\"", package.name)))
                    .unwrap_or(0);
                return Err(Error::input(
                    ErrorCode::BadLock,
                    text::at_line(
                        &source,
                        line + 1,
                        path.display(),
                        &format!("{} {flaw}", package.name),
                    ),
                )
                .hint(redo));
            }
        }
        Ok(Some(lock))
    }

    pub fn save(&self, root: &Path) -> Result<()> {
        let body = text::write_toml(self, &["gpus", "gpu", "warnings"])?;
        Ok(disk::save(
            &Self::path(root),
            format!(
                "# Written by `gpuenv resolve`. Commit it, and edit the manifest instead.\n{body}"
            )
            .as_bytes(),
        )?)
    }

    /// Each target's first entry.
    pub fn distinct_targets(&self) -> impl Iterator<Item = &LockedTarget> {
        self.targets
            .chunk_by(|a, b| a.name == b.name)
            .filter_map(<[_]>::first)
    }

    pub fn get(&self, name: &str) -> Option<&LockedTarget> {
        self.targets.iter().find(|target| target.name.0 == name)
    }

    pub fn named(&self, name: &str) -> Result<&LockedTarget> {
        self.get(name).ok_or_else(|| {
            Error::input(
                ErrorCode::UnknownTarget,
                format!("there is no target `{name}`"),
            )
            .hint(format!(
                "the lock has {}",
                text::list(self.distinct_targets().map(|target| &target.name))
            ))
        })
    }

    /// The entry of a target that has all of `parts`.
    pub fn entry_with(
        &self,
        name: &TargetName,
        parts: &BTreeSet<ExtraOrGroup>,
    ) -> Result<&LockedTarget> {
        let entries = || self.targets.iter().filter(|target| target.name == *name);
        entries()
            .find(|target| !target.without.iter().any(|part| parts.contains(part)))
            .ok_or_else(|| {
                let clashing = parts
                    .iter()
                    .filter(|part| entries().any(|target| target.without.contains(part)));
                Error::usage(format!(
                    "{} are declared to conflict, so only one can be installed at a time",
                    text::list(clashing)
                ))
            })
    }
}

impl LockedTarget {
    pub fn hardware(&self) -> Hardware {
        Hardware {
            gpus: self.gpus.clone().unwrap_or_default(),
            driver: self.driver,
            platform: self.platform,
            glibc: self.glibc,
        }
    }

    pub fn target(&self) -> Target {
        Target {
            name: self.name.to_string(),
            hardware: self.hardware(),
            python: self.python,
        }
    }

    pub fn is_cpu(&self) -> bool {
        self.gpus.as_ref().is_some_and(Vec::is_empty)
    }

    pub fn get(&self, name: &PackageName) -> Option<&LockedPackage> {
        self.packages.iter().find(|package| package.name == *name)
    }

    pub fn selected<'a>(
        &'a self,
        parts: &'a BTreeSet<ExtraOrGroup>,
    ) -> impl Iterator<Item = &'a LockedPackage> {
        self.packages.iter().filter(|package| {
            package.only.is_empty() || package.only.iter().any(|part| parts.contains(part))
        })
    }

    /// A package that another depends on and that is not there, as after a bad merge.
    pub fn missing_dependency(&self) -> Option<MissingDependency> {
        let names: BTreeSet<_> = self.packages.iter().map(|package| &package.name).collect();
        self.packages.iter().find_map(|package| {
            let missing = package
                .dependencies
                .iter()
                .find(|name| !names.contains(name))?;
            Some(MissingDependency {
                name: missing.clone(),
                dependent: package.name.clone(),
            })
        })
    }

    #[deprecated(note = "use missing_dependency")]
    pub fn gap(&self) -> Option<String> {
        self.missing_dependency().as_ref().map(ToString::to_string)
    }

    /// Why its builds do not run on `machine`, if they do not.
    pub fn incompatibility(&self, machine: &Hardware) -> Option<IncompatibleTarget> {
        if self.platform != machine.platform {
            return Some(IncompatibleTarget::Platform(self.platform));
        }
        self.packages.iter().find_map(|package| {
            let reason = self
                .incompatible_code(package, machine)
                .or_else(|| incompatible_glibc(package, machine))?;
            Some(IncompatibleTarget::Package {
                name: package.name.clone(),
                version: package.version.clone(),
                reason,
            })
        })
    }

    #[deprecated(note = "use incompatibility")]
    pub fn objection(&self, machine: &Hardware) -> Option<String> {
        self.incompatibility(machine)
            .as_ref()
            .map(ToString::to_string)
    }

    fn incompatible_code(
        &self,
        package: &LockedPackage,
        machine: &Hardware,
    ) -> Option<IncompatibleBuild> {
        if package.framework_pin || self.is_cpu() {
            return None;
        }
        let gpu = package.gpu.as_ref()?;
        let code = GpuCode {
            toolkit: gpu.cuda,
            sass: gpu.sass.clone(),
            ptx: gpu.ptx.clone(),
            ptx_version: None,
        };
        machine
            .capabilities()
            .filter(|&capability| !self.was_solved_for(capability, machine.driver))
            .find_map(|capability| code.runs_on(capability, machine.driver).err())
            .map(IncompatibleBuild::Code)
    }

    /// The solver has already accepted such a GPU, from more facts than the lock holds.
    fn was_solved_for(&self, capability: Capability, driver: Option<Driver>) -> bool {
        let mut gpus = self.gpus.iter().flatten();
        gpus.any(|gpu| gpu.capability == capability) && driver >= self.driver
    }
}

fn incompatible_glibc(package: &LockedPackage, machine: &Hardware) -> Option<IncompatibleBuild> {
    let needs = package.wheel()?.glibc()?;
    let has = machine.glibc;
    (needs > has).then_some(IncompatibleBuild::Glibc { needs, has })
}

/// Why a locked target does not run on a machine.
#[derive(Debug, Clone, PartialEq)]
pub enum IncompatibleTarget {
    /// The target is for this platform, and the machine has another.
    Platform(Platform),
    /// The first of its packages that does not run there.
    Package {
        name: PackageName,
        version: Version,
        reason: IncompatibleBuild,
    },
}

impl fmt::Display for IncompatibleTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Platform(platform) => write!(f, "it is for {platform}"),
            Self::Package {
                name,
                version,
                reason,
            } => {
                write!(f, "{name} {version} {}", reason.predicate(false))
            }
        }
    }
}

/// A package that a locked target should hold and does not.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MissingDependency {
    pub name: PackageName,
    /// The package that depends on it.
    pub dependent: PackageName,
}

/// Continues a sentence whose subject is the target.
impl fmt::Display for MissingDependency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "lacks {}, which {} needs", self.name, self.dependent)
    }
}

impl LockedPackage {
    pub fn bare(name: PackageName, version: Version, index: IndexName) -> Self {
        let (source, commit, file, sha256, size, direct, framework_pin, only, dependencies, gpu) =
            Default::default();
        Self {
            name,
            version,
            index,
            source,
            commit,
            file,
            sha256,
            size,
            direct,
            framework_pin,
            only,
            dependencies,
            gpu,
        }
    }

    pub fn wheel(&self) -> Option<File> {
        Some(File::at(&"file:///".parse().ok()?, self.file.as_ref()?))
            .filter(|file| file.wheel.is_some())
    }

    pub fn is_wheel(&self) -> bool {
        self.file
            .as_ref()
            .is_some_and(|file| file.ends_with(".whl"))
    }

    /// `1.9.0+cu111`, or `0.4.0 (cu91)` where the version does not tell.
    pub fn label(&self) -> String {
        match (self.index.variant(), &self.commit) {
            (Some(variant), _) if !self.version.is_local() => {
                format!("{} ({variant})", self.version)
            }
            (_, Some(commit)) => {
                format!("{} ({})", self.version, commit.get(..10).unwrap_or(commit))
            }
            _ => self.version.to_string(),
        }
    }

    fn flaw(&self) -> Option<&'static str> {
        let is_commit = |commit: &String| {
            matches!(commit.len(), 40 | 64) && commit.bytes().all(|c| c.is_ascii_hexdigit())
        };
        let is_git = matches!(
            self.source,
            Some(Origin {
                location: crate::model::Location::Git { .. },
                ..
            })
        );
        if self
            .file
            .as_ref()
            .is_some_and(|file| file.contains(['/', '\0']) || file.starts_with('.'))
        {
            Some("has a file name that is no plain name")
        } else if self.file.is_some() != self.sha256.is_some()
            || (self.source.is_none() && self.file.is_none())
        {
            Some("needs both `file` and `sha256`")
        } else if is_git != self.commit.as_ref().is_some_and(is_commit) {
            Some("needs a whole `commit` beside its git `source`")
        } else {
            (self.source.is_some() != (self.index == IndexName::Direct))
                .then_some("needs either an index or a `source`")
        }
    }
}

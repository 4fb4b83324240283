//! One package of a locked target.

use crate::cuda::{ArchSet, Driver, GpuCode, Toolkit};
use crate::model::{
    AskedBy, Build, ExtraOrGroup, File, IndexName, Origin, PackageName, Sha256, Version,
};

/// How many digits of a commit are shown.
const SHORT_COMMIT: usize = 10;

#[derive(Debug, Clone, PartialEq)]
pub struct LockedPackage {
    pub name: PackageName,
    pub version: Version,
    pub index: IndexName,
    /// Set when it comes from a URL, a git repository or a path, and not from an index.
    pub source: Option<Origin>,
    pub commit: Option<String>,
    /// A git checkout and a folder have no file.
    pub file: Option<String>,
    pub sha256: Option<Sha256>,
    pub size: Option<u64>,
    /// The manifest asks for it.
    pub direct: bool,
    /// A framework pins it with `==`, so its own GPU code does not decide where the target runs.
    pub framework_pin: bool,
    /// The extras and groups that need it. Empty if it is always installed.
    pub only: Vec<ExtraOrGroup>,
    pub dependencies: Vec<PackageName>,
    pub gpu: Option<LockedGpu>,
}

/// Where a build runs.
#[derive(Debug, Clone, PartialEq)]
pub struct LockedGpu {
    pub cuda: Option<Toolkit>,
    /// The oldest driver that runs its machine code.
    pub driver: Option<Driver>,
    pub sass: ArchSet,
    /// Only PTX that the target may use.
    pub ptx: ArchSet,
}

impl LockedGpu {
    pub fn code(&self) -> GpuCode {
        GpuCode {
            toolkit: self.cuda,
            sass: self.sass.clone(),
            ptx: self.ptx.clone(),
            ptx_version: None,
        }
    }
}

impl LockedPackage {
    /// A package of which nothing else is known yet.
    pub fn bare(name: PackageName, version: Version, index: IndexName) -> Self {
        Self {
            name,
            version,
            index,
            source: None,
            commit: None,
            file: None,
            sha256: None,
            size: None,
            direct: false,
            framework_pin: false,
            only: Vec::new(),
            dependencies: Vec::new(),
            gpu: None,
        }
    }

    /// Its file, if that is a wheel. Only the name is meaningful, since a lock holds no URL.
    pub fn wheel(&self) -> Option<File> {
        let base = "file:///".parse().ok()?;
        let file = File::at(&base, self.file.as_ref()?);
        file.wheel.is_some().then_some(file)
    }

    /// Its name, version and index as a build, which has no files.
    pub fn build(&self) -> Build {
        Build {
            name: self.name.clone(),
            version: self.version.clone(),
            index: self.index.clone(),
            files: Vec::new(),
        }
    }

    pub fn asked_by(&self) -> AskedBy {
        if self.direct {
            AskedBy::Project
        } else {
            AskedBy::Dependency
        }
    }

    pub fn is_wheel(&self) -> bool {
        self.file
            .as_ref()
            .is_some_and(|file| file.ends_with(".whl"))
    }

    /// `1.9.0+cu111`. Where the version does not tell the build, the variant or the commit
    /// follows: `0.4.0 (cu91)`.
    pub fn label(&self) -> String {
        let version = &self.version;
        if let Some(variant) = self.index.variant()
            && !version.is_local()
        {
            format!("{version} ({variant})")
        } else if let Some(commit) = &self.commit {
            format!(
                "{version} ({})",
                commit.get(..SHORT_COMMIT).unwrap_or(commit)
            )
        } else {
            version.to_string()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn package(version: &str, index: &str) -> LockedPackage {
        LockedPackage::bare(
            "torch".parse().unwrap(),
            version.parse().unwrap(),
            index.parse().unwrap(),
        )
    }

    #[test]
    fn a_label_names_the_variant_only_where_the_version_does_not() {
        assert_eq!(package("0.4.0", "pytorch/cu91").label(), "0.4.0 (cu91)");
        assert_eq!(
            package("1.9.0+cu111", "pytorch/cu111").label(),
            "1.9.0+cu111"
        );
    }

    #[test]
    fn a_checkout_is_labelled_with_the_start_of_its_commit() {
        let mut checkout = package("1.0", "direct");
        checkout.commit = Some("0123456789abcdef".to_owned());
        assert_eq!(checkout.label(), "1.0 (0123456789)");
    }
}

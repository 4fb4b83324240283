//! The shape of `index/builds/<package>.toml`.

use serde::{Deserialize, Serialize};

use crate::cuda::Toolkit;
use crate::error::Result;
use crate::model::{Build, Facts, PackageName, Platform, Sha256, Variant, Version};
use crate::text;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PackageBuilds {
    pub package: PackageName,
    #[serde(default)]
    pub builds: Vec<BuildRecord>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct BuildRecord {
    pub version: Version,
    pub platform: Platform,
    /// The folder of the PyTorch index. Without it, this is the default index's build.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variant: Option<Variant>,
    /// The wheel that was measured.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sha256: Option<Sha256>,
    /// For a release between two measured ones that agree: the one whose facts it is taken to share.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub like: Option<Version>,
    /// Where any other declaration comes from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub basis: Option<String>,
    #[serde(flatten)]
    pub facts: Facts,
}

impl BuildRecord {
    pub fn of_file(
        version: &Version,
        platform: Platform,
        file: &str,
        sha256: Sha256,
        facts: Facts,
    ) -> Self {
        Self {
            file: Some(file.to_owned()),
            sha256: Some(sha256),
            facts,
            ..Self::like(version, platform, None)
        }
    }

    pub fn like(version: &Version, platform: Platform, like: Option<Version>) -> Self {
        Self {
            version: version.clone(),
            platform,
            variant: None,
            file: None,
            sha256: None,
            like,
            basis: None,
            facts: Facts::default(),
        }
    }

    /// Was one of this build's own wheels measured? It speaks for those that differ only in Python version.
    pub fn measured(&self, build: &Build, platform: Platform) -> bool {
        self.platform == platform
            && self.sha256.is_some()
            && build.files.iter().any(|file| file.sha256 == self.sha256)
    }
}

impl PackageBuilds {
    pub fn file_name(package: &PackageName) -> String {
        format!("builds/{package}.toml")
    }

    pub fn facts(&self, build: &Build, platform: Platform) -> Option<Facts> {
        if let Some(record) = self
            .builds
            .iter()
            .find(|record| record.measured(build, platform))
        {
            return Some(record.facts.clone());
        }
        // Other bytes under the same name may be anything, so from here on all is declared.
        let named = build.declared();
        let variant = if build.is_labelled_cpu() {
            Some(Variant::Cpu)
        } else {
            named.toolkit.map(Variant::Cuda)
        };
        let is_variant = build.version.is_local() || build.index.variant().is_some();
        let release = build.release();
        let same_release = || {
            self.builds
                .iter()
                .filter(|record| record.platform == platform && record.version == release)
        };
        let record = match is_variant {
            true => same_release().find(|record| {
                variant.is_some()
                    && record.variant.or(record.facts.toolkit.map(Variant::Cuda)) == variant
            }),
            false => same_release().find(|record| record.variant.is_none()),
        }?;
        let facts = self.facts_of(record)?;
        Some(Facts {
            toolkit: if is_variant {
                named.toolkit
            } else {
                facts.toolkit
            },
            cxx11abi: named.cxx11abi.or(facts.cxx11abi),
            built_for: named.built_for.or(facts.built_for.clone()),
            ..facts.as_declared()
        })
    }

    /// A record's facts. A neighbour vouches for the kernels and the CUDA major, and for no more.
    pub fn facts_of(&self, record: &BuildRecord) -> Option<Facts> {
        let Some(like) = &record.like else {
            return Some(record.facts.clone());
        };
        let model = self.builds.iter().find(|other| {
            other.platform == record.platform && other.variant.is_none() && other.version == *like
        })?;
        let major = |toolkit: Option<Toolkit>| {
            toolkit.map(|toolkit| Toolkit {
                minor: None,
                ..toolkit
            })
        };
        let mut facts = Facts {
            toolkit: major(model.facts.toolkit),
            libraries: model.facts.libraries.clone(),
            ..Facts::default()
        };
        for library in &mut facts.libraries {
            library.code.toolkit = major(library.code.toolkit);
            library.code.ptx_version = None;
        }
        Some(facts)
    }

    pub fn to_toml(&self) -> Result<String> {
        let body = text::write_toml(self, &["libraries"])?;
        Ok(format!(
            "# Written by `gpuenv index scan`. docs/catalog.md explains the keys.\n{body}"
        ))
    }
}

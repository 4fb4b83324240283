//! The catalog's records of a package's builds, and which of them speaks for a given build.

use crate::cuda::{GpuCode, Toolkit};
use crate::model::{Build, Facts, Library, PackageName, Platform, Sha256, Variant, Version};

#[derive(Debug, Clone)]
pub struct PackageBuilds {
    pub package: PackageName,
    pub builds: Vec<BuildRecord>,
}

#[derive(Debug, Clone)]
pub struct BuildRecord {
    pub version: Version,
    pub platform: Platform,
    /// The folder of the PyTorch index. Without it, this is the default index's build.
    pub variant: Option<Variant>,
    /// The wheel that was measured.
    pub file: Option<String>,
    pub sha256: Option<Sha256>,
    /// For a release between two measured ones that agree: the one whose facts it is taken to have.
    pub like: Option<Version>,
    /// The source of facts that were neither measured nor taken from a neighbour.
    pub basis: Option<String>,
    /// The lines of the wheel's `METADATA` that a solve needs.
    pub metadata: Option<String>,
    pub facts: Facts,
}

impl BuildRecord {
    /// The record of a wheel that was measured.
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
            ..Self::blank(version, platform)
        }
    }

    /// The record of a release that is taken to have the facts of `neighbour`.
    pub fn like(version: &Version, platform: Platform, neighbour: &Version) -> Self {
        Self {
            like: Some(neighbour.clone()),
            ..Self::blank(version, platform)
        }
    }

    /// The record of a release between two that differ, which is taken to serve what either does.
    pub fn between(
        version: &Version,
        platform: Platform,
        ends: [&Version; 2],
        code: GpuCode,
    ) -> Self {
        let [older, newer] = ends;
        let facts = Facts {
            toolkit: code.toolkit,
            // Without a size its PTX would count as heavy, and it would be refused unread.
            libraries: vec![Library {
                code,
                bytes: Some(0),
                ..Library::default()
            }],
            ..Facts::default()
        };
        Self {
            basis: Some(format!("between {older} and {newer}")),
            facts,
            ..Self::blank(version, platform)
        }
    }

    fn blank(version: &Version, platform: Platform) -> Self {
        Self {
            version: version.clone(),
            platform,
            variant: None,
            file: None,
            sha256: None,
            like: None,
            basis: None,
            metadata: None,
            facts: Facts::default(),
        }
    }

    /// Is this the measurement of one of the build's own wheels?
    ///
    /// One wheel speaks for the others, which differ only in their version of Python.
    pub fn measured(&self, build: &Build, platform: Platform) -> bool {
        self.platform == platform
            && self.sha256.is_some()
            && build.files.iter().any(|file| file.sha256 == self.sha256)
    }

    /// The default index's build counts as the variant of the toolkit that it was compiled with.
    fn is_of_variant(&self, variant: Variant) -> bool {
        self.variant.or(self.facts.toolkit.map(Variant::Cuda)) == Some(variant)
    }

    /// What tells a package's records apart, and orders them.
    fn key(&self) -> impl Ord + use<> {
        (self.version.clone(), self.platform, self.variant)
    }
}

impl PackageBuilds {
    pub fn empty(package: PackageName) -> Self {
        Self {
            package,
            builds: Vec::new(),
        }
    }

    /// Adds a record, in place of any other for the same build.
    pub fn insert(&mut self, record: BuildRecord) {
        let key = record.key();
        self.builds.retain(|other| other.key() != key);
        self.builds.push(record);
        self.builds.sort_by_key(BuildRecord::key);
    }

    /// The record of a build, if one of its own wheels was measured.
    pub fn measurement(&self, build: &Build, platform: Platform) -> Option<&BuildRecord> {
        let mut records = self.builds.iter();
        records.find(|record| record.measured(build, platform))
    }

    pub fn metadata(&self, build: &Build, platform: Platform) -> Option<&str> {
        self.measurement(build, platform)?.metadata.as_deref()
    }

    pub fn has_gpu_code(&self) -> bool {
        self.builds.iter().any(|record| record.facts.uses_cuda())
    }

    /// The facts of a build, by its wheels' hashes or else by its version.
    pub fn facts(&self, build: &Build, platform: Platform) -> Option<Facts> {
        if let Some(record) = self.measurement(build, platform) {
            return Some(record.facts.clone());
        }
        // Other bytes under the same name may be anything, so these facts are only declared.
        let from_name = build.declared();
        let release = build.release();
        let mut same_release = self
            .builds
            .iter()
            .filter(|record| record.platform == platform && record.version == release);
        let is_variant = build.version.is_local() || build.index.variant().is_some();
        let record = if is_variant {
            let variant = if build.is_labelled_cpu() {
                Variant::Cpu
            } else {
                Variant::Cuda(from_name.toolkit?)
            };
            same_release.find(|record| record.is_of_variant(variant))?
        } else {
            let own = same_release.find(|record| record.variant.is_none());
            match own {
                Some(record) => record,
                None => return self.facts_of_prerelease(&release, platform),
            }
        };

        let mut facts = self.facts_of(record)?.as_declared();
        if is_variant {
            facts.toolkit = from_name.toolkit;
        }
        facts.cxx11abi = from_name.cxx11abi.or(facts.cxx11abi);
        facts.built_for = from_name.built_for.or(facts.built_for);
        Some(facts)
    }

    /// A scan passes over pre-releases, so one is taken to be like the next release. Else a GPU that
    /// no release serves would cost a download of each, and end at a placeholder such as `0.0.0a0`.
    fn facts_of_prerelease(&self, version: &Version, platform: Platform) -> Option<Facts> {
        let next = self.builds.iter().find(|record| {
            record.platform == platform && record.sha256.is_some() && record.version > *version
        })?;
        if !version.any_prerelease() {
            return None;
        }
        self.facts_of(&BuildRecord::like(version, platform, &next.version))
    }

    /// A record's facts. A neighbour vouches for the kernels and the CUDA major, and for no more.
    pub fn facts_of(&self, record: &BuildRecord) -> Option<Facts> {
        let Some(like) = &record.like else {
            return Some(record.facts.clone());
        };
        let neighbour = self.builds.iter().find(|other| {
            other.platform == record.platform && other.variant.is_none() && other.version == *like
        })?;
        let mut libraries = neighbour.facts.libraries.clone();
        for library in &mut libraries {
            library.code.toolkit = library.code.toolkit.map(major_only);
            library.code.ptx_version = None;
            library.glibc = None;
        }
        Some(Facts {
            toolkit: neighbour.facts.toolkit.map(major_only),
            libraries,
            ..Facts::default()
        })
    }
}

fn major_only(toolkit: Toolkit) -> Toolkit {
    Toolkit {
        minor: None,
        ..toolkit
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::testing::{LINUX, build};
    use crate::model::Provenance;

    /// 2.0 was scanned, and has CUDA 12.6. 1.0 is like it.
    fn records() -> PackageBuilds {
        let scanned = build("2.0");
        let wheel = &scanned.files[0];
        let facts = Facts {
            provenance: Provenance::Scanned,
            toolkit: "12.6".parse().ok(),
            cxx11abi: Some(true),
            ..Facts::default()
        };
        let version = &scanned.version;
        let sha256 = wheel.sha256.unwrap();
        let mut records = PackageBuilds::empty(scanned.name.clone());
        records.insert(BuildRecord::of_file(
            version,
            LINUX,
            &wheel.name,
            sha256,
            facts,
        ));
        records.insert(BuildRecord::like(&Version::new([1, 0]), LINUX, version));
        records
    }

    #[test]
    fn a_wheel_with_the_recorded_hash_gets_the_measurement() {
        let facts = records().facts(&build("2.0"), LINUX).unwrap();
        assert_eq!(facts.provenance, Provenance::Scanned);
    }

    #[test]
    fn other_bytes_of_the_same_release_get_declared_facts() {
        let facts = records().facts(&build("2.0+cu126"), LINUX).unwrap();
        assert_eq!(facts.provenance, Provenance::Declared);
        assert_eq!(facts.cxx11abi, Some(true));
    }

    #[test]
    fn another_variant_of_the_release_is_unknown() {
        assert_eq!(records().facts(&build("2.0+cu118"), LINUX), None);
    }

    #[test]
    fn a_neighbour_vouches_for_the_cuda_major_and_not_for_the_abi() {
        let facts = records().facts(&build("1.0"), LINUX).unwrap();
        assert_eq!(facts.toolkit.unwrap().to_string(), "12");
        assert_eq!(facts.cxx11abi, None);
    }

    #[test]
    fn only_a_prerelease_is_taken_to_be_like_the_next_release() {
        let facts = records().facts(&build("2.0rc1"), LINUX).unwrap();
        assert_eq!(facts.toolkit.unwrap().to_string(), "12");
        assert_eq!(records().facts(&build("1.5"), LINUX), None);
        assert_eq!(records().facts(&build("2.1rc1"), LINUX), None);
    }

    #[test]
    fn a_new_record_replaces_the_one_for_its_build_and_keeps_the_order() {
        let mut records = records();
        let newest = Version::new([3, 0]);
        records.insert(BuildRecord::like(&Version::new([1, 0]), LINUX, &newest));
        let likes: Vec<_> = records
            .builds
            .into_iter()
            .map(|record| record.like)
            .collect();
        assert_eq!(likes, [Some(newest), None]);
    }
}

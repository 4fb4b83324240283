//! Reading an environment's packages from the records that pip, setuptools and conda leave.

use std::collections::{HashMap, HashSet};
use std::convert::Infallible;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use uv_pypi_types::LenientRequirement;

use super::origin::InstalledFrom;
use super::package::InstalledPackage;
use crate::env::{is_package_hook, record_paths};
use crate::error::Result;
use crate::model::{
    Build, IndexName, PackageName, Requirement, Rules, Version, check_requirement,
    is_shared_library, unknown_version,
};
use crate::text::regex;
use crate::wheel::{Binary, METADATA_LIMIT, Scan};
use crate::{disk, text};

const MAX_TOP_LEVEL_BYTES: u64 = 1 << 20;
const MAX_INSTALLER_BYTES: u64 = 1024;

/// Every package in `sites`, in their order, with its libraries read.
pub fn read_packages(prefix: &Path, sites: &[PathBuf], rules: &Rules) -> Vec<InstalledPackage> {
    let conda = CondaRecords::read(prefix);
    let mut seen = HashSet::new();
    let mut packages = Vec::new();
    for folder in sites.iter().flat_map(|site| disk::children(site)) {
        if let Some(mut package) = read_package(&folder, &conda) {
            package.is_hidden = !seen.insert(package.name.clone());
            packages.push(package);
        }
    }
    read_binaries(&mut packages);
    for package in &mut packages {
        if !package.is_hidden && !package.files.is_empty() {
            measure(package, rules);
        }
    }
    packages
}

/// For each file that conda has installed in `prefix`, the name of its package.
pub fn conda_owners(prefix: &Path) -> HashMap<PathBuf, String> {
    let mut owners = HashMap::new();
    for record in CondaRecords::read(prefix).records {
        for file in &record.files {
            owners.insert(prefix.join(file), record.name.clone());
        }
    }
    owners
}

/// The package that `folder` describes, if that is a `.dist-info` or an `.egg-info`.
fn read_package(folder: &Path, conda: &CondaRecords) -> Option<InstalledPackage> {
    let site = folder.parent()?;
    let (stem, "dist-info" | "egg-info") = disk::file_name(folder).rsplit_once('.')? else {
        return None;
    };
    let mut stem_parts = stem.split('-');
    let name: PackageName = stem_parts.next()?.parse().ok()?;

    let headers = Headers::read(folder);
    let stated_version = headers.as_ref().ok().and_then(Headers::version);
    let metadata_error = match &headers {
        Err(error) => Some(error.message.clone()),
        Ok(_) if stated_version.is_none() => Some("its metadata gives no version".to_owned()),
        Ok(_) => None,
    };
    let version = stated_version
        .or_else(|| stem_parts.next()?.parse().ok())
        .unwrap_or_else(unknown_version);

    // conda goes on listing a package that `gpuenv pip install` has replaced.
    let written_installer = read_installer(folder);
    let conda_record = conda
        .owner_of(folder)
        .filter(|_| written_installer.as_deref() != Some("gpuenv"));
    let mut files = match conda_record {
        Some(record) => conda.files_of(record, &name),
        None => record_paths(folder).unwrap_or_default(),
    };
    files.retain(|file| !file.strip_prefix(site).is_ok_and(is_package_hook));
    if files.iter().all(|file| file.starts_with(folder)) {
        files = files_of_top_level_modules(site, folder, &name);
    }
    let installer = match conda_record {
        Some(_) => Some("conda".to_owned()),
        None => written_installer,
    };

    let build = Build {
        name: name.clone(),
        version: version.clone(),
        index: IndexName::Default,
        files: Vec::new(),
    };
    Some(InstalledPackage {
        installer,
        // conda's packages keep the folder of their build.
        origin: InstalledFrom::read(folder).filter(|_| conda_record.is_none()),
        metadata: folder.to_owned(),
        site: site.to_owned(),
        files,
        requires: headers
            .map(|headers| headers.requirements())
            .unwrap_or_default(),
        metadata_error,
        ..InstalledPackage::new(name, version, build.declared())
    })
}

fn read_installer(folder: &Path) -> Option<String> {
    let installer = text::read(&folder.join("INSTALLER"), MAX_INSTALLER_BYTES).ok()?;
    Some(installer.trim().to_owned())
}

/// For a package with no list of its files: all that lies in the folders of its modules.
fn files_of_top_level_modules(site: &Path, folder: &Path, name: &PackageName) -> Vec<PathBuf> {
    let modules = text::read(&folder.join("top_level.txt"), MAX_TOP_LEVEL_BYTES)
        .unwrap_or_else(|_| name.as_dist_info_name().into_owned());
    let mut files = Vec::new();
    for module in modules
        .lines()
        .filter(|line| regex!(r"^\w+$").is_match(line))
    {
        let root = site.join(module);
        for file in disk::files_below(&root).unwrap_or_default() {
            files.push(root.join(file));
        }
    }
    files
}

/// Reads the libraries of all packages as one batch, since a few packages have most of them.
fn read_binaries(packages: &mut [InstalledPackage]) {
    let mut libraries = Vec::new();
    for (owner, package) in packages.iter().enumerate() {
        if package.is_hidden {
            continue;
        }
        for path in &package.files {
            // conda keeps a library under several names, as links.
            if is_shared_library(disk::file_name(path)) && !path.is_symlink() {
                libraries.push((owner, path));
            }
        }
    }
    let Ok(binaries) = disk::in_parallel(&libraries, |&(owner, path)| {
        let relative = path.strip_prefix(&packages[owner].site).unwrap_or(path);
        let binary = Binary::read_file(&relative.to_string_lossy(), path);
        Ok::<_, Infallible>((owner, binary))
    });
    for (owner, binary) in binaries {
        packages[owner].binaries.extend(binary);
    }
}

/// Replaces the facts that a package's name and version suggest by those of its files.
fn measure(package: &mut InstalledPackage, rules: &Rules) {
    let package_rules = rules.for_package(&package.name);
    let scan = Scan::from_folder(
        &package.site,
        package.binaries.clone(),
        package_rules,
        rules,
    );
    package.facts = scan.facts(&package.facts, package_rules, rules);
    if package_rules.toolkit_is_version {
        package.facts.toolkit = package.version.to_string().parse().ok();
    }
}

/// The header of a package's metadata. It is read leniently, since a damaged package must still be
/// examined.
struct Headers(String);

impl Headers {
    /// An `.egg-info` may be the metadata file itself.
    fn read(folder: &Path) -> Result<Self> {
        let files = [folder.join("METADATA"), folder.join("PKG-INFO")];
        let file = files.iter().find(|path| path.exists());
        let metadata = text::read(file.map_or(folder, PathBuf::as_path), METADATA_LIMIT)?;
        let header = metadata.split("\n\n").next().unwrap_or_default();
        Ok(Self(header.to_owned()))
    }

    fn values(&self, key: &str) -> impl Iterator<Item = &str> {
        self.0
            .lines()
            .filter_map(|line| line.split_once(':'))
            .filter(move |(found, _)| found.eq_ignore_ascii_case(key))
            .map(|(_, value)| value.trim())
    }

    fn version(&self) -> Option<Version> {
        self.values("Version").next()?.parse().ok()
    }

    fn requirements(&self) -> Vec<Requirement> {
        self.values("Requires-Dist")
            .filter(|line| check_requirement(line).is_ok())
            .filter_map(|line| line.parse::<LenientRequirement<_>>().ok())
            .map(Requirement::from)
            .collect()
    }
}

/// The files of `conda-meta/`, one for each conda package.
struct CondaRecords<'a> {
    prefix: &'a Path,
    records: Vec<CondaRecord>,
}

#[derive(Deserialize)]
struct CondaRecord {
    name: String,
    version: String,
    /// From the prefix.
    #[serde(default)]
    files: Vec<PathBuf>,
}

impl<'a> CondaRecords<'a> {
    fn read(prefix: &'a Path) -> Self {
        let records = disk::children(&prefix.join("conda-meta"))
            .iter()
            .filter(|path| disk::file_name(path).ends_with(".json"))
            .filter_map(|path| serde_json::from_slice(&fs::read(path).ok()?).ok())
            .collect();
        Self { prefix, records }
    }

    /// The conda package that installed a metadata folder.
    fn owner_of(&self, folder: &Path) -> Option<&CondaRecord> {
        let folder_name = folder.file_name()?;
        let lies_in_folder = |file: &PathBuf| file.iter().any(|part| part == folder_name);
        self.records
            .iter()
            .find(|record| record.files.iter().any(lies_in_folder))
    }

    /// conda-forge keeps a framework's libraries in a package of their own, such as `libtorch`.
    /// Its files count too.
    fn files_of(&self, record: &CondaRecord, name: &PackageName) -> Vec<PathBuf> {
        let library_package = format!("lib{name}");
        self.records
            .iter()
            .filter(|other| other.name == library_package && other.version == record.version)
            .chain([record])
            .flat_map(|record| &record.files)
            .map(|file| self.prefix.join(file))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::doctor::testing::folder_with;

    /// The packages of a prefix with these files, whose path is `first/` and `second/`.
    fn packages(files: &[(&str, &str)]) -> Vec<InstalledPackage> {
        let prefix = folder_with(files);
        let sites = ["first", "second"].map(|site| prefix.path().join(site));
        read_packages(prefix.path(), &sites, &Rules::default())
    }

    fn file_names(package: &InstalledPackage) -> Vec<&str> {
        package
            .files
            .iter()
            .map(|file| disk::file_name(file))
            .collect()
    }

    #[test]
    fn a_later_copy_is_hidden() {
        let found = packages(&[
            ("first/a-2.dist-info/METADATA", "Version: 2"),
            ("second/a-1.dist-info/METADATA", "Version: 1"),
        ]);
        let hidden: Vec<_> = found.iter().map(|package| package.is_hidden).collect();
        assert_eq!(hidden, [false, true]);
    }

    #[test]
    fn damaged_metadata_is_noted_and_the_folder_gives_the_version() {
        let found = packages(&[("first/a-1.5.dist-info/METADATA", "Name: a\n\nVersion: 9")]);
        assert_eq!(found[0].version.to_string(), "1.5");
        assert!(found[0].metadata_error.is_some());
    }

    #[test]
    fn an_egg_info_may_be_a_single_file() {
        let found = packages(&[("first/a.egg-info", "version: 3.1")]);
        assert_eq!(found[0].version.to_string(), "3.1");
    }

    #[test]
    fn without_a_record_the_files_are_those_of_its_modules() {
        let found = packages(&[
            ("first/a-1.dist-info/top_level.txt", "core\n../second\n"),
            ("first/core/kernels.py", ""),
            ("second/other.py", ""),
        ]);
        assert_eq!(file_names(&found[0]), ["kernels.py"]);
    }

    #[test]
    fn condas_separate_library_package_counts_as_the_frameworks() {
        let torch =
            r#"{"name": "pytorch", "version": "2", "files": ["first/torch-2.dist-info/M"]}"#;
        let library = r#"{"name": "libtorch", "version": "2", "files": ["lib/libtorch.so"]}"#;
        let found = packages(&[
            ("first/torch-2.dist-info/METADATA", "Version: 2"),
            ("conda-meta/pytorch.json", torch),
            ("conda-meta/libtorch.json", library),
        ]);
        assert_eq!(file_names(&found[0]), ["libtorch.so", "M"]);
    }
}

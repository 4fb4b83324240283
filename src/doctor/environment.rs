//! What a venv, a conda environment or a system Python has installed.

use std::collections::HashSet;
use std::convert::Infallible;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde::Deserialize;

use crate::env::record_paths;
use crate::error::{Error, ErrorCode, Result};
use crate::model::{
    Build, Facts, IndexName, PackageName, PythonVersion, Requirement, Rules, Version,
};
use crate::text::regex;
use crate::wheel::{self, Binary, METADATA_LIMIT, Scan};
use crate::{disk, process, text};

#[derive(Debug, Clone)]
pub struct Environment {
    pub prefix: PathBuf,
    pub python: Option<PythonVersion>,
    pub program: Option<PathBuf>,
    /// `sys.path`.
    pub path: Vec<PathBuf>,
}

#[derive(Debug, Clone)]
pub struct InstalledPackage {
    pub name: PackageName,
    pub version: Version,
    pub installer: Option<String>,
    /// The entry of `sys.path` that it lies in.
    pub site: PathBuf,
    pub files: Vec<PathBuf>,
    pub requires: Vec<Requirement>,
    /// Each with its path from `site`.
    pub binaries: Vec<Binary>,
    pub facts: Facts,
    /// Why its metadata could not be read.
    pub flaw: Option<String>,
    /// Whether another copy comes earlier on the path.
    pub is_hidden: bool,
}

impl fmt::Display for InstalledPackage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.name, self.version)?;
        self.facts
            .toolkit
            .filter(|_| !self.version.is_local())
            .map_or(Ok(()), |toolkit| write!(f, " (CUDA {toolkit})"))
    }
}

/// The tool that made an environment.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum EnvironmentKind {
    Gpuenv,
    Venv,
    Conda,
    System,
}

impl EnvironmentKind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Gpuenv => "gpuenv",
            Self::Venv => "venv",
            Self::Conda => "conda",
            Self::System => "system",
        }
    }
}

impl fmt::Display for EnvironmentKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

#[derive(Deserialize)]
struct CondaRecord {
    name: String,
    version: String,
    #[serde(default)]
    files: Vec<PathBuf>,
}

impl Environment {
    /// `place` is an environment's folder, its interpreter, or its `site-packages`.
    pub fn open(place: &Path) -> Result<Self> {
        let place = std::path::absolute(place)?;
        let prefix = if place.is_file() {
            place.ancestors().nth(2).unwrap_or(&place)
        } else {
            &place
        };
        let prefix = prefix.canonicalize().map_err(|_| {
            Error::input(
                ErrorCode::NoEnvironment,
                format!("{} does not exist", place.display()),
            )
        })?;
        let programs = [
            place.clone(),
            prefix.join("bin/python"),
            prefix.join("bin/python3"),
        ];
        let program = programs.into_iter().find(|path| disk::is_executable(path));
        // Starting Python imports no package, and only Python knows what `.pth` files and PYTHONPATH add.
        let asked = program.as_ref().and_then(|program| {
            let script =
                "import json, sys; print(json.dumps(['%d.%d' % sys.version_info[:2], sys.path]))";
            let output = process::run(
                Command::new(program).args(["-c", script]).current_dir("/"),
                Duration::from_secs(10),
            )
            .ok()?;
            serde_json::from_str::<(PythonVersion, Vec<PathBuf>)>(output.stdout.lines().last()?)
                .ok()
        });
        let libs = ["lib", "local/lib"]
            .iter()
            .flat_map(|lib| disk::children(&prefix.join(lib)))
            .filter(|lib| disk::file_name(lib).starts_with("python3"));
        let own: Vec<_> = libs
            .flat_map(|lib| ["site-packages", "dist-packages"].map(|site| lib.join(site)))
            .filter(|site| site.is_dir())
            .collect();
        let is_site = disk::children(&prefix)
            .iter()
            .any(|path| disk::file_name(path).ends_with(".dist-info"));
        let (python, path) = match asked.filter(|(_, path)| {
            own.is_empty()
                || path.iter().any(|entry| {
                    entry
                        .canonicalize()
                        .is_ok_and(|entry| entry.starts_with(&prefix))
                })
        }) {
            Some((python, path)) => (Some(python), path),
            None if own.is_empty() && !is_site => {
                return Err(Error::input(
                    ErrorCode::NoEnvironment,
                    format!("{} is no Python environment", place.display()),
                )
                .hint("give the folder that has bin/python, or that program itself"));
            }
            None => {
                let python = own
                    .iter()
                    .find_map(|site| disk::file_name(site.parent()?).parse().ok());
                let extra = std::env::var_os("PYTHONPATH").unwrap_or_default();
                (
                    python,
                    std::env::split_paths(&extra)
                        .chain(own)
                        .chain(is_site.then(|| prefix.clone()))
                        .collect(),
                )
            }
        };
        let mut seen = HashSet::new();
        let path = path
            .iter()
            .filter_map(|entry| entry.canonicalize().ok())
            .filter(|entry| entry.is_dir() && seen.insert(entry.clone()))
            .collect();
        Ok(Self {
            prefix,
            python,
            program,
            path,
        })
    }

    pub fn kind(&self) -> EnvironmentKind {
        match std::fs::read_to_string(self.prefix.join("pyvenv.cfg")) {
            Ok(config) if config.contains("\ngpuenv = ") => EnvironmentKind::Gpuenv,
            Ok(_) => EnvironmentKind::Venv,
            Err(_) if self.prefix.join("conda-meta").is_dir() => EnvironmentKind::Conda,
            Err(_) => EnvironmentKind::System,
        }
    }

    /// Every package, in the order of the path, with its libraries read.
    pub fn packages(&self, book: &Rules) -> Vec<InstalledPackage> {
        let records = disk::children(&self.prefix.join("conda-meta"))
            .into_iter()
            .filter(|path| disk::file_name(path).ends_with(".json"));
        let conda: Vec<CondaRecord> = records
            .filter_map(|path| serde_json::from_slice(&std::fs::read(path).ok()?).ok())
            .collect();
        let is_metadata = |path: &PathBuf| {
            [".dist-info", ".egg-info"]
                .iter()
                .any(|end| disk::file_name(path).ends_with(end))
        };
        let mut packages: Vec<_> = self
            .path
            .iter()
            .flat_map(|site| disk::children(site))
            .filter(is_metadata)
            .filter_map(|path| self.read(&path, &conda))
            .collect();
        let mut seen = HashSet::new();
        packages
            .iter_mut()
            .for_each(|package| package.is_hidden = !seen.insert(package.name.clone()));

        let libraries = packages
            .iter()
            .enumerate()
            .filter(|(_, package)| !package.is_hidden)
            .flat_map(|(index, package)| {
                // conda keeps a library under several names, as links.
                package
                    .files
                    .iter()
                    .filter(|path| wheel::is_library(disk::file_name(path)) && !path.is_symlink())
                    .map(move |path| (index, path))
            });
        let Ok(read) = disk::in_parallel(&libraries.collect::<Vec<_>>(), |&(index, path)| {
            Ok::<_, Infallible>((
                index,
                Binary::read_file(
                    &path
                        .strip_prefix(&packages[index].site)
                        .unwrap_or(path)
                        .to_string_lossy(),
                    path,
                ),
            ))
        });
        read.into_iter()
            .for_each(|(index, binary)| packages[index].binaries.extend(binary));
        for package in packages
            .iter_mut()
            .filter(|package| !package.is_hidden && !package.files.is_empty())
        {
            let rules = book.for_package(&package.name);
            package.facts = Scan::of_folder(&package.site, package.binaries.clone(), rules).facts(
                &package.facts,
                rules,
                book,
            );
            if rules.toolkit_is_version {
                package.facts.toolkit = package.version.to_string().parse().ok();
            }
        }
        packages
    }

    fn read(&self, folder: &Path, conda: &[CondaRecord]) -> Option<InstalledPackage> {
        let (site, stem) = (
            folder.parent()?,
            disk::file_name(folder).rsplit_once('.')?.0,
        );
        let file = ["METADATA", "PKG-INFO"]
            .iter()
            .map(|file| folder.join(file))
            .find(|path| path.exists())
            .unwrap_or(folder.to_owned());
        let metadata = text::read(&file, METADATA_LIMIT)
            .map(|text| text.split("\n\n").next().unwrap_or_default().to_owned());
        let values = |key: &str| {
            let lines = metadata
                .iter()
                .flat_map(|text| text.lines())
                .filter_map(|line| line.split_once(':'));
            lines
                .filter(|(found, _)| found.eq_ignore_ascii_case(key))
                .map(|(_, value)| value.trim().to_owned())
                .collect::<Vec<_>>()
        };
        let name: PackageName = stem.split('-').next()?.parse().ok()?;
        let stated = values("Version")
            .first()
            .and_then(|version| version.parse::<Version>().ok());
        let version = stated
            .clone()
            .or_else(|| stem.split('-').nth(1)?.parse().ok())
            .unwrap_or(Version::new([0]));
        let record = conda.iter().find(|record| {
            record
                .files
                .iter()
                .any(|file| file.iter().any(|part| Some(part) == folder.file_name()))
        });
        let mut files = match record {
            // conda-forge keeps a framework's libraries in a package of their own, such as `libtorch`.
            Some(record) => {
                let split_off = conda.iter().filter(|other| {
                    other.name == format!("lib{name}") && other.version == record.version
                });
                split_off
                    .chain([record])
                    .flat_map(|record| &record.files)
                    .map(|file| self.prefix.join(file))
                    .collect()
            }
            None => record_paths(folder).unwrap_or_default(),
        };
        if !files.iter().any(|file| !file.starts_with(folder)) {
            let listed = text::read(&folder.join("top_level.txt"), 1 << 20)
                .unwrap_or_else(|_| name.as_dist_info_name().into_owned());
            let tops = listed
                .lines()
                .filter(|top| regex!(r"^\w+$").is_match(top))
                .map(|top| site.join(top));
            files = tops
                .flat_map(|top| {
                    disk::files_below(&top)
                        .unwrap_or_default()
                        .into_iter()
                        .map(move |file| top.join(file))
                })
                .collect();
        }
        let installer = text::read(&folder.join("INSTALLER"), 1024)
            .ok()
            .map(|text| text.trim().to_owned());
        let requires = values("Requires-Dist")
            .into_iter()
            .filter_map(|line| line.parse::<uv_pypi_types::LenientRequirement<_>>().ok())
            .map(Into::into)
            .collect();
        Some(InstalledPackage {
            facts: Build {
                name: name.clone(),
                version: version.clone(),
                index: IndexName::Default,
                files: Vec::new(),
            }
            .declared(),
            flaw: stated.is_none().then(|| {
                metadata.as_ref().map_or_else(
                    |error| error.message.clone(),
                    |_| "its metadata gives no version".to_owned(),
                )
            }),
            installer: record.map(|_| "conda".to_owned()).or(installer),
            site: site.to_owned(),
            binaries: Vec::new(),
            is_hidden: false,
            name,
            version,
            files,
            requires,
        })
    }
}

impl InstalledPackage {
    /// A package that a report tells of.
    pub fn reported(name: PackageName, version: Version, facts: Facts) -> Self {
        let (installer, site, files, requires, binaries, flaw, is_hidden) = Default::default();
        Self {
            name,
            version,
            installer,
            site,
            files,
            requires,
            binaries,
            facts,
            flaw,
            is_hidden,
        }
    }
}

//! What a source tree tells without running any of it.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use uv_pypi_types::ResolutionMetadata;

use crate::error::{Error, ErrorCode, Result};
use crate::model::{Dependency, PackageName, Sha256, Version, VersionSpecifiers};
use crate::project::{PyProject, fingerprint};
use crate::text::regex;
use crate::{disk, text};

/// A project's folder may hold a data set, and no build reads that many files.
const MOST_FILES: usize = 20_000;

/// A package's metadata.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SourceMetadata {
    pub name: PackageName,
    pub version: Version,
    pub requires_python: Option<VersionSpecifiers>,
    pub needs: Vec<Dependency>,
}

impl SourceMetadata {
    pub fn parse(metadata: &[u8]) -> Result<Self> {
        let bad = |cause: String| {
            Error::input(
                ErrorCode::BadMetadata,
                format!("its metadata cannot be read: {cause}"),
            )
        };
        Self::of(
            ResolutionMetadata::parse_metadata(metadata).map_err(|error| bad(error.to_string()))?,
        )
        .map_err(bad)
    }

    fn of(metadata: ResolutionMetadata) -> Result<Self, String> {
        let needs = metadata
            .requires_dist
            .iter()
            .map(Dependency::of)
            .collect::<Result<_, _>>()?;
        Ok(Self {
            name: metadata.name,
            version: metadata.version,
            requires_python: metadata.requires_python,
            needs,
        })
    }
}

pub struct SourceTree {
    pub folder: PathBuf,
    pub pyproject: PyProject,
    setup: String,
}

impl SourceTree {
    pub fn open(folder: &Path) -> Result<Self> {
        if !["pyproject.toml", "setup.py", "setup.cfg", "PKG-INFO"]
            .iter()
            .any(|file| folder.join(file).is_file())
        {
            return Err(Error::input(
                ErrorCode::NotAPackage,
                "it has no pyproject.toml and no setup.py",
            )
            .hint("for a package further down, add #subdirectory=FOLDER"));
        }
        Ok(Self {
            folder: folder.to_owned(),
            pyproject: PyProject::of_package(folder)?,
            setup: Self::text(folder, "setup.py"),
        })
    }

    fn text(folder: &Path, file: &str) -> String {
        text::read(&folder.join(file), text::LIMIT).unwrap_or_default()
    }

    /// The metadata, where a standard promises that a build would give the same. `listed` is the version on an index.
    pub fn static_metadata(
        &self,
        listed: Option<&Version>,
        is_archive: bool,
    ) -> Option<SourceMetadata> {
        let archived = || {
            SourceMetadata::of(
                ResolutionMetadata::parse_pkg_info(Self::text(&self.folder, "PKG-INFO").as_bytes())
                    .ok()?,
            )
            .ok()
        };
        let project = Some(&self.pyproject.project).filter(|project| project.is_static());
        let declared = project.and_then(|project| {
            let version = project
                .version
                .as_ref()
                .and_then(|version| version.parse().ok())
                .or(listed.cloned())?;
            Some(SourceMetadata {
                name: project.name.clone()?,
                version,
                requires_python: project.requires_python.clone(),
                needs: self.pyproject.requires_dist(),
            })
        });
        is_archive.then(archived).flatten().or(declared)
    }

    /// Its name, as far as its files spell it out.
    pub fn name(&self) -> Option<PackageName> {
        let in_setup = || {
            regex!(r#"(?s)setup\(.*?\bname\s*=\s*["']([\w.-]+)["']"#).captures(&self.setup)?[1]
                .parse()
                .ok()
        };
        let in_file = |file| {
            regex!(r"(?im)^name\s*[=:]\s*([\w.-]+)\s*$")
                .captures(&Self::text(&self.folder, file))?[1]
                .parse()
                .ok()
        };
        let in_variable = || {
            regex!(r#"(?im)^(?:package_)?name\s*=\s*["']([\w.-]+)["']"#).captures(&self.setup)?[1]
                .parse()
                .ok()
        };
        self.pyproject
            .project
            .name
            .clone()
            .or_else(|| in_file("PKG-INFO"))
            .or_else(|| in_file("setup.cfg"))
            .or_else(in_setup)
            .or_else(in_variable)
    }

    pub fn build_requires(&self) -> Vec<Dependency> {
        let system = self.pyproject.build_system.as_ref();
        let mut requires = system
            .map(|system| system.requires.clone())
            .unwrap_or_default();
        if system.is_none_or(|system| system.build_backend.is_none())
            && !requires
                .iter()
                .any(|need| need.name().as_str() == "setuptools")
        {
            // Most `setup.py` files without a pyproject.toml are old enough to import `pkg_resources`.
            let bound = if self.setup.contains("pkg_resources") {
                ",<81"
            } else {
                ""
            };
            requires.extend(format!("setuptools>=40.8.0{bound}").parse::<Dependency>());
        }
        requires
    }

    /// Does its build import `name`? Most `setup.py` files that do so do not say it.
    pub fn imports(&self, name: &PackageName) -> bool {
        let imported = regex!(r"(?m)^\s*(?:import|from)\s+(\w+)")
            .captures_iter(&self.setup)
            .any(|found| found[1] == *name.as_str());
        imported || self.build_requires().iter().any(|need| need.name() == name)
    }

    /// Does its build compile CUDA sources?
    pub fn compiles_cuda(&self) -> bool {
        let in_cmake = regex!(r"(?i)(enable_language|project)\([^)]*\bCUDA\b")
            .is_match(&Self::text(&self.folder, "CMakeLists.txt"));
        (in_cmake || regex!(r"CUDAExtension|\bnvcc\b").is_match(&self.setup))
            && files(&self.folder)
                .iter()
                .any(|path| path.extension().is_some_and(|end| end == "cu"))
    }

    /// The native libraries in it, which is where an editable build leaves them.
    pub fn libraries(&self) -> Vec<PathBuf> {
        files(&self.folder)
            .into_iter()
            .filter(|path| crate::wheel::is_library(disk::file_name(path)))
            .collect()
    }

    /// A hash that changes when a folder must be built again. An editable one need not be for its Python files.
    pub fn state(folder: &Path, editable: bool) -> Sha256 {
        let compiled = [
            "c", "cc", "cpp", "cxx", "cu", "cuh", "h", "hpp", "pyx", "pxd", "rs",
        ];
        let counts = |path: &PathBuf| {
            path.extension()
                .and_then(|end| end.to_str())
                .is_some_and(|end| compiled.contains(&end) || (!editable && end == "py"))
        };
        // By content, since a build may write some of them anew each time.
        let stamp = |path: PathBuf| {
            Some(format!(
                "{} {} {:x}",
                path.display(),
                path.metadata().ok()?.size(),
                crc32fast::hash(&std::fs::read(&path).ok()?)
            ))
        };
        Sha256::of(format!(
            "{} {}",
            fingerprint(folder),
            text::join(
                files(folder).into_iter().filter(counts).filter_map(stamp),
                "\n"
            )
        ))
    }
}

/// The files of a tree, the nearest first, without what builds and environments leave in it.
fn files(folder: &Path) -> Vec<PathBuf> {
    let (mut files, mut folders) = (
        Vec::new(),
        std::collections::VecDeque::from([folder.to_owned()]),
    );
    while let Some(folder) = folders
        .pop_front()
        .filter(|_| files.len() + folders.len() < MOST_FILES)
    {
        for entry in std::fs::read_dir(folder)
            .into_iter()
            .flatten()
            .flatten()
            .take(MOST_FILES)
        {
            let (path, name) = (
                entry.path(),
                entry.file_name().to_string_lossy().into_owned(),
            );
            match entry.file_type() {
                _ if name.starts_with('.')
                    || name.ends_with(".egg-info")
                    || ["build", "dist", "target", "__pycache__", "node_modules"]
                        .contains(&name.as_str()) => {}
                Ok(kind) if kind.is_dir() && !path.join("pyvenv.cfg").exists() => {
                    folders.push_back(path)
                }
                Ok(kind) if kind.is_file() => files.push(path),
                _ => {}
            }
        }
    }
    files.sort();
    files
}

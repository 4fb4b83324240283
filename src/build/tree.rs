//! What the files of a source package tell, without running any of them.

use std::collections::{BTreeSet, VecDeque};
use std::path::{Path, PathBuf};

use super::metadata::SourceMetadata;
use crate::error::{Error, ErrorCode, Result};
use crate::model::{Compiling, Dependency, PackageName, Version, is_shared_library};
use crate::project::PyProject;
use crate::text::regex;
use crate::{disk, text};

/// A project's folder may hold a data set, and no build reads that many files.
const MAX_FILES: usize = 20_000;

/// A folder is a package if it has one of these.
const PACKAGE_FILES: [&str; 4] = ["pyproject.toml", "setup.py", "setup.cfg", "PKG-INFO"];

/// What builds and package managers leave in a tree.
const GENERATED_FOLDERS: [&str; 5] = ["build", "dist", "target", "__pycache__", "node_modules"];

/// A source package's folder.
pub struct SourceTree {
    pub folder: PathBuf,
    pub pyproject: PyProject,
    /// Empty if it has none.
    pub setup_py: String,
}

impl SourceTree {
    pub fn open(folder: &Path) -> Result<Self> {
        if !PACKAGE_FILES.iter().any(|file| folder.join(file).is_file()) {
            let message = "it has no pyproject.toml and no setup.py";
            return Err(Error::input(ErrorCode::NotAPackage, message)
                .hint("for a package further down, add #subdirectory=FOLDER"));
        }
        Ok(Self {
            folder: folder.to_owned(),
            pyproject: PyProject::of_package(folder)?,
            setup_py: read_or_empty(&folder.join("setup.py")),
        })
    }

    /// The metadata in `PKG-INFO`. Only an archive's counts, since a folder's may be left over from
    /// an earlier state.
    pub fn pkg_info_metadata(&self) -> Option<SourceMetadata> {
        SourceMetadata::from_pkg_info(read_or_empty(&self.folder.join("PKG-INFO")).as_bytes())
    }

    /// The metadata of an archive that stands for a wheel on another host, if `backends` has its backend.
    pub fn placeholder_metadata(&self, backends: &BTreeSet<String>) -> Option<SourceMetadata> {
        let system = self.pyproject.build_system.as_ref()?;
        backends.get(system.build_backend.as_ref()?)?;
        SourceMetadata::parse(read_or_empty(&self.folder.join("PKG-INFO")).as_bytes()).ok()
    }

    /// The metadata in `[project]`, if its dependencies are static. Where its version is dynamic,
    /// the one under which an index lists it serves.
    pub fn pyproject_metadata(&self, listed_version: Option<&Version>) -> Option<SourceMetadata> {
        let project = &self.pyproject.project;
        if !project.is_static() {
            return None;
        }
        let version = project.version.as_ref().and_then(|text| text.parse().ok());
        Some(SourceMetadata {
            name: project.name.clone()?,
            version: version.or_else(|| listed_version.cloned())?,
            requires_python: project.requires_python.clone(),
            dependencies: self.pyproject.requires_dist(),
            extras: Some(project.optional_dependencies.keys().cloned().collect()),
        })
    }

    /// Its name, as far as its files spell it out.
    pub fn name(&self) -> Option<PackageName> {
        let field = regex!(r"(?im)^name\s*[=:]\s*([\w.-]+)\s*(?:[#;].*)?$");
        let setup_argument = regex!(r#"(?s)setup\(.*?\bname\s*=\s*["']([\w.-]+)["']"#);
        let variable = regex!(r#"(?im)^(?:package_)?name\s*=\s*["']([\w.-]+)["']"#);
        let declared = self.pyproject.project.name.clone();
        declared
            .or_else(|| captured_name(field, &read_or_empty(&self.folder.join("PKG-INFO"))))
            .or_else(|| captured_name(field, &read_or_empty(&self.folder.join("setup.cfg"))))
            .or_else(|| captured_name(setup_argument, &self.setup_py))
            .or_else(|| captured_name(variable, &self.setup_py))
    }

    /// What `[build-system]` requires, with setuptools if it names no backend.
    pub fn build_requires(&self) -> Vec<Dependency> {
        let system = self.pyproject.build_system.as_ref();
        let mut requires = system.map_or(Vec::new(), |system| system.requires.clone());
        let names_backend = system.is_some_and(|system| system.build_backend.is_some());
        let has_setuptools = requires
            .iter()
            .any(|dependency| dependency.name().as_str() == "setuptools");
        if !names_backend && !has_setuptools {
            // setuptools 81 deprecates `pkg_resources`, which many old `setup.py` files import.
            let setuptools = if self.setup_py.contains("pkg_resources") {
                "setuptools>=40.8.0,<81"
            } else {
                "setuptools>=40.8.0"
            };
            requires.push(setuptools.parse().expect("both are valid requirements"));
        }
        requires
    }

    /// It is the backend of a package that names none.
    pub fn uses_setuptools(&self) -> bool {
        let system = self.pyproject.build_system.as_ref();
        let backend = system.and_then(|system| system.build_backend.as_deref());
        backend.is_none_or(|name| name.starts_with("setuptools."))
    }

    pub fn mentions_setup_requires(&self) -> bool {
        let word = regex!(r"(?i)setup[_-]requir|fetch_build_eggs");
        word.is_match(&self.setup_py)
            || word.is_match(&read_or_empty(&self.folder.join("setup.cfg")))
    }

    /// What setuptools will ask for once it runs, as far as `setup_requires` spells that out.
    pub fn setup_requires(&self) -> Vec<Dependency> {
        let in_script =
            regex!(r#"(?i)setup_requir\w*['"]?\s*[=:]\s*[\[(]((?:[\s,]|#.*|"[^"]*"|'[^']*')*)"#);
        let quoted = regex!(r#"#.*|"([^"]*)"|'([^']*)'"#);
        let in_config = regex!(r"(?m)^setup_requires[ \t]*[=:](.*(?:\n[ \t]+.*)*)");

        let mut written = Vec::new();
        for list in in_script.captures_iter(&self.setup_py) {
            for item in quoted.captures_iter(&list[1]) {
                written.extend(
                    item.get(1)
                        .or(item.get(2))
                        .map(|text| text.as_str().parse()),
                );
            }
        }
        let config = read_or_empty(&self.folder.join("setup.cfg"));
        if let Some(list) = in_config.captures(&config) {
            written.extend(list[1].split(['\n', ';']).map(|item| item.trim().parse()));
        }
        written.into_iter().flatten().collect()
    }

    /// Does its build import `name`? Most `setup.py` files that import torch do not declare it.
    pub fn build_imports(&self, name: &PackageName) -> bool {
        let mut imports = regex!(r"(?m)^\s*(?:import|from)\s+(\w+)").captures_iter(&self.setup_py);
        if imports.any(|import| import[1] == *name.as_str()) {
            return true;
        }
        let requires = self.build_requires();
        requires.iter().any(|dependency| dependency.name() == name)
    }

    /// The packages that a `setup.py` from before `[build-system]` takes for granted.
    pub fn undeclared_imports(&self, compiling: &Compiling) -> BTreeSet<PackageName> {
        let mut packages = BTreeSet::new();
        if self.pyproject.build_system.is_some() {
            return packages;
        }
        for import in regex!(r"(?m)^([ \t]*)(?:import|from)\s+(\w+)").captures_iter(&self.setup_py)
        {
            if let Some(known) = compiling.undeclared_imports.get(&import[2])
                && (known.in_blocks || import[1].is_empty())
            {
                packages.insert(known.package.clone());
            }
        }
        packages
    }

    /// Does it have CUDA sources, and a build that would compile them?
    pub fn compiles_cuda(&self) -> bool {
        let cmake = read_or_empty(&self.folder.join("CMakeLists.txt"));
        let uses_nvcc = regex!(r"(?i)(enable_language|project)\([^)]*\bCUDA\b").is_match(&cmake)
            || regex!(r"CUDAExtension|\bnvcc\b").is_match(&self.setup_py);
        uses_nvcc && self.has_cuda_sources()
    }

    pub fn has_cuda_sources(&self) -> bool {
        let is_cuda_source = |path: &PathBuf| path.extension().is_some_and(|end| end == "cu");
        source_files(&self.folder).iter().any(is_cuda_source)
    }

    /// The version that an archive's `PKG-INFO` gives.
    pub fn version(&self) -> Option<Version> {
        let info = read_or_empty(&self.folder.join("PKG-INFO"));
        regex!(r"(?m)^Version: *(\S+)").captures(&info)?[1]
            .parse()
            .ok()
    }
}

/// The native libraries in a package's folder, which is where an editable build leaves them.
pub fn libraries_in(folder: &Path) -> Vec<PathBuf> {
    let mut files = source_files(folder);
    files.retain(|path| is_shared_library(disk::file_name(path)));
    files
}

pub fn read_or_empty(path: &Path) -> String {
    text::read(path, text::LIMIT).unwrap_or_default()
}

fn captured_name(pattern: &::regex::Regex, source: &str) -> Option<PackageName> {
    pattern.captures(source)?[1].parse().ok()
}

/// The files below `root`, sorted, without hidden ones, venvs and what builds leave. In a tree that
/// has too many, those nearest to the root are taken.
pub fn source_files(root: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    let mut folders = VecDeque::from([root.to_owned()]);
    while let Some(folder) = folders.pop_front() {
        if files.len() + folders.len() >= MAX_FILES {
            break;
        }
        let Ok(entries) = std::fs::read_dir(folder) else {
            continue;
        };
        for entry in entries.flatten().take(MAX_FILES) {
            if is_generated(&entry.file_name().to_string_lossy()) {
                continue;
            }
            let path = entry.path();
            match entry.file_type() {
                Ok(kind) if kind.is_dir() && !path.join("pyvenv.cfg").exists() => {
                    folders.push_back(path);
                }
                Ok(kind) if kind.is_file() => files.push(path),
                _ => {}
            }
        }
    }
    files.sort();
    files
}

fn is_generated(name: &str) -> bool {
    name.starts_with('.') || name.ends_with(".egg-info") || GENERATED_FOLDERS.contains(&name)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::folder_with;

    #[test]
    fn a_folder_without_build_files_is_not_a_package() {
        let folder = folder_with(&[("train.py", "")]);
        let error = SourceTree::open(folder.path()).err().unwrap();
        assert_eq!(error.code, ErrorCode::NotAPackage);
    }

    #[test]
    fn the_name_is_found_among_the_arguments_of_setup() {
        let folder = folder_with(&[("setup.py", "setup(\n  version='1',\n  name='My_Ops')")]);
        let name = SourceTree::open(folder.path()).unwrap().name().unwrap();
        assert_eq!(name.as_str(), "my-ops");
    }

    #[test]
    fn a_setup_py_that_imports_pkg_resources_gets_a_setuptools_that_has_it() {
        let folder = folder_with(&[("setup.py", "import pkg_resources")]);
        let requires = SourceTree::open(folder.path()).unwrap().build_requires();
        assert_eq!(text::join(requires, " "), "setuptools>=40.8.0,<81");
    }

    #[test]
    fn cuda_sources_left_by_an_earlier_build_do_not_count() {
        let folder = folder_with(&[("setup.py", "CUDAExtension"), ("build/old.cu", "")]);
        assert!(!SourceTree::open(folder.path()).unwrap().compiles_cuda());
    }

    #[test]
    fn a_cuda_extension_with_sources_compiles_cuda() {
        let folder = folder_with(&[("setup.py", "CUDAExtension"), ("csrc/add.cu", "")]);
        assert!(SourceTree::open(folder.path()).unwrap().compiles_cuda());
    }

    #[test]
    fn setup_requires_is_read_from_the_script_and_from_the_config() {
        let script = "setup_requirements = [\n  'a[toml]>=1',  # it's old\n  \"b\"]\n\
                      setup(setup_requires=setup_requirements, install_requires=['x'])";
        let config = "[options]\nsetup_requires =\n    c\n    d<2\ninstall_requires = y";
        let folder = folder_with(&[("setup.py", script), ("setup.cfg", config)]);
        let requires = SourceTree::open(folder.path()).unwrap().setup_requires();
        assert_eq!(text::join(requires, " "), "a[toml]>=1 b c d<2");
    }
}

//! A folder in which a set of tools is linked together.
//!
//! ```text
//! bin/, lib/, include/ …    as conda would have them
//! .gpuenv/programs/         what goes on PATH: a launcher for each program, apart from Python's
//! .gpuenv/prefix.json       written last
//! .gpuenv/files.json        to tell whether it is still whole
//! ```

use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::folders::Confined;
use super::link::{Linker, write_program};
use super::nvcc::nvcc_version;
use crate::disk;
use crate::error::Result;
use crate::model::{Glibc, NVCC, Sha256, is_shared_library};
use crate::project::LockedTool;
use crate::settings::LinkMode;
use crate::text::{self, shell_quote};

const PROGRAMS: &str = ".gpuenv/programs";
const RECORD_FILE: &str = ".gpuenv/prefix.json";
const FILES_FILE: &str = ".gpuenv/files.json";
/// Their programs would compete with the environment's own.
const PYTHON_PACKAGES: [&str; 4] = ["python", "pip", "setuptools", "wheel"];
/// What a tool's libraries link, and a wheel would otherwise take from the system first.
const RUNTIME_LIBRARIES: [&str; 2] = ["lib/libgcc_s.so.1", "lib/libstdc++.so.6"];

/// All that decides what a prefix holds.
pub struct PrefixSpec<'a> {
    pub tools: &'a [LockedTool],
    /// The target's, for which a compiler among them is set up.
    pub glibc: Glibc,
}

impl PrefixSpec<'_> {
    /// Where it goes within `parent`. Its files name their own path, so that counts too.
    pub fn path_in(&self, parent: &Path) -> PathBuf {
        let tools = self.tools.iter();
        let tools = tools.map(|tool| format!("{} {}", tool.sha256, tool.asked_as.is_some()));
        let key = format!(
            "{} {} {}",
            parent.display(),
            self.glibc,
            text::join(tools, " ")
        );
        parent.join(Sha256::of(key).short())
    }

    /// Could [`Self::path_in`] have given this path?
    pub fn may_be_at(path: &Path) -> bool {
        let name = disk::file_name(path);
        name.len() == Sha256::of("").short().len()
            && name.bytes().all(|byte| byte.is_ascii_hexdigit())
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", default)]
pub struct Prefix {
    path: PathBuf,
    has_nvcc: bool,
    /// Whether it has a g++ that was asked for by name, and may be newer than the system's libstdc++.
    has_own_gxx: bool,
    /// The libraries of the tools that were asked for by name, relative to the prefix.
    libraries: Vec<PathBuf>,
    #[serde(skip)]
    files: Vec<PathBuf>,
}

impl Prefix {
    /// Links the tools, which are unpacked at `entries`, into `folder`. That is to become `final_path`.
    pub(super) fn link(
        spec: &PrefixSpec,
        entries: &[PathBuf],
        folder: &Path,
        final_path: &Path,
        mode: LinkMode,
    ) -> Result<Self> {
        let python = LockedTool::find(spec.tools, "python");
        let mut linker = Linker {
            folder: Confined::create(folder)?,
            final_path,
            python: python.map(|python| text::join(python.version.split('.').take(2), ".")),
            mode,
        };
        let mut prefix = Self {
            path: final_path.to_owned(),
            has_nvcc: nvcc_version(spec.tools).is_some(),
            has_own_gxx: LockedTool::find(spec.tools, "gxx")
                .is_some_and(|gxx| gxx.asked_as.as_deref() != Some(NVCC)),
            ..Self::default()
        };
        // Made first, so that no package can put a link there.
        fs_err::create_dir_all(folder.join(PROGRAMS))?;
        let mut programs = Vec::new();
        for (tool, entry) in spec.tools.iter().zip(entries) {
            let files = linker
                .link(entry)
                .map_err(|error| error.about(&tool.file))?;
            let directly_in = |name: &'static str| {
                files
                    .iter()
                    .filter(move |file| file.parent() == Some(Path::new(name)))
            };
            if !PYTHON_PACKAGES.contains(&tool.name.as_str()) {
                programs.extend(directly_in("bin").cloned());
            }
            if tool.asked_as.as_ref().is_some_and(|asked| asked != NVCC) {
                let libraries =
                    directly_in("lib").filter(|file| is_shared_library(disk::file_name(file)));
                prefix.libraries.extend(libraries.cloned());
            }
            prefix.files.extend(files);
        }
        for program in programs {
            if disk::is_executable(&folder.join(&program)) {
                prefix.add_launcher(folder, &program)?;
            }
        }
        Ok(prefix)
    }

    /// A link would not do: nvcc looks for its parts beside the path by which it was called.
    fn add_launcher(&mut self, folder: &Path, program: &Path) -> Result<()> {
        let launcher = Path::new(PROGRAMS).join(disk::file_name(program));
        let real = shell_quote(&self.path.join(program).to_string_lossy());
        disk::remove(&folder.join(&launcher))?;
        write_program(&folder.join(&launcher), &format!("exec {real} \"$@\""))?;
        self.files.push(launcher);
        Ok(())
    }

    pub(super) fn seal(&self, folder: &Path) -> io::Result<()> {
        disk::write(&folder.join(FILES_FILE), &serde_json::to_vec(&self.files)?)?;
        disk::write(&folder.join(RECORD_FILE), &serde_json::to_vec(self)?)
    }

    /// `None` unless a finished prefix is at `path`.
    pub fn open(path: &Path) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(path.join(RECORD_FILE)).ok()?).ok()
    }

    /// Does it still have every file? A cluster's scratch space purges old ones.
    pub fn is_whole(&self) -> bool {
        let json = std::fs::read(self.path.join(FILES_FILE)).unwrap_or_default();
        serde_json::from_slice::<Vec<PathBuf>>(&json).is_ok_and(|files| {
            files
                .iter()
                .all(|file| self.path.join(file).symlink_metadata().is_ok())
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn has_nvcc(&self) -> bool {
        self.has_nvcc
    }

    pub fn has_own_gxx(&self) -> bool {
        self.has_own_gxx
    }

    /// The library with this file name, if it is one of a tool that was asked for.
    pub fn library(&self, name: &str) -> Option<PathBuf> {
        let mut libraries = self.libraries.iter();
        let library = libraries.find(|library| disk::file_name(library) == name)?;
        Some(self.path.join(library))
    }

    /// Its C++ runtime, in the order of loading.
    pub fn runtime_libraries(&self) -> Vec<PathBuf> {
        let paths = RUNTIME_LIBRARIES
            .iter()
            .map(|library| self.path.join(library));
        paths.filter(|path| path.exists()).collect()
    }

    pub fn programs(&self) -> PathBuf {
        self.path.join(PROGRAMS)
    }
}

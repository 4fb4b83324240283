//! Finding an `nvcc` on this machine that can compile for a target.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use crate::cuda::Toolkit;
use crate::error::Result;
use crate::machine::system_path;
use crate::model::NvccRequest;
use crate::settings::variables;
use crate::text::regex;
use crate::{disk, process};

/// A CUDA toolkit on this machine.
pub struct Nvcc {
    /// The folder that holds `bin/nvcc`.
    pub cuda_home: PathBuf,
    pub toolkit: Toolkit,
}

pub enum NvccSearch {
    Found(Nvcc),
    /// With the reason why none will do.
    Unsuitable(String),
}

/// The first compiler that suits. `build_variables` are the manifest's for a build, and may name a
/// toolkit.
pub fn find_nvcc(
    request: NvccRequest,
    build_variables: &BTreeMap<String, String>,
) -> Result<NvccSearch> {
    let mut first_mismatch = None;
    for folder in search_folders(build_variables) {
        let program = folder.join("nvcc");
        let Some(toolkit) = version_of(&program)? else {
            continue;
        };
        let Some(mismatch) = request.mismatch(toolkit) else {
            let cuda_home = folder.parent().map(Path::to_owned).unwrap_or_default();
            return Ok(NvccSearch::Found(Nvcc { cuda_home, toolkit }));
        };
        first_mismatch.get_or_insert_with(|| {
            format!("{} is CUDA {toolkit}, and {mismatch}", program.display())
        });
    }
    let cause = first_mismatch.unwrap_or("there is none on PATH or in CUDA_HOME".into());
    Ok(NvccSearch::Unsuitable(cause))
}

/// Where to look: only in the toolkit that a variable names, or else on `PATH` and in `/usr/local`.
fn search_folders(build_variables: &BTreeMap<String, String>) -> Vec<PathBuf> {
    let names = variables::CUDA_HOME_NAMES;
    for (name, inherited) in names.into_iter().zip(variables::cuda_homes()) {
        if let Some(home) = build_variables.get(name).map(PathBuf::from).or(inherited)
            && !home.as_os_str().is_empty()
        {
            return vec![home.join("bin")];
        }
    }
    let mut folders = variables::search_path();
    for home in disk::children(&system_path("/usr/local")) {
        if disk::file_name(&home).starts_with("cuda") {
            folders.push(home.join("bin"));
        }
    }
    folders
}

/// `None` if `program` is absent, or does not answer like nvcc.
fn version_of(program: &Path) -> Result<Option<Toolkit>> {
    if !disk::is_executable(program) {
        return Ok(None);
    }
    let mut command = Command::new(program);
    let output = process::run(command.arg("--version"), Duration::from_secs(60))?;
    let release = regex!(r"release (\d+\.\d+)").captures(&output.stdout);
    Ok(release.and_then(|release| release[1].parse().ok()))
}

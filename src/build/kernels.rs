//! Checking that a CUDA build made kernels. Many `setup.py` files quietly build for the CPU alone
//! when they see no GPU.

use std::io::BufReader;
use std::path::{Path, PathBuf};

use crate::error::{Error, ErrorCode, Result};
use crate::model::{PackageName, Rules};
use crate::wheel::{Binary, CentralDirectory, Scan};

/// An editable build leaves its libraries in the source tree, and any other puts them in `wheel`.
pub fn check_has_kernels(
    rules: &Rules,
    name: &PackageName,
    wheel: &Path,
    libraries_in_tree: &[PathBuf],
) -> Result<()> {
    let file = fs_err::File::open(wheel)?;
    let directory = CentralDirectory::read_file(&file)?;
    let package_rules = rules.for_package(name);
    let scan = Scan::from_stream(BufReader::new(file), &directory, package_rules, rules)?;
    let in_tree = libraries_in_tree
        .iter()
        .filter_map(|path| Binary::read_file("", path));
    if scan
        .binaries
        .into_iter()
        .chain(in_tree)
        .any(|binary| binary.main.is_some())
    {
        return Ok(());
    }
    let message = format!("{name} has CUDA sources, and its build made no GPU kernels");
    Err(Error::refusal(ErrorCode::NoKernels, message)
        .hint(format!(
            "its setup.py probably looks for a GPU, or for a variable of its own, \
                 which `env` under [build.{name}] can set"
        ))
        .hint("if its CUDA code is optional, set `cuda = false` there"))
}

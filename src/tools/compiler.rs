//! Making a prefix that holds compilers look like what build systems expect.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use super::folders::Confined;
use super::libstdcxx;
use super::nvcc::nvcc_version;
use super::prefix::PrefixSpec;
use crate::disk;
use crate::error::Result;
use crate::machine::system_path;
use crate::model::{Rules, library_stem};

pub fn adapt(prefix: &Path, spec: &PrefixSpec, rules: &Rules) -> Result<()> {
    let mut confined = Confined::create(prefix)?;
    if let Some(toolkit) = nvcc_version(spec.tools) {
        let sonames = rules.libraries.sonames_for(toolkit.major);
        for target in disk::children(&prefix.join("targets")) {
            let target = Path::new("targets").join(disk::file_name(&target));
            lay_out_as_toolkit(prefix, &mut confined, &target, &sonames)?;
        }
    }
    if prefix.join("bin/gcc").exists() {
        link_python_headers(&mut confined)?;
        libstdcxx::hold_to_target(prefix, spec.glibc)?;
    }
    Ok(())
}

/// NVIDIA's own toolkit has `include` and `lib64` at its top, and conda's only under `targets`.
fn lay_out_as_toolkit(
    prefix: &Path,
    confined: &mut Confined,
    target: &Path,
    sonames: &[&str],
) -> Result<()> {
    for header in disk::children(&prefix.join(target).join("include")) {
        let relative = Path::new("include").join(disk::file_name(&header));
        link_unless_taken(
            confined,
            &relative,
            &Path::new("..").join(target).join(&relative),
        )?;
    }
    let libraries = target.join("lib");
    link_unless_taken(confined, Path::new("lib64"), &libraries)?;
    // The wheels have only `libcublas.so.12`, and the linker looks for `libcublas.so`. A later
    // soname comes first, since it is the likelier one.
    for soname in sonames.iter().rev() {
        let script = confined.place(&libraries.join(format!("{}.so", library_stem(soname))))?;
        if script.symlink_metadata().is_err() {
            fs_err::write(script, format!("INPUT(-l:{soname})\n"))?;
        }
    }
    Ok(())
}

/// Debian's `pyconfig.h` includes `<x86_64-linux-gnu/python3.11/pyconfig.h>`, which no sysroot has.
fn link_python_headers(confined: &mut Confined) -> Result<()> {
    for architecture in disk::children(&system_path("/usr/include")) {
        if !disk::file_name(&architecture).ends_with("-linux-gnu") {
            continue;
        }
        for headers in disk::children(&architecture) {
            if disk::file_name(&headers).starts_with("python3") {
                let names = [
                    "include",
                    disk::file_name(&architecture),
                    disk::file_name(&headers),
                ];
                link_unless_taken(confined, &PathBuf::from_iter(names), &headers)?;
            }
        }
    }
    Ok(())
}

fn link_unless_taken(confined: &mut Confined, relative: &Path, target: &Path) -> Result<()> {
    let link = confined.place(relative)?;
    if link.symlink_metadata().is_err() {
        symlink(target, link)?;
    }
    Ok(())
}

/// conda-forge's gcc has all that it links search the prefix's `lib`. A build's prefix is soon gone,
/// and whoever made a folder at its path could then supply the libraries.
pub fn drop_search_path(prefix: &Path) -> Result<()> {
    let option = format!("-rpath {}/lib", prefix.display());
    for machine in disk::children(&prefix.join("lib/gcc")) {
        for specs in disk::children(&machine)
            .iter()
            .map(|folder| folder.join("specs"))
        {
            if let Ok(text) = std::fs::read_to_string(&specs) {
                let for_linking = option.replacen("-rpath", "-rpath-link", 1);
                disk::write(&specs, text.replace(&option, &for_linking).as_bytes())?;
            }
        }
    }
    Ok(())
}

//! The variables by which compilers and build systems find what a prefix holds.

use std::path::{Path, PathBuf};

use super::prefix::Prefix;
use crate::disk;
use crate::model::Assignment;
use crate::text::{self, shell_quote};

/// `CPATH` would come before a build's `-isystem`, by which torch names the compiler's own headers.
const INCLUDE_VARIABLES: [&str; 2] = ["C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"];

/// For code that is compiled at run time. `site` may hold NVIDIA's wheels. It is empty unless the
/// prefix has a compiler.
pub fn compiler_variables(prefix: &Prefix, site: &Path) -> Vec<Assignment> {
    let mut variables = Vec::new();
    let compilers = [
        ("CC", "gcc"),
        ("CXX", "g++"),
        ("CUDAHOSTCXX", "g++"),
        ("CUDACXX", "nvcc"),
    ];
    for (name, program) in compilers {
        let program = prefix.path().join("bin").join(program);
        if program.exists() {
            variables.push(Assignment::text(name, program.display()));
        }
    }
    if variables.is_empty() {
        return variables;
    }
    if prefix.has_nvcc() {
        variables.push(Assignment::text("CUDA_HOME", prefix.path().display()));
        variables.push(Assignment::text("CUDA_PATH", prefix.path().display()));
        variables.extend(wheel_variables(site));
    }
    variables.extend(include_variables(prefix));
    variables
}

/// For a source build, which may also link a tool's libraries.
pub fn build_variables(prefix: &Prefix, site: &Path) -> Vec<Assignment> {
    let mut variables = compiler_variables(prefix, site);
    if variables.is_empty() {
        variables.extend(include_variables(prefix));
        variables.push(Assignment::prepend(
            "LIBRARY_PATH",
            vec![prefix.path().join("lib")],
        ));
    }
    let descriptions =
        ["lib/pkgconfig", "share/pkgconfig"].map(|folder| prefix.path().join(folder));
    variables.push(Assignment::prepend("PKG_CONFIG_PATH", descriptions.into()));
    variables.push(Assignment::prepend(
        "CMAKE_PREFIX_PATH",
        vec![prefix.path().to_owned()],
    ));
    variables
}

/// setuptools adds the folder of Python's own library to the search, which on Debian also has the
/// machine's libc and libstdc++. These put the sysroot's before them.
pub fn linker_flags(prefix: &Prefix) -> Option<String> {
    let mut folders = Vec::new();
    for machine in disk::children(&prefix.path().join("lib/gcc")) {
        folders.extend(disk::children(&machine));
        let sysroot = prefix
            .path()
            .join(disk::file_name(&machine))
            .join("sysroot");
        folders.extend(["usr/lib64", "lib64"].map(|folder| sysroot.join(folder)));
    }
    if folders.is_empty() {
        return None;
    }
    let search = folders
        .iter()
        .map(|folder| shell_quote(&format!("-L{}", folder.display())));
    // What comes from the static libstdc++ must not take the place of the system's for others.
    Some(format!(
        "{} -Wl,--exclude-libs,libstdc++.a",
        text::join(search, " ")
    ))
}

fn include_variables(prefix: &Prefix) -> [Assignment; 2] {
    INCLUDE_VARIABLES.map(|name| Assignment::prepend(name, vec![prefix.path().join("include")]))
}

/// What lets a compiler find the headers and libraries of NVIDIA's wheels in `site`.
fn wheel_variables(site: &Path) -> Vec<Assignment> {
    let wheels = disk::children(&site.join("nvidia"));
    let folders = |name: &str| -> Vec<PathBuf> {
        let folders = wheels.iter().map(|wheel| wheel.join(name));
        folders.filter(|folder| folder.is_dir()).collect()
    };
    let mut variables = Vec::new();
    let [c, cpp] = INCLUDE_VARIABLES;
    for (name, folder) in [(c, "include"), (cpp, "include"), ("LIBRARY_PATH", "lib")] {
        let folders = folders(folder);
        if !folders.is_empty() {
            variables.push(Assignment::prepend(name, folders));
        }
    }
    variables
}

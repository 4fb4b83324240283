//! The steps that make a venv out of prepared packages, in their order.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use super::layout::{Layout, site_packages};
use super::package::PreparedPackage;
use super::preload::{InstalledWheel, write_hook};
use super::scripts::{self, Preamble, Script};
use super::state::PackageRecord;
use super::venv::{self, VenvSpec};
use super::{clash, finish, populate};
use crate::disk;
use crate::error::Result;
use crate::model::{PythonVersion, Rules, Warning};
use crate::settings::LinkMode;

pub struct Assembled {
    pub packages: Vec<PackageRecord>,
    /// How the files got there.
    pub modes: BTreeSet<LinkMode>,
    pub warnings: Vec<Warning>,
}

/// Makes a venv that holds `packages`, which are in order of name.
pub fn assemble_venv(
    venv: &VenvSpec,
    packages: &[PreparedPackage],
    rules: &Rules,
    mode: LinkMode,
) -> Result<Assembled> {
    let python = venv.python.version;
    let create = || venv::create(venv);
    let assembled = lay_out(
        venv.folder,
        python,
        &Preamble::new(venv),
        packages,
        rules,
        mode,
        create,
    )?;

    let wheels: Vec<_> = packages.iter().map(installed_wheel).collect();
    write_hook(
        venv.folder,
        python,
        &wheels,
        rules,
        venv.setup.prefix().as_ref(),
    )?;
    if !venv.setup.is_empty() {
        venv.setup.write(venv.folder)?;
        // Only now can the scripts name the folders of NVIDIA's wheels.
        venv::write_activation(venv)?;
    }
    Ok(assembled)
}

/// A folder from which packages are moved into an environment that gpuenv did not make.
pub struct StagingSpec<'a> {
    pub folder: &'a Path,
    pub python: PythonVersion,
    /// That environment's Python.
    pub program: &'a Path,
}

/// Lays `packages` out as in a venv. Each one's `RECORD` then lists what is to be moved.
pub fn stage_packages(
    spec: &StagingSpec,
    packages: &[PreparedPackage],
    rules: &Rules,
    mode: LinkMode,
) -> Result<Vec<Warning>> {
    let create = || {
        Ok(fs_err::create_dir_all(
            spec.folder.join(site_packages(spec.python)),
        )?)
    };
    let preamble = Preamble::plain(spec.program);
    Ok(lay_out(
        spec.folder,
        spec.python,
        &preamble,
        packages,
        rules,
        mode,
        create,
    )?
    .warnings)
}

/// `create` makes the folders, once the packages are known to fit.
fn lay_out(
    root: &Path,
    python: PythonVersion,
    preamble: &Preamble,
    packages: &[PreparedPackage],
    rules: &Rules,
    mode: LinkMode,
    create: impl FnOnce() -> Result<()>,
) -> Result<Assembled> {
    let layouts = packages
        .iter()
        .map(|package| Layout::new(&package.identity.name, &package.contents, python))
        .collect::<Result<Vec<_>>>()?;
    let mut clashes = clash::find(packages, &layouts, rules)?;
    ensure_room_for_copies(root, packages, mode)?;

    create()?;
    let modes = populate::link_packages(root, python, packages, &layouts, &clashes.skipped, mode)?;
    let scripts = collect_scripts(root, preamble, packages, &layouts)?;
    let generated = for_each_package(packages, |index, package| {
        let files = finish::finish_package(root, package, &layouts[index], &scripts[index])?;
        Ok(files)
    })?;

    let mut records = Vec::with_capacity(packages.len());
    for (index, written) in generated.into_iter().enumerate() {
        records.push(PackageRecord {
            identity: packages[index].identity.clone(),
            dist_info: layouts[index].dist_info.to_owned(),
            written,
            lost: clashes.lost.remove(&index).unwrap_or_default(),
        });
    }
    Ok(Assembled {
        packages: records,
        modes,
        warnings: clashes.warnings,
    })
}

fn installed_wheel(package: &PreparedPackage) -> InstalledWheel<'_> {
    InstalledWheel {
        name: &package.identity.name,
        contents: &package.contents,
    }
}

/// A link takes no room, so only the packages that must be copied count.
fn ensure_room_for_copies(
    folder: &Path,
    packages: &[PreparedPackage],
    mode: LinkMode,
) -> Result<()> {
    let mut bytes = 0;
    let mut files = 0;
    for package in packages {
        if mode == LinkMode::Copy || !disk::same_device(package.files.folder(), folder) {
            bytes += package.contents.inflated_size();
            files += package.member_count() as u64;
        }
    }
    disk::ensure_room(folder, bytes, files, "GPUENV_ENV_ROOT")
}

/// The scripts to install for each package. Of two with one name, only the first is kept.
fn collect_scripts(
    root: &Path,
    preamble: &Preamble,
    packages: &[PreparedPackage],
    layouts: &[Layout],
) -> Result<Vec<Vec<Script>>> {
    let mut by_package = for_each_package(packages, |index, package| {
        scripts::of_package(root, &package.contents, &layouts[index], preamble)
            .map_err(|error| error.about(&package.contents.file))
    })?;
    let mut names = HashSet::new();
    for scripts in &mut by_package {
        scripts.retain(|script| names.insert(script.name.clone()));
    }
    Ok(by_package)
}

/// Calls `work` on several threads, with each package and its index.
fn for_each_package<T: Send>(
    packages: &[PreparedPackage],
    work: impl Fn(usize, &PreparedPackage) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let indexes: Vec<usize> = (0..packages.len()).collect();
    disk::in_parallel(&indexes, |&index| work(index, &packages[index]))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use crate::env::PackageFiles;
    use crate::env::shebang::Shebang;
    use crate::env::testing::Sandbox;
    use crate::error::ErrorCode;

    #[test]
    fn of_two_different_files_the_first_packages_is_installed() {
        let sandbox = Sandbox::new();
        let first = sandbox.package("a", &[("shared.py", "a")]);
        let second = sandbox.package("b", &[("shared.py", "b")]);
        let generation = sandbox.generation("env", &[first, second]);
        assert_eq!(fs::read(generation.site().join("shared.py")).unwrap(), b"a");
        assert_eq!(generation.state.packages[1].lost, ["shared.py"]);
    }

    #[test]
    fn only_shared_files_that_differ_are_warned_of() {
        let sandbox = Sandbox::new();
        let first = sandbox.package("a", &[("same", ""), ("x", "a"), ("y", "a")]);
        let second = sandbox.package("b", &[("same", ""), ("x", "b"), ("y", "b")]);
        let warnings = sandbox.assemble("env", &[first, second]).unwrap().warnings;
        let messages: Vec<_> = warnings.iter().map(|warning| &warning.message).collect();
        assert_eq!(
            messages,
            ["a and b both own x and 1 more; a's is installed. For b's, set `exclude = [\"a\"]`"]
        );
    }

    #[test]
    fn two_copies_of_an_nvidia_library_are_refused_before_anything_is_made() {
        let sandbox = Sandbox::new();
        let old = sandbox.package("nvidia-cudnn-cu11", &[("lib/libcudnn.so.9", "11")]);
        let new = sandbox.package("nvidia-cudnn-cu12", &[("lib/libcudnn.so.9", "12")]);
        let error = sandbox.assemble("env", &[old, new]).err().unwrap();
        assert_eq!(error.code, ErrorCode::NvidiaWheelClash);
        assert!(!sandbox.root.join("env").exists());
    }

    #[test]
    fn of_two_scripts_with_one_name_the_first_packages_is_installed() {
        let sandbox = Sandbox::new();
        let first = sandbox.package("a", &[("a-1.data/scripts/tool", "a")]);
        let second = sandbox.package("b", &[("b-1.data/scripts/tool", "b")]);
        let generation = sandbox.generation("env", &[first, second]);
        assert_eq!(fs::read(generation.path.join("bin/tool")).unwrap(), b"a");
    }

    #[test]
    fn a_script_does_not_replace_the_interpreter() {
        let sandbox = Sandbox::new();
        let package = sandbox.package("a", &[("a-1.data/scripts/python", "mine")]);
        let generation = sandbox.generation("env", &[package]);
        assert!(generation.path.join("bin/python").is_symlink());
    }

    #[test]
    fn a_script_that_is_reused_from_a_generation_names_the_new_one() {
        let sandbox = Sandbox::new();
        let mut packages = [sandbox.package("a", &[("a-1.data/scripts/tool", "#!python\npass")])];
        let old = sandbox.generation("old", &packages);
        packages[0].files = PackageFiles::Generation(old.path);
        let new = sandbox.generation("new", &packages);
        assert_eq!(
            fs::read_to_string(new.path.join("bin/tool")).unwrap(),
            format!("{}pass", Shebang::new(&new.path.join("bin/python")))
        );
    }
}

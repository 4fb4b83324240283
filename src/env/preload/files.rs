//! The hook's files in `site-packages`.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use super::alias::alias_library;
use super::plan::{InstalledWheel, Plan, Planner};
use super::step::{Action, Step};
use crate::env::layout::site_packages;
use crate::model::{PackageName, PythonVersion, Rules};
use crate::tools::Prefix;
use crate::{disk, text};

const FOLDER: &str = "_gpuenv_libraries";
const PLAN_FILE: &str = "plan.txt";
const MODULE_TEXT: &str = "# gpuenv's hook for CUDA libraries. GPUENV_NO_PRELOAD=1 turns it off.\n";

pub struct HookFile {
    /// From `site-packages`.
    pub path: String,
    pub bytes: Vec<u8>,
}

/// Writes nothing where no package loads a library of NVIDIA's wheels or of a tool.
pub fn write_hook(
    generation: &Path,
    python: PythonVersion,
    wheels: &[InstalledWheel],
    rules: &Rules,
    tools: Option<&Prefix>,
) -> io::Result<()> {
    let planner = Planner {
        generation,
        python,
        rules,
        alias_folder: FOLDER,
        tools,
    };
    let site = generation.join(site_packages(python));
    for file in hook_files(FOLDER, &planner.plan(wheels)) {
        disk::write(&site.join(file.path), &file.bytes)?;
    }
    Ok(())
}

/// The hook for one of `wheels` alone, which are laid out in `root`. Most packages need none.
pub fn package_hook(
    root: &Path,
    python: PythonVersion,
    package: InstalledWheel,
    wheels: &[InstalledWheel],
    rules: &Rules,
) -> Vec<HookFile> {
    let folder = package_folder(package.name);
    let planner = Planner {
        generation: root,
        python,
        rules,
        alias_folder: &folder,
        tools: None,
    };
    let mut wheels = wheels.to_vec();
    wheels.retain(|wheel| wheel.name == package.name || planner.provides(wheel.name));
    hook_files(&folder, &planner.plan(&wheels))
}

fn package_folder(package: &PackageName) -> String {
    format!("{FOLDER}_{}", package.as_dist_info_name())
}

/// Does this path, from `site-packages`, belong to a hook from [`package_hook`]?
pub fn is_package_hook(path: &Path) -> bool {
    let rest = path.to_str().and_then(|path| path.strip_prefix(FOLDER));
    rest.is_some_and(|rest| rest.starts_with('_'))
}

/// The `.pth` file comes last, since the environment may be in use.
fn hook_files(folder: &str, plan: &Plan) -> Vec<HookFile> {
    let mut files = Vec::new();
    if plan.steps.is_empty() {
        return files;
    }
    let mut add = |path: String, bytes: &[u8]| {
        let bytes = bytes.to_vec();
        files.push(HookFile { path, bytes });
    };
    for (name, soname) in &plan.aliases {
        add(format!("{folder}/{name}"), &alias_library(name, soname));
    }
    let [module, steps, plan_file, pth] = own_files(folder);
    add(module, MODULE_TEXT.as_bytes());
    add(steps, include_bytes!("steps.py"));
    let lines: String = plan.steps.iter().map(Step::to_line).collect();
    add(plan_file, lines.as_bytes());
    let modules: BTreeSet<_> = plan.steps.iter().flat_map(|step| &step.modules).collect();
    add(pth, pth_line(folder, &text::join(modules, " ")).as_bytes());
    files
}

/// Those that every hook has.
fn own_files(folder: &str) -> [String; 4] {
    [
        format!("{folder}/__init__.py"),
        format!("{folder}/steps.py"),
        format!("{folder}/{PLAN_FILE}"),
        format!("{folder}.pth"),
    ]
}

/// The line holds `preloader.py` itself. To import that would take milliseconds wherever Python
/// cannot write bytecode. Python reads a venv's `.pth` files twice, and once is enough.
fn pth_line(folder: &str, modules: &str) -> String {
    let lines = include_str!("preloader.py").lines();
    let code = lines.filter(|line| !line.is_empty() && !line.trim_start().starts_with('#'));
    let source = format!("{}\ninstall('{modules}')", text::join(code, "\n"));
    // A JSON string of ASCII is a Python string too.
    let literal = serde_json::Value::from(source);
    format!(
        "import sys; {folder:?} in [type(finder).__module__ for finder in sys.meta_path] \
         or exec({literal}, {{\"__name__\": {folder:?}}})\n"
    )
}

pub fn has_hook(site: &Path) -> bool {
    is_whole(site, FOLDER)
}

fn is_whole(site: &Path, folder: &str) -> bool {
    own_files(folder)
        .iter()
        .all(|file| site.join(file).exists())
}

/// Is this path, from `site-packages`, one that [`write_hook`] makes?
pub fn is_hook_file(path: &Path) -> bool {
    let name = disk::file_name(path);
    let is_alias = path.parent() == Some(Path::new(FOLDER))
        && name.starts_with("lib")
        && name.ends_with(".so");
    is_alias || path == FOLDER || own_files(FOLDER).iter().any(|file| path == file.as_str())
}

/// The libraries that the hook in `site` has loaded, or made safe, by the time `package` runs.
pub fn preloaded_libraries(site: &Path, package: &PackageName) -> Vec<PathBuf> {
    let mut libraries = Vec::new();
    let folders = [FOLDER.to_owned(), package_folder(package)];
    let Some(folder) = folders.iter().find(|folder| is_whole(site, folder)) else {
        return libraries;
    };
    let plan = text::read(&site.join(folder).join(PLAN_FILE), text::LIMIT).unwrap_or_default();
    for step in plan.lines().filter_map(Step::parse) {
        if let Action::Load(paths) | Action::LoadIfShadowed(paths) = step.action
            && step.package == *package
        {
            libraries.extend(paths.iter().map(|path| site.join(path)));
        }
    }
    libraries
}

//! The hook's files in `site-packages`.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use super::alias::alias_library;
use super::plan::{InstalledWheel, Planner};
use super::step::{Action, Step};
use crate::env::layout::site_packages;
use crate::model::{PackageName, PythonVersion, Rules};
use crate::tools::Prefix;
use crate::{disk, text};

const FOLDER: &str = "_gpuenv_libraries";
const PTH_FILE: &str = "_gpuenv_libraries.pth";
const MODULE_FILE: &str = "_gpuenv_libraries/__init__.py";
const STEPS_FILE: &str = "_gpuenv_libraries/steps.py";
const PLAN_FILE: &str = "_gpuenv_libraries/plan.txt";
const MODULE_TEXT: &str = "# gpuenv's hook for CUDA libraries. GPUENV_NO_PRELOAD=1 turns it off.\n";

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
    let plan = planner.plan(wheels);
    if plan.steps.is_empty() {
        return Ok(());
    }
    let site = generation.join(site_packages(python));
    for (name, soname) in &plan.aliases {
        disk::write(&site.join(FOLDER).join(name), &alias_library(name, soname))?;
    }
    disk::write(&site.join(MODULE_FILE), MODULE_TEXT.as_bytes())?;
    disk::write(&site.join(STEPS_FILE), include_bytes!("steps.py"))?;
    let lines: String = plan.steps.iter().map(Step::to_line).collect();
    disk::write(&site.join(PLAN_FILE), lines.as_bytes())?;

    // This comes last, since the generation may be in use.
    let modules: BTreeSet<_> = plan.steps.iter().flat_map(|step| &step.modules).collect();
    let line = pth_line(&text::join(modules, " "));
    disk::write(&site.join(PTH_FILE), line.as_bytes())
}

/// The line holds `preloader.py` itself. To import that would take milliseconds wherever Python
/// cannot write bytecode. Python reads a venv's `.pth` files twice, and once is enough.
fn pth_line(modules: &str) -> String {
    let lines = include_str!("preloader.py").lines();
    let code = lines.filter(|line| !line.is_empty() && !line.trim_start().starts_with('#'));
    let source = format!("{}\ninstall('{modules}')", text::join(code, "\n"));
    // A JSON string of ASCII is a Python string too.
    let literal = serde_json::Value::from(source);
    format!(
        "import sys; {FOLDER:?} in [type(finder).__module__ for finder in sys.meta_path] \
         or exec({literal}, {{\"__name__\": {FOLDER:?}}})\n"
    )
}

pub fn has_hook(site: &Path) -> bool {
    [PTH_FILE, MODULE_FILE, STEPS_FILE, PLAN_FILE]
        .iter()
        .all(|file| site.join(file).exists())
}

/// Is this path, from `site-packages`, one that [`write_hook`] makes?
pub fn is_hook_file(path: &Path) -> bool {
    let name = disk::file_name(path);
    let is_alias = path.parent() == Some(Path::new(FOLDER))
        && name.starts_with("lib")
        && name.ends_with(".so");
    let files = [FOLDER, PTH_FILE, MODULE_FILE, STEPS_FILE, PLAN_FILE].map(Path::new);
    is_alias || files.contains(&path)
}

/// The libraries that the hook in `site` has loaded, or made safe, by the time `package` runs.
pub fn preloaded_libraries(site: &Path, package: &PackageName) -> Vec<PathBuf> {
    let mut libraries = Vec::new();
    if !has_hook(site) {
        return libraries;
    }
    let plan = text::read(&site.join(PLAN_FILE), text::LIMIT).unwrap_or_default();
    for step in plan.lines().filter_map(Step::parse) {
        if let Action::Load(paths) | Action::LoadIfShadowed(paths) = step.action
            && step.package == *package
        {
            libraries.extend(paths.iter().map(|path| site.join(path)));
        }
    }
    libraries
}

//! A whole run of `--imports`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::attempt::attempt;
use super::dependencies::{DirectDependencies, modules_of};
use super::failures::{self, FailedImport};
use super::plan::Plan;
use crate::context::Context;
use crate::doctor::check_context::CheckContext;
use crate::doctor::finding::{Finding, FindingCode, Severity};
use crate::doctor::origin::InstalledFrom;
use crate::doctor::symptoms::ErrorTable;
use crate::error::{Error, Result};
use crate::model::PackageName;
use crate::project::Manifest;
use crate::project::code::{MAX_SOURCES, Sources};
use crate::{disk, text};

/// Beside a Python file, these show that a folder without a manifest is a project's.
const PROJECT_FILES: [&str; 4] = [
    "requirements.txt",
    "environment.yml",
    "pyproject.toml",
    ".git",
];

/// The attempt to import one top-level module. The fields are keys of `--json`.
pub struct ImportTrial {
    pub module: String,
    pub passed: bool,
}

/// Tries the imports, each top-level module within `timeout`, and adds the failures to `findings`.
pub fn run_import_trials(
    context: &Context,
    check_context: &CheckContext,
    table: &ErrorTable,
    timeout: Duration,
    findings: &mut Vec<Finding>,
) -> Result<Vec<ImportTrial>> {
    let python = check_context
        .environment
        .and_then(|environment| environment.program.as_deref())
        .ok_or_else(|| Error::usage("--imports needs an environment with a Python that starts"))?;
    let plan = plan(context, check_context, python, findings)?;
    let mut trials = Vec::new();
    let mut failed = Vec::new();
    for (module, reasons) in &plan.0 {
        context.progress.note(&format!("Importing {module}"));
        let statements: Vec<_> = reasons.keys().collect();
        let failures = attempt(python, &statements, timeout)?;
        let passed = failures.is_empty();
        let known_before = failed.len();
        for failure in failures {
            if let Some(reason) = reasons.get(&failure.statement) {
                let import = FailedImport { failure, reason };
                failed.extend(import.severity().map(|_| import));
            }
        }
        // Otherwise it is one of the project's own modules.
        if passed || failed.len() > known_before {
            let module = module.clone();
            trials.push(ImportTrial { module, passed });
        }
    }
    failures::report(table, check_context, failed, findings);
    Ok(trials)
}

fn plan(
    context: &Context,
    check_context: &CheckContext,
    python: &Path,
    findings: &mut Vec<Finding>,
) -> Result<Plan> {
    let manifest = match Manifest::locate(&context.folder) {
        Some(_) => Some(context.manifest()?),
        None => None,
    };
    let (direct, root) = match &manifest {
        Some(manifest) => (
            DirectDependencies::of_project(check_context, manifest),
            Some(manifest.root().to_owned()),
        ),
        None => (
            DirectDependencies::of_environment(check_context),
            project_without_manifest(&context.folder),
        ),
    };
    findings.extend(direct.absent.iter().map(not_installed));

    let mut plan = Plan::default();
    let path = check_context
        .environment
        .map_or(&[][..], |environment| &environment.path);
    for package in direct.installed {
        // To import the project itself would be to run its sources.
        if let Some(InstalledFrom::Folder(folder) | InstalledFrom::EditableFolder(folder)) =
            &package.origin
            && root.as_ref() == Some(folder)
        {
            continue;
        }
        for module in modules_of(package, path) {
            plan.add_dependency(&package.name, &module);
        }
    }
    if let Some(root) = &root {
        let sources = Sources::read(root, python)?;
        findings.extend(unread_sources(&sources));
        plan.add_sources(&sources);
    }
    Ok(plan)
}

fn project_without_manifest(folder: &Path) -> Option<PathBuf> {
    let is_project = disk::children(folder).iter().any(|child| {
        let name = disk::file_name(child);
        name.ends_with(".py") || PROJECT_FILES.contains(&name)
    });
    is_project.then(|| folder.to_owned())
}

fn not_installed(name: &PackageName) -> Finding {
    let message = format!("the project depends on {name}, which is not installed");
    Finding::error(FindingCode::ImportFailed, message).with_fix("gpuenv install")
}

fn unread_sources(sources: &Sources) -> Vec<Finding> {
    let mut messages = Vec::new();
    let mut unparsed = sources.files.iter().filter(|file| !file.listing.parsed);
    if let Some(first) = unparsed.next() {
        let others = match unparsed.count() {
            0 => String::new(),
            more => format!(" and {}", text::count(more, "other file")),
        };
        messages.push(format!(
            "this Python cannot parse {}{others}, where only the lines that look like imports were read",
            first.path.display()
        ));
    }
    if sources.is_cut_short {
        messages.push(format!(
            "only the project's first {MAX_SOURCES} Python files were read"
        ));
    }
    let note = |message| Finding::new(Severity::Note, FindingCode::Unreadable, message);
    messages.into_iter().map(note).collect()
}

//! The findings for imports that failed.

use signal_hook::low_level::signal_name;

use super::attempt::{Cause, Failure};
use super::plan::{Importer, Need, Reason};
use crate::doctor::check_context::CheckContext;
use crate::doctor::finding::{Finding, FindingCode, Severity};
use crate::doctor::symptoms::{ErrorTable, ErrorText, Recognition};
use crate::process::last_lines;
use crate::project::code::root_of;
use crate::text::{self, shell_quote};

/// How many of the imports that fail in one way are named.
const MAX_NAMED: usize = 4;
const MAX_SUMMARY_CHARS: usize = 500;

pub struct FailedImport<'a> {
    pub failure: Failure,
    pub reason: &'a Reason,
}

impl FailedImport<'_> {
    /// `None` if it may not have been meant for the environment at all.
    pub fn severity(&self) -> Option<Severity> {
        let statement = &self.failure.statement;
        let is_absent =
            matches!(&self.failure.cause, Cause::Missing(module) if module == statement.root());
        match self.reason.need {
            Need::Always => Some(Severity::Error),
            Need::Perhaps if is_absent => None,
            Need::Sometimes if !is_absent => Some(Severity::Warning),
            Need::Sometimes | Need::Perhaps => Some(Severity::Note),
        }
    }

    /// A broken framework fails every import that leads to it, and that is one problem.
    fn has_cause_of(&self, other: &Self) -> bool {
        let is_error_message = matches!(self.failure.cause, Cause::Raised(_) | Cause::Missing(_));
        is_error_message && self.failure.cause == other.failure.cause
    }

    fn describe(&self) -> String {
        let statement = &self.failure.statement;
        match &self.reason.importer {
            Importer::Dependency(package) if package.as_str() == statement.module => {
                format!("`{statement}`")
            }
            Importer::Dependency(package) => format!("`{statement}` (of {package})"),
            Importer::Source { path, line } => format!("`{statement}` ({}:{line})", path.display()),
        }
    }
}

/// Adds an `import-failed` for each cause, after the findings for what the table knows of it.
pub fn report(
    table: &ErrorTable,
    context: &CheckContext,
    mut failed: Vec<FailedImport>,
    findings: &mut Vec<Finding>,
) {
    failed.sort_by_key(|import| (import.reason.need, import.reason.importer.clone()));
    let mut groups: Vec<Vec<FailedImport>> = Vec::new();
    for import in failed {
        match groups
            .iter_mut()
            .find(|group| group.iter().any(|other| import.has_cause_of(other)))
        {
            Some(group) => group.push(import),
            None => groups.push(vec![import]),
        }
    }
    for group in &groups {
        let Some((first, severity)) = group
            .iter()
            .find_map(|import| Some((import, import.severity()?)))
        else {
            continue;
        };
        let fix = match explain(table, context, first, severity, findings) {
            Recognition::Explained => "see the other findings for its cause".to_owned(),
            Recognition::Unknown(_) | Recognition::NoError => fix(table, context, &first.failure),
        };
        let message = format!(
            "{} {}",
            subjects(group),
            outcome(&first.failure, group.len())
        );
        findings.push(Finding::new(severity, FindingCode::ImportFailed, message).with_fix(fix));
    }
}

/// The cause of a failure is no graver than the failure.
fn explain(
    table: &ErrorTable,
    context: &CheckContext,
    import: &FailedImport,
    severity: Severity,
    findings: &mut Vec<Finding>,
) -> Recognition {
    let text = ErrorText {
        text: &import.failure.output,
        lead_in: &format!("`{}` gave", import.failure.statement),
        suspect: match &import.reason.importer {
            Importer::Dependency(package) => Some(package),
            Importer::Source { .. } => None,
        },
    };
    let known_before = findings.len();
    let recognition = text.explain(table, context, findings);
    for finding in findings.iter_mut().skip(known_before) {
        finding.severity = finding.severity.max(severity);
    }
    recognition
}

fn subjects(group: &[FailedImport]) -> String {
    let mut named: Vec<_> = group
        .iter()
        .take(MAX_NAMED)
        .map(FailedImport::describe)
        .collect();
    if group.len() > MAX_NAMED {
        named.push(format!("{} more", group.len() - MAX_NAMED));
    }
    text::list(named)
}

fn outcome(failure: &Failure, count: usize) -> String {
    let fails = text::Number::of(count).choose("fails", "fail");
    let outcome = match &failure.cause {
        Cause::Raised(summary) => return format!("{fails}: {}", shorten(summary)),
        Cause::Missing(module) => return format!("{fails}: there is no module `{module}`"),
        Cause::Signal(signal) => match signal_name(*signal) {
            Some(name) => format!("ends Python with signal {signal} ({name})"),
            None => format!("ends Python with signal {signal}"),
        },
        Cause::Exited(status) => format!("ends Python with status {status}"),
        Cause::Hung(timeout) => format!("hung for {} s", timeout.as_secs()),
    };
    match last_lines(&failure.output, 1).as_str() {
        "" => outcome,
        line => format!("{outcome}, after: {}", shorten(line)),
    }
}

fn shorten(summary: &str) -> String {
    let one_line = text::join(summary.split_whitespace(), " ");
    one_line.chars().take(MAX_SUMMARY_CHARS).collect()
}

fn fix(table: &ErrorTable, context: &CheckContext, failure: &Failure) -> String {
    let statement = shell_quote(&failure.statement.to_string());
    match &failure.cause {
        Cause::Missing(module) if root_of(module) == module => {
            let install = if context.is_gpuenvs() {
                "gpuenv add"
            } else {
                "pip install"
            };
            // A package that merely has the module's name may be a stranger's.
            match table.provider(module) {
                Some(package) => format!("{install} {package}"),
                None => format!("install the package that provides `{module}`, with `{install}`"),
            }
        }
        Cause::Missing(module) => format!("take a release of its package that has `{module}`"),
        Cause::Hung(_) => "wait for longer: gpuenv doctor --imports --timeout 600".to_owned(),
        Cause::Signal(libc::SIGKILL) => {
            "it most likely ran out of memory: ask for 4 GiB or more".to_owned()
        }
        Cause::Signal(_) | Cause::Exited(_) => {
            format!("see where it ends: python -X faulthandler -c {statement}")
        }
        Cause::Raised(_) => format!("see the traceback: python -c {statement}"),
    }
}

//! Completing the findings whose fix is another build.

use std::collections::BTreeSet;

use super::check_context::CheckContext;
use super::environment::EnvironmentKind;
use super::finding::{Evidence, Finding, FindingCode, Severity};
use super::origin::InstalledFrom;
use super::package::InstalledPackage;
use super::replacement::{Replacement, Wanted, find_replacement};
use crate::context::Context;
use crate::model::{PackageName, PythonVersion, Role};
use crate::target::TargetFlags;
use crate::text;

/// For a report that gives no Python. Between them, they have wheels of nearly every release.
const LIKELY_PYTHONS: [u8; 3] = [12, 10, 8];

/// Asks the resolver for builds that run, and puts them before a finding's own fix. A finding that
/// is left without any fix is told how to start afresh.
pub fn add_build_fixes(
    context: &Context,
    check_context: &CheckContext,
    python: Option<PythonVersion>,
    flags: &TargetFlags,
    findings: &mut [Finding],
) {
    let wanted = packages_to_resolve(check_context, findings);
    let mut fixes = BuildFixes {
        context: check_context,
        flags,
        roots: wanted.roots.clone(),
        resolved_fix: None,
    };
    if findings.iter().any(|finding| fixes.blames_root(finding)) {
        fixes.resolved_fix = resolve(context, check_context, python, &wanted, flags);
    }
    for finding in findings {
        fixes.add_to(finding);
    }
}

/// The resolver's answer in words.
fn resolve(
    context: &Context,
    check_context: &CheckContext,
    python: Option<PythonVersion>,
    wanted: &Wanted,
    flags: &TargetFlags,
) -> Option<String> {
    let hardware = check_context.hardware?;
    // The findings matter more than their fix, so an index that cannot be reached is no error.
    let find = |python| find_replacement(context, check_context, hardware, python, wanted).ok();
    if let Some(python) = python {
        return describe(find(python)?, check_context, wanted, flags);
    }
    for python in LIKELY_PYTHONS.map(PythonVersion::minor) {
        if let found @ Replacement::Found { .. } = find(python)? {
            let command = describe(found, check_context, wanted, flags)?;
            return Some(format!("{command}  # for Python {python}"));
        }
    }
    None
}

/// Frameworks and their companions must agree, so all are resolved together, with those blamed
/// packages that the catalog knows, or whose own kernels were seen to fail.
fn packages_to_resolve(context: &CheckContext, findings: &[Finding]) -> Wanted {
    let rules = context.rules;
    let mut wanted = Wanted::default();
    for package in context.packages {
        let role = context.rules_for(package).role;
        if matches!(role, Some(Role::Framework | Role::Companion)) && !package.is_users_own(rules) {
            wanted
                .roots
                .insert(context.rules.family_name(&package.name).clone());
        }
    }
    for finding in findings {
        let Some(blamed) = &finding.replace else {
            continue;
        };
        if context
            .package(blamed)
            .is_some_and(|package| package.is_users_own(rules))
        {
            continue;
        }
        let name = context.rules.family_name(blamed);
        let has_failed = finding.evidence == Evidence::Failure;
        let lacks_kernels = has_failed && finding.code == FindingCode::NoKernelImage;
        if rules.for_package(blamed).role.is_some()
            || rules.families.contains_key(name)
            || lacks_kernels
        {
            wanted.roots.insert(name.clone());
        }
        if lacks_kernels && !rules.is_primary_framework(name) {
            wanted.newer.insert(name.clone());
        }
        if has_failed {
            wanted.failed.insert(blamed.clone());
            if finding.code == FindingCode::CompanionMismatch {
                wanted.roots.extend(rules.primary_framework.clone());
            }
        }
    }
    wanted
}

/// `None` for an answer that would not help.
fn describe(
    replacement: Replacement,
    context: &CheckContext,
    wanted: &Wanted,
    flags: &TargetFlags,
) -> Option<String> {
    match replacement {
        Replacement::Found {
            builds,
            pip_command,
        } => {
            let changes_nothing = builds.iter().all(|build| {
                let installed = context.package(&build.name);
                installed.is_some_and(|package| package.version == build.version)
            });
            if changes_nothing && !wanted.failed.is_empty() {
                None
            } else if context.is_gpuenvs() {
                let command = install_command(flags);
                Some(format!(
                    "{command} --upgrade  # gives {}",
                    text::list(builds)
                ))
            } else {
                let pins = builds
                    .iter()
                    .map(|build| format!("{}=={}", build.name, build.version));
                let own = pip_install_command(context, pins, flags);
                Some(format!("{own}\nor: {pip_command}"))
            }
        }
        // That there is no later release says nothing of the GPU.
        Replacement::Impossible { .. } if !wanted.newer.is_empty() => None,
        Replacement::Impossible {
            reason,
            hint: Some(hint),
        } => Some(format!("{reason}; but {hint}")),
        Replacement::Impossible { reason, hint: None } => Some(reason),
    }
}

fn install_command(flags: &TargetFlags) -> String {
    let mut words = vec!["gpuenv install".to_owned()];
    words.extend(flags.words());
    words.join(" ")
}

/// Without an environment, as for a pasted report, it is for the active one on that machine.
fn pip_install_command(
    context: &CheckContext,
    requirements: impl IntoIterator<Item = String>,
    flags: &TargetFlags,
) -> String {
    let mut words = vec!["gpuenv pip install".to_owned()];
    words.extend(requirements.into_iter().map(|one| text::shell_quote(&one)));
    if let Some(environment) = context.environment {
        let location = match (&environment.program, environment.kind()) {
            (Some(program), EnvironmentKind::System) => program,
            _ => &environment.prefix,
        };
        words.push(format!(
            "--env {}",
            text::shell_quote(&location.to_string_lossy())
        ));
    }
    let machine = TargetFlags {
        python: None,
        ..flags.clone()
    };
    words.extend(machine.words());
    words.join(" ")
}

struct BuildFixes<'a> {
    context: &'a CheckContext<'a>,
    flags: &'a TargetFlags,
    /// The packages that the resolver is asked for.
    roots: BTreeSet<PackageName>,
    /// Its answer, if it gave one.
    resolved_fix: Option<String>,
}

impl BuildFixes<'_> {
    fn add_to(&self, finding: &mut Finding) {
        if finding.severity == Severity::Note {
            return;
        }
        if let Some(requirement) = finding.mended_by.clone()
            && !self.context.is_gpuenvs()
        {
            put_first(
                &pip_install_command(self.context, [requirement], self.flags),
                finding,
            );
        }
        let blamed = finding.replace.as_ref();
        if let Some(package) = blamed.and_then(|name| self.context.package(name))
            && package.is_users_own(self.context.rules)
        {
            // Any other fix of a mismatch would fetch the package by its name.
            if matches!(
                finding.code,
                FindingCode::CompanionMismatch | FindingCode::GlibcTooOld
            ) {
                finding.fix.clear();
            }
            put_first(&self.rebuild(package), finding);
        } else if let Some(resolved) = &self.resolved_fix
            && self.blames_root(finding)
        {
            put_first(resolved, finding);
        } else if finding.fix.is_empty() || self.leaves_choice_open(finding) {
            put_first(&self.start_afresh(blamed), finding);
        }
    }

    fn blames_root(&self, finding: &Finding) -> bool {
        let blamed = finding.replace.as_ref();
        blamed.is_some_and(|name| self.roots.contains(self.context.rules.family_name(name)))
    }

    /// Without the GPU or the release that failed, a solve in a new project may yet find a build.
    fn leaves_choice_open(&self, finding: &Finding) -> bool {
        let blamed = finding.replace.as_ref();
        let is_listed = blamed.is_some_and(|name| self.context.package(name).is_some());
        (self.context.hardware.is_none() || !is_listed) && self.blames_root(finding)
    }

    fn start_afresh(&self, blamed: Option<&PackageName>) -> String {
        let blamed = blamed.map(|name| self.context.rules.family_name(name));
        let packages = self
            .roots
            .iter()
            .chain(blamed.filter(|name| !self.roots.contains(name)));
        let mut words = vec!["gpuenv init".to_owned()];
        words.extend(packages.map(ToString::to_string));
        format!(
            "let gpuenv choose builds for the GPU, in a new folder: {} && {}",
            words.join(" "),
            install_command(self.flags)
        )
    }

    fn rebuild(&self, package: &InstalledPackage) -> String {
        let name = &package.name;
        let argument = package.pip_argument();
        if matches!(package.origin, Some(InstalledFrom::Wheel(_))) {
            format!(
                "get a build of {name} for this machine and framework, from where {argument} came"
            )
        } else if self.context.is_gpuenvs() {
            format!(
                "build it again: {} --reinstall {name}",
                install_command(self.flags)
            )
        } else {
            format!(
                "build it again, here: pip install --force-reinstall --no-deps --no-cache-dir \
                 --no-build-isolation {argument}"
            )
        }
    }
}

fn put_first(fix: &str, finding: &mut Finding) {
    finding.fix = if finding.fix.is_empty() {
        fix.to_owned()
    } else {
        format!("{fix}\nor: {}", finding.fix)
    };
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::doctor::testing::{Case, package};

    fn name(name: &str) -> PackageName {
        name.parse().unwrap()
    }

    fn blaming(package: &str) -> Finding {
        Finding::error(FindingCode::NoKernelImage, "").replacing(&name(package))
    }

    /// The finding's fix, when the resolver has answered `pip install torch` for torch.
    fn fix_of(mut finding: Finding) -> String {
        let case = Case::default().on(&["A100"], "570");
        let fixes = BuildFixes {
            context: &case.context(),
            flags: &TargetFlags::default(),
            roots: [name("torch")].into(),
            resolved_fix: Some("pip install torch".into()),
        };
        fixes.add_to(&mut finding);
        finding.fix
    }

    #[test]
    fn the_resolvers_answer_comes_before_the_findings_own_fix() {
        let fix = fix_of(blaming("torch").with_fix("hide the GPU"));
        assert_eq!(fix, "pip install torch\nor: hide the GPU");
    }

    #[test]
    fn a_package_that_was_not_resolved_joins_a_new_project() {
        let fix = fix_of(blaming("ops"));
        assert!(
            fix.ends_with("gpuenv init torch ops && gpuenv install"),
            "{fix}"
        );
    }

    #[test]
    fn a_note_gets_no_fix() {
        assert_eq!(
            fix_of(Finding {
                severity: Severity::Note,
                ..blaming("torch")
            }),
            ""
        );
    }

    #[test]
    fn a_family_is_asked_for_by_its_own_name() {
        let case = Case::default();
        let family = |package| case.context().rules.family_name(&name(package)).to_string();
        assert_eq!(family("onnxruntime-gpu"), "onnxruntime");
        assert_eq!(family("jax-cuda12-plugin"), "jax");
    }

    #[test]
    fn companions_are_resolved_with_the_blamed_framework() {
        let case = Case::with(["torch", "torchvision", "numpy"].map(|name| package(name, "1")));
        let roots = packages_to_resolve(&case.context(), &[blaming("torch")]).roots;
        assert_eq!(roots, [name("torch"), name("torchvision")].into());
    }
}

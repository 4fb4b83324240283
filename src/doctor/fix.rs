//! Completing the findings whose fix is another build.

use std::collections::BTreeSet;

use super::check_context::CheckContext;
use super::environment::{Environment, EnvironmentKind};
use super::finding::{Finding, Severity};
use super::replacement::{Replacement, find_replacement};
use crate::context::Context;
use crate::model::{PackageName, PythonVersion, Role, Rules};
use crate::target::TargetFlags;
use crate::text;

/// Asks the resolver for builds that run, and puts them before a finding's own fix. A finding that
/// is left without any fix is told how to start afresh.
pub fn add_build_fixes(
    context: &Context,
    check_context: &CheckContext,
    python: Option<PythonVersion>,
    flags: &TargetFlags,
    findings: &mut [Finding],
) {
    let blamed: BTreeSet<_> = findings
        .iter()
        .filter_map(|finding| finding.replace.clone())
        .collect();
    let roots = packages_to_resolve(check_context, &blamed);
    let mut resolved_fix = None;
    if !blamed.is_empty()
        && !roots.is_empty()
        && let (Some(hardware), Some(python)) = (check_context.hardware, python)
        // The findings matter more than their fix, so an index that cannot be reached is no error.
        && let Ok(replacement) = find_replacement(context, check_context, hardware, python, &roots)
    {
        resolved_fix = Some(describe(replacement, check_context.environment, flags));
    }
    let fixes = BuildFixes {
        rules: check_context.rules,
        flags,
        roots,
        resolved_fix,
    };
    for finding in findings {
        fixes.add_to(finding);
    }
}

/// Frameworks and their companions must agree, so all are resolved together, with those blamed
/// packages that the catalog knows.
fn packages_to_resolve(
    context: &CheckContext,
    blamed: &BTreeSet<PackageName>,
) -> BTreeSet<PackageName> {
    let rules = context.rules;
    let mut roots = BTreeSet::new();
    for package in context.packages {
        let role = context.rules_for(package).role;
        let is_in_catalog = role.is_some() || rules.families.contains_key(&package.name);
        if matches!(role, Some(Role::Framework | Role::Companion))
            || (is_in_catalog && blamed.contains(&package.name))
        {
            roots.insert(family_name(rules, &package.name).clone());
        }
    }
    // An error message may blame the framework in a report that lists no packages.
    if let Some(framework) = &rules.primary_framework
        && blamed.contains(framework)
    {
        roots.insert(framework.clone());
    }
    roots
}

/// The name by which to ask for the right build: `cupy` for `cupy-cuda12x`, `jax` for
/// `jax-cuda12-plugin`, and for most packages their own.
fn family_name<'a>(rules: &'a Rules, package: &'a PackageName) -> &'a PackageName {
    for (name, family) in &rules.families {
        let is_member = family
            .members
            .iter()
            .any(|member| member.package == *package);
        if is_member || package.as_str().starts_with(&format!("{name}-cuda")) {
            return name;
        }
    }
    package
}

/// gpuenv's own environments are changed through their lock, and any other with pip.
fn describe(
    replacement: Replacement,
    environment: Option<&Environment>,
    flags: &TargetFlags,
) -> String {
    match replacement {
        Replacement::Found {
            builds,
            pip_command,
        } => {
            if environment.map(Environment::kind) == Some(EnvironmentKind::Gpuenv) {
                format!(
                    "{} --upgrade  # gives {}",
                    install_command(flags),
                    text::list(builds)
                )
            } else {
                pip_command
            }
        }
        Replacement::Impossible {
            reason,
            hint: Some(hint),
        } => format!("{reason}; but {hint}"),
        Replacement::Impossible { reason, hint: None } => reason,
    }
}

fn install_command(flags: &TargetFlags) -> String {
    let mut words = vec!["gpuenv install".to_owned()];
    words.extend(flags.words());
    words.join(" ")
}

struct BuildFixes<'a> {
    rules: &'a Rules,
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
        let blamed = finding.replace.as_ref();
        let is_root = |name: &PackageName| self.roots.contains(family_name(self.rules, name));
        if let Some(resolved) = &self.resolved_fix
            && blamed.is_some_and(is_root)
        {
            finding.fix = if finding.fix.is_empty() {
                resolved.clone()
            } else {
                format!("{resolved}\nor: {}", finding.fix)
            };
        } else if finding.fix.is_empty() {
            let packages = self
                .roots
                .iter()
                .chain(blamed.filter(|name| !is_root(name)));
            finding.fix = format!(
                "let gpuenv choose builds for the GPU, in a new folder: gpuenv init {} && {}",
                text::join(packages, " "),
                install_command(self.flags)
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::doctor::finding::FindingCode;
    use crate::doctor::testing::{Case, catalog, package};

    fn name(name: &str) -> PackageName {
        name.parse().unwrap()
    }

    fn blaming(package: &str) -> Finding {
        Finding::error(FindingCode::NoKernelImage, "").replacing(&name(package))
    }

    /// The finding's fix, when the resolver has answered `pip install torch` for torch.
    fn fix_of(mut finding: Finding) -> String {
        let fixes = BuildFixes {
            rules: catalog().rules().unwrap(),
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
        let rules = catalog().rules().unwrap();
        assert_eq!(
            family_name(rules, &name("onnxruntime-gpu")),
            &name("onnxruntime")
        );
        assert_eq!(family_name(rules, &name("jax-cuda12-plugin")), &name("jax"));
    }

    #[test]
    fn companions_are_resolved_with_the_blamed_framework() {
        let case = Case::with(["torch", "torchvision", "numpy"].map(|name| package(name, "1")));
        let roots = packages_to_resolve(&case.context(), &[name("torch")].into());
        assert_eq!(roots, [name("torch"), name("torchvision")].into());
    }
}

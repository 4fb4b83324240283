//! Would `import` find the GPU package that the metadata tells of?

use std::path::Path;

use crate::doctor::check_context::CheckContext;
use crate::doctor::environment::Environment;
use crate::doctor::finding::{Finding, FindingCode};
use crate::doctor::package::InstalledPackage;
use crate::model::{PackageRules, Version};
use crate::text::{self, regex, shell_quote};

const MAX_VERSION_FILE_BYTES: u64 = 1 << 20;

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let Some(environment) = context.environment else {
        return Vec::new();
    };
    let mut findings = Vec::new();
    for package in context.packages {
        let rules = context.rules_for(package);
        if rules.role.is_none() {
            continue;
        }
        let finding = match earlier_site(environment, package) {
            Some(site) => shadowed(environment, rules, package, site),
            None => overwritten(rules, package),
        };
        findings.extend(finding);
    }
    findings
}

/// The first folder that has the package's module and comes before its own on Python's path.
fn earlier_site<'e>(environment: &'e Environment, package: &InstalledPackage) -> Option<&'e Path> {
    let module = package.name.as_dist_info_name();
    let mut earlier = environment
        .path
        .iter()
        .take_while(|site| **site != package.site);
    let site = earlier.find(|site| site.join(&*module).join("__init__.py").is_file())?;
    Some(site)
}

fn shadowed(
    environment: &Environment,
    rules: &PackageRules,
    package: &InstalledPackage,
    earlier: &Path,
) -> Option<Finding> {
    // A venv that shadows the system's copy is doing its job.
    let is_inside = |site: &Path| site.starts_with(&environment.prefix);
    if package.is_hidden && (is_inside(earlier) || !is_inside(&package.site)) {
        return None;
    }
    let other = match version_in_source(rules, earlier) {
        Some(version) => format!("version {version}"),
        None => "another copy".to_owned(),
    };
    let InstalledPackage { name, version, .. } = package;
    let message = format!(
        "the environment has {name} {version}, and Python imports {other} from {}, \
         which is earlier on its path",
        earlier.display()
    );
    let module = earlier.join(&*name.as_dist_info_name());
    let fix = format!(
        "unset PYTHONPATH; export PYTHONNOUSERSITE=1  # or move {} away",
        shell_quote(&module.to_string_lossy())
    );
    Some(Finding::error(FindingCode::LibraryShadowed, message).with_fix(fix))
}

/// One installer has put another release's files over those of another, as pip does over conda.
fn overwritten(rules: &PackageRules, package: &InstalledPackage) -> Option<Finding> {
    let InstalledPackage {
        name,
        version,
        site,
        ..
    } = package;
    let found = version_in_source(rules, site)?;
    if package.is_hidden || *found.release() == *version.release() {
        return None;
    }
    let message = format!(
        "the metadata says {name} {version}, and the files in {} are those of {found}",
        site.display()
    );
    // Each uninstall removes one of the two records.
    let fix =
        format!("pip uninstall -y {name}; pip uninstall -y {name}; pip install {name}=={version}");
    Some(Finding::error(FindingCode::LibraryShadowed, message).with_fix(fix))
}

/// The `__version__` of the copy in `site`, from a file such as `torch/version.py`.
fn version_in_source(rules: &PackageRules, site: &Path) -> Option<Version> {
    let file = site.join(rules.record.version.as_ref()?);
    let source = text::read(&file, MAX_VERSION_FILE_BYTES).ok()?;
    let assignment = regex!(r#"__version__\s*=\s*["']([^"']+)"#).captures(&source)?;
    assignment[1].parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::doctor::testing::{Case, folder_with, package};

    /// The findings for torch 2.4.0 in `venv/`, with `user/` before it on the path and `system/`
    /// after it, which holds a hidden torch 1.0.
    fn messages(files: &[(&str, &str)]) -> Vec<String> {
        let root = folder_with(files);
        let [user, venv, system] = ["user", "venv", "system"].map(|site| root.path().join(site));
        let mut case = Case::with([
            InstalledPackage {
                site: venv.clone(),
                ..package("torch", "2.4.0")
            },
            InstalledPackage {
                site: system.clone(),
                is_hidden: true,
                ..package("torch", "1.0")
            },
        ]);
        case.environment = Some(Environment {
            moved: None,
            prefix: venv.clone(),
            python: None,
            program: None,
            path: vec![user, venv, system],
        });
        let findings = check(&case.context());
        findings
            .into_iter()
            .map(|finding| finding.message)
            .collect()
    }

    #[test]
    fn a_venv_may_shadow_the_systems_copy() {
        let found = messages(&[
            ("venv/torch/__init__.py", ""),
            ("system/torch/__init__.py", ""),
        ]);
        assert!(found.is_empty(), "{found:?}");
    }

    #[test]
    fn a_copy_earlier_on_the_path_is_reported_with_its_version() {
        let found = messages(&[
            ("user/torch/__init__.py", ""),
            ("user/torch/version.py", "__version__ = '1.13.1'"),
        ]);
        assert!(
            found[0].contains("Python imports version 1.13.1"),
            "{found:?}"
        );
    }

    #[test]
    fn files_of_another_release_are_reported() {
        let found = messages(&[("venv/torch/version.py", "__version__ = '2.1.0'")]);
        assert!(found[0].ends_with("are those of 2.1.0"), "{found:?}");
    }

    #[test]
    fn a_label_that_only_the_files_have_is_no_other_release() {
        let found = messages(&[("venv/torch/version.py", "__version__ = '2.4.0+cu121'")]);
        assert!(found.is_empty(), "{found:?}");
    }
}

//! Do two GPU wheels own one library? The one that was installed last has overwritten the other's.

use std::cmp;
use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use crate::disk;
use crate::doctor::check_context::CheckContext;
use crate::doctor::finding::{Finding, FindingCode};
use crate::doctor::package::InstalledPackage;
use crate::model::{Label, breaks_if_overwritten};

/// One finding for each pair of packages, with the first file that they share.
pub fn check(context: &CheckContext) -> Vec<Finding> {
    let packages: Vec<_> = context.importable_packages().collect();
    let mut first_owners = HashMap::new();
    let mut clashes = BTreeMap::new();
    for (owner, package) in packages.iter().enumerate() {
        for file in &package.files {
            if !breaks_if_overwritten(context.rules, &package.name, disk::file_name(file)) {
                continue;
            }
            let first_owner = *first_owners.entry(file).or_insert(owner);
            if first_owner != owner {
                clashes.entry((first_owner, owner)).or_insert(file);
            }
        }
    }
    clashes
        .into_iter()
        .map(|((first, second), file)| clash(context, packages[first], packages[second], file))
        .collect()
}

fn clash(
    context: &CheckContext,
    first: &InstalledPackage,
    second: &InstalledPackage,
    file: &Path,
) -> Finding {
    let message = format!(
        "{} {} and {} {} both own {}, so one has overwritten the other's",
        first.name,
        first.version,
        second.name,
        second.version,
        file.strip_prefix(&first.site).unwrap_or(file).display()
    );
    let kept = cmp::max_by_key(first, second, |package| KeepPriority::of(context, package));
    let fix = format!(
        "pip uninstall -y {} {} && pip install --no-deps {}",
        first.name,
        second.name,
        kept.pip_argument()
    );
    let finding = Finding::error(FindingCode::NvidiaWheelClash, message).with_fix(fix);
    if kept.origin.is_some() {
        return finding;
    }
    finding.mended_by_installing(format!("{}=={}", kept.name, kept.version))
}

/// Of two clashing packages, the greater is kept. The fields count in this order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct KeepPriority {
    is_framework_pin: bool,
    has_frameworks_cuda_major: bool,
    has_role: bool,
    cuda_major: Option<u8>,
}

impl KeepPriority {
    fn of(context: &CheckContext, package: &InstalledPackage) -> Self {
        let labelled_toolkit = Label::read(&package.name, &package.version).toolkit;
        let cuda_major = labelled_toolkit.map(|toolkit| toolkit.major);
        let frameworks_toolkit = context
            .framework()
            .and_then(|framework| framework.facts.toolkit);
        Self {
            is_framework_pin: context.is_framework_pin(package),
            has_frameworks_cuda_major: cuda_major
                == frameworks_toolkit.map(|toolkit| toolkit.major),
            has_role: context.rules_for(package).role.is_some(),
            cuda_major,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::doctor::testing::{Case, cuda_package, package};

    /// The findings for torch with CUDA 11.8, beside two cuDNN wheels that both own `files`.
    fn findings(files: &[&str]) -> Vec<Finding> {
        let cudnn = |name| InstalledPackage {
            files: files.iter().map(Into::into).collect(),
            ..package(name, "9.1")
        };
        let torch = cuda_package("torch", "2.4.0", "11.8", &[]);
        let case = Case::with([
            cudnn("nvidia-cudnn-cu11"),
            cudnn("nvidia-cudnn-cu12"),
            torch,
        ]);
        check(&case.context())
    }

    #[test]
    fn the_wheel_for_the_frameworks_cuda_is_kept() {
        let found = findings(&["lib/libcudnn.so.9"]);
        assert!(
            found[0].fix.ends_with("nvidia-cudnn-cu11==9.1"),
            "{found:?}"
        );
    }

    #[test]
    fn two_packages_clash_once_however_many_libraries_they_share() {
        assert_eq!(
            findings(&["lib/libcudnn.so.9", "lib/libcudnn_ops.so.9"]).len(),
            1
        );
    }

    #[test]
    fn a_shared_python_file_is_harmless() {
        assert!(findings(&["nvidia/__init__.py"]).is_empty());
    }
}

//! What an install will change, and what becomes of the packages that the user added.

use super::current::{CheckedGeneration, CheckedPackage};
use super::report::{InstallReport, KeptPackage, PackageChange};
use super::seed::pip_name;
use super::wanted::WantedEnvironment;
use crate::env::{OldGeneration, PackageIdentity, UserPackage};
use crate::model::{PackageSelection, Warning, WarningCode};
use crate::text;

/// A report with the packages, the changes and the user's packages filled in.
///
/// There may be a `predecessor` even where `old` could not be opened.
pub fn compare(
    old: Option<&CheckedGeneration>,
    predecessor: Option<&OldGeneration>,
    wanted: &WantedEnvironment,
) -> InstallReport {
    let before: Vec<_> = old
        .into_iter()
        .flat_map(CheckedGeneration::packages)
        .map(|package| CheckedPackage {
            is_intact: package.is_intact && !wanted.reinstall.contains(&package.identity.name),
            ..package
        })
        .collect();
    let after: Vec<_> = wanted
        .packages
        .iter()
        .map(|package| &package.identity)
        .collect();
    let mut report = InstallReport {
        packages: wanted
            .packages
            .iter()
            .map(|package| package.locked.clone())
            .collect(),
        changes: package_changes(&before, &after),
        ..InstallReport::default()
    };
    if let Some(predecessor) = predecessor {
        add_user_packages(&mut report, predecessor, wanted);
    }
    report.changes.sort();
    report
}

fn package_changes(before: &[CheckedPackage], after: &[&PackageIdentity]) -> Vec<PackageChange> {
    let before = || before.iter().filter(|old| !old.identity.seed);
    let mut changes = Vec::new();
    for new in after {
        let old = before().find(|old| old.identity.name == new.name);
        if !old.is_some_and(|old| old.is_intact && old.identity.id == new.id) {
            changes.push(PackageChange {
                name: new.name.clone(),
                old: old.map(|old| old.identity.label.clone()),
                new: Some(new.label.clone()),
            });
        }
    }
    for old in before() {
        if !after.iter().any(|new| new.name == old.identity.name) {
            changes.push(PackageChange {
                name: old.identity.name.clone(),
                old: Some(old.identity.label.clone()),
                new: None,
            });
        }
    }
    changes
}

fn add_user_packages(report: &mut InstallReport, old: &OldGeneration, wanted: &WantedEnvironment) {
    let added: Vec<_> = old
        .user_packages()
        .into_iter()
        .filter(|package| !wanted.has(&package.name) && !is_pip_to_replace(package, wanted))
        .map(|package| KeptPackage {
            name: package.name,
            version: package.version,
        })
        .collect();
    if wanted.exact {
        for package in added {
            report.changes.push(PackageChange {
                name: package.name,
                old: Some(package.version),
                new: None,
            });
        }
    } else if old.python.minor == wanted.python.minor {
        report.kept = added;
    } else if !added.is_empty() {
        let message = format!(
            "what you added with pip was for another Python, and must be added again: {}",
            text::list(added)
        );
        report
            .warnings
            .push(Warning::new(WarningCode::NotKept, message));
    }
}

/// A pip that the user upgraded to gives way to gpuenv's once it is damaged, or on request.
fn is_pip_to_replace(package: &UserPackage, wanted: &WantedEnvironment) -> bool {
    let reinstall = &wanted.reinstall;
    let is_named = *reinstall != PackageSelection::All && reinstall.contains(&package.name);
    package.name == pip_name() && (is_named || !package.is_whole())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Sha256;

    fn identity(name: &str, version: &str) -> PackageIdentity {
        PackageIdentity {
            name: name.parse().unwrap(),
            label: version.to_owned(),
            id: Sha256::of(version),
            seed: name == "pip",
            gpu: false,
        }
    }

    fn intact(identity: &PackageIdentity) -> CheckedPackage<'_> {
        CheckedPackage {
            identity,
            is_intact: true,
        }
    }

    #[test]
    fn an_intact_package_that_stays_is_no_change() {
        let package = identity("a", "1");
        assert_eq!(package_changes(&[intact(&package)], &[&package]), []);
    }

    #[test]
    fn a_damaged_package_changes_to_its_own_version() {
        let package = identity("a", "1");
        let damaged = CheckedPackage {
            identity: &package,
            is_intact: false,
        };
        let changes = package_changes(&[damaged], &[&package]);
        assert_eq!(changes[0].old.as_deref(), Some("1"));
        assert_eq!(changes[0].new.as_deref(), Some("1"));
    }

    #[test]
    fn the_seeded_pip_is_no_change_although_the_lock_lacks_it() {
        assert_eq!(package_changes(&[intact(&identity("pip", "24"))], &[]), []);
    }

    #[test]
    fn a_package_that_left_the_lock_is_removed() {
        let package = identity("a", "1");
        let removed = PackageChange {
            name: package.name.clone(),
            old: Some("1".to_owned()),
            new: None,
        };
        assert_eq!(package_changes(&[intact(&package)], &[]), [removed]);
    }
}

//! Holds an entry's packages against the manifest's options and the catalog's rules.
//!
//! One branch may add such an option while another adds a package that it rules out.

use std::collections::HashSet;

use super::flaw::{Asker, Flaw, Restriction};
use super::resolution::{Resolution, accepts};
use crate::cuda::Toolkit;
use crate::error::Result;
use crate::model::{CudaAgreement, IndexName, Origin, Role, specifiers};
use crate::project::{LockedPackage, Manifest};
use crate::resolver::Origins;

pub fn flaws(manifest: &Manifest, resolution: &Resolution) -> Result<Vec<Flaw>> {
    let mut flaws = origin_flaws(manifest, resolution)?;
    flaws.extend(bound_flaws(resolution));
    for package in &resolution.entry.packages {
        if let Some(restriction) = broken_restriction(resolution, package) {
            flaws.push(Flaw::Forbidden(package.name.clone(), restriction));
        }
        if lacks_gpu_code(resolution, package) {
            flaws.push(Flaw::MissingGpuCode(package.into()));
        }
        flaws.extend(catalog_constraint_flaws(resolution, package));
    }
    flaws.extend(same_files(resolution));
    flaws.extend(cuda_disagreement(resolution));
    Ok(flaws)
}

fn origin_flaws(manifest: &Manifest, resolution: &Resolution) -> Result<Vec<Flaw>> {
    let entry = resolution.entry;
    let written = manifest.origins(entry.name.as_str(), &entry.without);
    let origins = Origins::new(&entry.target(), written)?;
    // A package with an origin may name those of its own dependencies.
    let with_origin = entry.packages.iter().filter(|one| one.source.is_some());
    let adopted: HashSet<_> = with_origin.flat_map(|one| &one.dependencies).collect();
    let mut flaws = Vec::new();
    for package in &entry.packages {
        let expected = origins.origin(&package.name);
        let is_right = match (expected, &package.source) {
            (Some(expected), Some(source)) => is_same_origin(expected, source),
            (Some(_), None) => false,
            (None, Some(_)) => adopted.contains(&package.name),
            (None, None) => true,
        };
        if !is_right {
            flaws.push(Flaw::WrongOrigin(package.name.clone(), expected.cloned()));
        }
    }
    Ok(flaws)
}

/// The locked one has been through its text, which has no credentials.
fn is_same_origin(written: &Origin, locked: &Origin) -> bool {
    let reread = written.to_string().parse::<Origin>();
    reread.is_ok_and(|reread| reread.to_string() == locked.to_string())
}

/// Constraints and overrides bind a package whoever asks for it, so they need no metadata.
fn bound_flaws(resolution: &Resolution) -> Vec<Flaw> {
    let policy = &resolution.policy;
    let constraints = policy
        .constraints
        .iter()
        .map(|one| (one, Asker::Constraint));
    // A package with relatives may be there under another name than the one that is overridden.
    let overrides = policy
        .overrides
        .iter()
        .filter(|one| resolution.relatives(&one.name).is_empty())
        .map(|one| (one, Asker::Override));
    let mut flaws = Vec::new();
    for (bound, asker) in constraints.chain(overrides) {
        if let Some(package) = resolution.packages.get(&bound.name)
            && resolution.filter.holds(bound)
            && !accepts(bound, package)
        {
            flaws.push(Flaw::unmet(package, bound, asker));
        }
    }
    flaws
}

fn broken_restriction(resolution: &Resolution, package: &LockedPackage) -> Option<Restriction> {
    let policy = &resolution.policy;
    let name = &package.name;
    let is_from_index = package.source.is_none();
    let breaks_cuda = |pin: Toolkit| {
        resolution.rules.is_primary_framework(name)
            && toolkit(resolution, package).is_some_and(|toolkit| !pin.matches(toolkit))
    };
    let is_nightly = matches!(package.index, IndexName::Pytorch { nightly: true, .. });
    if policy.exclude.contains(name) && !is_member_of_a_family(resolution, package) {
        Some(Restriction::Exclude)
    } else if is_from_index && !package.is_wheel() && policy.no_build.contains(name) {
        Some(Restriction::NoBuild)
    } else if is_from_index && package.is_wheel() && policy.no_binary.contains(name) {
        Some(Restriction::NoBinary)
    } else if policy.cuda.is_some_and(breaks_cuda) {
        Some(Restriction::Cuda)
    } else if is_nightly && !policy.nightly {
        Some(Restriction::Channel)
    } else {
        None
    }
}

fn is_member_of_a_family(resolution: &Resolution, package: &LockedPackage) -> bool {
    let families = resolution.rules.families.iter();
    let mut others = families.filter(|(name, _)| **name != package.name);
    others.any(|(_, family)| family.members.iter().any(|one| one.package == package.name))
}

/// Every resolve measures such a wheel, and refuses it if it has no GPU code.
fn lacks_gpu_code(resolution: &Resolution, package: &LockedPackage) -> bool {
    let wanted = &resolution.rules.for_package(&package.name).gpu_code;
    package.gpu.is_none()
        && resolution.rules.is_primary_framework(&package.name)
        && wanted
            .as_ref()
            .is_some_and(|all| all.contains(&package.version))
        && package.is_wheel()
        && !package.framework_pin
        && has_gpus(resolution)
}

fn catalog_constraint_flaws(resolution: &Resolution, package: &LockedPackage) -> Vec<Flaw> {
    let rules = resolution.rules.for_package(&package.name);
    let mut flaws = Vec::new();
    for constraint in rules.constraints(&package.version) {
        if let Some(other) = resolution.packages.get(&constraint.name)
            && !resolution.is_overridden(&constraint.name)
            && !specifiers(constraint).contains(&other.version)
        {
            let asker = Asker::Package(package.into());
            flaws.push(Flaw::unmet(other, constraint, asker));
        }
    }
    flaws
}

fn same_files(resolution: &Resolution) -> Option<Flaw> {
    resolution.rules.stand_ins.iter().find_map(|set| {
        let names = set
            .iter()
            .filter(|name| resolution.packages.contains_key(name));
        let mut locked = names.cloned();
        Some(Flaw::SameFiles(locked.next()?, locked.next()?))
    })
}

/// Frameworks share a CUDA major, and most companions the primary framework's very version.
fn cuda_disagreement(resolution: &Resolution) -> Option<Flaw> {
    let rules = resolution.rules;
    let mut builds = Vec::new();
    for package in &resolution.entry.packages {
        let role = rules.for_package(&package.name).role;
        if matches!(role, Some(Role::Framework | Role::Companion)) {
            builds.extend(toolkit(resolution, package).map(|toolkit| (package, toolkit)));
        }
    }
    let is_primary = |package: &LockedPackage| rules.is_primary_framework(&package.name);
    let &(first, first_cuda) = builds.iter().min_by_key(|(one, _)| !is_primary(one))?;
    let &(other, other_cuda) = builds.iter().find(|(package, cuda)| {
        let own_rules = rules.for_package(&package.name);
        let agreement = CudaAgreement::required_by(own_rules, &package.version);
        let needs_minor = is_primary(first)
            && own_rules.is(Role::Companion)
            && matches!(agreement, CudaAgreement::SameMinor);
        cuda.major != first_cuda.major || (needs_minor && !cuda.matches(first_cuda))
    })?;
    Some(Flaw::CudaDisagrees([
        (first.name.clone(), first_cuda),
        (other.name.clone(), other_cuda),
    ]))
}

/// The CUDA version that a package is built for, if the target has a GPU on which that matters.
fn toolkit(resolution: &Resolution, package: &LockedPackage) -> Option<Toolkit> {
    if !has_gpus(resolution) {
        return None;
    }
    package.gpu.as_ref()?.cuda
}

fn has_gpus(resolution: &Resolution) -> bool {
    let gpus = resolution.entry.gpus.as_ref();
    gpus.is_some_and(|gpus| !gpus.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lock_check::testing::{entry, with_resolution, words};
    use crate::project::{LockedGpu, LockedTarget};

    fn check(manifest: &str, entry: &LockedTarget) -> Vec<String> {
        with_resolution(manifest, entry, |manifest, resolution| {
            words(flaws(manifest, resolution).unwrap())
        })
    }

    /// An entry whose first packages are built for these CUDA versions.
    fn built_for(packages: &[&str], toolkits: &[&str]) -> LockedTarget {
        let mut entry = entry(packages);
        for (package, toolkit) in entry.packages.iter_mut().zip(toolkits) {
            package.gpu = Some(LockedGpu {
                cuda: Some(toolkit.parse().unwrap()),
                driver: None,
                sass: Default::default(),
                ptx: Default::default(),
            });
        }
        entry
    }

    #[test]
    fn each_option_that_rules_a_package_out_is_named() {
        for (manifest, expected) in [
            (
                "constraints = ['a<1']",
                "has a 1, and a constraint asks for a<1",
            ),
            (
                "overrides = ['a==2']",
                "has a 1, and an override asks for a==2",
            ),
            (
                "exclude = ['a']",
                "has a build of a that `exclude` rules out",
            ),
            (
                "no-binary = true",
                "has a build of a that `no-binary` rules out",
            ),
            ("dependencies = ['a @ ./a']", "does not take a from ./a"),
        ] {
            assert_eq!(check(manifest, &entry(&["*a 1"])), [expected]);
        }
    }

    #[test]
    fn a_constraint_for_another_machine_does_not_bind() {
        let manifest = "constraints = ['a<1; os_name == \"nt\"']";
        assert!(check(manifest, &entry(&["*a 1"])).is_empty());
    }

    #[test]
    fn the_catalogs_constraint_binds_unless_the_package_is_overridden() {
        let entry = built_for(&["*torch 2.2.0", "*numpy 2.0"], &["12.1"]);
        let expected = ["has numpy 2.0, and torch 2.2.0 needs numpy<2"];
        assert_eq!(check("", &entry), expected);
        assert!(check("overrides = ['numpy>=2']", &entry).is_empty());
    }

    #[test]
    fn two_packages_that_own_the_same_files_cannot_both_be_there() {
        let entry = entry(&["*opencv-python 4", "*opencv-python-headless 4"]);
        assert!(check("", &entry)[0].ends_with("which own the same files"));
    }

    #[test]
    fn frameworks_share_a_cuda_major() {
        let packages = ["*torch 2.7.1", "*cupy-cuda12x 13"];
        assert!(check("", &built_for(&packages, &["12.6", "12.2"])).is_empty());
        let expected = ["has torch for CUDA 13.0, and cupy-cuda12x for CUDA 12.2"];
        assert_eq!(
            check("", &built_for(&packages, &["13.0", "12.2"])),
            expected
        );
    }

    #[test]
    fn a_companion_shares_the_frameworks_cuda_version() {
        let entry = built_for(&["*torch 2.7.1", "*torchvision 0.22"], &["12.6", "12.8"]);
        assert_eq!(check("", &entry).len(), 1);
    }
}

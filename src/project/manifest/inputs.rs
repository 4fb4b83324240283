//! A manifest's options and origins, as the inputs that a lock records.

use std::collections::HashSet;
use std::hash::Hash;
use std::path::Path;

use crate::model::{Dependency, PackageName, Policy, Sha256};
use crate::project::lock::{Input, fingerprint};
use crate::settings;

/// The inputs for `origins`, whose paths start at `root`. Those among `dependencies` have theirs.
pub fn origin_inputs<'a>(
    root: &Path,
    dependencies: impl Iterator<Item = &'a Dependency>,
    origins: impl Iterator<Item = &'a Dependency>,
) -> Vec<Input<'a>> {
    let with_origin = dependencies.filter(|other| other.origin.is_some());
    let listed: HashSet<_> = with_origin.map(identity).collect();
    let mut seen = HashSet::new();
    let mut inputs = Vec::new();
    // Groups that include each other repeat a folder, whose files need be read only once.
    for dependency in origins {
        if !seen.insert(identity(dependency)) {
            continue;
        }
        if !listed.contains(&identity(dependency)) {
            inputs.push(Input::Source(dependency));
        }
        if let Some(fingerprint) = folder_fingerprint(root, dependency) {
            let name = dependency.name();
            inputs.push(Input::FolderMetadata { name, fingerprint });
        }
    }
    inputs
}

/// That the `project` excludes itself is not recorded.
pub fn policy_inputs<'a>(policy: &'a Policy, project: Option<&PackageName>) -> Vec<Input<'a>> {
    let mut inputs = vec![
        Input::NoBuild(&policy.no_build),
        Input::NoBinary(&policy.no_binary),
    ];
    if policy.nightly {
        inputs.push(Input::Nightly);
    }
    if policy.allow_jit {
        inputs.push(Input::AllowJit);
    }
    if policy.prerelease {
        inputs.push(Input::Prerelease);
    }
    if policy.prebuilt {
        inputs.push(Input::Prebuilt);
    }
    inputs.extend(policy.tools.iter().map(Input::Tool));
    if let Some(toolkit) = policy.cuda {
        inputs.push(Input::Cuda(toolkit));
    }
    if let Some(cutoff) = policy.exclude_newer {
        inputs.push(Input::ExcludeNewer(cutoff));
    }
    inputs.extend(policy.as_of.map(Input::AsOf));
    inputs.extend(policy.constraints.iter().map(Input::Constraint));
    inputs.extend(policy.overrides.iter().map(Input::Override));
    inputs.extend(policy.assume_runs.iter().map(Input::AssumeRuns));
    for name in &policy.exclude {
        if Some(name) != project {
            inputs.push(Input::Exclude(name));
        }
    }
    inputs
}

fn folder_fingerprint(root: &Path, dependency: &Dependency) -> Option<Sha256> {
    let path = settings::local_path(dependency.origin.as_ref()?, root)?;
    if !path.is_dir() {
        return None;
    }
    Some(fingerprint(&path))
}

fn identity(dependency: &Dependency) -> impl Hash + Eq {
    (&dependency.requirement, &dependency.origin)
}

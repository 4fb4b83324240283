//! What a lock records of a manifest, to tell later whether it is out of date.

use std::collections::HashSet;
use std::hash::Hash;

use super::merged::Manifest;
use crate::model::{Dependency, Policy, Sha256};
use crate::project::lock::{Asked, Input, fingerprint};
use crate::settings;

impl Manifest {
    /// All that it asks of one target apart from its hardware. Indexes' URLs are left out, so that
    /// a lock stays valid behind a mirror.
    pub fn asked(&self, target: &str) -> Asked {
        let policy = self.policy(target);
        let mut inputs = self.policy_inputs(&policy);
        if let Some(request) = self.python(target) {
            inputs.push(Input::Python(request));
        }
        for (extra_or_group, dependency) in &self.dependencies {
            inputs.push(Input::Dependency {
                extra_or_group: extra_or_group.as_ref(),
                dependency,
            });
        }
        inputs.extend(self.origin_inputs(target));
        inputs.extend(self.conflicts.iter().map(|set| Input::Conflict(set)));
        for (index, entry) in &self.table.indexes {
            for package in &entry.packages {
                inputs.push(Input::IndexPackage { index, package });
            }
        }
        Asked::new(&inputs)
    }

    fn origin_inputs(&self, target: &str) -> Vec<Input<'_>> {
        let with_origin = self
            .all_dependencies()
            .filter(|other| other.origin.is_some());
        let listed: HashSet<_> = with_origin.map(identity).collect();
        let mut seen = HashSet::new();
        let mut inputs = Vec::new();
        // Groups that include each other repeat a folder, whose files need be read only once.
        for dependency in self.origins(target, &[]) {
            if !seen.insert(identity(dependency)) {
                continue;
            }
            if !listed.contains(&identity(dependency)) {
                inputs.push(Input::Source(dependency));
            }
            if let Some(fingerprint) = self.folder_fingerprint(dependency) {
                let name = dependency.name();
                inputs.push(Input::FolderMetadata { name, fingerprint });
            }
        }
        inputs
    }

    fn policy_inputs<'a>(&self, policy: &'a Policy) -> Vec<Input<'a>> {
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
        if let Some(toolkit) = policy.cuda {
            inputs.push(Input::Cuda(toolkit));
        }
        if let Some(cutoff) = policy.exclude_newer {
            inputs.push(Input::ExcludeNewer(cutoff));
        }
        inputs.extend(policy.constraints.iter().map(Input::Constraint));
        inputs.extend(policy.overrides.iter().map(Input::Override));
        for name in &policy.exclude {
            if Some(name) != self.name.as_ref() {
                inputs.push(Input::Exclude(name));
            }
        }
        inputs
    }

    fn folder_fingerprint(&self, dependency: &Dependency) -> Option<Sha256> {
        let path = settings::local_path(dependency.origin.as_ref()?, self.root())?;
        if !path.is_dir() {
            return None;
        }
        Some(fingerprint(&path))
    }
}

fn identity(dependency: &Dependency) -> impl Hash + Eq {
    (&dependency.requirement, &dependency.origin)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::project::manifest::testing::parse;

    fn asked(source: &str) -> Asked {
        parse(source).unwrap().asked("lab")
    }

    #[test]
    fn order_spelling_and_index_urls_do_not_change_what_is_asked() {
        assert_eq!(
            asked("dependencies = ['Foo_Bar >= 1', 'b']\nindexes.default = './one'"),
            asked("dependencies = ['b', 'foo-bar>=1']\nindexes.default = './two'")
        );
    }

    #[test]
    fn every_option_changes_what_is_asked() {
        for option in [
            "python = '3.11'",
            "dependencies = ['a']",
            "groups.dev = ['a']",
            "channel = 'nightly'",
            "cuda = '12'",
            "allow-jit = true",
            "prerelease = true",
            "exclude-newer = 2024-05-01",
            "constraints = ['a<2']",
            "overrides = ['a==1']",
            "exclude = ['a']",
            "no-build = true",
            "no-binary = ['a']",
            "indexes.corp = { url = './corp', packages = ['a'] }",
        ] {
            assert_eq!(asked(option).added_since(&asked("")).len(), 1, "{option}");
        }
    }

    #[test]
    fn the_metadata_of_a_path_dependency_changes_what_is_asked() {
        let folder = tempfile::tempdir().unwrap();
        let source = format!("dependencies = ['lib @ {}']", folder.path().display());
        let before = asked(&source);
        fs_err::write(folder.path().join("setup.py"), "setup()").unwrap();
        assert_ne!(asked(&source), before);
    }
}

//! Holds an entry against the manifest's requirements, and against those of its own packages.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use super::flaw::{Asker, Flaw};
use super::integrity::reached_from;
use super::resolution::{Provider, Resolution};
use crate::model::{ExtraName, ExtraOrGroup, Metadata, PackageName, Requirement};
use crate::project::{LockedPackage, Manifest, MissingDependency};

/// The metadata of as many of an entry's packages as is known.
pub type KnownMetadata = HashMap<PackageName, Arc<Metadata>>;

/// An extra or group of the project, or with `None`, the project itself.
type Owner<'a> = Option<&'a ExtraOrGroup>;

/// A package, or one of its extras.
#[derive(Clone)]
struct Node<'a> {
    package: &'a LockedPackage,
    extra: Option<ExtraName>,
}

/// How closely a package's `dependencies` must follow a list of requirements.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fidelity {
    /// A wheel's metadata is the same everywhere, so each requirement must be listed.
    Exact,
    /// A build or a catalog may say more than the solver was told. Only what is listed counts.
    Listed,
}

/// `resolution.entry` must be free of the flaws that `integrity.rs` finds.
pub fn flaws(manifest: &Manifest, resolution: &Resolution, metadata: &KnownMetadata) -> Vec<Flaw> {
    let mut walk = Walk {
        resolution,
        metadata,
        edges: HashMap::new(),
        flaws: Vec::new(),
    };
    let roots = walk.roots(manifest);
    walk.check_direct_flags(&roots);
    walk.check_owners_need_their_packages(&roots);
    for (owner, nodes) in roots {
        walk.check_packages_of(owner, nodes);
    }
    walk.flaws
}

struct Walk<'a> {
    resolution: &'a Resolution<'a>,
    metadata: &'a KnownMetadata,
    /// What each node requires. Finding it reports its flaws, so that happens once.
    edges: HashMap<(&'a PackageName, Option<ExtraName>), Vec<Node<'a>>>,
    flaws: Vec<Flaw>,
}

impl<'a> Walk<'a> {
    /// What meets the manifest's requirements, for the project and for each extra and group.
    fn roots(&mut self, manifest: &'a Manifest) -> BTreeMap<Owner<'a>, Vec<Node<'a>>> {
        let resolution = self.resolution;
        let mut roots = BTreeMap::from([(None, Vec::new())]);
        for (owner, dependency) in &manifest.dependencies {
            let owner = owner.as_ref();
            if owner.is_some_and(|owner| resolution.entry.without.contains(owner)) {
                continue;
            }
            for requirement in resolution.applicable(None, [&dependency.requirement], None) {
                let provider = resolution.provider(&requirement, |package| package.direct);
                if matches!(provider, Provider::Missing) {
                    self.flaws
                        .push(Flaw::MissingDirect(requirement.name.clone()));
                }
                let nodes = self.follow(&provider, &requirement, Asker::Manifest);
                roots.entry(owner).or_default().extend(nodes);
            }
        }
        roots
    }

    fn check_direct_flags(&mut self, roots: &BTreeMap<Owner, Vec<Node>>) {
        let nodes = roots.values().flatten();
        let asked: HashSet<_> = nodes.map(|node| &node.package.name).collect();
        for package in &self.resolution.entry.packages {
            if package.direct != asked.contains(&package.name) {
                self.flaws.push(Flaw::WrongDirect(package.name.clone()));
            }
        }
    }

    /// `dependencies` has those of every extra that anything asks for, so this bound is generous.
    fn check_owners_need_their_packages(&mut self, roots: &BTreeMap<Owner, Vec<Node<'a>>>) {
        let mut reached = HashMap::new();
        for (owner, nodes) in roots {
            let packages = nodes.iter().map(|node| node.package).collect();
            reached.insert(*owner, reached_from(&self.resolution.packages, packages));
        }
        for package in &self.resolution.entry.packages {
            let name = &package.name;
            let needs = |owner: &Owner| reached.get(owner).is_some_and(|all| all.contains(name));
            if let Some(owner) = owners_of(package).find(|owner| !needs(owner)) {
                self.flaws
                    .push(Flaw::NotNeededBy(name.clone(), owner.cloned()));
            }
        }
    }

    /// Checks that all which `owner` leads to is installed with it.
    fn check_packages_of(&mut self, owner: Owner, mut pending: Vec<Node<'a>>) {
        // The way to these may lead through a package whose metadata is unknown.
        for package in &self.resolution.entry.packages {
            if owners_of(package).any(|other| other == owner) {
                let extra = None;
                pending.push(Node { package, extra });
            }
        }
        let mut seen = HashSet::new();
        while let Some(node) = pending.pop() {
            let package = node.package;
            if !seen.insert((&package.name, node.extra.clone())) {
                continue;
            }
            let is_installed = owners_of(package).any(|other| other.is_none() || other == owner);
            if !is_installed && node.extra.is_none() {
                self.flaws
                    .push(Flaw::NotInstalledFor(package.name.clone(), owner.cloned()));
            }
            pending.extend(self.edges_of(&node));
        }
    }

    fn edges_of(&mut self, node: &Node<'a>) -> Vec<Node<'a>> {
        let package = node.package;
        let key = (&package.name, node.extra.clone());
        if let Some(edges) = self.edges.get(&key) {
            return edges.clone();
        }
        let rules = self.resolution.rules.for_package(&package.name);
        let mut edges = self.check_list(node, rules.bounds(&package.version), Fidelity::Listed);
        if let Some(metadata) = self.metadata.get(&package.name) {
            let fidelity = if package.is_wheel() {
                Fidelity::Exact
            } else {
                Fidelity::Listed
            };
            edges.extend(self.check_list(node, &metadata.requires, fidelity));
            if node.extra.is_none() && fidelity == Fidelity::Exact {
                self.check_python(package, metadata);
            }
        }
        self.edges.insert(key, edges.clone());
        edges
    }

    fn check_list(
        &mut self,
        node: &Node<'a>,
        requirements: impl IntoIterator<Item = &'a Requirement>,
        fidelity: Fidelity,
    ) -> Vec<Node<'a>> {
        let resolution = self.resolution;
        let parent = &node.package.name;
        let listed: HashSet<_> = node.package.dependencies.iter().chain([parent]).collect();
        let is_listed = |package: &LockedPackage| listed.contains(&package.name);
        let applicable = resolution.applicable(Some(parent), requirements, node.extra.as_ref());
        let mut edges = Vec::new();
        for requirement in applicable {
            let provider = resolution.provider(&requirement, is_listed);
            if provider.package().is_some_and(is_listed) {
                let asker = Asker::Package(node.package.into());
                edges.extend(self.follow(&provider, &requirement, asker));
            } else if fidelity == Fidelity::Exact {
                self.flaws.extend(unlisted(&provider, requirement, parent));
            }
        }
        edges
    }

    /// The nodes that a requirement leads to. A wrong version is reported.
    fn follow(
        &mut self,
        provider: &Provider<'a>,
        requirement: &Requirement,
        asker: Asker,
    ) -> Vec<Node<'a>> {
        let Some(package) = provider.package() else {
            return Vec::new();
        };
        if matches!(provider, Provider::WrongVersion(_)) {
            let asker = if self.resolution.is_overridden(&requirement.name) {
                Asker::Override
            } else {
                asker
            };
            self.flaws.push(Flaw::unmet(package, requirement, asker));
        }
        let mut extras = vec![None];
        if matches!(provider, Provider::Meets(_)) {
            extras.extend(requirement.extras.iter().cloned().map(Some));
        }
        let nodes = extras.into_iter().map(|extra| Node { package, extra });
        nodes.collect()
    }

    fn check_python(&mut self, package: &LockedPackage, metadata: &Metadata) {
        let has = self.resolution.entry.python;
        if let Some(needs) = &metadata.requires_python
            && !has.meets(needs)
        {
            self.flaws.push(Flaw::RequiresPython {
                locked: package.into(),
                needs: needs.clone(),
                has,
            });
        }
    }
}

/// Those with which the lock installs a package.
fn owners_of(package: &LockedPackage) -> impl Iterator<Item = Owner<'_>> {
    let always = package.only.is_empty().then_some(None);
    always.into_iter().chain(package.only.iter().map(Some))
}

/// The flaw of a wheel whose `dependencies` have nothing for one of its requirements.
fn unlisted(provider: &Provider, requirement: Requirement, parent: &PackageName) -> Option<Flaw> {
    let missing = MissingDependency {
        name: requirement.name,
        dependent: parent.clone(),
    };
    match provider {
        Provider::Missing => Some(Flaw::Incomplete(missing)),
        Provider::Meets(_) | Provider::WrongVersion(_) => Some(Flaw::UnlistedDependency(missing)),
        Provider::Waived(_) => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lock_check::testing::{entry, with_resolution, words};
    use crate::project::LockedTarget;

    const NONE: [&str; 0] = [];
    const NEEDS_A: &str = "dependencies = ['a']\n";

    /// The flaws of `entry`, where the metadata of its package a has these requirements.
    fn check(manifest: &str, entry: &LockedTarget, requires: &[&str]) -> Vec<String> {
        let metadata = Metadata {
            requires: requires.iter().map(|text| text.parse().unwrap()).collect(),
            ..Metadata::default()
        };
        let known = KnownMetadata::from([("a".parse().unwrap(), Arc::new(metadata))]);
        with_resolution(manifest, entry, |manifest, resolution| {
            words(flaws(manifest, resolution, &known))
        })
    }

    fn for_dev(mut entry: LockedTarget) -> LockedTarget {
        entry.packages[1].only = vec!["group dev".parse().unwrap()];
        entry
    }

    #[test]
    fn a_version_outside_a_requirement_is_named_with_its_asker() {
        let found = check(NEEDS_A, &entry(&["*a 1 b", "b 1"]), &["b>=2"]);
        assert_eq!(found, ["has b 1, and a 1 needs b>=2"]);
    }

    #[test]
    fn a_local_version_meets_its_release() {
        let entry = entry(&["*a 1 b", "b 1+cu126"]);
        assert_eq!(check(NEEDS_A, &entry, &["b==1"]), NONE);
    }

    #[test]
    fn a_requirement_for_another_machine_or_extra_does_not_count() {
        let requires = ["b; sys_platform == 'win32'", "c; extra == 'x'"];
        assert_eq!(check(NEEDS_A, &entry(&["*a 1"]), &requires), NONE);
    }

    #[test]
    fn an_extra_counts_once_it_is_asked_for_through_another() {
        let requires = ["a[y]; extra == 'x'", "c; extra == 'y'"];
        let found = check("dependencies = ['a[x]']", &entry(&["*a 1"]), &requires);
        assert_eq!(found, ["lacks c, which a needs"]);
    }

    #[test]
    fn an_override_or_an_exclusion_lifts_a_requirement() {
        let manifest =
            format!("{NEEDS_A}overrides = ['b==1', 'c; os_name == \"nt\"']\nexclude = ['d']");
        let entry = entry(&["*a 1 b", "b 1"]);
        assert_eq!(check(&manifest, &entry, &["b>=2", "c", "d"]), NONE);
    }

    #[test]
    fn a_member_meets_its_family_and_a_stand_in_what_it_replaces() {
        let entry = entry(&[
            "*a 1 cupy-cuda12x opencv-python",
            "cupy-cuda12x 13",
            "opencv-python 4",
        ]);
        let requires = ["cupy>=13", "opencv-python-headless>=4"];
        assert_eq!(check(NEEDS_A, &entry, &requires), NONE);
    }

    #[test]
    fn a_source_package_answers_only_for_the_dependencies_that_it_lists() {
        let mut entry = entry(&["*a 1 b", "b 1"]);
        entry.packages[0].file = Some("a-1.tar.gz".to_owned());
        let found = check(NEEDS_A, &entry, &["b>=2", "c"]);
        assert_eq!(found, ["has b 1, and a 1 needs b>=2"]);
    }

    #[test]
    fn what_only_a_groups_extra_brings_may_be_for_that_group() {
        let manifest = format!("{NEEDS_A}[groups]\ndev = ['a[x]']");
        let entry = for_dev(entry(&["*a 1 b", "b 1"]));
        assert_eq!(check(&manifest, &entry, &["b; extra == 'x'"]), NONE);
    }

    #[test]
    fn what_the_project_needs_cannot_be_for_a_group_alone() {
        let manifest = format!("{NEEDS_A}[groups]\ndev = ['b']");
        let entry = for_dev(entry(&["*a 1 b", "*b 1"]));
        let expected = ["leaves out b for the project itself, which needs it"];
        assert_eq!(check(&manifest, &entry, &["b"]), expected);
    }

    #[test]
    fn what_a_group_alone_needs_is_not_for_the_project() {
        let manifest = format!("{NEEDS_A}[groups]\ndev = ['b']");
        let expected = ["has b for the project itself, which does not need it"];
        assert_eq!(check(&manifest, &entry(&["*a 1", "*b 1"]), &[]), expected);
    }
}

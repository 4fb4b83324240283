//! Which partner bounds the next run of PubGrub is held to.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::partner::{BoundSource, Markers, PartnerBound};
use crate::model::{
    Build, BuildInfo, ExtraName, Metadata, PackageName, Requirement, Version, specifiers,
};
use crate::solve::candidates::CandidateList;
use crate::solve::edge::{Declaration, Edge};
use crate::solve::filter::RequirementFilter;
use crate::solve::list_name::ListName;
use crate::solve::node::Node;
use crate::solve::problem::Problem;

/// Each waiver costs a solve. After this many, every bound that may be waived is.
const MAX_WAIVERS: usize = 8;

/// Stands for the bounds that all releases of one package have on another.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Link {
    pub from: PackageName,
    pub on: PackageName,
}

/// A bound, as it holds for one build.
pub struct HeldBound {
    pub bound: Arc<PartnerBound>,
    reach: Reach,
}

#[derive(Clone, Copy)]
enum Reach {
    Whole,
    /// It is a later release's, and only its upper end holds.
    Cap,
}

impl HeldBound {
    /// `list` is that of the bounded package.
    pub fn edge(self, list: &CandidateList) -> Edge {
        let accepts = |build: &Build| match self.reach {
            _ if build.is_provisional() => true,
            Reach::Whole => self.bound.accepts(&build.version),
            Reach::Cap => !self.bound.is_exceeded_by(&build.version),
        };
        let allowed = (0..)
            .zip(&list.candidates)
            .filter(|(_, candidate)| accepts(&candidate.info.build))
            .map(|(index, _)| index)
            .collect();
        Edge {
            to: Node::Build(ListName::package(&self.bound.on), None),
            allowed,
            declaration: Some(Declaration::Partner(self.bound)),
            root: None,
        }
    }
}

/// A release's cap on a partner. Older releases were not written for a newer partner, whatever they
/// declare, so the solver must not escape the cap by way of them.
struct Cap {
    release: Version,
    bound: Arc<PartnerBound>,
}

/// It outlives a restart of PubGrub.
#[derive(Default)]
pub struct Partners {
    /// The packages on which a solution has broken a bound.
    enforced: FxHashSet<PackageName>,
    waived: FxHashSet<Link>,
    waivers: usize,
    caps: FxHashMap<PackageName, Vec<Cap>>,
    /// The bounds under the extras of each build whose metadata has been read, if it has any.
    declared: FxHashMap<(PackageName, Version), Vec<PartnerBound>>,
    /// What the latest solution broke.
    broken: BTreeSet<Link>,
}

impl Partners {
    /// The bounds to keep that are known without the build's metadata.
    pub fn known(&self, problem: &Problem, info: &BuildInfo) -> Vec<HeldBound> {
        if self.enforced.is_empty() {
            return Vec::new();
        }
        let build = &info.build;
        let caps = self.caps.get(&build.name).into_iter().flatten();
        let inherited = caps
            .filter(|cap| build.release() < cap.release)
            .map(|cap| HeldBound {
                bound: cap.bound.clone(),
                reach: Reach::Cap,
            });
        let own = known_bounds(problem, info).into_iter().map(whole);
        self.to_keep(problem, &build.name, own.chain(inherited))
    }

    /// Notes the bounds under a build's extras, and returns those to keep.
    pub fn read(
        &mut self,
        problem: &Problem,
        build: &Build,
        metadata: &Metadata,
    ) -> Vec<HeldBound> {
        let Build { name, version, .. } = build;
        let rules = &problem.rules.partners;
        let bounds = rules.declared_bounds(name, version, &metadata.requires, &problem.filter);
        if bounds.is_empty() {
            return Vec::new();
        }
        self.declared
            .insert((name.clone(), version.clone()), bounds.clone());
        self.to_keep(problem, name, bounds.into_iter().map(whole))
    }

    /// All bounds of a build that has been chosen. An override of a package lifts those on it.
    pub(super) fn bounds_of(&self, problem: &Problem, info: &BuildInfo) -> Vec<PartnerBound> {
        let key = (info.build.name.clone(), info.build.version.clone());
        let mut bounds = known_bounds(problem, info);
        bounds.extend(self.declared.get(&key).into_iter().flatten().cloned());
        bounds.retain(|bound| problem.bounds.overrides.on(&bound.on).is_empty());
        bounds
    }

    fn to_keep(
        &self,
        problem: &Problem,
        from: &PackageName,
        bounds: impl Iterator<Item = HeldBound>,
    ) -> Vec<HeldBound> {
        bounds
            .filter(|held| self.enforced.contains(&held.bound.on))
            .filter(|held| !self.is_waived(problem, from, &held.bound))
            .collect()
    }

    fn is_waived(&self, problem: &Problem, from: &PackageName, bound: &PartnerBound) -> bool {
        let link = Link::of(from, bound);
        !is_binding(problem, from, bound)
            && (self.waivers > MAX_WAIVERS || self.waived.contains(&link))
    }

    pub(super) fn forget_breaches(&mut self) {
        self.broken.clear();
    }

    /// Notes that `build` is in a solution with `partner`, which breaks its `bound`. Returns whether
    /// the next solve would be held to more than the last.
    pub(super) fn enforce(
        &mut self,
        problem: &Problem,
        build: &Build,
        bound: &PartnerBound,
        partner: &Build,
    ) -> bool {
        if self.is_waived(problem, &build.name, bound) {
            return false;
        }
        self.broken.insert(Link::of(&build.name, bound));
        if bound.source != BoundSource::Catalog && bound.is_exceeded_by(&partner.version) {
            self.caps.entry(build.name.clone()).or_default().push(Cap {
                release: build.release(),
                bound: Arc::new(bound.clone()),
            });
        }
        self.enforced.insert(bound.on.clone())
    }

    pub(super) fn waive(&mut self, link: Link) {
        self.waived.insert(link);
    }

    /// Waives some of the `blamed` bounds, on which a refusal rests: those that the latest solution
    /// broke, if there are any. Returns whether any could be waived.
    pub fn waive_among(
        &mut self,
        problem: &Problem,
        blamed: &[(&PackageName, &PartnerBound)],
    ) -> bool {
        let (broken, others): (Vec<_>, Vec<_>) = blamed
            .iter()
            .filter(|(from, bound)| !is_binding(problem, from, bound))
            .map(|(from, bound)| Link::of(from, bound))
            .partition(|link| self.broken.contains(link));
        let links = if broken.is_empty() { others } else { broken };
        if links.is_empty() {
            return false;
        }
        self.waived.extend(links);
        self.waivers += 1;
        true
    }
}

impl Link {
    pub(super) fn of(from: &PackageName, bound: &PartnerBound) -> Self {
        Self {
            from: from.clone(),
            on: bound.on.clone(),
        }
    }
}

fn whole(bound: PartnerBound) -> HeldBound {
    HeldBound {
        bound: Arc::new(bound),
        reach: Reach::Whole,
    }
}

fn known_bounds(problem: &Problem, info: &BuildInfo) -> Vec<PartnerBound> {
    let BuildInfo { build, facts, .. } = info;
    let rules = problem.rules;
    let framework = rules.primary_framework.as_ref();
    rules
        .partners
        .known_bounds(&build.name, &build.version, facts, framework)
}

/// Is a refusal better than to break this bound? It is if the project itself asks for a package that
/// is known to fail then. A dependency's dependency may never be imported. A wheel's own bytes show
/// that one library fails, so they yield to a project that has chosen the partner's release.
fn is_binding(problem: &Problem, from: &PackageName, bound: &PartnerBound) -> bool {
    let is_direct = !problem.bounds.roots.on(from).is_empty();
    let in_question = problem.task.in_question.as_ref();
    let mut on_partner = problem.bounds.roots.on(&bound.on).iter();
    let is_known_to_fail = match bound.source {
        BoundSource::Catalog => true,
        BoundSource::Libraries | BoundSource::Symbols => {
            on_partner.all(|root| specifiers(root).is_empty())
        }
        BoundSource::FrameworkExtra(_) | BoundSource::OtherExtra(_) => false,
    };
    (is_direct && is_known_to_fail)
        || in_question.is_some_and(|name| name == from || *name == bound.on)
}

impl Markers for RequirementFilter {
    fn holds(&self, requirement: &Requirement) -> bool {
        self.holds(requirement)
    }

    fn is_added_by(&self, requirement: &Requirement, extra: &ExtraName) -> bool {
        self.is_added_by(requirement, extra)
    }
}

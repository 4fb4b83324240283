//! What choosing a build requires: its metadata as the project bends it, the catalog's bounds, and its agreements.

use std::sync::Arc;

use pubgrub::VersionSet;
use uv_pep508::VersionOrUrl;

use super::agreement::{self, Topic};
use super::picks::CandidateSet;
use super::provider::{Name, Node, Solver, Stop};
use super::{Candidate, MetadataResponse, SolveMode};
use crate::error::{Error, ErrorCode};
use crate::model::{ExtraName, Metadata, PackageName, Requirement, Role, is_pinned, specifiers};

#[derive(Clone)]
pub struct Edge {
    pub to: Node,
    pub picks: CandidateSet,
    /// The requirement in words. `None` for an edge that only ties two nodes of one package together.
    pub asked: Option<String>,
    /// For an edge from the root: which of the roots it stands for.
    pub root: Option<usize>,
}

/// A build's edges, or the predicate that says why it cannot be used after all.
pub type Edges = Result<Vec<Edge>, String>;

impl Edge {
    fn tie(to: Node, place: u32) -> Self {
        Self {
            to,
            picks: CandidateSet::singleton(place),
            asked: None,
            root: None,
        }
    }

    fn agree((topic, picks): (Topic, CandidateSet)) -> Self {
        Self {
            to: Node::Agree(topic),
            picks,
            asked: None,
            root: None,
        }
    }
}

impl Solver<'_> {
    pub(super) fn edges_of(&self, node: &Node, place: u32) -> Result<Edges, Stop> {
        let (name, extra) = match node {
            Node::Root => return self.root_edges().map(Ok),
            Node::Agree(_) => return Ok(Ok(Vec::new())),
            Node::Choice(name, extra) | Node::Details(name, extra) => (name, extra.as_ref()),
        };
        let shelf = self.shelf(name)?;
        let candidate = shelf.at(place);
        if name.is_family {
            return self.member_edges(name, extra, candidate, place).map(Ok);
        }
        if matches!(node, Node::Details(..)) {
            return self.metadata_edges(name, extra, candidate, place);
        }
        let details = Edge::tie(Node::Details(name.clone(), extra.cloned()), place);
        if extra.is_some() {
            return Ok(Ok(vec![
                Edge::tie(Node::Choice(name.clone(), None), place),
                details,
            ]));
        }
        let known = self.known_edges(candidate)?;
        if known.is_empty() {
            return self.metadata_edges(name, None, candidate, place);
        }
        Ok(Ok(known.into_iter().chain([details]).collect()))
    }

    fn root_edges(&self) -> Result<Vec<Edge>, Stop> {
        let wanted: Vec<_> = self
            .task
            .roots
            .iter()
            .map(|(_, root)| self.applicable([root], None, None))
            .collect();
        self.scout(None, wanted.iter().flatten())?;
        let mut edges = Vec::new();
        for (index, wanted) in wanted.iter().enumerate() {
            edges.extend(self.edges_to(None, wanted)?.into_iter().map(|edge| Edge {
                root: Some(index),
                ..edge
            }));
        }
        Ok(edges)
    }

    /// What the catalog says of a build, which needs no request about the build itself.
    fn known_edges(&self, candidate: &Candidate) -> Result<Vec<Edge>, Stop> {
        let (build, facts) = (&candidate.info.build, &candidate.info.facts);
        let rules = self.book.for_package(&build.name);
        if matches!(
            rules.role,
            Some(Role::Framework | Role::Companion | Role::Extension)
        ) {
            self.check_gpu_is_known(&build.name)?;
        }
        let host = self
            .book
            .primary_framework
            .as_ref()
            .zip(facts.built_for.as_ref());
        // A label gives only the minor, as in `torch2.4`.
        let built_for = host.and_then(|(host, release)| {
            format!(
                "{host}=={release}{}",
                if release.release().len() < 3 {
                    ".*"
                } else {
                    ""
                }
            )
            .parse()
            .ok()
        });
        let bounds: Vec<&Requirement> = rules.bounds(&build.version).chain(&built_for).collect();
        let wanted = self.applicable(bounds, None, Some(&build.name));
        self.scout(Some(&build.name), &wanted)?;
        let mut edges = self.edges_to(Some(&build.name), &wanted)?;
        edges.extend(
            agreement::constraints(candidate, self.book, &self.task.policy)
                .into_iter()
                .map(Edge::agree),
        );
        if self.task.mode != SolveMode::AnyHardware {
            edges.extend(
                agreement::demands(candidate, self.book, &self.task.target.hardware)
                    .into_iter()
                    .map(Edge::agree),
            );
        }
        Ok(edges)
    }

    fn check_gpu_is_known(&self, name: &PackageName) -> Result<(), Error> {
        if self.task.mode != SolveMode::GpuUnknown {
            return Ok(());
        }
        Err(Error::input(
            ErrorCode::NoGpu,
            format!("the project needs {name}, and this machine has no GPU to choose a build for"),
        )
        .hint("name the GPU that it will run on: gpuenv resolve --gpu \"RTX 3090\" --driver 570")
        .hint("or take CPU builds: gpuenv resolve --cpu")
        .hint("on a cluster's login node: gpuenv detect --slurm --probe --save"))
    }

    fn member_edges(
        &self,
        name: &Name,
        extra: Option<&ExtraName>,
        candidate: &Candidate,
        place: u32,
    ) -> Result<Vec<Edge>, Stop> {
        let family = self.book.families.get(&name.package);
        let Some((member, own_place)) = candidate
            .member
            .and_then(|(index, place)| Some((family?.members.get(index)?, place)))
        else {
            return Ok(Vec::new());
        };
        let to = |extra: Option<&ExtraName>| {
            Edge::tie(
                Node::Choice(Name::package(&member.package), extra.cloned()),
                own_place,
            )
        };
        if extra.is_some() {
            return Ok(vec![
                Edge::tie(Node::Choice(name.clone(), None), place),
                to(extra),
            ]);
        }
        let mut edges = vec![to(None)];
        if !self.task.target.hardware.is_cpu() {
            let wanted = self.applicable(&member.requires, None, Some(&member.package));
            self.scout(Some(&member.package), &wanted)?;
            edges.extend(member.extras.iter().map(Some).map(to));
            edges.extend(self.edges_to(Some(&member.package), &wanted)?);
            edges.extend(
                member
                    .cuda
                    .filter(|_| self.task.mode != SolveMode::AnyHardware)
                    .map(agreement::same_major)
                    .map(Edge::agree),
            );
        }
        Ok(edges)
    }

    fn metadata_edges(
        &self,
        name: &Name,
        extra: Option<&ExtraName>,
        candidate: &Candidate,
        place: u32,
    ) -> Result<Edges, Stop> {
        if self.skips_metadata(&name.package) {
            return Ok(Ok(Vec::new()));
        }
        let metadata = match self.read_metadata(name, candidate, place)? {
            Ok(metadata) => metadata,
            Err(predicate) => return Ok(Err(predicate)),
        };
        if let Some(range) = metadata
            .requires_python
            .as_ref()
            .filter(|range| !self.task.target.python.meets(range))
        {
            return Ok(Err(format!("needs Python {range}")));
        }
        let wanted = self.applicable(&metadata.requires, extra, Some(&name.package));
        self.scout(Some(&name.package), &wanted)?;
        for requirement in wanted
            .iter()
            .filter(|it| matches!(it.version_or_url, Some(VersionOrUrl::Url(_))))
        {
            if !self.source.is_direct(&requirement.name) {
                return Ok(Err(format!(
                    "needs {} from an address, which the manifest must name too",
                    requirement.name
                )));
            }
        }
        self.edges_to(Some(&name.package), &wanted).map(Ok)
    }

    /// What a framework needs has no bearing on what the hardware holds back.
    pub(super) fn skips_metadata(&self, name: &PackageName) -> bool {
        self.task.mode == SolveMode::AnyHardware && self.book.for_package(name).is(Role::Framework)
    }

    fn read_metadata(
        &self,
        name: &Name,
        candidate: &Candidate,
        place: u32,
    ) -> Result<Result<Arc<Metadata>, String>, Stop> {
        let Some(file) = &candidate.file else {
            return Ok(Ok(Arc::default()));
        };
        self.note_attempt(name, place)?;
        Ok(
            match self.until_ready(|| {
                self.source.metadata(
                    self.task,
                    &candidate.info,
                    file,
                    super::MetadataPurpose::Decide,
                )
            })? {
                MetadataResponse::Metadata(metadata) => Ok(metadata),
                MetadataResponse::Costly => {
                    Err("could only be judged by a download or a build".into())
                }
                MetadataResponse::Unreadable(error) => {
                    self.state
                        .borrow_mut()
                        .unreadable
                        .insert(file.name.clone(), error);
                    Err("has metadata that cannot be read".into())
                }
                MetadataResponse::Revised => {
                    // A package from an address may have named the origins of others.
                    let is_direct = candidate.info.build.index == crate::model::IndexName::Direct;
                    self.state
                        .borrow_mut()
                        .shelves
                        .retain(|other, _| other != name && !other.is_family && !is_direct);
                    return Err(Stop::Again);
                }
            },
        )
    }

    /// The requirements that hold on the target, after `exclude` and `overrides`. With `extra`, only those it adds.
    pub(super) fn applicable<'r>(
        &self,
        requirements: impl IntoIterator<Item = &'r Requirement>,
        extra: Option<&ExtraName>,
        parent: Option<&PackageName>,
    ) -> Vec<Requirement> {
        let policy = &self.task.policy;
        let holds = |requirement: &Requirement, extras: &[ExtraName]| {
            requirement.marker.evaluate(&self.markers, extras)
        };
        let mut wanted = Vec::new();
        for requirement in requirements {
            let applies = match extra {
                Some(extra) => {
                    holds(requirement, std::slice::from_ref(extra)) && !holds(requirement, &[])
                }
                None => holds(requirement, &[]),
            };
            let name = &requirement.name;
            if !applies || policy.exclude.contains(name) {
                continue;
            }
            let overrides = || {
                policy
                    .overrides
                    .iter()
                    .filter(|it| it.name == *name && Some(name) != parent)
            };
            if overrides().next().is_none() {
                wanted.push(requirement.clone());
            }
            for replacement in overrides().filter(|it| holds(it, &[])) {
                let extras: Box<[_]> = requirement
                    .extras
                    .iter()
                    .chain(&replacement.extras)
                    .cloned()
                    .collect();
                wanted.push(Requirement {
                    extras,
                    ..replacement.clone()
                });
            }
        }
        wanted
    }

    /// The shelf that serves a requirement: its family's, its stand-in's, or its own.
    pub(super) fn route(&self, parent: Option<&PackageName>, requirement: &Requirement) -> Name {
        let name = &requirement.name;
        let family = self.book.families.get(name).filter(|family| {
            let is_own = |parent: &PackageName| {
                family
                    .members
                    .iter()
                    .any(|member| member.package == *parent)
            };
            let roots = self
                .task
                .roots
                .iter()
                .map(|(_, root)| root)
                .filter(|root| root.name == *name);
            let chosen_by_hand = roots
                .flat_map(|root| &root.extras)
                .any(|extra| family.extras.contains(extra));
            parent.is_none_or(|parent| family.transitive && !is_own(parent))
                && !chosen_by_hand
                && !self.task.policy.no_binary.contains(name)
                && !self.source.is_direct(name)
                && (!self.task.target.hardware.is_cpu()
                    || !family.runs_on_cpu
                    || self.task.mode == SolveMode::GpuUnknown)
        });
        match family {
            Some(_) => Name {
                package: name.clone(),
                is_family: true,
            },
            None => Name::package(self.replaced.get(name).unwrap_or(name)),
        }
    }

    fn edges_to(
        &self,
        parent: Option<&PackageName>,
        wanted: &[Requirement],
    ) -> Result<Vec<Edge>, Stop> {
        let pins_count = parent.is_some_and(|parent| {
            matches!(
                self.book.for_package(parent).role,
                Some(Role::Framework | Role::Bundle)
            )
        });
        let mut edges = Vec::new();
        for requirement in wanted {
            let name = self.route(parent, requirement);
            if name.is_family {
                self.check_gpu_is_known(&name.package)?;
            }
            let shelf = self.shelf(&name)?;
            let picks = shelf.matching(&specifiers(requirement));
            let mut state = self.state.borrow_mut();
            state.meet(&name.package);
            if pins_count
                && is_pinned(requirement)
                && !self.book.for_package(&name.package).is(Role::Framework)
            {
                state
                    .framework_pins
                    .entry(name.package.clone())
                    .or_default()
                    .insert(picks.clone());
            }
            let words = |requirement: &Requirement| {
                format!("{}{}", requirement.name, specifiers(requirement)).replace(' ', "")
            };
            let edge = |extra: Option<&ExtraName>, picks, asked| Edge {
                to: Node::Choice(name.clone(), extra.cloned()),
                picks,
                asked: Some(asked),
                root: None,
            };
            let extras = requirement.extras.iter().map(Some);
            edges.extend(
                [None]
                    .into_iter()
                    .chain(extras)
                    .map(|extra| edge(extra, picks.clone(), words(requirement))),
            );
            for constraint in self.constraints_on(&requirement.name) {
                edges.push(edge(
                    None,
                    shelf.matching(&specifiers(constraint)),
                    format!("{} (a constraint)", words(constraint)),
                ));
            }
        }
        Ok(edges)
    }

    pub(super) fn constraints_on<'s>(
        &'s self,
        name: &'s PackageName,
    ) -> impl Iterator<Item = &'s Requirement> {
        self.task
            .policy
            .constraints
            .iter()
            .filter(move |it| it.name == *name && it.marker.evaluate(&self.markers, &[]))
    }
}

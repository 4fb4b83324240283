//! What choosing a build requires: its metadata's requirements, the catalog's bounds, and its
//! agreement with the other GPU packages.

use std::sync::Arc;

use pubgrub::VersionSet;
use uv_pep508::VersionOrUrl;

use super::agreement::{self, Demand};
use super::backtracking;
use super::candidates::{Candidate, CandidateList};
use super::edge::{Dependencies, Edge};
use super::family;
use super::fetcher::Fetcher;
use super::libraries::{self, ProviderWheel};
use super::list_name::ListName;
use super::node::Node;
use super::partners::{HeldBound, Partners};
use super::problem::Problem;
use super::source::MetadataResponse;
use super::state::{Interrupt, SolverState};
use super::task::SolveMode;
use super::unavailable::UnavailableReason;
use crate::error::{Error, ErrorCode};
use crate::model::{Build, ExtraName, FamilyMember, IndexName, Metadata, PackageName, Requirement};

/// Finds the edges of one node, and notes in the state what it meets on the way.
pub struct DependencyFinder<'s, 'a> {
    pub problem: &'a Problem<'a>,
    pub fetcher: &'s mut Fetcher<'a>,
    pub state: &'s mut SolverState,
    pub partners: &'s mut Partners,
}

/// A build that PubGrub has chosen, for a package or for one of its extras.
struct Choice<'c> {
    name: &'c ListName,
    extra: Option<&'c ExtraName>,
    list: &'c CandidateList,
    index: u32,
}

impl Choice<'_> {
    fn candidate(&self) -> &Candidate {
        self.list.at(self.index)
    }

    /// Holds an extra to the build that is chosen for its package.
    fn edge_to_base(&self) -> Edge {
        Edge::same_build(Node::Build(self.name.clone(), None), self.index)
    }

    fn edge_to_metadata(&self) -> Edge {
        let node = Node::Metadata(self.name.clone(), self.extra.cloned());
        Edge::same_build(node, self.index)
    }
}

impl DependencyFinder<'_, '_> {
    pub fn find(&mut self, node: &Node, index: u32) -> Result<Dependencies, Interrupt> {
        let mut edges = match self.find_with_loops(node, index)? {
            Dependencies::Available(edges) => edges,
            unavailable @ Dependencies::Unavailable(_) => return Ok(unavailable),
        };
        if edges
            .iter()
            .any(|edge| edge.to == *node && !edge.allowed.contains(&index))
        {
            let reason = UnavailableReason::RequiresOtherVersionOfItself;
            return Ok(Dependencies::Unavailable(reason));
        }
        edges.retain(|edge| edge.to != *node);
        Ok(Dependencies::Available(edges))
    }

    /// The edges may include some that lead back to `node`.
    fn find_with_loops(&mut self, node: &Node, index: u32) -> Result<Dependencies, Interrupt> {
        let (name, extra) = match node {
            Node::Root => return Ok(Dependencies::Available(self.root_edges()?)),
            Node::Agreement(_) => return Ok(Dependencies::Available(Vec::new())),
            Node::Build(name, extra) | Node::Metadata(name, extra) => (name, extra.as_ref()),
        };
        let list = self.fetcher.list(name)?;
        let choice = Choice {
            name,
            extra,
            list: &list,
            index,
        };
        if name.is_family {
            return Ok(Dependencies::Available(self.family_edges(&choice)?));
        }
        if matches!(node, Node::Metadata(..)) {
            return self.metadata_dependencies(&choice);
        }
        let mut edges = match extra {
            Some(_) => vec![choice.edge_to_base()],
            None => self.catalog_edges(choice.candidate())?,
        };
        if edges.is_empty() {
            return self.metadata_dependencies(&choice);
        }
        // These edges may rule the build out, so its metadata is a later step.
        edges.push(choice.edge_to_metadata());
        Ok(Dependencies::Available(edges))
    }

    fn root_edges(&mut self) -> Result<Vec<Edge>, Error> {
        let problem = self.problem;
        let roots = problem.task.requirements();
        let by_root: Vec<_> = roots.map(|root| problem.applicable(None, [root])).collect();
        self.fetcher
            .prefetch(None, by_root.iter().flatten(), &self.state.order);
        let mut edges = Vec::new();
        for (root, requirements) in by_root.into_iter().enumerate() {
            for mut edge in self.edges_to(None, requirements)? {
                edge.root = Some(root);
                edges.push(edge);
            }
        }
        Ok(edges)
    }

    /// The edges that follow from the catalog and the build's name, with no request for its files.
    fn catalog_edges(&mut self, candidate: &Candidate) -> Result<Vec<Edge>, Error> {
        let Problem { task, rules, .. } = self.problem;
        let build = &candidate.info.build;
        if self.problem.is_gpu_package(&build.name) {
            self.check_gpu_is_known(&build.name)?;
        }
        let parent = Some(&build.name);
        let requirements = self.catalog_requirements(candidate);
        self.fetcher
            .prefetch(parent, &requirements, &self.state.order);
        let mut edges = self.edges_to(parent, requirements)?;
        edges.extend(self.partner_edges(self.partners.known(self.problem, &candidate.info))?);
        if task.mode != SolveMode::AsDeclared {
            let constraints = agreement::constraint_demands(build, rules, &task.policy);
            edges.extend(constraints.into_iter().map(Edge::from));
        }
        if !task.ignores_hardware() {
            let demands = agreement::gpu_demands(candidate, rules, &task.target.hardware);
            edges.extend(demands.into_iter().map(Edge::from));
        }
        Ok(edges)
    }

    /// What a build requires, and its metadata leaves out.
    fn catalog_requirements(&self, candidate: &Candidate) -> Vec<Requirement> {
        let Problem { task, rules, .. } = self.problem;
        let Build { name, version, .. } = &*candidate.info.build;
        let framework = agreement::framework_requirement(candidate, rules);
        let bounds = rules.for_package(name).bounds(version);
        let all = bounds
            .chain(rules.partners.requires(name, version))
            .chain(&framework);
        let mut requirements: Vec<_> = all.cloned().collect();
        if task.mode == SolveMode::AsDeclared {
            for requirement in &mut requirements {
                requirement.version_or_url = None;
            }
        }
        self.problem.applicable(Some(name), &requirements)
    }

    fn partner_edges(&mut self, bounds: Vec<HeldBound>) -> Result<Vec<Edge>, Error> {
        let mut edges = Vec::new();
        for held in bounds {
            let list = self.fetcher.list(&ListName::package(&held.bound.on))?;
            edges.push(held.edge(&list));
        }
        Ok(edges)
    }

    fn check_gpu_is_known(&self, name: &PackageName) -> Result<(), Error> {
        if self.problem.task.mode != SolveMode::GpuUnknown {
            return Ok(());
        }
        let message =
            format!("{name} is needed, and this machine has no GPU to choose a build for");
        Err(Error::input(ErrorCode::NoGpu, message)
            .hint(
                "name the GPU that it will run on: gpuenv resolve --gpu \"RTX 3090\" --driver 570",
            )
            .hint("or take CPU builds: gpuenv resolve --cpu")
            .hint("on a cluster's login node: gpuenv detect --slurm --probe --save"))
    }

    /// A family's candidate stands for a member's build, and holds the others to its CUDA major.
    fn family_edges(&mut self, choice: &Choice) -> Result<Vec<Edge>, Error> {
        let Problem { task, rules, .. } = self.problem;
        let family = &choice.name.package;
        let Some(member) = choice.candidate().member(rules, family) else {
            return Ok(Vec::new());
        };
        let mut edges = Vec::new();
        if choice.extra.is_some() {
            edges.push(choice.edge_to_base());
        }
        if !family::is_left_out(self.problem, family, &member.package) {
            edges.extend(self.member_edges(choice, member)?);
        }
        if let Some(toolkit) = member.cuda
            && choice.extra.is_none()
            && !task.target.hardware.is_cpu()
            && !task.ignores_hardware()
        {
            edges.push(Demand::cuda_major(toolkit).into());
        }
        Ok(edges)
    }

    /// The edges to a member's build, with what that needs to use a GPU.
    fn member_edges(&mut self, choice: &Choice, member: &FamilyMember) -> Result<Vec<Edge>, Error> {
        let problem = self.problem;
        let Some(membership) = choice.candidate().membership else {
            return Ok(Vec::new());
        };
        let name = ListName::package(&member.package);
        let edge_to_member = |extra: Option<&ExtraName>| {
            let node = Node::Build(name.clone(), extra.cloned());
            Edge::same_build(node, membership.own_index)
        };
        let mut edges = vec![edge_to_member(choice.extra)];
        if choice.extra.is_some() {
            return Ok(edges);
        }
        let list = self.fetcher.list(&name)?;
        edges.extend(family::bounds(problem, &choice.name.package, &name, &list));
        if problem.task.target.hardware.is_cpu() {
            return Ok(edges);
        }
        let parent = Some(&member.package);
        let requirements = problem.applicable(parent, &member.requires);
        self.fetcher
            .prefetch(parent, &requirements, &self.state.order);
        for extra in &member.extras {
            edges.push(edge_to_member(Some(extra)));
        }
        edges.extend(self.edges_to(parent, requirements)?);
        Ok(edges)
    }

    fn metadata_dependencies(&mut self, choice: &Choice) -> Result<Dependencies, Interrupt> {
        if self.problem.skips_metadata(&choice.name.package) {
            return Ok(Dependencies::Available(Vec::new()));
        }
        let Candidate { info, file, .. } = choice.candidate();
        let Some(file) = file else {
            return Ok(self.declared_dependencies(choice, &Arc::default())?);
        };
        backtracking::record_try(
            self.fetcher,
            self.state,
            choice.name,
            choice.list,
            choice.index,
        )?;
        let reason = match self.fetcher.metadata(info, file)? {
            MetadataResponse::Metadata(metadata) => {
                return Ok(self.declared_dependencies(choice, &metadata)?);
            }
            MetadataResponse::Absent => UnavailableReason::Absent,
            MetadataResponse::Costly => UnavailableReason::CostlyMetadata,
            MetadataResponse::Unreadable(error) => {
                self.state.unreadable.insert(file.name.clone(), error);
                UnavailableReason::UnreadableMetadata
            }
            MetadataResponse::Revised => {
                // A package from a URL or a path may have named the origin of any other.
                if info.build.index == IndexName::Direct {
                    self.fetcher.lists.forget_all();
                } else {
                    self.fetcher.lists.forget(choice.name);
                }
                return Err(Interrupt::Revised);
            }
        };
        Ok(Dependencies::Unavailable(reason))
    }

    fn declared_dependencies(
        &mut self,
        choice: &Choice,
        metadata: &Arc<Metadata>,
    ) -> Result<Dependencies, Error> {
        let problem = self.problem;
        if let Some(range) = &metadata.requires_python
            && !problem.task.target.python.meets(range)
        {
            let reason = UnavailableReason::RequiresPython(range.clone());
            return Ok(Dependencies::Unavailable(reason));
        }
        if let Some(extra) = choice.extra
            && problem.extras(metadata).lacks(extra)
        {
            let node = Node::Build(choice.name.clone(), Some(extra.clone()));
            let unknown_extras = &mut self.state.unknown_extras;
            unknown_extras.insert((node, choice.index), metadata.clone());
        }
        let parent = Some(&choice.name.package);
        let requirements = problem.requirements_of(&choice.name.package, metadata, choice.extra);
        self.fetcher
            .prefetch(parent, &requirements, &self.state.order);
        for requirement in &requirements {
            let has_url = matches!(requirement.version_or_url, Some(VersionOrUrl::Url(_)));
            if has_url && !problem.source.is_direct(&requirement.name) {
                let reason = UnavailableReason::UndeclaredUrl(requirement.name.clone());
                return Ok(Dependencies::Unavailable(reason));
            }
        }
        let declared: Vec<_> = requirements.iter().map(|one| one.name.clone()).collect();
        let mut edges = self.edges_to(parent, requirements)?;
        if choice.extra.is_none() {
            edges.extend(self.library_edges(choice.candidate(), &declared)?);
            let bounds = self
                .partners
                .read(problem, &choice.candidate().info.build, metadata);
            edges.extend(self.partner_edges(bounds)?);
        }
        Ok(Dependencies::Available(edges))
    }

    /// The edges to NVIDIA's wheels that a build needs, beside its `declared` dependencies.
    fn library_edges(
        &mut self,
        candidate: &Candidate,
        declared: &[PackageName],
    ) -> Result<Vec<Edge>, Error> {
        let Some(providers) =
            libraries::providers(self.problem, self.fetcher, candidate, declared)?
        else {
            return Ok(Vec::new());
        };
        let parent = Some(&candidate.info.build.name);
        let requirements = providers.wheels.iter().map(|wheel| &wheel.requirement);
        self.fetcher
            .prefetch(parent, requirements, &self.state.order);
        let mut edges = Vec::new();
        for ProviderWheel {
            requirement,
            soname,
        } in providers.wheels
        {
            for edge in self.edges_to(parent, vec![requirement])? {
                edges.push(edge.for_library(soname.as_deref()));
            }
        }
        edges.push(providers.cuda_major.into());
        Ok(edges)
    }

    /// For each requirement, an edge to its package, one to each of its extras, and one for each
    /// constraint on the package.
    fn edges_to(
        &mut self,
        parent: Option<&PackageName>,
        requirements: Vec<Requirement>,
    ) -> Result<Vec<Edge>, Error> {
        let problem = self.problem;
        let mut edges = Vec::new();
        for requirement in requirements {
            let name = problem.list_for(parent, &requirement.name);
            if name.is_family {
                self.check_gpu_is_known(&name.package)?;
            }
            let list = self.fetcher.list(&name)?;
            let mut allowed = list.matching(&requirement);
            if name.is_family {
                allowed.add_all(&family::overridden_builds(problem, &name.package, &list));
            }
            self.state.order.meet(&name.package);
            if let Some(parent) = parent
                && problem
                    .rules
                    .is_framework_pin_on(parent, &requirement, &name.package)
            {
                self.state.record_framework_pin(&name.package, &allowed);
            }
            let constraints = problem.constraints_for(&requirement.name);
            edges.extend(Edge::for_requirement(&name, &allowed, requirement));
            for constraint in constraints {
                edges.push(Edge::for_constraint(&name, &list, constraint));
            }
        }
        Ok(edges)
    }
}

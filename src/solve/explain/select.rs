//! Chooses which of a proof's facts a refusal states, and in what order.

use super::facts::{DependencyFact, DependencyLink, ProofFacts};
use super::headline::headline;
use super::refusal::Refusal;
use super::rejections;
use super::statement::{Availability, ExplanationStatement, QuotedSettings, Required, Versions};
use super::subject::SentenceSubject;
use crate::error::{Error, Result};
use crate::solve::candidates::{Candidate, CandidateSet, Rejection};
use crate::solve::list_cache::ListCache;
use crate::solve::list_name::ListName;
use crate::solve::problem::Problem;
use crate::solve::state::SolverState;
use crate::solve::unavailable::UnavailableReason;

const MAX_LINES: usize = 12;

/// Of those lines, how many may say why builds cannot be used.
const MAX_CAUSES: usize = 8;

/// More requirements on one package than this are summed up by the releases that they allow.
const MAX_DECLARATIONS: usize = 2;

/// Fails if the proof rests on malformed metadata, since that is then the fault to report.
pub fn refusal(
    problem: &Problem,
    lists: &ListCache,
    state: &SolverState,
    facts: &ProofFacts,
) -> Result<Refusal> {
    let Problem { task, rules, .. } = problem;
    if let Some(error) = malformed_metadata(facts, lists, state) {
        return Err(error.clone());
    }
    let selector = FactSelector { facts, lists };
    let passed_over: Vec<Candidate> = facts
        .exhausted
        .iter()
        .flat_map(|(name, builds)| selector.rejected(name, builds))
        .cloned()
        .collect();
    let required = facts.dependencies.keys().map(|link| &link.to.package);
    let rejected = passed_over.iter().map(|build| &build.info.build.name);
    // A constraint may name the package by its family, or by one that it stands in for.
    let declared = facts.dependencies.values();
    let constrained = declared.flat_map(DependencyFact::constrained);
    Ok(Refusal {
        headline: headline(&task.target, rules, lists, facts, &passed_over),
        involved: required
            .chain(rejected)
            .chain(constrained)
            .cloned()
            .collect(),
        passed_over,
        effort: Box::new(state.effort),
        statements: selector.statements(),
        settings: Box::new(QuotedSettings::of(task)),
    })
}

/// What is wrong with the newest build that the proof passes over for its metadata.
fn malformed_metadata<'s>(
    facts: &ProofFacts,
    lists: &ListCache,
    state: &'s SolverState,
) -> Option<&'s Error> {
    let mut unavailable = facts.unavailable.iter();
    let (key, fact) =
        unavailable.rfind(|(_, fact)| fact.reason == UnavailableReason::UnreadableMetadata)?;
    let newest = lists.loaded(&key.name).within(&fact.builds).last()?;
    state.unreadable.get(&newest.file.as_ref()?.name)
}

struct FactSelector<'a> {
    facts: &'a ProofFacts,
    lists: &'a ListCache<'a>,
}

impl FactSelector<'_> {
    /// The chain of requirements, and then the causes at its end. The causes matter more, so it is
    /// the chain that gives up lines to them.
    fn statements(&self) -> Vec<ExplanationStatement> {
        let exhausted = self.facts.exhausted.iter();
        let rejections = exhausted.flat_map(|(name, builds)| self.rejections(name, builds));
        let causes: Vec<_> = self
            .unavailable()
            .chain(rejections)
            .take(MAX_CAUSES)
            .collect();

        // A proof can have thousands of links, so only those that may be shown are worded.
        let mut links = self.facts.dependencies.iter();
        let mut chain: Vec<_> = links
            .by_ref()
            .filter_map(|(link, fact)| self.dependency(link, fact))
            .take(MAX_LINES)
            .collect();
        chain.extend(self.demands());
        let total = chain.len() + links.len();
        let room = MAX_LINES - causes.len();
        if total > room {
            chain.truncate(room - 1);
            chain.push(ExplanationStatement::Omitted(total - chain.len()));
        }
        chain.extend(causes);
        chain
    }

    fn subject(&self, name: &ListName, builds: &CandidateSet) -> SentenceSubject {
        SentenceSubject::of_set(&name.package, self.lists.loaded(name), builds)
    }

    fn dependency(
        &self,
        link: &DependencyLink,
        fact: &DependencyFact,
    ) -> Option<ExplanationStatement> {
        let required = self.required(&link.to, fact);
        match &link.from {
            Some(from) => {
                let subject = self.subject(from, &fact.dependents);
                Some(ExplanationStatement::Needs(subject, required))
            }
            // "The project needs torch" adds nothing to lines that are all about torch.
            None if self.facts.is_simple() && required.is_any_release() => None,
            None => Some(ExplanationStatement::ProjectNeeds(required)),
        }
    }

    fn required(&self, name: &ListName, fact: &DependencyFact) -> Required {
        let versions = if fact.declarations.len() <= MAX_DECLARATIONS {
            let declarations = fact.declarations.values().cloned().collect();
            // A constraint holds beside the requirement, for each of the builds.
            if fact.dependents.has_several() && fact.constrained().next().is_none() {
                Versions::OneOf(declarations)
            } else {
                Versions::AllOf(declarations)
            }
        } else if fact.allowed.is_empty() {
            Versions::NoneListed
        } else {
            Versions::Releases(self.subject(name, &fact.allowed))
        };
        let availability = if !fact.allowed.is_empty() {
            Availability::Listed
        } else if let Some(newest) = self.lists.loaded(name).candidates.last() {
            Availability::NoSuchRelease {
                newest: newest.release.clone(),
            }
        } else {
            Availability::NoSuchPackage
        };
        Required {
            package: name.package.clone(),
            versions,
            availability,
        }
    }

    fn demands(&self) -> Vec<ExplanationStatement> {
        let mut statements = Vec::new();
        for (demand, builds) in &self.facts.demands {
            let subject = self.subject(&demand.name, builds);
            let statement = ExplanationStatement::BuiltFor(subject, demand.built_for.clone());
            // The CUDA major and the framework's CUDA version often give the same line.
            if !statements.contains(&statement) {
                statements.push(statement);
            }
        }
        statements
    }

    fn unavailable(&self) -> impl Iterator<Item = ExplanationStatement> {
        self.facts.unavailable.iter().map(|(key, fact)| {
            let subject = self.subject(&key.name, &fact.builds);
            ExplanationStatement::Unavailable(subject, fact.reason.clone())
        })
    }

    fn rejected(&self, name: &ListName, builds: &CandidateSet) -> Vec<&Candidate> {
        let builds = self.lists.loaded(name).within(builds);
        builds.filter(|build| build.rejection.is_some()).collect()
    }

    fn rejections(&self, name: &ListName, builds: &CandidateSet) -> Vec<ExplanationStatement> {
        let mut rejected = self.rejected(name, builds);
        // Where a usable release was allowed, nobody was hoping for a yanked one or a pre-release.
        if !rejected.is_empty() && self.allows_usable_release(name) {
            rejected.retain(|build| {
                build.release.is_stable() && build.rejection != Some(Rejection::Yanked)
            });
        }
        rejections::statements(&name.package, self.lists.loaded(name), &rejected)
    }

    /// Does any requirement in the proof allow a stable build of `name` that is not rejected?
    fn allows_usable_release(&self, name: &ListName) -> bool {
        let list = self.lists.loaded(name);
        self.facts
            .dependencies
            .iter()
            .filter(|(link, _)| link.to == *name)
            .flat_map(|(_, fact)| list.within(&fact.allowed))
            .any(Candidate::is_stable_and_usable)
    }
}

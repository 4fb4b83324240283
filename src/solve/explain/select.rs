//! Chooses which of a proof's facts a refusal states, and in what order.

use super::facts::{DependencyFact, Proof, ProofFacts};
use super::headline::headline;
use super::refusal::Refusal;
use super::rejections;
use super::statement::{Availability, ExplanationStatement, QuotedSettings, Required, Versions};
use super::subject::SentenceSubject;
use crate::error::Result;
use crate::solve::candidates::{Candidate, CandidateSet, Rejection};
use crate::solve::list_cache::ListCache;
use crate::solve::node::ListName;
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
    proof: &Proof,
) -> Result<Refusal> {
    let Problem { task, rules, .. } = problem;
    let facts = ProofFacts::of(proof, rules, state);
    let mut unavailable = facts.unavailable.values();
    if unavailable.any(|fact| fact.reason == UnavailableReason::UnreadableMetadata)
        && let Some(error) = state.unreadable.values().next_back()
    {
        return Err(error.clone());
    }
    let selector = FactSelector {
        facts: &facts,
        lists,
    };
    let passed_over: Vec<Candidate> = facts
        .exhausted
        .iter()
        .flat_map(|(name, builds)| selector.rejected(name, builds))
        .cloned()
        .collect();
    let required = facts.dependencies.keys().map(|link| &link.to.package);
    let rejected = passed_over.iter().map(|build| &build.info.build.name);
    Ok(Refusal {
        headline: headline(&task.target, rules, lists, &facts, &passed_over),
        involved: required.chain(rejected).cloned().collect(),
        passed_over,
        statements: selector.statements(),
        settings: Box::new(QuotedSettings::of(task)),
    })
}

struct FactSelector<'a> {
    facts: &'a ProofFacts,
    lists: &'a ListCache<'a>,
}

impl FactSelector<'_> {
    /// The chain of requirements, and then the causes at its end. The causes matter more, so it is
    /// the chain that gives up lines to them.
    fn statements(&self) -> Vec<ExplanationStatement> {
        let mut causes = self.unavailable();
        for (name, builds) in &self.facts.exhausted {
            causes.extend(self.rejections(name, builds));
        }
        causes.truncate(MAX_CAUSES);

        let mut chain = self.dependencies();
        chain.extend(self.demands());
        let room = MAX_LINES - causes.len();
        if chain.len() > room {
            let omitted = chain.split_off(room - 1);
            chain.push(ExplanationStatement::Omitted(omitted.len()));
        }
        chain.extend(causes);
        chain
    }

    fn subject(&self, name: &ListName, builds: &CandidateSet) -> SentenceSubject {
        SentenceSubject::of_set(&name.package, self.lists.loaded(name), builds)
    }

    fn dependencies(&self) -> Vec<ExplanationStatement> {
        let mut statements = Vec::new();
        for (link, fact) in &self.facts.dependencies {
            let required = self.required(&link.to, fact);
            match &link.from {
                Some(from) => {
                    let subject = self.subject(from, &fact.dependents);
                    statements.push(ExplanationStatement::Needs(subject, required));
                }
                // "The project needs torch" adds nothing to lines that are all about torch.
                None if self.facts.is_simple() && required.is_any_release() => {}
                None => statements.push(ExplanationStatement::ProjectNeeds(required)),
            }
        }
        statements
    }

    fn required(&self, name: &ListName, fact: &DependencyFact) -> Required {
        let versions = if fact.declarations.len() <= MAX_DECLARATIONS {
            let declarations = fact.declarations.values().cloned().collect();
            if fact.dependents.has_several() {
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

    fn unavailable(&self) -> Vec<ExplanationStatement> {
        let mut statements = Vec::new();
        for (key, fact) in &self.facts.unavailable {
            let subject = self.subject(&key.name, &fact.builds);
            statements.push(ExplanationStatement::Unavailable(
                subject,
                fact.reason.clone(),
            ));
        }
        statements
    }

    fn rejected(&self, name: &ListName, builds: &CandidateSet) -> Vec<&Candidate> {
        let builds = self.lists.loaded(name).within(builds);
        builds.filter(|build| build.rejection.is_some()).collect()
    }

    fn rejections(&self, name: &ListName, builds: &CandidateSet) -> Vec<ExplanationStatement> {
        let mut rejected = self.rejected(name, builds);
        // Where a usable release was allowed, nobody was hoping for a yanked one or a pre-release.
        if self.allows_usable_release(name) {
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

//! Groups a package's rejected builds by reason, so that each reason takes one line.

use std::collections::BTreeSet;
use std::mem::discriminant;

use super::statement::ExplanationStatement;
use super::subject::SentenceSubject;
use crate::cuda::IncompatibleCode;
use crate::model::{IncompatibleBuild, PackageName, Verdict};
use crate::solve::candidates::{Candidate, CandidateList, Rejection};

struct Group<'a> {
    /// True of every build in the group.
    reason: Rejection,
    builds: Vec<&'a Candidate>,
}

/// A statement for each reason, the one with the newest release first.
pub fn statements(
    name: &PackageName,
    list: &CandidateList,
    rejected: &[&Candidate],
) -> Vec<ExplanationStatement> {
    let relevant = relevant(rejected);
    let releases: BTreeSet<_> = relevant.iter().map(|build| &build.release).collect();
    let groups = group_by_reason(&relevant);
    let mut statements = Vec::new();
    for group in &groups {
        let mut subject = SentenceSubject::of_group(name, list, &group.builds, &releases);
        // Two lines about one release must say which of its variants each means.
        if groups
            .iter()
            .any(|other| group.shares_a_release_with(other))
            && let Some(toolkits) = group.toolkits()
        {
            subject.text += &format!(" for CUDA {toolkits}");
        }
        statements.push(ExplanationStatement::Rejected(
            subject,
            group.reason.clone(),
        ));
    }
    statements
}

/// Where the hardware rules out some builds, leaves out those that would be of no use anyway: CPU
/// builds beside GPU builds, and builds that lack a wheel and would not run if they had one.
fn relevant<'a>(rejected: &[&'a Candidate]) -> Vec<&'a Candidate> {
    let is_incompatible = |build: &Candidate| build.incompatibility().is_some();
    let is_for_cpu = |build: &Candidate| build.info.build.is_labelled_cpu();
    let mut relevant = rejected.to_vec();
    if rejected.iter().any(|build| is_incompatible(build)) {
        let all_are_for_cpu = rejected.iter().all(|build| is_for_cpu(build));
        relevant.retain(|build| {
            if is_incompatible(build) {
                all_are_for_cpu || !is_for_cpu(build)
            } else {
                !matches!(build.verdict, Verdict::No(_)) && !is_for_cpu(build)
            }
        });
    }
    relevant
}

fn group_by_reason<'a>(rejected: &[&'a Candidate]) -> Vec<Group<'a>> {
    let mut groups: Vec<Group> = Vec::new();
    'builds: for &build in rejected.iter().rev() {
        let Some(rejection) = &build.rejection else {
            continue;
        };
        for group in &mut groups {
            if widen(&mut group.reason, rejection) {
                group.builds.push(build);
                continue 'builds;
            }
        }
        groups.push(Group {
            reason: rejection.clone(),
            builds: vec![build],
        });
    }
    groups
}

impl Group<'_> {
    fn shares_a_release_with(&self, other: &Self) -> bool {
        if other.reason == self.reason {
            return false;
        }
        let own: BTreeSet<_> = self.builds.iter().map(|build| &build.release).collect();
        let mut others = other.builds.iter();
        others.any(|build| own.contains(&build.release))
    }

    /// `12.1`, or `11.8 to 12.4`.
    fn toolkits(&self) -> Option<String> {
        let toolkits: BTreeSet<_> = self
            .builds
            .iter()
            .filter_map(|build| build.info.facts.toolkit)
            .collect();
        let first = toolkits.first()?;
        let last = toolkits.last()?;
        if first == last {
            Some(first.to_string())
        } else {
            Some(format!("{first} to {last}"))
        }
    }
}

/// Widens `reason` to cover an older build's, if one line can say both. Returns whether it can.
fn widen(reason: &mut Rejection, older: &Rejection) -> bool {
    use Rejection::{Incompatible, NoWheelForPlatform, NoWheelForPython, RequiresPython};

    match (&mut *reason, older) {
        (
            Incompatible(IncompatibleBuild::Code(code)),
            Incompatible(IncompatibleBuild::Code(older)),
        ) => widen_code(code, older),
        (Incompatible(incompatibility), Incompatible(older)) => incompatibility == older,
        (NoWheelForPython, NoWheelForPlatform) => true,
        (NoWheelForPlatform, NoWheelForPython) => {
            *reason = NoWheelForPython;
            true
        }
        // The oldest release asks the least of Python.
        (RequiresPython(range), RequiresPython(older)) => {
            range.clone_from(older);
            true
        }
        (reason, older) => discriminant(reason) == discriminant(older),
    }
}

/// A merged reason names the least driver that any of its builds would run with.
fn widen_code(code: &mut IncompatibleCode, older: &IncompatibleCode) -> bool {
    use IncompatibleCode::{DriverTooOld, NoKernels, PtxTooNew};

    match (code, older) {
        (
            NoKernels { gpu, has },
            NoKernels {
                gpu: older_gpu,
                has: older_has,
            },
        ) if gpu == older_gpu => {
            for arch in older_has.iter() {
                has.insert(arch);
            }
            true
        }
        (
            DriverTooOld { toolkit, needs, .. },
            DriverTooOld {
                toolkit: older_toolkit,
                needs: older_needs,
                ..
            },
        ) => {
            *toolkit = (*older_toolkit).min(*toolkit);
            *needs = (*older_needs).min(*needs);
            true
        }
        (
            PtxTooNew { needs, .. },
            PtxTooNew {
                needs: older_needs, ..
            },
        ) => {
            *needs = (*older_needs).min(*needs);
            true
        }
        (code, older) => code == older,
    }
}

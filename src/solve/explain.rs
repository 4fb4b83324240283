//! From PubGrub's proof to a few lines for a researcher: the facts that the proof rests on, with runs of releases
//! merged, and none of its steps.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::mem::discriminant;

use pubgrub::{DerivationTree, External, VersionSet};

use super::agreement::{self, Topic};
use super::picks::CandidateSet;
use super::provider::{Name, Node, Solver};
use super::{Candidate, CandidateList, Rejection};
use crate::cuda::IncompatibleCode;
use crate::error::Result;
use crate::model::{IncompatibleBuild, PackageName, Requirement, Verdict, Version};
use crate::text;

const MOST_LINES: usize = 12;

type Proof = DerivationTree<Node, CandidateSet, String>;

/// One fact that a refusal rests on, in words.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ExplanationLine {
    /// `torch 1.4.0 to 2.4.1`.
    pub subject: String,
    /// `have no kernels for 3.5`.
    pub predicate: String,
}

#[derive(Debug, Clone)]
pub struct Refusal {
    pub headline: String,
    /// Each a subject and its predicate.
    pub lines: Vec<(String, String)>,
    /// The builds that would have done, but for their flaws.
    pub passed_over: Vec<Candidate>,
    /// Every package that the proof names.
    pub involved: BTreeSet<PackageName>,
}

/// The leaves of a proof, merged by what they are about.
#[derive(Default)]
struct Leaves {
    flawed: BTreeMap<Name, CandidateSet>,
    unusable: BTreeMap<(Name, String), CandidateSet>,
    needs: BTreeMap<(Option<Name>, Name), Requirer>,
    demands: BTreeMap<(Topic, Name, String), CandidateSet>,
}

struct Requirer {
    by: CandidateSet,
    of: CandidateSet,
    words: BTreeSet<String>,
}

fn merge<K: Ord>(map: &mut BTreeMap<K, CandidateSet>, key: K, picks: &CandidateSet) {
    map.entry(key)
        .and_modify(|all| *all = all.union(picks))
        .or_insert_with(|| picks.clone());
}

impl Leaves {
    fn of(solver: &Solver, proof: &Proof) -> Self {
        let (mut leaves, mut pending, mut seen) = (Self::default(), vec![proof], HashSet::new());
        while let Some(step) = pending.pop() {
            match step {
                Proof::Derived(step) if step.shared_id.is_none_or(|id| seen.insert(id)) => {
                    pending.extend([&*step.cause1, &*step.cause2])
                }
                Proof::External(External::NoVersions(Node::Choice(name, _), picks)) => {
                    merge(&mut leaves.flawed, name.clone(), picks)
                }
                Proof::External(External::Custom(
                    Node::Choice(name, _) | Node::Details(name, _),
                    picks,
                    why,
                )) => {
                    merge(&mut leaves.unusable, (name.clone(), why.clone()), picks);
                }
                Proof::External(External::FromDependencyOf(from, by, to, of)) => {
                    leaves.add_need(solver, (from, by), (to, of))
                }
                _ => {}
            }
        }
        leaves
    }

    fn add_need(
        &mut self,
        solver: &Solver,
        (from, by): (&Node, &CandidateSet),
        (to, of): (&Node, &CandidateSet),
    ) {
        if let (Some(name), Node::Agree(topic)) = (from.name(), to) {
            // That NumPy 2 is not `numpy<2` goes without saying.
            if !matches!(topic, Topic::Constraint(_)) || of.contains(&1) {
                merge(
                    &mut self.demands,
                    (
                        *topic,
                        name.clone(),
                        agreement::describe(*topic, of, solver.book),
                    ),
                    by,
                );
            }
            return;
        }
        let state = solver.state.borrow();
        let edges = by
            .places()
            .filter_map(|place| state.edges.get(&(from.clone(), place)))
            .flatten();
        let words: BTreeSet<_> = edges
            .filter(|edge| edge.to == *to && edge.picks == *of)
            .filter_map(|edge| edge.asked.clone())
            .collect();
        let Some(to) = to.name().filter(|_| !words.is_empty()) else {
            return;
        };
        let empty = || Requirer {
            by: CandidateSet::empty(),
            of: CandidateSet::empty(),
            words: BTreeSet::new(),
        };
        let need = self
            .needs
            .entry((from.name().cloned(), to.clone()))
            .or_insert_with(empty);
        (need.by, need.of) = (need.by.union(by), need.of.union(of));
        need.words.extend(words);
    }
}

impl Refusal {
    pub(super) fn of(solver: &Solver, proof: &Proof) -> Result<Self> {
        let leaves = Leaves::of(solver, proof);
        // If the only way out was a build with malformed metadata, that is the fault to report.
        if leaves
            .unusable
            .keys()
            .any(|(_, why)| why.contains("cannot be read"))
            && let Some(error) = solver.state.borrow().unreadable.values().next_back()
        {
            return Err(error.clone());
        }
        let target = &solver.task.target;
        let (mut lines, mut flaws, mut passed_over) = (Vec::new(), Vec::new(), Vec::new());
        let mut involved = BTreeSet::new();
        let is_simple = leaves.needs.len() == 1 && leaves.demands.is_empty();
        for ((from, to), need) in &leaves.needs {
            involved.insert(to.package.clone());
            let shelf = solver.shelf(to)?;
            let what = match need.words.len() {
                ..=2 => text::join(
                    &need.words,
                    if need.by.places().nth(1).is_some() {
                        " or "
                    } else {
                        " and "
                    },
                ),
                _ if need.of == CandidateSet::empty() => {
                    format!("releases of {} that no index has", to.package)
                }
                _ => subject(to, &shelf, &need.of).0,
            };
            let absent = match &shelf.candidates[..] {
                _ if need.of != CandidateSet::empty() => String::new(),
                [] => format!(", and no index has {}", to.package),
                [.., newest] => format!(
                    ", and there is no such release (the newest is {})",
                    newest.release
                ),
            };
            match from {
                None if is_simple && absent.is_empty() && what == to.package.as_str() => {}
                None => lines.push(("the project".to_owned(), format!("needs {what}{absent}"))),
                Some(from) => {
                    let (subject, plural) = subject(from, &*solver.shelf(from)?, &need.by);
                    lines.push((
                        subject,
                        format!("need{} {what}{absent}", if plural { "" } else { "s" }),
                    ));
                }
            }
        }
        // Both topics of CUDA often say the same.
        let mut said = HashSet::new();
        for ((_, name, what), picks) in &leaves.demands {
            let (subject, plural) = subject(name, &*solver.shelf(name)?, picks);
            let line = (
                subject,
                format!("{} built for {what}", if plural { "are" } else { "is" }),
            );
            lines.extend(said.insert(line.clone()).then_some(line));
        }
        for ((name, why), picks) in &leaves.unusable {
            let (subject, plural) = subject(name, &*solver.shelf(name)?, picks);
            flaws.push((
                subject,
                if plural {
                    why.replacen("needs", "need", 1).replacen("has", "have", 1)
                } else {
                    why.clone()
                },
            ));
        }
        let mut culprit = None;
        for (name, picks) in &leaves.flawed {
            let shelf = solver.shelf(name)?;
            let flawed: Vec<_> = picks
                .places()
                .map(|place| shelf.at(place))
                .filter(|it| it.rejection.is_some())
                .collect();
            if flawed
                .iter()
                .any(|it| matches!(it.rejection, Some(Rejection::Incompatible(_))))
                && culprit.is_none_or(|_| solver.book.is_primary_framework(&name.package))
            {
                culprit = Some(&name.package);
            }
            involved.extend(flawed.iter().map(|it| it.info.build.name.clone()));
            // Where sound releases were on offer, nobody was hoping for a yanked one or a pre-release.
            let asked = leaves
                .needs
                .iter()
                .filter(|((_, to), _)| to == name)
                .flat_map(|(_, need)| need.of.places());
            let had_choice = asked
                .map(|place| shelf.at(place))
                .any(|it| it.rejection.is_none() && it.release.is_stable());
            let is_news = |it: &&Candidate| {
                !had_choice || (it.release.is_stable() && it.rejection != Some(Rejection::Yanked))
            };
            flaws.extend(flaw_lines(
                solver,
                name,
                &shelf,
                &flawed.iter().copied().filter(is_news).collect::<Vec<_>>(),
            ));
            passed_over.extend(flawed.into_iter().cloned());
        }
        // The flaws are the cause, so it is the chain that leads to them that is cut short.
        flaws.truncate(MOST_LINES * 2 / 3);
        let room = MOST_LINES - flaws.len();
        if lines.len() > room {
            let more = lines.drain(room - 1..).count();
            lines.push(("…".to_owned(), format!("and {more} more like these")));
        }
        lines.extend(flaws);

        let hardware = &target.hardware;
        let blames_driver = passed_over.iter().any(|it| {
            matches!(
                it.rejection,
                Some(Rejection::Incompatible(IncompatibleBuild::Code(
                    IncompatibleCode::DriverTooOld { .. } | IncompatibleCode::PtxTooNew { .. }
                )))
            )
        });
        let machine = if blames_driver || hardware.is_cpu() {
            hardware.to_string()
        } else {
            text::list(&hardware.gpus)
        };
        let and = if machine.contains(" with") {
            "and"
        } else {
            "with"
        };
        let python = target.python;
        let headline = match culprit {
            Some(name) if is_simple => {
                format!("no build of {name} runs on {machine} {and} Python {python}")
            }
            Some(name) => {
                format!(
                    "no build of {name} that the project can use runs on {machine} {and} Python {python}"
                )
            }
            None if leaves
                .demands
                .keys()
                .any(|(topic, ..)| !matches!(topic, Topic::Constraint(_))) =>
            {
                format!(
                    "the project's GPU packages have no builds that go together on {machine} {and} Python {python}"
                )
            }
            None => {
                format!(
                    "the project's requirements cannot all be met with Python {python} on {}",
                    hardware.platform
                )
            }
        };
        Ok(Self {
            headline,
            lines,
            passed_over,
            involved,
        })
    }

    pub fn lines(&self) -> Vec<ExplanationLine> {
        let line = |(subject, predicate)| ExplanationLine { subject, predicate };
        self.lines.iter().cloned().map(line).collect()
    }

    /// The lines, as if the project had not asked for `root`.
    pub fn lines_without(&self, root: &Requirement) -> Vec<ExplanationLine> {
        let mut lines = self.lines();
        lines.retain(|line| {
            !line.predicate.starts_with(&format!("needs {root}"))
                || line.predicate.contains(" and ")
        });
        for line in &mut lines {
            line.predicate = line
                .predicate
                .replace(&format!(" and {root}"), "")
                .replace(&format!("{root} and "), "");
        }
        lines
    }

    /// Does any line blame the version of Python?
    pub fn mentions_python(&self) -> bool {
        self.body().contains("Python")
    }

    /// The lines as a table.
    pub fn body(&self) -> String {
        let width = self
            .lines
            .iter()
            .map(|(subject, _)| subject.chars().count())
            .filter(|&width| width <= 44)
            .max()
            .unwrap_or(0);
        text::join(
            self.lines
                .iter()
                .map(|(subject, predicate)| format!("{subject:width$}  {predicate}")),
            "\n",
        )
    }

    pub fn has_rejection(&self, test: impl Fn(&Rejection) -> bool) -> bool {
        self.passed_over
            .iter()
            .filter_map(|candidate| candidate.rejection.as_ref())
            .any(test)
    }
}

/// One line for each kind of flaw, the one with the newest release first.
fn flaw_lines(
    solver: &Solver,
    name: &Name,
    shelf: &CandidateList,
    flawed: &[&Candidate],
) -> Vec<(String, String)> {
    let is_unfit = |it: &Candidate| matches!(it.rejection, Some(Rejection::Incompatible(_)));
    // Where the hardware is the cause, a build that lacks a wheel and would not run anyway is no news.
    let is_noise = |it: &Candidate| {
        !is_unfit(it) && (matches!(it.verdict, Verdict::No(_)) || it.info.build.is_labelled_cpu())
    };
    let is_cpu_twin = |it: &Candidate| {
        it.info.build.is_labelled_cpu()
            && flawed
                .iter()
                .any(|other| !other.info.build.is_labelled_cpu())
    };
    let about_hardware = flawed.iter().any(|it| is_unfit(it));
    let told: Vec<_> = flawed
        .iter()
        .copied()
        .filter(|it| !(about_hardware && (is_noise(it) || is_cpu_twin(it))))
        .collect();
    let mut groups: Vec<(Rejection, Vec<&Candidate>)> = Vec::new();
    for candidate in told.iter().rev() {
        let Some(flaw) = &candidate.rejection else {
            continue;
        };
        match groups
            .iter_mut()
            .find_map(|(reason, group)| join_reasons(reason, flaw).then_some(group))
        {
            Some(group) => group.push(candidate),
            None => groups.push((flaw.clone(), vec![candidate])),
        }
    }
    let releases: BTreeSet<_> = told.iter().map(|it| &it.release).collect();
    let line = |(reason, group): &(Rejection, Vec<&Candidate>)| {
        let (mut subject, plural) = runs(&name.package, shelf, &releases, group);
        let shares_a_release = groups.iter().any(|(other, rest)| {
            other != reason
                && rest
                    .iter()
                    .any(|a| group.iter().any(|b| a.release == b.release))
        });
        let toolkits: BTreeSet<_> = group
            .iter()
            .filter_map(|it| it.info.facts.toolkit)
            .collect();
        match (toolkits.first(), toolkits.last()) {
            (Some(first), Some(last)) if shares_a_release && first == last => {
                subject += &format!(" for CUDA {first}")
            }
            (Some(first), Some(last)) if shares_a_release => {
                subject += &format!(" for CUDA {first} to {last}")
            }
            _ => {}
        }
        (subject, reason.predicate(solver.task, plural))
    };
    groups.iter().map(line).collect()
}

/// Widens `reason` to cover `other`, if one line can say both.
fn join_reasons(reason: &mut Rejection, other: &Rejection) -> bool {
    use IncompatibleCode::{DriverTooOld, NoKernels, PtxTooNew};
    let is_no_wheel = |reason: &Rejection| {
        matches!(
            reason,
            Rejection::NoWheelForPython | Rejection::NoWheelForPlatform
        )
    };
    match (reason, other) {
        (
            Rejection::Incompatible(IncompatibleBuild::Code(NoKernels { gpu, has })),
            Rejection::Incompatible(IncompatibleBuild::Code(NoKernels {
                gpu: other,
                has: more,
            })),
        ) if gpu == other => {
            more.iter().for_each(|arch| has.insert(arch));
            true
        }
        (
            Rejection::Incompatible(IncompatibleBuild::Code(DriverTooOld {
                toolkit, needs, ..
            })),
            Rejection::Incompatible(IncompatibleBuild::Code(DriverTooOld {
                toolkit: theirs,
                needs: less,
                ..
            })),
        ) => {
            (*toolkit, *needs) = (*theirs.min(toolkit), *less.min(needs));
            true
        }
        (
            Rejection::Incompatible(IncompatibleBuild::Code(PtxTooNew { needs, .. })),
            Rejection::Incompatible(IncompatibleBuild::Code(PtxTooNew { needs: less, .. })),
        ) => {
            *needs = *less.min(needs);
            true
        }
        (Rejection::Incompatible(unfit), Rejection::Incompatible(other)) => unfit == other,
        (reason, other) if is_no_wheel(reason) && is_no_wheel(other) => {
            if *other == Rejection::NoWheelForPython {
                *reason = Rejection::NoWheelForPython;
            }
            true
        }
        // The groups grow from the newest release down, so the last range is the mildest.
        (Rejection::RequiresPython(range), Rejection::RequiresPython(older)) => {
            range.clone_from(older);
            true
        }
        (reason, other) => discriminant(reason) == discriminant(other),
    }
}

impl Rejection {
    pub fn predicate(&self, task: &super::SolverTask, plural: bool) -> String {
        let (has, s, is) = if plural {
            ("have", "", "are")
        } else {
            ("has", "s", "is")
        };
        let shown = |value: Option<String>| value.unwrap_or_default();
        match self {
            Self::Incompatible(unfit) => unfit.predicate(plural),
            Self::Corrupt => format!("{has} a library that cannot be read"),
            Self::NoWheelForPython => format!(
                "{has} no wheels for Python {}",
                task.target.python.without_patch()
            ),
            Self::NoWheelForPlatform => {
                format!("{has} no wheels for {}", task.target.hardware.platform)
            }
            Self::RequiresPython(range) => format!("need{s} Python {range}"),
            Self::Yanked => format!("{has} been yanked"),
            Self::TooNew => {
                format!(
                    "{is} newer than exclude-newer ({})",
                    shown(task.policy.exclude_newer.map(|it| it.to_string()))
                )
            }
            Self::NotPinnedCuda => format!(
                "{is} not built for CUDA {}, which `cuda` pins",
                shown(task.policy.cuda.map(|it| it.to_string()))
            ),
            Self::NoBuild => format!("{has} no wheel for this target, and building is forbidden"),
            Self::NoSource => format!("{has} no source archive, which no-binary asks for"),
            Self::NoGpuBuild => format!("{has} no GPU build that comes as wheels"),
        }
    }
}

/// The builds at `picks` as the subject of a sentence, and whether it is plural.
fn subject(name: &Name, shelf: &CandidateList, picks: &CandidateSet) -> (String, bool) {
    let group: Vec<_> = picks.places().map(|place| shelf.at(place)).collect();
    // Builds that were never in the running do not break a run.
    let releases = shelf
        .candidates
        .iter()
        .filter(|it| it.rejection.is_none() && it.release.is_stable())
        .chain(group.iter().copied());
    runs(
        &name.package,
        shelf,
        &releases.map(|it| &it.release).collect(),
        &group,
    )
}

/// `torch 1.4.0 to 2.4.1`: the runs that `group` makes within `releases`.
fn runs(
    name: &PackageName,
    shelf: &CandidateList,
    releases: &BTreeSet<&Version>,
    group: &[&Candidate],
) -> (String, bool) {
    if let [only] = group {
        return (only.info.build.to_string(), false);
    }
    let mine: BTreeSet<_> = group.iter().map(|it| &it.release).collect();
    let releases: Vec<_> = releases.iter().copied().collect();
    let runs: Vec<_> = releases
        .split(|release| !mine.contains(release))
        .filter(|run| !run.is_empty())
        .collect();
    let oldest = shelf.candidates.first().map(|it| &it.release);
    let words = |run: &&[&Version]| match run {
        [first, _, .., last] if Some(*first) == oldest => format!("{last} and older"),
        [first, last] => format!("{first} and {last}"),
        [first, .., last] => format!("{first} to {last}"),
        _ => text::join(run.iter(), ""),
    };
    let subject = match (mine.first(), mine.last()) {
        (Some(first), Some(last)) if runs.len() > 2 => {
            format!("{} releases of {name} from {first} to {last}", mine.len())
        }
        _ => format!("{name} {}", text::join(runs.iter().map(words), ", ")),
    };
    (subject, mine.len() > 1)
}

//! One line of an explanation: as data, and in words.

use super::subject::SentenceSubject;
use crate::cuda::Toolkit;
use crate::model::{
    ExcludeNewer, PackageName, Platform, PythonVersion, Requirement, Version, specifiers,
};
use crate::solve::candidates::Rejection;
use crate::solve::edge::Declaration;
use crate::solve::task::SolverTask;
use crate::solve::unavailable::UnavailableReason;
use crate::text::{self, Number};

/// One fact that a refusal rests on, in words.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ExplanationLine {
    /// `torch 1.4.0 to 2.4.1`.
    pub subject: String,
    /// `have no kernels for 3.5`.
    pub predicate: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ExplanationStatement {
    ProjectNeeds(Required),
    Needs(SentenceSubject, Required),
    /// With what the builds demand of the others: `CUDA 12.6`.
    BuiltFor(SentenceSubject, String),
    Unavailable(SentenceSubject, UnavailableReason),
    Rejected(SentenceSubject, Rejection),
    /// Stands for this many statements that there was no room for.
    Omitted(usize),
}

/// What is required of one package.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Required {
    pub package: PackageName,
    pub versions: Versions,
    pub availability: Availability,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Versions {
    /// All of these hold at once.
    AllOf(Vec<Declaration>),
    /// Each of several builds declares one of these.
    OneOf(Vec<Declaration>),
    /// The releases that too many declarations to list allow between them.
    Releases(SentenceSubject),
    /// Too many declarations to list, none of which allows any release.
    NoneListed,
}

/// Whether the indexes have what is required.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Availability {
    Listed,
    NoSuchPackage,
    NoSuchRelease { newest: Version },
}

/// The parts of the task that statements quote.
#[derive(Debug, Clone)]
pub struct QuotedSettings {
    python: PythonVersion,
    platform: Platform,
    exclude_newer: Option<ExcludeNewer>,
    cuda: Option<Toolkit>,
}

impl QuotedSettings {
    pub fn of(task: &SolverTask) -> Self {
        Self {
            python: task.target.python,
            platform: task.target.hardware.platform,
            exclude_newer: task.policy.exclude_newer,
            cuda: task.policy.cuda,
        }
    }
}

impl ExplanationStatement {
    pub fn mentions_python(&self) -> bool {
        matches!(
            self,
            Self::Unavailable(_, UnavailableReason::RequiresPython(_))
                | Self::Rejected(
                    _,
                    Rejection::NoWheelForPython | Rejection::RequiresPython(_)
                )
        )
    }

    /// What is left to say if the project's requirement `root` goes without saying.
    pub fn without_root(mut self, root: &Requirement) -> Option<Self> {
        if let Self::ProjectNeeds(required) = &mut self
            && let Versions::AllOf(declarations) = &mut required.versions
            && let Some(position) = declarations.iter().position(|other| declares(other, root))
        {
            if declarations.len() > 1 {
                declarations.remove(position);
            } else if required.availability == Availability::Listed {
                return None;
            }
        }
        Some(self)
    }

    pub fn line(&self, settings: &QuotedSettings) -> ExplanationLine {
        let (subject, predicate) = match self {
            Self::ProjectNeeds(required) => ("the project", required.predicate(Number::Singular)),
            Self::Needs(builds, required) => (&*builds.text, required.predicate(builds.number)),
            Self::BuiltFor(builds, what) => {
                let is = builds.number.choose("is", "are");
                (&*builds.text, format!("{is} built for {what}"))
            }
            Self::Unavailable(builds, reason) => (&*builds.text, reason.predicate(builds.number)),
            Self::Rejected(builds, rejection) => {
                let predicate = rejection_predicate(rejection, builds.number, settings);
                (&*builds.text, predicate)
            }
            Self::Omitted(count) => ("…", format!("and {count} more like these")),
        };
        ExplanationLine {
            subject: subject.to_owned(),
            predicate,
        }
    }
}

fn declares(declaration: &Declaration, root: &Requirement) -> bool {
    let Declaration::Dependency(requirement) = declaration else {
        return false;
    };
    requirement.name == root.name && specifiers(requirement) == specifiers(root)
}

impl Required {
    /// Is it only the package's name, with no bound, and does an index have that package?
    pub fn is_any_release(&self) -> bool {
        let Versions::AllOf(declarations) = &self.versions else {
            return false;
        };
        let [Declaration::Dependency(only)] = declarations.as_slice() else {
            return false;
        };
        only.name == self.package
            && specifiers(only).is_empty()
            && self.availability == Availability::Listed
    }

    fn predicate(&self, number: Number) -> String {
        let package = &self.package;
        let versions = match &self.versions {
            Versions::AllOf(declarations) => text::join(declarations, " and "),
            Versions::OneOf(declarations) => text::join(declarations, " or "),
            Versions::Releases(releases) => releases.text.clone(),
            Versions::NoneListed => format!("releases of {package} that no index has"),
        };
        let remark = match &self.availability {
            Availability::Listed => String::new(),
            Availability::NoSuchPackage => format!(", and no index has {package}"),
            Availability::NoSuchRelease { newest } => {
                format!(", and there is no such release (the newest is {newest})")
            }
        };
        format!("{} {versions}{remark}", number.choose("needs", "need"))
    }
}

fn rejection_predicate(rejection: &Rejection, number: Number, settings: &QuotedSettings) -> String {
    let has = number.choose("has", "have");
    let is = number.choose("is", "are");
    let needs = number.choose("needs", "need");
    match rejection {
        Rejection::Incompatible(incompatibility) => incompatibility.describe(number),
        Rejection::Corrupt => format!("{has} a library that cannot be read"),
        Rejection::NoWheelForPython => {
            let python = settings.python.without_patch();
            format!("{has} no wheels for Python {python}")
        }
        Rejection::NoWheelForPlatform => format!("{has} no wheels for {}", settings.platform),
        Rejection::RequiresPython(range) => format!("{needs} Python {range}"),
        Rejection::Yanked => format!("{has} been yanked"),
        Rejection::TooNew => {
            let cutoff = or_empty(settings.exclude_newer);
            format!("{is} newer than exclude-newer ({cutoff})")
        }
        Rejection::NotPinnedCuda => {
            let cuda = or_empty(settings.cuda);
            format!("{is} not built for CUDA {cuda}, which `cuda` pins")
        }
        Rejection::NoBuild => format!("{has} no wheel for this target, and building is forbidden"),
        Rejection::NoSource => format!("{has} no source archive, which no-binary asks for"),
        Rejection::NoGpuBuild => format!("{has} no GPU build that comes as wheels"),
    }
}

fn or_empty(setting: Option<impl ToString>) -> String {
    setting.map(|value| value.to_string()).unwrap_or_default()
}

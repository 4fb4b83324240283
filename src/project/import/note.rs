//! What an import tells the user that it changed or left out.

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;

use crate::model::{Dependency, Origin, PackageName, Requirement, ToolSpec, specifiers};
use crate::settings::CredentialVariables;
use crate::text;

#[derive(Debug, PartialEq)]
pub enum Note {
    Changed {
        from: Box<Dependency>,
        to: Box<Dependency>,
        reason: ChangeReason,
    },
    OnNoIndex(Box<Dependency>),
    FrameworkLibraries(BTreeSet<PackageName>),
    PytorchIndex {
        url: String,
    },
    /// An extra index that is the public one.
    PublicIndex {
        url: String,
    },
    /// An extra index, which hides the packages of `--index-url`.
    SearchedFirst {
        extra: String,
        default: String,
    },
    /// An index beside `--no-index`.
    SwitchedOffIndex {
        url: String,
    },
    /// The credentials were taken out of the URL of the index with this name.
    IndexCredentials {
        name: String,
        url: String,
    },
    Hashes,
    /// An option of pip that changes nothing in what is installed.
    IgnoredOption(String),
    /// An option that pip passes on to a build, with its value.
    BuildOption(String),
    /// A conda entry that only chooses a CUDA version.
    CudaSelector(String),
    /// The names of conda packages that wheels bring along, or do without.
    CondaOnly(Vec<String>),
    /// The names of conda packages that are not known to be on the default index or on conda-forge.
    NoCounterpart(Vec<String>),
    ReplacedByPip(Box<Dependency>),
    /// A conda package of which the default index has only later releases.
    BeforeWheels(Box<Dependency>),
    SameFiles {
        dropped: Box<Dependency>,
        kept: Box<Dependency>,
    },
    Tool(String),
    ToolToImport {
        name: PackageName,
        tool: ToolSpec,
    },
    ToolsToCompile {
        name: PackageName,
        tools: Vec<ToolSpec>,
    },
    /// The names in a Pipfile's `[dev-packages]`.
    ForDevelopment(Vec<String>),
    NamelessPackage(Origin),
    /// A package that the files leave out, and a file that imports it.
    Imported {
        name: PackageName,
        by: PathBuf,
    },
    UnnamedImports(Vec<String>),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ChangeReason {
    /// It named one variant, as `torch==1.9.0+cu111` does.
    Variant,
    /// It named one member of a family, as `cupy-cuda11x` does.
    FamilyMember,
    /// It named a path that does not exist here.
    AbsentPath,
    /// The release is yanked, and needs a variant.
    Yanked {
        needs: Box<Requirement>,
    },
    /// Another pinned build rules it out.
    Contradicted {
        by: String,
        needs: Box<Requirement>,
    },
    OnlyOnConda,
}

impl Note {
    pub fn changed(from: &Dependency, to: &Dependency, reason: ChangeReason) -> Self {
        Self::Changed {
            from: Box::new(from.clone()),
            to: Box::new(to.clone()),
            reason,
        }
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Changed { from, to, reason } => write!(f, "Changed {from} to {to}: {reason}"),
            Self::OnNoIndex(dependency) => write!(f, "Left out {dependency}: no index has it"),
            Self::FrameworkLibraries(names) => write!(
                f,
                "Left out what came with the author's CUDA build, since yours brings its own: {}",
                text::join(names, ", ")
            ),
            Self::PytorchIndex { url } => write!(
                f,
                "Left out {}: gpuenv chooses the PyTorch variant for your GPU",
                text::redact_credentials(url)
            ),
            Self::PublicIndex { url } => write!(
                f,
                "Left out {}: it is the default index, which the others must come before",
                text::redact_credentials(url)
            ),
            Self::SearchedFirst { extra, default } => write!(
                f,
                "A package that {extra} has comes from there and not from {default}, as with uv. \
                 `packages` under [indexes] ties a name to one index"
            ),
            Self::SwitchedOffIndex { url } => write!(
                f,
                "Left out {}: --no-index switches it off",
                text::redact_credentials(url)
            ),
            Self::IndexCredentials { name, url } => {
                let CredentialVariables { username, password } =
                    CredentialVariables::for_index(name);
                write!(
                    f,
                    "Left the credentials out of {url}: set {username} and {password}, \
                     or write ${{VARIABLE}} in their place"
                )
            }
            Self::Hashes => f.write_str("Left out the hashes: the lock has its own"),
            Self::IgnoredOption(option) => write!(f, "Left out {option}"),
            Self::BuildOption(option) => write!(
                f,
                "Left out {}; [build.NAME] can set variables for a build",
                text::redact_credentials(option)
            ),
            Self::CudaSelector(entry) => write!(
                f,
                "Left out {entry}: it describes the author's GPU, and gpuenv chooses the CUDA \
                 version for yours"
            ),
            Self::CondaOnly(names) => write!(
                f,
                "Left out what only conda has, or wheels bring along: {}",
                text::join(names, ", ")
            ),
            Self::NoCounterpart(names) => write!(
                f,
                "Left out what is not known as a wheel or as a program of conda-forge's, since a package \
                 of the same name may be a stranger's: {}",
                text::join(names, ", ")
            ),
            Self::ReplacedByPip(dependency) => {
                write!(f, "Left out conda's {dependency}: the pip list replaces it")
            }
            Self::BeforeWheels(dependency) => write!(
                f,
                "Left out conda's {dependency}, which is older than its first wheel: `gpuenv add {}` takes a later release",
                dependency.name()
            ),
            Self::SameFiles { dropped, kept } => {
                write!(
                    f,
                    "Left out {dropped}: {kept} has the same files, in another release"
                )
            }
            Self::ToolsToCompile { name, tools } => write!(
                f,
                "Put {} under `tools`, since that release of {name} has no wheel, and is compiled",
                text::list(tools)
            ),
            Self::ToolToImport { name, tool } => {
                write!(f, "Put {tool} under `tools`, since {name} loads it")
            }
            Self::Tool(name) => write!(f, "Put {name} under `tools`, in any version"),
            Self::ForDevelopment(names) => write!(
                f,
                "Left out [dev-packages]: `gpuenv add --group dev {}` adds them",
                text::join(names, " ")
            ),
            Self::NamelessPackage(origin) => write!(
                f,
                "Left out the package itself, whose name only its build knows: `gpuenv add 'NAME @ {origin}'` adds it, with all that it needs"
            ),
            Self::Imported { name, by } => {
                write!(f, "Added {name}, which {} imports", by.display())
            }
            Self::UnnamedImports(modules) => write!(
                f,
                "The code also imports what no dependency is named for: {}. After the install, \
                 `gpuenv doctor --imports` shows which are missing",
                text::join(modules, ", ")
            ),
        }
    }
}

impl fmt::Display for ChangeReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Variant => f.write_str("gpuenv chooses the variant for your GPU"),
            Self::FamilyMember => f.write_str("gpuenv chooses the build for your GPU"),
            Self::AbsentPath => f.write_str("that path is on its author's machine"),
            Self::Yanked { needs } => write!(
                f,
                "it was yanked, and needs {needs}, which the default index lacks"
            ),
            Self::Contradicted { by, needs } => {
                write!(f, "{by} needs {}{}", needs.name, specifiers(needs))
            }
            Self::OnlyOnConda => f.write_str("only conda has that release"),
        }
    }
}

//! The hints of a refusal, and their wording.

use std::fmt;

use crate::cuda::{Driver, Toolkit};
use crate::model::{Build, Glibc, Gpu, PackageName, PythonVersion, Variant, Version};
use crate::target::TargetFlags;
use crate::text;

pub enum Hint {
    /// The catalog knows a build that would run, on an index that is switched off.
    EnablePytorchIndex {
        framework: PackageName,
        version: Version,
        variant: Variant,
    },
    ChangeSetting {
        setting: Setting,
        benefit: Benefit,
    },
    OtherReleases {
        /// Each as the manifest would have it: `torch==2.7.0`.
        pins: Vec<String>,
        benefit: Benefit,
    },
    DropGpu {
        obstacle: Gpu,
        benefit: Benefit,
        edit: TargetEdit,
    },
    OtherPython {
        python: PythonVersion,
        benefit: Benefit,
        edit: TargetEdit,
        /// Whether there is a standalone build of it.
        can_fetch: bool,
    },
    /// It takes both the stable channel and this.
    OnStableChannel(Box<Hint>),
    NewerDriver {
        driver: Driver,
        benefit: Benefit,
    },
    /// Nothing says that the project needs this package's kernels.
    AssumeRuns(PackageName),
    NewerGlibc {
        glibc: Glibc,
        benefit: Benefit,
        edit: TargetEdit,
    },
}

/// A change to one of the manifest's settings.
#[derive(Clone, Copy)]
pub enum Setting {
    AllowJit,
    StableChannel,
    NoCudaPin,
    NoExcludeNewer,
    AllowBuilds,
    NoConstraints,
}

/// What the project gets by following a hint.
pub enum Benefit {
    Runs {
        build: Build,
        toolkit: Toolkit,
        on: Gpus,
    },
    /// A build that needs no GPU.
    Suits(Build),
    AnySolution,
}

/// The GPUs that a build would run on.
pub enum Gpus {
    TheOnlyOne,
    All,
    Only(Vec<String>),
}

/// How the user changes a target.
pub enum TargetEdit {
    /// For the target `local`.
    Command(TargetFlags),
    ManifestLine {
        target: String,
        line: String,
    },
}

impl fmt::Display for Hint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::EnablePytorchIndex {
                framework,
                version,
                variant,
            } => write!(
                f,
                "the PyTorch index is off; by its build scripts, {framework} {version}+{variant} \
                 there runs on this GPU\n\
                 (unset GPUENV_PYTORCH_URL and `pytorch` under [indexes], \
                 or point one at a mirror)"
            ),
            Self::ChangeSetting { setting, benefit } => write!(f, "{setting}, {benefit}"),
            Self::OtherReleases { pins, benefit } => {
                let pins = text::list(pins.iter().map(|pin| format!("\"{pin}\"")));
                write!(f, "with {pins} in the manifest, {benefit}")
            }
            Self::DropGpu {
                obstacle,
                benefit,
                edit,
            } => {
                write!(
                    f,
                    "{obstacle} is the obstacle; without it, {benefit}: {edit}"
                )
            }
            Self::OtherPython {
                python,
                benefit,
                edit,
                can_fetch,
            } => {
                writeln!(f, "with Python {python}, {benefit}: {edit}")?;
                if *can_fetch {
                    write!(
                        f,
                        "(gpuenv install fetches Python {python} if this machine lacks it)"
                    )
                } else {
                    write!(
                        f,
                        "(conda or pyenv can install Python {python} without root)"
                    )
                }
            }
            Self::OnStableChannel(hint) => write!(f, "on the stable channel and {hint}"),
            Self::AssumeRuns(name) => write!(
                f,
                "if the project can do without {name}'s GPU code, take it all the same: \
                 assume-runs = [\"{name}\"]"
            ),
            Self::NewerDriver { driver, benefit } => write!(
                f,
                "with driver {driver} or newer, {benefit}; an administrator can install it"
            ),
            Self::NewerGlibc {
                glibc,
                benefit,
                edit,
            } => write!(
                f,
                "with glibc {glibc}, {benefit}; if `ldd --version` there shows that much, \
                 or you use a container that does: {edit}"
            ),
        }
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::AllowJit => "with `allow-jit = true` and a first start of many minutes",
            Self::StableChannel => "on the stable channel",
            Self::NoCudaPin => "without the `cuda` pin",
            Self::NoExcludeNewer => "without `exclude-newer`",
            Self::AllowBuilds => "without no-build",
            Self::NoConstraints => "without the `constraints`",
        })
    }
}

impl fmt::Display for Benefit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Runs { build, toolkit, on } => write!(f, "{build} (CUDA {toolkit}) runs on {on}"),
            Self::Suits(build) => write!(f, "{build} will do"),
            Self::AnySolution => f.write_str("there is a solution"),
        }
    }
}

impl fmt::Display for Gpus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TheOnlyOne => f.write_str("this GPU"),
            Self::All => f.write_str("these GPUs"),
            Self::Only(names) => write!(f, "{} alone", text::list(names)),
        }
    }
}

impl fmt::Display for TargetEdit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Command(flags) => f.write_str(&flags.command_line()),
            Self::ManifestLine { target, line } => {
                write!(f, "set `{line}` under [targets.{target}]")
            }
        }
    }
}

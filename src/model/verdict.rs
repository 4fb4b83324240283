//! The answer to whether a build runs on a machine.

use std::fmt;

use super::IncompatibleBuild;
use crate::cuda::Capability;
use crate::text::{self, Number};

/// How many libraries a partial verdict names before it only counts the rest.
const MAX_NAMED_LIBRARIES: usize = 3;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Verdict {
    Native,
    /// The driver must compile PTX for this GPU first.
    Jit {
        gpu: Capability,
    },
    /// Some of it runs, but not these libraries.
    Partial {
        libraries: Vec<String>,
    },
    /// It has no GPU code, and needs none.
    Cpu,
    /// A library that could decide was corrupt.
    Unreadable,
    No(IncompatibleBuild),
}

impl Verdict {
    /// The verdict in one word. A build that is refused only for its PTX, or for having no GPU
    /// code, is of the kind that says so, and not of [`VerdictKind::No`].
    pub fn kind(&self) -> VerdictKind {
        match self {
            Self::Native => VerdictKind::Native,
            Self::Jit { .. } | Self::No(IncompatibleBuild::HeavyJit { .. }) => VerdictKind::Jit,
            Self::Partial { .. } => VerdictKind::Partial,
            Self::Cpu | Self::No(IncompatibleBuild::CpuBuild) => VerdictKind::Cpu,
            Self::Unreadable => VerdictKind::Unreadable,
            Self::No(_) => VerdictKind::No,
        }
    }
}

/// The rest of a sentence about the build: `runs natively`.
impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Native => f.write_str("runs natively"),
            Self::Jit { gpu } => write!(
                f,
                "has only PTX for {gpu}, which the driver compiles at first use"
            ),
            Self::Partial { libraries } => write!(f, "runs, but without {}", name_some(libraries)),
            Self::Cpu => f.write_str("has no GPU code"),
            Self::Unreadable => f.write_str("has a library that cannot be read"),
            Self::No(reason) => f.write_str(&reason.describe(Number::Singular)),
        }
    }
}

/// `a, b, c and 2 more`.
fn name_some(libraries: &[String]) -> String {
    let (named, rest) = libraries.split_at(libraries.len().min(MAX_NAMED_LIBRARIES));
    let mut items = named.to_vec();
    if !rest.is_empty() {
        items.push(format!("{} more", rest.len()));
    }
    text::list(items)
}

/// A [`Verdict`] without its details, as tables and `--json` show it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum VerdictKind {
    Native,
    Jit,
    Partial,
    Cpu,
    Unreadable,
    No,
}

impl VerdictKind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Native => "native",
            Self::Jit => "jit",
            Self::Partial => "partial",
            Self::Cpu => "cpu",
            Self::Unreadable => "unreadable",
            Self::No => "no",
        }
    }
}

impl fmt::Display for VerdictKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::VerdictKind::{Cpu, Jit, Native, No, Partial, Unreadable};
    use super::*;

    #[test]
    fn kinds_keep_their_names_in_json() {
        assert_eq!(
            [Native, Jit, Partial, Cpu, Unreadable, No].map(VerdictKind::as_str),
            ["native", "jit", "partial", "cpu", "unreadable", "no"]
        );
    }

    #[test]
    fn a_refusal_for_heavy_ptx_or_for_no_gpu_code_is_of_the_kind_that_says_so() {
        let gpu = Capability::new(8, 0);
        for (reason, kind) in [
            (IncompatibleBuild::HeavyJit { gpu }, Jit),
            (IncompatibleBuild::CpuBuild, Cpu),
            (IncompatibleBuild::BrokenJit { gpu }, No),
        ] {
            assert_eq!(Verdict::No(reason).kind(), kind);
        }
    }

    #[test]
    fn a_partial_verdict_names_three_libraries_and_counts_the_rest() {
        let libraries = ["a", "b", "c", "d", "e"].map(String::from).to_vec();
        assert_eq!(
            Verdict::Partial { libraries }.to_string(),
            "runs, but without a, b, c and 2 more"
        );
    }
}

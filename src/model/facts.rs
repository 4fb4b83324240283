//! What is known of a build's native code, and how it came to be known.
//!
//! The serde keys of these types are wire forms: the catalog and `--json` hold them.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};
use uv_pep440::{Version, VersionSpecifiers};

use super::{Glibc, SymbolHash};
use crate::cuda::{GpuCode, Toolkit};

/// How facts came to be known, weakest first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Provenance {
    /// From a name, a build script, or a neighbouring release.
    #[default]
    Declared,
    /// From the record that the build keeps of its own compiler flags.
    Probed,
    /// From the fatbins.
    Scanned,
}

impl fmt::Display for Provenance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Declared => "declared",
            Self::Probed => "probed",
            Self::Scanned => "scanned",
        })
    }
}

/// A native library, with its main code. Its fatbins may differ in their architectures, and the
/// main code is that of the largest group of them (see `docs/builds.md`).
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Library {
    /// Its path in the wheel. Empty when the facts are about the build as a whole.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub name: String,
    #[serde(flatten)]
    pub code: GpuCode,
    /// The size of all its fatbins, which says how long the driver would compile.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bytes: Option<u64>,
    /// The glibc that it needs, if it is one of several alternatives and needs more than its wheel.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub glibc: Option<Glibc>,
}

impl Library {
    pub fn file_name(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }
}

/// What is known of a build's native code.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", default)]
pub struct Facts {
    pub provenance: Provenance,
    #[serde(rename = "cuda", skip_serializing_if = "Option::is_none")]
    pub toolkit: Option<Toolkit>,
    /// The newest glibc symbol version that it needs, whatever its tag says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub glibc: Option<Glibc>,
    /// Whether it uses the C++11 string ABI, for a framework and what is built against it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cxx11abi: Option<bool>,
    /// The framework release that an extension says it was compiled against.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub built_for: Option<Version>,
    /// The CUDA and framework libraries that it loads from elsewhere.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub links: BTreeSet<String>,
    /// The CUDA libraries that it names, and so may open at run time.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub opens: BTreeSet<String>,
    /// The framework releases that it has a library for, if it has one for each of several.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub library_for: BTreeSet<Version>,
    /// The framework's symbols that it needs.
    #[serde(skip)]
    pub symbols: BTreeSet<SymbolHash>,
    /// The framework's releases that export those. Empty if they rule none out. The catalog works it
    /// out anew in each run, since it may have learned of later releases.
    #[serde(skip)]
    pub loads_with: Vec<VersionSpecifiers>,
    /// The file names of its libraries that ask for an executable stack.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub executable_stack: BTreeSet<String>,
    /// The [`Self::REVISION`] of the scanner that read it. 0.1.0's is 0.
    #[serde(skip)]
    pub revision: u32,
    /// Libraries that could not be read, each with the cause.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unreadable: Vec<String>,
    /// Libraries with kernels, the largest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub libraries: Vec<Library>,
}

impl Facts {
    /// Goes up whenever a scan of the same wheel could give other facts.
    pub const REVISION: u32 = 2;

    /// Were the facts read from the build's own files?
    pub fn is_measured(&self) -> bool {
        self.provenance > Provenance::Declared
    }

    pub fn uses_cuda(&self) -> bool {
        self.toolkit.is_some() || !self.libraries.is_empty()
    }

    /// The same facts as a guess about another wheel, such as one of a neighbouring release.
    pub fn as_declared(&self) -> Self {
        Self {
            provenance: Provenance::Declared,
            ..self.clone()
        }
    }
}

//! The reasons why a locked target is out of date.

use std::fmt;

use crate::model::{Glibc, Hardware, PackageName, PythonRequest, PythonVersion};
use crate::project::AskedEntry;

/// One way in which a target differs from its entry in the lock. It is displayed as a predicate,
/// to follow "target NAME".
#[derive(Debug, Clone)]
pub enum TargetChange {
    NotLocked,
    /// A requirement or setting that the manifest has gained, as the lock would record it.
    Added(AskedEntry),
    /// A requirement or setting that the manifest has lost.
    Removed(AskedEntry),
    /// The GPUs' capabilities, the driver or the platform differ.
    Hardware {
        old: Hardware,
        new: Hardware,
    },
    Glibc {
        old: Glibc,
        new: Glibc,
    },
    Python {
        old: PythonVersion,
        new: PythonRequest,
    },
    /// The local wheel or archive of this package has other bytes than were locked.
    LocalFile(PackageName),
    MissingTool(String),
}

impl fmt::Display for TargetChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotLocked => f.write_str("is not in the lock"),
            Self::Added(entry) => write!(f, "now has {entry}"),
            Self::Removed(entry) => write!(f, "no longer has {entry}"),
            Self::Hardware { old, new } => write!(f, "is now {new}, and was {old}"),
            Self::Glibc { old, new } => write!(f, "now has glibc {new}, and had {old}"),
            Self::Python { old, new } => write!(f, "now has Python {new}, and had {old}"),
            Self::MissingTool(name) => write!(f, "lacks the tool {name}"),
            Self::LocalFile(name) => write!(f, "has {name} from a file that has changed"),
        }
    }
}

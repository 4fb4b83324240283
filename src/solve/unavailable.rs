//! Why a build that was chosen cannot be used after all.

use std::fmt;

use crate::model::{PackageName, VersionSpecifiers};
use crate::text::Number;

/// Unlike a `Rejection`, it comes to light only when the build's metadata is asked for. PubGrub
/// carries it into its proof.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum UnavailableReason {
    RequiresPython(VersionSpecifiers),
    /// It takes this package from a URL. Only the manifest may choose where code comes from.
    UndeclaredUrl(PackageName),
    UnreadableMetadata,
    /// It is one of upstream's own wheels, which no page lists, and it is not there.
    Absent,
    /// The solve is speculative, and the metadata would take a download or a build.
    CostlyMetadata,
    RequiresOtherVersionOfItself,
}

impl UnavailableReason {
    pub fn predicate(&self, number: Number) -> String {
        let needs = number.choose("needs", "need");
        let has = number.choose("has", "have");
        match self {
            Self::RequiresPython(range) => format!("{needs} Python {range}"),
            Self::UndeclaredUrl(name) => {
                format!("{needs} {name} from a URL, which the manifest must name too")
            }
            Self::UnreadableMetadata => format!("{has} metadata that cannot be read"),
            Self::Absent => format!("{has} no such wheel upstream"),
            Self::CostlyMetadata => "could only be judged by a download or a build".to_owned(),
            Self::RequiresOtherVersionOfItself => format!("{needs} another version of itself"),
        }
    }
}

impl fmt::Display for UnavailableReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.predicate(Number::Singular))
    }
}

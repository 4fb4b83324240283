//! The part of a package's `METADATA` that a solve needs.

use uv_pep440::VersionSpecifiers;

use super::{ExtraName, Requirement};

#[derive(Debug, Clone, Default)]
pub struct Metadata {
    pub requires: Vec<Requirement>,
    pub requires_python: Option<VersionSpecifiers>,
    /// The extras that it declares, if that is known.
    pub extras: Option<Vec<ExtraName>>,
}

//! The name of a candidate list: a package's, or a family's.

use crate::model::PackageName;

/// A family may have the same name as a package: jax is both.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ListName {
    pub package: PackageName,
    pub is_family: bool,
}

impl ListName {
    pub fn package(name: &PackageName) -> Self {
        Self {
            package: name.clone(),
            is_family: false,
        }
    }

    pub fn family(name: &PackageName) -> Self {
        Self {
            package: name.clone(),
            is_family: true,
        }
    }
}

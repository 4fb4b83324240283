//! What the default index lists for a new manifest's dependencies.

use std::sync::Arc;

use crate::error::Result;
use crate::model::{Build, Dependency, specifiers};
use crate::registry::{Registry, Scope};

/// Each takes a request or two, and a longer list is not a person's work.
const MAX_LOOKUPS: usize = 500;

/// A dependency with bounds, beside what the index has.
pub struct ListedDependency {
    pub dependency: Dependency,
    pub releases: Arc<[Arc<Build>]>,
}

impl ListedDependency {
    pub fn matching(&self) -> impl Iterator<Item = &Arc<Build>> {
        let bounds = specifiers(&self.dependency.requirement);
        let releases = self.releases.iter();
        releases.filter(move |build| bounds.contains(&build.version))
    }

    pub fn newest_match(&self) -> Option<&Build> {
        let newest = self.matching().max_by_key(|build| &build.version);
        newest.map(Arc::as_ref)
    }
}

/// Those that have no bounds, or come from a path or URL, are left out.
pub fn look_up<'d>(
    registry: &Registry,
    dependencies: impl IntoIterator<Item = &'d Dependency>,
) -> Result<Vec<ListedDependency>> {
    let has_bounds = |dependency: &&Dependency| {
        dependency.origin.is_none() && !specifiers(&dependency.requirement).is_empty()
    };
    let with_bounds = dependencies.into_iter().filter(has_bounds);
    let with_bounds: Vec<_> = with_bounds.take(MAX_LOOKUPS).collect();
    for dependency in &with_bounds {
        // This starts the request, so that they all overlap.
        let _ = registry.poll_builds(dependency.name(), Scope::Ordinary);
    }
    let mut listed = Vec::new();
    for dependency in with_bounds {
        listed.push(ListedDependency {
            dependency: dependency.clone(),
            releases: registry.builds(dependency.name(), Scope::Ordinary)?,
        });
    }
    Ok(listed)
}

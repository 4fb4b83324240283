//! Would the loader find each CUDA library, and would it be the environment's own?

mod missing;
mod search;
mod shadowed;

use std::collections::HashSet;

use self::search::LibrarySearch;
use crate::doctor::check_context::CheckContext;
use crate::doctor::finding::Finding;
use crate::doctor::imports::import;
use crate::doctor::loader::Lookups;
use crate::doctor::package::InstalledPackage;
use crate::model::Role;

/// One stray toolkit shadows a dozen libraries, and has one fix.
const MAX_SHADOWED_PER_PACKAGE: usize = 3;

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let Some(environment) = context.environment else {
        return Vec::new();
    };
    let search = LibrarySearch::new(context, environment);
    let mut with_framework = Lookups::new();
    if let Some(framework) = context.framework() {
        import(
            &search.loader,
            context.rules,
            framework,
            &mut with_framework,
        );
    }
    let mut findings = Vec::new();
    let mut examined = HashSet::new();
    for package in context.importable_packages() {
        if !loads_cuda_libraries(context, package) {
            continue;
        }
        // Whatever is compiled against the framework is imported after it.
        let follows_framework = context.rules.is_primary_framework(&package.name)
            || context.rules_for(package).is(Role::Companion)
            || context.rules.links_framework(&package.facts);
        let mut lookups = if follows_framework {
            with_framework.clone()
        } else {
            Lookups::new()
        };
        import(&search.loader, context.rules, package, &mut lookups);
        search.load_own_copies(package, &mut lookups);

        let mut shadowed = Vec::new();
        for (name, lookup) in &lookups {
            if examined.insert(name.clone()) {
                shadowed.extend(shadowed::shadowed(&search, package, name, lookup));
            }
        }
        shadowed.truncate(MAX_SHADOWED_PER_PACKAGE);
        findings.extend(shadowed);
        findings.extend(missing::missing(&search, package, &lookups));
        findings.extend(missing::unreachable(
            &search,
            package,
            &lookups,
            &with_framework,
        ));
    }
    findings
}

/// NVIDIA's own packages are loaded by others. One with a library for each toolkit loads only
/// the one that suits.
fn loads_cuda_libraries(context: &CheckContext, package: &InstalledPackage) -> bool {
    let rules = context.rules_for(package);
    let facts = &package.facts;
    let names_some = !facts.links.is_empty() || (facts.uses_cuda() && !facts.opens.is_empty());
    let links_some = !context.rules.is_vendor(&package.name) && names_some;
    !rules.per_toolkit && (rules.is(Role::Framework) || links_some)
}

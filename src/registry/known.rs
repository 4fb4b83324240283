//! What the catalog knows that tells which of an index's pages to ask for.

use super::lister::{KnownBuilds, Scope};
use super::pytorch::KnownVariants;
use crate::catalog::Catalog;
use crate::error::Result;
use crate::model::{FrameworkBuilds, PackageName, Variant, Version};

pub fn known_builds(catalog: &Catalog, name: &PackageName, scope: &Scope) -> Result<KnownBuilds> {
    let mut known = KnownBuilds::default();
    match scope {
        Scope::Pytorch(_) => known.variants = variants(catalog, name)?,
        Scope::Prebuilt => known.framework = framework_builds(catalog)?,
        Scope::Ordinary | Scope::Unpinned | Scope::Only(_) => {}
    }
    Ok(known)
}

/// The variants of the primary framework that the catalog has heard of, and the releases of
/// `name` that it knows each to have.
fn variants(catalog: &Catalog, name: &PackageName) -> Result<KnownVariants> {
    let mut variants = KnownVariants::new();
    variants.entry(Variant::Cpu).or_default();
    if let Some(framework) = &catalog.rules()?.primary_framework {
        for record in &catalog.builds(framework)?.builds {
            if let Some(toolkit) = record.facts.toolkit {
                variants.entry(Variant::Cuda(toolkit)).or_default();
            }
        }
    }
    for record in &catalog.builds(name)?.builds {
        if let Some(variant) = record.variant {
            variants
                .entry(variant)
                .or_default()
                .insert(record.version.clone());
        }
    }
    Ok(variants)
}

fn framework_builds(catalog: &Catalog) -> Result<FrameworkBuilds> {
    let mut builds = FrameworkBuilds::new();
    let Some(framework) = &catalog.rules()?.primary_framework else {
        return Ok(builds);
    };
    for record in &catalog.builds(framework)?.builds {
        let minor = Version::new(record.version.release().iter().take(2));
        if let Some(toolkit) = record.facts.toolkit {
            builds.insert((minor.clone(), Variant::Cuda(toolkit)));
        }
        builds.insert((minor, Variant::Cpu));
    }
    Ok(builds)
}

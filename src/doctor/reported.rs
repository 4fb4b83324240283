//! The packages of a pasted report, with what the catalog knows of the builds that it names.

use super::package::InstalledPackage;
use super::symptoms::ErrorTable;
use crate::catalog::Catalog;
use crate::cuda::GpuCode;
use crate::error::Result;
use crate::machine::PastedReport;
use crate::model::{
    Build, Facts, IndexName, Library, PackageName, Variant, Version, unknown_version,
};

pub fn reported_packages(
    catalog: &Catalog,
    table: &ErrorTable,
    report: &PastedReport,
) -> Result<Vec<InstalledPackage>> {
    let rules = catalog.rules()?;
    let mut versions = report.mentioned.clone();
    versions.retain(|name, _| {
        table.knows(name)
            || rules.for_package(name).role.is_some()
            || rules
                .constraints
                .iter()
                .any(|constraint| constraint.name == *name)
    });
    versions.extend(report.packages.clone());
    if let Some(framework) = &rules.primary_framework {
        if let Some(version) = &report.framework_version {
            versions.insert(framework.clone(), version.clone());
        } else if report.framework_archs.is_some() {
            // torch's warning about a GPU lists its architectures, and not its version.
            versions
                .entry(framework.clone())
                .or_insert_with(unknown_version);
        }
    }
    let mut packages = Vec::new();
    for (name, version) in versions {
        let facts = if rules.is_primary_framework(&name) {
            framework_facts(catalog, report, &name, &version)?
        } else if rules.for_package(&name).pytorch_index || version.is_local() {
            catalog_facts(catalog, report, &pytorch_build(&name, &version, None))?
        } else {
            default_index_facts(catalog, report, &name, &version)?
        };
        // A report may name `jax` and leave out its plugin, which is then not known to be absent.
        if !rules.families.contains_key(&name) || facts.uses_cuda() {
            packages.push(InstalledPackage::new(name, version, facts));
        }
    }
    Ok(packages)
}

/// For a package that has one build of each release.
fn default_index_facts(
    catalog: &Catalog,
    report: &PastedReport,
    name: &PackageName,
    version: &Version,
) -> Result<Facts> {
    let build = Build {
        index: IndexName::Default,
        ..pytorch_build(name, version, None)
    };
    let platform = report.machine.platform.unwrap_or_default();
    let known = catalog.builds(name)?.facts(&build, platform);
    Ok(known.unwrap_or_else(|| build.declared()))
}

/// What the framework says of its own build overrules the catalog.
fn framework_facts(
    catalog: &Catalog,
    report: &PastedReport,
    name: &PackageName,
    version: &Version,
) -> Result<Facts> {
    let variant = report.framework_toolkit.map(Variant::Cuda);
    let mut facts = catalog_facts(catalog, report, &pytorch_build(name, version, variant))?;
    if let Some(archs) = &report.framework_archs {
        facts.libraries = vec![Library {
            code: GpuCode {
                sass: archs.clone(),
                ..GpuCode::default()
            },
            ..Library::default()
        }];
    }
    Ok(facts)
}

fn pytorch_build(name: &PackageName, version: &Version, variant: Option<Variant>) -> Build {
    Build {
        name: name.clone(),
        version: version.clone(),
        index: IndexName::Pytorch {
            nightly: false,
            variant,
        },
        files: Vec::new(),
    }
}

fn catalog_facts(catalog: &Catalog, report: &PastedReport, build: &Build) -> Result<Facts> {
    // With no label and no known CUDA, it may be conda's build, of which the catalog knows nothing.
    if !build.version.is_local() && build.index.variant().is_none() {
        return Ok(build.declared());
    }
    let platform = report.machine.platform.unwrap_or_default();
    let known = catalog.builds(&build.name)?.facts(build, platform);
    Ok(known.unwrap_or_else(|| build.declared()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::doctor::testing::{catalog, errors};

    fn only_package(pasted: &str) -> InstalledPackage {
        let report = PastedReport::parse(pasted, catalog().gpus().unwrap());
        let mut packages = reported_packages(catalog(), errors(), &report).unwrap();
        assert_eq!(packages.len(), 1);
        packages.remove(0)
    }

    #[test]
    fn a_labelled_build_has_the_catalogs_kernels() {
        let package = only_package("[pip3] torch==1.8.0+cu111");
        assert!(!package.facts.libraries.is_empty());
    }

    #[test]
    fn of_the_words_before_versions_only_gpu_packages_count() {
        let package = only_package("Ubuntu 20.04.1, TensorFlow 2.3.0");
        assert!(package.facts.uses_cuda());
    }

    #[test]
    fn a_companion_without_a_label_is_not_looked_up() {
        let package = only_package("[pip3] torchvision==0.19.0");
        assert!(!package.facts.uses_cuda());
    }

    #[test]
    fn a_list_of_architectures_stands_for_the_framework() {
        let package = only_package("The current install supports CUDA capabilities sm_37 sm_70.");
        assert_eq!(package.name.as_str(), "torch");
        assert_eq!(package.facts.libraries[0].code.sass.iter().count(), 2);
    }
}

//! `export`: a locked target in a form that other installers read.

use std::collections::HashMap;

use super::existing_lock::{check_target, read_lock};
use crate::context::Context;
use crate::dispatch::BuildDispatch;
use crate::error::Result;
use crate::install::ExtraAndGroupFlags;
use crate::model::{IndexName, PackageName, Role, Rules, Warning, WarningCode};
use crate::project::{self, ExportedPackage, LockedPackage, Manifest};
use crate::registry::CachePolicy;
use crate::{target, text, tools};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ExportFormat {
    Pylock,
    Requirements,
}

impl ExportFormat {
    /// A package with a source has its URL in the lock, and pip finds the default index's files by
    /// itself.
    fn needs_index_url(self, package: &LockedPackage) -> bool {
        package.source.is_none() && (self == Self::Pylock || package.index != IndexName::Default)
    }
}

pub struct ExportOptions {
    pub format: ExportFormat,
    pub target: Option<String>,
    pub extras_and_groups: ExtraAndGroupFlags,
}

pub fn export(context: &Context, options: &ExportOptions) -> Result<String> {
    let manifest = context.manifest()?;
    let lock = read_lock(&manifest)?;
    let chosen = target::select_only_or_suitable(context, &lock, options.target.as_deref())?;
    let extras_and_groups = options
        .extras_and_groups
        .select_in(&manifest, &lock, &[chosen])?;
    let target = lock.entry_with(&chosen.name, &extras_and_groups)?;
    check_target(context, &manifest, &lock, &target.name)?;

    let selected: Vec<_> = target.selected(&extras_and_groups).collect();
    if let Some(warning) = lost_hook_warning(context.rules()?, &selected) {
        context.progress.warn(&warning);
    }

    if !target.tools.is_empty() {
        let message = format!(
            "the export leaves out the tools: {}",
            tools::summary(&target.tools)
        );
        context
            .progress
            .warn(&Warning::new(WarningCode::ToolsMissing, message));
    }

    let lacking_urls: Vec<_> = target
        .selected(&extras_and_groups)
        .filter(|package| options.format.needs_index_url(package))
        .collect();
    let urls = find_urls(context, &manifest, &lacking_urls)?;
    let packages: Vec<_> = target
        .selected(&extras_and_groups)
        .map(|package| ExportedPackage {
            package,
            url: urls.get(&package.name).cloned(),
        })
        .collect();
    Ok(match options.format {
        ExportFormat::Pylock => project::to_pylock(target, &packages),
        ExportFormat::Requirements => project::to_requirements_txt(target, &packages),
    })
}

/// Another installer gets NVIDIA's wheels from the export, and not the hook that loads them.
fn lost_hook_warning(rules: &Rules, packages: &[&LockedPackage]) -> Option<Warning> {
    let libraries = &rules.libraries;
    let relies_on_hook = |package: &&&LockedPackage| {
        let loading = libraries.loading_rules(&package.name, &package.version);
        let mut dependencies = package.dependencies.iter();
        !rules.is_vendor(&package.name)
            && !rules.for_package(&package.name).is(Role::Bundle)
            && !loading.is_some_and(|loading| loading.finds_own)
            && dependencies.any(|name| libraries.is_provider(name))
    };
    let reliant = packages.iter().filter(relies_on_hook);
    let names: Vec<_> = reliant.map(|package| &package.name).collect();
    if names.is_empty() {
        return None;
    }
    let message = format!(
        "gpuenv's environments load NVIDIA's libraries for {}, and another installer's do not: \
         there, put each site-packages/nvidia/*/lib on LD_LIBRARY_PATH",
        text::list(names)
    );
    Some(Warning::new(WarningCode::LibraryMissing, message))
}

/// Asks the indexes where the packages' files are. The URLs hold no credentials.
fn find_urls<'a>(
    context: &Context,
    manifest: &Manifest,
    packages: &[&'a LockedPackage],
) -> Result<HashMap<&'a PackageName, String>> {
    if packages.is_empty() {
        return Ok(HashMap::new());
    }
    let dispatch = BuildDispatch::new(context, Some(manifest))?;
    let files = dispatch
        .locator()
        .files(packages, CachePolicy::CacheFirst)?;
    let names = packages.iter().map(|package| &package.name);
    let urls = files.iter().map(|file| {
        let url = text::strip_url_credentials(&file.url());
        text::strip_credentials(&text::show_variables(url.as_str()))
    });
    Ok(names.zip(urls).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::commands::testing::package;

    #[test]
    fn only_pylock_needs_the_url_of_a_file_on_the_default_index() {
        let numpy = package("numpy", "2.0");
        assert!(ExportFormat::Pylock.needs_index_url(&numpy));
        assert!(!ExportFormat::Requirements.needs_index_url(&numpy));
    }

    #[test]
    fn requirements_need_the_url_of_a_file_on_another_index() {
        let torch = LockedPackage {
            index: "pytorch/cu126".parse().unwrap(),
            ..package("torch", "2.7.1+cu126")
        };
        assert!(ExportFormat::Requirements.needs_index_url(&torch));
    }
}

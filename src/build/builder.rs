//! A source package's metadata or wheel: from the cache, from its files, or from a build.

use std::collections::BTreeSet;
use std::path::Path;

use super::backend::BuildKind;
use super::cache::{BuildCache, BuiltWheel, WheelSlot};
use super::context::BuildContext;
use super::egg_info;
use super::fetcher::{SourceFetcher, UnpackedSource};
use super::folder_key::revision_key;
use super::isolated::{BuildOutput, IsolatedBuild};
use super::kernels::check_has_kernels;
use super::metadata::SourceMetadata;
use super::package::{BuildRequirements, SourcePackage};
use super::request::BuildRequest;
use super::revision::{SourceKind, SourceRevision};
use super::switch::Switch;
use super::tree::libraries_in;
use super::v1::{MetadataInputs, WheelInputs};
use crate::context::Context;
use crate::disk;
use crate::error::{Error, ErrorCode, Result};
use crate::model::{Dependency, PackageName, Rules, Sha256, Version};
use crate::project::{BuildSettings, LockedTool, Manifest};
use crate::solve::PreferredBuild;
use crate::tools::{Toolbox, sysroot_glibc};
use crate::wheel;

/// The largest archive that is downloaded only to check a hint.
const LARGEST_SPECULATIVE_ARCHIVE: u64 = 8 << 20;

#[derive(Clone, Copy)]
pub struct SourceBuilder<'a> {
    pub context: &'a Context,
    pub build_context: &'a dyn BuildContext,
    pub rules: &'a Rules,
    pub manifest: Option<&'a Manifest>,
    pub fetcher: SourceFetcher<'a>,
}

/// A question from the solver about a source package.
pub struct MetadataRequest<'a> {
    pub name: &'a PackageName,
    pub revision: &'a SourceRevision,
    /// The version under which an index lists it.
    pub listed_version: Option<&'a Version>,
    pub build: BuildRequest<'a>,
    /// Whether a solve has settled on the framework in the preferences of `build`.
    pub is_framework_chosen: bool,
    pub effort: MetadataEffort,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MetadataEffort {
    /// Whatever it takes, a build included.
    Full,
    /// The answer only serves a hint, and is not worth a build or a large download.
    Speculative,
    /// Only the cache, or a folder's static files: no request and no build.
    Local,
}

#[derive(Debug)]
pub enum MetadataOutcome {
    Known(SourceMetadata),
    /// Its build imports the framework, and none has been chosen yet.
    NeedsFramework,
    /// The request is speculative, and only a build or a large download can tell.
    TooCostly,
}

impl SourceBuilder<'_> {
    pub fn metadata(&self, request: &MetadataRequest) -> Result<MetadataOutcome> {
        let cache = BuildCache::new(self.context.cache()?);
        let settings = self.settings(request.name);
        let framework = if request.is_framework_chosen {
            request.build.framework_build(self.rules)
        } else {
            None
        };
        let mut inputs = MetadataInputs {
            revision: self.revision_key(request.revision)?,
            python: request.build.target.python,
            framework: None,
            settings: &settings,
        };
        // A lock's warnings rest on such questions, so they get the answer of a cold cache.
        let is_about_other_release =
            request.effort == MetadataEffort::Speculative && request.listed_version.is_some();
        if !is_about_other_release
            && let Some(metadata) = cached_metadata(&cache, &inputs, framework)
        {
            return Ok(MetadataOutcome::Known(metadata));
        }
        if request.effort == MetadataEffort::Local && request.revision.folder().is_none() {
            return Ok(MetadataOutcome::TooCostly);
        }
        let is_speculative = request.effort != MetadataEffort::Full;
        if is_speculative && may_be_large(request.revision) {
            return Ok(MetadataOutcome::TooCostly);
        }

        let source = self.fetcher.unpack(request.revision)?;
        let package = SourcePackage {
            name: request.name,
            tree: &source.tree,
            settings: &settings,
        };
        let recorded = || {
            request
                .listed_version
                .and_then(|_| self.recorded_metadata(package))
        };
        let metadata = match static_metadata(&source, request, self.rules).or_else(recorded) {
            Some(metadata) => metadata,
            None => {
                if package.builds_against_framework(self.rules) {
                    if !request.is_framework_chosen {
                        return Ok(MetadataOutcome::NeedsFramework);
                    }
                    inputs.framework = framework;
                }
                if is_speculative {
                    return Ok(MetadataOutcome::TooCostly);
                }
                let output = self.run(
                    package,
                    request.revision,
                    &source,
                    &request.build,
                    BuildKind::Metadata,
                )?;
                // The backend may have written source files into the user's folder.
                inputs.revision = self.revision_key(request.revision)?;
                built_metadata(&output.path)?
            }
        };
        cache.insert_metadata(inputs.key(), &metadata);
        Ok(MetadataOutcome::Known(metadata))
    }

    /// For a release on an index, where its record will do.
    fn recorded_metadata(&self, package: SourcePackage) -> Option<SourceMetadata> {
        let mut metadata = egg_info::recorded_metadata(package.tree)?;
        if !package.builds_against_framework(self.rules) {
            return egg_info::holds_anywhere(package.tree, &metadata).then_some(metadata);
        }
        // Its result is compiled against the framework, whether or not it says so.
        if package.tree.compiles_cuda() {
            let framework = self.rules.primary_framework.iter();
            metadata
                .dependencies
                .extend(framework.map(Dependency::bare));
        }
        Some(metadata)
    }

    /// A source package's wheel in the cache. It is built unless it is there.
    pub fn wheel(
        &self,
        name: &PackageName,
        revision: &SourceRevision,
        request: &BuildRequest,
    ) -> Result<BuiltWheel> {
        let cache = BuildCache::new(self.context.cache()?);
        let settings = self.settings(name);
        let inputs = self.wheel_inputs(name, revision, &settings, request)?;
        // A fetched compiler builds for one glibc, which is no part of the key.
        if let Some(wheel) = cached_wheel(&cache, revision, inputs)
            && sysroot_glibc(&wheel.fetched_tools) <= Some(request.target.hardware.glibc)
        {
            return Ok(wheel);
        }

        let source = self.fetcher.unpack(revision)?;
        let package = SourcePackage {
            name,
            tree: &source.tree,
            settings: &settings,
        };
        let mut libraries_in_tree = Vec::new();
        let output = if revision.is_editable() {
            let output = self.run(package, revision, &source, request, BuildKind::Editable)?;
            libraries_in_tree = libraries_in(&source.tree.folder);
            output
        } else {
            self.run(package, revision, &source, request, BuildKind::Wheel)?
        };
        if output.is_cuda {
            check_has_kernels(self.rules, name, &output.path, &libraries_in_tree)?;
        }

        let depends_on_target = output.is_cuda
            || !libraries_in_tree.is_empty()
            || package.builds_against_framework(self.rules)
            || source.tree.compiles_cuda();
        // The backend may have written source files into the user's folder.
        let inputs = self.wheel_inputs(name, revision, &settings, request)?;
        let slot = if depends_on_target {
            WheelSlot::ForTarget(inputs.key())
        } else {
            plain_slot(inputs)
        };
        cache.insert_wheel(slot, &output.path, &output.fetched_tools)?;
        cache.wheel(slot).ok_or_else(|| not_a_wheel(name, &output))
    }

    /// A hash of all that goes into a wheel, by which an environment knows that it is up to date.
    pub fn wheel_key(
        &self,
        name: &PackageName,
        revision: &SourceRevision,
        request: &BuildRequest,
    ) -> Result<Sha256> {
        let settings = self.settings(name);
        Ok(self.wheel_inputs(name, revision, &settings, request)?.key())
    }

    /// Drops a package's wheel from the cache, so that it is built again.
    pub fn forget_wheel(
        &self,
        name: &PackageName,
        revision: &SourceRevision,
        request: &BuildRequest,
    ) -> Result<()> {
        let cache = BuildCache::new(self.context.cache()?);
        let settings = self.settings(name);
        let inputs = self.wheel_inputs(name, revision, &settings, request)?;
        cache.remove_wheel(WheelSlot::ForTarget(inputs.key()))?;
        cache.remove_wheel(plain_slot(inputs))
    }

    /// What the package's build needs, as far as that can be told without running it.
    pub fn build_requirements(
        &self,
        name: &PackageName,
        revision: &SourceRevision,
    ) -> Result<BuildRequirements> {
        let package = SourcePackage {
            name,
            tree: &self.fetcher.unpack(revision)?.tree,
            settings: &self.settings(name),
        };
        Ok(BuildRequirements {
            declared: package.build_requirements(self.rules),
            likely: package.likely_dynamic_requirements(),
        })
    }

    /// The compiler that the package's build would fetch on this machine, if any.
    pub fn tools_to_fetch(
        &self,
        name: &PackageName,
        revision: &SourceRevision,
        request: &BuildRequest,
    ) -> Result<Vec<LockedTool>> {
        let source = self.fetcher.unpack(revision)?;
        let package = SourcePackage {
            name,
            tree: &source.tree,
            settings: &self.settings(name),
        };
        self.isolated(package, revision, &source, request)
            .tools_to_fetch()
    }

    pub fn toolbox(&self) -> Toolbox<'_> {
        Toolbox {
            context: self.context,
            manifest: self.manifest,
        }
    }

    fn settings(&self, name: &PackageName) -> BuildSettings {
        let configured = self
            .manifest
            .and_then(|manifest| manifest.table.build.get(name));
        configured.cloned().unwrap_or_default()
    }

    fn wheel_inputs<'i>(
        &self,
        name: &PackageName,
        revision: &SourceRevision,
        settings: &'i BuildSettings,
        request: &BuildRequest<'i>,
    ) -> Result<WheelInputs<'i>> {
        let target = request.target;
        Ok(WheelInputs {
            revision: self.revision_key(revision)?,
            python: target.python,
            platform: target.hardware.platform,
            framework: request.framework_build(self.rules),
            gpus: target.hardware.capabilities().collect(),
            is_switched: matches!(
                Switch::of(self.rules, name, request),
                Some(Switch::On { .. })
            ),
            sysroot: sysroot_glibc(request.tools),
            settings,
        })
    }

    fn revision_key(&self, revision: &SourceRevision) -> Result<Sha256> {
        Ok(revision_key(revision, self.context.cache()?))
    }

    fn run(
        &self,
        package: SourcePackage,
        revision: &SourceRevision,
        source: &UnpackedSource,
        request: &BuildRequest,
        kind: BuildKind,
    ) -> Result<BuildOutput> {
        self.isolated(package, revision, source, request).run(kind)
    }

    fn isolated<'b>(
        &'b self,
        package: SourcePackage<'b>,
        revision: &'b SourceRevision,
        source: &'b UnpackedSource,
        request: &'b BuildRequest,
    ) -> IsolatedBuild<'b> {
        IsolatedBuild {
            context: self.context,
            toolbox: self.toolbox(),
            build_context: self.build_context,
            rules: self.rules,
            package,
            request,
            work_folder: source.work_folder.path(),
            users_folder: revision.folder(),
        }
    }
}

/// Until a package has been unpacked, nobody knows whether its metadata depends on the framework.
fn cached_metadata(
    cache: &BuildCache,
    inputs: &MetadataInputs,
    framework: Option<&PreferredBuild>,
) -> Option<SourceMetadata> {
    let with_framework = MetadataInputs {
        framework,
        ..*inputs
    };
    cache
        .metadata(inputs.key())
        .or_else(|| cache.metadata(with_framework.key()))
}

fn cached_wheel(
    cache: &BuildCache,
    revision: &SourceRevision,
    inputs: WheelInputs,
) -> Option<BuiltWheel> {
    // An editable build leaves its libraries in the user's folder, where a build for another target
    // may since have replaced them.
    if !revision.is_editable()
        && let Some(wheel) = cache.wheel(WheelSlot::ForTarget(inputs.key()))
    {
        return Some(wheel);
    }
    cache.wheel(plain_slot(inputs))
}

fn may_be_large(revision: &SourceRevision) -> bool {
    let SourceKind::Archive(file) = &revision.kind else {
        return false;
    };
    file.size
        .is_none_or(|size| size > LARGEST_SPECULATIVE_ARCHIVE)
}

/// The metadata, where a build is sure to give the same.
fn static_metadata(
    source: &UnpackedSource,
    request: &MetadataRequest,
    rules: &Rules,
) -> Option<SourceMetadata> {
    let of_placeholder = || {
        source
            .tree
            .placeholder_metadata(&rules.compiling.placeholder_backends)
    };
    if request.revision.is_archive()
        && let Some(metadata) = source.tree.pkg_info_metadata().or_else(of_placeholder)
    {
        return Some(metadata);
    }
    source.tree.pyproject_metadata(request.listed_version)
}

/// Reads a `.dist-info` folder or a wheel.
fn built_metadata(built: &Path) -> Result<SourceMetadata> {
    if built.is_dir() {
        SourceMetadata::parse(&fs_err::read(built.join("METADATA"))?)
    } else {
        SourceMetadata::parse(&wheel::read_metadata(built)?)
    }
}

fn plain_slot(inputs: WheelInputs) -> WheelSlot {
    let for_any_target = WheelInputs {
        framework: None,
        gpus: BTreeSet::new(),
        ..inputs
    };
    WheelSlot::Plain(for_any_target.key())
}

fn not_a_wheel(name: &PackageName, output: &BuildOutput) -> Error {
    let file = disk::file_name(&output.path);
    Error::refusal(
        ErrorCode::BuildFailed,
        format!("the build of {name} made {file}, which is no wheel"),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{NoBuilds, Workspace, folder_with, target};

    /// The metadata of a folder with these files, from a builder that can run no build.
    fn metadata(files: &[(&str, &str)], effort: MetadataEffort) -> Result<MetadataOutcome> {
        let workspace = Workspace::new();
        let registry = workspace.context.registry(None)?;
        let folder = folder_with(files);
        let path = folder.path().to_owned();
        workspace.builder(&registry).metadata(&MetadataRequest {
            name: &"ops".parse().unwrap(),
            revision: &SourceRevision {
                kind: SourceKind::Folder {
                    path,
                    editable: false,
                },
                subdirectory: None,
            },
            listed_version: None,
            build: BuildRequest::new(&target(), &Default::default(), &Default::default()),
            is_framework_chosen: false,
            effort,
        })
    }

    #[test]
    fn static_metadata_needs_no_build() {
        let pyproject = "[project]\nname = 'ops'\nversion = '2'\ndependencies = ['numpy']";
        let outcome = metadata(&[("pyproject.toml", pyproject)], MetadataEffort::Full).unwrap();
        let MetadataOutcome::Known(metadata) = outcome else {
            panic!("{outcome:?}");
        };
        assert_eq!(metadata.dependencies[0].to_string(), "numpy");
    }

    #[test]
    fn a_build_that_imports_torch_waits_until_one_is_chosen() {
        let outcome = metadata(&[("setup.py", "import torch")], MetadataEffort::Full).unwrap();
        assert!(matches!(outcome, MetadataOutcome::NeedsFramework));
    }

    #[test]
    fn nothing_is_built_for_a_hint() {
        let outcome = metadata(&[("setup.py", "")], MetadataEffort::Speculative).unwrap();
        assert!(matches!(outcome, MetadataOutcome::TooCostly));
    }

    #[test]
    fn a_build_asks_its_context_for_its_requirements() {
        let error = metadata(&[("setup.py", "")], MetadataEffort::Full).unwrap_err();
        assert_eq!(
            error.message,
            NoBuilds::refusal("ops", "setuptools>=40.8.0")
        );
    }
}

//! Reads the build that the user named: an installed package, a library, a wheel or a requirement.

use std::path::{Path, PathBuf};

use super::find_wheel::{ListedWheel, find_wheel};
use crate::build::SourceFetcher;
use crate::context::Context;
use crate::error::{Error, ErrorCode, Result};
use crate::model::{
    Build, Dependency, Facts, File, IndexName, Origin, PackageName, PackageRules, Platform, Rules,
    Sha256, Version, is_shared_library,
};
use crate::registry::{Probe, Registry};
use crate::store::{DownloadRequest, Hashed};
use crate::target::TargetFlags;
use crate::wheel::{Binary, Scan};
use crate::{disk, doctor};

pub struct InspectOptions {
    /// A wheel's path or URL, a library's path, or a requirement. With `environment`, a name there.
    pub subject: String,
    pub environment: Option<PathBuf>,
    /// Read the wheel even if it has been measured.
    pub force_scan: bool,
    pub flags: TargetFlags,
}

pub struct MeasuredBuild {
    pub build: Build,
    pub file: Option<String>,
    pub sha256: Option<Sha256>,
    pub facts: Facts,
    /// Empty unless its libraries were read just now.
    pub binaries: Vec<Binary>,
}

#[derive(Debug, PartialEq)]
enum Subject<'a> {
    Installed {
        environment: &'a Path,
        name: &'a str,
    },
    Library(&'a Path),
    /// A path or a URL.
    Wheel(&'a str),
    Requirement(&'a str),
}

impl<'a> Subject<'a> {
    fn classify(text: &'a str, environment: Option<&'a Path>) -> Self {
        if let Some(environment) = environment {
            Self::Installed {
                environment,
                name: text,
            }
        } else if is_shared_library(text) && Path::new(text).is_file() {
            Self::Library(Path::new(text))
        } else if Origin::is_location(text) {
            Self::Wheel(text)
        } else {
            Self::Requirement(text)
        }
    }
}

pub fn read_subject(context: &Context, options: &InspectOptions) -> Result<MeasuredBuild> {
    let manifest = context.manifest().ok();
    let rules = context.rules()?;
    let registry = context.registry(manifest.as_ref())?;
    match Subject::classify(&options.subject, options.environment.as_deref()) {
        Subject::Installed { environment, name } => read_installed(context, environment, name),
        Subject::Library(path) => read_library(path, rules),
        Subject::Wheel(location) => {
            let fetcher = SourceFetcher::new(context, &registry, &context.folder);
            read_wheel(context, &fetcher, location, options.flags.platform())
        }
        Subject::Requirement(text) => read_release(context, &registry, text, options),
    }
}

fn read_installed(context: &Context, environment: &Path, name: &str) -> Result<MeasuredBuild> {
    let package = doctor::find_environment(context, Some(environment))?
        .packages(context.rules()?)
        .into_iter()
        .find(|package| name.parse().is_ok_and(|name| package.name == name))
        .ok_or_else(|| not_found(format!("{} has no package {name}", environment.display())))?;
    Ok(MeasuredBuild {
        build: unlisted_build(package.name, package.version),
        file: None,
        sha256: None,
        facts: package.facts,
        binaries: package.binaries,
    })
}

fn read_library(path: &Path, rules: &Rules) -> Result<MeasuredBuild> {
    let file_name = disk::file_name(path);
    let binary = Binary::read_file(file_name, path)
        .ok_or_else(|| not_found(format!("{} is not a 64-bit ELF library", path.display())))?;
    let scan = Scan {
        binaries: vec![binary],
        ..Scan::default()
    };
    // A library alone belongs to no package, so it gets a stand-in.
    let name = "library".parse().expect("it is a valid package name");
    Ok(MeasuredBuild {
        build: unlisted_build(name, Version::new([0])),
        file: Some(file_name.to_owned()),
        sha256: None,
        facts: scan.facts(&Facts::default(), &PackageRules::default(), rules),
        binaries: scan.binaries,
    })
}

fn read_wheel(
    context: &Context,
    fetcher: &SourceFetcher,
    location: &str,
    platform: Platform,
) -> Result<MeasuredBuild> {
    let location = if location.contains("://") {
        location.to_owned()
    } else {
        std::path::absolute(location)?.display().to_string()
    };
    let origin: Origin = location.parse().map_err(Error::usage)?;
    context.written_origins.add(&origin);
    let file = fetcher.file_at(&origin)?;
    let Some(wheel) = file.wheel.clone() else {
        return Err(Error::usage(format!("{} is not a wheel", file.name)));
    };
    let build = unlisted_build(wheel.name, wheel.version);
    scan_wheel(context, build, &file, platform)
}

/// Takes the cheapest source that has measured the release: the catalog, a probe, or a scan.
fn read_release(
    context: &Context,
    registry: &Registry,
    requirement: &str,
    options: &InspectOptions,
) -> Result<MeasuredBuild> {
    let dependency: Dependency = requirement.parse().map_err(Error::usage)?;
    let requirement = &dependency.requirement;
    let ListedWheel { info, file } = find_wheel(context, registry, requirement, &options.flags)?;
    let build = Build::clone(&info.build);
    let platform = options.flags.platform();
    if options.force_scan {
        return scan_wheel(context, build, &file, platform);
    }

    let mut facts = info.facts;
    if !facts.is_measured() && context.rules()?.for_package(&requirement.name).can_probe() {
        let metadata = registry.wheel_metadata(&info.build, &file, Probe::ReadRecord)?;
        if let Some(probed) = metadata.and_then(|metadata| metadata.probed) {
            facts = probed;
        }
    }
    if !facts.is_measured() {
        return scan_wheel(context, build, &file, platform);
    }
    Ok(MeasuredBuild {
        build,
        file: Some(file.name.clone()),
        sha256: file.sha256,
        facts: Facts::clone(&facts),
        binaries: Vec::new(),
    })
}

/// Reads every library of a wheel, and lets the catalog remember what they hold.
fn scan_wheel(
    context: &Context,
    build: Build,
    file: &File,
    platform: Platform,
) -> Result<MeasuredBuild> {
    let rules = context.rules()?;
    let package_rules = rules.for_package(&build.name);
    let Hashed {
        value: scan,
        sha256,
    } = context.store()?.stream_wheel(
        context.client()?,
        &DownloadRequest::for_file(file),
        &context.progress,
        |directory, source| Scan::from_stream(source, directory, package_rules, rules),
    )?;
    let facts = scan.facts(&build.declared(), package_rules, rules);
    context.catalog()?.learn(file, sha256, platform, &facts);
    Ok(MeasuredBuild {
        build,
        file: Some(file.name.clone()),
        sha256: Some(sha256),
        facts,
        binaries: scan.binaries,
    })
}

/// A build that comes from no index.
fn unlisted_build(name: PackageName, version: Version) -> Build {
    Build {
        name,
        version,
        index: IndexName::Direct,
        files: Vec::new(),
    }
}

fn not_found(message: String) -> Error {
    Error::input(ErrorCode::NotFound, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_ends_like_a_library_is_one_only_if_the_file_exists() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("libkernels.so");
        let text = path.to_str().unwrap();
        assert_eq!(Subject::classify(text, None), Subject::Wheel(text));
        fs_err::write(&path, "").unwrap();
        assert_eq!(Subject::classify(text, None), Subject::Library(&path));
    }

    #[test]
    fn with_an_environment_the_subject_is_a_name_there() {
        let environment = Path::new(".venv");
        let name = "torch";
        assert_eq!(Subject::classify(name, None), Subject::Requirement(name));
        assert_eq!(
            Subject::classify(name, Some(environment)),
            Subject::Installed { environment, name }
        );
    }
}

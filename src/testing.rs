//! Fixtures for the unit tests of the resolver, the source builder and the preparer.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use tempfile::TempDir;

use crate::build::{BuildContext, BuildRequest, SourceBuilder, SourceFetcher};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::install::{Locator, Preparer};
use crate::model::{
    Dependency, Glibc, Gpu, Hardware, IndexName, PackageName, PythonVersion, Sha256, Target,
};
use crate::progress::Progress;
use crate::project::{Asked, LockedPackage, LockedTarget};
use crate::python::Interpreter;
use crate::registry::Registry;
use crate::resolver::{Resolver, ScanRecord, Scanner};
use crate::settings::Settings;
use crate::target::TargetSpec;
use crate::{disk, machine, text};

pub fn hardware(capability: &str, driver: &str) -> Hardware {
    Hardware {
        gpus: vec![Gpu::unnamed(capability.parse().unwrap())],
        driver: Some(driver.parse().unwrap()),
        platform: machine::platform(),
        glibc: Glibc::DEFAULT,
    }
}

/// An A100 with Python 3.12.
pub fn target() -> Target {
    Target {
        name: Target::LOCAL.to_owned(),
        hardware: hardware("8.0", "570"),
        python: PythonVersion::minor(12),
    }
}

/// [`target`], before its Python is chosen.
pub fn target_spec() -> TargetSpec {
    let target = target();
    TargetSpec {
        name: target.name.parse().unwrap(),
        hardware: target.hardware,
        gpus_known: true,
        python: None,
    }
}

/// A lock's entry for [`target`]. Each package is written `NAME VERSION`, and has no file.
pub fn locked_target(packages: &[&str]) -> LockedTarget {
    let target = target();
    let packages = packages.iter().map(|package| {
        let (name, version) = package.split_once(' ').unwrap();
        locked_package(name, version)
    });
    LockedTarget {
        name: target.name.parse().unwrap(),
        without: Vec::new(),
        python: target.python,
        platform: target.hardware.platform,
        glibc: target.hardware.glibc,
        driver: target.hardware.driver,
        gpus: Some(target.hardware.gpus),
        asked: Asked::default(),
        warnings: Vec::new(),
        tools: Vec::new(),
        build_tools: Vec::new(),
        packages: packages.collect(),
    }
}

fn locked_package(name: &str, version: &str) -> LockedPackage {
    LockedPackage::bare(
        name.parse().unwrap(),
        version.parse().unwrap(),
        IndexName::Default,
    )
}

/// A temporary folder with these files, each a path and its text.
pub fn folder_with(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (path, text) in files {
        disk::write(&folder.path().join(path), text.as_bytes()).unwrap();
    }
    folder
}

/// A [`BuildContext`] that refuses every build, and says what the build asked for.
pub struct NoBuilds;

impl NoBuilds {
    pub fn refusal(package: &str, requirements: &str) -> String {
        format!("{package} was to be built with {requirements}")
    }
}

impl BuildContext for NoBuilds {
    fn resolve(
        &self,
        package: &PackageName,
        _: &BuildRequest,
        requirements: &[Dependency],
    ) -> Result<Vec<LockedPackage>> {
        let requirements = text::join(requirements, ", ");
        Err(Error::usage(Self::refusal(package.as_str(), &requirements)))
    }

    fn install(
        &self,
        _: &BuildRequest,
        _: &[LockedPackage],
        _: &Interpreter,
        _: &Path,
    ) -> Result<()> {
        unreachable!("no build gets past `resolve`")
    }
}

struct Silent;

impl Progress for Silent {}

/// An empty cache, and a folder as the default index.
pub struct Workspace {
    pub context: Context,
    scans: ScanRecord,
    folder: TempDir,
}

impl Workspace {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path();
        fs_err::create_dir(root.join("index")).unwrap();
        let settings = Settings::for_tests(&root.join("cache"), &root.join("index"));
        Self {
            context: Context::new(settings, Arc::new(Silent), root.to_owned()),
            scans: ScanRecord::default(),
            folder,
        }
    }

    /// Puts a pure Python wheel on the index. Returns it as a lock would have it.
    pub fn publish(&self, name: &str, version: &str, requires: &[&str]) -> LockedPackage {
        let mut metadata = format!("Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n");
        for requirement in requires {
            metadata += &format!("Requires-Dist: {requirement}\n");
        }
        let bytes = zip_of_one_file(&format!("{name}-{version}.dist-info/METADATA"), &metadata);
        let file = format!("{name}-{version}-py3-none-any.whl");
        disk::write(
            &self.folder.path().join("index").join(name).join(&file),
            &bytes,
        )
        .unwrap();
        LockedPackage {
            file: Some(file),
            sha256: Some(Sha256::of(&bytes)),
            ..locked_package(name, version)
        }
    }

    pub fn builder<'a>(&'a self, registry: &'a Registry<'a>) -> SourceBuilder<'a> {
        SourceBuilder {
            context: &self.context,
            build_context: &NoBuilds,
            rules: self.context.rules().unwrap(),
            manifest: None,
            fetcher: SourceFetcher::new(&self.context, registry, self.folder.path()),
        }
    }

    pub fn resolver<'a>(&'a self, registry: &'a Registry<'a>) -> Resolver<'a> {
        let builder = self.builder(registry);
        Resolver {
            context: &self.context,
            registry,
            rules: builder.rules,
            scanner: Scanner {
                catalog: self.context.catalog().unwrap(),
                registry,
                record: &self.scans,
            },
            builder,
        }
    }

    pub fn preparer<'a>(&'a self, registry: &'a Registry<'a>) -> Preparer<'a> {
        let builder = self.builder(registry);
        Preparer {
            context: &self.context,
            registry,
            rules: builder.rules,
            locator: Locator {
                registry,
                fetcher: builder.fetcher,
            },
            builder,
        }
    }
}

fn zip_of_one_file(path: &str, text: &str) -> Vec<u8> {
    let mut archive = rawzip::ZipArchiveWriter::new(Vec::new());
    let (mut entry, config) = archive.new_file(path).start().unwrap();
    let mut writer = config.wrap(&mut entry);
    writer.write_all(text.as_bytes()).unwrap();
    let (_, descriptor) = writer.finish().unwrap();
    entry.finish(descriptor).unwrap();
    archive.finish().unwrap()
}

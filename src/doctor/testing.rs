//! A small vocabulary for the unit tests of the checks.

use std::fs;
use std::sync::LazyLock;

use tempfile::TempDir;

use super::check_context::{CheckContext, ShellVariables};
use super::environment::Environment;
use super::finding::{Finding, FindingCode};
use super::package::InstalledPackage;
use super::symptoms::ErrorTable;
use crate::catalog::Catalog;
use crate::cuda::GpuCode;
use crate::machine::{Device, Limits, Machine};
use crate::model::{Facts, Glibc, Hardware, Library, Platform, Provenance};

/// The built-in catalog.
pub fn catalog() -> &'static Catalog {
    static CATALOG: LazyLock<Catalog> = LazyLock::new(|| Catalog::load(None, None).unwrap());
    &CATALOG
}

pub fn errors() -> &'static ErrorTable {
    static TABLE: LazyLock<ErrorTable> = LazyLock::new(|| ErrorTable::read(catalog()).unwrap());
    &TABLE
}

/// What a [`CheckContext`] borrows. By default it is empty, and is not this machine.
#[derive(Default)]
pub struct Case {
    pub environment: Option<Environment>,
    pub packages: Vec<InstalledPackage>,
    pub machine: Machine,
    pub hardware: Option<Hardware>,
    pub is_this_machine: bool,
    pub limits: Limits,
    pub variables: ShellVariables,
    pub library_version: Option<&'static str>,
}

impl Case {
    pub fn with(packages: impl Into<Vec<InstalledPackage>>) -> Self {
        Self {
            packages: packages.into(),
            ..Self::default()
        }
    }

    pub fn on(mut self, gpus: &[&str], driver: &str) -> Self {
        self.machine = machine(gpus, driver);
        self.hardware = Some(Hardware {
            gpus: self.machine.gpus(),
            driver: self.machine.driver,
            platform: Platform::LinuxX86_64,
            glibc: Glibc::DEFAULT,
        });
        self
    }

    pub fn context(&self) -> CheckContext<'_> {
        CheckContext {
            locked_target: None,
            rules: catalog().rules().unwrap(),
            environment: self.environment.as_ref(),
            packages: &self.packages,
            machine: &self.machine,
            hardware: self.hardware.as_ref(),
            is_this_machine: self.is_this_machine,
            limits: self.limits,
            variables: self.variables.clone(),
            library_version: self.library_version,
        }
    }
}

pub fn machine(gpus: &[&str], driver: &str) -> Machine {
    let table = catalog().gpus().unwrap();
    Machine {
        devices: gpus.iter().map(|name| Device::named(name, table)).collect(),
        driver: Some(driver.parse().unwrap()),
        ..Machine::default()
    }
}

/// A package that was scanned, and has no GPU code.
pub fn package(name: &str, version: &str) -> InstalledPackage {
    let facts = Facts {
        provenance: Provenance::Scanned,
        ..Facts::default()
    };
    InstalledPackage::new(name.parse().unwrap(), version.parse().unwrap(), facts)
}

/// A package with one library for this CUDA, with machine code for `sass`.
pub fn cuda_package(name: &str, version: &str, cuda: &str, sass: &[&str]) -> InstalledPackage {
    let mut package = package(name, version);
    package.facts.toolkit = Some(cuda.parse().unwrap());
    package.facts.libraries.push(Library {
        code: GpuCode {
            sass: sass.iter().map(|arch| arch.parse().unwrap()).collect(),
            ..GpuCode::default()
        },
        ..Library::default()
    });
    package
}

pub fn codes(findings: &[Finding]) -> Vec<FindingCode> {
    findings.iter().map(|finding| finding.code).collect()
}

/// A temporary folder with these paths and contents.
pub fn folder_with(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (path, content) in files {
        let path = folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    folder
}

//! `doctor`: gathering what the checks need.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::context::Context;
use crate::disk;
use crate::doctor::fix::prescribe;
use crate::doctor::{self, CheckContext, Environment, Finding, InstalledPackage, Severity, Trial};
use crate::error::{Error, ErrorCode, Result};
use crate::machine::{Device, Limits, Machine, PastedReport};
use crate::model::{
    Build, BuildCheck, Facts, Glibc, Hardware, IndexName, Library, PackageName, PythonVersion,
    Rules, Variant, VerdictKind, Warning, WarningCode,
};
use crate::project::Manifest;
use crate::target::detect;
use crate::target::spec::TargetFlags;

#[derive(Debug, Clone, Default)]
pub struct DoctorOptions {
    pub environment: Option<PathBuf>,
    pub from: Option<PathBuf>,
    pub flags: TargetFlags,
    /// Start real kernels, each within this time.
    pub run: Option<Duration>,
}

pub struct Diagnosis {
    pub environment: Option<Environment>,
    pub python: Option<PythonVersion>,
    pub machine: Machine,
    pub packages: Vec<PackageSummary>,
    pub findings: Vec<Finding>,
    pub trials: Vec<Trial>,
}

/// One GPU package, and where it runs.
#[derive(serde::Serialize)]
pub struct PackageSummary {
    pub name: PackageName,
    pub version: String,
    pub installer: Option<String>,
    #[serde(flatten)]
    pub code: super::CodeSummary,
    pub verdict: Option<VerdictKind>,
    #[serde(skip)]
    pub is_library: bool,
}

/// The checks of this machine alone, for an environment that is known to use CUDA.
pub fn machine_warnings(context: &Context) -> Result<Vec<Warning>> {
    let (machine, book) = (context.machine()?, Rules::default());
    if machine.devices.is_empty()
        && !machine.driver_mismatch
        && std::env::var_os("SLURM_JOB_ID").is_none()
    {
        return Ok(Vec::new());
    }
    let patient = CheckContext {
        book: &book,
        environment: None,
        packages: &[],
        machine,
        hardware: None,
        is_here: true,
        limits: Limits::read(),
        symptoms: &[],
        library_version: None,
    };
    Ok(patient
        .examine()
        .iter()
        .filter(|finding| finding.severity != Severity::Note)
        .map(as_warning)
        .collect())
}

/// Libraries from elsewhere that would be loaded in place of a new environment's own.
pub fn shadowed_library_warnings(context: &Context, folder: &Path) -> Result<Vec<Warning>> {
    let book = context.rules()?;
    let folders = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    if !std::env::split_paths(&folders)
        .flat_map(|folder| disk::children(&folder))
        .any(|path| book.is_cuda_library(disk::file_name(&path)))
    {
        return Ok(Vec::new());
    }
    let environment = Environment::open(folder)?;
    let (packages, machine) = (environment.packages(book), Machine::default());
    let patient = CheckContext {
        book,
        environment: Some(&environment),
        packages: &packages,
        machine: &machine,
        hardware: None,
        is_here: false,
        limits: Limits::default(),
        symptoms: &[],
        library_version: None,
    };
    Ok(patient
        .examine()
        .iter()
        .filter(|finding| finding.code == super::FindingCode::LibraryShadowed)
        .map(as_warning)
        .collect())
}

#[deprecated(note = "use doctor::PackageSummary")]
pub type Summary = PackageSummary;

#[deprecated(note = "use doctor::machine_warnings")]
pub fn quick(context: &Context) -> Result<Vec<Warning>> {
    machine_warnings(context)
}

#[deprecated(note = "use doctor::shadowed_library_warnings")]
pub fn shadowing(context: &Context, folder: &Path) -> Result<Vec<Warning>> {
    shadowed_library_warnings(context, folder)
}

fn as_warning(finding: &Finding) -> Warning {
    Warning::new(
        WarningCode::from_name(finding.code.as_str()),
        format!("{}; `gpuenv doctor` has the fix", finding.message),
    )
}

/// The project's environment, else the active one, else the Python on `PATH`.
pub fn find_environment(context: &Context, given: Option<&Path>) -> Result<Environment> {
    let project = Manifest::locate(&context.folder).and_then(|manifest| {
        let root = manifest.parent()?;
        let lock = crate::project::Lock::read(root).ok().flatten();
        let home = context.environments(root);
        let suits = lock.as_ref().and_then(|lock| {
            crate::target::select::select(context, lock, None, &|target| {
                home.link(&target.name.0).exists()
            })
            .ok()
        });
        suits
            .map(|target| home.link(&target.name.0))
            .into_iter()
            .chain([root.join(".venv")])
            .find(|path| path.exists())
    });
    let active = || {
        ["VIRTUAL_ENV", "CONDA_PREFIX"]
            .iter()
            .filter_map(std::env::var_os)
            .map(PathBuf::from)
            .find(|path| path.is_dir())
    };
    let on_path = || {
        crate::settings::variables::search_path()
            .into_iter()
            .flat_map(|folder| [folder.join("python3"), folder.join("python")])
            .find(|path| disk::is_executable(path))
    };
    let place = given
        .map(Path::to_owned)
        .or(project)
        .or_else(active)
        .or_else(on_path);
    Environment::open(&place.ok_or_else(|| {
        Error::input(
            ErrorCode::NoEnvironment,
            "there is no project, no active environment and no Python on PATH",
        )
        .hint("name one with --env DIR")
    })?)
}

pub fn diagnose(context: &Context, consultation: &DoctorOptions) -> Result<Diagnosis> {
    let (book, flags) = (context.rules()?, &consultation.flags);
    let report = consultation
        .from
        .as_deref()
        .map(|path| detect::read_report(context, path, true))
        .transpose()?;
    let environment = (report.is_none() || consultation.environment.is_some())
        .then(|| find_environment(context, consultation.environment.as_deref()))
        .transpose()?;
    let named = flags.named_gpus(context)?;
    let is_here = report.is_none() && named.is_none();
    let mut machine = report.as_ref().map_or_else(
        || context.machine().cloned(),
        |report| Ok(report.machine.clone()),
    )?;
    if named.is_some() {
        // The order in which they were named stands for their numbers.
        let table = context.catalog()?.gpus()?;
        let devices = flags
            .gpus
            .iter()
            .map(|name| table.find(name).map(Device::from))
            .collect::<Result<_>>()?;
        machine = Machine {
            devices,
            driver_mismatch: report.is_some() && machine.driver_mismatch,
            visibility_fault: None,
            ..machine
        };
    }
    if let Some(driver) = flags.driver {
        (machine.driver, machine.cuda) = (Some(driver), Some(driver.level()));
    }
    (machine.glibc, machine.platform) = (
        flags.glibc.or(machine.glibc),
        flags.platform.or(machine.platform),
    );
    // A GPU that is hidden now is still the one that the user means.
    let gpus = Some(machine.gpus())
        .filter(|gpus| !gpus.is_empty())
        .unwrap_or_else(|| crate::model::distinct(machine.devices.iter().filter_map(Device::gpu)));
    let hardware = (!gpus.is_empty()).then(|| Hardware {
        gpus,
        driver: machine.oldest_driver(),
        platform: machine.platform.unwrap_or_default(),
        glibc: machine.glibc.unwrap_or(Glibc(199)),
    });
    let packages = match (&environment, &report) {
        (Some(environment), _) => environment.packages(book),
        (_, Some(report)) => reported_packages(context, report)?,
        _ => Vec::new(),
    };
    let symptoms: Vec<_> = report
        .iter()
        .flat_map(|report| report.symptoms.iter().copied())
        .collect();
    let limits = if report.is_none() && !flags.cpu {
        Limits::read()
    } else {
        Limits::default()
    };
    let library_version = report
        .as_ref()
        .and_then(|report| report.library_version.as_deref());
    let patient = CheckContext {
        book,
        environment: environment.as_ref(),
        packages: &packages,
        machine: &machine,
        hardware: hardware.as_ref(),
        is_here,
        limits,
        symptoms: &symptoms,
        library_version,
    };
    let mut findings = patient.examine();
    let trials = match consultation.run {
        Some(_) if !is_here || machine.visible().next().is_none() => {
            return Err(
                Error::usage("--run needs a GPU that can be seen on this machine")
                    .hint("without --run, doctor says why none can"),
            );
        }
        Some(limit) => doctor::trials(&patient, limit, &*context.progress, &mut findings)?,
        None => Vec::new(),
    };
    let python = environment
        .as_ref()
        .and_then(|environment| environment.python)
        .or(report.as_ref().and_then(|report| report.python));
    prescribe(
        context,
        &patient,
        python.or(flags
            .python
            .as_ref()
            .and_then(|python| python.choices().pop())),
        flags,
        &mut findings,
    );
    let is_shown = |package: &&InstalledPackage| {
        !package.is_hidden
            && (package.facts.uses_cuda() || book.for_package(&package.name).role.is_some())
    };
    let summary = |package: &InstalledPackage| {
        let judge = BuildCheck {
            facts: &package.facts,
            rules: book.for_package(&package.name),
            version: &package.version,
        };
        let is_known = package.facts.is_measured() || !package.facts.libraries.is_empty();
        let verdict = hardware
            .as_ref()
            .filter(|_| is_known)
            .map(|hardware| judge.verdict(hardware, false).kind());
        PackageSummary {
            name: package.name.clone(),
            version: package.version.to_string(),
            installer: package.installer.clone(),
            code: judge.into(),
            verdict,
            is_library: book.is_vendor(&package.name),
        }
    };
    let packages = packages.iter().filter(is_shown).map(summary).collect();
    Ok(Diagnosis {
        environment,
        python,
        machine,
        packages,
        findings,
        trials,
    })
}

/// The packages of a report, with what the catalog knows of the builds that it names.
fn reported_packages(context: &Context, report: &PastedReport) -> Result<Vec<InstalledPackage>> {
    let (catalog, book, mut listed) = (
        context.catalog()?,
        context.rules()?,
        report.packages.clone(),
    );
    let told = report.framework_version.clone().or(report
        .framework_archs
        .as_ref()
        .map(|_| crate::model::Version::new([0])));
    listed.extend(book.primary_framework.clone().zip(told));
    let mut packages = Vec::new();
    for (name, version) in listed {
        let is_host = book.is_primary_framework(&name);
        // Without a local version, a companion may be conda's build, of which the catalog knows nothing.
        let variant = report
            .framework_toolkit
            .filter(|_| is_host)
            .map(Variant::Cuda);
        let build = Build {
            name: name.clone(),
            version: version.clone(),
            index: IndexName::Pytorch {
                nightly: false,
                variant,
            },
            files: Vec::new(),
        };
        let known = (version.is_local() || variant.is_some())
            .then(|| catalog.builds(&name))
            .transpose()?;
        let mut facts: Facts = known
            .and_then(|known| known.facts(&build, report.machine.platform.unwrap_or_default()))
            .unwrap_or_else(|| build.declared());
        if let Some(sass) = report.framework_archs.clone().filter(|_| is_host) {
            facts.libraries = vec![Library {
                code: crate::cuda::GpuCode {
                    sass,
                    ..Default::default()
                },
                ..Library::default()
            }];
        }
        packages.push(InstalledPackage::reported(name, version, facts));
    }
    Ok(packages)
}

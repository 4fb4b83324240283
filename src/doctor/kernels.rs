//! Does each build run on each GPU, with this driver and this C library?

use super::{CheckContext, Finding, InstalledPackage, Severity, ask_administrator};
use crate::cuda::IncompatibleCode;
use crate::model::{Hardware, IncompatibleBuild, Label, Role, Verdict};
use crate::text;

pub fn check(patient: &CheckContext) -> Vec<Finding> {
    let mut findings = Vec::new();
    for package in patient.packages.iter().filter(|package| !package.is_hidden) {
        findings.extend(unreadable(patient, package));
        findings.extend(glibc(patient, package));
        let Some(hardware) = patient.hardware.filter(|hardware| !hardware.is_cpu()) else {
            continue;
        };
        findings.extend(on_gpus(patient, package, hardware));
        let advisories = patient.book.advisories_for(
            &package.name,
            &package.version,
            package.facts.toolkit,
            hardware,
        );
        findings.extend(advisories.map(|advisory| {
            Finding::replacing(
                Severity::Warning,
                super::FindingCode::Advisory,
                advisory.warning(&package.version).message,
                package,
            )
        }));
    }
    // Beside a framework that does use the GPU, a CPU-only one is most likely meant as it is.
    let has_framework = patient
        .packages
        .iter()
        .any(|package| patient.book.for_package(&package.name).is(Role::Framework));
    if patient.hardware.is_some_and(|hardware| !hardware.is_cpu()) && !has_framework {
        let plain = patient.packages.iter().filter(|package| {
            patient
                .book
                .families
                .get(&package.name)
                .is_some_and(|family| family.runs_on_cpu)
                && !package.facts.uses_cuda()
        });
        findings.extend(plain.map(|package| {
            Finding::replacing(
                Severity::Warning,
                super::FindingCode::CpuBuild,
                format!("{package} is installed without its GPU packages, so it uses only the CPU"),
                package,
            )
        }));
    }
    findings
}

fn unreadable(patient: &CheckContext, package: &InstalledPackage) -> Option<Finding> {
    let cause = package.flaw.as_ref().or(package.facts.unreadable.first())?;
    let severity = if patient.book.for_package(&package.name).role.is_some() {
        Severity::Error
    } else {
        Severity::Warning
    };
    let fix = format!(
        "install it again: pip install --force-reinstall --no-deps {}",
        text::shell_quote(&format!("{}=={}", package.name, package.version))
    );
    Some(Finding::new(
        severity,
        super::FindingCode::Unreadable,
        format!(
            "{} {} cannot be read, so it was not judged: {cause}",
            package.name, package.version
        ),
        fix,
    ))
}

fn glibc(patient: &CheckContext, package: &InstalledPackage) -> Option<Finding> {
    let has = patient
        .hardware
        .map(|hardware| hardware.glibc)
        .or(patient.machine.glibc)?;
    let too_new: Vec<_> = package
        .binaries
        .iter()
        .filter(|binary| binary.glibc > Some(has))
        .collect();
    let worst = too_new.iter().max_by_key(|binary| binary.glibc)?;
    let is_avoidable = patient.book.for_package(&package.name).per_toolkit
        && too_new.len() < package.binaries.len();
    let message = format!(
        "{package} needs GLIBC_{} in {}, and the machine has {has}",
        worst.glibc?,
        worst.file_name()
    );
    let fix = format!(
        "take a wheel for an older glibc, or build it there: pip install --force-reinstall --no-deps --no-binary :all: {}",
        package.name
    );
    let replace = patient
        .book
        .for_package(&package.name)
        .role
        .map(|_| package.name.clone());
    Some(Finding {
        replace,
        ..Finding::new(
            if is_avoidable {
                Severity::Note
            } else {
                Severity::Error
            },
            super::FindingCode::GlibcTooOld,
            message,
            fix,
        )
    })
}

fn on_gpus(
    patient: &CheckContext,
    package: &InstalledPackage,
    hardware: &Hardware,
) -> Vec<Finding> {
    let (judge, rules) = (
        patient.judge(package),
        patient.book.for_package(&package.name),
    );
    if patient.is_framework_pin(&package.name) {
        return Vec::new();
    }
    let verdict = |gpu: &crate::model::Gpu| match Label::read(&package.name, &package.version).cpu
        && rules.role.is_some()
    {
        true => Verdict::No(IncompatibleBuild::CpuBuild),
        false => judge.verdict(
            &Hardware {
                gpus: vec![gpu.clone()],
                glibc: crate::model::Glibc(u16::MAX),
                ..hardware.clone()
            },
            false,
        ),
    };
    // A package that merely has some CUDA code in it may never be asked to use it.
    let is_for_gpus = patient
        .book
        .looks_like_gpu(&package.name, package.requires.iter().map(|it| &it.name))
        || patient.book.links_framework(&package.facts);
    let grave = if is_for_gpus {
        Severity::Error
    } else {
        Severity::Warning
    };
    let served: Vec<_> = hardware
        .gpus
        .iter()
        .filter(|gpu| !matches!(verdict(gpu), Verdict::No(_)))
        .map(|gpu| gpu.capability)
        .collect();
    let mut findings: Vec<Finding> = Vec::new();
    for gpu in &hardware.gpus {
        let verdict = verdict(gpu);
        let (code, severity) = match &verdict {
            Verdict::No(IncompatibleBuild::Code(
                IncompatibleCode::NoKernels { .. } | IncompatibleCode::WrongToolkit { .. },
            )) => (super::FindingCode::NoKernelImage, grave),
            Verdict::No(IncompatibleBuild::Code(_)) => (super::FindingCode::DriverTooOld, grave),
            Verdict::No(IncompatibleBuild::BrokenJit { .. }) => {
                (super::FindingCode::JitStall, Severity::Error)
            }
            Verdict::No(IncompatibleBuild::HeavyJit { .. }) => {
                (super::FindingCode::JitStall, Severity::Warning)
            }
            Verdict::No(IncompatibleBuild::CpuBuild) => {
                (super::FindingCode::CpuBuild, Severity::Error)
            }
            Verdict::Jit { .. } => (super::FindingCode::Jit, Severity::Note),
            Verdict::Partial { .. } => (super::FindingCode::Partial, Severity::Note),
            _ => continue,
        };
        let code_of = judge.summary();
        let evidence = if code == super::FindingCode::NoKernelImage && !code_of.sass.is_empty() {
            format!(". It is compiled for {}", code_of.sass)
        } else {
            String::new()
        };
        let message = match code {
            super::FindingCode::CpuBuild => {
                format!("{package} {verdict}, so it cannot use the GPU")
            }
            _ => format!(
                "on {gpu}, {package} {}{evidence}",
                verdict.to_string().replace(" and needs allow-jit", "")
            ),
        };
        let mut finding = Finding::replacing(severity, code, message, package);
        finding.fix = match &verdict {
            Verdict::No(IncompatibleBuild::Code(
                IncompatibleCode::DriverTooOld { needs, .. }
                | IncompatibleCode::PtxTooNew { needs, .. },
            )) if gpu
                .capability
                .last_driver_branch()
                .is_none_or(|last| last >= needs.branch) =>
            {
                ask_administrator(&format!(
                    "Could you update the NVIDIA driver to {needs} or newer?"
                ))
                .replace(
                    "only an administrator can cure this",
                    "an administrator can cure this",
                )
            }
            Verdict::No(IncompatibleBuild::HeavyJit { .. }) => {
                "export CUDA_CACHE_MAXSIZE=4294967296  # so that it is compiled only once"
                    .to_owned()
            }
            Verdict::No(_) if !served.is_empty() => hide_others(patient, &served),
            _ => String::new(),
        };
        finding.replace = finding.replace.filter(|_| severity != Severity::Note);
        findings.extend(
            (!findings
                .iter()
                .any(|known| known.message == finding.message))
            .then_some(finding),
        );
    }
    findings
}

/// The setting that leaves only the GPUs that are served.
fn hide_others(patient: &CheckContext, served: &[crate::cuda::Capability]) -> String {
    let numbers = patient
        .machine
        .devices
        .iter()
        .enumerate()
        .filter(|(_, device)| device.capability.is_some_and(|it| served.contains(&it)))
        .map(|(number, _)| number);
    format!(
        "export CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES={}  # hides it; the numbers are nvidia-smi's",
        text::join(numbers, ",")
    )
}

//! Does each build run on each GPU, with this driver and this C library?

mod glibc;
mod weight;

use self::glibc::glibc_too_old;
use self::weight::{is_required_by_another, kernel_weight};
use crate::cuda::{Capability, IncompatibleCode};
use crate::doctor::check_context::CheckContext;
use crate::doctor::finding::{Finding, FindingCode, Severity, administrator_can_fix};
use crate::doctor::package::InstalledPackage;
use crate::model::{
    Family, Glibc, Gpu, Hardware, IncompatibleBuild, JitPolicy, KernelWeight, Label, PackageName,
    Role, Verdict, Waiver,
};
use crate::text::{self, Number};

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let hardware = context.hardware.filter(|hardware| !hardware.is_cpu());
    let mut findings = Vec::new();
    for package in context.importable_packages() {
        findings.extend(unreadable(context, package));
        findings.extend(glibc_too_old(context, package));
        if let Some(hardware) = hardware {
            findings.extend(gpu_findings(context, package, hardware));
            findings.extend(advisories(context, package, hardware));
        }
    }
    if hardware.is_some() {
        findings.extend(families_without_gpu_packages(context));
    }
    drop_libraries_of_replaced_framework(context, &mut findings);
    findings
}

/// Another build of the framework brings other libraries, which may well have other names.
fn drop_libraries_of_replaced_framework(context: &CheckContext, findings: &mut Vec<Finding>) {
    let rules = context.rules;
    let is_framework = |name: &PackageName| rules.for_package(name).is(Role::Framework);
    let is_required = |name: &PackageName| {
        let mut requirements = context.packages.iter().flat_map(|other| &other.requires);
        requirements.any(|requirement| requirement.name == *name)
    };
    let mut errors = findings
        .iter()
        .filter(|one| one.severity == Severity::Error);
    if errors.any(|error| error.replace.as_ref().is_some_and(is_framework)) {
        findings.retain(|finding| {
            let blamed = finding.replace.as_ref();
            !blamed.is_some_and(|name| rules.is_vendor(name) && is_required(name))
        });
    }
}

fn unreadable(context: &CheckContext, package: &InstalledPackage) -> Option<Finding> {
    let cause = package
        .metadata_error
        .as_ref()
        .or(package.facts.unreadable.first())?;
    let severity = match context.rules_for(package).role {
        Some(_) => Severity::Error,
        None => Severity::Warning,
    };
    let InstalledPackage { name, version, .. } = package;
    let message = format!("{name} {version} cannot be read, so it was not judged: {cause}");
    let pin = package.pip_argument();
    let fix = format!("install it again: pip install --force-reinstall --no-deps {pin}");
    Some(Finding::new(severity, FindingCode::Unreadable, message).with_fix(fix))
}

fn gpu_findings(
    context: &CheckContext,
    package: &InstalledPackage,
    hardware: &Hardware,
) -> Vec<Finding> {
    // A framework may never call a library that it pins, so only the framework is judged.
    if context.is_framework_pin(package) {
        return Vec::new();
    }
    let mut verdicts = Vec::new();
    let mut supported = Vec::new();
    for gpu in &hardware.gpus {
        let verdict = verdict_for_gpu(context, package, gpu, hardware);
        if !matches!(verdict, Verdict::No(_)) {
            supported.push(gpu.capability);
        }
        verdicts.push(verdict);
    }
    let mut findings = Vec::new();
    for (gpu, verdict) in hardware.gpus.iter().zip(&verdicts) {
        let finding = match verdict {
            Verdict::Jit { .. } => Some(note(FindingCode::Jit, package, gpu, verdict)),
            Verdict::Partial { .. } => Some(note(FindingCode::Partial, package, gpu, verdict)),
            Verdict::No(reason) => incompatibility(context, package, gpu, reason).map(|finding| {
                if let KernelWeight::Warns(waiver) = kernel_weight(context, package)
                    && reason.is_about_kernels()
                {
                    return waived(finding, waiver);
                }
                let fix = fix_without_reinstall(context, gpu, reason, &supported);
                finding.with_fix(fix).replacing(&package.name)
            }),
            Verdict::Native | Verdict::Cpu | Verdict::Unreadable => None,
        };
        findings.extend(finding);
    }
    // A CPU build is the same finding for every GPU.
    findings.dedup_by(|a, b| a.code == FindingCode::CpuBuild && b.code == FindingCode::CpuBuild);
    findings
}

/// Only of a dependency's dependency is it unknown whether anything calls its kernels.
fn waived(mut finding: Finding, waiver: Waiver) -> Finding {
    finding.severity = match waiver {
        Waiver::Indirect => Severity::Warning,
        Waiver::Assumed | Waiver::Optional | Waiver::FrameworkPin => Severity::Note,
    };
    finding.message = format!("{}; {}", finding.message, waiver.remark());
    finding
}

fn verdict_for_gpu(
    context: &CheckContext,
    package: &InstalledPackage,
    gpu: &Gpu,
    hardware: &Hardware,
) -> Verdict {
    let is_labelled_cpu = Label::read(&package.name, &package.version).cpu;
    if is_labelled_cpu && context.rules_for(package).role.is_some() {
        return Verdict::No(IncompatibleBuild::CpuBuild);
    }
    let one_gpu = Hardware {
        gpus: vec![gpu.clone()],
        glibc: Glibc::UNLIMITED,
        ..*hardware
    };
    package
        .build_check(context.rules)
        .verdict(&one_gpu, JitPolicy::Deny)
}

fn note(code: FindingCode, package: &InstalledPackage, gpu: &Gpu, verdict: &Verdict) -> Finding {
    Finding::new(
        Severity::Note,
        code,
        format!("on {gpu}, {package} {verdict}"),
    )
}

fn incompatibility(
    context: &CheckContext,
    package: &InstalledPackage,
    gpu: &Gpu,
    reason: &IncompatibleBuild,
) -> Option<Finding> {
    let cause = reason.describe_cause(Number::Singular);
    let mut message = format!("on {gpu}, {package} {cause}");
    Some(match reason {
        IncompatibleBuild::Code(
            IncompatibleCode::NoKernels { .. } | IncompatibleCode::WrongToolkit { .. },
        ) => {
            let sass = package.build_check(context.rules).summary().sass;
            if !sass.is_empty() {
                message.push_str(&format!(". It is compiled for {sass}"));
            }
            Finding::new(
                severity_of_failure(context, package),
                FindingCode::NoKernelImage,
                message,
            )
        }
        IncompatibleBuild::Code(
            IncompatibleCode::DriverTooOld { .. } | IncompatibleCode::PtxTooNew { .. },
        ) => Finding::new(
            severity_of_failure(context, package),
            FindingCode::DriverTooOld,
            message,
        ),
        IncompatibleBuild::BrokenJit { .. } => Finding::error(FindingCode::JitStall, message),
        IncompatibleBuild::HeavyJit { .. } => Finding::warning(FindingCode::JitStall, message),
        IncompatibleBuild::CpuBuild => Finding::error(
            FindingCode::CpuBuild,
            format!("{package} {cause}, so it cannot use the GPU"),
        ),
        IncompatibleBuild::Glibc { .. } => return None,
    })
}

/// A package that merely has some CUDA code in it may never be asked to use it.
fn severity_of_failure(context: &CheckContext, package: &InstalledPackage) -> Severity {
    let dependencies = package.requires.iter().map(|requirement| &requirement.name);
    if context.rules.looks_like_gpu(&package.name, dependencies)
        || context.rules.links_framework(&package.facts)
    {
        Severity::Error
    } else {
        Severity::Warning
    }
}

/// What would help short of another build, or nothing. `supported` lists the capabilities on
/// which the build runs.
fn fix_without_reinstall(
    context: &CheckContext,
    gpu: &Gpu,
    reason: &IncompatibleBuild,
    supported: &[Capability],
) -> String {
    let last_branch = gpu.capability.last_driver_branch();
    match reason {
        IncompatibleBuild::Code(
            IncompatibleCode::DriverTooOld { needs, .. }
            | IncompatibleCode::PtxTooNew { needs, .. },
        ) if last_branch.is_none_or(|last| last >= needs.branch) => administrator_can_fix(
            &format!("Could you update the NVIDIA driver to {needs} or newer?"),
        ),
        IncompatibleBuild::HeavyJit { .. } => {
            "export CUDA_CACHE_MAXSIZE=4294967296  # so that it is compiled only once".to_owned()
        }
        _ if supported.is_empty() => String::new(),
        _ => show_only(context, supported),
    }
}

/// The command that hides the GPUs of all other capabilities.
fn show_only(context: &CheckContext, capabilities: &[Capability]) -> String {
    let mut numbers = Vec::new();
    for (number, device) in context.machine.devices.iter().enumerate() {
        if device
            .capability
            .is_some_and(|own| capabilities.contains(&own))
        {
            numbers.push(number);
        }
    }
    format!(
        "export CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES={}  \
         # hides it; the numbers are nvidia-smi's",
        text::join(numbers, ",")
    )
}

fn advisories(
    context: &CheckContext,
    package: &InstalledPackage,
    hardware: &Hardware,
) -> Vec<Finding> {
    let InstalledPackage { name, version, .. } = package;
    context
        .rules
        .advisories_for(name, version, package.facts.toolkit, hardware)
        .map(|advisory| {
            let message = advisory.warning(version).message;
            if advisory.is_unavoidable() {
                Finding::new(Severity::Note, FindingCode::Advisory, message)
            } else {
                Finding::warning(FindingCode::Advisory, message).replacing(name)
            }
        })
        .collect()
}

/// Packages such as a plain `jax`, which leave the GPU idle without any error.
fn families_without_gpu_packages(context: &CheckContext) -> Vec<Finding> {
    // Beside a framework that does use the GPU, a CPU-only one is most likely meant as it is.
    let is_framework = |package| context.rules_for(package).is(Role::Framework);
    if context.packages.iter().any(is_framework) {
        return Vec::new();
    }
    let mut findings = Vec::new();
    for package in context.packages {
        let family = context.rules.families.get(&package.name);
        // A package that requires `onnxruntime` means the CPU one, so no install would change it.
        let means_gpu = |family: &Family| {
            family.runs_on_cpu && (family.transitive || !is_required_by_another(context, package))
        };
        if family.is_some_and(means_gpu) && !package.facts.uses_cuda() {
            let message =
                format!("{package} is installed without its GPU packages, so it uses only the CPU");
            findings
                .push(Finding::warning(FindingCode::CpuBuild, message).replacing(&package.name));
        }
    }
    findings
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::doctor::testing::{Case, codes, cuda_package, package};

    fn torch(cuda: &str, sass: &[&str]) -> InstalledPackage {
        cuda_package("torch", "2.4.0", cuda, sass)
    }

    fn findings(
        packages: impl Into<Vec<InstalledPackage>>,
        gpus: &[&str],
        driver: &str,
    ) -> Vec<Finding> {
        check(&Case::with(packages).on(gpus, driver).context())
    }

    #[test]
    fn a_gpu_without_kernels_can_be_hidden_beside_one_that_has_them() {
        let found = findings([torch("11.8", &["sm_80"])], &["K40", "A100"], "470");
        assert_eq!(codes(&found), [FindingCode::NoKernelImage]);
        assert!(
            found[0].fix.contains("CUDA_VISIBLE_DEVICES=1 "),
            "{found:?}"
        );
    }

    #[test]
    fn a_driver_that_is_too_old_can_be_updated() {
        let found = findings([torch("12.1", &["sm_80"])], &["A100"], "470");
        assert!(
            found[0].fix.starts_with("an administrator can"),
            "{found:?}"
        );
    }

    #[test]
    fn no_update_is_suggested_beyond_a_gpus_last_driver() {
        let found = findings([torch("12.1", &["sm_37"])], &["K80"], "470");
        assert_eq!(codes(&found), [FindingCode::DriverTooOld]);
        assert_eq!(found[0].fix, "");
    }

    #[test]
    fn an_installed_build_with_only_ptx_is_not_said_to_need_allow_jit() {
        let mut torch = torch("11.8", &["sm_75"]);
        let code = &mut torch.facts.libraries[0].code;
        code.ptx = code.sass.clone();
        let found = findings([torch], &["A100"], "570");
        assert!(
            found[0].message.ends_with("takes minutes to compile"),
            "{found:?}"
        );
    }

    #[test]
    fn a_cpu_build_is_reported_once_for_all_gpus() {
        let found = findings([package("torch", "2.4.0+cpu")], &["T4", "A100"], "570");
        assert_eq!(codes(&found), [FindingCode::CpuBuild]);
    }

    #[test]
    fn a_library_that_the_framework_pins_is_not_judged() {
        let mut torch = torch("12.1", &["sm_75"]);
        torch.requires = vec!["nvidia-nccl-cu12==2.20.5".parse().unwrap()];
        let nccl = cuda_package("nvidia-nccl-cu12", "2.20.5", "12.1", &["sm_80"]);
        assert_eq!(codes(&findings([torch, nccl], &["T4"], "570")), []);
    }

    #[test]
    fn a_library_is_blamed_only_if_its_framework_can_stay() {
        let blamed = |archs| {
            let mut torch = torch("12.1", archs);
            torch.requires = vec!["nvidia-nccl-cu12>=2".parse().unwrap()];
            let nccl = cuda_package("nvidia-nccl-cu12", "2.20.5", "12.1", &["sm_80"]);
            let found = findings([torch, nccl], &["T4"], "570");
            text::join(found.iter().flat_map(|finding| &finding.replace), " ")
        };
        assert_eq!(blamed(&["sm_75"]), "nvidia-nccl-cu12");
        assert_eq!(blamed(&["sm_80"]), "torch");
    }

    #[test]
    fn a_package_that_merely_holds_cuda_code_draws_a_warning() {
        let found = findings(
            [cuda_package("viewer", "1", "12.1", &["sm_80"])],
            &["T4"],
            "570",
        );
        assert_eq!(found[0].severity, Severity::Warning);
    }

    #[test]
    fn a_plain_jax_is_reported_only_where_there_is_no_framework() {
        let jax = package("jax", "0.4.30");
        assert_eq!(
            codes(&findings([jax.clone()], &["T4"], "570")),
            [FindingCode::CpuBuild]
        );
        assert_eq!(
            codes(&findings([jax, torch("12.1", &["sm_75"])], &["T4"], "570")),
            []
        );
    }
}

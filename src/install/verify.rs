//! The last check of a wheel before it is installed: do its real bytes run on the target?
//!
//! The resolver measures only the wheels that look as if they held GPU code. By now every wheel has
//! been scanned, so this catches the rest.

use crate::build::BuildRequest;
use crate::error::{Error, ErrorCode, Result};
use crate::model::{
    Build, BuildCheck, Facts, File, Hardware, IncompatibleBuild, KernelWeight, NVCC, RefusedStack,
    Rules, Verdict, Waiver, Warning, WarningCode,
};
use crate::project::LockedPackage;
use crate::registry::Registry;
use crate::store::StoreEntry;

/// Refuses a wheel that does not run. One that runs with a drawback gets a warning.
pub fn verify_wheel(
    registry: &Registry,
    rules: &Rules,
    request: &BuildRequest,
    package: &LockedPackage,
    entry: &StoreEntry,
) -> Result<Vec<Warning>> {
    let file = File::unlocated(&entry.contents.file);
    check_name(&file, package)?;
    let package_rules = rules.for_package(&package.name);
    if entry.contents.binaries.is_empty() && !package_rules.can_probe() {
        return Ok(Vec::new());
    }
    let hardware = &request.target.hardware;
    let build = package.build();
    let facts = registry.measure(&build.declared(), &file, entry, hardware.platform)?;
    let check = BuildCheck {
        facts: &facts,
        rules: package_rules,
        version: &package.version,
    };
    let verdict = check.verdict(hardware, request.policy.jit());
    let assume_runs = &request.policy.assume_runs;
    let weight = if package.framework_pin {
        KernelWeight::Warns(Waiver::FrameworkPin)
    } else {
        KernelWeight::of(rules, assume_runs, &package.name, package.asked_by())
    };
    let consequence = consequence(rules, package, &facts, &verdict, weight);
    let mut warnings = Vec::from_iter(report(consequence, &build, &verdict, hardware)?);
    if !package.is_wheel() {
        for warning in warnings
            .iter_mut()
            .filter(|warning| warning.code == WarningCode::Glibc)
        {
            let tool = if facts.uses_cuda() { NVCC } else { "gxx" };
            warning.message += &format!("; with `{tool}` in `tools`, it is built for the target's");
        }
    }
    if let Some(stack) = RefusedStack::of(&facts, hardware.glibc) {
        warnings.push(stack.warning(&build));
    }
    Ok(warnings)
}

fn check_name(file: &File, package: &LockedPackage) -> Result<()> {
    match &file.wheel {
        Some(wheel) if wheel.name != package.name => {
            let message = format!(
                "{} is a wheel of {}, not of {}",
                file.name, wheel.name, package.name
            );
            Err(Error::input(ErrorCode::WrongName, message))
        }
        _ => Ok(()),
    }
}

fn report(
    consequence: Consequence,
    build: &Build,
    verdict: &Verdict,
    hardware: &Hardware,
) -> Result<Option<Warning>> {
    let (code, message) = match consequence {
        Consequence::None => return Ok(None),
        Consequence::LibraryNeedsNewerGlibc => (
            WarningCode::Glibc,
            format!("a library of {build} {verdict}"),
        ),
        Consequence::NotJudged => (
            WarningCode::Unreadable,
            format!("{build} {verdict}, so it was not judged"),
        ),
        Consequence::Waived(waiver) => (
            WarningCode::Partial,
            format!("{build} {verdict}; {}", waiver.remark()),
        ),
        Consequence::Partial => (WarningCode::Partial, format!("{build} {verdict}")),
        Consequence::Jit => (WarningCode::Jit, format!("{build} {verdict}")),
        Consequence::Refused => {
            let message = format!("{build} does not run on {hardware}: it {verdict}");
            return Err(Error::refusal(ErrorCode::DoesNotRun, message).hint(
                "the environment is unchanged; `gpuenv install` without `--locked` reads the \
                 wheels and chooses again",
            ));
        }
    };
    Ok(Some(Warning::new(code, message)))
}

/// What a verdict means for the install.
#[derive(Debug, PartialEq, Eq)]
enum Consequence {
    None,
    LibraryNeedsNewerGlibc,
    NotJudged,
    Waived(Waiver),
    Partial,
    Jit,
    Refused,
}

fn consequence(
    rules: &Rules,
    package: &LockedPackage,
    facts: &Facts,
    verdict: &Verdict,
    weight: KernelWeight,
) -> Consequence {
    // Resolving has already warned about the wheels whose GPU facts are in the lock.
    let is_unreported = package.gpu.is_none();
    let is_framework_pin = weight == KernelWeight::Warns(Waiver::FrameworkPin);
    let is_dispensable = weight != KernelWeight::Decides && !is_framework_pin;
    match verdict {
        // A wheel's tag is its own word for where it runs. A library in it that needs more than
        // that may be one that it never loads.
        Verdict::No(IncompatibleBuild::Glibc { .. })
            if !package.is_wheel() || !facts.uses_cuda() || is_dispensable =>
        {
            Consequence::LibraryNeedsNewerGlibc
        }
        // Some wheels carry odd files that are named like libraries.
        Verdict::Unreadable if !rules.looks_like_gpu(&package.name, std::iter::empty()) => {
            Consequence::NotJudged
        }
        Verdict::No(_) | Verdict::Unreadable => match weight {
            KernelWeight::Decides => Consequence::Refused,
            KernelWeight::Warns(waiver) if is_unreported => Consequence::Waived(waiver),
            KernelWeight::Warns(_) => Consequence::None,
        },
        Verdict::Partial { .. } if is_unreported && !is_framework_pin => Consequence::Partial,
        Verdict::Jit { .. } if is_unreported && !is_framework_pin => Consequence::Jit,
        _ => Consequence::None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::locked_target;

    const DOES_NOT_RUN: Verdict = Verdict::No(IncompatibleBuild::CpuBuild);

    fn package() -> LockedPackage {
        locked_target(&["ops 1"]).packages.remove(0)
    }

    fn consequence_of(package: &LockedPackage, verdict: &Verdict) -> Consequence {
        let weight = KernelWeight::Decides;
        consequence(
            &Rules::default(),
            package,
            &Facts::default(),
            verdict,
            weight,
        )
    }

    #[test]
    fn a_wheel_that_does_not_run_is_refused() {
        assert_eq!(
            consequence_of(&package(), &DOES_NOT_RUN),
            Consequence::Refused
        );
    }

    #[test]
    fn a_wheel_whose_kernels_do_not_decide_only_warns() {
        let weight = KernelWeight::Warns(Waiver::Indirect);
        let facts = Facts::default();
        assert_eq!(
            consequence(&Rules::default(), &package(), &facts, &DOES_NOT_RUN, weight),
            Consequence::Waived(Waiver::Indirect)
        );
    }

    #[test]
    fn an_unreadable_library_in_an_ordinary_package_only_warns() {
        assert_eq!(
            consequence_of(&package(), &Verdict::Unreadable),
            Consequence::NotJudged
        );
    }
}

//! Whether a target's driver can run the target's GPUs.

use super::spec::TargetSpec;
use crate::context::Context;
use crate::cuda::UnsupportedDriver;
use crate::error::{Error, ErrorCode, Result};
use crate::model::{Hardware, UnsupportedGpu, Warning, WarningCode};
use crate::project::{Lock, Manifest};

/// Refuses to solve for a machine that cannot exist.
///
/// NVIDIA's table gives way to a machine that is seen working. It also gives way to a lock that
/// has the pair already, since that may have been made on such a machine.
pub fn check_driver(
    context: &Context,
    manifest: &Manifest,
    spec: &TargetSpec,
    lock: Option<&Lock>,
) -> Result<()> {
    let hardware = &spec.hardware;
    let is_declared = manifest.declared(spec.name.as_str()).is_some();
    let all = hardware.unsupported_gpus();
    // A declared target may stand for several machines, and its driver is the oldest of theirs.
    let may_be_anothers = is_declared && all.len() < hardware.gpus.len();
    for unsupported in all {
        let is_too_old = matches!(unsupported.reason, UnsupportedDriver::TooOld { .. });
        if (may_be_anothers && is_too_old) || is_locked(&unsupported, lock) {
            continue;
        }
        let machine = context.machine()?;
        if !machine.is_seen_running(unsupported.gpu.capability, unsupported.driver) {
            return Err(refusal(&unsupported, spec, manifest));
        }
    }
    Ok(())
}

/// For a target that was locked all the same.
pub fn driver_warnings(hardware: &Hardware) -> Vec<Warning> {
    let warning = |unsupported: &UnsupportedGpu| {
        Warning::new(WarningCode::DriverUnsupported, unsupported.to_string())
    };
    hardware.unsupported_gpus().iter().map(warning).collect()
}

fn is_locked(unsupported: &UnsupportedGpu, lock: Option<&Lock>) -> bool {
    let mut targets = lock.iter().flat_map(|lock| &lock.targets);
    targets.any(|target| {
        let mut gpus = target.gpus.iter().flatten();
        target.driver.map(|driver| driver.branch) == Some(unsupported.driver.branch)
            && gpus.any(|gpu| gpu.capability == unsupported.gpu.capability)
    })
}

fn refusal(unsupported: &UnsupportedGpu, spec: &TargetSpec, manifest: &Manifest) -> Error {
    let place = match manifest.declared(spec.name.as_str()) {
        Some(_) => format!("as `driver` in [targets.{}]", spec.name),
        None => "with --driver".to_owned(),
    };
    let remedy = unsupported.reason.remedy();
    Error::refusal(ErrorCode::DriverUnsupported, unsupported.to_string())
        .hint(format!(
            "install {remedy} on that machine, and name it {place}"
        ))
        .hint("if nvidia-smi there does list the GPU, resolve on that machine once")
}

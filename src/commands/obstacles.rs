//! What would keep a target's environment from working on this machine, for `install` and `run`.

use crate::context::Context;
use crate::error::Result;
use crate::model::{Warning, WarningCode};
use crate::project::LockedTarget;
use crate::{doctor, target};

/// On a GPU that the target builds for, these read none of the environment's files, so that `run`
/// starts fast.
pub(super) fn obstacles(context: &Context, target: &LockedTarget) -> Result<Vec<Warning>> {
    let mut warnings = Vec::new();
    let has_gpu_wheels = target.packages.iter().any(|package| package.gpu.is_some());
    let has_builds = target.packages.iter().any(|package| !package.is_wheel());
    if target.is_cpu() || !(has_gpu_wheels || has_builds) {
        return Ok(warnings);
    }
    if (has_gpu_wheels || target.gpus.is_some())
        && let Ok(machine) = target::this_machine(context)
        && !machine.is_cpu()
        && let Some(reason) = target::installed_obstacle(context, target, &machine)
    {
        warnings.push(Warning::new(
            WarningCode::DoesNotRun,
            format!("target {} does not run on {machine}: {reason}", target.name),
        ));
        warnings.extend(target::device_order_warning(context.machine()?));
    }
    if has_gpu_wheels {
        warnings.extend(doctor::cuda_startup_warnings(context)?);
    }
    Ok(warnings)
}

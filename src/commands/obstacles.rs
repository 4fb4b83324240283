//! What would keep a target's environment from working on this machine, for `install` and `run`.

use crate::context::Context;
use crate::error::Result;
use crate::model::{Warning, WarningCode};
use crate::project::LockedTarget;
use crate::{doctor, target};

/// These checks read none of the environment's files, so that `run` starts fast.
pub(super) fn obstacles(context: &Context, target: &LockedTarget) -> Result<Vec<Warning>> {
    let mut warnings = Vec::new();
    if target.is_cpu() || target.packages.iter().all(|package| package.gpu.is_none()) {
        return Ok(warnings);
    }
    if let Ok(machine) = target::this_machine(context)
        && !machine.is_cpu()
        && let Some(reason) = target.incompatibility(&machine)
    {
        warnings.push(Warning::new(
            WarningCode::DoesNotRun,
            format!("target {} does not run on {machine}: {reason}", target.name),
        ));
    }
    warnings.extend(doctor::cuda_startup_warnings(context)?);
    Ok(warnings)
}

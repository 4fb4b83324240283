//! Is there a driver that suits the GPU, and can a GPU be seen?

use super::driver_library::installed_version;
use crate::doctor::check_context::CheckContext;
use crate::doctor::finding::{Finding, FindingCode, Severity, needs_administrator};
use crate::machine::Device;
use crate::model::UnsupportedGpu;

const NO_GPU_FIX: &str = "to judge for another machine, name it: \
    gpuenv doctor --gpu \"RTX 3090\" --driver 570\n\
    in a container, start it with --gpus all (Docker) or --nv (Apptainer)";

/// Only the first cause is reported, since it would explain the later ones.
pub fn check(context: &CheckContext) -> Vec<Finding> {
    if !context.uses_cuda() {
        return Vec::new();
    }
    let finding = unsupported_driver(context)
        .or_else(|| slurm_job_without_gpu(context))
        .or_else(|| hidden_by_variable(context))
        .or_else(|| missing_driver_or_gpu(context));
    finding.into_iter().collect()
}

fn unsupported_driver(context: &CheckContext) -> Option<Finding> {
    let machine = context.machine;
    let gpus = machine.gpus();
    let driver = match machine.driver {
        Some(driver) => driver,
        // A kernel module that finds no GPU to run unloads itself, and leaves only its library.
        None if context.is_this_machine && !gpus.is_empty() => installed_version(context)?,
        None => return None,
    };
    let all = gpus
        .into_iter()
        .filter_map(|gpu| UnsupportedGpu::check(gpu, driver));
    let is_seen_running =
        |one: &UnsupportedGpu| machine.is_seen_running(one.gpu.capability, driver);
    let unsupported = all.min_by_key(is_seen_running)?;
    let code = FindingCode::DriverUnsupported;
    if is_seen_running(&unsupported) {
        let message = format!("{unsupported} by NVIDIA's table, although this driver lists it");
        let fix = "nothing, if `gpuenv doctor --run` starts a kernel on that machine";
        return Some(Finding::warning(code, message).with_fix(fix));
    }
    let request = format!("On this machine {unsupported}. Could you install such a driver?");
    Some(Finding::error(code, unsupported.to_string()).with_fix(needs_administrator(&request)))
}

fn slurm_job_without_gpu(context: &CheckContext) -> Option<Finding> {
    let variables = &context.variables;
    let asked_for_none = variables.is_in_slurm_job && !variables.slurm_job_has_gpus;
    if !context.is_this_machine || !asked_for_none || context.machine.has_visible_device() {
        return None;
    }
    let message = "this Slurm job asked for no GPU, so it was given none";
    let fix = "add --gres=gpu:1 to srun or sbatch";
    Some(Finding::error(FindingCode::DeviceHidden, message).with_fix(fix))
}

fn hidden_by_variable(context: &CheckContext) -> Option<Finding> {
    let machine = context.machine;
    let last_number = machine.devices.len().checked_sub(1)?;
    let message = match (
        &machine.visibility_fault,
        &context.variables.cuda_visible_devices,
    ) {
        (Some(fault), Some(list)) if context.is_this_machine => {
            format!("CUDA_VISIBLE_DEVICES is `{list}`: {fault}")
        }
        (Some(fault), _) => format!("CUDA_VISIBLE_DEVICES: {fault}"),
        (None, _) if machine.has_visible_device() => return None,
        (None, _) => "CUDA_VISIBLE_DEVICES is empty, which hides every GPU".to_owned(),
    };
    let severity = if machine.has_visible_device() {
        Severity::Warning
    } else {
        Severity::Error
    };
    let fix = format!("unset CUDA_VISIBLE_DEVICES  # or use numbers from 0 to {last_number}");
    Some(Finding::new(severity, FindingCode::DeviceHidden, message).with_fix(fix))
}

fn missing_driver_or_gpu(context: &CheckContext) -> Option<Finding> {
    let machine = context.machine;
    // A description may leave either out, and a mismatch has a finding of its own.
    if !context.is_this_machine || machine.driver_mismatch {
        return None;
    }
    // No GPU at all is only a warning, since this may be a login node.
    let finding = match (machine.driver, machine.devices.first()) {
        (Some(_), Some(_)) => return None,
        (None, Some(device)) => return Some(gpu_without_driver(device)),
        (Some(_), None) => {
            Finding::warning(FindingCode::DeviceHidden, "the NVIDIA driver shows no GPU")
        }
        (None, None) => Finding::warning(
            FindingCode::NoDriver,
            "this machine has no NVIDIA driver, and no NVIDIA GPU that can be seen",
        ),
    };
    Some(finding.with_fix(NO_GPU_FIX))
}

fn gpu_without_driver(device: &Device) -> Finding {
    let name = device.name.as_deref().unwrap_or("an NVIDIA GPU");
    let last_branch = device
        .capability
        .and_then(|capability| capability.last_driver_branch());
    let caveat = match last_branch {
        Some(branch) => format!(" (branch {branch} is the last for this GPU)"),
        None => String::new(),
    };
    let message = format!("{name} is on the PCI bus, and no NVIDIA driver is loaded");
    Finding::error(FindingCode::NoDriver, message).with_fix(needs_administrator(&format!(
        "This machine has {name} and no working NVIDIA driver. Could you install one{caveat}?"
    )))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::doctor::testing::Case;
    use crate::machine::VisibilityFault;

    fn here(gpus: &[&str]) -> Case {
        Case {
            is_this_machine: true,
            ..Case::default().on(gpus, "470")
        }
    }

    #[test]
    fn a_visible_gpu_with_a_driver_is_fine() {
        assert!(check(&here(&["T4"]).context()).is_empty());
    }

    #[test]
    fn a_slurm_job_without_a_gpu_is_told_to_ask_for_one() {
        let mut case = here(&[]);
        case.variables.is_in_slurm_job = true;
        assert_eq!(
            check(&case.context())[0].fix,
            "add --gres=gpu:1 to srun or sbatch"
        );
    }

    #[test]
    fn this_shells_slurm_job_says_nothing_of_a_described_machine() {
        let mut case = Case::default();
        case.variables.is_in_slurm_job = true;
        assert!(check(&case.context()).is_empty());
    }

    #[test]
    fn hiding_every_gpu_is_an_error() {
        let mut case = here(&["T4"]);
        case.machine.devices[0].hidden = true;
        assert_eq!(check(&case.context())[0].severity, Severity::Error);
    }

    #[test]
    fn a_bad_entry_that_leaves_a_gpu_visible_is_a_warning() {
        let mut case = here(&["T4"]);
        case.machine.visibility_fault = Some(VisibilityFault::NoSuchDevice("1".into()));
        assert_eq!(check(&case.context())[0].severity, Severity::Warning);
    }

    #[test]
    fn the_request_for_a_driver_names_an_old_gpus_last_branch() {
        let mut case = here(&["K40"]);
        case.machine.driver = None;
        let fix = check(&case.context()).remove(0).fix;
        assert!(fix.contains("branch 470 is the last"), "{fix}");
    }
}

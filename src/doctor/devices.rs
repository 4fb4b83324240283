//! Is there a driver, do its two halves match, and can a GPU be seen?

use super::loader::Loader;
use super::{CheckContext, Finding, Severity, ask_administrator};
use crate::cuda::Driver;
use crate::disk;
use crate::machine::kernel_module;
use crate::text::{self, shell_quote};

pub fn check(patient: &CheckContext) -> Vec<Finding> {
    if !patient.uses_cuda() {
        return Vec::new();
    }
    halves(patient)
        .into_iter()
        .chain(hidden(patient).or_else(|| no_driver(patient)))
        .collect()
}

/// The kernel module and the library that CUDA programs would load.
fn halves(patient: &CheckContext) -> Option<Finding> {
    let machine = patient.machine;
    let module = patient
        .is_here
        .then(kernel_module)
        .flatten()
        .or(machine.driver);
    let loader = Loader::new(None);
    let library = (patient.is_here && module.is_some())
        .then(|| loader.find("libcuda.so.1", &[], &[]))
        .flatten()
        .map(|(path, _)| path);
    let real = library.as_ref().and_then(|path| path.canonicalize().ok());
    let version = real.as_ref().and_then(|real| {
        disk::file_name(real)
            .strip_prefix("libcuda.so.")?
            .parse::<Driver>()
            .ok()
    });
    let differs = module
        .zip(version)
        .filter(|(module, version)| module != version);
    let folder = library.as_ref().and_then(|path| path.parent());
    let without = || {
        let rest = text::join(
            loader
                .library_path
                .iter()
                .filter(|other| Some(other.as_path()) != folder)
                .map(|other| other.display()),
            ":",
        );
        format!("export LD_LIBRARY_PATH={}", shell_quote(&rest))
    };
    if let Some(stub) = real
        .as_ref()
        .filter(|real| real.iter().any(|part| part == "stubs"))
    {
        return Some(Finding::error(
            super::FindingCode::LibraryShadowed,
            format!(
                "{} would be loaded in place of the driver's library, and it is only for linking",
                stub.display()
            ),
            without(),
        ));
    }
    if let Some(((module, version), real)) = differs.zip(real.as_ref()).filter(|(_, real)| {
        real.iter()
            .any(|part| part.to_string_lossy().contains("compat"))
    }) {
        // NVIDIA's forward compatibility package works only on data-centre GPUs, and only over an older module.
        let is_desktop = |name: &String| {
            ["geforce", "titan", "quadro", "gtx", "rtx"]
                .iter()
                .any(|line| name.to_lowercase().contains(line))
        };
        let desktop = machine
            .visible()
            .filter_map(|device| device.name.as_ref())
            .find(|name| is_desktop(name));
        let why = desktop
            .map(|name| format!("it does not work on a {name} (error 804)"))
            .or((version < module)
                .then(|| "it works only over an older one (error 803)".to_owned()))?;
        let message = format!(
            "{} is the forward compatibility library {version}, the kernel module is {module}, and {why}",
            real.display()
        );
        let fix = if loader
            .library_path
            .iter()
            .any(|other| Some(other.as_path()) == folder)
        {
            without()
        } else {
            format!(
                "in the container: rm -r {} && ldconfig",
                shell_quote(&folder?.to_string_lossy())
            )
        };
        return Some(Finding::error(
            super::FindingCode::DriverLibraryMismatch,
            message,
            fix,
        ));
    }
    if differs.is_none() && !machine.driver_mismatch {
        return None;
    }
    let module = module.map_or("of another version".to_owned(), |module| module.to_string());
    let library = patient
        .library_version
        .map(str::to_owned)
        .or(differs.map(|(_, version)| version.to_string()))
        .unwrap_or("of another version".into());
    let facts = format!(
        "the loaded NVIDIA kernel module is {module}, and the driver's library is {library}"
    )
    .replacen(
        "of another version, and the driver's library is of another version",
        "not of the same version as the driver's library",
        1,
    );
    let words = format!(
        "On this machine {facts}, so CUDA cannot start. The driver was probably updated without a restart. Could you restart the machine, or reload the module?"
    );
    Some(Finding::error(
        super::FindingCode::DriverLibraryMismatch,
        facts,
        ask_administrator(&words),
    ))
}

fn hidden(patient: &CheckContext) -> Option<Finding> {
    let (machine, variable) = (patient.machine, |name: &str| {
        std::env::var(name).ok().filter(|_| patient.is_here)
    });
    let sees_none = machine.visible().next().is_none();
    let has_asked = ["SLURM_JOB_GPUS", "SLURM_STEP_GPUS", "SLURM_GPUS_ON_NODE"]
        .iter()
        .any(|name| variable(name).is_some());
    if sees_none && variable("SLURM_JOB_ID").is_some() && !has_asked {
        return Some(Finding::error(
            super::FindingCode::DeviceHidden,
            "this Slurm job asked for no GPU, so it was given none",
            "add --gres=gpu:1 to srun or sbatch",
        ));
    }
    let list =
        variable("CUDA_VISIBLE_DEVICES").map_or(String::new(), |list| format!(" is `{list}`"));
    let fix = format!(
        "unset CUDA_VISIBLE_DEVICES  # or use numbers from 0 to {}",
        machine.devices.len().checked_sub(1)?
    );
    match &machine.visibility_fault {
        Some(fault) => Some(Finding::new(
            if sees_none {
                Severity::Error
            } else {
                Severity::Warning
            },
            super::FindingCode::DeviceHidden,
            format!("CUDA_VISIBLE_DEVICES{list}: {fault}"),
            fix,
        )),
        None => sees_none.then(|| {
            Finding::error(
                super::FindingCode::DeviceHidden,
                "CUDA_VISIBLE_DEVICES is empty, which hides every GPU",
                fix,
            )
        }),
    }
}

fn no_driver(patient: &CheckContext) -> Option<Finding> {
    let machine = patient.machine;
    if !patient.is_here
        || machine.driver_mismatch
        || (machine.driver.is_some() && !machine.devices.is_empty())
    {
        return None;
    }
    let Some(device) = machine.devices.first() else {
        let cause = if machine.driver.is_some() {
            "the NVIDIA driver shows no GPU"
        } else {
            "this machine has no NVIDIA driver, and no NVIDIA GPU that can be seen"
        };
        let fix = "to judge for another machine, name it: gpuenv doctor --gpu \"RTX 3090\" --driver 570\nin a container, start it with --gpus all (Docker) or --nv (Apptainer)";
        return Some(Finding::new(
            Severity::Warning,
            if machine.driver.is_some() {
                super::FindingCode::DeviceHidden
            } else {
                super::FindingCode::NoDriver
            },
            cause,
            fix,
        ));
    };
    let name = device.name.as_deref().unwrap_or("an NVIDIA GPU");
    let branch = device
        .capability
        .and_then(|it| it.last_driver_branch())
        .map_or(String::new(), |last| {
            format!(" (branch {last} is the last for this GPU)")
        });
    Some(Finding::error(
        super::FindingCode::NoDriver,
        format!("{name} is on the PCI bus, and no NVIDIA driver is loaded"),
        ask_administrator(&format!(
            "This machine has {name} and no working NVIDIA driver. Could you install one{branch}?"
        )),
    ))
}

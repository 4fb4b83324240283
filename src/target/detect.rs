//! Describing this machine, a pasted report or a cluster, and saving that as targets.

use std::path::Path;

use crate::context::Context;
use crate::error::{Error, ErrorCode, Result};
use crate::machine::{self, Device, GpuType, Machine, PastedReport, Probe};
use crate::model::{Warning, WarningCode};
use crate::project::{Manifest, ManifestEditor, TargetName};
use crate::target::spec::{TargetFlags, known_gpus};
use crate::text;

/// Reads a report from a file, or from standard input for `-`. With `for_doctor`, an error message alone is enough.
pub fn read_report(context: &Context, path: &Path, for_doctor: bool) -> Result<PastedReport> {
    let (name, pasted) = match path == Path::new("-") {
        true => (
            "the input".to_owned(),
            text::read_from(std::io::stdin().lock(), "the input", 10_000_000)?,
        ),
        false => (path.display().to_string(), text::read(path, 10_000_000)?),
    };
    let report = PastedReport::parse(&pasted, context.catalog()?.gpus()?);
    if report.has_machine()
        || (for_doctor && (!report.symptoms.is_empty() || report.framework_version.is_some()))
    {
        return Ok(report);
    }
    let command = if for_doctor {
        "python -m torch.utils.collect_env; nvidia-smi"
    } else {
        "nvidia-smi; nvidia-smi -L"
    };
    Err(Error::input(
        ErrorCode::NoMachine,
        format!("{name} names no GPU and no driver"),
    )
    .hint(format!("paste the output of: {command}")))
}

/// Lets the flags fill in or replace what was found.
pub fn amend(context: &Context, mut machine: Machine, flags: &TargetFlags) -> Result<Machine> {
    if let Some(gpus) = flags.named_gpus(context)? {
        if gpus.is_empty() {
            machine = Machine {
                platform: machine.platform,
                glibc: machine.glibc.filter(|_| flags.platform().is_linux()),
                ..Machine::default()
            };
        }
        machine.devices = gpus.into_iter().map(Device::from).collect();
    }
    if let Some(driver) = flags.driver {
        (machine.driver, machine.cuda) = (Some(driver), Some(driver.level()));
    }
    Ok(Machine {
        glibc: flags.glibc.or(machine.glibc),
        platform: flags.platform.or(machine.platform),
        ..machine
    })
}

/// What a description leaves open, and how to supply it.
pub fn gaps(context: &Context, machine: &Machine) -> Result<Vec<Warning>> {
    let mut warnings = Vec::new();
    for name in machine
        .visible()
        .filter(|device| device.capability.is_none())
        .map(|device| device.name.as_deref())
    {
        let cause = name
            .and_then(|name| context.catalog().ok()?.gpus().ok()?.find(name).err())
            .map_or("a GPU has no name".to_owned(), |error| error.message);
        let warning = Warning::new(
            WarningCode::UnknownGpu,
            format!("{cause}; name it with --gpu, such as --gpu \"RTX 3090\" or --gpu 8.6"),
        );
        warnings.extend((!warnings.contains(&warning)).then_some(warning));
    }
    warnings.extend(machine.driver_mismatch.then(|| Warning::new(WarningCode::DriverLibraryMismatch, "the driver's library and its kernel module differ; `gpuenv doctor` has the words to send to an administrator")));
    warnings.extend(machine.visibility_fault.as_ref().map(|fault| {
        Warning::new(
            WarningCode::DeviceHidden,
            format!("CUDA_VISIBLE_DEVICES: {fault}"),
        )
    }));
    let is_mixed = machine
        .devices
        .windows(2)
        .any(|pair| pair[0].capability != pair[1].capability)
        && machine.devices.iter().any(|device| device.hidden);
    let by_number = std::env::var("CUDA_VISIBLE_DEVICES")
        .is_ok_and(|list| list.starts_with(|c: char| c.is_ascii_digit()));
    if is_mixed && by_number && std::env::var("CUDA_DEVICE_ORDER").as_deref() != Ok("PCI_BUS_ID") {
        warnings.push(Warning::new(WarningCode::DeviceOrder, "the GPUs differ, and CUDA numbers the fastest first; gpuenv's numbers hold with CUDA_DEVICE_ORDER=PCI_BUS_ID"));
    }
    Ok(warnings)
}

/// One GPU type of a cluster.
pub struct Node {
    pub kind: GpuType,
    pub machine: Result<Machine>,
    pub probed: bool,
}

pub fn cluster(
    context: &Context,
    partition: Option<&str>,
    probe: Option<&Probe>,
    flags: &TargetFlags,
) -> Result<Vec<Node>> {
    let (types, table) = (machine::list_types(partition)?, context.catalog()?.gpus()?);
    let by_name = |kind: &GpuType| {
        let name = kind.name.as_deref().ok_or_else(|| {
            Error::input(
                ErrorCode::UnknownGpu,
                format!(
                    "the GPUs of partition {} have no type",
                    text::list(&kind.partitions)
                ),
            )
        });
        let gpu = name
            .and_then(|name| table.find(name))
            .map_err(|error| Error {
                hints: vec!["add --probe, which asks a node of that type".into()],
                ..error
            })?;
        Ok(Machine {
            devices: vec![gpu.into()],
            ..Machine::default()
        })
    };
    let machines = match probe {
        Some(probe) => {
            context.progress.note(&format!(
                "Asking one node of each type through srun: {}",
                text::list(types.iter().map(GpuType::label))
            ));
            machine::probe(&types, probe)?
        }
        None => types.iter().map(by_name).collect(),
    };
    let flags = TargetFlags {
        gpus: Vec::new(),
        cpu: false,
        ..flags.clone()
    };
    Ok(types
        .into_iter()
        .zip(machines)
        .map(|(kind, machine)| Node {
            kind,
            machine: machine.and_then(|it| amend(context, it, &flags)),
            probed: probe.is_some(),
        })
        .collect())
}

/// Adds or updates targets in the manifest, and starts one if there is none.
pub fn save(context: &Context, targets: &[(TargetName, &Machine)]) -> Result<std::path::PathBuf> {
    let path =
        Manifest::locate(&context.folder).unwrap_or_else(|| context.folder.join(Manifest::FILE));
    let (mut editor, table) = (ManifestEditor::open(&path)?, context.catalog()?.gpus()?);
    for (name, machine) in targets {
        // A name is written only if it will be read as the same GPU.
        let written = |gpu: crate::model::Gpu| {
            if table
                .find(&gpu.name)
                .is_ok_and(|found| found.capability == gpu.capability)
            {
                gpu.name
            } else {
                gpu.capability.to_string()
            }
        };
        let gpus: Vec<_> = known_gpus(machine)?.into_iter().map(written).collect();
        if gpus.is_empty() && (machine.cuda.is_some() || !machine.devices.is_empty()) {
            return Err(
                Error::input(ErrorCode::UnknownGpu, "there is no GPU to save")
                    .hint("name it with --gpu, or pass --cpu for a target with CPU builds"),
            );
        }
        editor.set_target(
            name,
            &gpus,
            machine.oldest_driver().filter(|_| !gpus.is_empty()),
            machine.glibc,
            machine.platform,
        )?;
    }
    editor.manifest()?;
    editor.save().map(|()| path)
}

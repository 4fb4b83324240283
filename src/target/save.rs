//! Saving machines as targets in the manifest.

use std::path::PathBuf;

use crate::catalog::GpuTable;
use crate::context::Context;
use crate::error::{Error, ErrorCode, Result};
use crate::machine::Machine;
use crate::model::Gpu;
use crate::project::{DeclaredHardware, Manifest, ManifestEditor, TargetName};

/// Adds or updates targets in the manifest, and starts one if there is none. Returns its path.
pub fn save_targets(context: &Context, targets: &[(TargetName, &Machine)]) -> Result<PathBuf> {
    let path =
        Manifest::locate(&context.folder).unwrap_or_else(|| context.folder.join(Manifest::FILE));
    let mut editor = ManifestEditor::open(&path, &*context.progress)?;
    let table = context.catalog()?.gpus()?;
    for (name, machine) in targets {
        let gpus = gpus_to_save(machine, table)?;
        let driver = if gpus.is_empty() {
            None
        } else {
            machine.oldest_driver()
        };
        let hardware = DeclaredHardware {
            gpus,
            driver,
            glibc: machine.glibc,
            platform: machine.platform,
        };
        editor.declare_target(name, &hardware)?;
    }
    // Never write a manifest that could not be read back.
    editor.manifest()?;
    editor.save()?;
    Ok(path)
}

fn gpus_to_save(machine: &Machine, table: &GpuTable) -> Result<Vec<String>> {
    let gpus = machine.known_gpus()?;
    // A machine with a driver, or with hidden GPUs, is hardly meant as a CPU target.
    if gpus.is_empty() && (machine.cuda.is_some() || !machine.devices.is_empty()) {
        return Err(
            Error::input(ErrorCode::UnknownGpu, "there is no GPU to save")
                .hint("name it with --gpu, or pass --cpu for a target with CPU builds"),
        );
    }
    Ok(gpus.into_iter().map(|gpu| spelling(gpu, table)).collect())
}

/// A GPU's name if that will be read back as the same capability, and else the capability.
fn spelling(gpu: Gpu, table: &GpuTable) -> String {
    match table.find(&gpu.name) {
        Ok(found) if found.capability == gpu.capability => gpu.name,
        _ => gpu.capability.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::target::testing::{context, detected};

    fn saved(machine: &Machine) -> Result<Vec<String>> {
        gpus_to_save(machine, context().catalog()?.gpus()?)
    }

    #[test]
    fn a_name_that_the_catalog_lacks_is_saved_as_its_capability() {
        let mut machine = detected(&["T4"]);
        machine.devices[0].name = Some("NVIDIA Graphics Device".into());
        assert_eq!(saved(&machine).unwrap(), ["7.5"]);
    }

    #[test]
    fn a_machine_whose_gpus_are_hidden_is_not_saved_as_a_cpu_target() {
        let mut machine = detected(&["T4"]);
        machine.devices[0].hidden = true;
        assert_eq!(saved(&machine).unwrap_err().code, ErrorCode::UnknownGpu);
    }
}

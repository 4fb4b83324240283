//! Does the `libcuda` that programs would load go with the driver's kernel module?

use std::path::PathBuf;

use crate::cuda::Driver;
use crate::disk;
use crate::doctor::check_context::CheckContext;
use crate::doctor::finding::{Finding, FindingCode, needs_administrator};
use crate::doctor::loader::Loader;
use crate::machine::{Machine, kernel_module};
use crate::model::UnsupportedGpu;
use crate::text::shell_quote;

pub fn check(context: &CheckContext) -> Vec<Finding> {
    if !context.uses_cuda() {
        return Vec::new();
    }
    let finding = if context.is_this_machine {
        check_this_machine(context)
    } else {
        reported_mismatch(context, context.machine.driver)
    };
    finding.into_iter().collect()
}

/// The version of the driver's library that programs would load.
pub(super) fn installed_version(context: &CheckContext) -> Option<Driver> {
    let library = DriverLibrary::find(&Loader::new(&context.variables.library_path, None))?;
    library
        .version
        .filter(|_| !library.is_forward_compatibility())
}

fn check_this_machine(context: &CheckContext) -> Option<Finding> {
    if context.machine.compat.is_some() {
        return None;
    }
    let loader = Loader::new(&context.variables.library_path, None);
    let module = kernel_module().or(context.machine.driver);
    if let Some(module) = module
        && let Some(library) = DriverLibrary::find(&loader)
    {
        if library.is_stub() {
            return Some(stub_shadows_driver(&loader, &library));
        }
        if let Some(version) = library.version.filter(|&version| version != module) {
            if library.is_forward_compatibility() {
                return unusable_compatibility(context.machine, &loader, &library, version, module);
            }
            return Some(mismatch(Some(module), Some(&version.to_string())));
        }
    }
    reported_mismatch(context, module)
}

/// The `libcuda.so.1` that the loader finds.
struct DriverLibrary {
    folder: PathBuf,
    /// The file that it links to, whose name has the version: `libcuda.so.570.86.15`.
    real_path: PathBuf,
    version: Option<Driver>,
}

impl DriverLibrary {
    fn find(loader: &Loader) -> Option<Self> {
        let path = loader.find("libcuda.so.1", &[], &[])?.path;
        let real_path = path.canonicalize().ok()?;
        let version = disk::file_name(&real_path).strip_prefix("libcuda.so.");
        Some(Self {
            folder: path.parent()?.to_owned(),
            version: version.and_then(|version| version.parse().ok()),
            real_path,
        })
    }

    /// A toolkit has an empty `libcuda` to link against.
    fn is_stub(&self) -> bool {
        self.real_path.iter().any(|part| part == "stubs")
    }

    /// NVIDIA's containers bring a newer `libcuda`, which is meant to run over an older module.
    fn is_forward_compatibility(&self) -> bool {
        self.real_path.to_string_lossy().contains("compat")
    }
}

fn drop_from_library_path(loader: &Loader, library: &DriverLibrary) -> String {
    let rest = loader.library_path_without(&library.folder);
    format!("export LD_LIBRARY_PATH={}", shell_quote(&rest))
}

fn stub_shadows_driver(loader: &Loader, stub: &DriverLibrary) -> Finding {
    let message = format!(
        "{} would be loaded in place of the driver's library, and it is only for linking",
        stub.real_path.display()
    );
    Finding::error(FindingCode::LibraryShadowed, message)
        .with_fix(drop_from_library_path(loader, stub))
}

/// Forward compatibility works only on data-centre GPUs that it knows, and only over an older module.
fn unusable_compatibility(
    machine: &Machine,
    loader: &Loader,
    library: &DriverLibrary,
    version: Driver,
    module: Driver,
) -> Option<Finding> {
    let mut desktops = machine
        .visible()
        .filter(|device| !device.is_for_data_centres());
    let mut gpus = machine.gpus().into_iter();
    let reason = if let Some(name) = desktops.find_map(|device| device.name.as_deref()) {
        format!("it does not work on a {name} (error 804)")
    } else if version < module {
        "it works only over an older one (error 803)".to_owned()
    } else {
        gpus.find_map(|gpu| UnsupportedGpu::check(gpu, version))?
            .to_string()
    };
    let message = format!(
        "{} is the forward compatibility library {version}, the kernel module is {module}, \
         and {reason}",
        library.real_path.display()
    );
    let fix = if loader.library_path().contains(&library.folder) {
        drop_from_library_path(loader, library)
    } else {
        let folder = shell_quote(&library.folder.to_string_lossy());
        format!("in the container: rm -r {folder} && ldconfig")
    };
    Some(Finding::error(FindingCode::DriverLibraryMismatch, message).with_fix(fix))
}

/// The mismatch that NVML or a pasted report told of, if any.
fn reported_mismatch(context: &CheckContext, module: Option<Driver>) -> Option<Finding> {
    if !context.machine.driver_mismatch {
        return None;
    }
    Some(mismatch(module, context.library_version))
}

fn mismatch(module: Option<Driver>, library: Option<&str>) -> Finding {
    const UNKNOWN: &str = "of another version";
    let comparison = if module.is_none() && library.is_none() {
        "not of the same version as the driver's library".to_owned()
    } else {
        let module = module.map_or(UNKNOWN.to_owned(), |module| module.to_string());
        let library = library.unwrap_or(UNKNOWN);
        format!("{module}, and the driver's library is {library}")
    };
    let message = format!("the loaded NVIDIA kernel module is {comparison}");
    let fix = needs_administrator(&format!(
        "On this machine {message}, so CUDA cannot start. The driver was probably updated \
         without a restart. Could you restart the machine, or reload the module?"
    ));
    Finding::error(FindingCode::DriverLibraryMismatch, message).with_fix(fix)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::doctor::testing::{Case, machine};

    /// The finding for version 535 of the compatibility library, which is on `LD_LIBRARY_PATH`.
    fn with_compat_535(gpu: &str, module: &str) -> Option<Finding> {
        let version = "535.104.05".parse().unwrap();
        let library = DriverLibrary {
            folder: "/compat".into(),
            real_path: "/compat/libcuda.so.535.104.05".into(),
            version: Some(version),
        };
        let loader = Loader::new(&["/compat".into(), "/opt".into()], None);
        let machine = machine(&[gpu], module);
        unusable_compatibility(
            &machine,
            &loader,
            &library,
            version,
            module.parse().unwrap(),
        )
    }

    #[test]
    fn forward_compatibility_is_fine_on_a_data_centre_gpu_with_an_older_module() {
        assert!(with_compat_535("A100", "470.82.01").is_none());
    }

    #[test]
    fn forward_compatibility_fails_on_a_desktop_gpu() {
        let finding = with_compat_535("RTX 3090", "470.82.01").unwrap();
        assert!(finding.message.ends_with("(error 804)"), "{finding:?}");
    }

    #[test]
    fn forward_compatibility_fails_over_a_newer_module() {
        let finding = with_compat_535("A100", "570.86.15").unwrap();
        assert_eq!(finding.fix, "export LD_LIBRARY_PATH=/opt");
    }

    #[test]
    fn forward_compatibility_does_not_bring_back_a_dropped_gpu() {
        let finding = with_compat_535("Tesla K80", "470.82.01").unwrap();
        assert!(
            finding.message.ends_with("driver 470 or earlier"),
            "{finding:?}"
        );
    }

    fn reported(mut case: Case) -> String {
        case.machine.driver_mismatch = true;
        check(&case.context()).remove(0).message
    }

    #[test]
    fn a_mismatch_names_the_version_that_is_known() {
        let case = Case {
            library_version: Some("550.54"),
            ..Case::default()
        };
        assert_eq!(
            reported(case),
            "the loaded NVIDIA kernel module is of another version, \
             and the driver's library is 550.54"
        );
    }

    #[test]
    fn a_mismatch_of_two_unknown_versions_says_only_that_they_differ() {
        assert_eq!(
            reported(Case::default()),
            "the loaded NVIDIA kernel module is not of the same version as the driver's library"
        );
    }
}

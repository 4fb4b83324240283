//! The targets that a lock must have, and whether it has them.

use super::change::TargetChange;
use super::flags::TargetFlags;
use super::overlay::{FlagOverlay, LocalHardware};
use crate::build::has_file_changed;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::model::{Glibc, Gpu, Hardware, PythonRequest, Target, distinct_gpus};
use crate::project::{Lock, LockedTarget, Manifest, TargetName};

/// A target before its Python is chosen.
#[derive(Debug, Clone)]
pub struct TargetSpec {
    pub name: TargetName,
    pub hardware: Hardware,
    /// False when nobody has said what GPU there is.
    pub gpus_known: bool,
    /// From `--python`.
    pub python: Option<PythonRequest>,
}

/// What the target `local` is when the lock has it and no flag describes it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LocalTarget {
    /// The machine that the lock remembers, so that a lock stays valid on another machine.
    Remembered,
    /// This machine if it has a GPU, and else the one that the lock remembers.
    Redetect,
}

impl TargetSpec {
    /// How this target differs from its entries in the lock. Empty if the lock is up to date.
    pub fn changes(&self, manifest: &Manifest, lock: Option<&Lock>) -> Vec<TargetChange> {
        let entries = lock.map_or(&[][..], |lock| lock.entries_of(&self.name));
        if entries.is_empty() {
            return vec![TargetChange::NotLocked];
        }
        let asked = manifest.asked(self.name.as_str());
        let changes_of = |locked: &LockedTarget| {
            let mut changes = Vec::new();
            for entry in asked.added_since(&locked.asked) {
                changes.push(TargetChange::Added(entry));
            }
            for entry in asked.removed_since(&locked.asked) {
                changes.push(TargetChange::Removed(entry));
            }
            changes.extend(self.machine_changes(locked));
            changes
        };
        // The entries differ among themselves only after a bad merge, so one of them is reported.
        let mut by_entry = entries.iter().map(changes_of);
        by_entry
            .find(|changes| !changes.is_empty())
            .unwrap_or_default()
    }

    /// [`Self::changes`], and any local wheel or archive that has other bytes than were locked.
    pub fn changes_with_files(
        &self,
        context: &Context,
        manifest: &Manifest,
        lock: &Lock,
    ) -> Vec<TargetChange> {
        let mut changes = self.changes(manifest, Some(lock));
        let entries = lock.entries_of(&self.name).iter();
        let mut packages = entries.flat_map(|entry| &entry.packages);
        if let Some(package) = packages.find(|one| has_file_changed(context, manifest.root(), one))
        {
            changes.push(TargetChange::LocalFile(package.name.clone()));
        }
        let mut entries = lock.entries_of(&self.name).iter();
        if let Some(name) = entries.find_map(LockedTarget::missing_tool) {
            changes.push(TargetChange::MissingTool(name));
        }
        changes
    }

    fn machine_changes(&self, locked: &LockedTarget) -> Vec<TargetChange> {
        let old = locked.hardware();
        let new = &self.hardware;
        let mut changes = Vec::new();
        // A GPU of another name and the same capability runs the same builds.
        if !old.capabilities().eq(new.capabilities())
            || old.driver != new.driver
            || old.platform != new.platform
            || locked.gpus.is_some() != self.gpus_known
        {
            changes.push(TargetChange::Hardware {
                old: old.clone(),
                new: new.clone(),
            });
        }
        if old.glibc != new.glibc {
            changes.push(TargetChange::Glibc {
                old: old.glibc,
                new: new.glibc,
            });
        }
        if let Some(python) = &self.python
            && !python.accepts(locked.python)
        {
            changes.push(TargetChange::Python {
                old: locked.python,
                new: python.clone(),
            });
        }
        changes
    }
}

/// The manifest's targets, sorted by name. `local` joins them if there are none, if flags describe
/// it, or if the lock remembers its GPUs.
pub fn target_specs(
    context: &Context,
    manifest: &Manifest,
    lock: Option<&Lock>,
    flags: &TargetFlags,
    local: LocalTarget,
) -> Result<Vec<TargetSpec>> {
    let mut specs = declared_specs(context, manifest)?;
    if manifest.declared(Target::LOCAL).is_some() {
        if flags.any() {
            return Err(Error::usage(
                "target flags describe the target `local`, which the manifest declares",
            )
            .hint("change [targets.local] there, or rename it"));
        }
        return Ok(specs);
    }
    let remembered = lock
        .and_then(|lock| lock.get(Target::LOCAL))
        .filter(|locked| locked.gpus.is_some() || specs.is_empty());
    if flags.any() || specs.is_empty() || remembered.is_some() {
        let described = local_hardware(context, remembered, flags, local)?;
        specs.push(TargetSpec {
            name: TargetName::local(),
            hardware: described.hardware,
            gpus_known: described.gpus_known,
            python: flags.python.clone(),
        });
        specs.sort_by(|a, b| a.name.cmp(&b.name));
    }
    Ok(specs)
}

fn declared_specs(context: &Context, manifest: &Manifest) -> Result<Vec<TargetSpec>> {
    let mut specs = Vec::new();
    for (name, declared) in &manifest.table.targets {
        let mut gpus = Vec::new();
        for gpu in declared.gpus.iter().flatten() {
            gpus.push(find_declared_gpu(context, manifest, gpu)?);
        }
        let driver = match declared.driver {
            _ if gpus.is_empty() => None,
            Some(driver) => Some(driver),
            None => return Err(lacks_driver(manifest, name)),
        };
        specs.push(TargetSpec {
            name: name.clone(),
            hardware: Hardware {
                gpus: distinct_gpus(gpus),
                driver,
                platform: declared.platform.unwrap_or_default(),
                glibc: declared.glibc.unwrap_or(Glibc::DEFAULT),
            },
            gpus_known: true,
            python: None,
        });
    }
    Ok(specs)
}

/// Looks a GPU up. An error points at its line in the manifest.
fn find_declared_gpu(context: &Context, manifest: &Manifest, name: &str) -> Result<Gpu> {
    let table = context.catalog()?.gpus()?;
    table.find(name).map_err(|error| Error {
        code: error.code,
        hints: error.hints,
        ..manifest.error_at(name, &error.message)
    })
}

fn lacks_driver(manifest: &Manifest, name: &TargetName) -> Error {
    let message = format!("target {name} has no `driver`");
    manifest
        .error_at(&format!("targets.{name}"), &message)
        .hint(
            "add the oldest driver that it must serve, such as driver = \"570\"; \
             nvidia-smi on that machine shows it",
        )
        .hint("on a cluster, `gpuenv detect --slurm --probe --save` asks the nodes")
}

fn local_hardware(
    context: &Context,
    remembered: Option<&LockedTarget>,
    flags: &TargetFlags,
    local: LocalTarget,
) -> Result<LocalHardware> {
    let is_replaced =
        flags.any() || (local == LocalTarget::Redetect && !context.machine()?.gpus().is_empty());
    if !is_replaced && let Some(locked) = remembered {
        return Ok(LocalHardware {
            hardware: locked.hardware(),
            gpus_known: locked.gpus.is_some(),
        });
    }
    let this_machine = context.machine()?;
    let remembered = remembered
        .filter(|locked| locked.gpus.is_some())
        .map(LockedTarget::hardware);
    FlagOverlay::new(context, flags)?.for_local_target(this_machine, remembered)
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::target::testing::{context, gpu_flags, hardware, locked};

    const LAB: &str = "[targets.lab]\ngpus = [\"T4\"]\ndriver = \"470\"\n";

    fn manifest(source: &str) -> Manifest {
        Manifest::parse(Path::new("/project/gpuenv.toml"), source.to_owned()).unwrap()
    }

    fn specs(source: &str, lock: Option<&Lock>, flags: &TargetFlags) -> Result<Vec<TargetSpec>> {
        target_specs(
            &context(),
            &manifest(source),
            lock,
            flags,
            LocalTarget::Remembered,
        )
    }

    fn lab(hardware: Hardware) -> TargetSpec {
        TargetSpec {
            name: "lab".parse().unwrap(),
            hardware,
            gpus_known: true,
            python: None,
        }
    }

    /// How `spec` differs from a lock for a T4.
    fn changes(spec: &TargetSpec) -> Vec<String> {
        let changes = spec.machine_changes(&locked("lab", &["T4"]));
        changes.iter().map(ToString::to_string).collect()
    }

    #[test]
    fn declared_targets_need_no_local_one() {
        let specs = specs(LAB, None, &TargetFlags::default()).unwrap();
        let declared: Vec<_> = specs.into_iter().map(|spec| spec.hardware).collect();
        assert_eq!(declared, [hardware(&["T4"])]);
    }

    #[test]
    fn the_locks_local_target_is_kept_beside_declared_ones() {
        let lock = Lock::new(vec![locked("local", &["K40"])]);
        let specs = specs(LAB, Some(&lock), &TargetFlags::default()).unwrap();
        assert_eq!(specs[1].hardware, hardware(&["K40"]));
    }

    #[test]
    fn a_declared_gpu_needs_a_driver() {
        let error = specs(
            "[targets.lab]\ngpus = [\"T4\"]",
            None,
            &TargetFlags::default(),
        )
        .unwrap_err();
        assert!(error.message.contains("has no `driver`"), "{error:?}");
    }

    #[test]
    fn flags_cannot_redefine_a_declared_local_target() {
        let error = specs("[targets.local]\ngpus = []", None, &gpu_flags(&["T4"])).unwrap_err();
        assert!(
            error.message.contains("which the manifest declares"),
            "{error:?}"
        );
    }

    #[test]
    fn without_a_lock_a_target_is_out_of_date() {
        let changes = lab(hardware(&["T4"])).changes(&manifest(LAB), None);
        assert!(matches!(changes[..], [TargetChange::NotLocked]));
    }

    #[test]
    fn another_gpu_of_the_same_capability_is_no_change() {
        assert!(changes(&lab(hardware(&["RTX 2080"]))).is_empty());
    }

    #[test]
    fn another_glibc_is_a_change() {
        let spec = lab(Hardware {
            glibc: Glibc(17),
            ..hardware(&["T4"])
        });
        assert_eq!(changes(&spec), ["now has glibc 2.17, and had 2.28"]);
    }

    #[test]
    fn a_python_flag_is_a_change_only_if_it_excludes_the_locked_one() {
        let with_python = |request: &str| TargetSpec {
            python: Some(request.parse().unwrap()),
            ..lab(hardware(&["T4"]))
        };
        assert!(changes(&with_python(">=3.10")).is_empty());
        assert_eq!(
            changes(&with_python("3.10")),
            ["now has Python 3.10, and had 3.12"]
        );
    }
}

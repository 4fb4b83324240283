//! The targets that a lock must have, and whether it has them.

use crate::context::Context;
use crate::cuda::Driver;
use crate::error::{Error, ErrorCode, Result};
use crate::machine::{self, Machine};
use crate::model::{Glibc, Gpu, Hardware, Platform, PythonRequest, Target, distinct};
use crate::project::{Lock, LockedTarget, Manifest, TargetName};
use crate::text;

/// The flags that describe a machine in place of detection.
#[derive(Debug, Clone, Default)]
pub struct TargetFlags {
    pub gpus: Vec<String>,
    pub driver: Option<Driver>,
    pub python: Option<PythonRequest>,
    pub glibc: Option<Glibc>,
    pub platform: Option<Platform>,
    pub cpu: bool,
}

impl TargetFlags {
    pub fn any(&self) -> bool {
        !self.words().is_empty()
    }

    /// As they would be typed.
    pub fn words(&self) -> Vec<String> {
        let flag = |name: &str, value: Option<String>| {
            value.map(|value| format!("--{name} {}", text::shell_quote(&value)))
        };
        let gpus = self.gpus.iter().map(|gpu| flag("gpu", Some(gpu.clone())));
        let others = [
            self.cpu.then(|| "--cpu".to_owned()),
            flag("driver", self.driver.map(|it| it.to_string())),
            flag("glibc", self.glibc.map(|it| it.to_string())),
            flag("platform", self.platform.map(|it| it.to_string())),
        ];
        [flag(
            "python",
            self.python.as_ref().map(ToString::to_string),
        )]
        .into_iter()
        .chain(gpus)
        .chain(others)
        .flatten()
        .collect()
    }

    /// The GPUs that they name. `None` if they leave that open.
    pub fn named_gpus(&self, context: &Context) -> Result<Option<Vec<Gpu>>> {
        let is_mac = self.platform.is_some_and(|platform| !platform.is_linux());
        if self.gpus.is_empty() {
            return Ok((self.cpu || is_mac).then(Vec::new));
        } else if is_mac {
            return Err(Error::usage(
                "macOS has no CUDA, so --gpu does not go with that platform",
            ));
        }
        let table = context.catalog()?.gpus()?;
        Ok(Some(distinct(
            self.gpus
                .iter()
                .map(|name| table.find(name))
                .collect::<Result<Vec<_>>>()?,
        )))
    }

    /// The machine that they describe, with what they leave out detected. `None` if that leaves it without a GPU.
    pub fn hardware(&self, context: &Context) -> Result<Option<Hardware>> {
        let machine = context.machine()?;
        let gpus = self
            .named_gpus(context)?
            .or(Some(machine.gpus()).filter(|gpus| !gpus.is_empty()));
        Ok(gpus.map(|gpus| Hardware {
            gpus,
            driver: self.driver.or(machine.driver),
            platform: self.platform(),
            glibc: self.glibc(),
        }))
    }

    pub fn platform(&self) -> Platform {
        self.platform.unwrap_or_else(machine::platform)
    }

    pub fn glibc(&self) -> Glibc {
        self.glibc
            .or(machine::glibc().filter(|_| self.platform() == machine::platform()))
            .unwrap_or(Glibc::DEFAULT)
    }
}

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

/// The manifest's targets, and `local` if there are none, if flags describe it, or if the lock remembers it.
/// With `redetect`, a GPU in this machine replaces what the lock remembers.
pub fn wishes(
    context: &Context,
    manifest: &Manifest,
    lock: Option<&Lock>,
    flags: &TargetFlags,
    redetect: bool,
) -> Result<Vec<TargetSpec>> {
    let mut wishes = Vec::new();
    for (name, declared) in &manifest.table.targets {
        let find = |gpu: &String| {
            context.catalog()?.gpus()?.find(gpu).map_err(|error| Error {
                code: error.code,
                hints: error.hints,
                ..manifest.error_at(gpu, &error.message)
            })
        };
        let gpus = distinct(
            declared
                .gpus
                .iter()
                .flatten()
                .map(find)
                .collect::<Result<Vec<_>>>()?,
        );
        if !gpus.is_empty() && declared.driver.is_none() {
            return Err(manifest.error_at(&format!("targets.{name}"), &format!("target {name} has no `driver`"))
                .hint("add the oldest driver that it must serve, such as driver = \"570\"; nvidia-smi on that machine shows it")
                .hint("on a cluster, `gpuenv detect --slurm --probe --save` asks the nodes"));
        }
        let driver = declared.driver.filter(|_| !gpus.is_empty());
        let hardware = Hardware {
            gpus,
            driver,
            platform: declared.platform.unwrap_or_default(),
            glibc: declared.glibc.unwrap_or(Glibc::DEFAULT),
        };
        wishes.push(TargetSpec {
            name: name.clone(),
            hardware,
            gpus_known: true,
            python: None,
        });
    }
    if manifest.declared(Target::LOCAL).is_some() {
        let taken = || {
            Error::usage("target flags describe the target `local`, which the manifest declares")
                .hint("change [targets.local] there, or rename it")
        };
        return if flags.any() {
            Err(taken())
        } else {
            Ok(wishes)
        };
    }
    let remembered = lock
        .and_then(|lock| lock.get(Target::LOCAL))
        .filter(|local| local.gpus.is_some() || wishes.is_empty());
    if flags.any() || wishes.is_empty() || remembered.is_some() {
        wishes.push(local(context, remembered, flags, redetect)?);
        wishes.sort_by(|a, b| a.name.cmp(&b.name));
    }
    Ok(wishes)
}

fn local(
    context: &Context,
    remembered: Option<&LockedTarget>,
    flags: &TargetFlags,
    redetect: bool,
) -> Result<TargetSpec> {
    let wish = |hardware, gpus_known| TargetSpec {
        name: TargetName(Target::LOCAL.into()),
        hardware,
        gpus_known,
        python: flags.python.clone(),
    };
    let is_replaced = flags.any() || (redetect && !context.machine()?.gpus().is_empty());
    if let Some(local) = remembered.filter(|_| !is_replaced) {
        return Ok(wish(local.hardware(), local.gpus.is_some()));
    }
    let machine = context.machine()?;
    let gpus = match flags.named_gpus(context)? {
        None if machine.visible().next().is_some() => Some(known_gpus(machine)?),
        None => remembered.and_then(|local| local.gpus.clone()),
        named => named,
    };
    let has_gpus = gpus.as_ref().is_some_and(|gpus| !gpus.is_empty());
    let driver = flags
        .driver
        .or(machine.driver)
        .or(remembered
            .filter(|local| local.gpus == gpus)
            .and_then(|local| local.driver))
        .filter(|_| has_gpus);
    if has_gpus && driver.is_none() {
        return Err(Error::input(
            ErrorCode::NoDriver,
            "no NVIDIA driver could be detected, and which builds run depends on it",
        )
        .hint(
            "give the target's, as nvidia-smi there shows it: --driver 570.86.15, or only the branch: --driver 570",
        ));
    }
    let gpus_known = gpus.is_some() || !flags.platform().is_linux();
    Ok(wish(
        Hardware {
            gpus: gpus.unwrap_or_default(),
            driver,
            platform: flags.platform(),
            glibc: flags.glibc(),
        },
        gpus_known,
    ))
}

/// A machine's visible GPUs, all of which must be known.
pub fn known_gpus(machine: &Machine) -> Result<Vec<Gpu>> {
    match machine.visible().find(|device| device.capability.is_none()) {
        None => Ok(machine.gpus()),
        Some(device) => Err(Error::input(
            ErrorCode::UnknownGpu,
            format!(
                "the compute capability of `{}` is not known",
                device.name.as_deref().unwrap_or("a GPU")
            ),
        )
        .hint("give the GPU's whole name or its capability: --gpu \"RTX 3090\", or --gpu 8.6")),
    }
}

impl TargetSpec {
    /// How the lock differs from this wish. Nothing, if it is up to date.
    pub fn staleness(&self, manifest: &Manifest, lock: Option<&Lock>) -> Vec<String> {
        let Some(locked) = lock.and_then(|lock| lock.get(&self.name.0)) else {
            return vec!["is not in the lock".into()];
        };
        let (asked, old, new) = (
            manifest.asked(&self.name.0),
            locked.hardware(),
            &self.hardware,
        );
        let mut changes = Vec::new();
        for entry in asked.added_since(&locked.asked) {
            changes.push(format!("now has {entry}"));
        }
        for entry in asked.removed_since(&locked.asked) {
            changes.push(format!("no longer has {entry}"));
        }
        if !old.capabilities().eq(new.capabilities())
            || old.driver != new.driver
            || old.platform != new.platform
            || locked.gpus.is_some() != self.gpus_known
        {
            changes.push(format!("is now {new}, and was {old}"));
        }
        changes.extend(
            (old.glibc != new.glibc)
                .then(|| format!("now has glibc {}, and had {}", new.glibc, old.glibc)),
        );
        let python = self
            .python
            .as_ref()
            .filter(|python| !python.accepts(locked.python));
        changes.extend(
            python.map(|python| format!("now has Python {python}, and had {}", locked.python)),
        );
        changes.extend(locked.gap());
        changes
    }
}

//! Which of a lock's targets this machine takes.

use crate::context::Context;
use crate::error::{Error, ErrorCode, Result};
use crate::machine;
use crate::model::{Glibc, Hardware};
use crate::project::{Lock, LockedTarget};
use crate::target::spec::known_gpus;
use crate::text;

/// This machine, with the GPUs that can be used.
pub fn here(context: &Context) -> Result<Hardware> {
    let machine = context.machine()?;
    Ok(Hardware {
        gpus: known_gpus(machine)?,
        driver: machine.driver,
        platform: machine::platform(),
        glibc: machine.glibc.unwrap_or(Glibc::DEFAULT),
    })
}

/// The target that was asked for, else the one that suits. Among those that do, `is_ready` ones come first.
pub fn select<'l>(
    context: &Context,
    lock: &'l Lock,
    asked: Option<&str>,
    is_ready: &dyn Fn(&LockedTarget) -> bool,
) -> Result<&'l LockedTarget> {
    if let Some(name) = asked.or(context.settings.target.as_deref()) {
        return lock.named(name);
    }
    if let [only] = lock.distinct_targets().collect::<Vec<_>>()[..]
        && only.gpus.is_none()
        && only.platform == machine::platform()
    {
        return Ok(only);
    }
    let here = here(context)?;
    if here.is_cpu()
        && lock
            .distinct_targets()
            .any(|target| target.platform == here.platform)
    {
        let for_platform = || {
            lock.distinct_targets()
                .filter(|target| target.platform == here.platform)
        };
        return match (
            &for_platform().collect::<Vec<_>>()[..],
            &for_platform().filter(|target| target.is_cpu()).collect::<Vec<_>>()[..],
        ) {
            ([only], _) | (_, [only]) => Ok(only),
            _ => Err(Error::input(
                ErrorCode::WhichTarget,
                format!(
                    "this machine has no GPU to choose by, and the lock has {}",
                    text::list(for_platform().map(|target| &target.name))
                ),
            )
            .hint("name one with --target NAME or GPUENV_TARGET; `gpuenv install --all-targets` installs them all")),
        };
    }
    let objection = |target: &LockedTarget| {
        target.objection(&here).or(target
            .is_cpu()
            .then(|| "it has CPU builds, which are only taken with --target".to_owned()))
    };
    let host = context.rules()?.primary_framework.as_ref();
    let rank = |target: &&'l LockedTarget| {
        let own = target.hardware().gpus;
        let product = |name: &str| {
            context
                .catalog()
                .and_then(|catalog| catalog.gpus())
                .ok()
                .and_then(|table| table.find(&name.to_lowercase()).ok())
                .map(|gpu| gpu.name)
        };
        let names_it = |by_name: bool| {
            here.gpus.iter().all(|gpu| {
                own.iter().any(|it| {
                    it.capability == gpu.capability
                        && (!by_name || product(&it.name) == product(&gpu.name))
                })
            })
        };
        let frameworks = target
            .packages
            .iter()
            .filter(|package| package.direct && package.gpu.is_some())
            .chain(&target.packages)
            .find(|package| package.gpu.is_some());
        let newest = host
            .and_then(|host| target.get(host))
            .or(frameworks)
            .map(|package| package.version.clone().without_local());
        (
            is_ready(target),
            names_it(false),
            names_it(false) && names_it(true),
            newest,
            std::cmp::Reverse(target.name.clone()),
        )
    };
    let runnable: Vec<_> = lock
        .distinct_targets()
        .filter(|target| objection(target).is_none())
        .collect();
    let best = if let [only] = runnable[..] {
        Some(only)
    } else {
        runnable.into_iter().max_by_key(rank)
    };
    best.ok_or_else(|| {
        let lines = lock.distinct_targets().map(|target| format!("{}: {}", target.name, objection(target).unwrap_or_default()));
        Error::refusal(ErrorCode::NoTarget, format!("none of the lock's targets runs on {here}\n\n{}", text::join(lines, "\n")))
            .hint("add this machine as a target, and install: gpuenv detect --save NAME && gpuenv install")
    })
}

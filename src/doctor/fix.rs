//! The fix for a doctor's finding, where that is another build.

use crate::context::Context;
use crate::dispatch::BuildDispatch;
use crate::doctor::{CheckContext, Finding, InstalledPackage, Severity};
use crate::error::Result;
use crate::model::{
    Glibc, Hardware, PackageName, Policy, PythonVersion, Role, Target, WarningCode,
};
use crate::resolver::{Origins, find_hints};
use crate::solve::{Solution, SolveMode, SolverTask};
use crate::target::spec::TargetFlags;
use crate::text;

/// Puts a build that the solver found before any other fix.
pub fn prescribe(
    context: &Context,
    patient: &CheckContext,
    python: Option<PythonVersion>,
    flags: &TargetFlags,
    findings: &mut [Finding],
) {
    let book = patient.book;
    let family_of = |name: &PackageName| {
        let is_member = |member: &crate::model::Member| member.package == *name;
        let by_prefix = |family: &PackageName| name.as_str().starts_with(&format!("{family}-cuda"));
        book.families
            .iter()
            .find(|(family, it)| it.members.iter().any(is_member) || by_prefix(family))
            .map_or(name.clone(), |(family, _)| family.clone())
    };
    let blamed: Vec<_> = findings
        .iter()
        .filter_map(|finding| finding.replace.clone())
        .collect();
    let is_core = |package: &&InstalledPackage| {
        let role = book.for_package(&package.name).role;
        matches!(role, Some(Role::Framework | Role::Companion))
            || (blamed.contains(&package.name)
                && (role.is_some() || book.families.contains_key(&package.name)))
    };
    let mut names: Vec<_> = patient
        .packages
        .iter()
        .filter(is_core)
        .map(|package| family_of(&package.name))
        .chain(
            book.primary_framework
                .clone()
                .filter(|host| blamed.contains(host)),
        )
        .collect();
    names.sort();
    names.dedup();
    let cure = patient
        .hardware
        .zip(python)
        .filter(|_| !blamed.is_empty() && !names.is_empty())
        .map(|(hardware, python)| cure(context, patient, hardware, python, &names));
    for finding in findings.iter_mut().filter(|finding| {
        finding.severity != Severity::Note && (finding.replace.is_some() || finding.fix.is_empty())
    }) {
        let is_covered = finding
            .replace
            .as_ref()
            .is_some_and(|name| names.contains(&family_of(name)));
        let found = match &cure {
            Some(Ok(Ok(cure)))
                if is_covered
                    && patient
                        .environment
                        .is_some_and(|it| it.kind() == super::EnvironmentKind::Gpuenv) =>
            {
                let words = ["gpuenv install".to_owned()]
                    .into_iter()
                    .chain(flags.words());
                Some(format!(
                    "{} --upgrade  # gives {}",
                    text::join(words, " "),
                    cure.builds
                ))
            }
            Some(Ok(Ok(cure))) if is_covered => Some(cure.command.clone()),
            Some(Ok(Err(why))) if is_covered => Some(why.clone()),
            _ if finding.fix.is_empty() => {
                let names = text::join(
                    names
                        .iter()
                        .chain(finding.replace.iter().filter(|_| !is_covered)),
                    " ",
                );
                Some(format!("let gpuenv choose builds for the GPU, in a new folder: gpuenv init {names} && gpuenv install {}", flags.words().join(" ")).trim().to_owned())
            }
            _ => None,
        };
        finding.fix = text::join(
            found
                .into_iter()
                .chain(Some(finding.fix.clone()).filter(|fix| !fix.is_empty())),
            "\nor: ",
        );
    }
}

struct Cure {
    builds: String,
    command: String,
}

/// Builds of the same releases if there are any, and else the newest that run. Failing that, the reason.
fn cure(
    context: &Context,
    patient: &CheckContext,
    hardware: &Hardware,
    python: PythonVersion,
    names: &[PackageName],
) -> Result<std::result::Result<Cure, String>> {
    let dispatch = BuildDispatch::new(context, None)?;
    let session = dispatch.resolver();
    let target = Target {
        name: Target::LOCAL.into(),
        hardware: Hardware {
            glibc: hardware.glibc.min(Glibc(60)),
            ..hardware.clone()
        },
        python,
    };
    let candidates = session.candidates(Origins::default());
    let installed = |name: &PackageName| {
        patient
            .packages
            .iter()
            .find(|package| package.name == *name)
    };
    let attempt = |pin: &dyn Fn(&PackageName) -> bool| {
        let root = |name: &PackageName| {
            installed(name)
                .filter(|_| pin(name))
                .map_or(name.to_string(), |it| {
                    format!("{name}=={}", it.version.clone().without_local())
                })
                .parse()
                .ok()
        };
        let mut task = SolverTask {
            mode: SolveMode::WhatIf,
            ..SolverTask::new(
                target.clone(),
                Policy::default(),
                names.iter().filter_map(root),
            )
        };
        session
            .solve(&mut task, &candidates)
            .map(|outcome| (task, outcome))
    };
    let is_new = |solution: &Solution| {
        solution.warnings.iter().all(|warning| {
            warning.code != WarningCode::Advisory
                || !patient.packages.iter().any(|it| {
                    warning.message.starts_with(&format!(
                        "{} {}",
                        it.name,
                        it.version.clone().without_local()
                    ))
                })
        })
    };
    let mut solution = attempt(&|_| true)?.1.ok().filter(is_new);
    if solution.is_none() {
        solution = attempt(&|name| patient.book.is_primary_framework(name))?
            .1
            .ok()
            .filter(is_new);
    }
    let solution = match solution.map_or_else(
        || {
            attempt(&|_| false)
                .map(|(task, outcome)| outcome.map_err(|refusal| Box::new((task, refusal))))
        },
        |solution| Ok(Ok(solution)),
    )? {
        Ok(solution) => solution,
        Err(failed) => {
            let flags = TargetFlags {
                gpus: hardware.gpus.iter().map(|gpu| gpu.name.clone()).collect(),
                driver: hardware.driver,
                ..TargetFlags::default()
            };
            let hints = find_hints(&session, &failed.0, &candidates, &failed.1, Some(&flags));
            return Ok(Err(text::join(
                [failed.1.headline.clone()]
                    .into_iter()
                    .chain(hints.iter().map(ToString::to_string).take(1)),
                "; but ",
            )));
        }
    };
    let book = patient.book;
    let is_needed = |pin: &&crate::solve::Pin| {
        !pin.asked_as.is_empty()
            || (book.for_package(pin.name()).role.is_some()
                && !pin.framework_pin
                && names.iter().any(|name| book.families.contains_key(name)))
    };
    let pins: Vec<_> = solution.pins.iter().filter(is_needed).collect();
    let root = session.registry.indexes().pytorch.as_ref();
    let word = |pin: &&crate::solve::Pin| match pin.build().index.is_pytorch()
        && !pin.build().version.is_local()
    {
        true => text::shell_quote(pin.file.url().as_str()),
        false => format!("{}=={}", pin.name(), pin.build().version),
    };
    let index = pins
        .iter()
        .find_map(|pin| pin.build().index.variant())
        .zip(root)
        .map(|(variant, root)| {
            format!(
                " --extra-index-url {}",
                text::shell_quote(crate::model::subfolder(root, &variant.to_string()).as_str())
            )
        });
    let bounds = pins
        .iter()
        .flat_map(|pin| {
            book.for_package(pin.name())
                .constraints(&pin.build().version)
        })
        .filter(|bound| installed(&bound.name).is_some() || solution.get(&bound.name).is_some())
        .map(|bound| text::shell_quote(&bound.to_string()));
    // pip would take `1.9.0+cpu` for `==1.9.0`, and change nothing.
    let is_lookalike = pins.iter().any(|pin| {
        installed(pin.name())
            .is_some_and(|it| it.version.clone().without_local() == pin.build().version)
    });
    let command = format!(
        "pip install {}{}{}",
        if is_lookalike {
            "--force-reinstall "
        } else {
            ""
        },
        text::join(pins.iter().map(word).chain(bounds), " "),
        index.unwrap_or_default()
    );
    Ok(Ok(Cure {
        builds: text::list(
            pins.iter()
                .filter(|pin| !pin.asked_as.is_empty())
                .map(|pin| pin.build()),
        ),
        command,
    }))
}

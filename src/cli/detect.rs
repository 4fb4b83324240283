//! `detect`.

use std::process::ExitCode;
use std::time::Duration;

use serde_json::{Value, json};

use super::arguments::Detect;
use super::output::{BOLD, DIM, Line, Output, error_json, exit_code, table, with};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::machine::{Device, Machine, Probe};
use crate::model::{Warning, WarningCode};
use crate::target::detect;
use crate::target::spec::TargetFlags;
use crate::text;

pub fn detect(context: &Context, output: Output, arguments: Detect) -> Result<ExitCode> {
    let flags: TargetFlags = arguments.machine.clone().into();
    if arguments.slurm {
        return cluster(context, output, arguments, &flags);
    }
    let found = arguments.from.as_deref().map_or_else(
        || context.machine().cloned(),
        |path| Ok(detect::read_report(context, path, false)?.machine),
    )?;
    let machine = detect::amend(context, found, &flags)?;
    let mut warnings = detect::gaps(context, &machine)?;
    output.say_all(table(0, &describe(&machine, arguments.from.is_some())));
    if let Some(name) = arguments.save {
        output.warn(&std::mem::take(&mut warnings));
        let name = name
            .ok_or_else(|| {
                Error::usage("--save needs a name for the target, such as --save workstation")
            })?
            .parse()
            .map_err(Error::usage)?;
        let path = detect::save(context, &[(name, &machine)])?;
        warnings.extend(lacks_driver(&machine));
        output.tell(format!("Saved in {}. Next: gpuenv install", path.display()));
    }
    output.warn(&warnings);
    output.object(|| {
        with(
            machine_json(&machine),
            json!({ "warnings": super::json::warnings(&warnings) }),
        )
    });
    Ok(ExitCode::SUCCESS)
}

fn lacks_driver(machine: &Machine) -> Option<Warning> {
    let message = "the driver is not known: add `driver` to the saved target, or save it again with --driver (on a cluster, with --probe)";
    (machine.oldest_driver().is_none() && !machine.devices.is_empty())
        .then(|| Warning::new(WarningCode::NoDriver, message))
}

pub fn machine_json(machine: &Machine) -> Value {
    let gpu = |device: &Device| json!({ "name": device.name, "capability": device.capability });
    let (hidden, visible): (Vec<_>, Vec<_>) =
        machine.devices.iter().partition(|device| device.hidden);
    let [gpus, hidden] =
        [visible, hidden].map(|devices| devices.into_iter().map(gpu).collect::<Vec<_>>());
    json!({ "driver": machine.driver, "cuda": machine.cuda, "gpus": gpus, "hidden": hidden, "platform": machine.platform, "glibc": machine.glibc })
}

fn device(device: &Device) -> String {
    let capability = device
        .capability
        .map_or("unknown".to_owned(), |capability| capability.to_string());
    let hidden = if device.hidden {
        ", hidden by CUDA_VISIBLE_DEVICES"
    } else {
        ""
    };
    format!(
        "{} (compute capability {capability}){hidden}",
        device.name.as_deref().unwrap_or("unnamed")
    )
}

/// What a description does not say is unknown. What this machine does not show, it lacks.
pub fn describe(machine: &Machine, is_description: bool) -> Vec<Vec<Line>> {
    let absent = if is_description {
        "unknown"
    } else {
        "none found"
    };
    let row = |key: &str, value: String| vec![Line::new(BOLD, key), value.into()];
    let mut rows: Vec<_> = machine
        .devices
        .iter()
        .enumerate()
        .map(|(number, it)| row(&format!("GPU {number}"), device(it)))
        .collect();
    rows.extend(rows.is_empty().then(|| row("GPU", absent.into())));
    let level = machine
        .cuda
        .map_or(String::new(), |cuda| format!(" (CUDA {cuda})"));
    rows.push(row(
        "Driver",
        machine
            .driver
            .map_or(absent.into(), |driver| driver.to_string())
            + &level,
    ));
    let system = [
        machine.platform.map(|it| it.to_string()),
        machine.glibc.map(|glibc| format!("glibc {glibc}")),
    ];
    rows.push(row(
        "System",
        Some(text::join(system.into_iter().flatten(), ", "))
            .filter(|it| !it.is_empty())
            .unwrap_or("unknown".into()),
    ));
    rows
}

fn cluster(
    context: &Context,
    output: Output,
    arguments: Detect,
    flags: &TargetFlags,
) -> Result<ExitCode> {
    let probe = arguments.probe.then(|| Probe {
        account: arguments.account,
        limit: Duration::from_secs(arguments.timeout),
    });
    let nodes = detect::cluster(
        context,
        arguments.partition.as_deref(),
        probe.as_ref(),
        flags,
    )?;
    let mut rows = vec![
        ["Type", "GPU", "Driver", "glibc", "Partitions"]
            .map(|title| Line::new(DIM, title))
            .to_vec(),
    ];
    for node in &nodes {
        let (machine, unknown) = (node.machine.as_ref().ok(), |value: Option<String>| {
            Line::from(value.unwrap_or("unknown".into()))
        });
        let [gpus, driver, glibc] = [
            machine.map(|it| text::list(it.gpus())),
            machine.and_then(|it| it.driver).map(|it| it.to_string()),
            machine.and_then(|it| it.glibc).map(|it| it.to_string()),
        ]
        .map(unknown);
        rows.push(vec![
            Line::new(BOLD, node.kind.label()),
            gpus,
            driver,
            glibc,
            node.kind.partitions.join(", ").into(),
        ]);
    }
    output.say_all(table(0, &rows));
    let known: Vec<_> = nodes
        .iter()
        .filter_map(|node| Some((node, node.machine.as_ref().ok()?)))
        .collect();
    let mut warnings = Vec::new();
    if let Some(prefix) = arguments.save.as_ref().filter(|_| !known.is_empty()) {
        let name = |node: &detect::Node| {
            text::join(prefix.iter().cloned().chain([node.kind.label()]), "-")
                .parse()
                .map_err(Error::usage)
        };
        let targets = known
            .iter()
            .map(|(node, machine)| Ok((name(node)?, *machine)))
            .collect::<Result<Vec<_>>>()?;
        let path = detect::save(context, &targets)?;
        warnings.extend(known.iter().find_map(|(_, machine)| lacks_driver(machine)));
        output.tell(format!(
            "Saved {} in {}. Next: gpuenv install --all-targets",
            text::list(targets.iter().map(|(name, _)| name)),
            path.display()
        ));
    }
    // Listing a type that is not known by name is no failure, and failing to probe or to save one is.
    let errors: Vec<_> = nodes
        .iter()
        .filter_map(|node| node.machine.as_ref().err())
        .collect();
    let failure = errors
        .first()
        .filter(|_| arguments.probe || arguments.save.is_some());
    match failure {
        Some(_) => errors.iter().for_each(|error| output.error(error)),
        None => warnings.extend(errors.iter().map(|error| {
            Warning::new(
                WarningCode::from_name(error.code.as_str()),
                format!("{}; {}", error.message, error.hints.join("; ")),
            )
        })),
    }
    output.warn(&warnings);
    output.object(|| {
        let one = |node: &detect::Node| {
            let about = json!({ "name": node.kind.label(), "type": node.kind.name, "partitions": node.kind.partitions, "probed": node.probed && node.machine.is_ok() });
            with(machine_json(node.machine.as_ref().unwrap_or(&Machine::default())), about)
        };
        let all = Machine { devices: known.iter().flat_map(|(_, machine)| machine.gpus()).map(Device::from).collect(), ..Machine::default() };
        let object = with(machine_json(&all), json!({ "types": nodes.iter().map(one).collect::<Vec<_>>(), "warnings": super::json::warnings(&warnings) }));
        with(object, failure.map_or(Value::Null, |error| json!({ "error": error_json(error) })))
    });
    Ok(failure.map_or(ExitCode::SUCCESS, |error| exit_code(error)))
}

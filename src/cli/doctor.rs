//! `doctor`.

use std::process::ExitCode;
use std::time::Duration;

use serde_json::json;

use super::arguments::Doctor;
use super::detect::{describe, machine_json};
use super::inspect::style_of;
use super::output::{BOLD, CYAN, DIM, GREEN, Line, Output, PLAIN, RED, YELLOW, table};
use crate::context::Context;
use crate::doctor::Severity;
use crate::doctor::diagnose::{Diagnosis, DoctorOptions, Summary};
use crate::error::Result;
use crate::text::{self, regex};

pub fn doctor(mut context: Context, output: Output, arguments: Doctor) -> Result<ExitCode> {
    // Only the search for a cure uses the network, and the findings must not wait long for it.
    context.settings.http_retries = context.settings.http_retries.min(1);
    context.settings.http_timeout = context.settings.http_timeout.min(Duration::from_secs(5));
    let run = arguments
        .run
        .then(|| Duration::from_secs(arguments.timeout));
    let consultation = DoctorOptions {
        environment: arguments.env,
        from: arguments.from,
        flags: arguments.machine.into(),
        run,
    };
    let diagnosis = crate::doctor::diagnose::diagnose(&context, &consultation)?;
    let report = arguments.report.then(|| report(&diagnosis));
    match &report {
        Some(report) => output.say(report),
        None => show(
            output,
            &diagnosis,
            consultation.from.is_some() || consultation.flags.any(),
        ),
    }
    output.object(|| {
        let environment = diagnosis.environment.as_ref().map(|it| json!({ "path": it.prefix.to_string_lossy(), "kind": it.kind() }));
        json!({
            "environment": environment, "python": diagnosis.python, "machine": machine_json(&diagnosis.machine), "packages": diagnosis.packages,
            "findings": diagnosis.findings, "trials": diagnosis.trials, "report": report,
        })
    });
    Ok(ExitCode::from(u8::from(
        diagnosis
            .findings
            .iter()
            .any(|finding| finding.severity == Severity::Error),
    )))
}

/// Its build, the GPUs that it is for, and who installed it.
fn cells(package: &Summary) -> [String; 4] {
    let code = &package.code;
    let range = match (code.sass.first(), code.sass.last()) {
        (Some(oldest), Some(newest)) if oldest.capability != newest.capability => {
            format!("GPUs {} to {}", oldest.capability, newest.capability)
        }
        (Some(only), _) => format!("GPUs {only}"),
        _ => String::new(),
    };
    let kind = code.cuda.map_or(
        if package.verdict == Some(crate::model::VerdictKind::Cpu) {
            "no GPU code".to_owned()
        } else {
            String::new()
        },
        |cuda| format!("CUDA {cuda}"),
    );
    let range = if code.ptx.is_empty() {
        range
    } else {
        format!("{range} + PTX")
            .trim_start_matches(" + ")
            .to_owned()
    };
    [
        format!("{} {}", package.name, package.version),
        kind,
        range,
        package
            .installer
            .as_ref()
            .map_or(String::new(), |installer| format!("by {installer}")),
    ]
}

fn severity(severity: Severity) -> (anstyle::Style, &'static str) {
    [(RED, "error"), (YELLOW, "warning"), (CYAN, "note")][severity as usize]
}

fn show(output: Output, diagnosis: &Diagnosis, is_description: bool) {
    let python = diagnosis
        .python
        .map_or(String::new(), |python| format!(", Python {python}"));
    let place = diagnosis.environment.iter().map(|it| {
        vec![
            Line::new(BOLD, "Environment"),
            format!("{} ({}{python})", it.prefix.display(), it.kind()).into(),
        ]
    });
    output.say_all(table(
        0,
        &place
            .chain(describe(&diagnosis.machine, is_description))
            .collect::<Vec<_>>(),
    ));
    let (libraries, packages): (Vec<_>, Vec<_>) = diagnosis
        .packages
        .iter()
        .partition(|package| package.is_library);
    let row = |package: &&Summary| {
        // A library's verdict would alarm for nothing where its framework never calls it.
        let verdict = package
            .verdict
            .filter(|_| !package.is_library)
            .map(|verdict| verdict.as_str())
            .map(|verdict| {
                Line::new(
                    style_of(verdict),
                    if verdict == "native" {
                        "suits this GPU and driver"
                    } else {
                        verdict
                    },
                )
            });
        cells(package)
            .into_iter()
            .map(|cell| Line::new(if package.is_library { DIM } else { PLAIN }, cell))
            .chain(verdict)
            .collect::<Vec<_>>()
    };
    output.say("");
    output.say_all(table(
        0,
        &packages
            .iter()
            .chain(&libraries)
            .map(row)
            .collect::<Vec<_>>(),
    ));
    output.say_all(
        diagnosis
            .packages
            .is_empty()
            .then(|| "No GPU package was found.".into()),
    );
    for trial in diagnosis.trials.iter().filter(|trial| trial.passed) {
        output.say(Line::new(
            GREEN,
            format!("{} ran a kernel on {}", trial.package, trial.gpu),
        ));
    }
    for finding in &diagnosis.findings {
        let (style, word) = severity(finding.severity);
        output.say(
            Line::new(style, format!("\n{word}[{}]:", finding.code))
                .and(PLAIN, format!(" {}", finding.message)),
        );
        output.say_all(
            (!finding.fix.is_empty()).then(|| Line::labelled(2, GREEN, "fix", &finding.fix)),
        );
    }
    if diagnosis
        .findings
        .iter()
        .all(|finding| finding.severity == Severity::Note)
    {
        let limit = match (
            diagnosis.machine.gpus().is_empty(),
            diagnosis.trials.is_empty(),
        ) {
            (true, _) => " No GPU is known, so no build was judged; --gpu names one.",
            (_, true) if diagnosis.environment.is_some() => {
                " No kernel was started; `gpuenv doctor --run` on the GPU's machine does that."
            }
            _ => "",
        };
        output.say(Line::new(GREEN, "\nNo problem was found.").and(DIM, limit));
    }
}

fn report(diagnosis: &Diagnosis) -> String {
    let (machine, unknown) = (&diagnosis.machine, |value: Option<String>| {
        value.unwrap_or("unknown".into())
    });
    let gpus = machine.devices.iter().map(|device| {
        device
            .gpu()
            .map_or(unknown(device.name.clone()), |gpu| gpu.to_string())
    });
    let mut lines = vec![
        format!("### gpuenv doctor {}\n", env!("CARGO_PKG_VERSION")),
        format!(
            "- GPU: {}",
            unknown(Some(text::list(gpus)).filter(|list| !list.is_empty()))
        ),
        format!(
            "- Driver: {}",
            unknown(machine.driver.map(|it| it.to_string()))
        ),
        format!(
            "- System: {}, glibc {}",
            unknown(machine.platform.map(|it| it.to_string())),
            unknown(machine.glibc.map(|it| it.to_string()))
        ),
        format!(
            "- Python: {} ({})\n",
            unknown(diagnosis.python.map(|it| it.to_string())),
            diagnosis
                .environment
                .as_ref()
                .map_or("pasted report", |it| it.kind().as_str())
        ),
        "| Package | Build | For | Installed |\n|---|---|---|---|".to_owned(),
    ];
    lines.extend(
        diagnosis
            .packages
            .iter()
            .filter(|package| !package.is_library)
            .map(|package| {
                format!(
                    "| {} |",
                    cells(package)
                        .map(|cell| cell.replace(['|', '\n'], " "))
                        .join(" | ")
                )
            }),
    );
    lines.push(String::new());
    lines.extend(diagnosis.trials.iter().map(|trial| {
        format!(
            "- {} on {}: {}",
            trial.package,
            trial.gpu,
            if trial.passed {
                "ran a kernel"
            } else {
                "failed"
            }
        )
    }));
    lines.extend(diagnosis.findings.iter().map(|finding| {
        format!(
            "- **{}** `{}`: {}",
            severity(finding.severity).1,
            finding.code,
            finding.message.replace('\n', " ")
        )
    }));
    lines.extend(
        diagnosis
            .findings
            .is_empty()
            .then(|| "No findings.".to_owned()),
    );
    // Any folder may be named after its owner or its host, so only the last part of a path is kept.
    let report = regex!(r"(^|[\s`'(])(/[^/`'\n]+)+/")
        .replace_all(&lines.join("\n"), "$1…/")
        .replace('<', "&lt;");
    let host = rustix::system::uname()
        .nodename()
        .to_string_lossy()
        .into_owned();
    let names = ["USER", "LOGNAME"]
        .iter()
        .filter_map(|name| std::env::var(name).ok())
        .chain([host])
        .filter(|name| name.len() > 2);
    names.fold(report, |report, name| {
        ::regex::Regex::new(&format!(r"\b{}\b", ::regex::escape(&name)))
            .map_or(report.clone(), |name| {
                name.replace_all(&report, "…").into_owned()
            })
    })
}

//! `inspect` and `matrix`.

use std::process::ExitCode;

use anstyle::Style;
use serde_json::json;

use super::arguments::{Inspect, Matrix};
use super::output::{BOLD, DIM, GREEN, Line, Output, PLAIN, RED, YELLOW, table, with};
use crate::commands::inspect::Inspection;
use crate::commands::matrix::{GENERATIONS, Row};
use crate::context::Context;
use crate::error::Result;
use crate::model::{Provenance, Verdict, Warning, WarningCode};
use crate::text;

pub fn style_of(verdict: &str) -> Style {
    match verdict {
        "native" => GREEN,
        "jit" | "partial" => YELLOW,
        "no" | "unreadable" => RED,
        _ => DIM,
    }
}

fn listed(items: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    Some(text::join(items, " "))
        .filter(|list| !list.is_empty())
        .unwrap_or("none".into())
}

pub fn inspect(context: &Context, output: Output, arguments: Inspect) -> Result<ExitCode> {
    let inspection = crate::commands::inspect::inspect(
        context,
        &arguments.subject,
        arguments.env.as_deref(),
        &arguments.machine.into(),
        arguments.scan,
    )?;
    let Inspection {
        build,
        file,
        sha256,
        facts,
        code,
        binaries,
        hardware,
        verdict,
        advisories,
    } = &inspection;
    output.say(Line::new(
        BOLD,
        file.clone().unwrap_or_else(|| build.to_string()),
    ));
    let mut rows = Vec::new();
    let mut row = |key: &str, value: Option<String>| {
        rows.extend(value.map(|value| vec![Line::new(DIM, key), value.into()]))
    };
    let has_kernels = !facts.libraries.is_empty();
    row(
        "CUDA",
        code.cuda
            .zip(code.driver)
            .map(|(cuda, driver)| format!("{cuda}, for driver {driver} or newer")),
    );
    row("Machine code", has_kernels.then(|| listed(&code.sass)));
    row(
        "PTX",
        has_kernels.then(|| {
            listed(&code.ptx)
                + &code
                    .ptx_version
                    .map_or(String::new(), |version| format!(" (version {version})"))
        }),
    );
    row(
        "Built for",
        facts
            .built_for
            .as_ref()
            .zip(context.rules()?.primary_framework.as_ref())
            .map(|(release, host)| format!("{host} {release}")),
    );
    row(
        "Links",
        (!facts.links.is_empty()).then(|| listed(&facts.links)),
    );
    row(
        "glibc",
        facts.glibc.map(|glibc| format!("{glibc} or newer")),
    );
    let basis = match facts.provenance {
        Provenance::Scanned => "scanned: the fatbins of this release were read",
        Provenance::Probed => {
            "probed: from the build's own record of its compiler flags (--scan reads the fatbins)"
        }
        Provenance::Declared => "declared, not measured",
    };
    row("Provenance", Some(basis.to_owned()));
    facts
        .unreadable
        .iter()
        .for_each(|cause| row("Unreadable", Some(cause.clone())));
    output.say_all(table(2, &rows));
    let libraries = facts
        .libraries
        .iter()
        .filter(|library| !library.name.is_empty())
        .map(|library| {
            let ptx = if library.code.ptx.is_empty() {
                String::new()
            } else {
                format!(", PTX {}", library.code.ptx)
            };
            vec![
                library.file_name().into(),
                Line::new(DIM, text::size(library.bytes.unwrap_or(0))),
                format!("{}{ptx}", library.code.sass)
                    .trim_start_matches(", ")
                    .into(),
            ]
        });
    let libraries: Vec<_> = libraries.collect();
    output.say_all(
        (!libraries.is_empty())
            .then(|| Line::new(DIM, "\n  The main code of each library:"))
            .into_iter()
            .chain(table(2, &libraries)),
    );
    if let Some(verdict) = verdict {
        let place = hardware
            .as_ref()
            .map_or(String::new(), |hardware| format!("on {hardware}, "));
        output.say(
            Line::new(style_of(verdict.word()), format!("\n{}", verdict.word()))
                .and(PLAIN, format!(": {place}it {verdict}")),
        );
    }
    let warnings: Vec<_> = advisories
        .iter()
        .map(|message| Warning::new(WarningCode::Advisory, message))
        .collect();
    output.warn(&warnings);
    output.object(|| {
        let entries: std::collections::BTreeMap<_, _> = binaries.iter().filter(|binary| binary.unreadable.is_none()).map(|binary| (&binary.path, &binary.entries)).collect();
        let more = json!({
            "name": build.name, "version": build.version, "file": file, "sha256": sha256, "glibc": facts.glibc, "links": facts.links,
            "libraries": facts.libraries, "unreadable": facts.unreadable, "entries": entries, "warnings": super::json::warnings(&warnings),
        });
        let mut object = with(json!(code), more);
        verdict.iter().for_each(|verdict| (object["verdict"], object["reason"]) = (verdict.word().into(), verdict.to_string().into()));
        object
    });
    Ok(ExitCode::from(u8::from(verdict.as_ref().is_some_and(
        |verdict| matches!(verdict.word(), "no") || *verdict == Verdict::Unreadable,
    ))))
}

fn mark(verdict: &str) -> Line {
    let sign = match verdict {
        "native" => "●",
        "jit" => "◌",
        "partial" => "◐",
        "no" => return Line::new(DIM, " ·"),
        "cpu" => "-",
        _ => "?",
    };
    Line::new(style_of(verdict), format!(" {sign}"))
}

pub fn matrix(context: &Context, output: Output, arguments: Matrix) -> Result<()> {
    let (rows, hardware) =
        crate::commands::matrix::matrix(context, &arguments.name, &arguments.machine.into())?;
    let heading = |first: [&str; 3], cells: [String; 12], last: &str| {
        let yours = hardware.as_ref().map(|_| last.to_owned());
        first
            .map(str::to_owned)
            .into_iter()
            .chain(cells)
            .chain(yours)
            .map(|title| Line::new(BOLD, title))
            .collect::<Vec<_>>()
    };
    let mut lines = vec![
        heading(
            ["", "", ""],
            GENERATIONS.map(|(capability, _)| capability.to_string()),
            "",
        ),
        heading(
            ["Releases", "CUDA", "Driver"],
            GENERATIONS.map(|(_, name)| name.to_owned()),
            "Yours",
        ),
    ];
    let group = |row: &Row| {
        if row.index == "default" {
            row.package.to_string()
        } else {
            format!("{} +{}", row.package, row.index)
        }
    };
    for (number, row) in rows.iter().enumerate() {
        if number == 0 || group(&rows[number - 1]) != group(row) {
            lines.push(vec![Line::new(BOLD, group(row))]);
        }
        let span = text::join(
            row.releases
                .last()
                .filter(|_| row.releases.len() > 1)
                .into_iter()
                .chain(row.releases.first()),
            " to ",
        );
        let star = if row.provenance == Provenance::Declared && !row.verdicts.contains(&"unknown") {
            "*"
        } else {
            ""
        };
        let about = [
            format!("  {span}{star}"),
            row.cuda.map_or(String::new(), |it| it.to_string()),
            row.driver.map_or(String::new(), |it| it.branch.to_string()),
        ];
        lines.push(
            about
                .into_iter()
                .map(Line::from)
                .chain(row.verdicts.iter().copied().chain(row.verdict).map(mark))
                .collect(),
        );
    }
    output.say_all(table(0, &lines));
    output.say(Line::new(
        DIM,
        "\n● runs   ◌ after the driver compiles its PTX   ◐ in part   · does not run   - no GPU code   ? not measured",
    ));
    output.say(Line::new(
        DIM,
        "* declared by a build script or a neighbouring release, and measured before it is locked",
    ));
    output.say_all(
        hardware
            .iter()
            .map(|hardware| Line::new(DIM, format!("Yours: {hardware}"))),
    );
    output.object(
        || json!({ "capabilities": GENERATIONS.map(|(capability, _)| capability), "builds": rows }),
    );
    Ok(())
}

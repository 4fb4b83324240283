//! What `inspect` prints.

use std::fmt::Display;
use std::process::ExitCode;

use super::error::REFUSED;
use super::verdict;
use crate::cli::json;
use crate::cli::output::Output;
use crate::cli::styled::{BOLD, DIM, Line, PLAIN, table};
use crate::commands::inspect::Inspection;
use crate::model::{Library, Provenance};
use crate::text;

pub fn inspect(output: Output, inspection: &Inspection) -> ExitCode {
    let subject = &inspection.subject;
    output.line(match &subject.file {
        Some(file) => Line::new(BOLD, file),
        None => Line::new(BOLD, &subject.build),
    });
    output.lines(table(2, &fact_rows(inspection)));

    let libraries: Vec<_> = subject
        .facts
        .libraries
        .iter()
        .filter(|library| !library.name.is_empty())
        .map(library_row)
        .collect();
    if !libraries.is_empty() {
        output.line(Line::new(DIM, "\n  The main code of each library:"));
        output.lines(table(2, &libraries));
    }

    if let Some(verdict) = &inspection.verdict {
        let sentence = match &inspection.hardware {
            Some(hardware) => format!(": on {hardware}, it {verdict}"),
            None => format!(": it {verdict}"),
        };
        let kind = verdict.kind();
        output.line(Line::new(verdict::style(kind), format!("\n{kind}")).and(PLAIN, sentence));
    }
    output.warnings(&inspection.warnings);
    output.json(|| json::Inspect::new(inspection));
    if inspection.is_refused() {
        REFUSED.into()
    } else {
        ExitCode::SUCCESS
    }
}

fn fact_rows(inspection: &Inspection) -> Vec<Vec<Line>> {
    let facts = &inspection.subject.facts;
    let code = &inspection.code;
    let mut rows = Vec::new();
    let mut add = |label: &str, value: &str| rows.push(vec![Line::new(DIM, label), value.into()]);

    if let (Some(cuda), Some(driver)) = (code.cuda, code.driver) {
        add("CUDA", &format!("{cuda}, for driver {driver} or newer"));
    }
    if !facts.libraries.is_empty() {
        add("Machine code", &list_or_none(&code.sass));
        let mut ptx = list_or_none(&code.ptx);
        if let Some(version) = code.ptx_version {
            ptx += &format!(" (version {version})");
        }
        add("PTX", &ptx);
    }
    if let (Some(framework), Some(release)) = (&inspection.framework, &facts.built_for) {
        add("Built for", &format!("{framework} {release}"));
    }
    if !facts.links.is_empty() {
        add("Links", &list_or_none(&facts.links));
    }
    if let Some(glibc) = facts.glibc {
        add("glibc", &format!("{glibc} or newer"));
    }
    add("Provenance", explain(facts.provenance));
    for cause in &facts.unreadable {
        add("Unreadable", cause);
    }
    rows
}

fn list_or_none(items: impl IntoIterator<Item = impl Display>) -> String {
    let list = text::join(items, " ");
    if list.is_empty() { "none".into() } else { list }
}

fn explain(provenance: Provenance) -> &'static str {
    match provenance {
        Provenance::Scanned => "scanned: the fatbins of this release were read",
        Provenance::Probed => {
            "probed: from the build's own record of its compiler flags (--scan reads the fatbins)"
        }
        Provenance::Declared => "declared, not measured",
    }
}

fn library_row(library: &Library) -> Vec<Line> {
    let mut code = Vec::new();
    if !library.code.sass.is_empty() {
        code.push(library.code.sass.to_string());
    }
    if !library.code.ptx.is_empty() {
        code.push(format!("PTX {}", library.code.ptx));
    }
    vec![
        library.file_name().into(),
        Line::new(DIM, text::size(library.bytes.unwrap_or(0))),
        code.join(", ").into(),
    ]
}

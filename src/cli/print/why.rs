//! What `why` prints.

use crate::cli::json;
use crate::cli::output::Output;
use crate::cli::styled::{BOLD, DIM, Line, table};
use crate::commands::why::WhyOutcome;
use crate::commands::why_tool::ToolExplanation;
use crate::model::PackageName;
use crate::project::LockedGpu;
use crate::resolver::Explanation;
use crate::text;

/// Further dependents are named without their chains, of which NumPy may have dozens.
const MAX_CHAINS: usize = 3;

pub fn why(output: Output, outcome: &WhyOutcome) {
    for (number, explanation) in outcome.packages.iter().enumerate() {
        if number > 0 {
            output.line("");
        }
        print_explanation(output, explanation);
    }
    for (number, explanation) in (outcome.packages.len()..).zip(&outcome.tools) {
        if number > 0 {
            output.line("");
        }
        print_tool(output, explanation);
    }
    output.json(|| json::Why::new(outcome));
}

fn print_tool(output: Output, explanation: &ToolExplanation) {
    let tool = &explanation.tool;
    let whereabouts = format!(" in target {}, a tool from conda-forge", explanation.target);
    output.line(Line::new(BOLD, format!("{} {}", tool.name, tool.version)).and(DIM, whereabouts));
    match &explanation.needed_by[..] {
        [] => output.line("  Needed by the project."),
        names => output.line(format!("  Needed by {}.", text::join(names, " > "))),
    }
    if explanation.is_for_builds {
        output.line("  An install fetched it to build a source package, since its machine had no nvcc that suits.");
    } else if let Some(spec) = &explanation.spec {
        output.line(format!(
            "  `tools` has \"{spec}\". `gpuenv resolve --upgrade {}` takes the newest that fits.",
            tool.name
        ));
    } else {
        output.line(
            "  It came with `as-of`, for an old framework whose CUDA libraries have no wheels.",
        );
    }
}

fn print_explanation(output: Output, explanation: &Explanation) {
    let package = &explanation.package;
    let source = match &package.source {
        Some(origin) => origin.to_string(),
        None => format!("the index `{}`", package.index),
    };
    let whereabouts = format!(" in target {}, from {source}", explanation.target);
    output.line(
        Line::new(BOLD, format!("{} {}", package.name, package.label())).and(DIM, whereabouts),
    );
    if let Some(gpu) = &package.gpu {
        output.line(format!("  {}", describe_gpu_code(gpu)));
    }
    print_dependents(output, &explanation.needed_by);
    output.line(format!("  {}", explanation.answer));

    let reasons = explanation.answer.reasons().iter();
    let rows: Vec<_> = reasons
        .map(|reason| vec![Line::from(&reason.subject), Line::from(&reason.predicate)])
        .collect();
    output.lines(table(4, &rows));
    for warning in &explanation.warnings {
        output.line(format!("  {}.", warning.message));
    }
}

fn print_dependents(output: Output, needed_by: &[Vec<PackageName>]) {
    let mut chains: Vec<_> = needed_by.iter().collect();
    chains.sort_by_key(|names| names.len());
    let (shortest, rest) = chains.split_at(chains.len().min(MAX_CHAINS));
    let shortest = shortest.iter().map(|names| chain(names));
    output.line(format!("  Needed by {}.", text::list(shortest)));
    if !rest.is_empty() {
        let names = rest.iter().filter_map(|names| names.last());
        output.line(format!("  Also by {}.", text::list(names)));
    }
}

fn describe_gpu_code(gpu: &LockedGpu) -> String {
    let mut facts = Vec::new();
    if let Some(cuda) = gpu.cuda {
        facts.push(format!("CUDA {cuda}"));
    }
    if !gpu.sass.is_empty() {
        facts.push(format!("kernels for {}", gpu.sass));
    }
    if let Some(driver) = gpu.driver {
        facts.push(format!("driver {driver} or newer"));
    }
    facts.join(", ")
}

fn chain(names: &[PackageName]) -> String {
    if names.is_empty() {
        "the project".to_owned()
    } else {
        text::join(names, " > ")
    }
}

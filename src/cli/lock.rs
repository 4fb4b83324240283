//! The commands that read the lock: `why`, `tree` and `export`.

use std::collections::HashSet;

use serde_json::json;

use super::arguments::{Export, Format, Tree, Why};
use super::output::{BOLD, DIM, Line, Output, PLAIN, table};
use super::project::heading;
use crate::commands::export;
use crate::context::Context;
use crate::error::Result;
use crate::model::PackageName;
use crate::project::{LockedPackage, LockedTarget};
use crate::text;

pub fn why(context: &Context, output: Output, arguments: Why) -> Result<()> {
    let answers = crate::commands::why::why(
        context,
        &context.manifest()?,
        &arguments.name,
        arguments.target.as_deref(),
    )?;
    for (number, why) in answers.iter().enumerate() {
        let package = &why.package;
        output.say_all((number > 0).then(Line::default));
        output.say(
            Line::new(BOLD, format!("{} {}", package.name, package.label())).and(
                DIM,
                format!(
                    " in target {}, from {}",
                    why.target,
                    package.source.as_ref().map_or(
                        format!("the index `{}`", package.index),
                        ToString::to_string
                    )
                ),
            ),
        );
        if let Some(gpu) = &package.gpu {
            let kernels = Some(&gpu.sass)
                .filter(|sass| !sass.is_empty())
                .map(|sass| format!("kernels for {sass}"));
            let facts = [
                gpu.cuda.map(|cuda| format!("CUDA {cuda}")),
                kernels,
                gpu.driver.map(|driver| format!("driver {driver} or newer")),
            ];
            output.say(format!(
                "  {}",
                text::join(facts.into_iter().flatten(), ", ")
            ));
        }
        let chain = |names: &Vec<PackageName>| {
            if names.is_empty() {
                "the project".to_owned()
            } else {
                text::join(names, " > ")
            }
        };
        output.say(format!(
            "  Needed by {}.",
            text::list(why.needed_by.iter().map(chain))
        ));
        output.say(format!("  {}", why.answer));
        output.say_all(table(
            4,
            &why.answer
                .reasons()
                .iter()
                .map(|line| vec![(&line.subject).into(), (&line.predicate).into()])
                .collect::<Vec<_>>(),
        ));
    }
    output.object(
        || json!({ "targets": answers.iter().map(super::json::Why::new).collect::<Vec<_>>() }),
    );
    Ok(())
}

pub fn tree(context: &Context, output: Output, arguments: Tree) -> Result<()> {
    let lock = crate::commands::why::read_lock(&context.manifest()?)?;
    let only = arguments
        .target
        .as_deref()
        .or(context.settings.target.as_deref())
        .map(|name| lock.named(name))
        .transpose()?;
    let targets: Vec<_> = lock
        .targets
        .iter()
        .filter(|target| only.is_none_or(|only| only.name == target.name))
        .collect();
    for target in &targets {
        output.say(heading(target));
        branch(
            output,
            target,
            &target
                .packages
                .iter()
                .filter(|package| package.direct)
                .collect::<Vec<_>>(),
            "",
            arguments.depth,
            &mut HashSet::new(),
        );
    }
    output.object(|| json!({ "targets": targets.iter().map(|target| super::json::Tree::new(target)).collect::<Vec<_>>() }));
    Ok(())
}

fn branch<'a>(
    output: Output,
    target: &'a LockedTarget,
    packages: &[&'a LockedPackage],
    indent: &str,
    depth: u8,
    shown: &mut HashSet<&'a PackageName>,
) {
    for (number, package) in (1..).zip(packages) {
        let (twig, below) = if number == packages.len() {
            ("└── ", "    ")
        } else {
            ("├── ", "│   ")
        };
        let is_repeat =
            depth > 0 && !shown.insert(&package.name) && !package.dependencies.is_empty();
        let cuda = package
            .gpu
            .as_ref()
            .and_then(|gpu| gpu.cuda)
            .map(|cuda| format!("CUDA {cuda}"));
        let parts = package
            .only
            .iter()
            .filter(|_| indent.is_empty())
            .map(ToString::to_string);
        let notes: Vec<_> = cuda
            .into_iter()
            .chain(parts)
            .chain(is_repeat.then(|| "see above".to_owned()))
            .collect();
        let notes = if notes.is_empty() {
            String::new()
        } else {
            format!(" ({})", notes.join(", "))
        };
        output.say(
            Line::new(DIM, format!("{indent}{twig}"))
                .and(PLAIN, format!("{} {}", package.name, package.label()))
                .and(DIM, notes),
        );
        if !is_repeat && depth > 0 {
            branch(
                output,
                target,
                &package
                    .dependencies
                    .iter()
                    .filter_map(|name| target.get(name))
                    .collect::<Vec<_>>(),
                &format!("{indent}{below}"),
                depth - 1,
                shown,
            );
        }
    }
}

pub fn export(context: &Context, output: Output, arguments: Export) -> Result<()> {
    let format = match arguments.format {
        Format::Pylock => export::Format::Pylock,
        Format::Requirements => export::Format::Requirements,
    };
    let text = export::export(
        context,
        &context.manifest()?,
        format,
        arguments.target.as_deref(),
        &arguments.parts.into(),
    )?;
    output.say(text.trim_end());
    output.object(|| json!({ "text": text }));
    Ok(())
}

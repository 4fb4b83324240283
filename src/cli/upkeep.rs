//! `mirror`, `index`, `cache`, `python` and `completions`.

use std::process::ExitCode;

use clap::CommandFactory;
use serde_json::json;

use super::arguments::{Cache, Cli, Index, Mirror, Python};
use super::output::{DIM, Line, Output, table};
use crate::context::Context;
use crate::error::{Error, ErrorCode, Result};
use crate::mirror::plan::Site;
use crate::model::PythonRequest;
use crate::{machine, text};

pub fn mirror(context: &Context, output: Output, arguments: Mirror) -> Result<()> {
    let Mirror {
        folder,
        needs,
        lines,
        pythons,
        no_python,
        machine,
    } = arguments;
    let site = (!needs.is_empty()).then(|| Site {
        needs,
        lines,
        pythons,
        flags: machine.into(),
    });
    let (mirrored, warnings) =
        crate::mirror::plan::mirror(context, &folder, site.as_ref(), !no_python, |manifest| {
            crate::commands::resolve::resolve(context, manifest, &Default::default())
        })?;
    let folder = folder.canonicalize()?.display().to_string();
    output.say(format!(
        "Copied {} ({}), and verified {} that were there",
        text::count(mirrored.copied, "file"),
        text::size(mirrored.bytes),
        mirrored.verified
    ));
    output.warn(&warnings);
    output.tell(format!(
        "To use it: export GPUENV_MIRROR={}",
        text::shell_quote(&folder)
    ));
    output.object(|| json!({ "mirror": folder, "copied": mirrored.copied, "bytes": mirrored.bytes, "verified": mirrored.verified, "warnings": super::json::warnings(&warnings) }));
    Ok(())
}

pub fn index(context: &Context, output: Output, command: Index) -> Result<()> {
    match command {
        Index::Scan {
            names,
            output: folder,
            platforms,
        } => {
            let done = crate::catalog::scan::scan_index(context, &folder, &names, &platforms)?;
            output.say(format!(
                "Probed {}, scanned {} ({}), and declared {} like a neighbour, in {}",
                done.probed,
                done.scanned,
                text::size(done.bytes),
                done.declared,
                folder.display()
            ));
            output.object(|| json!(done));
        }
        Index::Update { source } => {
            let version = crate::catalog::update::update(context, &source)?;
            output.say(format!("Catalog {version} is now in use"));
            output.object(|| json!({ "version": version }));
        }
    }
    Ok(())
}

pub fn cache(context: &Context, output: Output, command: Cache) -> Result<ExitCode> {
    let store = context.store()?;
    match command {
        Cache::Dir => {
            output.say(store.root().display());
            output.object(|| json!({ "path": store.root().to_string_lossy() }));
        }
        Cache::Prune { all } => {
            let pruned = store.prune(all)?;
            output.say(format!(
                "Removed {} and freed {}; kept {} in use",
                text::count(pruned.wheels, "wheel"),
                text::size(pruned.bytes),
                pruned.kept
            ));
            output.object(|| json!(pruned));
        }
        Cache::Verify => {
            let verified = store.verify()?;
            output.say(format!(
                "Read {}, of which {} had changed",
                text::count(verified.wheels, "wheel"),
                verified.damaged.len()
            ));
            output.say_all(verified.damaged.iter().map(|damage| {
                format!("  thrown out, and fetched again by the next install: {damage}").into()
            }));
            output.object(|| json!(verified));
            return Ok(ExitCode::from(u8::from(!verified.damaged.is_empty())));
        }
    }
    Ok(ExitCode::SUCCESS)
}

pub fn python(context: &Context, output: Output, command: Python) -> Result<()> {
    let standalones = context.standalones()?;
    let (mut found, mut on_offer) = (Vec::new(), Vec::new());
    match command {
        Python::List => {
            found = context.finder()?.all();
            on_offer = standalones
                .pythons
                .iter()
                .rev()
                .map(|it| it.version)
                .filter(|version| !found.iter().any(|it| it.version == *version))
                .collect();
        }
        Python::Install { mut versions } => {
            if versions.is_empty() {
                let lock = crate::commands::why::read_lock(&context.manifest()?)?;
                versions = lock
                    .distinct_targets()
                    .map(|target| PythonRequest::Version(target.python.without_patch()))
                    .collect();
            }
            for request in &versions {
                let standalone = standalones
                    .find(machine::platform(), |version| request.accepts(version))
                    .ok_or_else(|| {
                        Error::input(
                            ErrorCode::NoPython,
                            format!("gpuenv knows no standalone build of Python {request}"),
                        )
                        .hint(format!(
                            "it can fetch {}; conda and pyenv have others",
                            text::list(standalones.pythons.iter().map(|it| it.version))
                        ))
                    })?;
                let own = context.finder()?.all().into_iter().find(|it| {
                    it.version == standalone.version
                        && context
                            .settings
                            .python_dir
                            .iter()
                            .any(|dir| it.executable.starts_with(dir))
                });
                found.push(own.map_or_else(|| context.install_python(standalone), Ok)?);
            }
        }
    }
    let rows = found
        .iter()
        .map(|it| vec![it.version.into(), it.executable.display().into()]);
    output.say_all(table(
        0,
        &rows
            .chain(
                on_offer
                    .iter()
                    .map(|version| vec![version.into(), Line::new(DIM, "can be fetched")]),
            )
            .collect::<Vec<_>>(),
    ));
    output.object(|| {
        let found = found.iter().map(|it| json!({ "version": it.version, "path": it.executable.to_string_lossy() }));
        json!({ "pythons": found.chain(on_offer.iter().map(|version| json!({ "version": version, "path": null }))).collect::<Vec<_>>() })
    });
    Ok(())
}

pub fn completions(output: Output, shell: clap_complete::Shell) {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "gpuenv", &mut script);
    output.say(String::from_utf8_lossy(&script));
    output.object(|| json!({ "text": String::from_utf8_lossy(&script) }));
}

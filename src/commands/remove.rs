//! `remove`: takes dependencies, tools or a target out of the manifest and the lock.

use super::edit::edit_and_resolve;
use super::resolve::ResolveOutcome;
use crate::context::Context;
use crate::env::Retirer;
use crate::error::{Error, ErrorCode, Result};
use crate::model::{ExtraOrGroup, PackageName, ToolSpec, Warning};
use crate::project::{Lock, Manifest, ManifestEditor};
use crate::resolver::ResolveOptions;
use crate::target::TargetFlags;
use crate::text;

pub struct RemoveOptions {
    pub packages: Vec<PackageName>,
    pub tools: Vec<ToolSpec>,
    /// `None` for the main dependencies.
    pub extra_or_group: Option<ExtraOrGroup>,
    pub flags: TargetFlags,
}

pub fn remove(context: &Context, options: &RemoveOptions) -> Result<ResolveOutcome> {
    let path = Manifest::require(&context.folder)?;
    let extra_or_group = options.extra_or_group.as_ref();
    let resolve = ResolveOptions {
        flags: options.flags.clone(),
        ..ResolveOptions::default()
    };
    edit_and_resolve(context, &path, &resolve, |editor| {
        for tool in &options.tools {
            if !editor.remove_tool(&tool.name)? {
                return Err(Error::usage(format!(
                    "{} is not in the project's `tools`",
                    tool.name
                )));
            }
        }
        let removed = editor.remove(extra_or_group, &options.packages)?;
        let manifest = editor.manifest()?;
        match options
            .packages
            .iter()
            .find(|name| !removed.contains(*name))
        {
            Some(name) => Err(not_listed(&manifest, extra_or_group, name)),
            None => Ok(manifest),
        }
    })
}

fn not_listed(manifest: &Manifest, searched: Option<&ExtraOrGroup>, name: &PackageName) -> Error {
    let message = match searched {
        Some(searched) => format!("{name} is not in {searched}"),
        None => format!("{name} is not in the dependencies"),
    };
    let mut dependencies = manifest.dependencies.iter();
    let hint = match dependencies.find(|(_, dependency)| dependency.name() == name) {
        Some((list, _)) if list.as_ref() == searched => {
            let message =
                format!("{name} is in a table that gpuenv does not edit, such as Poetry's");
            return Error::usage(message).hint("remove it there, and run `gpuenv resolve`");
        }
        Some((Some(ExtraOrGroup::Group(group)), _)) => {
            format!("it is in group {group}: add --group {group}")
        }
        Some((Some(ExtraOrGroup::Extra(extra)), _)) => {
            format!("it is in extra {extra}: add --extra {extra}")
        }
        Some((None, _)) => "it is in the main dependencies".to_owned(),
        None if manifest
            .table
            .tools
            .iter()
            .any(|tool| tool.name == name.as_str()) =>
        {
            format!("it is a tool: `gpuenv remove --tool {name}`")
        }
        None => format!("to keep out what another package needs, set `exclude = [\"{name}\"]`"),
    };
    Error::usage(message).hint(hint)
}

/// Removes a target with its environment. This is also how the lock forgets `local`, which the
/// manifest does not declare. Returns warnings of the user's files that were set aside.
pub fn remove_target(context: &Context, name: &str) -> Result<Vec<Warning>> {
    let path = Manifest::require(&context.folder)?;
    let mut editor = ManifestEditor::open(&path, &*context.progress)?;
    let manifest = editor.manifest()?;
    let lock = Lock::read(manifest.root())?;
    let was_declared = editor.remove_target(name)?;
    let was_locked = lock.as_ref().is_some_and(|lock| lock.get(name).is_some());
    if !was_declared && !was_locked {
        let declared = text::list(manifest.table.targets.keys());
        return Err(Error::input(
            ErrorCode::UnknownTarget,
            format!("there is no target `{name}`"),
        )
        .hint(format!("the manifest declares: {declared}")));
    }
    editor.save()?;
    if let Some(mut lock) = lock {
        lock.targets.retain(|target| target.name.as_str() != name);
        lock.save(manifest.root())?;
    }
    let environments = context.environments(manifest.root());
    Retirer::new(&environments, context.cache().ok()).remove_target(name, &*context.progress)
}
